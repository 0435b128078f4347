package core

import (
	"maps"

	"github.com/statroll/statroll/internal/wire"
)

// storedSet is a set whose figures the history file keeps.
type storedSet interface {
	// save reports whether the set holds any figures.
	save(*wire.Writer) bool
	restore(r *wire.Reader, version uint32)
	redeclare(*Spec) (change string)
}

// The bits of a stored key's flags.
const (
	storedExtra = 1 << iota
	storedRetired
	storedBusy
)

// Save writes the timeline and the rings of every counter and distribution, as
// of the latest tick. docs/history-file.md gives the format.
func (e *Engine) Save(w *wire.Writer) {
	e.stepMu.RLock()
	defer e.stepMu.RUnlock()
	e.timeline.Encode(w)
	for _, s := range e.Sets() {
		if stored, ok := s.keys.(storedSet); ok && len(s.spec.Labels) <= maxStoredLabels {
			mark := len(w.Buf)
			w.Bool(true)
			saveSpec(w, s.Spec())
			if stored.save(w) {
				s.saveMinutes(w)
			} else {
				w.Buf = w.Buf[:mark]
			}
		}
	}
	w.Bool(false)
}

// saveSpec writes what is needed to print a set that the next run never declares.
func saveSpec(w *wire.Writer, s *Spec) {
	w.String(s.Name)
	w.Uint(uint64(s.Kind))
	w.Len(len(s.Labels))
	for _, label := range s.Labels {
		w.String(label)
	}
	w.String(s.Unit)
	w.Len(len(s.Buckets))
	for _, edge := range s.Buckets {
		w.Float(edge)
	}
	w.Bool(s.SumLine)
	w.Bool(s.NoLines)
	w.Bool(s.Cluster)
	w.String(s.DisplayName)
	w.Uint(uint64(s.Decimals))
	w.Bool(s.OpenLabels)
	w.Len(s.KeepMinutes)
}

func (w *windowed[B]) save(out *wire.Writer) bool {
	// A read that began now would queue for the lock to merge, and hold up reads of single keys.
	w.scanMu.Lock()
	defer w.scanMu.Unlock()
	w.historyMu.RLock()
	defer w.historyMu.RUnlock()
	used := w.rings(w.all).Encode(out, w.timeline)
	used = w.rings(&w.other.entry).Encode(out, w.timeline) || used
	w.tableMu.Lock()
	places, age := maps.Clone(w.places), w.age()
	w.saveFoldedLabels(out)
	w.tableMu.Unlock()
	for i, e := range w.order {
		w.prefetchAt(w.order, i)
		mark := len(out.Buf)
		if e == &w.other.entry || e.is(deleted) || !w.rings(e).Encode(out, w.timeline) {
			out.Buf = out.Buf[:mark]
			continue
		}
		out.String(e.Text())
		out.Uint(uint64(age - min(age, e.lastActive)))
		var flags uint64
		if places[e].extra {
			flags |= storedExtra
		}
		if places[e].busy {
			flags |= storedBusy
		}
		if e.is(retiring) || e.is(retired) {
			flags |= storedRetired
		}
		out.Uint(flags)
		used = true
	}
	out.Uint(0)
	return used
}
