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

// AddOrEstimate is Add that gives a line with no histogram the one that its figures suggest.
func (q *Quantiles) AddOrEstimate(f *logline.Figures) {
	const both = logline.HasP50 | logline.HasP99
	if f.Has&logline.HasBins != 0 || f.Has&both != both || f.Times <= 0 {
		q.Add(f)
		return
	}
	q.incomplete = true
	bins := ranks(make([]rankBin, 0, 64), float64(f.Times))
	// A few calls that are far slower than the rest make the P99 suggest more time than the
	// line took. The calls below it are then moved towards the P50, until the mean is right.
	const tolerance, steepest = 1.1, 16
	for bend, limit := 1.0, tolerance*f.Avg; ; bend, limit = bend*1.25, f.Avg {
		var time float64
		for i := range bins {
			bins[i].value = bins[i].suggest(f, bend)
			time += bins[i].value * bins[i].calls
		}
		if f.Avg <= 0 || time <= limit*float64(f.Times) || bend >= steepest {
			break
		}
	}
	for _, b := range bins {
		q.addBin(b.value, b.calls)
	}
}

// rankBin is some of a line's calls that are next to each other by their time.
type rankBin struct {
	calls, value float64
	// place is a normal score, on a scale with the P50 at 0, the P99 at 1 and the P999 at 2.
	place float64
}

// ranks appends the bins of so many calls, which are wider the further they are from the slowest.
func ranks(bins []rankBin, n float64) []rankBin {
	// Ranks count from the slowest call, which has 1. score is Blom's.
	score := func(rank float64) float64 { return math.Erfcinv(2 * (rank - 0.375) / (n + 0.25)) }
	r99 := math.Floor(n/100) + 1
	z50, z99, z999 := score(math.Floor(n/2)+1), score(r99), score(math.Floor(n/1000)+1)
	for first, last := 1.0, 0.0; last < n; first = last + 1 {
		last = min(n, first+math.Floor(min(first/4, n/16)))
		b := rankBin{calls: last - first + 1, place: 1}
		if z := score((first + last) / 2); first > r99 {
			b.place = (z - z50) / (z99 - z50)
		} else if last < r99 {
			b.place += min(1, (z-z99)/(z999-z99))
		}
		bins = append(bins, b)
	}
	return bins
}

// suggest returns the bin's value. With a bend of 1, calls are log-normal between a line's
// quantiles, and below its P50.
func (b *rankBin) suggest(f *logline.Figures, bend float64) float64 {
	lo, hi, part := f.P50, f.P99, b.place/bend
	switch {
	case b.place == 1:
		return f.P99
	case b.place > 1:
		lo, hi, part = f.P99, max(f.P99, f.P999), b.place-1
	case b.place > 0:
		part = math.Pow(b.place, bend)
	}
	if lo <= 0 || hi <= lo {
		return lo + (hi-lo)*max(0, part)
	}
	return lo * math.Exp(part*math.Log(min(hi/lo, 1e100)))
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
