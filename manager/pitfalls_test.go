package manager_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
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

// Each test here is a fault that users of other stats libraries have reported.

func TestPitfallDeletedGroupsStayInMemory(t *testing.T) {
	statstest.OneWriter(t)
	r := start(t, noon)
	gets := r.Counter("GETS", statsset.Options{Labels: []string{"topic", "group"}})
	r.run(time.Minute)
	before := heap()
	for i := range 10_000 {
		gets.Inc("orders", "group"+strconv.Itoa(i))
	}
	r.run(10 * time.Second)
	taken := heap() - before
	for i := range 10_000 {
		if group := "group" + strconv.Itoa(i); i%50 == 0 {
			require.Equal(t, 1, r.Delete("group", group))
		} else {
			require.True(t, gets.Delete("orders", group))
		}
	}
	r.run(2 * time.Minute)
	require.Zero(t, gets.Len())
	require.Empty(t, r.log.lines("[GETS]"))
	require.Less(t, heap()-before, taken/10)
	require.EqualValues(t, 10_000, gets.Total(statsitem.ThisHour).Sum())
}

func TestPitfallDeleteMissesSomeStats(t *testing.T) {
	r := start(t, noon)
	for _, topic := range []string{"T", "T@ x"} {
		for i, labels := range [][]string{{"topic", "queue", "group"}, {"queue", "topic", "group"}, {"queue", "group", "topic"}, {"topic"}} {
			opts, n := statsset.Options{Labels: labels}, strconv.Itoa(i)
			for _, name := range []string{topic, topic + "2"} {
				key := make([]string, len(labels))
				for j, label := range labels {
					key[j] = map[string]string{"topic": name, "queue": "0", "group": topic}[label]
				}
				r.Counter("X_C"+n, opts).Inc(key...)
				r.Distribution("X_D"+n, opts).Observe(1, key...)
				r.Gauge("X_G"+n, opts).Set(1, key...)
			}
		}
		require.Equal(t, 12, r.Delete("topic", topic))
		r.run(5 * time.Minute)
		require.Len(t, r.log.lines(r.Now().Add(-4*time.Minute).Format(time.DateTime), "[X_"), 8)
		for _, stat := range r.Read(manager.Query{}).Stats {
			if strings.HasPrefix(stat.Name, "X_") {
				require.Len(t, stat.Rows, 1)
				labels, _ := stat.Labels(stat.Rows[0].Key)
				require.Contains(t, labels, topic+"2")
			}
		}
		require.Equal(t, 12, r.Delete("topic", topic+"2"))
	}
}

func TestPitfallAbandonedKeysStay(t *testing.T) {
	r := start(t, noon.Add(3*time.Second))
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, IdleAfter: 30 * time.Minute})
	puts.Add(5, "A")
	for minute := range 60 {
		puts.Inc("B")
		_, found := puts.Read(statsitem.ThisHour, "A")
		require.Equal(t, minute < 31, found, "minute %d", minute)
		r.run(time.Minute)
	}
	require.EqualValues(t, 5, r.log.sum(t, "[PUTS] [(other)]", "One Hour"))
	require.EqualValues(t, 65, r.log.sum(t, "- [PUTS]", "One Hour"))
	q := manager.Query{Stats: []string{"PUTS"}}
	require.Equal(t, map[string]int64{statsset.OverflowKey: 5, "B": 60}, sumsOf(r.Manager, q))
	q.Starts = true
	require.Equal(t, map[string]int64{"B": 60}, sumsOf(r.Manager, q), "a cumulative series must not count them again")
}

func TestPitfallTooManyKeys(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1000})
	for i := range 5000 {
		puts.Inc(strconv.Itoa(i))
	}
	r.close()
	require.Equal(t, 1000, puts.Len())
	require.Len(t, r.log.lines("- [PUTS]", "One Minute"), 1001)
	r.log.requireAddsUp(t, "PUTS", 5000)
	require.EqualValues(t, 4000, r.log.sum(t, "[STATROLL_OVERFLOW] [PUTS@full]", "One Minute"))
}

