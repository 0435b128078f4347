package manager_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
)

func TestPollAtClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, log := live(t, manager.Options{})
		g, level := m.Gauge("G", byTopic), int64(1)
		for name, opts := range map[string]manager.PollOptions{
			"default":  {},
			"asks":     {AtClose: true},
			"leader":   {AtClose: true, Leader: func() bool { return true }},
			"follower": {AtClose: true, Leader: func() bool { return level == 1 }},
		} {
			require.NoError(t, m.Poll(name, func(ctx context.Context, b *manager.Batch) error {
				assert.False(t, name == "follower" && level == 2, "a follower was called")
				b.Set(g, level, name)
				return ctx.Err()
			}, opts))
		}
		sleep(2 * time.Second)
		level = 2
		require.NoError(t, m.Close(t.Context()))
		require.Len(t, log.lines("- [G]"), 3)
		for _, want := range [][]string{{"[default]", "Value: 1"}, {"[asks]", "Value: 2"}, {"[leader]", "Value: 2"}} {
			require.Len(t, log.lines(want...), 1, want)
		}
	})
}

func TestPollThatHangsAtCloseCostsNoLine(t *testing.T) {
	for limit, took := range map[time.Duration]time.Duration{time.Hour: 5 * time.Second, 2 * time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			m, log := live(t, manager.Options{})
			m.Counter("PUTS", byTopic).Add(7, "orders")
			require.NoError(t, m.Poll("hangs", func(ctx context.Context, _ *manager.Batch) error {
				<-ctx.Done()
				return ctx.Err()
			}, manager.PollOptions{AtClose: true}))
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			began := time.Now()
			require.NoError(t, m.Close(ctx))
			require.Equal(t, took, time.Since(began))
			log.requireAddsUp(t, "PUTS", 7)
			require.EqualValues(t, 1, own(m, "STATROLL_POLL_FAULTS", "hangs@slow"))
		})
	}
}

func TestJobThatNeverStartsPrintsItsGauge(t *testing.T) {
	h := newHost(t)
	r := h.unsubscribed(noon)
	h.subscribe(r)
	r.Gauge("G", byTopic).Set(42, "k")
	r.close()
	require.Len(t, h.log.lines("- [G]", "Value: 42"), 1)
}
