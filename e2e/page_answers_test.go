package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

const (
	notices     = ".health li > *"
	tileFigures = ".tile strong"
	changeCells = `[data-id="changes"] tbody :is(th, [data-field="change"])`
)

// shop gives the server the middleware, around its page too. The result makes n requests
// to a path, which fail or take a time if its query says so.
func (s *pageServer) shop() func(n int, path string) {
	mux := http.NewServeMux()
	mux.Handle("/admin/stats/", *s.page.Load())
	for _, route := range []string{"/home", "/search", "/pay"} {
		mux.HandleFunc("GET "+route, func(w http.ResponseWriter, r *http.Request) {
			if took, err := time.ParseDuration(r.FormValue("takes")); err == nil {
				s.clock.Add(took)
			}
			if r.FormValue("fails") != "" {
				w.WriteHeader(http.StatusBadGateway)
			}
		})
	}
	handler := statshttp.Middleware(s.m, mux, statshttp.MiddlewareOptions{})
	s.page.Store(&handler)
	return func(n int, path string) {
		for range n {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
		}
	}
}

// eachTick calls record in each tick of some minutes, which it numbers from 0.
func (s *pageServer) eachTick(minutes int, record func(minute int)) {
	for tick := range 6 * minutes {
		end := s.clock.Now().Add(10 * time.Second)
		record(tick / 6)
		s.pass(end.Sub(s.clock.Now()))
	}
}

// From 12:17 the payments fail, and from 12:18 searches are many and slow.
func pageMiddleware(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	call := s.shop()
	s.eachTick(20, func(minute int) {
		call(60, "/home")
		call(2, "/pay")
		call(1, "/search?takes=40ms")
		if minute < 17 {
			call(8, "/pay")
		} else {
			call(8, "/pay?fails=1")
		}
		if minute >= 18 {
			call(9, "/search?takes=800ms")
		}
	})
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText(notices, "Failing", "GET /pay: 80% failed (48 of 60), since 12:17. All of HTTP_REQUESTS: 10% failed (48 of 480).")
		p.expectCount(".health li", 1)
		p.expectText(".tile .title", "Traffic HTTP_REQUESTS", "Failed HTTP_REQUESTS", "Latency HTTP_LATENCY")
		p.expectText(tileFigures, "8/s", "10%", "800 ms p99")
		p.expectText(".tile .peak", "peak 8/s", "peak 10%", "peak 800 ms")
		p.expectText(`[data-id="HTTP_REQUESTS failed"] tbody tr > *`, "GET /pay", "80%", "48", "60")
		p.expectText(`[data-id="HTTP_REQUESTS failed"] figcaption > *`, "GET /pay, by the minute", "peak 80%")
		p.expectText(`[data-id="HTTP_LATENCY slowest"] tbody tr > *`, "GET /search", "800 ms", "60")
		p.expectCount(`.rankings [data-id="HTTP_REQUESTS"] polyline`, 3)
		p.expectText(changeCells, "GET /search rate of HTTP_REQUESTS", "up 6.79×", "GET /pay@200 rate of HTTP_REQUESTS", "down 78%",
			"GET /pay@502 rate of HTTP_REQUESTS", "up 9.5×", "GET /search mean of HTTP_LATENCY", "up 2.55×")
	})

	p.click(`[data-span="5m"]`)
	p.onBothScreens("5 minutes", func() {
		p.expectText(".heading > .note", "Last 5 finished minutes: 12:15:00 to 12:20:00 UTC")
		p.expectText(`[data-role="Failed"] :is(strong, .note)`, "6.43%", "144 of 2,238")
		p.expectText(changeCells, "GET /search rate of HTTP_REQUESTS", "up 4.6×", "GET /pay@200 rate of HTTP_REQUESTS", "down 48%")
	})
	p.click(`[data-span="15m"]`)
	p.click(`[data-role="Failed"]`)
	p.onBothScreens("failures", func() {
		p.expectText("h1", "HTTP_REQUESTS / Failures")
		p.expectText(`[data-id="keys"] tbody tr > *`, "GET /pay", "16%", "144", "900")
		p.expectText(".chart tbody tr:nth-last-child(-n+4) td", "0% (0 of 426)", "11.3% (48 of 426)", "10% (48 of 480)")
	})

	p.show("stat=HTTP_REQUESTS&by=route&span=60m")
	p.onBothScreens("groups", func() {
		p.expectText(`[data-id="largest"] thead th`, "Time", "GET /home", "GET /pay", "GET /search")
		p.expectText(`[data-id="largest"] tbody tr:nth-last-child(-n+3) > :is(:first-child, :last-child)`, "12:17 to 12:18", "0.1/s", "12:18 to 12:19", "1/s")
	})
	p.click(`[data-id="keys"] tr[data-id$="/pay"] a`)
	p.click(`[data-id="matched"] h2 a`)
	p.onBothScreens("group", func() {
		p.expectText("h1", "HTTP_REQUESTS / route = GET /pay")
		p.expectText(`dd[data-field="sum"]`, "1,200")
		p.expectText(".chart .peak", "peak 1/s", "peak 1/s")
	})
}

