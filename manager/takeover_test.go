package manager_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// together lets the same time pass for several processes.
func together(d time.Duration, processes ...*rig) {
	for ; d > 0; d -= 5 * time.Second {
		for _, r := range processes {
			r.pause(min(d, 5*time.Second))
		}
	}
}

func TestOverlappingRestartGivesOneHourAndOneDay(t *testing.T) {
	h, opts := newHost(t), statsset.Options{Labels: byTopic.Labels, KeepMinutes: 60}
	old := h.start(noon)
	old.Counter("PUTS", opts).Add(1000, "orders")
	old.Counter("UNDECLARED", opts).Add(5, "orders")
	old.Distribution("RT", byTopic).Observe(10, "orders")
	old.runBy(90*time.Minute, time.Minute)

	r := h.start(old.Now())
	puts, rt, depth := r.Counter("PUTS", opts), r.Distribution("RT", byTopic), r.Gauge("DEPTH", byTopic)
	depth.Set(3, "orders")
	for range 3 {
		old.Counter("PUTS", opts).Add(100, "orders")
		puts.Add(1, "orders")
		together(25*time.Second, old, r)
	}
	rt.Observe(900, "orders")
	old.close()
	r.run(45 * time.Second)

	for window, want := range map[statsitem.Window]int64{
		statsitem.SinceStart: 3, statsitem.ThisHour: 303, statsitem.LastHour: 1000, statsitem.ThisDay: 1303,
		statsitem.TrailingHour: 303, statsitem.TrailingDay: 1303,
	} {
		require.Equal(t, want, read(t, &puts.Table, window, "orders").Sum(), window)
		require.Equal(t, want, puts.Total(window).Sum(), window)
	}
	minutes, _ := puts.ReadMinutes(5, "orders")
	require.Equal(t, []any{int64(303), 5 * time.Minute}, []any{minutes.Sum(), minutes.Elapsed()})
	levels := r.Read(manager.Query{Window: statsitem.TrailingDay, Stats: []string{"DEPTH"}, Keys: []string{"orders"}, History: true})
	require.Len(t, levels.Stats[0].Histories[0], 1, "the gauge claims no level for the hour before it was set")

	r.runBy(11*time.Hour, time.Hour)
	require.Equal(t, []string{
		"2026-03-01 13:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 1000 TPS: 0.28 AVGPT: 1000.00",
		"2026-03-01 14:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 303 TPS: 0.08 AVGPT: 50.50",
		"2026-03-01 15:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 0 TPS: 0.00 AVGPT: 0.00",
	}, h.log.lines("- [PUTS]", "One Hour"))
	require.Equal(t, []string{
		"2026-03-02 00:00:00 INFO - [RT] [orders] Stats In One Day, TIMES: 2 AVGRT: 455.00 P50: 10.00 P99: 900.00 P999: 900.00 MAX: 900.00 SPAN: 43200s",
	}, h.log.lines("- [RT]", "One Day"))
	h.log.requireAddsUp(t, "PUTS", 1303)
	h.log.requireAddsUp(t, "UNDECLARED", 5)
	require.Empty(t, r.warnings.lines())
}

