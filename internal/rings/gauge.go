package rings

import (
	"math"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

// Gauge is a gauge key's rings, in one of two forms. A level lasts until it is
// changed, so here a slot begun after the last write holds that level.
type Gauge struct {
	list  []gaugeSample // oldest first
	block *gaugeSlots
}

type gaugeSample struct {
	tick  int64
	slots timeline.Mask
	cell.Range
}

// gaugeSlots has the total as its last slot, and fills a size class exactly.
type gaugeSlots struct {
	tick    int64         // the one that last wrote it
	isFloat timeline.Mask // whose last level is a float's bits
	slots   [timeline.Slots + 1]struct {
		min, max float64 // min is above max if there was no level
		last     int64
	}
}

func (b *gaugeSlots) get(i int) cell.Range {
	s := b.slots[i]
	r := cell.Range{Min: s.min, Max: s.max, Last: cell.Level{Whole: s.last}, Known: s.min <= s.max}
	if b.isFloat&(1<<i) != 0 {
		r.Last = cell.Level{Float: math.Float64frombits(uint64(s.last)), Fraction: true}
	}
	return r
}

func (b *gaugeSlots) set(i int, r cell.Range) {
	s := &b.slots[i]
	s.min, s.max, s.last, b.isFloat = r.Min, r.Max, r.Last.Whole, b.isFloat&^(1<<i)
	if !r.Known {
		s.min = math.Inf(1)
	} else if r.Last.Fraction {
		s.last, b.isFloat = int64(math.Float64bits(r.Last.Float)), b.isFloat|1<<i
	}
}

// Add adds the levels of the latest tick. Those of a tick without a change need not be added.
func (g *Gauge) Add(t *timeline.Timeline, r cell.Range) {
	slots := t.Heads() | timeline.Total
	if g.block == nil {
		if len(g.list) < maxSamples {
			g.list = append(g.list, gaugeSample{t.Tick(), slots, r})
			return
		}
		b := &gaugeSlots{tick: t.Tick()}
		for i := range b.slots {
			b.set(i, g.slot(t, i))
		}
		g.list, g.block = nil, b
	}
	b := g.block
	for i := range t.Reused(timeline.AllSlots, b.tick).Each() {
		b.set(i, g.slot(t, i))
	}
	b.tick = t.Tick()
	for i := range slots.Each() {
		b.set(i, b.get(i).Then(r))
	}
}

func (g *Gauge) slot(t *timeline.Timeline, i int) (r cell.Range) {
	var opened int64
	if i < timeline.Slots {
		opened = t.Opened(i)
	}
	if b := g.block; b != nil {
		if opened > b.tick {
			return cell.Steady(b.get(timeline.Slots).Last)
		}
		return b.get(i)
	}
	for _, s := range g.list {
		if s.tick < opened {
			r = cell.Steady(s.Last)
		} else if s.slots&(1<<i) != 0 {
			r = r.Then(s.Range)
		}
	}
	return r
}

// Range returns the levels of some slots. Its Last means something only for a single slot.
func (g *Gauge) Range(t *timeline.Timeline, slots timeline.Mask) (r cell.Range) {
	for i := range slots.Each() {
		r = r.Then(g.slot(t, i))
	}
	return r
}
