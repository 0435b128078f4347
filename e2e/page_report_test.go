package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// longTenant has 96 characters, and no place at which a line would break.
var longTenant = strings.Repeat("0123456789abcdef", 6)

// serveReport returns the address of the command's report of an hour in which one tenant's
// jobs fail, and later a flood of clients comes.
func serveReport(t *testing.T) string {
	dir := t.TempDir()
	host := statstest.New(t, statstest.NewClock(noon.In(time.FixedZone("JST", 9*3600))), manager.Options{Source: map[string]string{"host": "queue-1"}})
	log, err := statslog.OpenFile(filepath.Join(dir, "stats.log"), statslog.FileOptions{})
	require.NoError(t, err)
	require.NoError(t, host.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{Cleanup: log.Close}))
	jobs := host.Counter("JOBS", statsset.Options{Labels: []string{"tenant", "result"}})
	took := host.Distribution("JOB_TIME", statsset.Options{Labels: []string{"tenant"}, Unit: "ms"})
	logins := host.Counter("LOGINS", statsset.Options{Labels: []string{"client"}, MaxKeys: 20})
	host.Start()
	for minute := range 60 {
		for i := range 100 {
			jobs.Inc(markupKey, "ok")
			took.Observe(float64(20+i), longTenant)
			if i%2 == 0 && minute >= 20 && minute < 30 {
				jobs.Inc(longTenant, "error")
			} else {
				jobs.Inc(longTenant, "ok")
			}
			if minute >= 45 && minute < 50 {
				logins.Inc(fmt.Sprint("c", minute, i))
			}
			logins.Inc("web")
		}
		host.Run(time.Minute)
	}
	host.Run(30 * time.Second)
	require.NoError(t, host.Close(t.Context()))

	report := filepath.Join(t.TempDir(), "report.html")
	output, err := exec.Command(built(t, "cmd/statroll"), "report", "--output", report, dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, report) }))
	t.Cleanup(server.Close)
	return server.URL
}

func reportFits(t *testing.T, b browser) {
	p := b.open(t, serveReport(t))
	p.onBothScreens("all", func() {
		p.expectText("header > *", "Report of host=queue-1", "2026-03-01 21:00 to 22:00:30. The zone is UTC+09:00.")
		p.expectText("a.banner :is(strong, .subject)", "failure", "JOBS "+longTenant+"@error", "overflow", "LOGINS")
		p.expectCount("article .plot svg", 2)
		p.expectCount("script, img", 0)
		p.expectNow(fmt.Sprintf(`[%q, %q].map((key) => [...document.querySelectorAll("td")].some((cell) => cell.textContent.includes(key)))`, longTenant, markupKey), []bool{true, true})
		p.expectNow(`[...document.querySelectorAll(".card :is(td, h3, code, figcaption, svg, .axis span)")].filter((e) => {
			const box = e.getBoundingClientRect(), card = e.closest(".card").getBoundingClientRect();
			return e.checkVisibility() && (box.left < card.left || box.right > card.right || e.scrollWidth > e.clientWidth + 1);
		}).map((e) => e.outerHTML)`, []string{})
		p.expectNow(`[...document.querySelectorAll(".axis")].every((axis) => {
			const boxes = [...axis.children].filter((e) => e.checkVisibility()).map((e) => e.getBoundingClientRect());
			return boxes.length > 1 && boxes.slice(1).every((box, i) => box.left > boxes[i].right);
		})`, true)
	})
	p.click("a.banner:last-of-type")
	p.expectText(":target h3 strong", "overflow")
}

// The command cannot embed a file of another module, so the two style sheets are copies.
func reportLooksLikeThePage(t *testing.T, b browser) {
	const look = `Object.entries({
		body: ["backgroundColor", "color", "fontFamily", "fontSize", "lineHeight"], h1: ["fontSize", "fontWeight"],
		".card": ["backgroundColor", "border", "borderRadius", "padding"], ".card h2": ["fontSize", "fontWeight"],
		":root": ["ink", "hatch", "muted", "good", "good-tint", "warn", "warn-tint", "bad", "bad-tint"].map((name) => "--" + name),
	}).flatMap(([selector, names]) => {
		const style = getComputedStyle(document.querySelector(selector));
		return names.map((name) => selector + " " + name + ": " + (style[name] ?? style.getPropertyValue(name)));
	})`
	var looks [][]string
	p := b.open(t, startBusyPageServer(t).url)
	p.onBothScreens("page", func() {
		page, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]string](look))
		require.NoError(t, err)
		looks = append(looks, page)
	})
	require.NotEqual(t, looks[0], looks[1], "dark and light")
	p.do(chromedp.Navigate(serveReport(t)))
	p.onBothScreens("report", func() {
		p.expectNow(look, looks[0])
		looks = looks[1:]
	})
}
