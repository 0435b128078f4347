package manager_test

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestDeclaringAgain(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	require.Same(t, puts, r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 100_000, Help: "Puts."}))
	require.Same(t, puts, r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, NoTotal: true}))
	found, ok := r.Lookup("PUTS")
	require.True(t, ok)
	require.Same(t, &puts.Table, found)
	_, ok = r.Lookup("GETS")
	require.False(t, ok)

	message := func(declare func()) (text string) {
		defer func() { text, _ = recover().(string) }()
		declare()
		return ""
	}
	require.Regexp(t, `"PUTS".*counter.*topic.*again as a gauge`, message(func() { r.Gauge("PUTS", byTopic) }))
	require.Regexp(t, `\[topic\].*\[group\]`, message(func() { r.Counter("PUTS", statsset.Options{Labels: []string{"group"}}) }))
	require.Contains(t, message(func() { r.Counter("", byTopic) }), "name")
	require.Contains(t, message(func() { r.Counter("X", statsset.Options{Labels: []string{"a", "a"}}) }), "Labels")
	require.Contains(t, message(func() { r.Counter("X", statsset.Options{Buckets: []float64{1}}) }), "Buckets")
	require.Contains(t, message(func() { r.Distribution("X", statsset.Options{Buckets: []float64{2, 1}}) }), "Buckets")
	r.Counter("X", byTopic).Inc("the panics left no lock held")
}

func TestRecordingAllocatesNothing(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"queue", "topic", "group"}, MaxKeys: 3}
	counter, dist, gauge := r.Counter("C", opts), r.Distribution("D", opts), r.Gauge("G", opts)
	long, fromNetwork := strings.Repeat("long-name-", 30), []byte("billing")
	c, d, g := counter.Item("0", long, long), dist.Item("0", long, long), gauge.Item("0", long, long)
	record := func() {
		counter.Inc("0", long, long)
		counter.Add(-1<<40, "a@b", "needs escaping", string(fromNetwork))
		counter.AddN(5, 2, "1", long, string(fromNetwork))
		counter.Inc("the", "set is", "full")
		counter.Inc("too few")
		dist.Observe(3, "0", long, string(fromNetwork))
		dist.ObserveDuration(time.Second, "0", long, long)
		gauge.Set(1, "0", long, long)
		gauge.Add(1, "0", long, string(fromNetwork))
		c.Inc()
		d.Observe(3)
		g.SetFloat(0.5)
	}
	record()
	// The runs are averaged, since the count covers the whole process.
	require.Zero(t, testing.AllocsPerRun(20, func() {
		for range statstest.Size(5000, 250) { // the full number spills in every run
			record()
		}
	}))

	sleepers := r.Counter("SLEEPERS", byTopic)
	var keys []string
	for i := range 101 {
		keys = append(keys, strconv.Itoa(i))
		sleepers.Inc(keys[i])
	}
	r.run(5 * time.Minute)
	require.Zero(t, testing.AllocsPerRun(100, func() { sleepers.Inc(keys[0]); keys = keys[1:] }), "each run wakes a key")
}

func TestKeysAreCopied(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	for _, name := range []string{"orders", strings.Repeat("x", 200)} {
		buffer := []byte(name)
		borrowed := unsafe.String(&buffer[0], len(buffer))
		puts.Inc(borrowed)
		h := puts.Item(borrowed)
		clear(buffer)
		require.True(t, puts.Delete(name))
		h.Add(5)
		require.EqualValues(t, 5, read(t, &puts.Table, statsitem.SinceStart, name).Sum())
	}
}

func TestLabelsNeverRunTogether(t *testing.T) {
	gets := start(t, noon).Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
	keys := [][]string{{"a@b", "c"}, {"a", "b@c"}, {`a\x40b`, "c"}, {"ab", ""}, {"", "ab"}, {"a", "b"}, {"", ""}, {"@", ""}}
	for i, key := range keys {
		gets.Add(int64(i), key...)
		gets.Add(int64(i), key...)
	}
	for i, key := range keys {
		require.EqualValues(t, 2*i, read(t, &gets.Table, statsitem.SinceStart, key...).Sum())
	}
	require.Equal(t, 2, gets.DeleteFunc(func(labels []string) bool { return labels[1] == "c" }))
}

func TestBadWritesAreCountedAndLoggedOnce(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"topic"}, MaxKeys: 1}
	c, d, g := r.Counter("C", opts), r.Distribution("D", opts), r.Gauge("G", opts)
	fits := strings.Repeat("k", 1024)
	for range 2 {
		for _, labels := range [][]string{{fits}, {}, {"a", "b"}, {fits + "k"}, {"second"}} {
			c.Inc(labels...)
			c.Item(labels...).Inc()
			d.Observe(1, labels...)
			d.Item(labels...).Observe(1)
			g.Add(1, labels...)
			g.Item(labels...).Add(1)
		}
		d.Observe(math.NaN(), fits)
		d.Item(fits).Observe(math.Inf(1))
		g.SetFloat(math.Inf(-1), fits)
		g.Item(fits).SetFloat(math.NaN())
		r.run(time.Minute)
	}
	want := map[string]float64{"D@not_finite": 4, "G@not_finite": 4}
	for _, stat := range []string{"C", "D", "G"} {
		want[stat+"@labels"], want[stat+"@long_key"], want[stat+"@full"] = 8, 4, 4
	}
	require.Equal(t, want, levels(r.Manager, "STATROLL_OVERFLOW"))
	require.Len(t, r.warnings.lines("cause="), len(want))
	require.Len(t, r.warnings.lines(), len(want)+3, "each set names its folded label")
	require.Equal(t, map[string]float64{fits: 4, "(other)": 16}, levels(r.Manager, "C"))
	require.Equal(t, map[string]float64{fits: 4, "(other)": 16}, levels(r.Manager, "D"))
	require.Equal(t, map[string]float64{fits: 4, "(other)": 16}, levels(r.Manager, "G"))
}

