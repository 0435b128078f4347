package manager_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func keeping(minutes int) statsset.Options {
	return statsset.Options{Labels: []string{"topic"}, KeepMinutes: minutes}
}

func readMinutes(t testing.TB, set *statsset.Table, n int, labels ...string) statsitem.Summary {
	t.Helper()
	s, found := set.ReadMinutes(n, labels...)
	require.True(t, found, "key %q", labels)
	return s
}

func pointValues(points []statsset.Point) (values []float64) {
	for _, p := range points {
		values = append(values, p.Value())
	}
	return values
}

func TestOnlyFinishedMinutesAreRead(t *testing.T) {
	r := start(t, noon.Add(30*time.Second))
	msgs := r.Counter("MSGS", keeping(3))
	msgs.Add(60, "t")
	_, found := msgs.ReadMinutes(3, "t")
	assert.False(t, found, "no minute has finished, which must not pass for zero")
	assert.Empty(t, r.minutes("MSGS", 3, "t"))
	assert.Zero(t, r.Read(manager.Query{Minutes: 3}).Stat("MSGS").Minutes)

	r.run(30 * time.Second)
	assert.Equal(t, 2.0, readMinutes(t, &msgs.Table, 3, "t").TPS(), "the first minute lasted 30 seconds")
	for _, n := range []int64{1, 0, 100} {
		if msgs.Add(1000, "u"); n > 0 {
			msgs.Add(n, "t")
		}
		r.run(time.Minute)
	}
	msgs.Add(5000, "t")
	r.run(50 * time.Second)

	assert.EqualValues(t, 100, readMinutes(t, &msgs.Table, 2, "t").Sum())
	assert.Equal(t, []float64{1, 0, 100}, pointValues(r.minutes("MSGS", 3, "t")))
	assert.Equal(t, []float64{1000, 1100}, pointValues(r.minutes("MSGS", 2)))
	for _, n := range []int{0, -1} {
		_, found = msgs.ReadMinutes(n, "t")
		assert.False(t, found)
	}
	for _, labels := range [][]string{{"unknown"}, {}, {"t", "u"}} {
		_, found = msgs.ReadMinutes(3, labels...)
		assert.False(t, found, "%q", labels)
	}
	assert.Equal(t, 2, msgs.Len())
}

func TestTheKeptMinutesOutliveAKey(t *testing.T) {
	r, opts := start(t, noon), keeping(5)
	opts.MaxKeys = 1
	msgs := r.Counter("MSGS", opts)
	msgs.Add(7, "gone")
	r.run(time.Minute)
	msgs.Add(20, "gone")
	msgs.Retire("gone")
	msgs.Add(100, "new")
	r.run(time.Minute)
	assert.EqualValues(t, 7, readMinutes(t, &msgs.Table, 5, "gone").Sum())
	assert.Equal(t, []float64{0, 20}, pointValues(r.minutes("MSGS", 5, statsset.OverflowKey)))
	r.run(4 * time.Minute)
	_, found := msgs.ReadMinutes(5, "gone")
	assert.False(t, found)
}

func TestAGaugesMinutesHaveItsPeak(t *testing.T) {
	r := start(t, noon)
	lag := r.Gauge("LAG", keeping(5))
	r.run(time.Minute)
	lag.Set(10, "t")
	r.run(time.Minute)
	lag.Set(50_000, "t")
	lag.Set(20, "t")
	r.run(4 * time.Minute)
	lag.Set(-1, "t") // in the open minute

	levelAndRange := func(s statsitem.Summary) [3]float64 { return [3]float64{s.Value(), s.Min(), s.Max()} }
	assert.Equal(t, [3]float64{20, 10, 50_000}, levelAndRange(readMinutes(t, &lag.Table, 4, "t")))
	assert.Equal(t, [3]float64{20, 20, 20}, levelAndRange(readMinutes(t, &lag.Table, 3, "t")))
	assert.Equal(t, [3]float64{20, 10, 50_000}, levelAndRange(r.Read(manager.Query{Minutes: 5}).Stat("LAG").Rows[0].Summary))
	assert.Equal(t, []float64{10, 20, 20, 20, 20}, pointValues(r.minutes("LAG", 5, "t")))
}

