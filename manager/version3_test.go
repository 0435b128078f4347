package manager_test

import (
	"flag"
	"math"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var writeFixture = flag.Bool("write-history-fixture", false, "write testdata/version3.history anew; only until that version is released")

// TestVersion3Opens holds every later version to what the third added: waiting reports, kept
// minutes, folded rows and sums past 64 bits.
func TestVersion3Opens(t *testing.T) {
	const fixture = "testdata/version3.history"
	calls := statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 4, HotKeys: -1, KeepMinutes: 5}
	cost := statsset.Options{Labels: []string{"tenant"}, Decimals: 2}
	rt := statsset.Options{Unit: "ms", Buckets: []float64{10, 100}, KeepMinutes: 5}
	if *writeFixture {
		h := newHost(t)
		r := h.start(noon.Add(58 * time.Minute))
		for client := range 100 {
			r.Counter("CALLS", calls).Inc(strconv.Itoa(client), []string{"ok", "error"}[client%2])
		}
		r.Counter("COST", cost).AddFloat(1.25, "a")
		for range 2 {
			r.Counter("HUGE", statsset.Options{}).Add(math.MaxInt64)
		}
		for _, ms := range []float64{10, 20, 900} {
			r.Distribution("RT", rt).Observe(ms)
		}
		r.run(time.Minute)
		r.close()
		// This run subscribes to nothing, so the hour that ends waits for the log.
		r = h.unsubscribed(r.Now())
		r.Start()
		r.run(time.Minute)
		r.close()
		require.NoError(t, os.WriteFile(fixture, h.read(), 0o644))
	}
	data, err := os.ReadFile(fixture)
	require.NoError(t, err)
	h := newHost(t)
	h.write(data)
	r := h.unsubscribed(noon.Add(time.Hour))
	require.NoError(t, r.Subscribe("log", statslog.Consumer(h.log, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{Deny: []string{"^STATROLL_"}}))
	r.Start()
	r.pause(0)
	require.Equal(t, []string{
		"2026-03-01 13:00:00 INFO - [CALLS] [(other)@error] Stats In One Hour, SUM: 48 TPS: 0.40 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [CALLS] [(other)@ok] Stats In One Hour, SUM: 48 TPS: 0.40 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [CALLS] [0@ok] Stats In One Hour, SUM: 1 TPS: 0.01 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [CALLS] [1@error] Stats In One Hour, SUM: 1 TPS: 0.01 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [CALLS] [2@ok] Stats In One Hour, SUM: 1 TPS: 0.01 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [CALLS] [3@error] Stats In One Hour, SUM: 1 TPS: 0.01 AVGPT: 1.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [COST] [a] Stats In One Hour, SUM: 1.25 TPS: 0.0104 AVGPT: 1.25 SPAN: 120s",
	}, h.log.lines("- [C"))
	require.Len(t, h.log.lines("- [HUGE]", "SUM: 18446744073709"), 1)
	require.Len(t, h.log.lines("- [RT]", "TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00"), 1)

	r.Counter("CALLS", calls).Inc("new", "error")
	for _, q := range []manager.Query{{Window: statsitem.ThisDay}, {Minutes: 5}} {
		want := int64(51)
		if q.Stats, q.Match = []string{"CALLS"}, map[string]string{"result": "error"}; q.Minutes > 0 {
			want = 50
		}
		require.Equal(t, want, r.Read(q).Stats[0].Total.Sum())
	}
	minutes, _ := r.Distribution("RT", rt).ReadMinutes(5)
	require.Equal(t, []int64{1, 1, 1}, minutes.Buckets())
	require.Equal(t, 2*float64(math.MaxInt64), r.Counter("HUGE", statsset.Options{}).Total(statsitem.ThisDay).Value())
	require.Empty(t, r.warnings.lines("history"))
}

// TestVersion3JournalOpens does the same for a file that a crash has left, with packed counters
// and each kind of edit.
func TestVersion3JournalOpens(t *testing.T) {
	const fixture = "testdata/version3-journal.history"
	if *writeFixture {
		h := newHost(t)
		r := h.start(noon)
		puts, rt := r.Counter("PUTS", byTopic), r.Distribution("RT", byTopic)
		puts.Add(1, "deleted")
		puts.Add(2, "idle")
		for tick := range int64(12) {
			puts.Add(1000+tick, "busy")
			rt.Observe(float64(tick), "busy")
			r.Counter("HUGE", statsset.Options{}).Add(math.MaxInt64)
			if r.run(10 * time.Second); tick == 8 {
				puts.Delete("deleted")
				puts.Add(4, "new")
			}
		}
		require.Equal(t, 2, h.records())
		require.NoError(t, os.WriteFile(fixture, h.read(), 0o644))
	}
	data, err := os.ReadFile(fixture)
	require.NoError(t, err)
	h := newHost(t)
	h.write(data)
	h.start(noon.Add(time.Hour)).close()
	require.Equal(t, []string{
		"2026-03-01 13:00:00 INFO - [PUTS] [busy] Stats In One Hour, SUM: 12066 TPS: 100.55 AVGPT: 1005.50 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [PUTS] [idle] Stats In One Hour, SUM: 2 TPS: 0.02 AVGPT: 2.00 SPAN: 120s",
		"2026-03-01 13:00:00 INFO - [PUTS] [new] Stats In One Hour, SUM: 4 TPS: 0.03 AVGPT: 4.00 SPAN: 120s",
	}, h.log.lines("- [PUTS]", "One Hour"))
	require.Len(t, h.log.lines("- [RT]", "One Hour, TIMES: 12 AVGRT: 5.50 P50: 5.00 P99: 11.00"), 1)
	require.Len(t, h.log.lines("- [HUGE]", "One Hour, SUM: 110680464442257"), 1)
}
