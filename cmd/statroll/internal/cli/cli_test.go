package cli

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

func TestTotalsWeighEachLineByItsCalls(t *testing.T) {
	var all totals
	all.add(&logline.Figures{Has: logline.HasSum | logline.HasTimes, Sum: math.MaxInt64, Nanos: 5e8, Times: 1})
	all.add(&logline.Figures{Has: logline.HasSum | logline.HasTimes, Sum: math.MaxInt64, Nanos: 7e8, Times: 1})
	assert.Equal(t, "18,446,744,073,709,551,615.2", all.sumCell().String())

	all = totals{}
	const timing = logline.HasTimes | logline.HasAvg | logline.HasP99 | logline.HasMax
	all.add(&logline.Figures{Has: timing, Times: 90, Avg: 1, P99: 5, Max: 70})
	all.add(&logline.Figures{Has: timing, Times: 10, Avg: 11, P99: 30, Max: 30})
	all.add(&logline.Figures{Has: timing, P99: 999, Max: 999})
	all.add(&logline.Figures{Has: logline.HasSum | logline.HasAvg, Sum: 200, Avg: 2})
	assert.Equal(t, []float64{200, 2, 400, 70, 30}, []float64{all.calls(true).float(), all.mean.value(), all.sum.float() + all.implied, all.max.value(), all.p99()})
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
			var q quantiles
			var all []float64
			for line := range 100 {
				values := make([]float64, calls)
				for i := range values {
					values[i] = draw(line)
				}
				slices.Sort(values)
				all = append(all, values...)
				q.addOrEstimate(&logline.Figures{
					Has: logline.HasP50 | logline.HasP99, Times: int64(calls), P50: rank(values, 0.5), P99: rank(values, 0.99), P999: rank(values, 0.999),
				})
				if line == 0 {
					assert.Equal(t, rank(values, 0.99), q.estimate(99), "one line's own")
				}
			}
			slices.Sort(all)
			assert.InEpsilon(t, rank(all, 0.99), q.estimate(99), within, "%s, %d calls a line", name, calls)
			assert.True(t, math.IsNaN(q.at(99)), "an estimate never passes for the figure")
		}
	}
}

func TestLevelsOfAGroup(t *testing.T) {
	a, b := new(logindex.Source), new(logindex.Source)
	follow := func(unit string) (seen []float64, highest float64) {
		stat := &logindex.Stat{Name: "LAG", Stat: catalog.Stat{Unit: unit}}
		stays, goes := &logindex.Series{Stat: stat}, &logindex.Series{Stat: stat}
		var group levels
		each := func(level *reading) { seen = append(seen, level.value()) }
		for _, line := range []struct {
			stamp  int64
			source *logindex.Source
			series *logindex.Series
			level  float64
		}{{300, a, stays, 1}, {300, a, goes, 20}, {301, b, stays, 30}, {600, a, stays, 4}, {600, b, stays, 5}, {900, a, stays, 6}} {
			group.add(&logindex.Record{Source: line.source, Series: line.series, Dated: true, Stamp: line.stamp, Figures: logline.Figures{Has: logline.HasValue, Value: line.level}}, each)
		}
		group.settle(each)
		return seen, group.max.Peak()
	}
	seen, highest := follow("jobs")
	assert.Equal(t, []float64{51, 9, 6, 51}, append(seen, highest), "a key or a source that has gone adds nothing")
	seen, highest = follow("ms")
	assert.Equal(t, []float64{30, 5, 6, 30}, append(seen, highest))
}

func TestWords(t *testing.T) {
	labels := []catalog.Label{{Name: "tenant", Value: "acme"}, {Name: "tenant", Value: `b\x20\x5b1\x5d`}, {Name: "queue"}}
	assert.Equal(t, "tenant=acme or b [1], queue=(empty)", culpritText(episode.Culprit{Labels: labels}))
	assert.Equal(t, []string{"0.0%", "0.004%", "12.0%"}, names([]float64{0, 0.00004, 0.12}, func(share float64) string { return shareCell(share).String() }))
}
