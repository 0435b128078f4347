package manager_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// disk is a log that can run out of room.
type disk struct {
	*buffer
	limited atomic.Bool
	room    atomic.Int64
}

func (d *disk) fill(room int64) { d.room.Store(room); d.limited.Store(true) }
func (d *disk) free()           { d.limited.Store(false) }

// Write keeps only whole lines, as a statslog.File does.
func (d *disk) Write(p []byte) (int, error) {
	if !d.limited.Load() || d.room.Add(-int64(len(p))) >= 0 {
		return d.buffer.Write(p)
	}
	fits := p[:d.room.Swap(0)+int64(len(p))]
	n, _ := d.buffer.Write(fits[:strings.LastIndexByte(string(fits), '\n')+1])
	return n, syscall.ENOSPC
}

// stalled subscribes a log whose consumer blocks until release is called.
func stalled(t *testing.T, m *manager.Manager, opts manager.SubscribeOptions) (log *buffer, release func()) {
	log, released := new(buffer), make(chan struct{})
	printLines := statslog.Consumer(log, statslog.Options{})
	require.NoError(t, m.Subscribe("stalled", func(ctx context.Context, r *statsset.Report) error {
		<-released
		return printLines(ctx, r)
	}, opts))
	return log, func() { close(released); synctest.Wait() }
}

func TestStalledLogMergesItsMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		log, release := stalled(t, m, manager.SubscribeOptions{})
		for i := range 30 {
			m.Counter("PUTS", byTopic).Add(100, strconv.Itoa(min(i, 2)))
			m.Distribution("RT", byTopic).Observe(float64(i), "orders")
			sleep(time.Minute)
		}
		release()
		require.NoError(t, m.Close(t.Context()))
		log.requireAddsUp(t, "PUTS", 3000)
		require.Equal(t, []string{
			"2000-01-01 00:15:00 INFO - [PUTS] [0] Stats In One Minute, SUM: 0 TPS: 0.00 AVGPT: 0.00 SPAN: 840s",
			"2000-01-01 00:15:00 INFO - [PUTS] [1] Stats In One Minute, SUM: 100 TPS: 0.12 AVGPT: 100.00 SPAN: 840s",
			"2000-01-01 00:15:00 INFO - [PUTS] [2] Stats In One Minute, SUM: 1300 TPS: 1.55 AVGPT: 100.00 SPAN: 840s",
			"2000-01-01 00:15:00 INFO - [RT] [orders] Stats In One Minute, TIMES: 14 AVGRT: 7.50 P50: 7.00 P99: 14.00 P999: 14.00 MAX: 14.00 SPAN: 840s",
		}, append(log.lines("- [PUTS]", "840s"), log.lines("- [RT]", "840s")...))
		require.EqualValues(t, 13, log.sum(t, "[stalled@merged]", "One Minute"))
		require.Empty(t, log.lines("- [STATROLL_CONSUMER_FAULTS]"))
	})
}

func TestFullQueueKeepsHoursApartAsLongAsItCan(t *testing.T) {
	for stall, want := range map[time.Duration]string{
		150 * time.Minute: "minute 00:00-00:01, minute 00:01-01:00, hour 00:00-01:00, minute 01:00-02:00, hour 01:00-02:00, minute 02:00-02:30",
		5 * time.Hour:     "minute 00:00-00:01, hour 00:00-02:00, hour 02:00-03:00, hour 03:00-04:00, minute 00:01-05:00, hour 04:00-05:00",
	} {
		synctest.Test(t, func(t *testing.T) {
			m, _ := live(t, manager.Options{})
			release := make(chan struct{})
			var got []string
			require.NoError(t, m.Subscribe("slow", func(_ context.Context, r *statsset.Report) error {
				<-release
				got = append(got, strings.TrimPrefix(r.Window.String(), "last_")+r.Start.Format(" 15:04")+r.End.Format("-15:04"))
				return nil
			}, manager.SubscribeOptions{QueueSize: 5}))
			sleep(stall)
			close(release)
			synctest.Wait()
			require.Equal(t, want, strings.Join(got, ", "))
		})
	}
}

func TestMergedRowsAreBoundedAndAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		log, release := stalled(t, m, manager.SubscribeOptions{Period: 10 * time.Second, QueueSize: 1})
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic.Labels, MaxKeys: 4, HotKeys: -1, IdleAfter: 10 * time.Second})
		for i := range 100 {
			puts.Add(7, strconv.Itoa(i))
			sleep(10 * time.Second)
		}
		release()
		require.EqualValues(t, 700, log.sum(t, "- [PUTS]"))
		require.Len(t, log.lines("- [PUTS]", "SPAN: 990s"), 9)
	})
}

func TestMergedGaugesKeepTheirPeaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		release, depth := make(chan struct{}), m.Gauge("DEPTH", byTopic)
		var merged *statsset.Stat
		require.NoError(t, m.Subscribe("stalled", func(_ context.Context, r *statsset.Report) error {
			<-release
			merged = r.Stat("DEPTH")
			return nil
		}, manager.SubscribeOptions{Period: time.Minute, QueueSize: 1}))
		for minute, level := range []int64{1, 9000, 2, 3, 4} {
			if depth.Set(level, "stays"); minute < 3 {
				depth.Set(level, "leaves")
			} else {
				m.Retire("topic", "leaves")
			}
			sleep(time.Minute)
		}
		close(release)
		synctest.Wait()
		var got []string
		for _, row := range slices.Concat(merged.Rows, merged.Retired) {
			got = append(got, fmt.Sprint(row.Key, " ", row.Value(), row.Max()))
		}
		require.Equal(t, []string{"stays 4 9000", "leaves 2 9000"}, got)
	})
}

func TestEveryDropIsInTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		log, release := stalled(t, m, manager.SubscribeOptions{Period: 5 * time.Second, DropOldest: true})
		sleep(30 * time.Minute)
		release()
		require.NoError(t, m.Close(t.Context()))
		require.EqualValues(t, 343, own(m, "STATROLL_CONSUMER_FAULTS", "stalled@dropped"))
		require.EqualValues(t, 343, log.sum(t, "[stalled@dropped]"))
	})
}

func TestDiskThatIsFullAcrossMidnight(t *testing.T) {
	for _, room := range []int64{0, 150} {
		r, log := newRig(t, noon.Add(12*time.Hour-7*time.Minute), manager.Options{}, nil), &disk{buffer: new(buffer)}
		require.NoError(t, r.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{}))
		r.Start()
		for minute := range 16 {
			if log.free(); minute >= 2 && minute < 12 {
				log.fill(room)
			}
			for key := range 10 {
				r.Counter("PUTS", byTopic).Add(5, strconv.Itoa(key))
			}
			r.run(time.Minute)
		}
		r.close()
		log.requireAddsUp(t, "PUTS", 800)
		require.Len(t, log.lines("- [PUTS]", "One Minute"), 160)
		require.Empty(t, log.lines("- [STATROLL_CONSUMER_FAULTS]"))
		require.Len(t, r.warnings.lines("a consumer failed", "no space left", "tried again"), 1)
	}
}

func TestHourThatWasHalfWrittenAtCloseIsFinishedByTheNextRun(t *testing.T) {
	h := newHost(t)
	r, log := h.unsubscribed(noon.Add(12*time.Hour-time.Minute)), &disk{buffer: h.log}
	printLines := statslog.Consumer(log, statslog.Options{})
	require.NoError(t, r.Subscribe("log", func(ctx context.Context, report *statsset.Report) error {
		if report.Window == statsitem.LastHour {
			log.fill(2000)
		}
		return printLines(ctx, report)
	}, manager.SubscribeOptions{}))
	r.Start()
	for key := range 100 {
		r.Counter("PUTS", byTopic).Add(8, strconv.Itoa(key))
	}
	r.run(2 * time.Minute)
	require.ErrorIs(t, r.Close(t.Context()), syscall.ENOSPC)
	require.NotEmpty(t, h.log.lines("- [PUTS]", "One Hour"))
	require.Less(t, h.log.sum(t, "- [PUTS]", "One Hour"), int64(800))

	h.start(r.Now()).close()
	h.log.requireAddsUp(t, "PUTS", 800)
}

