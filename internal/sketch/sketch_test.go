package sketch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/wire"
)

func TestMergedHistogramsMatchTheSortedValues(t *testing.T) {
	edges := []float64{-1, 0, 1000}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var r Recorder
		var s *Histogram
		var parts Sum
		values, exact := make([]float64, 1+rng.IntN(500)), make([]int64, 4)
		for i := range values {
			v := math.Pow(10, float64(seed%20)*(rng.Float64()-0.5)) * []float64{1, 1, 1, -1, 0}[rng.IntN(5)]
			if seed%7 == 0 && i == 0 {
				r.Add(edges, 1e-310) // leaves page 0 in place, which zeros then share
				r.Take()
			}
			bucket, _ := slices.BinarySearch(edges, v)
			values[i] = v
			exact[bucket]++
			if r.Add(edges, v); rng.IntN(50) == 0 {
				parts.Add(r.Peek())
				s = Merge(s, r.Take())
			}
		}
		parts.Add(r.Peek())
		require.Equal(t, Merge(s, r.Peek()), parts.Histogram())
		var w wire.Writer
		Encode(&w, Merge(s, r.Take()))
		reader := wire.NewReader(w.Buf)
		s = Decode(reader, len(edges))
		require.NoError(t, reader.Done())
		require.True(t, r.Empty())

		n := float64(len(values))
		var mean, m2 float64
		for _, v := range values {
			mean += v / n
		}
		for _, v := range values {
			m2 += (v - mean) * (v - mean)
		}
		require.InDelta(t, math.Sqrt(m2/n), s.StdDev(), 1e-9*math.Sqrt(m2/n)+1e-15)
		require.Equal(t, values[len(values)-1], s.Last)
		require.Equal(t, exact, s.Exact)
		slices.Sort(values)
		for percent := range 101 {
			want := values[max((percent*len(values)+99)/100, 1)-1]
			require.InDelta(t, want, s.Quantile(float64(percent)/100), math.Abs(want)/63, "seed %d, p%d", seed, percent)
		}
	}
}

func TestCountsGoPast32Bits(t *testing.T) {
	var r Recorder
	r.Add(nil, 2)
	r.count, r.positive.list[0][0] = math.MaxUint32-1, math.MaxUint32-1
	for range 3 {
		r.Add(nil, 2)
	}
	s := r.Take()
	require.EqualValues(t, int64(math.MaxUint32+2), s.Count)
	require.True(t, s.sound())
}