func TestKeptMinutesHaveExactDecimalsAndBuckets(t *testing.T) {
	r := start(t, noon)
	cost := r.Counter("COST", statsset.Options{Decimals: 6, KeepMinutes: 5})
	rt := r.Distribution("RT", statsset.Options{Buckets: []float64{1, 10}, KeepMinutes: 5})
	for minute := range 5 {
		for range 200 {
			cost.AddFloat(0.004)
		}
		rt.Observe(float64(minute * minute))
		r.run(time.Minute)
	}
	units, decimals := readMinutes(t, &cost.Table, 5).Decimal()
	assert.EqualValues(t, 4_000_000, units)
	assert.Equal(t, 6, decimals)
	assert.Equal(t, []int64{2, 2, 1}, readMinutes(t, &rt.Table, 5).Buckets())
	assert.Equal(t, 16.0, readMinutes(t, &rt.Table, 5).Last())
}

func TestKeepMinutesAndDecimalsOutOfRangeFailAtTheDeclaration(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, nil)
	for _, opts := range []statsset.Options{{KeepMinutes: -1}, {KeepMinutes: 1441}, {Decimals: -1}, {Decimals: 10}} {
		assert.Panics(t, func() { r.Counter("MSGS", opts) }, "%+v", opts)
	}
	assert.NotPanics(t, func() { r.Counter("MSGS", statsset.Options{KeepMinutes: 1440, Decimals: 9}) })
}

func TestIdleKeysCostNothingInTheKeptMinutes(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, nil)
	msgs := r.Counter("MSGS", keeping(1440))
	r.Start()
	for i := range 5000 {
		msgs.Inc(strconv.Itoa(i))
	}
	r.run(3 * time.Minute)
	before := heap()
	r.runBy(50*time.Minute, time.Minute)
	assert.Less(t, heap()-before, int64(1<<20), "a row for each key and minute would take 12 MB")
	assert.EqualValues(t, 1, readMinutes(t, &msgs.Table, 60, "0").Sum())
}

// fiveMinutes returns a counter with that many finished minutes of each of its keys.
func fiveMinutes(t testing.TB, keys int) *statsset.Counter {
	r := newRig(t, noon, manager.Options{}, nil)
	msgs := r.Counter("MSGS", statsset.Options{Labels: []string{"tenant", "code"}, KeepMinutes: 15})
	r.Start()
	for range 5 {
		for i := range keys {
			msgs.Inc("tenant-"+strconv.Itoa(i), "200")
		}
		r.run(time.Minute)
	}
	return msgs
}

func TestReadingACountersLastMinutesDoesNotAllocate(t *testing.T) {
	msgs := fiveMinutes(t, 100)
	msgs.Inc("with a space", "200")
	for tenant, want := range map[string]int64{"tenant-7": 5, "with a space": 0, "unknown": 0} {
		var got statsitem.Summary
		assert.Zero(t, testing.AllocsPerRun(100, func() { got, _ = msgs.ReadMinutes(5, tenant, "200") }), tenant)
		assert.Equal(t, want, got.Sum())
	}
}

func BenchmarkReadMinutes(b *testing.B) {
	for _, keys := range []int{100, 10_000} {
		b.Run("keys="+strconv.Itoa(keys), func(b *testing.B) {
			msgs := fiveMinutes(b, keys)
			b.ReportAllocs()
			for b.Loop() {
				if s, _ := msgs.ReadMinutes(5, "tenant-7", "200"); s.Sum() != 5 {
					b.Fatalf("read %d", s.Sum())
				}
			}
		})
	}
}

