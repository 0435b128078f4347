package core

import (
	"iter"
	"runtime"
	"slices"
	"time"
	"unsafe"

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
	Set     *Set
	Total   summary.Summary
	Rows    []Row
	Retired []Row            // a gauge's keys that were retired in a window just finished
	Keys    iter.Seq[string] // all of the set's printed keys, sorted

	Starts    []time.Time // of each row's total since start, if asked for
	Minutes   int         // how many the stat covers, for the window of that name
	History   []Point     // of the total, if asked for
	Histories [][]Point   // of each row
}

// Point is one slot of a trailing window, or one minute. It has the layout of a statsset.Point.
type Point struct {
	Start, End time.Time
	summary.Summary
}

// Row has the layout of a statsset.Row.
type Row struct {
	Key string
	summary.Summary
}

// setRead is one set's part of the answer to a query.
type setRead struct {
	Stat
	query  *Query
	filter *filter

	// The tick and the poll's batch that it is as of.
	timeline *timeline.Timeline
	batches  uint64

	view      timeline.View
	list      keyList
	minutes   []keptMinute
	lingering []lingeringRow
}

// Read answers some queries, all as of one tick and one batch of each poll.
//
// It reads each set under that set's lock alone. Only if a tick or a batch passed
// meanwhile does it hold further ones off, and read again the sets that were behind.
func (e *Engine) Read(queries ...Query) []Window {
	var reads []setRead
	for i := range queries {
		for _, s := range queries[i].Sets {
			reads = append(reads, s.prepare(&queries[i]))
		}
	}
	now := e.clock()
	t := e.scanAll(reads, now)
	windows := make([]Window, len(queries))
	for i, q := range queries {
		w := &windows[i]
		w.View = t.View(q.Window, now)
		for j := range q.Sets {
			r := &reads[j]
			// A set that was declared lately has fewer minutes than the others.
			if r.finish(); q.Minutes > 0 && (j == 0 || r.view.Elapsed > w.Elapsed) {
				w.View = r.view
			}
			w.Stats = append(w.Stats, r.Stat)
		}
		reads = reads[len(q.Sets):]
	}
	return windows
}

// scanAll returns the timeline that the reads are as of.
func (e *Engine) scanAll(reads []setRead, now timeline.Instant) *timeline.Timeline {
	t := e.current.Load()
	for i := range reads {
		reads[i].scan(now)
		t = reads[i].timeline
	}
	behind := func(r setRead) bool { return r.timeline != t || r.batches != r.Set.base.batches.Load() }
	if len(reads) > 1 && slices.ContainsFunc(reads, behind) {
		e.stepMu.RLock()
		defer e.stepMu.RUnlock()
		t = e.current.Load()
		for i := range reads {
			if behind(reads[i]) {
				reads[i].scan(now)
			}
		}
	}
	return t
}

// prepare does the part of a read that calls the host's code before any lock is taken.
func (s *Set) prepare(q *Query) setRead {
	f := newFilter(q, &s.spec)
	if q.Where != nil && q.Minutes == 0 {
		s.mergePending()
		s.base.historyMu.RLock()
		list := s.keys.list()
		s.base.historyMu.RUnlock()
		f.resolve(list)
	}
	return setRead{Stat: Stat{Set: s}, query: q, filter: f}
}

