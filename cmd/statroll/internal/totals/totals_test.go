package totals

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

func TestTotalsWeighEachLineByItsCalls(t *testing.T) {
	var all Totals
	all.Add(&logline.Figures{Has: logline.HasSum | logline.HasTimes, Sum: math.MaxInt64, Nanos: 5e8, Times: 1})
	all.Add(&logline.Figures{Has: logline.HasSum | logline.HasTimes, Sum: math.MaxInt64, Nanos: 7e8, Times: 1})
	assert.Equal(t, "18446744073709551615.2", all.Sum.String())

	all = Totals{}
	const timing = logline.HasTimes | logline.HasAvg | logline.HasP99 | logline.HasMax
	all.Add(&logline.Figures{Has: timing, Times: 90, Avg: 1, P99: 5, Max: 70})
	all.Add(&logline.Figures{Has: timing, Times: 10, Avg: 11, P99: 30, Max: 30})
	all.Add(&logline.Figures{Has: timing, P99: 999, Max: 999})
	all.Add(&logline.Figures{Has: logline.HasSum | logline.HasAvg, Sum: 200, Avg: 2})
	assert.Equal(t, []float64{200, 2, 400, 70, 30}, []float64{all.Count(true).Float(), all.Mean(), all.Total(), all.Max.Value(), all.WorstP99.Value()})
}

func TestMergedTotalsAreThoseOfAllTheLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var all, merged Totals
		var parts [3]Totals
		for range random.IntN(8) {
			// A P99 of 0 or 1 keeps the sum of the logarithms exact.
			f := logline.Figures{
				Has: logline.Field(random.Uint32()), Sum: random.Int64N(99) - 9, Times: random.Int64N(4),
				Avg: float64(random.IntN(4)), P99: float64(random.IntN(2)), Max: float64(random.IntN(9) - 4),
			}
			all.Add(&f)
			parts[random.IntN(len(parts))].Add(&f)
		}
		for i := range parts {
			merged.Merge(&parts[i])
		}
		assert.Equal(t, all, merged)
	}
}

// TestEstimatedP99 holds the estimate to what docs/cli.md says of it.
func TestEstimatedP99(t *testing.T) {
	var random *rand.Rand
	// estimate returns the factor by which it is off for 100 lines.
	estimate := func(seed uint64, calls int, draw func(line int) float64) float64 {
		rank := func(sorted []float64, q float64) float64 { return sorted[int(math.Ceil(q*float64(len(sorted))))-1] }
		random = rand.New(rand.NewPCG(seed, 5))
		var q Quantiles
		var all []float64
		for line := range 100 {
			f, values := logline.Figures{Has: logline.HasP50 | logline.HasP99, Times: int64(calls)}, make([]float64, calls)
			for i := range values {
				values[i] = draw(line)
				f.Avg += values[i] / float64(calls)
			}
			slices.Sort(values)
			f.P50, f.P99, f.P999, all = rank(values, 0.5), rank(values, 0.99), rank(values, 0.999), append(all, values...)
			if q.AddOrEstimate(&f); line == 0 {
				assert.Equal(t, f.P99, q.Estimate(99), "one line's own")
			}
		}
		assert.True(t, math.IsNaN(q.At(99)), "an estimate never passes for the figure")
		slices.Sort(all)
		return q.Estimate(99) / rank(all, 0.99)
	}
	for name, draw := range map[string]func(line int) float64{
		"log-normal":       func(int) float64 { return math.Exp(random.NormFloat64()) },
		"exponential":      func(int) float64 { return random.ExpFloat64() },
		"a slow stretch":   func(line int) float64 { return math.Exp(0.6*random.NormFloat64()) * float64(1+9*min(1, line/95)) },
		"keys that differ": func(line int) float64 { return math.Exp(0.6*random.NormFloat64() + float64(line%4)) },
	} {
		for _, calls := range []int{200, 1000} {
			assert.InDelta(t, 1, estimate(1, calls, draw), 0.1, "%s, %d calls a line", name, calls)
		}
		// A line of a few calls says little about any but its slowest, so the error varies by chance.
		for _, calls := range []int{10, 30} {
			var errs []float64
			for seed := range uint64(20) {
				errs = append(errs, math.Abs(estimate(seed, calls, draw)-1))
			}
			slices.Sort(errs)
			assert.Less(t, errs[len(errs)/2], 0.1, "%s, %d calls a line: the median", name, calls)
			assert.Less(t, slices.Max(errs), 0.3, "%s, %d calls a line: the worst", name, calls)
		}
	}
	for _, calls := range []int{30, 200} {
		assert.InDelta(t, 1.5, estimate(1, calls, func(int) float64 {
			return math.Exp(0.3*random.NormFloat64()) * float64(1+29*(random.IntN(200)/199))
		}), 0.5, "two speeds, %d calls a line", calls)
	}
}

func TestAnEstimateTakesAnyFigures(t *testing.T) {
	for _, times := range []int64{1, 2, 3, 100, 1 << 53, math.MaxInt64} {
		for _, p := range [][3]float64{{0, 0, 0}, {0, 5, 9}, {-7, -2, 0}, {5, -1, 3}, {1e-300, 1e300, 1e308}} {
			var q Quantiles
			q.AddOrEstimate(&logline.Figures{Has: logline.HasP50 | logline.HasP99, Times: times, Avg: 1, P50: p[0], P99: p[1], P999: p[2]})
			assert.False(t, math.IsNaN(q.Estimate(99)) || math.IsInf(q.Estimate(99), 0), "%d calls, %v", times, p)
		}
	}
}
