package statsprom_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// gather returns the series of a family, as the protobuf format has them.
func gather(t *testing.T, c prometheus.Collector, name string) []*dto.Metric {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	gathered, err := registry.Gather()
	require.NoError(t, err)
	i := slices.IndexFunc(gathered, func(f *dto.MetricFamily) bool { return f.GetName() == name })
	require.GreaterOrEqual(t, i, 0, name)
	return gathered[i].GetMetric()
}

// nativeCounts maps the ends of each occupied native bucket to its count.
func nativeCounts(t *testing.T, h *dto.Histogram) map[[2]float64]int64 {
	t.Helper()
	counts, total := map[[2]float64]int64{}, int64(h.GetZeroCount())
	if total > 0 {
		counts[[2]float64{-h.GetZeroThreshold(), h.GetZeroThreshold()}] = total
	}
	edge := func(index int32) float64 { return math.Exp2(math.Ldexp(float64(index), -int(h.GetSchema()))) }
	decode := func(sign float64, spans []*dto.BucketSpan, deltas []int64) {
		index, count := int32(0), int64(0)
		for i, span := range spans {
			require.True(t, i == 0 || span.GetOffset() >= 0)
			index += span.GetOffset()
			for range span.GetLength() {
				count, deltas = count+deltas[0], deltas[1:]
				require.GreaterOrEqual(t, count, int64(0))
				if a, b := sign*edge(index-1), sign*edge(index); count > 0 {
					counts[[2]float64{min(a, b), max(a, b)}] = count
				}
				index, total = index+1, total+count
			}
		}
		require.Empty(t, deltas)
	}
	decode(1, h.GetPositiveSpan(), h.GetPositiveDelta())
	decode(-1, h.GetNegativeSpan(), h.GetNegativeDelta())
	require.EqualValues(t, h.GetSampleCount(), total)
	return counts
}

// Wherever in its bucket Prometheus puts a quantile, it is then at most 1.1% too low and 4.3% too high.
func TestNoValueIsAboveItsNativeBucketOrFarBelow(t *testing.T) {
	for seed, u := range units {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		m := newManager(t)
		d := m.Distribution("D", statsset.Options{Unit: u.unit, Buckets: pickOne(random, nil, []float64{1})})
		values := make([]float64, 5000)
		for i := range values {
			values[i] = pickOne(random, 1.0, 1, 1, -1, 0) * math.Exp(3*random.NormFloat64())
			d.Observe(values[i])
		}
		slices.Sort(values)

		h := gather(t, statsprom.NewCollector(m, statsprom.Options{}), u.name)[0].GetHistogram()
		assert.NotEmpty(t, h.GetBucket(), "the classic buckets stay")
		require.EqualValues(t, len(values), h.GetSampleCount())
		counts := nativeCounts(t, h)
		for _, ends := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) }) {
			for _, v := range values[:counts[ends]] {
				if v /= u.perBase; v > ends[1] || ends[1]-v > 0.043*math.Abs(v)+h.GetZeroThreshold() {
					require.Failf(t, "misplaced", "%v is in %v, from %s", v, ends, u.unit)
				}
			}
			values = values[counts[ends]:]
		}
	}
}

// Each of these values is the top of its bin, so nothing is lost on the way.
func TestNativeBucketsAreClientGolangs(t *testing.T) {
	m := newManager(t)
	d := m.Distribution("D", statsset.Options{})
	peer := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "d", NativeHistogramBucketFactor: 1.011})
	for i := range 10 {
		n := float64(i)
		for _, v := range []float64{n, n, n * 1000, n / 1000, math.Ldexp(1, 3*i), math.Ldexp(1.5, 3*i), n * 0x1p-200, -n * 0x1p-200} {
			d.Observe(v)
			peer.Observe(v)
		}
	}
	want, got := gather(t, peer, "d")[0].GetHistogram(), gather(t, statsprom.NewCollector(m, statsprom.Options{}), "d")[0].GetHistogram()
	assert.Equal(t, want.GetSchema(), got.GetSchema())
	assert.Equal(t, nativeCounts(t, want), nativeCounts(t, got))
}

// The value that stands for a bin moves with the minimum and the maximum.
func TestNoNativeBucketEverFalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	m := newManager(t)
	d := m.Distribution("D", statsset.Options{Unit: "ms"})
	c := statsprom.NewCollector(m, statsprom.Options{})
	var before map[[2]float64]int64
	for step := range 100 {
		d.Observe(130 * (1 + (random.Float64()-0.5)*float64(step)/400))
		now := nativeCounts(t, gather(t, c, "d_seconds")[0].GetHistogram())
		for ends, count := range before {
			require.GreaterOrEqual(t, now[ends], count, ends)
		}
		before = now
	}
}

func TestNativeHistogramsOfNothingAndOfExtremes(t *testing.T) {
	m := newManager(t)
	d := m.Distribution("D", statsset.Options{})
	c := statsprom.NewCollector(m, statsprom.Options{})
	assert.Positive(t, gather(t, c, "d")[0].GetHistogram().GetZeroThreshold(), "or Prometheus takes it for a classic one")

	for _, v := range []float64{math.MaxFloat64, -math.MaxFloat64, 5e-324, math.Copysign(0, -1)} {
		d.Observe(v)
	}
	h := gather(t, c, "d")[0].GetHistogram()
	assert.Len(t, nativeCounts(t, h), 3)
	assert.EqualValues(t, 2, h.GetZeroCount())
	assert.EqualValues(t, 1024<<6, h.GetPositiveSpan()[0].GetOffset(), "the next bucket is infinity's")
}
