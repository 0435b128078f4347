package core

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// windowed is a counter or a distribution set: one whose keys' figures add up. The
// history lock guards its fields, and its methods need that lock.
type windowed[B any] struct {
	keySet[B]
	windowedOps[B]

	all          *entry[B]  // the total of all keys
	removedDelta cell.Delta // what removed keys had not yet given to all
	hasExtras    bool
	idlest       uint32 // the least lastActive of the sampled keys
}

// windowedOps is what differs between counters and distributions, off the hot path.
type windowedOps[B any] interface {
	open(e *entry[B])
	close(e *entry[B], force bool) bool
	take(e *entry[B], withHistogram bool) cell.Delta
	peek(e *entry[B], withHistogram bool) cell.Delta
	rings(e *entry[B]) rings.Rings
	extra(e *entry[B]) **extra
	// prefetch touches the memory that a tick needs of a run of keys.
	prefetch(run []*entry[B], t *timeline.Timeline) int64
}

// extra is the figures that only subscriptions with a period make a key need.
type extra struct {
	pending cell.Delta // taken for a period, and waiting for the next tick
	periods []periodDelta
}

type periodDelta struct {
	cell.Delta
	wasActive bool // in the period before
}

func newWindowed[B any](spec *Spec, ops windowedOps[B]) *windowed[B] {
	w := &windowed[B]{windowedOps: ops, all: new(entry[B])}
	w.spec, w.ops, w.overflow = spec, w, &entry[B]{Key: keytable.Printed(keytext.Overflow)}
	w.table.Init(len(spec.Labels))
	w.initAsleep(w.overflow)
	return w
}

func (w *windowed[B]) ensureExtra(e *entry[B]) *extra {
	x := w.extra(e)
	if *x == nil {
		*x, w.hasExtras = new(extra), true
	}
	for len((*x).periods) < len(w.periods) {
		(*x).periods = append((*x).periods, periodDelta{})
	}
	return *x
}

func (w *windowed[B]) extraOf(e *entry[B]) *extra {
	if !w.hasExtras {
		return nil // spares most sets a dynamic call for each key
	}
	return *w.extra(e)
}

func (w *windowed[B]) periodsOf(e *entry[B]) []periodDelta {
	if x := w.extraOf(e); x != nil {
		return x.periods
	}
	return nil
}

func (w *windowed[B]) periodOf(e *entry[B], index int) (p periodDelta) {
	if periods := w.periodsOf(e); index < len(periods) {
		p = periods[index]
	}
	return p
}

func (w *windowed[B]) prefetchAt(list []*entry[B], i int) {
	if i%prefetchRun == 0 {
		w.prefetch(list[i:min(i+prefetchRun, len(list))], w.timeline)
	}
}

func (w *windowed[B]) sample(st *step, minute *timeline.View) ([]Row, bool) {
	var total cell.Total
	var rows rowList
	total.Add(w.removedDelta)
	w.removedDelta, w.idlest = cell.Delta{}, st.age
	for i, e := range w.sampled {
		w.prefetchAt(w.sampled, i)
		d := w.take(e, st.withHistogram)
		if d.Sum|d.Times != 0 {
			e.lastActive = st.age
		}
		w.idlest = min(w.idlest, e.lastActive)
		total.Add(d)
		if w.accumulate(e, d, st.tick); minute != nil {
			w.addRow(&rows, e, minute, false, len(w.sampled)-i)
		}
	}
	w.accumulate(w.all, total.Delta(), st.tick)
	return rows.rows, minute != nil
}

// accumulate adds a sample to a key's periods and, at a tick, to its rings.
func (w *windowed[B]) accumulate(e *entry[B], d cell.Delta, tick bool) {
	if !d.Empty() && (len(w.periods) > 0 || !tick) {
		x := w.ensureExtra(e)
		for i := range w.periods {
			x.periods[i].Add(d)
		}
		if !tick {
			x.pending.Add(d)
		}
	}
	if !tick {
		return
	}
	if x := w.extraOf(e); x != nil {
		x.pending.Add(d)
		d, x.pending = x.pending, cell.Delta{}
	}
	if !d.Empty() {
		w.rings(e).Add(w.timeline, w.timeline.Heads()|timeline.Total, d)
	}
}

func (w *windowed[B]) pinned(*entry[B]) bool { return false }

// release leaves the key's last writes to the total, which keeps everything.
func (w *windowed[B]) release(e *entry[B], wasEvicted bool) {
	w.removedDelta.Add(w.take(e, true))
	if wasEvicted {
		w.foldIntoOverflow(e)
	}
	w.rings(e).Clear()
	*w.extra(e) = nil
}

