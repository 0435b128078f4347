package subscriberstats_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/subscriberstats"
)

const prefix = "statestore-subscriber."

// inBubble runs a test on fake time, with a subscriber that has topics a, b and c.
func inBubble(t *testing.T, test func(*testing.T, *manager.Manager, *subscriberstats.Subscriber)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := statstest.NewManager(t, manager.Options{})
		m.Start()
		s := subscriberstats.New(m, subscriberstats.Options{})
		for _, topic := range []string{"a", "b", "c"} {
			s.AddTopic(topic)
		}
		test(t, m, s)
	})
}

func sleep(d time.Duration) func() { return func() { time.Sleep(d) } }

func only(seconds float64) subscriberstats.StatsMetric {
	return subscriberstats.StatsMetric{Count: 1, Last: seconds, Min: seconds, Max: seconds, Mean: seconds}
}

func TestEachTopicHasItsOwnStopwatch(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *manager.Manager, s *subscriberstats.Subscriber) {
		u := s.BeginUpdate("a", "b", "c")
		u.Process("a", sleep(30*time.Millisecond))
		u.Process("b", sleep(5*time.Millisecond))
		u.Process("c", sleep(time.Millisecond))
		u.End()
		u.End()

		snap := s.Snapshot()
		assert.Equal(t, only(0.030), snap.Topics["a"].ProcessingTime)
		assert.Equal(t, only(0.005), snap.Topics["b"].ProcessingTime)
		assert.Equal(t, only(0.001), snap.Topics["c"].ProcessingTime)
		assert.Equal(t, only(0.036), snap.UpdateDuration)
	})
}

func TestSamples10And20(t *testing.T) {
	inBubble(t, func(t *testing.T, m *manager.Manager, s *subscriberstats.Subscriber) {
		s.Heartbeat("") // not registered yet
		time.Sleep(time.Second)
		s.Registered("id", "store")
		time.Sleep(10 * time.Second)
		s.Heartbeat("id")
		time.Sleep(7 * time.Second)
		s.Heartbeat("stale")
		time.Sleep(13 * time.Second)
		s.Heartbeat("id")

		want := subscriberstats.StatsMetric{Count: 2, Last: 20, Min: 10, Max: 20, Mean: 15, StdDev: 5}
		assert.Equal(t, want, s.Snapshot().HeartbeatInterval)
		text, err := json.Marshal(want)
		require.NoError(t, err)
		assert.Equal(t, `{"count":2,"last":20,"min":10,"max":20,"mean":15,"stddev":5}`, string(text))

		time.Sleep(time.Minute)
		set, _ := m.Lookup(prefix + "heartbeat-interval-time")
		assert.InDelta(t, 15, set.Total(statsitem.LastMinute).Avg(), 0)
		assert.Zero(t, set.Total(statsitem.ThisMinute).Times())

		time.Sleep(27 * time.Hour)
		assert.Equal(t, want, s.Snapshot().HeartbeatInterval, "an idle timer is not evicted")
	})
}

func TestEmptyTimerHasOnlyItsCount(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *manager.Manager, s *subscriberstats.Subscriber) {
		timers := s.Snapshot().Timers()
		require.Len(t, timers, 9)
		for name, timer := range timers {
			text, err := json.Marshal(timer)
			require.NoError(t, err)
			assert.Equal(t, `{"count":0}`, string(text), name)
			assert.Equal(t, "count: 0", timer.String(), name)
			assert.Zero(t, timer, name)
		}
	})
}

func TestIntervalIsTheIdleGap(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *manager.Manager, s *subscriberstats.Subscriber) {
		time.Sleep(2 * time.Second)
		s.AddTopic("a") // restarts nothing
		u := s.BeginUpdate("a", "b", "a")
		u.Process("a", sleep(5*time.Second)) // b's delta is refused
		u.End()
		time.Sleep(time.Second)
		s.BeginUpdate("c", "b").End()

		snap := s.Snapshot()
		assert.Equal(t, only(2), snap.Topics["a"].UpdateInterval)
		assert.Equal(t, subscriberstats.StatsMetric{Count: 2, Last: 1, Min: 1, Max: 2, Mean: 1.5, StdDev: 0.5},
			snap.Topics["b"].UpdateInterval)
		assert.Equal(t, only(8), snap.Topics["c"].UpdateInterval)
		assert.Zero(t, snap.Topics["b"].ProcessingTime)
		assert.Equal(t, "count: 4, last: 1s, min: 1s, max: 8s, mean: 3.25s, stddev: 2.772634s", snap.UpdateInterval.String())
	})
}

func TestNoIntervalIsRecordedTwice(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *manager.Manager, s *subscriberstats.Subscriber) {
		time.Sleep(2 * time.Second)
		s.SkipUpdate()
		time.Sleep(4 * time.Second)
		first := s.BeginUpdate("a")
		time.Sleep(time.Second)
		overlapping := s.BeginUpdate("a")
		first.End()
		time.Sleep(time.Second)
		overlapping.End()

		snap := s.Snapshot()
		assert.Equal(t, only(6), snap.UpdateInterval)
		assert.EqualValues(t, 1, snap.SkippedUpdates)
		assert.EqualValues(t, 2, snap.UpdateDuration.Count)

		time.Sleep(3 * time.Second)
		s.BeginUpdate("a").End()
		assert.InDelta(t, 3, s.Snapshot().UpdateInterval.Last, 0)
	})
}