func TestFullSetGivesUpStaleKeys(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"topic"}, MaxKeys: 2, IdleAfter: -1}
	puts, g := r.Counter("PUTS", opts), r.Gauge("G", opts)
	stale := puts.Item("stale")
	stale.Add(100)
	puts.Add(10, "revived")
	g.Set(5, "stale")
	g.Add(5, "connections")
	r.run(59 * time.Minute)
	puts.Inc("early")
	r.runBy(11*time.Hour+55*time.Second, time.Minute)
	require.Equal(t, 2, puts.Len(), "no key goes until its room is needed")

	// The day ends before the sampler has seen any of this.
	puts.Inc("revived")
	for _, topic := range []string{"new", "newer"} {
		puts.Add(100, topic)
		g.Set(5, topic)
	}
	stale.Add(1000)
	r.run(5 * time.Second)
	require.Equal(t, map[string]float64{"revived": 11, "new": 100, "(other)": 1201}, levels(r.Manager, "PUTS"))
	require.Equal(t, map[string]float64{"connections": 5, "new": 5}, levels(r.Manager, "G"))
	r.log.requireAddsUp(t, "PUTS", 1312)

	r.Delete("topic", "new")
	stale.Add(7)
	require.EqualValues(t, 7, stale.Read(statsitem.ThisMinute).Sum(), "a handle leaves the overflow row once there is room")
}

func TestReadsResetNothingAndCreateNothing(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	puts.Add(5, "orders")
	r.run(15 * time.Second)
	puts.Add(2, "orders")
	for range 2 {
		require.EqualValues(t, 7, read(t, &puts.Table, statsitem.ThisMinute, "orders").Sum())
		require.EqualValues(t, 2, read(t, &puts.Table, statsitem.SinceTick, "orders").Sum())
		stat := r.Read(manager.Query{NoRows: true, Stats: []string{"PUTS", "nothing"}}).Stat("PUTS")
		require.EqualValues(t, 7, stat.Total.Sum())
		require.Empty(t, stat.Rows)
		_, found := puts.Read(statsitem.ThisMinute, "unknown")
		_, foundOther := statstest.Key(r.Manager, puts.Name(), statsitem.ThisMinute, statsset.OverflowKey)
		require.False(t, found || foundOther)
	}
	require.Equal(t, 1, puts.Len())
	r.close()
	r.log.requireAddsUp(t, "PUTS", 7)
}

func TestDistributionFigures(t *testing.T) {
	r := start(t, noon)
	d := r.Distribution("D", statsset.Options{Unit: "s", Buckets: []float64{1e9 + 10, 1e9 + 19}}).Item()
	d.Observe(1e9 + 20)
	r.run(2 * time.Minute)
	d.ObserveDuration((1e9 + 10) * time.Second)
	s := d.Read(statsitem.ThisHour)
	require.Equal(t, []float64{2e9 + 30, 1e9 + 10, 1e9 + 10, 1e9 + 20, 1e9 + 15, 5},
		[]float64{s.Value(), s.Last(), s.Min(), s.Max(), s.Avg(), s.StdDev()})
	require.Equal(t, []int64{1, 0, 1}, s.Buckets())
	trailing := d.Read(statsitem.TrailingHour)
	require.EqualValues(t, 1, trailing.Times())
	require.False(t, trailing.HasSpread())
}

func TestGaugeAddIsAtomicAndKeepsAllBits(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byTopic)
	g.Set(math.MaxInt64-40_000, "whole")
	g.SetFloat(0.5, "fraction")
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 10_000 {
				g.Add(1, "whole")
				g.Add(1, "fraction")
			}
		})
	}
	r.run(20 * time.Minute)
	writers.Wait()
	r.run(5 * time.Minute)
	require.Equal(t, []string{
		"2026-03-01 12:25:00 INFO - [G] [fraction] Stats Every 5 Minutes, Value: 40000.50",
		"2026-03-01 12:25:00 INFO - [G] [whole] Stats Every 5 Minutes, Value: " + strconv.FormatInt(math.MaxInt64, 10),
	}, r.log.lines("12:25:00", "[G]"))
}

func TestGaugeExpires(t *testing.T) {
	r := start(t, noon)
	lag := r.Gauge("LAG", statsset.Options{Labels: []string{"topic"}, IdleAfter: 7 * time.Minute})
	lag.Set(500, "stale")
	for range 20 {
		lag.Set(500, "fresh")
		r.run(time.Minute)
	}
	require.Len(t, r.log.lines("[LAG] [stale]"), 1)
	require.Len(t, r.log.lines("[LAG] [fresh]"), 4)
}

func TestUnusedHandleDoesNotShieldAStaleKey(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1})
	puts.Inc("old")
	r.run(62 * time.Minute)
	puts.Item("old")
	puts.Inc("live")
	r.run(time.Minute)
	puts.Inc("live")
	require.EqualValues(t, 1, read(t, &puts.Table, statsitem.ThisMinute, "live").Sum())
}
