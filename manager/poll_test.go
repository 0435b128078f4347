package manager_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func levels(m *manager.Manager, stat string) map[string]float64 {
	out := map[string]float64{}
	for _, row := range m.Read(manager.Query{}).Stat(stat).Rows {
		out[row.Key] = row.Value()
	}
	return out
}

func TestEachBatchReplacesTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		slots := m.Gauge("slots", statsset.Options{Labels: []string{"supervisor"}, MaxKeys: 2})
		sleep(2 * time.Second)
		var follows atomic.Bool
		var seconds []int
		require.NoError(t, m.Poll("summary", func(_ context.Context, b *manager.Batch) error {
			seconds = append(seconds, b.Time().Second())
			b.Set(slots, 10, "a")
			b.SetFloat(slots, 20, []string{"b", "c"}[len(seconds)%2])
			return nil
		}, manager.PollOptions{Leader: func() bool { return !follows.Load() }}))

		synctest.Wait()
		require.Equal(t, map[string]float64{"a": 10, "c": 20}, levels(m, "slots"))
		total := slots.Total(statsitem.SinceStart)
		require.Equal(t, []float64{2, 10, 20, 15, 5, 10},
			[]float64{float64(total.Times()), total.Min(), total.Max(), total.Avg(), total.StdDev(), total.Quantile(0.5)})
		sleep(3 * time.Second)
		require.Equal(t, map[string]float64{"a": 10, "b": 20}, levels(m, "slots"))
		follows.Store(true)
		sleep(10 * time.Second)
		require.Empty(t, levels(m, "slots"))
		follows.Store(false)
		sleep(5 * time.Second)
		require.Len(t, levels(m, "slots"), 2)
		require.Equal(t, []int{2, 5, 20}, seconds)
	})
}

func TestFaultyPollsAreCountedAndDelayNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		g := m.Gauge("G", byTopic)
		var follows atomic.Bool
		for name, fault := range map[string]func(context.Context){
			"hangs":  func(ctx context.Context) { <-ctx.Done() },
			"panics": func(context.Context) { panic("boom") },
			"fails":  func(context.Context) {},
		} {
			calls := int64(0)
			require.NoError(t, m.Poll(name, func(ctx context.Context, b *manager.Batch) error {
				calls++
				if b.Set(g, calls, name); calls == 1 {
					return nil
				}
				fault(ctx)
				return errors.New("no")
			}, manager.PollOptions{Leader: func() bool { return !follows.Load() }}))
		}
		sleep(time.Minute)
		require.Len(t, log.lines("[STATROLL_TICKS]", "SUM: 6 "), 1)
		require.Equal(t, map[string]float64{"hangs@slow": 11, "panics@panic": 12, "fails@error": 12}, levels(m, "STATROLL_POLL_FAULTS"))
		require.Equal(t, map[string]float64{"hangs": 1, "panics": 1, "fails": 1}, levels(m, "G"))
		require.Equal(t, 50*time.Second, read(t, &g.Table, statsitem.SinceStart, "fails").Age())
		follows.Store(true)
		sleep(5 * time.Second)
		require.Empty(t, levels(m, "G"), "a follower has no rows, even while its poll hangs")
		require.NoError(t, m.Close(t.Context()))
	})
}

func TestLevelsOfAFailingPollGoAfterAMinute(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m, log := live(t, manager.Options{})
			g, began := m.Gauge("G", byTopic), time.Now()
			require.NoError(t, m.Poll("store", func(_ context.Context, b *manager.Batch) error {
				b.Set(g, 7, "orders")
				if ran := time.Since(began); ran < 6*time.Minute || ran > 3*time.Hour {
					return nil
				} else if hangs {
					time.Sleep(3*time.Hour - ran)
				}
				return errors.New("the store is down")
			}, manager.PollOptions{}))
			sleep(6*time.Minute + 55*time.Second)
			require.Equal(t, 1, g.Len())
			sleep(5 * time.Second)
			require.Zero(t, g.Len())
			sleep(3 * time.Hour)
			require.Equal(t, []string{
				"2000-01-01 00:05:00 INFO - [G] [orders] Stats Every 5 Minutes, Value: 7",
				"2000-01-01 03:05:00 INFO - [G] [orders] Stats Every 5 Minutes, Value: 7",
			}, log.lines("- [G]"))
		})
	}
}

func TestReadsNeverSeeHalfABatch(t *testing.T) {
	r := start(t, noon)
	a, b := r.Gauge("A", byTopic), r.Gauge("B", byTopic)
	require.NoError(t, r.Poll("pair", func(_ context.Context, batch *manager.Batch) error {
		key := batch.Time().Format(time.TimeOnly)
		batch.Set(a, batch.Time().Unix(), key)
		batch.Set(b, batch.Time().Unix(), key)
		return nil
	}, manager.PollOptions{Period: time.Second}))
	r.pause(0)
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 2000 {
			r.clock.move(time.Second, time.Second)
			_ = r.Sync(context.Background())
		}
	}()
	for !done.Load() {
		report := r.Read(manager.Query{Stats: []string{"A", "B"}})
		require.Len(t, report.Stats[0].Rows, 1)
		require.Equal(t, report.Stats[0].Rows[0].Sum(), report.Stats[1].Rows[0].Sum())
	}
}
