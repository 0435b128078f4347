package manager_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// unsubscribed returns a run that has neither started nor subscribed.
func (h *host) unsubscribed(at time.Time) *rig {
	return newRig(h.t, at, manager.Options{HistoryFile: h.path}, nil)
}

func (h *host) subscribe(r *rig) {
	require.NoError(h.t, r.Subscribe("log", statslog.Consumer(h.log, statslog.Options{}), manager.SubscribeOptions{QueueSize: 1}))
}

// firstRunsLines is what the run after firstRun owes the log.
var firstRunsLines = []string{
	"2026-03-01 12:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 100 TPS: 1.67 AVGPT: 100.00",
	"2026-03-01 13:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 100 TPS: 0.33 AVGPT: 100.00 SPAN: 300s",
	"2026-03-02 00:00:00 INFO - [PUTS] [orders] Stats In One Day, SUM: 100 TPS: 0.33 AVGPT: 100.00 SPAN: 300s",
}

func TestSubscriptionAfterStartGetsWhatItIsOwed(t *testing.T) {
	for name, at := range map[string]time.Duration{"ended while down": 72 * time.Hour, "ended before it came": 59 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.firstRun()
			r := h.unsubscribed(noon.Add(at))
			r.Start()
			r.pause(time.Minute)
			r.pause(11 * time.Hour)
			stranger := keep(t, r.Manager, manager.SubscribeOptions{})
			h.subscribe(r)
			r.pause(0)
			require.Empty(t, *stranger)
			r.close()
			h.start(r.Now().Add(48 * time.Hour)).close()
			h.log.requireAddsUp(t, "PUTS", 100)
		})
	}
}

func TestOwedReportsOutlastRunsThatNeverSubscribe(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	for day := range time.Duration(3) {
		r := h.unsubscribed(noon.Add((day + 1) * 72 * time.Hour))
		r.Counter("OTHER", byTopic).Inc("orders")
		r.close()
	}
	for range 2 {
		r := h.unsubscribed(noon.Add(300 * time.Hour))
		r.Start()
		h.subscribe(r)
		r.close()
	}
	require.Equal(t, firstRunsLines, h.log.lines("- [PUTS]", "SUM: 100"))
	require.EqualValues(t, 3, h.log.sum(t, "- [OTHER]", "One Day"))
	require.Less(t, len(h.read()), 2000, "the file has let go of the reports")
}

