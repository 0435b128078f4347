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

func TestEstimatedP99(t *testing.T) {
	var random *rand.Rand
	rank := func(sorted []float64, q float64) float64 { return sorted[int(math.Ceil(q*float64(len(sorted))))-1] }
	for name, draw := range map[string]func(line int) float64{
		"log-normal":       func(int) float64 { return math.Exp(random.NormFloat64()) },
		"exponential":      func(int) float64 { return random.ExpFloat64() },
		"a slow stretch":   func(line int) float64 { return math.Exp(0.6*random.NormFloat64()) * float64(1+9*min(1, line/95)) },
		"keys that differ": func(line int) float64 { return math.Exp(0.6*random.NormFloat64() + float64(line%4)) },
	} {
		// A line of a few calls says little about any but its slowest.
		for calls, within := range map[int]float64{10: 0.2, 30: 0.15, 200: 0.15, 2000: 0.15} {
			random = rand.New(rand.NewPCG(1, 2))
			var q Quantiles
			var all []float64
			for line := range 100 {
				values := make([]float64, calls)
				for i := range values {
					values[i] = draw(line)
				}
				slices.Sort(values)
				all = append(all, values...)
				q.AddOrEstimate(&logline.Figures{
					Has: logline.HasP50 | logline.HasP99, Times: int64(calls), P50: rank(values, 0.5), P99: rank(values, 0.99), P999: rank(values, 0.999),
				})
				if line == 0 {
					assert.Equal(t, rank(values, 0.99), q.Estimate(99), "one line's own")
				}
			}
			slices.Sort(all)
			assert.InEpsilon(t, rank(all, 0.99), q.Estimate(99), within, "%s, %d calls a line", name, calls)
			assert.True(t, math.IsNaN(q.At(99)), "an estimate never passes for the figure")
		}
	}
}
