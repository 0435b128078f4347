package manager_test

import (
	"context"
	"math"
	"math/rand/v2"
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

func TestFloatTotalDoesNotFallAtATick(t *testing.T) {
	r := start(t, noon)
	rt := r.Distribution("RT", byTopic)
	rt.Observe(0.1, "a")
	r.run(10 * time.Second)
	rt.Observe(0.2, "a")
	rt.Observe(0.3, "b")
	before := rt.Total(statsitem.SinceStart).Value()
	r.run(10 * time.Second)
	require.Equal(t, before, rt.Total(statsitem.SinceStart).Value())
}

func TestFloatSumsNeverFall(t *testing.T) {
	statstest.OneWriter(t)
	r := newRig(t, noon, manager.Options{}, nil)
	require.NoError(t, r.Subscribe("period", new(tally).consume, manager.SubscribeOptions{Period: 3 * time.Second}))
	r.Start()
	rt, rng := r.Distribution("RT", byTopic), rand.New(rand.NewPCG(1, 2))
	seen := map[string]float64{}
	for range statstest.Size(3000, 300) {
		switch key := strconv.Itoa(rng.IntN(6)); rng.IntN(20) {
		case 0, 1, 2, 3:
			r.pause(time.Second)
		case 4:
			rt.Delete(key)
			delete(seen, key+"since_start")
			delete(seen, key+"this_day")
		default:
			for range 1 + rng.IntN(2)*rng.IntN(80) {
				rt.Observe(rng.Float64()*math.Pow10(-rng.IntN(20)), key)
			}
		}
		for _, w := range []statsitem.Window{statsitem.SinceStart, statsitem.ThisDay} {
			stat := r.Read(manager.Query{Window: w, Stats: []string{"RT"}}).Stats[0]
			for _, row := range append(stat.Rows, statsset.Row{Key: "all", Summary: stat.Total}) {
				name := row.Key + w.String()
				require.GreaterOrEqual(t, row.Value(), seen[name], name)
				seen[name] = row.Value()
			}
		}
	}
}

func TestNegativeDurationCountsAsZero(t *testing.T) {
	rt := start(t, noon).Distribution("RT", statsset.Options{Unit: "ms"})
	for _, observe := range []func(time.Duration){func(d time.Duration) { rt.ObserveDuration(d) }, rt.Item().ObserveDuration} {
		for _, ms := range []time.Duration{10, 10, -5000} {
			observe(ms * time.Millisecond)
		}
		s := read(t, &rt.Table, statsitem.ThisMinute)
		require.Equal(t, []float64{20.0 / 3, 0}, []float64{s.Avg(), s.Min()})
	}
}

func TestLevelLeftByAddDoesNotExpire(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}, IdleAfter: time.Minute})
	g.Add(12, "up")
	g.Add(-3, "down")
	g.Add(1, "even")
	g.Add(-1, "even")
	g.Set(9, "set")
	r.run(10 * time.Minute)
	g.Add(-5, "up")
	require.Equal(t, map[string]float64{"up": 7, "down": -3}, levels(r.Manager, "G"))
}

func TestBalancedAddsEndAtZero(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}, MaxKeys: 2})
	g.Set(1, "first")
	g.Add(2, "deleted")
	held := g.Item("dropped")
	held.Add(1)
	g.Add(1, "dropped")
	g.Delete("first")
	g.Delete("deleted")

	g.Add(-1, "deleted")
	require.Zero(t, g.Len(), "a late decrement does not bring a key back")
	g.Add(-1, "other")
	held.Add(1)
	for range 3 {
		held.Add(-1)
	}
	require.Equal(t, map[string]float64{"dropped": 0, "other": -1, statsset.OverflowKey: 0}, levels(r.Manager, "G"))
	held.Add(-1)
	require.Equal(t, map[string]float64{"dropped": -1, "other": -1, statsset.OverflowKey: 0}, levels(r.Manager, "G"), "nothing is offset twice")
}

func TestBalancedAddsEndAtZeroUnderRaces(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}, MaxKeys: 2})
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			h := g.Item("0")
			for i := range 5000 {
				key := strconv.Itoa((w + i) % 3)
				g.Add(1, key)
				h.Add(2)
				if i%7 == 0 {
					g.Delete(strconv.Itoa(i % 3))
				}
				g.Add(-1, key)
				h.Add(-2)
			}
		})
	}
	r.run(time.Hour)
	writers.Wait()
	for key, level := range levels(r.Manager, "G") {
		require.Zero(t, level, key)
	}
}

func TestRememberedAddsHaveABound(t *testing.T) {
	statstest.OneWriter(t)
	const kept = 1 << 15
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}, MaxKeys: 2})
	for i := range 2*kept + 1 {
		g.Add(1, strconv.Itoa(i))
		g.Delete(strconv.Itoa(i))
	}
	require.EqualValues(t, kept, own(r.Manager, "STATROLL_OVERFLOW", "G@forgotten"))
	g.Add(-1, "0")
	g.Add(-1, strconv.Itoa(kept))
	require.Equal(t, map[string]float64{"0": -1}, levels(r.Manager, "G"))
}

func TestReplayedHourKeepsAnEvictedKeysCounts(t *testing.T) {
	h, opts := newHost(t), statsset.Options{Labels: []string{"topic"}, MaxKeys: 1}
	r := newRig(t, noon.Add(59*time.Minute), manager.Options{HistoryFile: h.path}, nil)
	stuck := make(chan struct{})
	defer close(stuck)
	require.NoError(t, r.Subscribe("log", func(context.Context, *statsset.Report) error { <-stuck; return nil }, manager.SubscribeOptions{}))
	r.Start()
	puts := r.Counter("PUTS", opts)
	puts.Add(100, "a")
	for tick := range 12 {
		if tick == 8 {
			puts.Retire("a")
			puts.Inc("b")
		}
		r.clock.move(10*time.Second, 10*time.Second)
		manager.StepAndWaitFor(r.Manager, "")
	}
	next := h.crash()
	next.start(noon.Add(62 * time.Minute)).close()
	require.EqualValues(t, 100, next.log.sum(t, "13:00:00", "- [PUTS]", "One Hour"))
}

func TestNegativeOverflowDoesNotKeepABusyKeyOut(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1, HotKeys: 1})
	puts.Inc("first")
	puts.Add(-1e6, "refund")
	for range 1000 {
		puts.Inc("busy")
	}
	require.Equal(t, []string{"busy"}, puts.HotKeys())
}
