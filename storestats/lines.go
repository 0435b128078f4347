package storestats

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/logsync"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Consumer returns a consumer for the manager's Subscribe that prints the
// [STORETPS] and [PAGECACHERT] lines of each minute to w, the partial ones at
// the start and at Close included. It is safe for concurrent use, and never
// closes w.
func (s *Store) Consumer(w io.Writer) func(context.Context, *statsset.Report) error {
	transferred := "get_transferred_tps"
	if s.opts.V4 {
		transferred = "get_transfered_tps" //nolint:misspell // RocketMQ 4.x spells it so
	}
	return printer(w, "StoreStatsService", func(r *statsset.Report) []string {
		if r.Window != statsitem.LastMinute {
			return nil
		}
		rate := func(stat string) string { return javanum.Double(perSecond(totalIn(r, stat).Sum(), r.Elapsed)) }
		latency := totalIn(r, storeLatencyStat)
		return []string{
			fmt.Sprintf("[STORETPS] put_tps %s get_found_tps %s get_miss_tps %s %s %s",
				rate(storePutsStat), rate(storeFoundStat), rate(storeMissesStat), transferred, rate(storeTransferredStat)),
			fmt.Sprintf("[PAGECACHERT] TotalPut %d, PutMessageDistributeTime %s", latency.Times(), bucketList(bucketsOf(latency))),
		}
	})
}

// Consumer returns a consumer for the manager's Subscribe that prints the two
// "yesterday" lines to w at each local midnight. It also prints those of a restored
// day that ended while the process was down. It is safe for concurrent use, and
// never closes w.
func (d *Daily) Consumer(w io.Writer) func(context.Context, *statsset.Report) error {
	return printer(w, "BrokerControllerScheduledThread1", func(r *statsset.Report) []string {
		if !endsDay(r) {
			return nil
		}
		return []string{
			fmt.Sprintf("yesterday put message total: %d", totalIn(r, d.stats[0]).Sum()),
			fmt.Sprintf("yesterday get message total: %d", totalIn(r, d.stats[1]).Sum()),
		}
	})
}

// printer returns a consumer that writes each report's messages in one piece, as
// the named thread of RocketMQ would log them.
func printer(w io.Writer, thread string, messages func(*statsset.Report) []string) func(context.Context, *statsset.Report) error {
	var mu sync.Mutex
	return func(ctx context.Context, r *statsset.Report) error {
		var lines []byte
		for _, message := range messages(r) {
			lines = fmt.Appendf(lines, "%s INFO %s - %s\n", r.End.Format(time.DateTime), thread, message)
		}
		if len(lines) == 0 {
			return nil
		}
		var write func(context.Context) error
		write = func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			if n, err := w.Write(lines); err != nil {
				lines = lines[n:]
				return &manager.RetryError{Err: err, Resume: write}
			}
			if r.Window != statsitem.LastDay {
				return nil
			}
			return logsync.Sync(w)
		}
		return write(ctx)
	}
}

// totalIn returns a stat's figures for all keys, or zeros if r lacks the stat.
func totalIn(r *statsset.Report, name string) statsitem.Summary {
	if stat := r.Stat(name); stat != nil {
		return stat.Total
	}
	return statsitem.Summary{}
}

// only subscribes to the named stats, so that no rows are built for the others.
func only(stats ...string) (opts manager.SubscribeOptions) {
	for _, name := range stats {
		opts.Allow = append(opts.Allow, "^"+regexp.QuoteMeta(name)+"$")
	}
	return opts
}