func TestMergedSummariesAreThoseOfAllTheValues(t *testing.T) {
	rng, opts := rand.New(rand.NewPCG(15, 1)), statsset.Options{Buckets: []float64{10, 1000}}
	var all []int64
	var parts []statsitem.Summary
	for server, n := range []int{1000, 0, 1, 300} {
		r := start(t, noon)
		rt := r.Distribution("RT", opts)
		for range n {
			all = append(all, 1+int64(math.Exp(rng.Float64()*float64(3+4*server))))
			rt.Observe(float64(all[len(all)-1]))
		}
		r.run(time.Duration(1+server) * time.Minute)
		parts = append(parts, rt.Total(statsitem.ThisHour))
	}
	p99 := parts[0].Quantile(0.99)
	var merged, appended statsitem.Summary
	for _, part := range parts {
		merged, appended = part.Merge(merged), appended.Append(part)
	}
	requireFiguresOf(t, statsset.KindDistribution, all, 4*time.Minute, merged, "merged")
	requireFiguresOf(t, statsset.KindDistribution, all, 10*time.Minute, appended, "appended")
	assert.Equal(t, p99, parts[0].Quantile(0.99), "a summary is immutable")
	assert.EqualValues(t, all[len(all)-1], appended.Last())

	buckets, squares := make([]int64, 3), 0.0
	for _, v := range all {
		i, _ := slices.BinarySearch(opts.Buckets, float64(v))
		buckets[i]++
		squares += math.Pow(float64(v)-merged.Avg(), 2)
	}
	assert.Equal(t, buckets, merged.Buckets())
	assert.InEpsilon(t, math.Sqrt(squares/float64(len(all))), merged.StdDev(), 1e-9)
}

func TestMergingUnlikeSummaries(t *testing.T) {
	r := start(t, noon)
	whole, cents := r.Counter("WHOLE", statsset.Options{}), r.Counter("CENTS", statsset.Options{Decimals: 2})
	rt, lag := r.Distribution("RT", statsset.Options{}), r.Gauge("LAG", byTopic)
	whole.Add(3)
	cents.AddFloat(0.25)
	rt.Observe(8)
	for i, level := range []int64{5, 100, 9, 200, 7, 150} {
		lag.Set(level, strconv.Itoa(i%2))
	}
	r.run(time.Minute)
	count, spread := whole.Total(statsitem.LastMinute), rt.Total(statsitem.LastMinute)

	units, decimals := count.Merge(cents.Total(statsitem.LastMinute)).Decimal()
	assert.Equal(t, [2]int64{325, 2}, [2]int64{units, int64(decimals)})
	assert.Equal(t, count, count.Merge(spread), "another kind leaves it as it is")
	assert.Equal(t, spread, spread.Append(count))

	partly := spread.Merge(rt.Total(statsitem.TrailingMinute))
	assert.EqualValues(t, 2, partly.Times())
	assert.False(t, partly.HasSpread(), "quantiles of half of the values must not pass for those of all")

	a, b := read(t, &lag.Table, statsitem.LastMinute, "0"), read(t, &lag.Table, statsitem.LastMinute, "1")
	for want, got := range map[[3]float64]statsitem.Summary{{157, 105, 209}: a.Merge(b), {150, 5, 200}: a.Append(b)} {
		assert.Equal(t, want, [3]float64{got.Value(), got.Min(), got.Max()})
	}
}

func TestMergedFiguresStayFinite(t *testing.T) {
	r := start(t, noon)
	rt, level := r.Distribution("RT", statsset.Options{}), r.Gauge("LEVEL", statsset.Options{})
	rt.Observe(math.MaxFloat64)
	level.SetFloat(math.MaxFloat64)
	for _, set := range []*statsset.Table{&rt.Table, &level.Table} {
		s := read(t, set, statsitem.SinceStart)
		s = s.Merge(s)
		for i, v := range []float64{s.Value(), s.Avg(), s.Min(), s.Max(), s.StdDev(), s.Quantile(0.5)} {
			assert.False(t, math.IsInf(v, 0) || math.IsNaN(v), "%s: figure %d is %v", set.Name(), i, v)
		}
	}
}

func TestMergingDecimalsNeverWraps(t *testing.T) {
	r := start(t, noon)
	whole, fine := r.Counter("WHOLE", statsset.Options{}), r.Counter("FINE", statsset.Options{Decimals: 9})
	whole.Add(10_000_000_000)
	fine.AddFloat(0.5)
	assert.InEpsilon(t, 1e10, whole.Total(statsitem.SinceStart).Merge(fine.Total(statsitem.SinceStart)).Value(), 1e-9)
}
