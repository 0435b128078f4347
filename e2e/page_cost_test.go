//go:build unix

package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsset"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkOpenPage leaves a view open in a browser, on a host with 100,000 active keys in
// each of a counter and a gauge and 10,000 in a distribution. The host does nothing else, so
// its processor time is the page's. Each round is one refresh and the wait after it, and
// the first loads the page too.
func BenchmarkOpenPage(b *testing.B) {
	browser, s := startBrowser(b), startPlainPageServer(b)
	calls := s.m.Counter("CALLS", statsset.Options{Labels: []string{"tenant", "client", "result"}})
	lag := s.m.Gauge("LAG", statsset.Options{Labels: []string{"group", "queue"}})
	took := s.m.Distribution("CALL_TIME", statsset.Options{Labels: []string{"client"}, Unit: "ms"})
	for tick := range 12 {
		for i := range 100_000 {
			tenant, client := fmt.Sprint("tenant-", i/1000), fmt.Sprint("client-", i/10)
			calls.Add(int64(1+i%7), tenant, client, []string{"ok", "a", "b", "c", "d", "e", "f", "g", "h", "error"}[i%10])
			lag.Set(int64(i%100+tick), tenant, fmt.Sprint(i%1000))
			took.Observe(float64(i%500), client)
		}
		s.tick(1)
	}
	for _, view := range [][2]string{{"overview", ""}, {"5 minutes", "span=5m"}, {"keys", "stat=CALLS"}, {"groups", "stat=CALLS&by=client"}} {
		b.Run(view[0], func(b *testing.B) {
			began, spent := time.Now(), processorTime(b)
			p := browser.open(b, s.url+"#"+view[1])
			p.expect(`document.body?.dataset.status`, "live")
			for b.Loop() {
				for before := s.lists.Load(); s.lists.Load() == before; {
					time.Sleep(20 * time.Millisecond)
				}
			}
			b.ReportMetric(100*float64(processorTime(b)-spent)/float64(time.Since(began)), "%core")
			p.expect(`document.body.dataset.status`, "live")
		})
	}
}
