package core

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// gauges is a gauge set. Levels do not add up, so it has no overflow row.
type gauges struct{ keySet[cell.Gauge] }

type gaugeEntry = entry[cell.Gauge]

func newGauges(spec *Spec) *gauges {
	g := new(gauges)
	g.spec, g.ops = spec, g
	g.table.Init(len(spec.Labels))
	return g
}

// SetLevel sets a key of a gauge set.
func (s *Set) SetLevel(l cell.Level, labels []string) {
	g := s.gauges
	if !finite(l.Float) {
		g.refuse(NotFinite)
	} else if e := g.find(labels); e == nil || !e.body.Set(l) {
		g.write(labels, func(e *gaugeEntry) bool { return e.body.Set(l) })
	}
}

// AddLevel moves a key of a gauge set.
func (s *Set) AddLevel(n int64, labels []string) {
	if e := s.gauges.find(labels); e == nil || !e.body.Add(n) {
		s.gauges.write(labels, func(e *gaugeEntry) bool { return e.body.Add(n) })
	}
}

// GaugeHandle is a statsitem.Gauge.
type GaugeHandle struct{ handle[cell.Gauge] }

// GaugeHandle returns a handle on a key of a gauge set.
func (s *Set) GaugeHandle(labels []string) *GaugeHandle {
	h := new(GaugeHandle)
	h.bind(s, &s.gauges.keySet, labels)
	return h
}

// Set sets the handle's key.
func (h *GaugeHandle) Set(l cell.Level) {
	if !finite(l.Float) {
		h.keys.refuse(NotFinite)
	} else if e := h.entry.Load(); e == nil || !e.body.Set(l) {
		h.write(func(e *gaugeEntry) bool { return e.body.Set(l) })
	}
}

// Add moves the handle's key.
func (h *GaugeHandle) Add(n int64) {
	if e := h.entry.Load(); e == nil || !e.body.Add(n) {
		h.write(func(e *gaugeEntry) bool { return e.body.Add(n) })
	}
}

func (g *gauges) open(e *gaugeEntry)                   { e.body.Open() }
func (g *gauges) close(e *gaugeEntry, force bool) bool { return e.body.Close(force) }
func (g *gauges) pinned(e *gaugeEntry) bool            { return e.body.Counting() }
func (g *gauges) release(*gaugeEntry, bool)            {}
func (g *gauges) beginPeriod(*timeline.View)           {}

func (g *gauges) sample(st *step, _ *timeline.View) ([]Row, bool) {
	for _, e := range g.sampled {
		if e.body.Take() {
			e.lastActive = st.age
		}
	}
	return nil, false
}

func (g *gauges) endMinute(minute *timeline.View) {
	quietSince := seconds(max(g.timeline.Age()-minute.Elapsed+time.Second, 0))
	g.sleepIdle(func(e *gaugeEntry) bool { return e.lastActive <= quietSince })
}

func (g *gauges) summary(e *gaugeEntry, v *timeline.View) summary.Summary {
	var age time.Duration
	if e.listed && !e.body.Written() {
		age = max(g.timeline.Age()-time.Duration(e.lastActive)*time.Second+v.Untaken, 0)
	}
	return summary.OfLevel(e.body.Level(), age)
}

func (g *gauges) rows(v *timeline.View, _ bool) []Row {
	var rows rowList
	for i, e := range g.order {
		if e.living() {
			rows.add(e.Text(), g.summary(e, v), len(g.order)-i)
		}
	}
	return rows.rows
}

// total is the distribution of the keys' levels.
func (g *gauges) total(*timeline.View) summary.Summary {
	var levels sketch.Recorder
	var d cell.Delta
	for _, e := range g.order {
		if e.living() {
			d.Times, d.Float = d.Times+1, d.Float+levels.Add(nil, e.body.Level().Value())
		}
	}
	d.Histogram = levels.Peek()
	return summary.Of(summary.Distribution, d, &timeline.View{Histogram: true})
}

func (g *gauges) read(v *timeline.View, key keyRef) (s summary.Summary, found bool) {
	e := g.lookup(key)
	if e == nil {
		return s, false
	}
	return g.summary(e, v), true
}