// scan does the part of a read that needs the set's locks.
func (r *setRead) scan(now timeline.Instant) {
	s, b, q := r.Set, r.Set.base, r.query
	b.scanMu.Lock()
	defer b.scanMu.Unlock()
	s.mergePending()
	b.historyMu.RLock()
	defer b.historyMu.RUnlock()
	r.timeline, r.batches, r.view, r.list = b.timeline, b.batches.Load(), b.timeline.View(q.Window, now), s.keys.list()
	r.Stat = Stat{Set: s, Keys: keysOf(r.list), Total: over(s.zero(), r.view.Elapsed)}
	r.view.Series = q.Starts
	if q.Minutes > 0 {
		if r.minutes = s.lastMinutes(q); s.gauges != nil && !q.narrows() {
			last := b.timeline.View(timeline.LastMinute, now)
			r.Total = s.keys.total(&last)
		}
		return
	}
	figures := ringFigures{keyList: r.list, keys: s.keys, view: &r.view}
	if q.History {
		figures.slots = b.timeline.History(q.Window)
	}
	var slots []Point
	for _, v := range figures.slots {
		if slots = append(slots, Point{v.Start, v.End, over(s.zero(), v.Elapsed)}); !q.narrows() {
			r.History = append(r.History, Point{v.Start, v.End, s.keys.total(&v)})
		}
	}
	if !q.narrows() {
		r.Total, r.History = s.keys.total(&r.view), withFigures(r.History)
	}
	var lingering []lingeringRow
	if q.Starts && q.Window == timeline.SinceStart && !q.NoRows {
		lingering = s.keys.readSeries(&r.view)
	}
	if q.narrows() || !q.NoRows && (len(q.By) > 0 || q.Top > 0) {
		q.fill(&r.Stat, figures, r.filter.each(figures), slots)
	} else if !q.NoRows {
		r.Rows, r.lingering = s.keys.rows(&r.view, true), lingering
	}
}

// finish does the rest of a read, with no lock held.
func (r *setRead) finish() {
	if r.query.Minutes > 0 {
		r.answerMinutes()
	}
	if r.query.Starts && len(r.query.By) == 0 {
		r.Starts = r.list.starts(r.Rows)
	}
	if len(r.lingering) > 0 {
		r.addLingering(r.lingering)
	}
}

// ringFigures is a set's keys in a window of their rings. It needs the history lock, for reading.
type ringFigures struct {
	keyList
	keys  anySet
	view  *timeline.View
	slots []timeline.View
}

func (f ringFigures) figures(i int) (summary.Summary, bool) { return f.keys.figuresAt(i, f.view) }

func (f ringFigures) point(i, slot int) (summary.Summary, bool) {
	return f.keys.figuresAt(i, &f.slots[slot])
}

// keyList is a set's keys at some instant. It needs no lock.
type keyList interface {
	sortedKeys
	// starts returns when each row's key began, or the zero time if it is not in the list.
	starts(rows []Row) []time.Time
}

type entryList[B any] []*entry[B]

func (k *keySet[B]) list() keyList { return entryList[B](k.order) }

func (l entryList[B]) len() int         { return len(l) }
func (l entryList[B]) key(i int) string { return l[i].Text() }

func (l entryList[B]) starts(rows []Row) []time.Time {
	starts := make([]time.Time, len(rows))
	for i, row := range rows {
		if i%prefetchRun == 0 {
			runtime.KeepAlive(l[:min(prefetchRun, len(l))].prefetch())
		}
		for len(l) > 0 && l[0].Text() < row.Key {
			l = l[1:]
		}
		if len(l) > 0 && l[0].Text() == row.Key {
			starts[i] = time.Unix(int64(l[0].born), 0)
			l = l[1:]
		}
	}
	return starts
}

// prefetch is like prefetchEntries, but touches only what needs no lock.
func (l entryList[B]) prefetch() (n uint32) {
	for _, e := range l {
		n += e.Hash() + e.born
	}
	return n
}

// rowSlice is rows that are sorted by key.
type rowSlice []Row

func (l rowSlice) len() int         { return len(l) }
func (l rowSlice) key(i int) string { return l[i].Key }

// rowList lays the keys of its rows side by side, so that consumers read them in
// the order of memory.
type rowList struct {
	rows []Row
	keys []byte // room for more
}

// add appends a row. At most left calls are to come, this one included.
func (l *rowList) add(key string, s summary.Summary, left int) {
	if l.rows == nil {
		l.rows = make([]Row, 0, left)
	}
	if len(l.keys) < len(key) {
		l.keys = make([]byte, len(key)*min(left, 1+16<<10/len(key)))
	}
	l.rows = append(l.rows, Row{unsafe.String(unsafe.SliceData(l.keys), copy(l.keys, key)), s})
	l.keys = l.keys[len(key):]
}
