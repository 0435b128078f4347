package manager_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func ExampleManager_Unsubscribe() {
	ctx := context.Background()
	m, _ := manager.New(manager.Options{})
	defer func() { _ = m.Close(ctx) }()
	m.Start()

	_ = m.Subscribe("plugin", func(context.Context, *statsset.Report) error { return nil },
		manager.SubscribeOptions{Cleanup: func() error { fmt.Println("cleaned up"); return nil }})
	fmt.Println(m.Unsubscribe(ctx, "plugin"))
	// Output:
	// cleaned up
	// <nil>
}

func ExampleManager_RemovePoll() {
	ctx := context.Background()
	m, _ := manager.New(manager.Options{})
	defer func() { _ = m.Close(ctx) }()
	m.Start()

	idle := m.Gauge("POOL_IDLE", statsset.Options{})
	_ = m.Poll("pool", func(_ context.Context, b *manager.Batch) error { b.Set(idle, 3); return nil }, manager.PollOptions{})
	_ = m.Sync(ctx)
	fmt.Println(idle.Len())
	_ = m.RemovePoll(ctx, "pool")
	fmt.Println(idle.Len())
	// Output:
	// 1
	// 0
}

func ExamplePollOptions_atClose() {
	m, _ := manager.New(manager.Options{})
	left := m.Gauge("ROWS_LEFT", statsset.Options{})
	_ = m.Poll("job", func(_ context.Context, b *manager.Batch) error { b.Set(left, 42); return nil }, manager.PollOptions{AtClose: true})
	_ = m.Subscribe("last", func(_ context.Context, r *statsset.Report) error {
		if stat := r.Stat("ROWS_LEFT"); stat != nil {
			fmt.Println(stat.Rows[0].Sum())
		}
		return nil
	}, manager.SubscribeOptions{})
	_ = m.Close(context.Background())
	// Output: 42
}

func TestUnsubscribeDrainsAndCleansUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		m.Counter("PUTS", byTopic).Add(7, "orders")
		consumed, failure := 0, errors.New("no")
		var atCleanup []int
		require.NoError(t, m.Subscribe("slow", func(context.Context, *statsset.Report) error {
			time.Sleep(10 * time.Second)
			consumed++
			return nil
		}, manager.SubscribeOptions{Period: time.Second, Cleanup: func() error { atCleanup = append(atCleanup, consumed); return failure }}))
		stays := keep(t, m, manager.SubscribeOptions{Period: time.Second})
		sleep(3 * time.Second)
		require.ErrorIs(t, m.Unsubscribe(t.Context(), "slow"), failure)
		require.NoError(t, m.Unsubscribe(t.Context(), "slow"))
		sleep(7 * time.Second)
		require.Len(t, *stays, 48)
		require.NoError(t, m.Close(t.Context()))
		require.Equal(t, []int{4}, atCleanup, "three periods, and the one in progress")
		require.Equal(t, 4, consumed)
		log.requireAddsUp(t, "PUTS", 7)
		require.ErrorIs(t, m.Unsubscribe(t.Context(), "keep"), manager.ErrClosed)
		require.ErrorIs(t, m.RemovePoll(t.Context(), "any"), manager.ErrClosed)
	})
}

func TestUnsubscribeGivesUpWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		cleaned := 0
		require.NoError(t, m.Subscribe("stuck", func(ctx context.Context, _ *statsset.Report) error { <-ctx.Done(); return nil },
			manager.SubscribeOptions{Cleanup: func() error { cleaned++; return nil }}))
		sleep(3 * time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, m.Unsubscribe(ctx, "stuck"), context.DeadlineExceeded)
		synctest.Wait()
		require.Equal(t, 1, cleaned)
		require.EqualValues(t, 2, own(m, "STATROLL_CONSUMER_FAULTS", "stuck@dropped"))
	})
}

func TestCallbacksRemoveThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		g := m.Gauge("G", byTopic)
		consumed, polled, cleaned := 0, 0, 0
		require.NoError(t, m.Subscribe("once", func(ctx context.Context, _ *statsset.Report) error {
			consumed++
			return m.Unsubscribe(ctx, "once")
		}, manager.SubscribeOptions{Cleanup: func() error { time.Sleep(time.Hour); cleaned++; return nil }}))
		require.NoError(t, m.Poll("twice", func(ctx context.Context, b *manager.Batch) error {
			b.Set(g, 1, "k")
			if polled++; polled == 2 {
				return m.RemovePoll(ctx, "twice")
			}
			return nil
		}, manager.PollOptions{AtClose: true}))
		sleep(3 * time.Minute)
		require.Zero(t, g.Len())
		require.NoError(t, m.Close(t.Context()))
		require.Equal(t, []int{1, 2, 1}, []int{consumed, polled, cleaned}, "Close waits for the Cleanup")
	})
}

func TestRemovePollEndsItsCallAndSparesOtherRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		g, calls, ended := m.Gauge("G", byTopic), 0, false
		g.Set(5, "host")
		require.NoError(t, m.Poll("hangs", func(ctx context.Context, b *manager.Batch) error {
			b.Set(g, 1, "poll")
			if calls++; calls == 2 {
				<-ctx.Done()
				time.Sleep(time.Second)
				ended = true
			}
			return nil
		}, manager.PollOptions{}))
		sleep(5 * time.Second)
		require.Len(t, levels(m, "G"), 2)
		require.NoError(t, m.RemovePoll(t.Context(), "hangs"))
		require.True(t, ended)
		sleep(time.Minute)
		require.Equal(t, map[string]float64{"host": 5}, levels(m, "G"))
		require.Equal(t, 2, calls)
	})
}

func TestAPeriodEndsAMinuteAfterItsLastSubscription(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		puts, hourly := m.Counter("PUTS", byTopic), manager.SubscribeOptions{Period: time.Hour}
		keep(t, m, hourly)
		require.NoError(t, m.Unsubscribe(t.Context(), "keep"))
		puts.Add(100, "orders")
		sleep(70 * time.Second)
		reports := keep(t, m, hourly)
		puts.Add(1, "orders")
		require.NoError(t, m.Close(t.Context()))
		require.Len(t, *reports, 1)
		require.EqualValues(t, 1, (*reports)[0].Stat("PUTS").Total.Sum())
	})
}

func TestCloseWaitsForARemovedPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := live(t, manager.Options{})
		ended := false
		require.NoError(t, m.Poll("slow", func(context.Context, *manager.Batch) error {
			time.Sleep(time.Hour)
			ended = true
			return nil
		}, manager.PollOptions{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, m.RemovePoll(ctx, "slow"), context.DeadlineExceeded)
		require.NoError(t, m.Close(t.Context()))
		require.True(t, ended)
	})
}
