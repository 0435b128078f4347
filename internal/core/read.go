package core

import (
	"iter"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// Window is one window of some sets, sorted by name.
type Window struct {
	timeline.View
	Stats []Stat
}

// Stat is one set's part of a window.
type Stat struct {
	Set   *Set
	Total summary.Summary
	Rows  []Row
	Keys  iter.Seq[string] // all of the set's printed keys, sorted
}

// Row has the layout of a statsset.Row.
type Row struct {
	Key string
	summary.Summary
}

// Query says what to read of a set.
type Query struct {
	Window timeline.Window
	NoRows bool
}

// scanned is a stat, with the tick and the poll's batch that it is as of.
type scanned struct {
	Stat
	timeline *timeline.Timeline
	batches  uint64
}

// Read returns a window of some sets, all as of one tick and one batch of each poll.
//
// It reads each set under that set's lock alone. Only if a tick or a batch passed
// meanwhile does it hold further ones off, and read again the sets that were behind.
func (e *Engine) Read(q Query, sets []*Set) Window {
	now, t := e.clock(), e.current.Load()
	scans := make([]scanned, len(sets))
	for i, s := range sets {
		scans[i] = s.scan(q, now)
		t = scans[i].timeline
	}
	behind := func(s scanned) bool { return s.timeline != t || s.batches != s.Set.base.batches.Load() }
	if len(sets) > 1 && slices.ContainsFunc(scans, behind) {
		e.stepMu.RLock()
		defer e.stepMu.RUnlock()
		t = e.current.Load()
		for i, s := range sets {
			if behind(scans[i]) {
				scans[i] = s.scan(q, now)
			}
		}
	}
	w := Window{View: t.View(q.Window, now)}
	for _, s := range scans {
		w.Stats = append(w.Stats, s.Stat)
	}
	return w
}

// scan reads a whole set, with a row for every key.
func (s *Set) scan(q Query, now timeline.Instant) scanned {
	b := s.base
	b.scanMu.Lock()
	defer b.scanMu.Unlock()
	s.mergePending()
	b.historyMu.RLock()
	defer b.historyMu.RUnlock()
	v := b.timeline.View(q.Window, now)
	stat := Stat{Set: s, Total: s.keys.total(&v), Keys: s.keys.keys()}
	if !q.NoRows {
		stat.Rows = s.keys.rows(&v, true)
	}
	return scanned{stat, b.timeline, b.batches.Load()}
}

// lookup returns a key's entry, or the overflow row once it is in use, or nil.
func (k *keySet[B]) lookup(key keyRef) *entry[B] {
	if !key.overflow {
		return k.find(key.labels)
	}
	if k.overflow == nil || k.overflow.is(asleep) {
		return nil
	}
	return k.overflow
}

// keys returns the keys as they are now, in a form that needs no lock.
func (k *keySet[B]) keys() iter.Seq[string] {
	order := k.order
	return func(yield func(string) bool) {
		for _, e := range order {
			if !yield(e.Text()) {
				return
			}
		}
	}
}

// rowList lays the keys of its rows side by side, so that consumers read them in
// the order of memory.
type rowList struct {
	rows []Row
	keys strings.Builder
}

// add appends a row. At most left calls are to come, this one included.
func (l *rowList) add(key string, s summary.Summary, left int) {
	if l.rows == nil {
		l.rows = make([]Row, 0, left)
	}
	if l.keys.Cap()-l.keys.Len() < len(key) {
		l.keys = strings.Builder{}
		l.keys.Grow(len(key) * min(left, 1+16<<10/len(key)))
	}
	l.keys.WriteString(key)
	l.rows = append(l.rows, Row{l.keys.String()[l.keys.Len()-len(key):], s})
}
