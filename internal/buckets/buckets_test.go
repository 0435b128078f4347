package buckets

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func summaryOf(own []float64, values ...float64) statsitem.Summary {
	d := cell.Delta{Times: int64(len(values)), Histogram: sketch.Of(own, slices.Clone(values))}
	return statsitem.Summary(summary.OfDistribution(d, 0))
}

func counted(e *Explicit, s statsitem.Summary) []uint64 {
	counts := make([]uint64, len(e.Edges)+1)
	e.Count(counts, s)
	return counts
}

func exactly(edges, values []float64) []uint64 {
	counts := make([]uint64, len(edges)+1)
	for _, v := range values {
		i, _ := slices.BinarySearch(edges, v)
		counts[i]++
	}
	return counts
}

// around returns each edge, the floats beside it, and values within 4% of it.
func around(edges []float64) (values []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, edge := range edges {
		values = append(values, edge, edge*1.01)
		if edge != 0 {
			values = append(values, math.Nextafter(edge, math.Inf(1)), math.Nextafter(edge, math.Inf(-1)))
		}
		for range 20 {
			values = append(values, edge*(0.96+0.08*rng.Float64()))
		}
	}
	return values
}

func TestUsualEdgesAreExact(t *testing.T) {
	layouts := []*Explicit{
		NewExplicit(statsset.Options{}, []float64{0, 5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10000}),
		NewExplicit(statsset.Options{}, []float64{.005, .01, .025, .05, .075, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10}),
		NewExplicit(statsset.Options{}, []float64{}),
	}
	for _, unit := range []string{"ns", "us", "ms", "s", "bytes", ""} {
		layouts = append(layouts, NewExplicit(statsset.Options{Unit: unit}, nil))
	}
	for _, e := range layouts {
		values := append(around(e.Edges), -1, 1e-30, 1e30)
		require.Equal(t, exactly(e.Edges, values), counted(e, summaryOf(nil, values...)), e.Edges)
	}
}

func TestDefaultEdgesSuitTheUnit(t *testing.T) {
	for unit, usual := range map[string]float64{"ns": 2e7, "us": 2e4, "µs": 2e4, "ms": 20, "s": 0.02} {
		e := NewExplicit(statsset.Options{Unit: unit}, nil)
		i := slices.Index(counted(e, summaryOf(nil, usual)), 1)
		require.Equal(t, []float64{usual * 0.75, usual}, e.Edges[i-1:i+1], unit)
	}
}

func TestNoBucketHoldsAValueAboveItsEdge(t *testing.T) {
	edges := []float64{-1234, -1, -1e-40, 1e-40, 0.0123, 1.005, 13, 987.6, 1e40}
	e := NewExplicit(statsset.Options{}, edges)
	for _, v := range around(edges) {
		i := slices.Index(counted(e, summaryOf(nil, v)), 1)
		require.True(t, i == len(edges) || v <= edges[i], "%v is in bucket %d", v, i)
		require.True(t, i == 0 || v+0.032*math.Abs(v) > edges[i-1], "%v is in bucket %d", v, i)
	}
}

func TestOwnEdgesAreExact(t *testing.T) {
	opts := statsset.Options{Buckets: []float64{-1, 0.0123, 13}}
	values := around(opts.Buckets)
	require.Equal(t, exactly(opts.Buckets, values), counted(NewExplicit(opts, nil), summaryOf(opts.Buckets, values...)))
	others := []float64{0, 1, 10}
	require.Equal(t, exactly(others, values), counted(NewExplicit(opts, others), summaryOf(opts.Buckets, values...)))
}

func TestExponentialBucketsAtEveryScale(t *testing.T) {
	s := summaryOf(nil, -3, -4, -5, 0, 0.5, 1, 1.01, 2, 1024)
	require.Equal(t, Scaled{0, 1, List{{-2, 1}, {-1, 1}, {0, 2}, {9, 1}}, List{{1, 2}, {2, 1}}}, Exponential(s, 0, 1))
	require.Equal(t, List{{-3, 1}, {-2, 1}, {-1, 2}, {8, 1}}, Exponential(s, 0, 2).Positive)

	for maxSize, scale := range map[int]int32{1000: 6, 160: 3, 12: 0, 11: -1, 2: -4} {
		x := Exponential(s, 6, 1)
		x.Fit(maxSize)
		require.Equal(t, Exponential(s, scale, 1), x, maxSize)
	}
	offset, counts := Exponential(s, -1, 1).Positive.Dense()
	require.EqualValues(t, -1, offset)
	require.Equal(t, []uint64{2, 2, 0, 0, 0, 1}, counts)
}

func TestNoExponentialBucketHoldsAValueAboveItsEdge(t *testing.T) {
	for scale := int32(-2); scale <= 6; scale++ {
		edge := func(index int32) float64 { return math.Exp2(math.Ldexp(float64(index), -int(scale))) }
		var edges []float64
		for index := int32(-70); index < 70; index++ {
			edges = append(edges, edge(index), -edge(index))
		}
		for _, perUnit := range []float64{1, 1000} {
			for _, v := range around(edges) {
				v *= perUnit
				var lower, upper float64
				if x := Exponential(summaryOf(nil, v), scale, perUnit); v > 0 {
					lower, upper = edge(x.Positive[0].Index)*perUnit, edge(x.Positive[0].Index+1)*perUnit
				} else {
					lower, upper = -edge(x.Negative[0].Index+1)*perUnit, -edge(x.Negative[0].Index)*perUnit
				}
				if v > upper || v+0.032*math.Abs(v) < lower {
					t.Fatalf("%v is in the bucket from %v to %v", v, lower, upper)
				}
			}
		}
	}
}