func TestPitfallExpiryNeedsAReader(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, nil)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, IdleAfter: 10 * time.Minute})
	r.Start()
	before := heap()
	for i := range statstest.Size(1440, 144) * 50 {
		if puts.Inc(strconv.Itoa(i)); i%50 == 49 {
			r.pause(time.Minute)
		}
	}
	require.Equal(t, 500, puts.Len())
	require.Less(t, heap()-before, int64(1<<20), "72,000 keys would take over 30 MB")
}

func TestPitfallDeadHandleSwallowsWrites(t *testing.T) {
	for _, handleFirst := range []bool{true, false} {
		r := start(t, noon)
		puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, IdleAfter: time.Minute})
		h := puts.Item("orders")
		r.run(5 * time.Minute)
		require.Zero(t, puts.Len())
		if handleFirst {
			h.Add(5)
		}
		if puts.Add(2, "orders"); !handleFirst {
			h.Add(5)
		}
		r.run(time.Minute)
		require.Equal(t,
			[]string{"2026-03-01 12:06:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 7 TPS: 0.12 AVGPT: 3.50"},
			r.log.lines("- [PUTS]"))
	}
}

func TestPitfallFirstWritersRace(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1})
	var writers sync.WaitGroup
	gate := make(chan struct{})
	for range 200 {
		writers.Go(func() { <-gate; puts.Inc("new") })
	}
	close(gate)
	writers.Wait()
	require.EqualValues(t, 200, read(t, &puts.Table, statsitem.SinceStart, "new").Sum())
}

func TestPitfallFirstMinuteReadsZero(t *testing.T) {
	r := start(t, noon)
	r.run(3 * time.Second)
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.run(57 * time.Second)
	require.Equal(t,
		[]string{"2026-03-01 12:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 100 TPS: 1.67 AVGPT: 100.00"},
		r.log.lines("[PUTS]"))
}

func TestPitfallHourSmallerThanMinute(t *testing.T) {
	for _, at := range []time.Time{noon, noon.Add(12*time.Hour - 5*time.Second)} {
		r := start(t, at)
		puts := r.Counter("PUTS", byTopic)
		puts.Add(100, "orders")
		r.run(20 * time.Second)
		for _, w := range []statsitem.Window{statsitem.TrailingMinute, statsitem.TrailingHour, statsitem.TrailingDay} {
			require.EqualValues(t, 100, read(t, &puts.Table, w, "orders").Sum(), w)
		}
	}
}

func TestPitfallLogAndAPIDisagree(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	puts.AddN(600, 600, "orders")
	for _, wait := range []time.Duration{61 * time.Second, 58 * time.Second} {
		r.run(wait)
		puts.Inc("orders")
		require.EqualValues(t, 600, read(t, &puts.Table, statsitem.LastMinute, "orders").Sum())
		require.EqualValues(t, 600, r.log.sum(t, "[PUTS]"))
	}
}

func TestPitfallSumPassedOffAsRate(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	for range 60 {
		puts.Inc("orders")
		r.run(time.Second)
	}
	require.Len(t, r.log.lines("[PUTS]", "SUM: 60 TPS: 1.00"), 1)
	for _, w := range []statsitem.Window{statsitem.LastMinute, statsitem.TrailingMinute, statsitem.ThisDay, statsitem.SinceStart} {
		s := read(t, &puts.Table, w, "orders")
		require.Equal(t, []float64{60, 1}, []float64{s.Value(), s.TPS()}, w)
	}
}

