package manager_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// firstRun records 100 at noon, and leaves the hour and the day in the file.
func (h *host) firstRun() {
	r := h.start(noon)
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.run(5 * time.Minute)
	r.close()
}

func TestCrashBeforeTheHourWasConsumed(t *testing.T) {
	h := newHost(t)
	r := h.start(noon.Add(59 * time.Minute))
	release := make(chan struct{})
	defer close(release)
	require.NoError(t, r.Subscribe("stuck", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
	r.Counter("PUTS", byTopic).Add(60, "orders")
	for range 2 {
		r.clock.move(time.Minute, time.Minute)
		manager.StepAndWaitFor(r.Manager, "log")
	}

	h = h.crash()
	next, stuck := newRig(t, r.Now(), manager.Options{HistoryFile: h.path}, h.log), new(buffer)
	require.NoError(t, next.Subscribe("stuck", statslog.Consumer(stuck, statslog.Options{}), manager.SubscribeOptions{}))
	next.Start()
	next.close()
	want := []string{"2026-03-01 13:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 60 TPS: 1.00 AVGPT: 60.00 SPAN: 60s"}
	require.Equal(t, want, stuck.lines("[PUTS]"))
	require.Equal(t, want, h.log.lines("[PUTS]", "One Hour"), "the log had it, and does not get it again")
}

func TestCrashKeepsAKeyEvictedAsTheHourEnded(t *testing.T) {
	h := newHost(t)
	r := newRig(t, noon.Add(58*time.Minute), manager.Options{HistoryFile: h.path}, nil)
	release := make(chan struct{})
	defer close(release)
	require.NoError(t, r.Subscribe("log", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
	r.Start()
	puts := r.Counter("PUTS", statsset.Options{IdleAfter: time.Minute})
	puts.Add(100)
	for range 2 {
		r.clock.move(time.Minute, time.Minute)
		manager.StepAndWaitFor(r.Manager, "")
	}
	require.Zero(t, puts.Len())
	h = h.crash()
	h.start(r.Now()).close()
	require.EqualValues(t, 100, h.log.sum(t, "- [PUTS]", "One Hour"))
}

func TestFailedStartKeepsWhatIsOverdue(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	failed := newRig(t, noon.Add(20*time.Hour), manager.Options{HistoryFile: h.path}, nil)
	failed.Counter("PUTS", byTopic).Item("orders")
	failed.close()
	h.start(noon.Add(21 * time.Hour)).close()
	h.log.requireAddsUp(t, "PUTS", 100)
}

func TestCloseFromAConsumerRepeatsNothing(t *testing.T) {
	h := newHost(t)
	r := newRig(t, noon.Add(12*time.Hour-time.Minute), manager.Options{HistoryFile: h.path}, nil)
	printLines, done := statslog.Consumer(h.log, statslog.Options{}), make(chan struct{})
	require.NoError(t, r.Subscribe("log", func(ctx context.Context, report *statsset.Report) error {
		return errors.Join(printLines(ctx, report), r.Close(ctx))
	}, manager.SubscribeOptions{Cleanup: func() error { close(done); return nil }}))
	r.Start()
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.pause(time.Minute)
	<-done
	h.start(r.Now()).close()
	h.log.requireAddsUp(t, "PUTS", 100)
}

func TestRestoredDeadKeysLockNobodyOut(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	puts := h.start(noon.Add(5*time.Hour)).Counter("PUTS", statsset.Options{Labels: byTopic.Labels, MaxKeys: 1})
	puts.Add(100, "live")
	require.EqualValues(t, 100, read(t, &puts.Table, statsitem.ThisMinute, "live").Sum())
}

func TestMidnightPrintsOnceWhenARestartFindsTheClockSetBack(t *testing.T) {
	h := newHost(t)
	h.firstRun()
	midnight := noon.Add(12 * time.Hour)
	r := h.start(midnight.Add(5 * time.Second))
	r.Counter("PUTS", byTopic).Add(7, "orders")
	r.close()
	h.start(midnight.Add(-10 * time.Second)).run(time.Minute)
	require.Len(t, h.log.lines("[PUTS]", "One Day"), 1)
}

func TestClockThatJumpsByDecades(t *testing.T) {
	h := newHost(t)
	r := h.start(time.Unix(0, 0).UTC())
	puts := r.Counter("PUTS", byTopic)
	puts.Add(5, "orders")
	r.pause(noon.Sub(r.Now()))
	require.Positive(t, puts.Total(statsitem.SinceStart).Elapsed())
	r.close()
	require.Zero(t, own(h.start(noon).Manager, "STATROLL_HISTORY_FAULTS", "corrupt"))
	h.log.requireAddsUp(t, "PUTS", 5)
}
