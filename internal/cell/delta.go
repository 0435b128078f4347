package cell

import (
	"math"
	"unsafe"

	"github.com/statroll/statroll/internal/sketch"
)

// Delta is what was recorded over some stretch of time.
type Delta struct {
	Sum   int64 // of a counter, in units of its last decimal
	Times int64 // of a counter, or a distribution's count
	// Float is a distribution's sum. For a counter it is the multiple of 2^64 that Sum has no
	// room for, so the two together are exact, in whatever order deltas are added.
	Float float64
	// Histogram is a distribution's. For a counter it is nil, or the head of its Fall. A fifth
	// word would keep a Delta out of registers, and make each tick a third slower.
	Histogram *sketch.Histogram
}

// fallBox holds a counter's Fall. Its head has a negative count, as no histogram does.
type fallBox struct {
	head sketch.Histogram
	fall Delta
}

// Fall returns a counter's negative sums and times, negated, or nil if there were none. The
// delta's own figures have them too. The caller must not change the result.
func (a Delta) Fall() *Delta {
	if a.Histogram == nil || a.Histogram.Count >= 0 {
		return nil
	}
	return &(*fallBox)(unsafe.Pointer(a.Histogram)).fall
}

// WithFall returns a counter's delta with that Fall, which may be empty.
func (a Delta) WithFall(fall Delta) Delta {
	if a.Histogram = nil; !fall.Empty() {
		a.Histogram = &(&fallBox{sketch.Histogram{Count: -1}, fall}).head
	}
	return a
}

// OfUnits returns the delta of a whole number of units, however large.
func OfUnits(units float64, times int64) Delta {
	units = min(max(units, -math.MaxFloat64), math.MaxFloat64)
	low := math.Remainder(units, 1<<64)
	if low == 1<<63 {
		low = -low
	}
	return Delta{Sum: int64(low), Times: times, Float: units - low}
}

// Units returns a counter's sum, rounded to a float.
func (a Delta) Units() float64 { return float64(a.Sum) + a.Float }

// Add adds a later delta.
func (a *Delta) Add(b Delta) {
	a.Float += b.Float + Carry(a.Sum, b.Sum)
	a.Sum += b.Sum
	a.Times += b.Times
	if b.Histogram != nil {
		a.Histogram = a.mergedHistogram(b)
	}
}

func (a Delta) mergedHistogram(b Delta) *sketch.Histogram {
	if a.Fall() == nil {
		return sketch.Merge(a.Histogram, b.Histogram) // which is b's, if a has none
	}
	sum := *a.Fall()
	sum.Add(*b.Fall())
	return a.WithFall(sum).Histogram
}

// Carry returns what a + b loses by wrapping.
func Carry(a, b int64) float64 {
	switch {
	case (a+b < a) == (b < 0):
		return 0
	case b < 0:
		return -(1 << 64)
	}
	return 1 << 64
}

// Empty reports whether the delta holds nothing.
func (a Delta) Empty() bool {
	return a.Sum|a.Times == 0 && a.Histogram == nil && a.Float == 0
}

// negatives returns the negative parts of one record, negated.
func (a Delta) negatives() (fall Delta) {
	if a.Units() < 0 {
		fall.Sum, fall.Float = ^a.Sum, -a.Float
		fall.Add(Delta{Sum: 1})
	}
	fall.Times = max(-a.Times, 0)
	return fall
}
