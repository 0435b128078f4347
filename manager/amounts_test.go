package manager_test

import (
	"context"
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestSumGoesOnPast64Bits(t *testing.T) {
	const half = math.MaxInt64/2 + 1
	for name, c := range map[string]struct {
		record func(*rig, *statsset.Counter)
		want   float64
	}{
		"within a tick":  {func(_ *rig, c *statsset.Counter) { c.Add(half, "a"); c.Add(half, "a") }, 0x1p63},
		"by a small one": {func(_ *rig, c *statsset.Counter) { c.Add(math.MaxInt64, "a"); c.Inc("a") }, 0x1p63},
		"across ticks":   {func(r *rig, c *statsset.Counter) { c.Add(half, "a"); r.run(10 * time.Second); c.Add(half, "a") }, 0x1p63},
		"across keys":    {func(_ *rig, c *statsset.Counter) { c.Add(half, "a"); c.Add(half, "b") }, 0x1p63},
		"downwards":      {func(_ *rig, c *statsset.Counter) { c.Add(math.MinInt64, "a"); c.Add(-half, "a") }, -0x1.8p63},
		"in one amount":  {func(_ *rig, c *statsset.Counter) { c.AddFloat(1e30, "a"); c.Item("a").AddFloat(1e30) }, 2e30},
		"to 2^64":        {func(_ *rig, c *statsset.Counter) { c.AddFloat(0x1p63, "a"); c.AddFloat(0x1p63, "a") }, 0x1p64},
	} {
		opts := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
		r := newRig(t, noon, opts, nil)
		r.Start()
		c.record(r, r.Counter("C", byTopic))
		check := func(windows ...statsitem.Window) {
			for _, w := range windows {
				stat := r.Read(manager.Query{Window: w, Stats: []string{"C"}, By: []string{"topic"}}).Stats[0]
				var rows statsitem.Summary
				for _, row := range stat.Rows {
					rows = rows.Merge(row.Summary)
				}
				require.Equal(t, []any{c.want, c.want, false}, []any{stat.Total.Value(), rows.Value(), rows.Whole()}, "%s, %v", name, w)
			}
		}
		check(statsitem.SinceStart, statsitem.ThisMinute)
		r.pause(noon.Add(time.Minute).Sub(r.Now()))
		check(statsitem.SinceStart, statsitem.LastMinute, statsitem.TrailingMinute, statsitem.ThisHour)
		r.close()
		r = newRig(t, r.Now(), opts, nil)
		r.Start()
		check(statsitem.ThisHour, statsitem.ThisDay, statsitem.TrailingDay)
		r.pause(49 * time.Hour)
		r.run(49 * time.Second)
		require.Zero(t, r.Counter("C", byTopic).Total(statsitem.TrailingMinute).Value(), name)
	}
}

func TestLargeSumsPrintWithTheirDecimals(t *testing.T) {
	r := start(t, noon)
	cost := r.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
	cost.AddFloat(6e12, "a")
	cost.AddFloat(6e12, "a")
	cost.Item("b").Add(1e13)
	r.run(time.Minute)
	require.Len(t, r.log.lines("[COST] [a]", "SUM: 12000000000000.000000 "), 1)
	require.Len(t, r.log.lines("[COST] [b]", "SUM: 10000000000000.000000 "), 1)
	require.Empty(t, levels(r.Manager, "STATROLL_OVERFLOW"))

	cost.AddFloat(-1, "a")
	text, err := json.Marshal(r.Read(manager.Query{Stats: []string{"COST"}}))
	require.NoError(t, err)
	var back statsset.Report
	require.NoError(t, json.Unmarshal(text, &back))
	added, subtracted := back.Stats[0].Total.Split()
	require.Equal(t, []float64{22e12 - 1, 22e12, 1}, []float64{back.Stats[0].Total.Value(), added.Value(), subtracted.Value()})
}

// Sums that leave 64 bits and come back are exact again, and so are the two parts of each.
func TestSumsAndTheirSplitAgreeWithBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	r := start(t, noon)
	require.NoError(t, r.Subscribe("period", func(context.Context, *statsset.Report) error { return nil }, manager.SubscribeOptions{Period: 3 * time.Second}))
	c := r.Counter("C", byTopic)
	type parts struct {
		sums  [3]big.Int // net, added, subtracted
		times [3]int64
	}
	want := map[string]*parts{"a": {}, "b": {}, "all": {}}
	for range 3000 {
		key, n, times := string(rune('a'+rng.IntN(2))), int64(rng.Uint64())>>(rng.IntN(4)*20), int64(1)
		if rng.IntN(5) == 0 {
			times = int64(rng.Uint64()) >> (25 + rng.IntN(39))
		}
		c.AddN(n, times, key)
		if rng.IntN(10) == 0 {
			r.pause(time.Duration(rng.IntN(40)) * time.Second)
		}
		for name, got := range map[string]statsitem.Summary{key: read(t, &c.Table, statsitem.SinceStart, key), "all": c.Total(statsitem.SinceStart)} {
			w := want[name]
			added, subtracted := got.Split()
			for i, s := range []statsitem.Summary{got, added, subtracted} {
				sum := &w.sums[i]
				if part := big.NewInt(n); i == 0 {
					sum.Add(sum, part)
				} else if n < 0 == (i == 2) {
					sum.Add(sum, part.Abs(part))
				}
				w.times[i] += [3]int64{times, max(times, 0), max(-times, 0)}[i]
				require.Equal(t, []any{sum.IsInt64(), w.times[i]}, []any{s.Whole(), s.Times()})
				if near, _ := sum.Float64(); sum.IsInt64() {
					require.Equal(t, sum.Int64(), s.Sum())
				} else {
					require.InEpsilon(t, near, s.Value(), 1e-15)
				}
			}
		}
	}
}

