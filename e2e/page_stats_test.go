package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

// lagBy has a group report each of these lags, a tick apart.
func (s *pageServer) lagBy(kibibytes ...int64) {
	for _, lag := range kibibytes {
		s.kit.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 1, HasLag: true, LagBytes: lag << 10})
		s.tick(1)
	}
}

func pageLagTrend(t *testing.T, b browser) {
	const trend = `.tile[data-id="GROUP_GET_FALL_SIZE"] .note`
	s := startPageServer(t)
	s.lagBy(100, 200, 300, 400, 500, 600)
	p := b.open(t, s.url+"#span=hour") // which has one slot, so the minute's stand in
	p.expectText(trend, "growing 10 KiB/s over 50 s")
	s.lagBy(500, 480, 460, 440, 420, 400)
	p.refresh()
	p.expectText(trend, "falling 2 KiB/s over 50 s")
}

func pageGaugePeak(t *testing.T, b browser) {
	s := startPageServer(t)
	queue := s.m.Gauge("QUEUE", statsset.Options{KeepMinutes: 5})
	queue.Set(10)
	s.tick(9)
	queue.Set(50000)
	queue.Set(10)
	s.tick(3)
	p := b.open(t, s.url+"#stat=QUEUE")
	p.onBothScreens("gauge", func() {
		p.expectText("h1", "QUEUE")
		p.expectText(`[data-id="figures"] dd`, "10", "10", "50,000")
		p.expectText(`[data-id="levels"] .chart:first-child td`, "10", "10", "10", "10 (10 to 50,000)", "10", "10")
		p.expectText(`[data-id="minutes"] h2 small`, "Last 2 finished minutes: 12:00:00 to 12:02:00 UTC")
		p.expectText(`[data-id="minutes"] td`, "no record", "10", "10 (10 to 50,000)")
	})
}

func pageKeyCameBack(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	slots := s.m.Gauge("SLOTS", statsset.Options{Labels: []string{"host"}})
	slots.Set(4, "a")
	s.pass(10 * time.Minute)
	s.m.Delete("host", "a")
	s.pass(20 * time.Minute)
	slots.Set(9, "a")
	s.pass(10 * time.Minute)
	p := b.open(t, s.url+"#stat=SLOTS&key=a")
	p.onBothScreens("key", func() {
		p.expectText(`[data-id="levels"] .chart:nth-child(3) tbody tr > *`, "28 Feb 13:00 to 1 Mar 12:30", "no record", "1 Mar 12:30 to 1 Mar 12:40", "9")
	})
}

func pageLagThroughARestart(t *testing.T, b browser) {
	const chart = `[data-id="levels"] .chart:first-child `
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	s.lagBy(800, 900)
	p := b.open(t, s.url+"#stat=GROUP_GET_FALL_SIZE&key=0@orders@billing")
	p.expectText(chart+":is(.peak, .trend)", "peak 900 KiB", "growing 10 KiB/s")
	p.expectCount(chart+"polyline", 1)

	s.atOnce(func() {
		s.restart(20 * time.Second)
		s.lagBy(100, 150)
	})
	p.refresh()
	p.expectText(chart+":is(.peak, .trend)", "peak 900 KiB", "growing 5 KiB/s")
	p.expectCount(chart+"polyline", 2)
	p.expectPieces(0, 60, "bar 10", "bar 10", "gap 20", "bar 10", "bar 10")
	p.expectCount(`[data-id="levels"] .chart:nth-child(2) polyline`, 2)
}

func pageMinutes(t *testing.T, b browser) {
	s := startPageServer(t)
	rt := s.m.Distribution("RT", statsset.Options{Labels: []string{"route"}, Unit: "ms", KeepMinutes: 5})
	for _, ms := range []float64{9000, 9000, 20, 800, 0, 30, 40} {
		if ms > 0 {
			rt.Observe(ms, "/a")
		}
		s.pass(time.Minute)
	}
	p := b.open(t, s.url+"#stat=RT&key=/a")
	p.expectText(`[data-id="minutes"] h2 small`, "Last 5 finished minutes: 12:02:00 to 12:07:00 UTC")
	p.expectText(`[data-id="minutes"] dd[data-field="max"]`, "800 ms")
	p.expectText(`[data-id="minutes"] .chart:first-child td`, "20 ms", "800 ms", "nothing", "30 ms", "40 ms")
	p.run(`document.querySelector('[data-id="minutes"]').scrollIntoView()`)
}

func pageGrouping(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	s.kit.Get(storestats.Get{Topic: "clicks", Group: "billing", Messages: 5})
	s.tick(1)
	p := b.open(t, s.url+"#stat=GROUP_GET_NUMS")
	p.click(`[data-id="grouping"] a[href*="by=group"]`)
	p.expectText(`[data-id="keys"] tbody :is(th, [data-field="sum"])`, "billing", "605", "search", "60")
	p.expectText(`[data-sort="key"]`, "group")
	p.click(`tr[data-id="billing"] a`)
	p.expectText(tableKeys, "orders@billing", "clicks@billing")
	p.expectText(`dd[data-field="sum"]`, "665", "605")
}

func pageOpenLabels(t *testing.T, b browser) {
	s := startPageServer(t)
	calls := s.m.Counter("calls", statsset.Options{OpenLabels: true})
	code := statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}
	calls.Add(4, statsset.Key(code, statsset.Label{Name: "route", Value: "/a, <b>"}))
	calls.Add(2, statsset.Key(code, statsset.Label{Name: "tags", Value: `[["x"]]`, Type: statsset.LabelJSON}))
	calls.Add(1)
	s.tick(1)
	p := b.open(t, s.url+"#stat=calls")
	p.expectText(tableKeys, "code=200 route=/a, <b>", `code=200 tags=[["x"]]`, "no labels")
	p.click(`tr[data-id*="tags"] a`)
	p.expectText("h1", `calls / code=200 tags=[["x"]]`)
	p.click(`a[href*="label.tags"]`)
	p.expectText(".pager .note", "1 to 1 of 1")

	p.click(`nav [data-id="calls"] a`)
	p.expectText(`[data-id="grouping"] a`, "Nothing", "code", "route", "tags")
	p.click(`[data-id="grouping"] a[href*="by=code"]`)
	p.expectText(tableSums, "6", "1")
	p.expectCount(tableKeys+" a", 1) // no filter picks the keys that lack a label
	p.click(`[data-id="grouping"] a`)
	p.expectCount(tableKeys, 3)
}

func pageDecimals(t *testing.T, b browser) {
	s := startPageServer(t)
	cost := s.m.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
	for range 1000 {
		cost.AddFloat(0.004, "small")
	}
	cost.Add(1e12, "large")
	cost.AddFloat(0.000001, "large")
	s.tick(1)
	p := b.open(t, s.url+"#stat=COST")
	p.expectText(tableSums, "1,000,000,000,000.000001", "4.000000")
}

func pageNoTotal(t *testing.T, b browser) {
	s := startPageServer(t)
	require.NoError(t, processstats.Poll(s.m, manager.PollOptions{}))
	s.tick(1)
	p := b.open(t, s.url)
	for _, stat := range []string{"memory/heap", "memory/nonHeap", "GC/Go"} {
		p.expectText(fmt.Sprintf(`[data-id="all"] [data-id=%q] td`, stat), "–")
		p.expectCount(fmt.Sprintf(`.tile[data-id=%q]`, stat), 0)
	}
	p.click(`nav [data-id="memory/heap"] a`)
	p.expectCount(`tr[data-id="usedBytes"]`, 1)
	p.expectCount("dd", 0)
}