func TestReplayThatWasNotConsumedOutlastsACrash(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	r, release := h.unsubscribed(noon.Add(72*time.Hour)), make(chan struct{})
	defer close(release)
	require.NoError(t, r.Subscribe("log", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
	r.Start()
	r.clock.move(time.Minute, time.Minute)
	manager.StepAndWaitFor(r.Manager, "")
	h = h.crash()
	h.start(r.Now()).close()
	require.Equal(t, firstRunsLines, h.log.lines("- [PUTS]", "SUM: 100"))
}

func TestEachSubscriptionOfASharedNameIsOwed(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	h.subscribe(r)
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.close()
	r = h.start(noon.Add(72 * time.Hour))
	h.subscribe(r)
	h.subscribe(r)
	r.close()
	require.Len(t, h.log.lines("- [PUTS]", "One Day"), 2)
}

func TestVersion1OwesTheFirstSubscription(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.history")
	require.NoError(t, err)
	h := newHost(t)
	h.write(data)
	r := h.unsubscribed(noon.Add(72 * time.Hour))
	r.Start()
	r.close()
	r = h.unsubscribed(noon.Add(73 * time.Hour))
	r.Start()
	h.subscribe(r)
	r.close()
	require.Len(t, h.log.lines("- [RT]", "One Day, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00"), 1)
}

func TestWaitEndsAfterADayOfRunning(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	r := h.unsubscribed(noon.Add(60 * time.Hour))
	r.Start()
	r.pause(12 * time.Hour)
	r.close()
	r = h.unsubscribed(r.Now())
	r.Start()
	r.pause(12*time.Hour - time.Minute)
	require.Zero(t, own(r.Manager, "STATROLL_CONSUMER_FAULTS", "log@unclaimed"))
	r.pause(time.Minute)
	require.EqualValues(t, 2, own(r.Manager, "STATROLL_CONSUMER_FAULTS", "log@unclaimed"))
	require.Len(t, r.warnings.lines("gave up waiting", "consumer=log"), 1)
	h.subscribe(r)
	r.close()
	require.Empty(t, h.log.lines("- [PUTS]", "One Day"))
}

func TestTooManyWaitingRunsLoseAnHourBeforeADay(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	var unclaimed int64
	for hour := range time.Duration(18) {
		r := h.unsubscribed(noon.Add((24 + hour) * time.Hour))
		r.Counter("OTHER", byTopic).Inc("orders")
		r.close()
		unclaimed += own(r.Manager, "STATROLL_CONSUMER_FAULTS", "log@unclaimed")
	}
	h.start(noon.Add(41 * time.Hour)).close()
	require.EqualValues(t, 100, h.log.sum(t, "- [PUTS]", "One Day"))
	require.EqualValues(t, 4, unclaimed)
	require.EqualValues(t, 14, h.log.sum(t, "- [OTHER]", "One Hour"))
}

func TestHostWithOnlyAPeriodIsOwedNothing(t *testing.T) {
	for _, hadNoPeriod := range []bool{false, true} {
		h, at := newHost(t), noon
		if hadNoPeriod {
			h.firstRun()
		}
		for range 20 {
			r := h.unsubscribed(at.Add(time.Hour))
			require.NoError(t, r.Subscribe("log", statslog.Consumer(h.log, statslog.Options{}), manager.SubscribeOptions{Period: time.Hour}))
			r.Start()
			r.runBy(3*time.Hour, time.Hour)
			r.close()
			at = r.Now()
			require.Empty(t, r.warnings.lines())
		}
		require.Empty(t, h.log.lines("unclaimed"))
	}
}

func TestUnsubscribeEndsTheWaitForAName(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	r := h.unsubscribed(noon.Add(72 * time.Hour))
	r.Start()
	require.NoError(t, r.Unsubscribe(t.Context(), "log"))
	r.close()
	h.start(r.Now()).close()
	require.Empty(t, h.log.lines("- [PUTS]", "One Day"))
}

// syncedLog calls its function in place of a sync.
type syncedLog struct {
	*buffer
	sync func()
}

func (l syncedLog) Sync() error { l.sync(); return nil }

func TestHistorySaysDeliveredOnlyAfterTheLogIsSynced(t *testing.T) {
	h := newHost(t)
	r := h.unsubscribed(noon.Add(59 * time.Minute))
	syncing, synced := make(chan struct{}, 1), make(chan struct{})
	log := syncedLog{new(buffer), func() { syncing <- struct{}{}; <-synced }}
	require.NoError(t, r.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{}))
	r.Start()
	r.Counter("PUTS", byTopic).Add(60, "orders")
	// hourAfterPowerFailure saves, and counts what a run from that file prints.
	hourAfterPowerFailure := func() int64 {
		r.clock.move(time.Minute, time.Minute)
		manager.StepAndWaitFor(r.Manager, "")
		next := h.crash()
		next.start(r.Now()).close()
		return next.log.sum(t, "- [PUTS]", "One Hour")
	}
	hourAfterPowerFailure()
	select {
	case <-syncing:
	case <-time.After(time.Minute):
		t.Fatal("the log was never synced")
	}
	require.EqualValues(t, 60, log.sum(t, "- [PUTS]", "One Hour"))
	require.EqualValues(t, 60, hourAfterPowerFailure(), "written, but not yet synced")
	close(synced)
	r.pause(0)
	require.Zero(t, hourAfterPowerFailure())
}

func TestForeignFileIsLeftAlone(t *testing.T) {
	for _, content := range []string{"2026-03-01 12:00:00 INFO - a log\n", "STATROLL_TICKS", "x", "\x00\x00\x00\x18ftypmp42"} {
		h := newHost(t)
		h.write([]byte(content))
		require.NoError(t, os.WriteFile(h.path+".tmp", nil, 0o600))
		r := h.start(noon)
		r.Counter("PUTS", byTopic).Add(42, "orders")
		r.run(time.Minute)
		r.close()
		require.Equal(t, content, string(h.read()))
		beside, err := filepath.Glob(h.path + "?*")
		require.NoError(t, err)
		require.Equal(t, []string{h.path + ".tmp"}, beside)
		h.log.requireAddsUp(t, "PUTS", 42)
		require.EqualValues(t, 1, own(r.Manager, "STATROLL_HISTORY_FAULTS", "foreign"))
		require.Len(t, r.warnings.lines("running without history", "not a history file"), 1)
	}
}

func TestZeroedHistoryIsSetAside(t *testing.T) {
	for _, head := range []string{"", "STAT"} {
		h := newHost(t)
		h.write(append([]byte(head), make([]byte, 10_000)...))
		h.start(noon).close()
		require.FileExists(t, h.path+".corrupt-1")
	}
}
