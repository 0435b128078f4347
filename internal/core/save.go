package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Save writes the timeline and the rings of every counter and distribution, as
// of the latest tick. docs/history-file.md gives the format.
func (e *Engine) Save(w *wire.Writer) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	e.line.Encode(w)
	for _, s := range e.sets {
		if s.spec.Kind == Gauge {
			continue
		}
		mark := len(w.Buf)
		w.Bool(true)
		saveSpec(w, &s.spec)
		if !s.keys.save(w) {
			w.Buf = w.Buf[:mark]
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
}

// save writes the set's rings, and reports whether any of them holds something.
func (k *keyed[B]) save(w *wire.Writer) bool {
	var slots ringSlots
	used := k.kind.dump(k.all, k.engine.line, &slots)
	k.saveSlots(w, used, &slots)
	overflow := k.kind.dump(k.overflow, k.engine.line, &slots)
	k.saveSlots(w, overflow, &slots)
	used |= overflow

	age := k.age()
	for i, e := range k.order {
		k.warmAt(k.order, i)
		if e == k.overflow {
			continue
		}
		if mask := k.kind.dump(e, k.engine.line, &slots); mask != 0 {
			k.saveSlots(w, mask, &slots)
			w.String(e.text())
			w.Uint(uint64(age - min(age, e.lastActive)))
			used |= mask
		}
	}
	w.Uint(0)
	return used != 0
}

// ringSlots is one key's rings, unpacked.
type ringSlots [timeline.Slots]cell.Amount

func (k *keyed[B]) saveSlots(w *wire.Writer, mask timeline.Mask, slots *ringSlots) {
	w.Uint(uint64(mask))
	for i := range mask.Each() {
		a := &slots[i]
		w.Int(a.Times)
		if k.spec.Kind == Counter {
			w.Int(a.Sum - a.Times) // one byte where every record is a 1
		} else {
			w.Float(a.Float)
			sketch.Encode(w, a.Spread)
		}
	}
}
