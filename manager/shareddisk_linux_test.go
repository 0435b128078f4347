package manager_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestCloseOnAFullDiskKeepsTheDay(t *testing.T) {
	for name, c := range map[string]struct {
		fullFrom  statsitem.Window
		cancelled bool
		want      int64
	}{
		"the log is full too":       {fullFrom: statsitem.LastMinute, want: 60_000},
		"the log fills at the hour": {fullFrom: statsitem.LastHour, want: 60_000},
		"the log has room":          {fullFrom: statsitem.Period, want: 60_007},
		"the context has ended":     {fullFrom: statsitem.Period, cancelled: true, want: 60_007},
	} {
		t.Run(name, func(t *testing.T) {
			h, full := newHost(t), false
			r, printLines := h.unsubscribed(noon), statslog.Consumer(h.log, statslog.Options{})
			require.NoError(t, r.Subscribe("log", func(ctx context.Context, report *statsset.Report) error {
				if full && report.Window >= c.fullFrom {
					return syscall.ENOSPC
				}
				return printLines(ctx, report)
			}, manager.SubscribeOptions{}))
			r.Start()
			r.Counter("PUTS", byTopic).Add(60_000, "orders")
			r.run(time.Minute)
			r.Counter("PUTS", byTopic).Add(7, "orders")
			h.fillDisk()
			full = true
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if c.cancelled {
				cancel()
			}
			require.ErrorIs(t, r.Close(ctx), syscall.ENOSPC)

			h.start(noon.Add(48 * time.Hour)).close()
			require.Equal(t, c.want, h.log.sum(t, "- [PUTS]", "One Hour"))
			require.Equal(t, c.want, h.log.sum(t, "- [PUTS]", "One Day"))
		})
	}
}

func TestCloseOnAFullDiskRepeatsNothingForAHealthyConsumer(t *testing.T) {
	h := newHost(t)
	r := h.start(noon)
	require.NoError(t, r.Subscribe("failing", func(context.Context, *statsset.Report) error { return syscall.ENOSPC }, manager.SubscribeOptions{}))
	r.Counter("PUTS", byTopic).Add(100, "orders")
	r.run(time.Minute)
	h.fillDisk()
	require.ErrorIs(t, r.Close(t.Context()), syscall.ENOSPC)
	h.start(noon.Add(48 * time.Hour)).close()
	h.log.requireAddsUp(t, "PUTS", 100)
}