func TestRestOfAReportMayBeInAnyOrder(t *testing.T) {
	h := newHost(t)
	r := h.unsubscribed(noon.Add(59 * time.Minute))
	require.NoError(t, r.Subscribe("log", func(_ context.Context, report *statsset.Report) error {
		if report.Window != statsitem.LastHour {
			return nil
		}
		rest, puts := *report, *report.Stat("PUTS")
		puts.Rows, puts.Keys = []statsset.Row{puts.Rows[2], puts.Rows[1]}, nil
		rest.Stats = []statsset.Stat{puts}
		return &manager.RetryError{Rest: &rest}
	}, manager.SubscribeOptions{}))
	r.Start()
	for topic, n := range map[string]int64{"a": 1, "b": 20, "c": 300} {
		r.Counter("PUTS", byTopic).Add(n, topic)
	}
	r.run(time.Minute)
	require.ErrorContains(t, r.Close(t.Context()), `"log" has not taken 1 of its reports`)
	h.start(r.Now()).close()
	require.EqualValues(t, 320, h.log.sum(t, "- [PUTS]", "One Hour"))
}

func TestRetryWaitsAsLongAsItIsAsked(t *testing.T) {
	r := start(t, noon)
	var calls []string
	note := func(what string) { calls = append(calls, r.Now().Format("04:05 ")+what) }
	require.NoError(t, r.Subscribe("remote", func(_ context.Context, report *statsset.Report) error {
		note(report.End.Format("report of 04:05"))
		resume := func(name string) *manager.RetryError {
			return &manager.RetryError{Resume: func(context.Context) error { note(name); return nil }}
		}
		switch len(calls) {
		case 1:
			return fmt.Errorf("posting: %w", &manager.RetryError{Err: errors.New("busy"), After: 2 * time.Minute})
		case 2:
			return errors.Join(resume("one half"), resume("the other"))
		case 5:
			return errors.New("refused")
		}
		return nil
	}, manager.SubscribeOptions{}))
	r.run(200 * time.Second)
	require.Equal(t, []string{
		"01:00 report of 01:00", "03:00 report of 01:00", "03:10 one half", "03:10 the other", "03:10 report of 02:00", "03:10 report of 03:00",
	}, calls)
	require.EqualValues(t, 2, own(r.Manager, "STATROLL_CONSUMER_DELAYS", "remote@retried"))
	require.EqualValues(t, 1, own(r.Manager, "STATROLL_CONSUMER_FAULTS", "remote@error"))
}

func TestCloseAndFlushCutAPauseShort(t *testing.T) {
	r, down, taken := start(t, noon), errors.New("down"), 0
	failures := 3
	require.NoError(t, r.Subscribe("remote", func(context.Context, *statsset.Report) error {
		if failures--; failures >= 0 {
			return &manager.RetryError{Err: down, After: time.Hour}
		}
		taken++
		return nil
	}, manager.SubscribeOptions{Period: time.Minute}))
	r.run(time.Minute)
	require.ErrorIs(t, r.Flush(t.Context(), "remote"), down)
	require.ErrorIs(t, r.Flush(t.Context(), "remote"), down)
	r.close()
	require.Equal(t, 4, taken)
}