func pageOpenTelemetry(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	meter := statsotel.NewMeterProvider(s.m, statsotel.Options{}).Meter("test")
	histogram := func(name string) func(n int, seconds float64, attributes ...attribute.KeyValue) {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"))
		require.NoError(t, err)
		return func(n int, seconds float64, attributes ...attribute.KeyValue) {
			for range n {
				h.Record(t.Context(), seconds, metric.WithAttributes(attributes...))
			}
		}
	}
	served, called := histogram("http.server.request.duration"), histogram("http.client.request.duration")
	route, status := attribute.Key("http.route").String, attribute.Key("http.response.status_code").Int
	get := attribute.String("http.request.method", "GET")
	s.eachTick(2, func(int) {
		served(30, 0.02, get, route("/home"), status(200))
		served(5, 0.02, get, route("/pay"), status(404))
		served(5, 2, get, route("/pay"), status(503), attribute.String("error.type", "503"))
		called(100, 0.001, get, status(200))
	})
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText(notices, "Failing", "/pay: 50% failed (30 of 60), beginning between 12:00 and 12:01:10. All of http.server.request.duration: 12.5% failed (30 of 240).")
		p.expectText(".tile .name", "http.server.request.duration", "http.server.request.duration", "http.server.request.duration")
		p.expectText(tileFigures, "4/s", "12.5%", "2 s p99")
	})
	p.click(`[data-id="grouping"] a[href*="status_code"]`)
	p.onBothScreens("statuses", func() {
		p.expectText(`.rankings > :first-child tbody th`, "200", "404", "503")
	})
}

func pagePrometheus(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector()) // its counters are busier than the host's
	families, byHandler := promauto.With(registry), []string{"handler"}
	requests := families.NewCounterVec(prometheus.CounterOpts{Name: "caddy_http_requests_total"}, byHandler)
	failed := families.NewCounterVec(prometheus.CounterOpts{Name: "caddy_http_request_errors_total"}, byHandler)
	took := families.NewHistogramVec(prometheus.HistogramOpts{Name: "caddy_http_request_duration_seconds"}, byHandler)
	requests.WithLabelValues("file_server").Add(1e6) // before the import, so in no window
	require.NoError(t, statsprom.Import(s.m, registry, statsprom.ImportOptions{}))
	s.eachTick(6, func(int) {
		requests.WithLabelValues("file_server").Add(90)
		requests.WithLabelValues("reverse_proxy").Add(10)
		took.WithLabelValues("reverse_proxy").Observe(0.2)
		// No tick waits for a poll, so what is gathered at 12:05 is in the tick that begins then.
		if gathered := s.clock.Now().Add(10 * time.Second); gathered.Minute() >= 5 {
			failed.WithLabelValues("reverse_proxy").Add(5)
		}
	})
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText(notices, "Failing", "reverse_proxy: 50% failed (30 of 60), since 12:05. All of caddy_http_request_errors_total: 5% failed (30 of 600).")
		p.expectText(".tile .name", "caddy_http_requests_total", "caddy_http_request_errors_total", "caddy_http_request_duration_seconds")
		p.expectText(tileFigures, "10/s", "5%", "176 ms p99, by buckets") // the middle of 100 to 250 ms, within 2%
	})
	p.click(`[data-span="5m"]`)
	p.onBothScreens("5 minutes", func() { p.expectText(`[data-role="Failed"] :is(strong, .note)`, "1%", "30 of 3,000") })
}

