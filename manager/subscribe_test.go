package manager_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// keep subscribes and gathers the reports, to be read once the manager is idle.
func keep(t *testing.T, m *manager.Manager, opts manager.SubscribeOptions) *[]*statsset.Report {
	t.Helper()
	reports := new([]*statsset.Report)
	require.NoError(t, m.Subscribe("keep", func(_ context.Context, r *statsset.Report) error {
		*reports = append(*reports, r)
		return nil
	}, opts))
	return reports
}

func TestPeriodsEachHoldTheirOwnSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		puts, rt := m.Counter("PUTS", byTopic), m.Distribution("RT", byTopic)
		began, kept := time.Now(), map[time.Duration]*[]*statsset.Report{}
		for _, seconds := range []time.Duration{5, 7, 60} {
			kept[seconds*time.Second] = keep(t, m, manager.SubscribeOptions{Period: seconds * time.Second})
		}
		sleep(time.Second / 2)
		for i := range 500 {
			puts.Add(3, "orders")
			rt.Observe(float64(i), "orders")
			sleep(time.Second)
		}
		require.Len(t, statstest.History(m, puts.Name(), manager.Query{Window: statsitem.TrailingMinute}, "orders"), 6, "the rings keep their slots")
		require.NoError(t, m.Close(t.Context()))

		log.requireAddsUp(t, "PUTS", 1500)
		for period, reports := range kept {
			var sum int64
			for i, r := range *reports {
				sum += r.Stat("PUTS").Total.Sum()
				if i == 0 || i == len(*reports)-1 {
					continue
				}
				require.Equal(t, []time.Duration{period, period, period}, []time.Duration{r.Length, r.Elapsed, r.End.Sub(r.Start)})
				require.Zero(t, r.End.Unix()%int64(period.Seconds()))
				require.Equal(t, 3.0, r.Stat("PUTS").Rows[0].TPS())
				row := r.Stat("RT").Rows[0]
				require.Equal(t, []float64{r.Start.Sub(began).Seconds(), r.End.Sub(began).Seconds() - 1}, []float64{row.Min(), row.Max()})
			}
			require.EqualValues(t, 1500, sum, period)
		}
	})
}

func TestLatePeriodStartsEmptyAndGoesQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		rt := m.Distribution("RT", byTopic)
		rt.Observe(900, "orders")
		sleep(12 * time.Second)
		reports := keep(t, m, manager.SubscribeOptions{Period: 5 * time.Second})
		rt.Observe(1, "orders")
		sleep(time.Minute)
		require.Equal(t, 1.0, (*reports)[0].Stat("RT").Rows[0].Max())
		require.Zero(t, (*reports)[1].Stat("RT").Rows[0].Times())
		require.Empty(t, (*reports)[2].Stat("RT").Rows)
		require.Len(t, log.lines("[RT]", "TIMES: 2", "MAX: 900.00"), 1)
	})
}

func TestFilters(t *testing.T) {
	r := start(t, noon)
	for _, name := range []string{"__ack-count", "backlog", "emit"} {
		r.Counter(name, byTopic).Inc("k")
	}
	allowed := keep(t, r.Manager, manager.SubscribeOptions{Allow: []string{"ack", "^nothing$"}})
	denied := keep(t, r.Manager, manager.SubscribeOptions{Deny: []string{"ack", "^STATROLL_"}})
	r.run(time.Minute)
	names := func(r *statsset.Report) (names []string) {
		for _, stat := range r.Stats {
			names = append(names, stat.Name)
		}
		return names
	}
	require.Equal(t, []string{"__ack-count", "backlog"}, names((*allowed)[0]))
	require.Equal(t, []string{"emit"}, names((*denied)[0]))
}

func TestWorkersAndCleanup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		var busy, most, done atomic.Int32
		failure := errors.New("no")
		var doneAtCleanup []int32
		require.NoError(t, m.Subscribe("slow", func(context.Context, *statsset.Report) error {
			most.Store(max(most.Load(), busy.Add(1)))
			time.Sleep(3500 * time.Millisecond)
			busy.Add(-1)
			done.Add(1)
			return nil
		}, manager.SubscribeOptions{Period: time.Second, Workers: 3, Cleanup: func() error {
			doneAtCleanup = append(doneAtCleanup, done.Load())
			return failure
		}}))
		sleep(20 * time.Second)
		require.ErrorIs(t, m.Close(t.Context()), failure)
		require.ErrorIs(t, m.Close(t.Context()), failure)
		require.EqualValues(t, 3, most.Load())
		require.Equal(t, []int32{21}, doneAtCleanup)
	})
}

