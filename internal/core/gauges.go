package core

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// gauges is a gauge set. The methods in this file
// that read or change a body's figures need the history lock.
type gauges struct {
	keySet[gaugeBody]
	uncounted uncounted
	departed  departed
	folded    atomic.Pointer[foldedKeys] // nil until an add is folded
}

type gaugeBody struct {
	cell  cell.Gauge
	rings rings.Gauge
	// last is the level at the last sample, which the key carries into what follows.
	last      cell.Level
	sampled   atomic.Bool
	hasHandle atomic.Bool // so it stands at 0 until it is written
	carrying  atomic.Bool // locks the removed key's cell while a writer passes on its adds
	late      bool        // it was made after the set had filled, so earlier adds may have been folded
	extra     *gaugeExtra
}

// gaugeExtra is the ranges that only subscriptions with a period make a key need.
type gaugeExtra struct {
	pending cell.Range // taken for a period, and waiting for the next tick
	periods []cell.Range
}

type gaugeEntry = entry[gaugeBody]

func newGauges(spec *Spec) *gauges {
	g := new(gauges)
	g.init(spec, g)
	return g
}

func (g *gauges) open(e *gaugeEntry)                   { e.body.cell.Open() }
func (g *gauges) close(e *gaugeEntry, force bool) bool { return e.body.cell.Close(force) }
func (g *gauges) quietThisMinute(*gaugeEntry) bool     { return false }

// carried returns the range that a key has had since its last sample if it was not written.
func (b *gaugeBody) carried() (r cell.Range) {
	if b.sampled.Load() {
		r = cell.Steady(b.last)
	}
	return r
}

func (g *gauges) sample(st *step, _ *timeline.View) ([]Row, bool) {
	g.changeInRuns(g.sampled, func(run []*gaugeEntry) { g.sampleRun(st, run) }, nil)
	return nil, false
}

func (g *gauges) sampleRun(st *step, run []*gaugeEntry) {
	runtime.KeepAlive(prefetchEntries(run))
	for _, e := range run {
		b := &e.body
		r, written := b.cell.Take()
		if written {
			e.lastActive = st.age
		} else if !b.sampled.Load() && !b.hasHandle.Load() {
			continue // the write that made the key is still on its way, and 0 was never its level
		}
		// A key that has only kept its level needs nothing stored.
		if r = b.carried().Then(r); r == b.carried() {
			r = cell.Range{}
		} else {
			b.last = r.Last
			storeIfChanged(&b.sampled, true)
		}
		if r.Known && b.extra == nil && (len(g.periods) > 0 || !st.tick) {
			b.extra = new(gaugeExtra)
		}
		if x := b.extra; x != nil {
			x.periods = append(x.periods, make([]cell.Range, len(g.periods)-len(x.periods))...)
			for i, size := range g.periods {
				if size != 0 {
					x.periods[i] = x.periods[i].Then(r)
				}
			}
			if x.pending = x.pending.Then(r); st.tick {
				r, x.pending = x.pending, cell.Range{}
			}
		}
		if st.tick && r.Known {
			b.rings.Add(g.timeline, r)
		}
	}
}

func (g *gauges) endMinute(minute *timeline.View) {
	quietSince := g.quietSince(minute)
	g.sleepIdle(func(e *gaugeEntry) bool { return e.lastActive <= quietSince })
}

func (g *gauges) beginPeriod(v *timeline.View) { g.dropPeriod(v.Period) }

func (g *gauges) dropPeriod(index int) {
	delete(g.departed.rows, index)
	for _, e := range g.order {
		if x := e.body.extra; x != nil && index < len(x.periods) {
			x.periods[index] = cell.Range{}
		}
	}
}

// levels returns the range that a key had in a window.
func (b *gaugeBody) levels(t *timeline.Timeline, v *timeline.View) cell.Range {
	if v.Window == timeline.Period {
		if b.extra != nil && v.Period < len(b.extra.periods) {
			return b.carried().Then(b.extra.periods[v.Period])
		}
		return b.carried()
	}
	r := b.rings.Range(t, v.Slots)
	if v.Live {
		if b.extra != nil {
			r = r.Then(b.extra.pending)
		}
		r = r.Then(b.carried()).Then(b.cell.Peek())
	}
	return r
}

// endLevel returns the level that a key had at a window's end, or else its present one.
func (b *gaugeBody) endLevel(t *timeline.Timeline, v *timeline.View) cell.Level {
	var r cell.Range
	if v.Window == timeline.Period {
		r = b.levels(t, v)
	} else if !v.Live {
		r = b.rings.Range(t, t.Newest(v.Slots))
	}
	if !r.Known {
		return b.cell.Level()
	}
	return r.Last
}

// summary gives a key's range in a window, and its level at the end of it.
func (g *gauges) summary(t *timeline.Timeline, e *gaugeEntry, v *timeline.View) (s summary.Summary, found bool) {
	r := e.body.levels(t, v)
	if v.Point {
		return summary.OfLevel(r, 0), r.Known && e.living()
	}
	if v.Window != timeline.Period && !v.Live && v.Slots&(v.Slots-1) != 0 || !r.Known {
		r.Last = e.body.endLevel(t, v)
	}
	var age time.Duration
	if e.born != 0 && !e.body.cell.Written() {
		age = max(t.Age()-time.Duration(e.lastActive)*time.Second+v.Untaken, 0)
	}
	// Removing a key clears its level, so the level must be read first.
	return summary.OfLevel(r, age), e.living()
}

func (g *gauges) rows(v *timeline.View, _ bool) []Row {
	var rows rowList
	for i, e := range g.order {
		if s, found := g.summary(g.timeline, e, v); found {
			rows.add(e.Text(), s, len(g.order)-i)
		}
	}
	return rows.rows
}

// total is the distribution of the keys' levels or, for a point of History, the level of all as a group.
func (g *gauges) total(v *timeline.View) summary.Summary {
	if v.Point {
		rule := grouping.Of(g.spec.Name, g.spec.Unit)
		all := g.departed.levels(g.timeline, v.Slots)
		for _, e := range g.order {
			if e.living() {
				all = beside(rule, all, e.body.levels(g.timeline, v))
			}
		}
		if !all.Known {
			return summary.Summary{}
		}
		return summary.OfLevel(all, 0)
	}
	return acrossKeys(func(yield func(float64) bool) {
		for _, e := range g.order {
			if level := e.body.endLevel(g.timeline, v); e.living() && !yield(level.Value()) {
				return
			}
		}
	})
}

// acrossKeys returns a gauge set's total.
func acrossKeys(levels func(yield func(float64) bool)) summary.Summary {
	var recorder sketch.Recorder
	var d cell.Delta
	batch := make([]float64, 0, 64)
	flush := func() {
		if len(batch) > 0 {
			d.Times, d.Float, batch = d.Times+int64(len(batch)), recorder.Add(nil, d.Float, batch...), batch[:0]
		}
	}
	for level := range levels {
		if batch = append(batch, level); len(batch) == cap(batch) {
			flush()
		}
	}
	flush()
	d.Histogram = recorder.Histogram()
	return summary.OfDistribution(d, 0)
}

func (g *gauges) figuresAt(i int, v *timeline.View) (summary.Summary, bool) {
	return g.summary(g.timeline, g.order[i], v)
}
