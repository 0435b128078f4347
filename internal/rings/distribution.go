package rings

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Distribution is a distribution key's rings.
type Distribution struct{ block *distributionSlots }

// distributionSlots has the total as its last slot.
type distributionSlots struct {
	histograms [timeline.Slots + 1]*sketch.Histogram // only for the timeline's Histograms
	tick       int64                                 // the one that last wrote it
	slots      [timeline.Slots + 1]observed
}

type observed struct {
	times int64
	sum   float64
}

// Add implements [Rings].
func (h *Distribution) Add(t *timeline.Timeline, slots timeline.Mask, d cell.Delta) {
	if h.block == nil {
		h.block = &distributionSlots{tick: t.Tick()}
	}
	b := h.block
	if reused := t.Reused(timeline.AllSlots, b.tick); reused != 0 {
		for i := range reused.Each() {
			b.slots[i] = observed{}
		}
		for i := range (reused | timeline.AllSlots&^t.Histograms()).Each() {
			b.histograms[i] = nil
		}
	}
	b.tick = t.Tick()
	for i := range slots.Each() {
		b.slots[i].times += d.Times
		b.slots[i].sum += d.Float
	}
	for i := range (slots & t.Histograms()).Each() {
		b.histograms[i] = sketch.Merge(b.histograms[i], d.Histogram)
	}
}

// Sum implements [Rings]. Only a single slot has a histogram.
func (h *Distribution) Sum(t *timeline.Timeline, slots timeline.Mask) (d cell.Delta) {
	b := h.block
	if b == nil {
		return d
	}
	for i := range (slots &^ t.Reused(slots, b.tick)).Each() {
		d.Times += b.slots[i].times
		d.Float += b.slots[i].sum
		if slots == 1<<i {
			d.Histogram = b.histograms[i]
		}
	}
	return d
}

// Clear implements [Rings].
func (h *Distribution) Clear() { h.block = nil }

// Rebucket estimates the counts of exact buckets with other edges.
func (h *Distribution) Rebucket(edges []float64) {
	for i := 0; h.block != nil && i < len(h.block.histograms); i++ {
		h.block.histograms[i] = h.block.histograms[i].Rebucket(edges)
	}
}

// Encode implements [Rings].
func (h *Distribution) Encode(w *wire.Writer, t *timeline.Timeline) bool {
	var used timeline.Mask
	var slots [timeline.Slots]cell.Delta
	for i := range slots {
		if slots[i] = h.Sum(t, 1<<i); !slots[i].Empty() {
			used |= 1 << i
		}
	}
	w.Uint(uint64(used))
	for i := range used.Each() {
		w.Int(slots[i].Times)
		w.Float(slots[i].Float)
		sketch.Encode(w, slots[i].Histogram)
	}
	return used != 0
}

// Decode implements [Rings].
func (h *Distribution) Decode(r *wire.Reader, t *timeline.Timeline, edges int) bool {
	used := decodeMask(r)
	for i := range used.Each() {
		h.Add(t, 1<<i, cell.Delta{Times: r.Int(), Float: r.Float(), Histogram: sketch.Decode(r, edges)})
	}
	return used != 0
}