func TestPitfallTPSOfLatency(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"topic"}, Unit: "ms"}
	for _, ms := range []int64{10, 20, 900} {
		r.Distribution("PUT_RT", opts).ObserveDuration(time.Duration(ms)*time.Millisecond, "orders")
		r.Counter("GET_RT", opts).Add(ms, "orders")
	}
	r.run(time.Minute)
	require.Equal(t, []string{
		"2026-03-01 12:01:00 INFO - [GET_RT] [orders] Stats In One Minute, TIMES: 3 AVGRT: 310.00",
		"2026-03-01 12:01:00 INFO - [PUT_RT] [orders] Stats In One Minute, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00 P999: 900.00 MAX: 900.00",
	}, r.log.lines("_RT]"))
}

func TestPitfallBucketsTooCoarse(t *testing.T) {
	rt := start(t, noon).Distribution("RT", statsset.Options{}).Item()
	for i := range 1000 {
		if i%50 == 0 {
			rt.ObserveDuration(40 * time.Millisecond)
		} else {
			rt.ObserveDuration(200 * time.Microsecond)
		}
	}
	require.InEpsilon(t, 0.2, rt.Read(statsitem.ThisMinute).Quantile(0.5), 0.02)
	require.InEpsilon(t, 40, rt.Read(statsitem.ThisMinute).Quantile(0.99), 0.02)
}

func TestPitfallStaleGaugeLooksCurrent(t *testing.T) {
	r := start(t, noon)
	lag := r.Gauge("LAG", byTopic).Item("orders")
	lag.Set(500)
	r.run(time.Hour)
	require.EqualValues(t, 500, lag.Read().Sum())
	require.Equal(t, time.Hour-10*time.Second, lag.Read().Age())
	require.Len(t, r.log.lines("[LAG] [orders] Stats Every 5 Minutes, Value: 500"), 12)
	lag.Add(1)
	require.EqualValues(t, 501, lag.Read().Sum())
	require.Zero(t, lag.Read().Age())
}

func TestPitfallBlankFiguresAtStart(t *testing.T) {
	r := start(t, noon)
	r.Counter("C", byTopic).AddN(1, 0, "k")
	r.Distribution("D", byTopic).Item("k")
	r.Gauge("G", byTopic).Item("k")
	for _, v := range []float64{math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64} {
		r.Distribution("HUGE", byTopic).Observe(v, "k")
	}
	for _, wait := range []time.Duration{0, time.Second, 10 * time.Second, time.Minute} {
		r.run(wait)
		for w := range statsitem.Period + 2 {
			for _, stat := range r.Read(manager.Query{Window: w, Stats: []string{"C", "D", "G", "HUGE"}}).Stats {
				require.Len(t, stat.Rows, 1)
				for _, s := range []statsitem.Summary{stat.Total, stat.Rows[0].Summary} {
					for _, v := range []float64{s.Value(), s.TPS(), s.Avg(), s.Min(), s.Max(), s.Last(), s.StdDev(), s.Quantile(0.7)} {
						require.False(t, math.IsNaN(v) || math.IsInf(v, 0), "%s %v", stat.Name, w)
					}
				}
			}
		}
	}
}

// A bubble fails its test if any goroutine in it outlives the test.
func TestPitfallGoroutinesOutliveShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i := range 1000 {
			m, _ := live(t, manager.Options{})
			if i == 0 {
				require.Equal(t, 1, engineGoroutines())
			}
			require.NoError(t, m.Poll("poll", func(ctx context.Context, _ *manager.Batch) error {
				<-ctx.Done()
				return ctx.Err()
			}, manager.PollOptions{}))
			require.NoError(t, m.Close(context.Background()))
		}
		synctest.Wait()
		require.Zero(t, engineGoroutines())
	})
}

