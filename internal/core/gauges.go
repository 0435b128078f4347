package core

import (
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// gauges is a gauge set. Levels do not add up, so it has no overflow row. The methods in
// this file that read or change a body's figures need the history lock.
type gauges struct {
	keySet[gaugeBody]
	uncounted uncounted
}

type gaugeBody struct {
	cell  cell.Gauge
	rings rings.Gauge
	// last is the level at the last sample, which the key carries into what follows.
	last      cell.Level
	sampled   bool
	hasHandle atomic.Bool // so it stands at 0 until it is written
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
func (g *gauges) pinned(e *gaugeEntry) bool            { return e.body.cell.Counting() }

func (g *gauges) release(removed []*gaugeEntry) {
	for _, e := range removed {
		e.body.rings, e.body.extra = rings.Gauge{}, nil
	}
}

// carried returns the range that a key has had since its last sample if it was not written.
func (b *gaugeBody) carried() (r cell.Range) {
	if b.sampled {
		r = cell.Steady(b.last)
	}
	return r
}

func (g *gauges) sample(st *step, _ *timeline.View) ([]Row, bool) {
	for i, e := range g.sampled {
		if i%prefetchRun == 0 {
			prefetchEntries(g.sampled[i:min(i+prefetchRun, len(g.sampled))])
		}
		b := &e.body
		r, written := b.cell.Take()
		if written {
			e.lastActive = st.age
		} else if !b.sampled && !b.hasHandle.Load() {
			continue // the write that made the key is still on its way, and 0 was never its level
		}
		// A key that has only kept its level needs nothing stored.
		if r = b.carried().Then(r); r == b.carried() {
			r = cell.Range{}
		} else {
			b.last, b.sampled = r.Last, true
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
	return nil, false
}

func (g *gauges) endMinute(minute *timeline.View) {
	quietSince := g.quietSince(minute)
	g.sleepIdle(func(e *gaugeEntry) bool { return e.lastActive <= quietSince })
}

func (g *gauges) beginPeriod(v *timeline.View) { g.dropPeriod(v.Period) }

func (g *gauges) dropPeriod(index int) {
	for _, e := range g.order {
		if x := e.body.extra; x != nil && index < len(x.periods) {
			x.periods[index] = cell.Range{}
		}
	}
}

// levels returns the range that a key had in a window.
func (g *gauges) levels(b *gaugeBody, v *timeline.View) cell.Range {
	if v.Window == timeline.Period {
		if b.extra != nil && v.Period < len(b.extra.periods) {
			return b.carried().Then(b.extra.periods[v.Period])
		}
		return b.carried()
	}
	r := b.rings.Range(g.timeline, v.Slots)
	if v.Live {
		if b.extra != nil {
			r = r.Then(b.extra.pending)
		}
		r = r.Then(b.carried()).Then(b.cell.Peek())
	}
	return r
}

// summary gives a point of History the level at its end, and any other window the present one.
func (g *gauges) summary(e *gaugeEntry, v *timeline.View) (s summary.Summary, found bool) {
	r := g.levels(&e.body, v)
	if v.Point {
		return summary.OfLevel(r, 0), r.Known && e.living()
	}
	if !v.Live {
		r.Last = e.body.cell.Level()
	}
	var age time.Duration
	if e.born != 0 && !e.body.cell.Written() {
		age = max(g.timeline.Age()-time.Duration(e.lastActive)*time.Second+v.Untaken, 0)
	}
	// Removing a key clears its level, so the level must be read first.
	return summary.OfLevel(r, age), e.living()
}

func (g *gauges) rows(v *timeline.View, _ bool) []Row {
	var rows rowList
	for i, e := range g.order {
		if s, found := g.summary(e, v); found {
			rows.add(e.Text(), s, len(g.order)-i)
		}
	}
	return rows.rows
}

// total is the distribution of the keys' levels or, for a point of History, their sum.
func (g *gauges) total(v *timeline.View) summary.Summary {
	if v.Point {
		var sum cell.Range
		for _, e := range g.order {
			if r := g.levels(&e.body, v); r.Known && e.living() {
				sum = cell.Range{Min: sum.Min + r.Min, Max: sum.Max + r.Max, Last: sum.Last.Plus(r.Last), Known: true}
			}
		}
		if !sum.Known {
			return summary.Summary{}
		}
		return summary.OfLevel(sum, 0)
	}
	return acrossKeys(func(yield func(float64) bool) {
		for _, e := range g.order {
			if level := e.body.cell.Level(); e.living() && !yield(level.Value()) {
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

func (g *gauges) read(v *timeline.View, key keyRef) (s summary.Summary, found bool) {
	if e := g.lookup(key); e != nil {
		if s, found := g.summary(e, v); found {
			return s, true
		}
	}
	return s, false
}