func TestCloseFromCallbacks(t *testing.T) {
	for _, from := range []string{"consumer", "poll", "both consumers"} {
		synctest.Test(t, func(t *testing.T) {
			m, log := live(t, manager.Options{})
			m.Counter("PUTS", byTopic).Add(7, "orders")
			results := make(chan error, 10)
			closer := func(ctx context.Context, _ *statsset.Report) error { results <- m.Close(ctx); return nil }
			switch from {
			case "poll":
				require.NoError(t, m.Poll("p", func(ctx context.Context, _ *manager.Batch) error { return closer(ctx, nil) }, manager.PollOptions{}))
			case "both consumers":
				require.NoError(t, m.Subscribe("b", closer, manager.SubscribeOptions{}))
				fallthrough
			default:
				require.NoError(t, m.Subscribe("a", closer, manager.SubscribeOptions{}))
			}
			sleep(90 * time.Second)
			require.NotEmpty(t, results)
			for len(results) > 0 {
				require.NoError(t, <-results)
			}
			log.requireAddsUp(t, "PUTS", 7)
			require.ErrorIs(t, m.Subscribe("late", closer, manager.SubscribeOptions{}), manager.ErrClosed)
		})
	}
}

func TestCloseWithoutStartLosesNothing(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, new(buffer))
	r.Counter("PUTS", byTopic).Add(7, "orders")
	keep(t, r.Manager, manager.SubscribeOptions{Period: time.Second})
	require.NoError(t, r.Poll("never", func(context.Context, *manager.Batch) error { panic("called") }, manager.PollOptions{}))
	r.pause(time.Minute)
	r.close()
	require.Empty(t, r.warnings.lines())
	r.log.requireAddsUp(t, "PUTS", 7)
}

type stuckWriter chan struct{}

func (w stuckWriter) Write(p []byte) (int, error) { <-w; return len(p), nil }

func TestStuckLoggerDelaysNoTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(stuckWriter)
		m, err := manager.New(manager.Options{Logger: slog.New(slog.NewTextHandler(stuck, nil))})
		require.NoError(t, err)
		m.Start()
		m.Counter("PUTS", byTopic).Inc()
		sleep(time.Minute)
		require.EqualValues(t, 6, own(m, "STATROLL_TICKS", "sampler"))
		close(stuck)
		require.NoError(t, m.Close(t.Context()))
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, tick := range []time.Duration{-time.Second, 7 * time.Second, 2 * time.Minute, time.Microsecond} {
		_, err := manager.New(manager.Options{Tick: tick})
		require.ErrorContains(t, err, "Tick")
	}
	r := start(t, noon)
	nothing := func(context.Context, *statsset.Report) error { return nil }
	for want, opts := range map[string]manager.SubscribeOptions{
		"Period":         {Period: 1500 * time.Millisecond},
		"Allow and Deny": {Allow: []string{"a"}, Deny: []string{"b"}},
		"(?=":            {Deny: []string{"(?=a)"}},
		"QueueSize":      {QueueSize: -1},
		"Workers":        {Workers: -1},
	} {
		require.ErrorContains(t, r.Subscribe("s", nothing, opts), want)
	}
	require.ErrorContains(t, r.Subscribe("s", nil, manager.SubscribeOptions{}), "nil")
	require.ErrorContains(t, r.Poll("p", nil, manager.PollOptions{}), "nil")
	require.ErrorContains(t, r.Poll("p", func(context.Context, *manager.Batch) error { return nil },
		manager.PollOptions{Period: time.Millisecond}), "Period")
}

func TestSmallestQueueHoldsMidnight(t *testing.T) {
	r := start(t, noon.Add(12*time.Hour-time.Minute))
	reports := keep(t, r.Manager, manager.SubscribeOptions{QueueSize: 1})
	r.run(time.Minute)
	require.Len(t, *reports, 3)
}

func TestDayPeriodFollowsTheCalendar(t *testing.T) {
	r := start(t, time.Date(2026, 3, 8, 0, 0, 0, 0, zone(t, "America/New_York")))
	reports := keep(t, r.Manager, manager.SubscribeOptions{Period: 24 * time.Hour})
	r.runBy(23*time.Hour, time.Hour)
	require.Equal(t, 23*time.Hour, (*reports)[0].Length)
	require.False(t, (*reports)[0].Partial)
}

func TestSyncFromTwoConsumers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		var returned atomic.Int32
		for _, name := range []string{"a", "b"} {
			require.NoError(t, m.Subscribe(name, func(ctx context.Context, _ *statsset.Report) error {
				defer returned.Add(1)
				time.Sleep(time.Second)
				return m.Sync(ctx)
			}, manager.SubscribeOptions{}))
		}
		sleep(65 * time.Second)
		require.EqualValues(t, 2, returned.Load())
	})
}

func TestDeleteSparesTheEnginesOwnStats(t *testing.T) {
	r := start(t, noon)
	require.NoError(t, r.Subscribe("billing", func(context.Context, *statsset.Report) error { return errors.New("no") }, manager.SubscribeOptions{}))
	r.run(time.Minute)
	require.Zero(t, r.Delete("consumer", "billing"))
	require.EqualValues(t, 1, own(r.Manager, "STATROLL_CONSUMER_FAULTS", "billing@error"))
}
