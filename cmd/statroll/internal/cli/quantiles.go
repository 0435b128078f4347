package cli

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// quantiles merges the histograms of lines.
type quantiles struct {
	// A line clamps its outer bins to its minimum and maximum, so values do not
	// repeat exactly. Those within 0.4% share a bin, keyed by their leading bits.
	bins map[uint64]quantileBin
	// incomplete is true if a line with calls had no histogram, and lacking if
	// nothing stands in for it.
	incomplete, lacking bool
}

// quantileBin has the value of the largest of the bins that went into it.
type quantileBin struct{ value, count, largest float64 }

func (q *quantiles) add(f *logline.Figures) {
	if f.Has&logline.HasBins == 0 && !f.IsZero() {
		q.incomplete, q.lacking = true, true
	}
	for value, count := range f.Bins.All {
		q.addBin(value, float64(count))
	}
}

func (q *quantiles) addBin(value, count float64) {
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

// addOrEstimate is add that gives a line with no histogram the one that its quantiles
// suggest, if its calls were log-normal between them.
func (q *quantiles) addOrEstimate(f *logline.Figures) {
	const both = logline.HasP50 | logline.HasP99
	if f.Has&logline.HasBins != 0 || f.Has&both != both || f.Times <= 0 {
		q.add(f)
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

func (q *quantiles) known() bool { return len(q.bins) > 0 && !q.incomplete }

// at returns a quantile by nearest rank, or NaN unless every line had a histogram.
func (q *quantiles) at(percent int64) float64 {
	if q.incomplete {
		return math.NaN()
	}
	return q.estimate(percent)
}

// estimate is at that also goes by the histograms of addOrEstimate.
func (q *quantiles) estimate(percent int64) float64 {
	if len(q.bins) == 0 || q.lacking {
		return math.NaN()
	}
	bins := slices.SortedFunc(maps.Values(q.bins), func(a, b quantileBin) int { return cmp.Compare(a.value, b.value) })
	counts := make([]float64, len(bins))
	for i, b := range bins {
		counts[i] = b.count
	}
	return bins[nearestRank(counts, percent)].value
}

const estimateRemark = "~ marks an estimate from each line's P50, P99 and P999. JSON Lines with histograms give the true figure."

// p99Cell returns the P99, and marks it in a table if it is an estimate.
func (q *quantiles) p99Cell(unit string) render.Cell {
	p99 := q.estimate(99)
	if !q.incomplete {
		return render.Fine(p99).In(unit)
	}
	return render.Float(p99).As("~" + strings.TrimSuffix(render.Fine(rounded(p99, 3)).In(unit).String(), ".00"))
}

// rounded keeps the digits that an estimate is good to.
func rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

// worstP99 is the highest P99 of any line, with that line's calls.
type worstP99 struct {
	highest
	calls int64
}

func (w *worstP99) add(f *logline.Figures) {
	if f.Has&logline.HasP99 != 0 && (!w.seen || f.P99 > w.max || f.P99 == w.max && f.Times > w.calls) {
		*w = worstP99{highest{f.P99, true}, f.Times}
	}
}

func (w *worstP99) callsCell() render.Cell {
	if !w.seen {
		return render.Cell{}
	}
	return render.Int(w.calls)
}

func worstRemark(line string) string {
	return "WORST P99 is that of " + line + ", with the calls in it. The P99 of all calls needs JSON Lines with histograms."
}

// nearestRank returns the index of the count that holds a percentile.
func nearestRank(counts []float64, percent int64) int {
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
