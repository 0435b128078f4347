package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

func newGauges(s *Set) *keyed[cell.Gauge] {
	k := newKeyed[cell.Gauge](s, gaugeKind{})
	k.level = func(e *entry[cell.Gauge]) (cell.Level, bool) {
		return e.body.Level(), e.body.Written() || e.listing == unlisted
	}
	k.pinned = func(e *entry[cell.Gauge]) bool { return e.body.Counting() }
	return k
}

// SetLevel sets a key of a gauge set.
func (s *Set) SetLevel(l cell.Level, labels []string) {
	k := s.gauges
	if !finite(l.Float) {
		k.refused[NotFinite].Add(1)
		return
	}
	for e := k.table.find(labels); e == nil || !e.body.Set(l); {
		if e = k.obtain(labels); e == nil {
			return
		}
	}
}

// AddLevel moves a key of a gauge set.
func (s *Set) AddLevel(n int64, labels []string) {
	k := s.gauges
	for e := k.table.find(labels); e == nil || !e.body.Add(n); {
		if e = k.obtain(labels); e == nil {
			return
		}
	}
}

// GaugeHandle is a statsitem.Gauge.
type GaugeHandle struct{ key handle[cell.Gauge] }

// GaugeHandle returns a handle on a key of a gauge set.
func (s *Set) GaugeHandle(labels []string) *GaugeHandle {
	h := new(GaugeHandle)
	h.key.bind(s.gauges, labels)
	return h
}

// Set sets the handle's key.
func (h *GaugeHandle) Set(l cell.Level) {
	if !finite(l.Float) {
		h.key.keys.refused[NotFinite].Add(1)
		return
	}
	for e := h.key.entry.Load(); e == nil || !e.body.Set(l); {
		if e = h.key.obtain(); e == nil {
			return
		}
	}
}

// Add moves the handle's key.
func (h *GaugeHandle) Add(n int64) {
	for e := h.key.entry.Load(); e == nil || !e.body.Add(n); {
		if e = h.key.obtain(); e == nil {
			return
		}
	}
}

// Read returns the level of the handle's key.
func (h *GaugeHandle) Read() Summary { return h.key.read(timeline.SinceStart) }

// gaugeKind has no history. Its samples say only whether a key was written.
type gaugeKind struct{}

func (gaugeKind) take(e *entry[cell.Gauge], _ bool) (a cell.Amount) {
	if e.body.Take() {
		a.Times = 1
	}
	return a
}

func (gaugeKind) close(e *entry[cell.Gauge], force bool) bool               { return e.body.Close(force) }
func (gaugeKind) warm(run []*entry[cell.Gauge], _ *timeline.Timeline) int64 { return warmEntries(run) }
func (gaugeKind) open(e *entry[cell.Gauge])                                 { e.body.Open() }

func (gaugeKind) peek(*entry[cell.Gauge], bool) (none cell.Amount)                        { return none }
func (gaugeKind) post(*entry[cell.Gauge], *timeline.Timeline, timeline.Mask, cell.Amount) {}
func (gaugeKind) forget(*entry[cell.Gauge])                                               {}

func (gaugeKind) sum(*entry[cell.Gauge], *timeline.Timeline, timeline.Mask) (none cell.Amount) {
	return none
}

func (gaugeKind) dump(*entry[cell.Gauge], *timeline.Timeline, *ringSlots) timeline.Mask  { return 0 }
func (gaugeKind) fill(*entry[cell.Gauge], *timeline.Timeline, timeline.Mask, *ringSlots) {}