// foldIntoOverflow moves an evicted key's unprinted figures to the overflow row.
func (w *windowed[B]) foldIntoOverflow(e *entry[B]) {
	for i := range w.timeline.Unprinted().Each() {
		if d := w.rings(e).Sum(w.timeline, 1<<i); !d.Empty() {
			w.wake(w.overflow)
			w.rings(w.overflow).Add(w.timeline, 1<<i, d)
		}
	}
	for i, p := range w.periodsOf(e) {
		if !p.Empty() {
			w.wake(w.overflow)
			w.ensureExtra(w.overflow).periods[i].Add(p.Delta)
		}
	}
}

// endMinute lets a key sleep if it recorded nothing in the minute, and has no row
// to come in a short period's report.
func (w *windowed[B]) endMinute(minute *timeline.View) {
	// lastActive rules most keys out without a look at their rings.
	quietSince := seconds(max(w.timeline.Age()-minute.Elapsed+time.Second, 0))
	if w.idlest > quietSince {
		return
	}
	w.sleepIdle(func(e *entry[B]) bool {
		if e.lastActive > quietSince {
			return false
		}
		for i, p := range w.periodsOf(e) {
			if isShort(w.periods[i]) && (p.wasActive || !p.Empty()) {
				return false
			}
		}
		return w.rings(e).Sum(w.timeline, minute.Slots).Empty()
	})
}

// isShort reports whether keys stay awake until a period of this size has reported
// them. The report of a longer period visits every key instead.
func isShort(period time.Duration) bool { return period <= time.Minute }

// candidates returns the keys that can have a row in a window just finished.
func (w *windowed[B]) candidates(v *timeline.View) []*entry[B] {
	if v.Window == timeline.LastMinute || v.Window == timeline.Period && isShort(w.periods[v.Period]) {
		return w.sampled
	}
	return w.order
}

func (w *windowed[B]) beginPeriod(v *timeline.View) {
	reset := func(e *entry[B]) {
		if periods := w.periodsOf(e); v.Period < len(periods) {
			periods[v.Period] = periodDelta{wasActive: !periods[v.Period].Empty()}
		}
	}
	for _, e := range w.candidates(v) {
		reset(e)
	}
	reset(w.all)
}

// delta returns what a key recorded in a window.
func (w *windowed[B]) delta(e *entry[B], v *timeline.View) cell.Delta {
	if v.Window == timeline.Period {
		return w.periodOf(e, v.Period).Delta
	}
	d := w.rings(e).Sum(w.timeline, v.Slots)
	if v.Live {
		if x := w.extraOf(e); x != nil {
			d.Add(x.pending)
		}
		d.Add(w.peek(e, v.Histogram))
	}
	return d
}

// wasActive reports whether a key recorded anything in the window before v.
func (w *windowed[B]) wasActive(e *entry[B], v *timeline.View) bool {
	if v.Window == timeline.Period {
		return w.periodOf(e, v.Period).wasActive
	}
	return !w.rings(e).Sum(w.timeline, v.Before).Empty()
}

// rows without idle gives a key a row if it recorded something in this window or the one before.
func (w *windowed[B]) rows(v *timeline.View, idle bool) []Row {
	list := w.order
	if !idle {
		list = w.candidates(v)
	}
	var rows rowList
	for i, e := range list {
		w.prefetchAt(list, i)
		w.addRow(&rows, e, v, idle, len(list)-i)
	}
	return rows.rows
}

// addRow adds a key's row, if it has one. At most left calls are to come.
func (w *windowed[B]) addRow(rows *rowList, e *entry[B], v *timeline.View, idle bool, left int) {
	if e.is(deleted) {
		return
	}
	if s := summary.Of(w.spec.Kind, w.delta(e, v), v); idle || !s.Empty() || w.wasActive(e, v) {
		rows.add(e.Text(), s, left)
	}
}

func (w *windowed[B]) total(v *timeline.View) summary.Summary {
	var total cell.Total
	total.Add(w.delta(w.all, v))
	if v.Live {
		total.Add(w.removedDelta)
		for _, e := range w.sampled {
			total.Add(w.peek(e, v.Histogram))
		}
		// Only mergePending unlinks the stack, and the history lock keeps it out.
		for e := w.woken.Load(); e != nil; e = e.next {
			total.Add(w.peek(e, v.Histogram))
		}
	}
	return summary.Of(w.spec.Kind, total.Delta(), v)
}

func (w *windowed[B]) read(v *timeline.View, key keyRef) (s summary.Summary, found bool) {
	e := w.lookup(key)
	if e == nil {
		return s, false
	}
	return summary.Of(w.spec.Kind, w.delta(e, v), v), true
}