func TestPitfallLastIntervalLost(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	puts.Add(7, "orders")
	r.run(20 * time.Second)
	r.close()
	all := r.log.lines()
	puts.Add(1, "orders")
	r.Start()
	r.run(2 * time.Minute)
	r.close()
	require.Equal(t, all, r.log.lines())
	require.Equal(t, []string{
		"2026-03-01 12:00:20 INFO - [PUTS] [orders] Stats In One Minute, SUM: 7 TPS: 0.35 AVGPT: 7.00 SPAN: 20s",
		"2026-03-01 12:00:20 INFO - [PUTS] [orders] Stats In One Hour, SUM: 7 TPS: 0.35 AVGPT: 7.00 SPAN: 20s",
		"2026-03-01 12:00:20 INFO - [PUTS] [orders] Stats In One Day, SUM: 7 TPS: 0.35 AVGPT: 7.00 SPAN: 20s",
	}, r.log.lines("[PUTS]"))
}

func TestPitfallSlowConsumerHangsTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		release := make(chan struct{})
		var blocked atomic.Int32
		for name, consume := range map[string]func(){
			"blocks": func() { blocked.Add(1); <-release },
			"panics": func() { panic("boom") },
			"exits":  runtime.Goexit,
			"fails":  func() {},
		} {
			require.NoError(t, m.Subscribe(name, func(context.Context, *statsset.Report) error {
				consume()
				return errors.New("no")
			}, manager.SubscribeOptions{}))
		}
		for range 100 {
			m.Counter("PUTS", byTopic).Inc("orders")
			sleep(time.Minute)
		}
		require.EqualValues(t, 100, log.sum(t, "- [PUTS]", "One Minute"))
		for key, want := range map[string]int64{"blocks@dropped": 0, "panics@panic": 101, "exits@panic": 101, "fails@error": 101} {
			require.Equal(t, want, own(m, "STATROLL_CONSUMER_FAULTS", key), key)
		}

		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		began := time.Now()
		require.ErrorIs(t, m.Close(ctx), context.DeadlineExceeded)
		require.Equal(t, 3*time.Second, time.Since(began))
		log.requireAddsUp(t, "PUTS", 100)
		require.EqualValues(t, 16, own(m, "STATROLL_CONSUMER_FAULTS", "blocks@dropped"))
		close(release)
		synctest.Wait()
		require.EqualValues(t, 1, blocked.Load())
	})
}

func TestPitfallIdleKeysFloodTheLog(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	for i := range 10_000 {
		puts.Inc(strconv.Itoa(i))
	}
	for range 3 {
		puts.Inc("1")
		puts.Inc("2")
		puts.Inc("3")
		r.run(time.Minute)
	}
	require.Len(t, r.log.lines("12:02:00", "SUM: 0 "), 9997)
	require.Equal(t, []string{
		"2026-03-01 12:03:00 INFO - [PUTS] [1] Stats In One Minute, SUM: 1 TPS: 0.02 AVGPT: 1.00",
		"2026-03-01 12:03:00 INFO - [PUTS] [2] Stats In One Minute, SUM: 1 TPS: 0.02 AVGPT: 1.00",
		"2026-03-01 12:03:00 INFO - [PUTS] [3] Stats In One Minute, SUM: 1 TPS: 0.02 AVGPT: 1.00",
		"2026-03-01 12:03:00 INFO - [STATROLL_TICKS] [sampler] Stats In One Minute, SUM: 6 TPS: 0.10 AVGPT: 1.00",
	}, r.log.lines("12:03:00"))
}

func TestPitfallTopicNameForgesOutput(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	topics := []string{"a b", "a]", "a\n2026-03-01 12:01:00 INFO - [PUTS] [x", "\xff", "\xfe", "", "(other)", `a\x20b`}
	for _, topic := range topics {
		puts.Inc(topic)
	}
	r.run(time.Minute)
	stat := r.Read(manager.Query{}).Stat("PUTS")
	var back []string
	for _, line := range r.log.lines("[PUTS]") {
		fields := strings.Fields(line)
		require.Equal(t, "1", fields[11], line)
		labels, ok := stat.Labels(strings.Trim(fields[5], "[]"))
		require.True(t, ok)
		back = append(back, labels...)
	}
	require.ElementsMatch(t, topics, back)
}
