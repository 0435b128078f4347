package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

const (
	tableKeys = `[data-id="keys"] tbody th`
	tableSums = `[data-id="keys"] td[data-field="sum"]`
	putsView  = "#stat=TOPIC_PUT_NUMS"
)

func TestPage(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, browser)
	}{
		{"opens on what matters", pageOverview},
		{"shows figures before the first tick", pageAtStart},
		{"sorts, pages and searches", pageTable},
		{"opens charts", pageCharts},
		{"refreshes in place", pageRefresh},
		{"keeps keys as text and numbers whole", pageHostileInput},
		{"shows the host's views", pageHostViews},
		{"says when the server is gone", pageServerGone},
		{"works by keyboard", pageKeyboard},
		{"fits a phone in the dark", pagePhone},
		{"formats figures", pageFormats},
		{"takes no sliver for the window", pageSliver},
		{"shows a short stop as a gap", pageShortStop},
		{"adds up two stops in a slot", pageTwoStops},
		{"has no record after a kill", pageKilled},
		{"has the last line after a restart", pageFinishedAfterARestart},
		{"shows a long stop with dates", pageLongStop},
		{"has no value on a follower", pageFollower},
		{"has no value before an hour ends", pageNoHourYet},
		{"applies every change on a slow link", pageSlowLink},
		{"keeps a moved or removed focus in sight", pageFocusFollows},
		{"keeps its place on reloading", pageReload},
		{"keeps the focus from under the header", pageShiftTab},
		{"names buckets by their ranges", pageBuckets},
		{"rounds the runtime map", pageRuntime},
		{"cuts no number on a phone", pageWideTable},
		{"finds a stat by its words", pageFind},
		{"says which way a lag is going", pageLagTrend},
		{"shows a peak between ticks", pageGaugePeak},
		{"breaks a lag at a restart", pageLagThroughARestart},
		{"knows no level before a key came back", pageKeyCameBack},
		{"charts the kept minutes", pageMinutes},
		{"groups by a label", pageGrouping},
		{"shows open labels", pageOpenLabels},
		{"keeps decimals exact", pageDecimals},
		{"sums no unlike keys", pageNoTotal},
		{"answers for the middleware", pageMiddleware},
		{"answers for OpenTelemetry", pageOpenTelemetry},
		{"answers for Prometheus families", pagePrometheus},
		{"answers for a stat with a result", pageOwnResult},
		{"is no traffic of an idle server", pageIdle},
		{"refreshes less often where that costs more", pagePace},
		{"shows requests after an idle minute", pageAfterAnIdleMinute},
		{"shows two groups that lag", pageTwoLags},
		{"explains a flood", pageFlood},
		{"names who is behind a flood", pageFloodsSource},
		{"says whose figures a restart left", pageJustRestarted},
		{"says that a watched target is down", pageTargetDown},
		{"keeps odd keys readable", pageOddKeys},
		{"shows the example's routes", pageExample},
		{"has a report that fits", reportFits},
		{"has a report that looks like it", reportLooksLikeThePage},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, b) })
	}
}

func pageOverview(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url)
	p.expectText(".tile .name", "TOPIC_PUT_NUMS", "GROUP_GET_NUMS", "TOPIC_PUT_SIZE", "STORE_PUT_FAILED", "STORE_PUT_LATENCY", "GROUP_GET_FALL_SIZE")
	p.expectText(".tile strong", "239/s", "11/s", "25.6 KiB/s", "0%", "1 ms p99", "2 KiB")
	p.expectText(`.rankings [data-id="TOPIC_PUT_NUMS"] tbody th`, "orders", "topic-119")
	p.expectText(".health strong", "Healthy")
}

func pageAtStart(t *testing.T, b browser) {
	s := startPageServer(t)
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 7})
	p := b.open(t, s.url)
	p.expectText(`.rankings [data-id="TOPIC_PUT_NUMS"] td[data-field="sum"]`, "7")

	// No kind of stat has a hole in its view, however empty it is.
	s.m.Gauge("UNSET", statsset.Options{})
	for _, name := range []string{
		"GROUP_GET_NUMS", "GROUP_GET_LATENCY", "STORE_GET_MISS", "STORE_GET_LATENCY", "GROUP_GET_FALL_SIZE", "UNSET",
		"statestore-subscriber.topic-update-interval-time",
	} {
		p.run(fmt.Sprintf(`location.hash = "stat=%s"`, name))
		p.expectText("h1", name)
		p.expect(`/NaN|undefined|Infinity|null/.exec(document.body.innerText)?.[0] ?? ""`, "")
	}
}

