package statsitem

import (
	"iter"
	"math"
	"time"

	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
)

// Summary is the figures of one key, or of all keys of a set, over one window.
// It is an immutable value, and its zero value is a window with nothing in it.
// No figure is ever NaN or infinite, and one that does not apply is 0.
type Summary summary.Summary

// Value returns a counter's or a distribution's sum, or a gauge's level, in the
// set's unit.
func (s Summary) Value() float64 { return summary.Summary(s).Value() }

// Sum returns Value as a whole number. If [Summary.Whole] is true it is exact,
// with all 64 bits; otherwise it is rounded.
func (s Summary) Sum() int64 {
	if n, whole := summary.Summary(s).Whole(); whole {
		return n
	}
	v := math.Round(s.Value())
	if v >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(max(v, math.MinInt64))
}

// Whole reports whether Value is kept as a whole number: for a counter without Decimals
// whose sum fits 64 bits, never for a distribution, and for a gauge unless it was given a float.
func (s Summary) Whole() bool {
	_, whole := summary.Summary(s).Whole()
	return whole
}

// Decimal returns a counter's exact sum, which is units divided by 10 to the power of
// decimals. For any other figures, and a sum whose units outgrow 64 bits, it returns Sum and 0.
func (s Summary) Decimal() (units int64, decimals int) {
	if units, decimals, exact := summary.Summary(s).Decimal(); exact {
		return units, decimals
	}
	return s.Sum(), 0
}

// Split returns a counter's figures since start as two that never fall, for a backend that
// takes a fall for a restart: the positive sums and times, and the negative ones, negated.
// The figures are their difference. In any other window it returns s and zeros.
func (s Summary) Split() (added, subtracted Summary) {
	a, b := summary.Summary(s).Split()
	return Summary(a), Summary(b)
}

// Times returns a counter's times, or the number of a distribution's values.
func (s Summary) Times() int64 { return summary.Summary(s).Times() }

// Avg returns the sum divided by Times, or 0 unless Times is positive. Lines
// print it as AVGPT or AVGRT.
func (s Summary) Avg() float64 {
	if s.Times() <= 0 {
		return 0
	}
	return s.Value() / float64(s.Times())
}

// TPS returns a counter's sum, or the number of a distribution's values, per
// second of Elapsed.
func (s Summary) TPS() float64 {
	elapsed := s.Elapsed()
	if elapsed <= 0 {
		return 0
	}
	n := float64(s.Times())
	if summary.Summary(s).Kind() == summary.Counter {
		n = s.Value()
	}
	// This is RocketMQ's order of operations, which decides the last digit.
	return n * 1000 / (float64(elapsed) / float64(time.Millisecond))
}

// Elapsed returns how long the engine ran within the window, on the monotonic
// clock.
func (s Summary) Elapsed() time.Duration {
	if summary.Summary(s).Kind() == summary.Gauge {
		return 0
	}
	return summary.Summary(s).Elapsed()
}

// Age returns how long ago a gauge was last written, to within a tick.
func (s Summary) Age() time.Duration {
	if summary.Summary(s).Kind() != summary.Gauge {
		return 0
	}
	return summary.Summary(s).Elapsed()
}

// HasSpread reports whether Last, Min, Max, StdDev, Quantile, Buckets and
// Histogram have figures. They do for a distribution with at least one value,
// except in trailing windows and SinceTick, and for a gauge set's total.
//
// An imported histogram has a spread and no range. Its quantiles are only as fine as
// the source's buckets, and Last, Min, Max and StdDev are not known.
func (s Summary) HasSpread() bool { return summary.Summary(s).Histogram() != nil }

var noHistogram sketch.Histogram

func (s Summary) histogram() *sketch.Histogram {
	if h := summary.Summary(s).Histogram(); h != nil {
		return h
	}
	return &noHistogram
}

// observed returns the histogram, unless it knows values only by their buckets.
func (s Summary) observed() *sketch.Histogram {
	if h := s.histogram(); !h.Bucketed() {
		return h
	}
	return &noHistogram
}

// Last returns the latest value. While a key is busy with concurrent writers it
// is one of the latest, and in a total it is the latest of any one key.
func (s Summary) Last() float64 { return s.observed().Last }

// HasRange reports whether Min and Max have figures: with a spread that was not imported,
// and for a gauge's key that had a level in the window.
func (s Summary) HasRange() bool {
	_, _, known := summary.Summary(s).Range()
	return known
}

// Min returns the smallest value, exactly, or the lowest level that a gauge's key had
// in the window: the one carried in and those between ticks too.
func (s Summary) Min() float64 {
	low, _, _ := summary.Summary(s).Range()
	return low
}

// Max is like Min, for the largest.
func (s Summary) Max() float64 {
	_, high, _ := summary.Summary(s).Range()
	return high
}

// StdDev returns the population standard deviation.
func (s Summary) StdDev() float64 { return s.observed().StdDev() }

// Quantile returns the nearest-rank value for q, from 0 to 1, to within 2%.
func (s Summary) Quantile(q float64) float64 { return s.histogram().Quantile(q) }

// Buckets returns the exact number of values in each of the set's Buckets, and
// then the number above the last edge. The counts are not cumulative, and the
// slice is the caller's. It is nil without a spread or without such edges.
func (s Summary) Buckets() []int64 { return s.histogram().AppendExact(nil) }

// Histogram yields, in ascending order, values and how many observations lay
// within 2% of each. Every observation is counted once.
func (s Summary) Histogram() iter.Seq2[float64, int64] { return s.histogram().Bins() }

// Merge returns the figures of s and other side by side in one window, as for two keys or
// two servers. Sums and counts add up, quantiles are those of all the values, and Elapsed
// is the longer. Gauges' levels add up, and so do Min and Max, which then bound the sum.
//
// Exact buckets add up if both have as many, and are left out otherwise. The zero
// Summary merges with any. Figures of another kind do not, and leave s as it is.
func (s Summary) Merge(other Summary) Summary {
	return Summary(summary.Merge(summary.Summary(s), summary.Summary(other)))
}

// Append is like Merge for a window that follows s, so Elapsed adds up. A gauge has the
// later level and the range of both.
func (s Summary) Append(later Summary) Summary {
	return Summary(summary.Append(summary.Summary(s), summary.Summary(later)))
}