func TestOverlappingRestartsAddUp(t *testing.T) {
	times := []time.Duration{0, 3 * time.Second, 10 * time.Second, 47 * time.Second, 2 * time.Minute}
	for seed := range uint64(6) {
		rng, h := rand.New(rand.NewPCG(seed, 9)), newHost(t)
		var sum, observed int64
		// Each process has a cap of its own, and some have other labels.
		options := map[*rig]statsset.Options{}
		work := func(processes ...*rig) {
			for _, r := range processes {
				if _, ok := options[r]; !ok {
					options[r] = statsset.Options{Labels: []string{"topic", []string{"group", "group", "queue"}[rng.IntN(3)]}, MaxKeys: 2 + rng.IntN(6)}
				}
				for range rng.IntN(8) {
					n, topic, group := rng.Int64N(1000), strconv.Itoa(rng.IntN(6)), strconv.Itoa(rng.IntN(2))
					r.Counter("C", options[r]).Add(n, topic, group)
					r.Distribution("D", options[r]).Observe(float64(n), topic, group)
					sum, observed = sum+n, observed+1
				}
			}
			together(times[rng.IntN(len(times))], processes...)
		}
		old := h.start(noon.Add(9 * time.Hour))
		for range 12 {
			// Most overlaps cross the end of an hour, or come close.
			old.runBy(old.Now().Truncate(time.Hour).Add(time.Hour-times[rng.IntN(len(times))]).Sub(old.Now()), time.Hour)
			work(old)
			r := h.start(old.Now())
			work(old, r)
			if work(r, old); rng.IntN(4) == 0 {
				old, r = r, old // the deploy is rolled back
			}
			old.close()
			old = r
			work(old)
		}
		old.close()
		h.start(old.Now().Add(48 * time.Hour)).close()
		h.log.requireAddsUp(t, "C", sum)
		h.log.requireAddsUp(t, "D", observed)
	}
}

func TestTakingOverSendsWhatTheOldProcessCouldNot(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	old := h.unsubscribed(noon.Add(24 * time.Hour))
	old.Start()
	r := h.start(old.Now())
	together(5*time.Minute, old, r)
	require.Len(t, r.warnings.lines("another process still has the history file"), 1)
	old.close()
	r.close()
	require.Equal(t, firstRunsLines, h.log.lines("- [PUTS]", "SUM: 100"))
}

func TestTakingOverAFullSetKeepsItsLargestKeys(t *testing.T) {
	h, opts := newHost(t), statsset.Options{Labels: byTopic.Labels, MaxKeys: 3, HotKeys: -1}
	old := h.start(noon)
	for topic, n := range map[string]int64{"a": 1, "b": 20, "c": 300} {
		old.Counter("PUTS", opts).Add(n, topic)
	}
	r := h.start(noon)
	r.Counter("PUTS", opts).Add(4000, "new")
	old.close()
	r.runBy(time.Hour, 10*time.Minute)
	for key, want := range map[string]int64{"[(other)]": 1, "[b]": 20, "[c]": 300, "[new]": 4000} {
		require.Equal(t, want, h.log.sum(t, "- [PUTS] "+key, "One Hour"), key)
	}
}

func TestTakingOverBesideWritersAndReaders(t *testing.T) {
	h, opts := newHost(t), statsset.Options{Labels: []string{"topic", "group"}, MaxKeys: 200}
	old := h.start(noon)
	for key := range 1000 {
		old.Counter("PUTS", opts).Inc(strconv.Itoa(key), strconv.Itoa(key%3))
	}
	r := h.start(noon)
	old.close()
	var stop atomic.Bool
	var written atomic.Int64
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				topic := strconv.Itoa(i % 500)
				r.Counter("PUTS", opts).Inc(topic, strconv.Itoa(i%3))
				if written.Add(1); i%7 == 0 {
					r.Retire("topic", topic)
					r.Read(manager.Query{Window: statsitem.ThisDay, NoRows: true})
				}
			}
		})
	}
	for written.Load() == 0 {
		runtime.Gosched()
	}
	r.run(10 * time.Second)
	stop.Store(true)
	workers.Wait()
	r.close()
	h.start(noon.Add(24 * time.Hour)).close()
	h.log.requireAddsUp(t, "PUTS", 1000+written.Load())
}

func TestTakingOverADamagedFile(t *testing.T) {
	h := newHost(t)
	old, r := h.start(noon), h.start(noon)
	r.Counter("PUTS", byTopic).Add(7, "orders")
	old.close()
	h.write(h.read()[:30])
	r.close()
	require.FileExists(t, h.path+".corrupt-1")
	h.start(noon.Add(24 * time.Hour)).close()
	h.log.requireAddsUp(t, "PUTS", 7)
}