func pageTable(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url)
	p.click(`nav [data-id="TOPIC_PUT_NUMS"] a`)
	p.expectText(tableKeys, "orders", "topic-119", "topic-118")
	p.expectCount(tableKeys, 50)

	p.click(`[rel="next"]`)
	p.expectText(".pager .note", "51 to 100 of 124")
	p.expectText(tableKeys, "topic-070")

	p.click(`[data-sort="sum"]`)
	p.expectText(tableSums, "1", "2", "3", "10")
	p.expectText(`[aria-sort="ascending"]`, "Sum")

	p.click("#search")
	p.press("TOPIC-11")
	p.expectText(".pager .note", "1 to 10 of 10")
	p.click(`[data-span="hour"]`)
	p.expectText(".heading > .note", "Rolling hour: 12:00:00 to 12:01:00 UTC")

	// The URL holds all of that.
	p.do(chromedp.Reload())
	p.expectText(tableKeys, "topic-110", "topic-111")
	p.expectText(".choice [aria-current]", "Hour", "Rolling")
	p.expect(`document.getElementById("search").value`, "TOPIC-11")
	p.run("history.back()")
	p.expectText(".choice [aria-current]", "Minute")
}

func pageCharts(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+"#stat=GROUP_GET_NUMS")
	p.click(`tr[data-id="orders@billing"] a`)
	p.expectText("h1", "GROUP_GET_NUMS / orders@billing")
	p.expectText(".chart .peak", "peak 60/s", "peak 10/s", "peak 10/s")
	p.expect(`[...document.querySelector(".plot").children].map((slot) => slot.firstChild?.offsetHeight > 100)`,
		[]bool{false, false, false, false, false, true})

	p.click(`a[href*="label.group"]`)
	p.expectText(".pager .note", "1 to 1 of 1")

	p.click(`nav [data-id="STORE_PUT_LATENCY"] a`)
	p.expectText(`dd[data-field="max"]`, "250 ms")
	p.expectText(`[data-id="histogram"] td`, "120", "1")
	p.expectText(`[data-id="quantiles"] tr:last-child > *`, "p99.9", "250 ms")

	p.click(`nav [data-id="OFFSET"] a`)
	p.expectText(`td[data-field="age_seconds"]`, "20 s ago")
	p.click(`tr[data-id="orders"] a`)
	p.expectCount(`[data-id="levels"] polyline`, 3)
}

func pageRefresh(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+putsView)
	p.expectText(tableSums, "6,000", "129")
	p.run(`scrollTo(0, 400); document.querySelector('tr[data-id="topic-110"] a').focus()`)

	// The focused row moves to the top.
	s.kit.Put(storestats.Put{Topic: "topic-110", Messages: 9000})
	s.tick(1)
	p.expectText(tableSums, "9,120", "6,000")
	p.expect(`[scrollY, document.activeElement.textContent]`, []any{400, "topic-110"})

	p.click("#pause")
	p.expectText("#status", "Paused 12:01:10")
	s.tick(1)
	p.click("#pause")
	p.expectText("#status", "Live 12:01:20")
}

func pageHostileInput(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+putsView+"&order=asc")
	p.expectText(tableKeys, markupKey, `odd\xfe`, `odd\xff`)
	p.expectCount("main script, main img", 0)
	p.click(tableKeys + " a")
	p.expectText("h1", "TOPIC_PUT_NUMS / "+markupKey)

	p.click(`nav [data-id="OFFSET"] a`)
	p.expectText(`td[data-field="value"]`, "9,223,372,036,854,775,807")
	p.click(`nav [data-id="TOPIC_PUT_SIZE"] a`)
	p.expectText(tableSums, "1.5 MiB")

	p.run(`location.hash = "stat=<b>gone"`)
	p.expectText(`[data-id="refusal"] .note`, `The server says: this server has no stat "<b>gone".`)
}