func pageOwnResult(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	jobs := s.m.Counter("JOBS", statsset.Options{Labels: []string{"tenant", "result"}})
	s.eachTick(6, func(minute int) {
		jobs.Add(int64(10*(minute+1)), "acme", "ok")
		jobs.Add(1, "zenith", "timeout")
		jobs.Add(1, "zenith", "ok")
	})
	p := b.open(t, s.url+"#span=5m")
	p.onBothScreens("overview", func() {
		p.expectText(".tile > .note", "1,260 in all", "6 of 372, rolling minute")
		p.expectText(".rankings h2", "Busiest JOBS rolling minute, the nearest that its keys keep")
		p.expectText(`[data-id="JOBS failed"] tbody tr > *`, "zenith", "50%")
	})
	p.click(`[data-role="Traffic"]`)
	p.onBothScreens("keys", func() {
		p.expectText(".heading > .note", "Rolling minute: 12:05:00 to 12:06:00 UTC (the nearest window, since these keys keep no minutes)")
		p.expectText(`[data-id="total"] :is(h2 small, dd[data-field="sum"])`, "last 5 finished minutes ", "1,260")
		p.expectText(tableSums, "360", "12")
	})
	p.click(`[data-id="total"] h2 a`)
	p.expectText(`[data-id="minutes"] td`, "2.2/s", "3.2/s", "4.2/s", "5.2/s", "6.2/s")
}

func pageIdle(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	s.shop()
	p := b.open(t, s.url)
	p.expectText(notices, "Healthy")
	s.tick(1)
	p.refresh()
	p.expectText("#status", "Live 12:00:10")
	p.onBothScreens("overview", func() {
		p.expectText(`[data-id="all"] [data-id="HTTP_REQUESTS"] td`, "0/s", "0")
		p.expectText(`[data-id="all"] [data-id="HTTP_IN_FLIGHT"] td`, "0")
	})
}

func pagePace(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	page := *s.page.Load()
	costly := http.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		page.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		if strings.HasPrefix(w.Header().Get("Server-Timing"), "read;dur=") {
			w.Header().Set("Server-Timing", "read;dur=1000")
		}
		_, _ = reply.Body.WriteTo(w)
	}))
	s.page.Store(&costly)
	p := b.open(t, s.url)
	p.expectText("#pace", "every 2 min") // it reads the stats in two windows, and the failures
	p.run(`{ const now = Date.now; Date.now = () => now() + 60000; }`)
	p.onBothScreens("aged", func() {
		p.expect(`/^1 min( \d+ s)? old$/.test(document.getElementById("status").innerText)`, true)
	})
	p.refresh()
	p.expectText("#status", "Live 12:00:00")
}

func pageAfterAnIdleMinute(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	call := s.shop()
	s.tick(12)
	call(3, "/search?takes=1s")
	s.pass(7 * time.Second)
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText(tileFigures, "0.05/s", "0%", "1 s p99")
		p.expectText(`[data-id="HTTP_LATENCY slowest"] tbody tr > *`, "GET /search", "1 s", "3")
	})
}

