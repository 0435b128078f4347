package core

import (
	"iter"
	"slices"
	"strings"
	"time"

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

	Starts  []time.Time // of each row's total since start, if asked for
	Minutes int         // how many the stat covers, for the window of that name
}

// Row has the layout of a statsset.Row.
type Row struct {
	Key string
	summary.Summary
}

// scanned is a stat, with the tick and the poll's batch that it is as of.
type scanned struct {
	Stat
	timeline *timeline.Timeline
	batches  uint64
	view     timeline.View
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
	for i, s := range scans {
		// Sets keep different numbers of minutes, and the window is what all of them cover.
		if q.Minutes > 0 && (i == 0 || s.view.Elapsed < w.Elapsed) {
			w.View = s.view
		}
		w.Stats = append(w.Stats, s.Stat)
	}
	return w
}

// scan answers a query for one set. Only the rows are made under its locks.
func (s *Set) scan(q Query, now timeline.Instant) scanned {
	out, keys, minutes := s.snapshot(q, now)
	if q.Minutes > 0 {
		out.mergeMinutes(minutes, q)
	}
	if q.narrow(&out.Stat); q.Starts && len(q.By) == 0 {
		out.Starts = keys.starts(out.Rows)
	}
	return out
}

func (s *Set) snapshot(q Query, now timeline.Instant) (out scanned, keys keyList, minutes []keptMinute) {
	b := s.base
	b.scanMu.Lock()
	defer b.scanMu.Unlock()
	s.mergePending()
	b.historyMu.RLock()
	defer b.historyMu.RUnlock()
	keys = s.keys.list()
	out = scanned{Stat{Set: s, Keys: keys.all}, b.timeline, b.batches.Load(), b.timeline.View(q.Window, now)}
	if q.Minutes > 0 {
		return out, keys, s.lastMinutes(q.Minutes, func(v *timeline.View) []Row { return active(s.keys.rows(v, true)) })
	}
	if out.Total = s.keys.total(&out.view); q.needsRows() {
		out.Rows = s.keys.rows(&out.view, true)
	}
	return out, keys, nil
}

// lookup returns a key's entry, or the overflow row once it is in use, or nil.
func (k *keySet[B]) lookup(key keyRef) *entry[B] {
	if !key.overflow {
		return k.find(k.orEmptyKey(key.labels))
	}
	if k.overflow == nil || k.overflow.is(asleep) {
		return nil
	}
	return k.overflow
}

// keyList is a set's keys at some instant. It needs no lock.
type keyList interface {
	all(yield func(string) bool)
	// starts returns when each row's key began, or the zero time if it is not in the list.
	starts(rows []Row) []time.Time
}

type entryList[B any] []*entry[B]

func (k *keySet[B]) list() keyList { return entryList[B](k.order) }

func (l entryList[B]) all(yield func(string) bool) {
	for _, e := range l {
		if !yield(e.Text()) {
			return
		}
	}
}

func (l entryList[B]) starts(rows []Row) []time.Time {
	starts := make([]time.Time, len(rows))
	for i, row := range rows {
		for len(l) > 0 && l[0].Text() < row.Key {
			l = l[1:]
		}
		if len(l) > 0 && l[0].Text() == row.Key {
			starts[i] = time.Unix(int64(l[0].born), 0)
		}
	}
	return starts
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