func pageHostViews(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+"#view=subscribers")
	p.expectText(`[data-id="timers"] thead th`, "Name", "Count", "Last", "Min", "Max", "Mean", "Deviation")
	p.expectText(`[data-id="statestore-subscriber.heartbeat-interval-time"] td`, "2", "20 s", "10 s", "20 s", "15 s", "5 s")
	p.expectText(`[data-id="statestore-subscriber.topic-catalog-update.update-interval"] td`, "0", "–", "–", "–", "–", "–")
	p.expectText(`[data-id="statestore-subscriber.registration-id"] td`, "r-1")
	p.expectText(`[data-id="statestore-subscriber.num-connection-failures"] td`, "0")
	p.expectText(`[data-id="version"] td`, "<b>1.4</b>")

	p.click(`nav a[href="#view=runtime"]`)
	p.click("#search")
	p.press("sizetotal")
	p.expectText("main tr > *", "putMessageSizeTotal", "1.5 MiB")
}

func pageServerGone(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+putsView)
	p.expectText("#status", "Live 12:01:00")
	s.down.Store(true)
	p.refresh()
	p.expectText("#alert strong", "The server is not answering")
	p.expectText(tableSums, "6,000")
	s.down.Store(false)
	p.expectText("#alert", "")

	// This also shows that the console is being watched.
	failures := p.takeConsole()
	assert.NotEmpty(t, failures)
	for _, failure := range failures {
		assert.Equal(t, "network", failure.Source, failure.Text)
	}
}

func pageKeyboard(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url)
	p.expectText("h1", "Overview")
	p.pressSlash()
	p.press("topic_put_n" + kb.Enter)
	p.expectText("h1", "TOPIC_PUT_NUMS")
	p.pressSlash()
	p.press("odd")
	p.expectCount(tableKeys, 2)

	// From the search: the table, its first heading, and then the sums'.
	p.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	p.expectText(tableKeys, `odd\xfe`, `odd\xff`)
	p.press(kb.Tab + kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	p.expectText("h1", `TOPIC_PUT_NUMS / odd\xfe`)
}

func pagePhone(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url)
	p.do(chromedp.EmulateViewport(360, 740))
	for scheme, dark := range map[string]bool{"light": false, "dark": true} {
		p.prefer(scheme)
		p.expect(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 64`, dark)
	}

	p.expectText("h1", "Overview")
	p.expect(fits, true)
	for link, title := range map[string]string{
		`[data-id="TOPIC_PUT_NUMS"] a`:    "TOPIC_PUT_NUMS",
		`[data-id="STORE_PUT_LATENCY"] a`: "STORE_PUT_LATENCY",
		`a[href="#view=subscribers"]`:     "Subscriber",
	} {
		p.click("#menu")
		p.click("nav " + link)
		p.expectText("h1", title)
		p.expect(`document.querySelector("main").checkVisibility() && `+fits, true)
	}
}

func pageFormats(t *testing.T, b browser) {
	p := b.open(t, startPageServer(t).url)
	p.run(`import(new URL("assets/format.js", location)).then((module) => { window.format = module; })`)
	for arguments, want := range map[string]string{
		`0, "bytes"`: "0 B", `1023, "bytes"`: "1,023 B", `1048575, "bytes"`: "1 MiB", `-1536, "bytes"`: "-1.5 KiB",
		`2n ** 63n - 1n, "bytes"`: "8 EiB", `0, "ms"`: "0 ms", `0.25, "s"`: "250 ms", `0.25, "ms"`: "250 µs",
		`999.7, "ms"`: "1 s", `59.99, "s"`: "1 min", `123, "s"`: "2 min 3 s", `3720e9, "ns"`: "1 h 2 min",
		`90000, "s"`: "1 d 1 h", `-20, "us"`: "-20 µs", `7.983, ""`: "7.98", `1234567, "constructor"`: "1,234,567",
		`1e300, ""`: "1.00e+300", `undefined, "ms"`: "–",
	} {
		p.expect(`window.format?.amount(`+arguments+`) ?? null`, want)
	}
}
