package core

import (
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/timeline"
)

// windowed is a counter or a distribution set: one whose keys' figures add up. The
// history lock guards its fields, and its methods need that lock.
type windowed[B any] struct {
	keySet[B]
	windowedOps[B]

	all *entry[B] // the total of all keys
	// untallied is all that has been taken from cells, and that no tick has yet added to
	// all. It stands in for all's extra.pending, whose float sum would depend on the order.
	untallied cell.Total
	heirs     []*foldedRow[B] // those with figures in moved
	series    evictedSeries[B]
	hasExtras atomic.Bool
	saved     savedKeys[B]
	idlest    uint32 // the least lastActive of the sampled keys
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
	w.init(spec, w)
	return w
}

func (w *windowed[B]) ensureExtra(e *entry[B]) *extra {
	x := w.extra(e)
	if *x == nil {
		*x = new(extra)
		storeIfChanged(&w.hasExtras, true)
	}
	for len((*x).periods) < len(w.periods) {
		(*x).periods = append((*x).periods, periodDelta{})
	}
	return *x
}

func (w *windowed[B]) extraOf(e *entry[B]) *extra {
	if !w.hasExtras.Load() {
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
	if st.minute {
		w.advanceRetirements(unprinted)
	}
	if st.tick {
		w.settleHeirs()
	}
	if st.minute || len(w.series.lingering) > w.maxLingering() {
		w.trimSeries()
	}
	var total cell.Total
	var rows rowList
	w.idlest = st.age
	left := len(w.sampled)
	w.changeInRuns(w.sampled, func(run []*entry[B]) { w.sampleRun(st, run, &total) }, func(run []*entry[B]) {
		for i := 0; minute != nil && i < len(run); i++ {
			w.addRow(&rows, run[i], minute, false, left-i)
		}
		left -= len(run)
	})
	w.addToTotal(&total)
	if st.tick {
		w.addToRings(w.all, w.untallied.Delta())
		w.untallied = cell.Total{}
	}
	return rows.rows, minute != nil
}

func (w *windowed[B]) sampleRun(st *step, run []*entry[B], total *cell.Total) {
	w.prefetch(run, w.timeline)
	// A take is a locked instruction, which waits for every store before it. So they all come first.
	var taken [prefetchRun]cell.Delta
	for i, e := range run {
		taken[i] = w.take(e, st.withHistogram)
	}
	// Without periods a sample goes straight to the rings, which spares each key two calls.
	plain, heads := st.tick && len(w.periods) == 0 && !w.hasExtras.Load(), w.timeline.Heads()|timeline.Total
	for i, e := range run {
		d := taken[i]
		if d.Sum|d.Times != 0 || d.Fall() != nil {
			e.lastActive = st.age
		}
		w.idlest = min(w.idlest, e.lastActive)
		total.Add(d)
		if !plain {
			w.accumulate(e, d, st.tick)
		} else if !d.Empty() {
			w.rings(e).Add(w.timeline, heads, d)
		}
	}
}

// accumulate adds a sample to a key's periods and, at a tick, to its rings.
func (w *windowed[B]) accumulate(e *entry[B], d cell.Delta, tick bool) {
	if len(w.periods) > 0 {
		w.addToPeriods(e, d)
	}
	if !tick {
		if !d.Empty() {
			w.ensureExtra(e).pending.Add(d)
		}
		return
	}
	if x := w.extraOf(e); x != nil {
		x.pending.Add(d)
		d, x.pending = x.pending, cell.Delta{}
	}
	w.addToRings(e, d)
}

func (w *windowed[B]) addToRings(e *entry[B], d cell.Delta) {
	if !d.Empty() {
		w.rings(e).Add(w.timeline, w.timeline.Heads()|timeline.Total, d)
	}
}

func (w *windowed[B]) addToPeriods(e *entry[B], d cell.Delta) {
	for i, size := range w.periods {
		if size != 0 && !d.Empty() {
			w.ensureExtra(e).periods[i].Add(d)
		}
	}
}

func (w *windowed[B]) addToTotal(t *cell.Total) {
	if w.untallied.AddTotal(t); len(w.periods) > 0 {
		w.addToPeriods(w.all, t.Delta())
	}
}

// endMinute lets a key sleep if it recorded nothing in the minute, and has no row
// to come in a short period's report.
func (w *windowed[B]) endMinute(minute *timeline.View) {
	w.advanceRetirements(printing)
	// lastActive rules most keys out without a look at their rings.
	quietSince := w.quietSince(minute)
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

// reportable returns the keys that can have a row in a window just finished.
func (w *windowed[B]) reportable(v *timeline.View) []*entry[B] {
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
	for _, e := range w.reportable(v) {
		reset(e)
	}
	reset(w.all)
}

func (w *windowed[B]) dropPeriod(index int) {
	for _, e := range append([]*entry[B]{w.all}, w.order...) {
		if periods := w.periodsOf(e); index < len(periods) {
			periods[index] = periodDelta{}
		}
	}
}