func TestRefundLeavesWhatWasAdded(t *testing.T) {
	r := start(t, noon)
	paid := r.Counter("PAID", statsset.Options{Labels: []string{"tenant", "plan"}, Decimals: 2})
	paid.Add(1000, "a", "free")
	paid.Add(5, "b", "free")
	paid.Add(-1, "a", "free")
	for range 3 { // in the cell, in the rings, and asleep
		stat := r.Read(manager.Query{Stats: []string{"PAID"}, By: []string{"plan"}}).Stats[0]
		for _, s := range []statsitem.Summary{stat.Total, stat.Rows[0].Summary} {
			added, subtracted := s.Split()
			require.Equal(t, []float64{1004, 1005, 1}, []float64{s.Value(), added.Value(), subtracted.Value()})
			require.False(t, s.HasRange() || s.HasSpread())
		}
		r.run(2 * time.Minute)
	}
	require.True(t, paid.Delete("a", "free"))
	added, _ := paid.Total(statsitem.SinceStart).Split()
	require.EqualValues(t, 1005, added.Value())

	fresh := make([]*statsitem.Counter, 101)
	for i := range fresh {
		fresh[i] = paid.Item(strconv.Itoa(i), "free")
	}
	require.Zero(t, testing.AllocsPerRun(100, func() { fresh[0].AddFloat(-0.125); fresh[0].Add(-7); fresh = fresh[1:] }))
}

func TestSmallAmountsAddUp(t *testing.T) {
	r := start(t, noon)
	cost := r.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 2})
	h := cost.Item("b")
	for range 100_000 {
		cost.AddFloat(0.0004, "a")
		h.AddFloat(0.006)
		cost.AddFloat(-0.0001, "c")
		cost.AddFloat(123456.78, "d")
	}
	for range 3 {
		cost.AddFloat(1.0/3, "e")
		cost.AddFloat(2.0/3, "f")
	}
	require.Equal(t, map[string]float64{"a": 40, "b": 600, "c": -10, "d": 12345678000, "e": 1, "f": 2}, levels(r.Manager, "COST"))
}

func TestFractionsOfManyKeysAddUp(t *testing.T) {
	statstest.OneWriter(t)
	for _, d := range []time.Duration{400 * time.Millisecond, 600 * time.Millisecond} {
		r := start(t, noon)
		kept := r.Counter("KEPT", statsset.Options{Labels: []string{"client"}, Unit: "s", SumLine: true})
		evicted := r.Counter("EVICTED", statsset.Options{Labels: []string{"client"}, Unit: "s", SumLine: true, MaxKeys: 10})
		for i := range 10_000 {
			key := strconv.Itoa(i)
			kept.AddDuration(d, key)
			evicted.AddDuration(d, key)
			evicted.Retire(key)
		}
		want := int64(10_000 * d / time.Second)
		require.Equal(t, []int64{want, want}, []int64{kept.Total(statsitem.SinceStart).Sum(), evicted.Total(statsitem.SinceStart).Sum()})
		r.close()
		r.log.requireAddsUp(t, "KEPT", want)
		r.log.requireAddsUp(t, "EVICTED", want)
	}
}

func TestRoundingKeepsEachKeyWithinAUnit(t *testing.T) {
	for writers, slack := range map[int]float64{1: 2, 4: 8} {
		c := start(t, noon).Counter("C", byTopic)
		truth := make([][50]float64, writers)
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(w), 1))
				for range 20_000 {
					key := rng.IntN(len(truth[w]))
					v := rng.Float64() * float64(key) / 20
					c.AddFloat(v, strconv.Itoa(key))
					truth[w][key] += v
				}
			})
		}
		wg.Wait()
		var total float64
		for key := range truth[0] {
			var want float64
			for w := range truth {
				want += truth[w][key]
			}
			require.InDelta(t, want, read(t, &c.Table, statsitem.SinceStart, strconv.Itoa(key)).Value(), 1)
			total += want
		}
		require.InDelta(t, total, c.Total(statsitem.SinceStart).Value(), slack)
	}
}