func TestCloseWithAnEndedContext(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		deadline, perReport time.Duration
		took                time.Duration
		err                 error
	}{
		"a quick consumer":      {},
		"a slow one":            {perReport: 1500 * time.Millisecond, took: 4500 * time.Millisecond},
		"a stuck one":           {perReport: time.Hour, took: 2 * time.Second, err: context.Canceled},
		"a deadline has passed": {deadline: -time.Second, perReport: time.Second, took: 3 * time.Second},
		"a deadline is ahead":   {deadline: 1500 * time.Millisecond, perReport: time.Second, took: 1500 * time.Millisecond, err: context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, _ := live(t, manager.Options{})
			log := new(buffer)
			printLines := statslog.Consumer(log, statslog.Options{})
			require.NoError(t, m.Subscribe("slow", func(ctx context.Context, r *statsset.Report) error {
				select {
				case <-time.After(c.perReport):
					return printLines(ctx, r)
				case <-ctx.Done():
					return ctx.Err()
				}
			}, manager.SubscribeOptions{}))
			m.Counter("PUTS", byTopic).Add(7, "orders")
			ctx, began := cancelled, time.Now()
			if c.deadline != 0 {
				timed, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				ctx = timed
			}
			require.ErrorIs(t, m.Close(ctx), c.err, name)
			require.Equal(t, c.took, time.Since(began), name)
			if c.err == nil {
				log.requireAddsUp(t, "PUTS", 7)
			}
		})
	}
}

func TestChangingASubscriptionLosesNothing(t *testing.T) {
	for _, periods := range [][2]time.Duration{{time.Hour, time.Hour}, {time.Hour, 5 * time.Second}, {5 * time.Second, 7 * time.Second}, {0, 0}} {
		for _, shared := range []bool{false, true} {
			r := start(t, noon)
			puts, others := r.Counter("PUTS", byTopic), [2]*buffer{new(buffer), new(buffer)}
			for i := 0; shared && i < 2; i++ {
				require.NoError(t, r.Subscribe("other", statslog.Consumer(others[i], statslog.Options{}), manager.SubscribeOptions{Period: periods[i]}))
			}
			before := keep(t, r.Manager, manager.SubscribeOptions{Period: periods[0]})
			r.runBy(52*time.Second, time.Second)
			puts.Add(100, "orders")
			require.NoError(t, r.Unsubscribe(t.Context(), "keep"))
			puts.Add(20, "orders")
			r.runBy(9*time.Second, time.Second)
			puts.Add(3000, "orders")
			after := keep(t, r.Manager, manager.SubscribeOptions{Period: periods[1]})
			puts.Add(1, "orders")
			r.close()

			var sum int64
			for _, report := range append(*before, *after...) {
				if report.Window == statsitem.Period || report.Window == statsitem.LastMinute {
					sum += report.Stat("PUTS").Total.Sum()
				}
			}
			require.EqualValues(t, 3121, sum, "%v, shared: %v", periods, shared)
			for i := 0; shared && i < 2 && periods[i] != 0; i++ {
				require.EqualValues(t, 3121, others[i].sum(t, "- [PUTS]"))
				require.Equal(t, others[i].lines("SPAN"), others[i].lines("SPAN", "12:01:01"), "no window of theirs is cut")
			}
		}
	}
}

func TestFlushSplitsOnlyItsOwnPeriod(t *testing.T) {
	r, log := start(t, noon), new(buffer)
	require.NoError(t, r.Subscribe("other", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{Period: time.Minute}))
	reports := keep(t, r.Manager, manager.SubscribeOptions{Period: time.Minute})
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.run(15 * time.Second)
	require.NoError(t, r.Flush(t.Context(), "keep"))
	require.Len(t, *reports, 1)
	r.Counter("PUTS", byTopic).Add(20, "orders")
	r.run(45 * time.Second)
	var got []string
	for _, report := range *reports {
		got = append(got, fmt.Sprint(report.End.Format("04:05 "), report.Elapsed, report.Stat("PUTS").Total.Sum()))
	}
	require.Equal(t, []string{"00:15 15s 100", "01:00 45s 20"}, got)
	require.Equal(t, []string{"2026-03-01 12:01:00 INFO - [PUTS] [orders] Stats In 60 Seconds, SUM: 120 TPS: 2.00 AVGPT: 60.00"}, log.lines("- [PUTS]"))
}