func pageTwoLags(t *testing.T, b browser) {
	s := startPageServer(t)
	s.eachTick(12, func(minute int) {
		behind := int64(max(minute-9, 0))
		for queue := range 8 {
			s.kit.Get(storestats.Get{Topic: "orders", Queue: queue, Group: "billing", Messages: 1, HasLag: true, LagBytes: behind << 20, LagAge: time.Duration(79+queue) * time.Millisecond})
		}
		s.kit.Get(storestats.Get{Topic: "orders", Group: "archive", Messages: 1, HasLag: true, LagBytes: behind << 19, LagAge: 76 * time.Millisecond})
		s.kit.Put(storestats.Put{Topic: "orders", Messages: 20, Bytes: 4096, Latency: 2 * time.Millisecond})
	})
	p := b.open(t, s.url+"#span=hour")
	p.onBothScreens("overview", func() {
		const lags = `.rankings [data-id="GROUP_GET_FALL_SIZE"] `
		p.expectText(lags+`> .scroll :is(thead th:nth-child(2), tbody th, [data-field="value"])`, "Sum of levels", "orders@billing", "16 MiB", "orders@archive", "1 MiB")
		p.expectCount(lags+"polyline", 2)
	})
	p.show("stat=GROUP_GET_FALL_TIME&by=topic")
	p.onBothScreens("times", func() {
		p.expectText(`[data-id="keys"] :is([data-sort="value"], td[data-field="value"])`, "Worst level", "86 ms")
	})
	p.show("stat=GROUP_GET_FALL_SIZE&by=group")
	p.onBothScreens("changes", func() {
		p.expectText(changeCells, "billing level", "up", "archive level", "up")
	})
}

func pageFlood(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	opts := statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 100}
	calls, sizes := s.m.Counter("CALLS", opts), s.m.Counter("SIZES", statsset.Options{Labels: []string{"client"}, Unit: "bytes", MaxKeys: 100})
	client := 0
	s.eachTick(1, func(int) {
		for range 1000 {
			client++
			calls.Inc(fmt.Sprint("c", client), []string{"ok", "ok", "ok", "error", "error"}[client%5])
			sizes.Add(10, fmt.Sprint("c", client))
		}
		for range 1000 {
			calls.Inc("noisy", "ok")
		}
	})
	p := b.open(t, s.url)
	const flood = `document.querySelector('[data-id="full client"]')`
	p.onBothScreens("overview", func() {
		p.expectText(".health strong", "Failing", "Flood")
		p.expectCount(".health li", 2)
		p.expectText(`[data-role="Failed"] strong`, "20%")
		for _, words := range []string{
			`CALLS.* are full: the label client has had about [56],\d00 values`, `the total and the sums by result are exact`,
			`Most went to \(other\)@ok \([\d,]+\) and \(other\)@error`, `1 busy key kept its name: noisy@ok`,
			`Find what invents values of client`,
		} {
			p.expect(fmt.Sprintf(`new RegExp(%q).test(%s.textContent) || %[2]s.textContent`, words, flood), true)
		}
		p.expectNow(flood+`.className`, "info")
	})
	p.show("stat=CALLS&search=c5999")
	p.onBothScreens("search", func() { p.expectText(`[data-id="keys"] > .note a`, "the rows with (other)") })
	p.click(`[data-id="keys"] > .note a`)
	p.expectText(tableKeys, "(other)@ok", "(other)@error")
	p.expect(`document.querySelector('[data-id="folded"]')?.checkVisibility() ?? false`, true)

	s.tick(12)
	p.show("")
	p.onBothScreens("full", func() {
		p.expectText(".health strong", "Healthy", "Full")
	})
}

// Three stats count the same messages, and only the last by name knows the client.
func pageFloodsSource(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	counter := func(name, unit string, labels ...string) *statsset.Counter {
		return s.m.Counter(name, statsset.Options{Labels: labels, Unit: unit, MaxKeys: 100})
	}
	sizes, messages, publishes := counter("BYTES", "bytes", "channel"), counter("MESSAGES", "", "channel"), counter("PUBLISHES", "", "client", "channel")
	for i := range 1100 {
		channel := fmt.Sprint("c", i)
		sizes.Add(10, channel)
		messages.Inc(channel)
		publishes.Inc("fleet", channel)
	}
	s.tick(1)
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expect(`/Most went to [^.]*/.exec(document.querySelector(".health").textContent)?.[0] ?? ""`, "Most went to fleet@(other) (1,000)")
		p.expectText(`.rankings > :first-child :is(h2, tbody th)`, "Busiest PUBLISHES", "fleet")
	})
}

