package core

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
)

type distributionBody struct {
	cell cell.Distribution
	book *distributionBook // nil until a tick finds something
}

// Observe records to a distribution set.
func (s *Set) Observe(v float64, labels []string) {
	k := s.distributions
	if !finite(v) {
		k.refused[NotFinite].Add(1)
		return
	}
	for e := k.table.find(labels); e == nil || !e.body.cell.Observe(v, s.spec.Buckets); {
		e = k.obtain(labels)
	}
}

// InUnit converts a duration to the set's unit.
func (s *Set) InUnit(d time.Duration) float64 { return float64(d) / s.unit }

// DistributionHandle is a statsitem.Distribution.
type DistributionHandle struct {
	ref cell.DistributionRef // the cell of key's entry
	key handle[distributionBody]
	set *Set
}

// DistributionHandle returns a handle on a key of a distribution set.
func (s *Set) DistributionHandle(labels []string) *DistributionHandle {
	h := &DistributionHandle{set: s}
	h.ref.Edges, h.ref.Miss = s.spec.Buckets, h.miss
	h.key.bind(s.distributions, labels)
	return h
}

// Observe records to the handle's key.
func (h *DistributionHandle) Observe(v float64) { h.ref.Observe(v) }

func (h *DistributionHandle) miss(v float64) {
	if !finite(v) {
		h.key.keys.refused[NotFinite].Add(1)
		return
	}
	e := h.key.obtain()
	for !e.body.cell.Observe(v, h.ref.Edges) {
		e = h.key.obtain()
	}
	if e != h.key.keys.overflow {
		h.ref.Cell.Store(&e.body.cell)
	}
}

// InUnit converts a duration to the set's unit.
func (h *DistributionHandle) InUnit(d time.Duration) float64 { return h.set.InUnit(d) }

// Read returns a window of the handle's key.
func (h *DistributionHandle) Read(w timeline.Window) Summary { return h.key.read(w) }

// distributionBook is a distribution key's history. The last slot is the total.
type distributionBook struct {
	spreads [timeline.Slots + 1]*sketch.Spread // only for the timeline's Spreads
	tick    int64                              // the one that last wrote it
	slots   [timeline.Slots + 1]distributionSlot
}

type distributionSlot struct {
	times int64
	sum   float64
}

type distributionKind struct{ edges []float64 }

func (d distributionKind) take(e *entry[distributionBody], spread bool) cell.Amount {
	return e.body.cell.Take(spread, d.edges)
}

func (d distributionKind) peek(e *entry[distributionBody], spread bool) cell.Amount {
	return e.body.cell.Peek(spread, d.edges)
}

func (d distributionKind) close(e *entry[distributionBody], force bool) bool {
	return e.body.cell.Close(force, d.edges)
}

func (distributionKind) open(e *entry[distributionBody])   { e.body.cell.Open() }
func (distributionKind) forget(e *entry[distributionBody]) { e.body.book = nil }

func (distributionKind) warm(run []*entry[distributionBody], _ *timeline.Timeline) int64 {
	return warmEntries(run)
}

func (distributionKind) post(e *entry[distributionBody], t *timeline.Timeline, slots timeline.Mask, a cell.Amount) {
	b := e.body.book
	if b == nil {
		b = &distributionBook{tick: t.Tick()}
		e.body.book = b
	}
	if reused := t.Reused(timeline.AllSlots, b.tick); reused != 0 {
		for i := range reused.Each() {
			b.slots[i] = distributionSlot{}
		}
		for i := range (reused | timeline.AllSlots&^t.Spreads()).Each() {
			b.spreads[i] = nil
		}
	}
	b.tick = t.Tick()
	for i := range slots.Each() {
		b.slots[i].times += a.Times
		b.slots[i].sum += a.Float
	}
	if a.Spread != nil {
		for i := range (slots & t.Spreads()).Each() {
			b.spreads[i] = sketch.Merge(b.spreads[i], a.Spread)
		}
	}
}

func (distributionKind) sum(e *entry[distributionBody], t *timeline.Timeline, slots timeline.Mask) (a cell.Amount) {
	b := e.body.book
	if b == nil {
		return a
	}
	single := slots&(slots-1) == 0
	for i := range (slots &^ t.Reused(slots, b.tick)).Each() {
		a.Times += b.slots[i].times
		a.Float += b.slots[i].sum
		if single {
			a.Spread = b.spreads[i]
		}
	}
	return a
}

func (d distributionKind) dump(e *entry[distributionBody], t *timeline.Timeline, slots *ringSlots) (used timeline.Mask) {
	for i := range timeline.Slots {
		if slots[i] = d.sum(e, t, 1<<i); !slots[i].Empty() {
			used |= 1 << i
		}
	}
	return used
}

func (d distributionKind) fill(e *entry[distributionBody], t *timeline.Timeline, mask timeline.Mask, slots *ringSlots) {
	d.forget(e)
	for i := range mask.Each() {
		d.post(e, t, 1<<i, slots[i])
	}
}
