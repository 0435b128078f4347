package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/putbucket"
)

// quantiles merges the histograms of lines.
type quantiles struct {
	// A line clamps its outer bins to its minimum and maximum, so values do not
	// repeat exactly. Those within 0.4% share a bin, keyed by their leading bits.
	bins map[uint64]quantileBin
	// incomplete is true if a line with calls had no histogram.
	incomplete bool
}

// quantileBin has the value of the largest of the bins that went into it.
type quantileBin struct {
	value          float64
	count, largest int64
}

func (q *quantiles) add(f *logline.Figures) {
	if f.Has&logline.HasBins == 0 {
		q.incomplete = q.incomplete || !f.IsZero()
		return
	}
	if q.bins == nil {
		q.bins = make(map[uint64]quantileBin)
	}
	for value, count := range f.Bins.All {
		key := math.Float64bits(value) >> 44
		b := q.bins[key]
		if b.count += count; count > b.largest {
			b.value, b.largest = value, count
		}
		q.bins[key] = b
	}
}

func (q *quantiles) known() bool { return len(q.bins) > 0 && !q.incomplete }

// at returns a quantile by nearest rank, or NaN unless every line had a histogram.
func (q *quantiles) at(percent int64) float64 {
	if !q.known() {
		return math.NaN()
	}
	bins := slices.SortedFunc(maps.Values(q.bins), func(a, b quantileBin) int { return cmp.Compare(a.value, b.value) })
	counts := make([]float64, len(bins))
	for i, b := range bins {
		counts[i] = float64(b.count)
	}
	return bins[nearestRank(counts, percent)].value
}

// worstP99 is the highest P99 of any line, with that line's calls.
type worstP99 struct {
	highest
	calls int64
}

func (w *worstP99) add(f *logline.Figures) {
	if f.Has&logline.HasP99 != 0 && f.Times > 0 && (!w.seen || f.P99 > w.max || f.P99 == w.max && f.Times > w.calls) {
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

// putBuckets counts puts by the buckets of store.log.
type putBuckets [len(putbucket.All)]sum

func bucketOf(key string) int {
	return slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.Key == key })
}

func bucketFrom(edge time.Duration) int {
	return slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.From == edge })
}

func (b *putBuckets) total() (all sum) {
	for _, n := range b {
		all.addSum(n)
	}
	return all
}

// at names the range in which a percentile lies, which is all that buckets tell.
func (b *putBuckets) at(percent int64) string {
	counts := make([]float64, len(b))
	for i, n := range b {
		counts[i] = n.float()
	}
	switch i := nearestRank(counts, percent); i {
	case 0:
		return fmt.Sprint("under ", putbucket.All[1].From)
	case len(b) - 1:
		return fmt.Sprint(putbucket.All[i].From, " or more")
	default:
		return fmt.Sprint(putbucket.All[i].From, " to ", putbucket.All[i+1].From)
	}
}

// remarks gives the percentiles, if there were any puts.
func (b *putBuckets) remarks() []string {
	if b.total() == (sum{}) {
		return nil
	}
	return []string{fmt.Sprintf("Of %s puts, the p50 is %s and the p99 is %s.", b.total().cell(), b.at(50), b.at(99))}
}