func pageJustRestarted(t *testing.T, b browser) {
	s := startPageServerAt(t, noon, filepath.Join(t.TempDir(), "history"))
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 400})
	s.tick(4)
	s.restart(5 * time.Second)
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText("#status", "Restarted 12:00:45")
		p.expectText(notices, "Restarted", "This process started at 12:00:45. All of this window's figures are of the one before it, and the window has 40 s on record.")
	})
	p.show("stat=TOPIC_PUT_NUMS&key=orders")
	p.expectText(`[data-id="tps"] .chart:nth-child(2) tbody tr:nth-child(n+3) > *`, "12:00:40 to 12:00:45", "no record for 5 s", "12:00:45 to 12:10", "not sampled yet")

	s.pass(5 * time.Second)
	p.refresh()
	p.expectText(".heading > .note", "Rolling minute: 12:00:00 to 12:00:50 UTC, of which the server ran 45 s on record, partly before the restart at 12:00:45")
	p.expectText("#status", "Live 12:00:50")
}

func pageTargetDown(t *testing.T, b browser) {
	s := startPlainPageServer(t)
	s.m.Counter("jobs_total", statsset.Options{}).Inc()
	s.tick(1)
	outage, cause := bridge.Shared[bridge.Outage](s.m), "refused: nothing listens there"
	outage.Cause.Store(&cause)
	p := b.open(t, s.url)
	p.onBothScreens("overview", func() {
		p.expectText("#status", "Down")
		p.expectText("#alert", "The target is down (refused: nothing listens there). These figures are from 12:00:10.")
		p.expectCount(".health li", 0)
	})

	outage.Cause.Store(nil)
	p.refresh()
	p.expectText("#status", "Live 12:00:10")
	p.expectText(".health strong", "Healthy")
}

func pageExample(t *testing.T, b browser) {
	server := promServe(t, `http://(\S+)/hello`, built(t, "examples/httpserver"), "-quiet", "-dir", t.TempDir())
	for _, path := range append(slices.Repeat([]string{"/fail"}, 40), "/slow", "/panic") {
		// A fresh connection keeps the client from trying the panicking route again.
		if reply, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(server + path); path != "/panic" {
			require.NoError(t, err)
			require.NoError(t, reply.Body.Close())
		}
	}
	p := b.open(t, server+"/stats/#span=start")
	p.onBothScreens("overview", func() {
		p.expectText(".health strong", "Failing")
		p.expectText(`[data-id="HTTP_REQUESTS failed"] > .scroll tbody tr > *`, "GET /fail", "80%", "32", "40", "GET /panic", "100%", "1", "1")
		p.expectText(`[data-id="HTTP_LATENCY slowest"] tbody th`, "GET /slow")
	})
}

func pageOddKeys(t *testing.T, b browser) {
	s := (&pageServer{t: t, plain: true}).start(noon.Add(11*time.Hour + 30*time.Minute))
	hits := s.m.Counter("HITS", statsset.Options{Labels: []string{"peer", "user"}})
	hits.Add(3, "[::1]:80", "a@example.com")
	hits.Add(2, strings.Repeat("long/", 150), "(other)")
	s.tick(1)
	p := b.open(t, s.url+"#stat=HITS")
	p.click("#search")
	p.press("example ")
	p.onBothScreens("search", func() {
		p.expectText(".pager .note", "1 to 1 of 1")
		p.expectText(tableKeys, "[::1]:80@a@example.com")
	})

	p.show("stat=HITS&order=asc")
	p.click(tableKeys + " a")
	p.onBothScreens("long", func() {
		p.expect(`document.querySelector("h1").textContent.endsWith("long/@\\x28other)")`, true)
		p.expectNow(`document.querySelector("h1").offsetHeight < 100`, true)
		p.expectText(`[data-id="tps"] .chart:nth-child(3) .axis span`, "1 Mar 00:00", "2 Mar 00:00")
		p.expectNow(`innerWidth > 400 || [...document.querySelectorAll("header button, .choice a, .button, summary")].every((e) => e.offsetHeight >= 44)`, true)
	})
}
