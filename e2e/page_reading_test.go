package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/statroll/statroll/statsset"
)

func pageBuckets(t *testing.T, b browser) {
	s := startPageServer(t)
	rt := s.m.Distribution("RT", statsset.Options{Unit: "ms", Buckets: []float64{1, 10, 2000}})
	for _, ms := range []float64{1, 2, 10, 30, 40, 50, 2500} {
		rt.Observe(ms)
	}
	s.pass(time.Minute)
	p := b.open(t, s.url+"#stat=RT")
	p.expectText(`[data-id="buckets"] tbody tr > *`, "up to 1 ms", "1", "1 to 10 ms", "2", "10 ms to 2 s", "3", "over 2 s", "1")
}

func pageRuntime(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+"#view=runtime")
	for name, want := range map[string]string{
		"bootTimestamp":            "2026-03-01 12:00:00 UTC",
		"runtime":                  "1 min",
		"putTps":                   "1,434/s over 10 s\n239/s over 1 min\n239/s over 10 min",
		"putMessageAverageSize":    "110 B",
		"putMessageTimesTotal":     "14,340",
		"putLatency999":            "250 ms",
		"putMessageDistributeTime": "1 to 10 ms: 120\n200 to 500 ms: 1",
		"commitLogDiskRatio":       "0.418",
		"brokerVersionDesc":        "1.10",
	} {
		p.expectText(fmt.Sprintf(`[data-id=%q] td`, name), want)
	}
	p.expect(`document.querySelector('[data-id="bootTimestamp"] td').title`, "1772366400000")
}

func pageWideTable(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+"#stat=TOPIC_PUT_SIZE")
	const (
		region = `document.querySelector('[data-id="keys"] .scroll')`
		sign   = `getComputedStyle(` + region + `, "::before").content.includes("Scroll sideways")`
		// For each number of the first row: whether it is drawn, and whether it lies between the key and the edge.
		numbers = `[...` + region + `.querySelectorAll("tbody tr:first-child td")].map((cell) => {
			const box = cell.getBoundingClientRect(), key = cell.parentElement.firstChild.getBoundingClientRect();
			return {
				drawn: getComputedStyle(cell).color !== "rgba(0, 0, 0, 0)",
				whole: box.left > key.right - 3 && box.right < ` + region + `.getBoundingClientRect().right + 3,
			};
		})`
	)
	p.expectText(tableKeys, "orders")
	p.expectNow(sign, false)
	p.do(chromedp.EmulateViewport(360, 740))
	p.expect(sign, true)
	p.expect(numbers+`.map((n) => n.drawn === n.whole)`, []bool{true, true, true, true})
	p.expectNow(numbers+`.at(-1).drawn`, false)
	p.run(region + `.scrollLeft = 1000`)
	p.expect(numbers+`.at(-1).drawn`, true)
	p.expectNow(numbers+`.map((n) => n.drawn === n.whole)`, []bool{true, true, true, true})
}

func pageFind(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url)
	p.expectText("h1", "Overview")
	p.click("#find")
	p.press("put lat")
	p.expect(`[...document.querySelectorAll("#links li")].map((item) => item.dataset.id)`, []string{"STORE_PUT_LATENCY", "TOPIC_PUT_LATENCY"})
	p.press(kb.Enter)
	p.expectText("h1", "STORE_PUT_LATENCY")
}