func TestUnknownTopicAndPanic(t *testing.T) {
	inBubble(t, func(t *testing.T, m *manager.Manager, s *subscriberstats.Subscriber) {
		u, called := s.BeginUpdate("a", "invented"), false
		u.Process("invented", func() { called = true })
		assert.Panics(t, func() { u.Process("a", func() { time.Sleep(time.Second); panic("callback") }) })
		u.End()

		assert.True(t, called)
		assert.Equal(t, only(1), s.Snapshot().Topics["a"].ProcessingTime)
		set, _ := m.Lookup(prefix + "topic.processing-time-s")
		assert.Equal(t, 3, set.Len())
	})
}

func TestRecovery(t *testing.T) {
	inBubble(t, func(t *testing.T, m *manager.Manager, s *subscriberstats.Subscriber) {
		gauge, _ := m.Lookup(prefix + "connected")
		check := func(level, failures, attempts int64, took time.Duration) {
			t.Helper()
			snap := s.Snapshot()
			assert.Equal(t, level == 1, snap.Connected)
			assert.Equal(t, level, gauge.Total(statsitem.SinceStart).Sum())
			assert.Equal(t, failures, snap.ConnectionFailures)
			assert.Equal(t, attempts, snap.ReRegisterAttempts)
			assert.Equal(t, took, snap.LastRecoveryDuration)
		}
		s.RegistrationFailed()
		check(0, 0, 0, 0)
		assert.Equal(t, map[string]string{
			prefix + "connected": "false", prefix + "registration-id": "N/A",
			prefix + "statestore-id": "N/A", prefix + "last-recovery-time": "N/A",
		}, s.Snapshot().Properties())

		s.Registered("one", "store")
		check(1, 0, 0, 0)
		time.Sleep(30 * time.Second)
		s.ConnectionLost()
		time.Sleep(5 * time.Second)
		s.ConnectionLost()
		s.RegistrationFailed()
		check(0, 1, 1, 5*time.Second)
		assert.Zero(t, s.Snapshot().LastRecoveryTime)

		time.Sleep(5 * time.Second)
		s.Registered("two", "store")
		check(1, 1, 2, 10*time.Second)
		assert.True(t, s.Snapshot().LastRecoveryTime.Equal(time.Now()))
		assert.Equal(t, map[string]string{
			prefix + "connected": "true", prefix + "registration-id": "two", prefix + "statestore-id": "store",
			prefix + "last-recovery-time": time.Now().Format("2006-01-02 15:04:05.000 -0700"),
		}, s.Snapshot().Properties())

		time.Sleep(time.Second)
		s.Heartbeat("one")
		s.Heartbeat("two")
		assert.Equal(t, only(1), s.Snapshot().HeartbeatInterval, "the outage is no interval")
	})
}

func TestNames(t *testing.T) {
	m, err := manager.New(manager.Options{})
	require.NoError(t, err)
	s := subscriberstats.New(m, subscriberstats.Options{Prefix: "x."})
	s.AddTopic("catalog-update")

	var sets []string
	for _, stat := range m.Read(manager.Query{}).Stats {
		if stat.Name[0] == 'x' {
			sets = append(sets, fmt.Sprint(stat.Name, " ", stat.Kind, " ", stat.Options.Labels, " ", stat.Options.Unit))
		}
	}
	assert.Equal(t, []string{
		"x.connected gauge [] ",
		"x.heartbeat-interval-time distribution [] s",
		"x.last-recovery-duration gauge [] s",
		"x.num-connection-failures counter [] ",
		"x.num-re-register-attempt counter [] ",
		"x.num-skipped-updates counter [] ",
		"x.topic-update-duration distribution [] s",
		"x.topic-update-interval-time distribution [topic] s",
		"x.topic.processing-time-s distribution [topic] s",
	}, sets)
	assert.Equal(t, []string{
		"x.heartbeat-interval-time",
		"x.topic-catalog-update.processing-time-s",
		"x.topic-catalog-update.update-interval",
		"x.topic-update-duration",
		"x.topic-update-interval-time",
	}, slices.Sorted(maps.Keys(s.Snapshot().Timers())))
}

func TestClockSetBack(t *testing.T) {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	require.NoError(t, err)
	s := subscriberstats.New(m, subscriberstats.Options{})
	s.Registered("id", "store")
	mock.Set(mock.Now().Add(-time.Hour))
	s.Heartbeat("id")
	assert.Equal(t, only(0), s.Snapshot().HeartbeatInterval)
}

func TestConcurrentUse(t *testing.T) {
	m, err := manager.New(manager.Options{Tick: time.Millisecond})
	require.NoError(t, err)
	m.Start()
	s := subscriberstats.New(m, subscriberstats.Options{})
	s.Registered("id", "store")
	const workers, rounds = 4, 300
	var wg sync.WaitGroup
	for i := range workers {
		wg.Go(func() {
			topic := fmt.Sprint("topic", i)
			for range rounds {
				s.AddTopic(topic)
				s.Heartbeat("id")
				u := s.BeginUpdate(topic)
				u.Process(topic, func() { s.Snapshot() })
				u.End()
			}
		})
	}
	wg.Wait()
	require.NoError(t, m.Close(t.Context()))

	snap := s.Snapshot()
	assert.EqualValues(t, workers*rounds, snap.HeartbeatInterval.Count)
	assert.EqualValues(t, workers*rounds, snap.UpdateInterval.Count)
	assert.EqualValues(t, workers*rounds, snap.UpdateDuration.Count)
	assert.EqualValues(t, rounds, snap.Topics["topic0"].ProcessingTime.Count)
}
