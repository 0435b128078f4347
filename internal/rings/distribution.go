package rings

import (
	"math/bits"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Distribution is a distribution key's rings, in one of two forms.
type Distribution struct {
	list  []distributionSample // oldest first
	block *distributionSlots
}

type distributionSample struct {
	tick  int64
	slots timeline.Mask
	observed
	histogram *sketch.Histogram
}

func (s *distributionSample) current(t *timeline.Timeline) timeline.Mask {
	return s.slots &^ t.Reused(s.slots, s.tick)
}

// distributionSlots has the total as its last slot.
type distributionSlots struct {
	// Only the timeline's Histograms have one. These are the slots that were those at
	// tick, and their histograms in the same order.
	histograms    [timeline.HistogramSlots]*sketch.Histogram
	withHistogram timeline.Mask
	tick          int64 // the one that last wrote it
	slots         [timeline.Slots + 1]observed
}

type observed struct {
	times int64
	sum   float64
}

// histogram returns where a slot of withHistogram keeps its own.
func (b *distributionSlots) histogram(slot int) **sketch.Histogram {
	return &b.histograms[bits.OnesCount64(uint64(b.withHistogram&(1<<slot-1)))]
}

// Add implements [Rings].
func (h *Distribution) Add(t *timeline.Timeline, slots timeline.Mask, d cell.Delta) {
	if h.block == nil {
		if h.addSample(t, distributionSample{t.Tick(), slots, observed{d.Times, d.Float}, d.Histogram}) {
			return
		}
		h.block = &distributionSlots{tick: t.Tick()}
		for _, s := range h.list {
			h.block.add(t, s.current(t), s.observed, s.histogram)
		}
		h.list = nil
	}
	h.block.add(t, slots, observed{d.Times, d.Float}, d.Histogram)
}

func (h *Distribution) addSample(t *timeline.Timeline, s distributionSample) bool {
	for i := range h.list {
		// The history file has slots, and one sample comes back from it as several equal ones.
		old := &h.list[i]
		same := old.histogram == s.histogram || old.histogram != nil && s.histogram != nil && *old.histogram == *s.histogram
		if same && old.tick == s.tick && old.observed == s.observed && old.slots&s.slots == 0 {
			old.slots |= s.slots
			return true
		}
	}
	// Values reach the rings only when a window ends, after their count. They join that sample.
	if last := len(h.list) - 1; last >= 0 && s.observed == (observed{}) && h.list[last].histogram == nil {
		if old := &h.list[last]; old.current(t)&t.Histograms() == s.slots&t.Histograms() {
			old.histogram = s.histogram
			return true
		}
	}
	if len(h.list) == maxSamples {
		return false
	}
	h.list = append(h.list, s)
	return true
}

func (b *distributionSlots) add(t *timeline.Timeline, slots timeline.Mask, o observed, h *sketch.Histogram) {
	reused := t.Reused(timeline.AllSlots, b.tick)
	for i := range reused.Each() {
		b.slots[i] = observed{}
	}
	if b.withHistogram != t.Histograms() || reused&b.withHistogram != 0 {
		var kept [timeline.HistogramSlots]*sketch.Histogram
		n := 0
		for i := range t.Histograms().Each() {
			if b.withHistogram&^reused&(1<<i) != 0 {
				kept[n] = *b.histogram(i)
			}
			n++
		}
		b.histograms, b.withHistogram = kept, t.Histograms()
	}
	b.tick = t.Tick()
	for i := range slots.Each() {
		b.slots[i] = observed{b.slots[i].times + o.times, b.slots[i].sum + o.sum}
	}
	for i := range (slots & b.withHistogram).Each() {
		*b.histogram(i) = sketch.Merge(*b.histogram(i), h)
	}
}

// Sum implements [Rings]. Only a single slot has a histogram.
func (h *Distribution) Sum(t *timeline.Timeline, slots timeline.Mask) (d cell.Delta) {
	withHistogram := slots&(slots-1) == 0 && slots&t.Histograms() != 0
	for _, s := range h.list {
		for range (s.current(t) & slots).Each() {
			if d.Times, d.Float = d.Times+s.times, d.Float+s.sum; withHistogram {
				d.Histogram = sketch.Merge(d.Histogram, s.histogram)
			}
		}
	}
	if b := h.block; b != nil {
		for i := range (slots &^ t.Reused(slots, b.tick)).Each() {
			if d.Times, d.Float = d.Times+b.slots[i].times, d.Float+b.slots[i].sum; withHistogram && b.withHistogram&slots != 0 {
				d.Histogram = *b.histogram(i)
			}
		}
	}
	return d
}

// Clear implements [Rings].
func (h *Distribution) Clear() { *h = Distribution{} }

// Rebucket estimates the counts of exact buckets with other edges.
func (h *Distribution) Rebucket(edges []float64) {
	for i := range h.list {
		h.list[i].histogram = h.list[i].histogram.Rebucket(edges)
	}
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
	used := checkMask(r, r.Uint(), timeline.AllSlots)
	for i := range used.Each() {
		h.Add(t, 1<<i, cell.Delta{Times: r.Int(), Float: r.Float(), Histogram: sketch.Decode(r, edges)})
	}
	return used != 0
}

// EncodeGain implements [Rings].
func (h *Distribution) EncodeGain(w *wire.Writer, t *timeline.Timeline, g *timeline.Gain) GainResult {
	at := len(w.Buf)
	w.Uint(0) // the mask, which fits this one byte
	for n, i := range g.Fine {
		if d := h.Sum(t, 1<<i); !d.Empty() {
			w.Buf[at] |= 1 << n
			w.Int(d.Times)
			w.Float(d.Float)
		}
	}
	values := h.Sum(t, g.Minute).Histogram
	if sketch.Encode(w, values); w.Buf[at] == 0 && values == nil {
		return NoGain
	}
	return Gained
}

// DecodeGain implements [Rings].
func (h *Distribution) DecodeGain(r *wire.Reader, t *timeline.Timeline, g *timeline.Gain, edges int) {
	for n := range checkMask(r, r.Uint(), 1<<len(g.Fine)-1).Each() {
		h.Add(t, 1<<g.Fine[n]|g.Coarse, cell.Delta{Times: r.Int(), Float: r.Float()})
	}
	if values := sketch.Decode(r, edges); values != nil {
		h.Add(t, g.Coarse, cell.Delta{Histogram: values})
	}
}
