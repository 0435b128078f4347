package totals

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// Quantiles merges the histograms of lines. It takes kilobytes, and so is no part of Totals.
type Quantiles struct {
	// A line clamps its outer bins to its minimum and maximum, so values do not
	// repeat exactly. Those within 0.4% share a bin, keyed by their leading bits.
	bins map[uint64]quantileBin
	// incomplete is true if a line with calls had no histogram, and lacking if
	// nothing stands in for it.
	incomplete, lacking bool
}

// quantileBin has the value of the largest of the bins that went into it.
type quantileBin struct{ value, count, largest float64 }

// Add adds a line's histogram.
func (q *Quantiles) Add(f *logline.Figures) {
	if f.Has&logline.HasBins == 0 && !f.IsZero() {
		q.incomplete, q.lacking = true, true
	}
	for value, count := range f.Bins.All {
		q.addBin(value, float64(count))
	}
}

func (q *Quantiles) addBin(value, count float64) {
	if q.bins == nil {
		q.bins = make(map[uint64]quantileBin)
	}
	key := math.Float64bits(value) >> 44
	b := q.bins[key]
	if b.count += count; count > b.largest {
		b.value, b.largest = value, count
	}
	q.bins[key] = b
}

// tailEdges divide a line's slower half by the share of its calls that are slower
// still. One part is centred on the P99.
var tailEdges = []float64{0.5, 0.35, 0.25, 0.15, 0.1, 0.07, 0.05, 0.035, 0.025, 0.018, 0.014, 0.011, 0.009, 0.007, 0.005, 0.003, 0.001, 0}

// AddOrEstimate is Add that gives a line with no histogram the one that its quantiles
// suggest, if its calls were log-normal between them.
func (q *Quantiles) AddOrEstimate(f *logline.Figures) {
	const both = logline.HasP50 | logline.HasP99
	if f.Has&logline.HasBins != 0 || f.Has&both != both || f.Times <= 0 {
		q.Add(f)
		return
	}
	q.incomplete = true
	n := float64(f.Times)
	normal := func(slower float64) float64 { return math.Erfcinv(2 * slower) }
	// The slowest of a few calls stands for about the middle of their top share.
	z99, z999 := normal(max(0.01, 0.6/n)), normal(max(0.001, 0.6/n))
	between := func(lo, hi, part float64) float64 {
		if part = min(1, part); lo <= 0 {
			return lo + (hi-lo)*part
		}
		return lo * math.Pow(hi/lo, part)
	}
	q.addBin(f.P50, n/2)
	for i, edge := range tailEdges[1:] {
		value, slower := f.P99, (tailEdges[i]+edge)/2
		switch z := normal(slower); {
		case z < z99-1e-9 && slower > 1/n:
			value = between(f.P50, f.P99, z/z99)
		case z > z99+1e-9 && z999 > z99 && f.P999 > f.P99:
			value = between(f.P99, f.P999, (z-z99)/(z999-z99))
		}
		q.addBin(value, n*(tailEdges[i]-edge))
	}
}

// HasBins reports whether any line had a histogram.
func (q *Quantiles) HasBins() bool { return len(q.bins) > 0 }

// Known reports whether every line with calls had a histogram, and there was one.
func (q *Quantiles) Known() bool { return len(q.bins) > 0 && !q.incomplete }

// Incomplete reports whether some line with calls had no histogram.
func (q *Quantiles) Incomplete() bool { return q.incomplete }

// Estimated reports whether Estimate has a figure, where At has none.
func (q *Quantiles) Estimated() bool { return q.incomplete && !q.lacking }

// At returns a quantile by nearest rank, or NaN unless every line had a histogram.
func (q *Quantiles) At(percent int64) float64 {
	if q.incomplete {
		return math.NaN()
	}
	return q.Estimate(percent)
}

// Estimate is At that also goes by the histograms of AddOrEstimate.
func (q *Quantiles) Estimate(percent int64) float64 {
	if len(q.bins) == 0 || q.lacking {
		return math.NaN()
	}
	bins := slices.SortedFunc(maps.Values(q.bins), func(a, b quantileBin) int { return cmp.Compare(a.value, b.value) })
	counts := make([]float64, len(bins))
	for i, b := range bins {
		counts[i] = b.count
	}
	return bins[NearestRank(counts, percent)].value
}

// NearestRank returns the index of the count that holds a percentile.
func NearestRank(counts []float64, percent int64) int {
	var all, below float64
	for _, n := range counts {
		all += n
	}
	for i, n := range counts {
		if below += n; n > 0 && below*100 >= all*float64(percent) {
			return i
		}
	}
	return 0
}
