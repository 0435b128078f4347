package sketch

import (
	"maps"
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
				r.Add(edges, 0, 1e-310) // leaves a page far from the others
				take(&r)
			}
			bucket, _ := slices.BinarySearch(edges, v)
			values[i] = v
			exact[bucket]++
			if r.Add(edges, 0, v); rng.IntN(50) == 0 {
				parts.Add(r.Histogram())
				s = Merge(s, take(&r))
			}
		}
		parts.Add(r.Histogram())
		require.Equal(t, Merge(s, r.Histogram()), parts.Histogram())
		var w wire.Writer
		Encode(&w, Merge(s, take(&r)))
		reader := wire.NewReader(w.Buf)
		s = Decode(reader, len(edges))
		require.NoError(t, reader.Done())
		require.True(t, r.Empty())
		few := Of(edges, slices.Clone(values))
		require.Equal(t, s.data, few.data)
		require.Equal(t, []float64{s.Min, s.Max, s.Last}, []float64{few.Min, few.Max, few.Last})
		require.InDelta(t, s.StdDev(), few.StdDev(), 1e-9*s.StdDev()+1e-15)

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
		require.Equal(t, exact, s.AppendExact(nil))
		slices.Sort(values)
		for percent := range 101 {
			want := values[max((percent*len(values)+99)/100, 1)-1]
			require.InDelta(t, want, s.Quantile(float64(percent)/100), math.Abs(want)/63, "seed %d, p%d", seed, percent)
		}
	}
}

func TestCountsGoPast32Bits(t *testing.T) {
	var r Recorder
	for range 256 {
		r.Add(nil, 0, 2)
	}
	r.count, r.positive.wide[BinOf(2)%binsPerPage] = math.MaxUint32-1, math.MaxUint32-1
	for range 3 {
		r.Add(nil, 0, 2)
	}
	s := take(&r)
	require.EqualValues(t, int64(math.MaxUint32+2), s.Count)
	require.True(t, s.sound())
}

func TestCountsPastAByteSurviveNewPages(t *testing.T) {
	var r Recorder
	for range 2 { // the second time, on the pages that Reset has kept
		want := map[float64]int64{}
		for i, v := range []float64{32, 1, 1024, -2, -64, 0, 33} {
			for range 255 + 100*i + i/6 {
				r.Add(nil, 0, v)
				want[v]++
			}
		}
		require.Equal(t, want, maps.Collect(take(&r).Bins()))
	}
}

// take empties a recorder as a cell does, through a copy.
func take(r *Recorder) *Histogram {
	c := new(Copy)
	c.Of(r)
	r.Reset()
	return c.Histogram()
}

func TestEveryPowerOfTwoStaysWithinBounds(t *testing.T) {
	var r Recorder
	var values []float64
	for power := -1074; power <= 1023; power++ {
		values = append(values, math.Ldexp(1, power), -math.Ldexp(1, power))
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	last := values[len(values)-1]
	for batch := range slices.Chunk(values, 64) {
		r.Add([]float64{0}, 0, batch...)
		require.LessOrEqual(t, r.positive.size()+r.negative.size(), 2*maxPages*binsPerPage)
	}
	h := take(&r)
	require.Zero(t, r.positive.size(), "the pages are given back")
	require.True(t, h.sound())
	require.LessOrEqual(t, len(maps.Collect(h.Bins())), maxBins)
	require.Equal(t, []int64{2098, 2098}, h.AppendExact(nil))
	require.Equal(t, last, h.Last)
	slices.Sort(values)
	for _, percent := range []int{1, 20, 80, 99} {
		require.Equal(t, values[(percent*len(values)+99)/100-1], h.Quantile(float64(percent)/100), "large values keep their bins")
	}
	require.Zero(t, h.Quantile(0.6), "small ones count as zero")
}

func TestBucketsIncludeTheirUpperEdge(t *testing.T) {
	var edges []float64
	for len(edges) < MaxEdges {
		edges = append(edges, float64(len(edges)))
		for v := -0.5; v <= float64(len(edges)); v += 0.5 {
			require.Equal(t, min(int(math.Ceil(v)), len(edges)), bucketOf(v, edges))
		}
	}
}

func BenchmarkRecorderAdd(b *testing.B) {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 4096)
	for i := range values {
		values[i] = 5 * math.Exp(rng.NormFloat64())
	}
	var r Recorder
	for i := 0; b.Loop(); i += 64 {
		r.Add(nil, 0, values[i%len(values):][:64]...)
	}
}

func TestGainHasEachNewValueOnce(t *testing.T) {
	edges := []float64{2}
	earlier := Of(edges, []float64{1, 3, 3, 5})
	gain := Gain(earlier, Merge(earlier, Of(edges, []float64{-1, 3, 7})))
	require.Equal(t, map[float64]int64{-1: 1, 3: 1, 7: 1}, maps.Collect(gain.Bins()))
	require.Equal(t, []int64{1, 2}, gain.AppendExact(nil))

	var many []float64
	for power := range maxBins {
		many = append(many, math.Pow(1.1, float64(power+20)))
	}
	gain = Gain(earlier, Merge(earlier, Of(edges, many)))
	require.True(t, gain.sound(), "though the earlier values have moved to zero's bin")
}
