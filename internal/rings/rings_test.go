package rings

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// The model is a plain array for each kind, which every tick visits.
func TestEveryFormMatchesPlainSlots(t *testing.T) {
	forms := map[uintptr]int{}
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 7))
		now := timeline.Instant{Wall: time.Date(2026, 3, 1, 23, 0, 0, 0, time.UTC)}
		line := timeline.New(10*time.Second, time.UTC, now)
		var counter Counter
		var distribution Distribution
		var gauge Gauge
		var sums, counts, binned [timeline.Slots + 1]int64
		var ranges [timeline.Slots + 1]cell.Range
		var level cell.Range
		var unbinned []float64
		for range 60 {
			step := []time.Duration{10 * time.Second, 10 * time.Second, time.Minute, time.Hour, 7 * time.Hour}[rng.IntN(5)]
			now = timeline.Instant{Wall: now.Wall.Add(step), Mono: now.Mono + step}
			ended := len(line.Advance(now)) > 0
			heads := line.Heads() | timeline.Total
			for i := range line.Reused(timeline.AllSlots, line.Tick()-1).Each() {
				sums[i], counts[i], binned[i], ranges[i] = 0, 0, 0, level
			}
			var observed cell.Delta
			if rng.IntN(int(2+seed%12)) == 0 {
				n := (rng.Int64N(5) - 1) << (rng.IntN(int(1+seed%2)) * int(45+seed%4*4))
				counter.Add(line, heads, cell.Delta{Sum: n, Times: 1})
				observed, unbinned = cell.Delta{Times: 1, Float: 2}, append(unbinned, 2)
				next := cell.Steady(cell.Level{Whole: n})
				if seed%3 == 0 {
					next = cell.Steady(cell.Level{Float: float64(n) / 2, Fraction: true})
				}
				gauge.Add(line, level.Then(next))
				for i := range heads.Each() {
					sums[i], counts[i], ranges[i] = sums[i]+n, counts[i]+1, ranges[i].Then(next)
				}
				level = next
			}
			if ended {
				for i := range heads.Each() {
					binned[i] += int64(len(unbinned))
				}
				observed.Histogram, unbinned = sketch.Of(nil, unbinned), nil
			}
			if !observed.Empty() {
				distribution.Add(line, heads, observed)
			}
			forms[counter.form()]++

			var w wire.Writer
			var savedCounter Counter
			var savedDistribution Distribution
			counter.Encode(&w, line)
			distribution.Encode(&w, line)
			r := wire.NewReader(w.Buf)
			savedCounter.Decode(r, line, 0)
			savedDistribution.Decode(r, line, 0)
			require.NoError(t, r.Done())
			for i := range sums {
				counters, distributions := []*Counter{&counter, &savedCounter}, []*Distribution{&distribution, &savedDistribution}
				if i == timeline.Slots { // the total is not saved
					counters, distributions = counters[:1], distributions[:1]
				}
				for j := range counters {
					c, d := counters[j].Sum(line, 1<<i), distributions[j].Sum(line, 1<<i)
					var got, want int64
					if line.Histograms()&(1<<i) != 0 {
						want = binned[i]
					}
					if d.Histogram != nil {
						got = d.Histogram.Count
					}
					if c != (cell.Delta{Sum: sums[i], Times: counts[i]}) || d.Times != counts[i] || d.Float != float64(2*counts[i]) || got != want {
						t.Fatalf("seed %d, slot %d, copy %d: %+v and %+v with %d values, for %d, %d and %d", seed, i, j, c, d, got, sums[i], counts[i], want)
					}
				}
				if got := gauge.Range(line, 1<<i); got != ranges[i] {
					t.Fatalf("seed %d, slot %d: %+v, want %+v", seed, i, got, ranges[i])
				}
			}
		}
	}
	require.Len(t, forms, 3)
}

func TestBlocksFitTheirSizeClasses(t *testing.T) {
	require.LessOrEqual(t, reflect.TypeFor[counterSample]().Size(), uintptr(48))
	require.LessOrEqual(t, reflect.TypeFor[gaugeSlots]().Size(), uintptr(1024))
}
