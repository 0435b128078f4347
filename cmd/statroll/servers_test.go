package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

// served returns the folder of a server that took 200 requests for users, 100
// orders of which 7 failed, and one slow export.
func served(t *testing.T, prefix string) string {
	h := newHost(t, at("08:00"))
	h.log.Histograms = true
	h.start(0)
	mux := http.NewServeMux()
	for route, took := range map[string]time.Duration{"GET /users": time.Millisecond, "POST /orders": 40 * time.Millisecond, "GET /export": 2 * time.Second} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			h.idle(took)
			status, _ := strconv.Atoi(r.URL.RawQuery)
			w.WriteHeader(status)
			_, _ = w.Write(make([]byte, 1000))
		})
	}
	handler := statshttp.Middleware(h.Manager, mux, statshttp.MiddlewareOptions{Prefix: prefix})
	for request, n := range map[string]int{"GET /users?200": 190, "GET /users?404": 10, "POST /orders?201": 93, "POST /orders?503": 7, "GET /export?200": 1} {
		method, target, _ := strings.Cut(request, " ")
		for range n {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), method, target, nil))
		}
	}
	h.pass(time.Minute)
	h.stop()
	return h.dir
}

func TestTheReportOfAnHTTPServer(t *testing.T) {
	dir := served(t, "")
	text := run(t, "report", filepath.Join(dir, "stats.log")).words()
	assert.Regexp(t, `PER SECOND HTTP_REQUESTS 301 \S+ HTTP_ERRORS 7 \S+ HTTP_RESPONSE_BYTES 301,000 bytes`, text)
	assert.Contains(t, text, "FAILED OF ALL HTTP_REQUESTS 7 2.3% POST /orders@503 7 2.3% TIMING")
	assert.Contains(t, text, "POST /orders 100 40.00 40.00 100 40.00 GET /users 200 1.00 1.00 200 1.00 GET /export 1 2,000.00 - - 2,000.00 WORST P99 is that of one line")
	assert.Contains(t, text, "HTTP_LATENCY (ms) 301 20.60 40.00 100 2,000.00", "one call gives no P99")

	page := filepath.Join(t.TempDir(), "report.html")
	assert.Contains(t, run(t, "report", "--output", page, filepath.Join(dir, "stats.jsonl")).words(),
		"P50 P99 MAX HTTP_LATENCY (ms) 301 20.60 1.00 40.00 2,000.00 POST /orders 100 40.00 40.00 40.00 40.00")
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "<h2>Failures</h2>")
}

func timingLine(stamp, stat, key string, times int, mean float64) string {
	return keyed(at(stamp), stat, key, fmt.Sprintf("In One Minute, TIMES: %d AVGRT: %.2[2]f P50: %.2[2]f P99: %.2[2]f P999: %.2[2]f MAX: %.2[2]f", times, mean))
}

func TestRareKeysDoNotCrowdOutTheSlowOnes(t *testing.T) {
	log := timingLine("08:01", "RT", "busy", 100_000, 1) + timingLine("08:01", "RT", "slow", 500, 30) + timingLine("08:01", "RT", "slower", 100, 50)
	for i := range 5 {
		log += timingLine("08:01", "RT", fmt.Sprint("once", i), 1, 3000) + timingLine("08:01", "RT", fmt.Sprint("slight", i), 10, 60)
	}
	assert.Regexp(t, `\n  slower .*\n  slow .*\n  busy .*\n\n`, run(t, "report", logDir(t, log)).stdout)
	few := timingLine("08:01", "RT", "quick", 100, 1) + timingLine("08:01", "RT", "most", 9, 120)
	assert.Regexp(t, `\n  most .*\n  quick `, run(t, "report", logDir(t, few)).stdout, "few calls that take most of the time")
}

func TestTheReportNamesTheEnginesFaults(t *testing.T) {
	log := steady("08:01", "08:02", "a", 1)
	for stat, key := range map[string]string{"STATROLL_CONSUMER_FAULTS": "otlp@error", "STATROLL_POLL_FAULTS": "depth@slow", "STATROLL_HISTORY_FAULTS": "save"} {
		dir := logDir(t, log, counted(at("08:02"), stat, key, "Minute", 3))
		want := "Faults: " + stat + " has 3 for " + key + "."
		assert.Contains(t, run(t, "report", dir).words(), want)
		assert.Contains(t, run(t, "report", "--format", "json", dir).stderr, want)
		assert.NotContains(t, run(t, "report", "--until", "08:01", dir).words(), "Faults")
		assert.NotContains(t, run(t, "report", logDir(t, log, counted(at("08:02"), stat, key, "Minute", 0))).words(), "Faults")
	}
}

func TestTextLinesOfTheMiddlewareSayWhatItsJSONDoes(t *testing.T) {
	for _, prefix := range []string{"HTTP_", "ADMIN_"} {
		dir := served(t, prefix)
		text, json := filepath.Join(dir, "stats.log"), filepath.Join(dir, "stats.jsonl")
		assert.Equal(t, ask(t, "stat unit key_layout", "list", json), ask(t, "stat unit key_layout", "list", text))
		assert.Equal(t, []string{"200 191", "201 93", "404 10", "503 7"}, ask(t, "status sum", "top", "--stat", prefix+"REQUESTS", "--by", "status", text))
		assert.Equal(t, []string{`POST\x20/orders 7`}, ask(t, "route sum", "top", "--stat", prefix+"ERRORS", "--by", "route", text))
	}
	assert.Contains(t, run(t, "explain", "HTTP_LATENCY").words(), "unit ms")
	assert.Contains(t, run(t, "explain", timingLine("08:01", "HTTP_LATENCY", "/a", 1, 2)).words(), "route /a TIMES 1")
}

func TestAHostsOwnStatsWithTheMiddlewaresNames(t *testing.T) {
	for _, line := range []string{
		counted(at("08:01"), "HTTP_REQUESTS", "GET@/a", "Minute", 1), counted(at("08:01"), "HTTP_LATENCY", "/a", "Minute", 1),
		timingLine("08:01", "HTTP_LATENCY", "GET@/a", 1, 1), timingLine("08:01", "HTTP_LATENCY", "route=/a", 1, 1), timingLine("08:01", "DB_LATENCY", "/a", 1, 1),
	} {
		assert.Equal(t, []string{""}, ask(t, "unit", "export", logDir(t, line)), line)
		stat := ask(t, "stat", "list", logDir(t, line))[0]
		assert.Contains(t, run(t, "top", "--stat", stat, "--by", "status", logDir(t, line)).stderr, "no such part", line)
	}
	own := `{"time":"2026-03-01T08:01:00Z","window":"minute","stat":"HTTP_LATENCY","kind":"distribution","unit":"s","key":"a","labels":{"host":"a"},"sum":1,"times":1,"avg":1}` + "\n"
	assert.Equal(t, []string{"s host"}, ask(t, "unit key_layout", "list", logDir(t, own)))
}

const (
	rpcDuration = "rpc.server.call.duration"
	rpcOK       = "rpc.method=grpc.health.v1.Health/Check,rpc.response.status_code=OK,rpc.system.name=grpc"
	rpcFailed   = "error.type=UNAVAILABLE,rpc.method=grpc.health.v1.Health/Check,rpc.response.status_code=UNAVAILABLE,rpc.system.name=grpc"
)

// rpcLog has calls that begin to fail in the third of its minutes.
func rpcLog(t *testing.T) string {
	var log string
	for _, stamp := range []string{"08:01", "08:02", "08:03"} {
		log += timingLine(stamp, "app.name.size", "", 9000, 5) + timingLine(stamp, rpcDuration, rpcOK, 6000, 0.25)
	}
	return logDir(t, log, timingLine("08:03", rpcDuration, rpcFailed, 1200, 0.01))
}

func TestGoingByATimingsCalls(t *testing.T) {
	dir := rpcLog(t)
	calls := func(fields string, args ...string) []string {
		return ask(t, fields, append(args, "--stat", rpcDuration, "--times", dir)...)
	}
	assert.Equal(t, []string{"0 0 calls per second", "0 0 calls per second", "20 1200 calls per second"}, calls("value sum measure", "plot", "--key", "error.*"))
	assert.Equal(t, []string{"0"}, calls("value", "plot", "--key", "error.*", "--until", "08:01"), "a time with no failure")
	jumps := []string{"UNAVAILABLE 20 0", "(unknown) 100 100"}
	assert.Equal(t, jumps, calls("error.type tps baseline_tps", "compare", "--by", "error.type"))
	assert.Equal(t, jumps, calls("error.type tps baseline_tps", "compare", "--by", "error.type", "--since", "08:02"))
	assert.Contains(t, run(t, "compare", "--stat", rpcDuration, dir).stderr, "--times compares")
	assert.Contains(t, run(t, "report", dir).words(), "FAILED OF ALL "+rpcDuration+" 1,200 6.2% error.type=")
	for _, command := range []string{"plot", "compare"} {
		assert.Contains(t, run(t, command, "--times", logDir(t, steady("08:01", "08:03", "a", 1))).stderr, "--times cannot apply")
	}

	hour := logDir(t, strings.Replace(timingLine("09:00", "RT", "a", 3600, 1), "Minute", "Hour", 1))
	assert.Equal(t, []string{"1", "1"}, ask(t, "value", "plot", "--stat", "RT", "--times", "--step", "30m", hour))

	var spike string
	for minute := range 60 {
		spike += timingLine(at("08:01").Add(time.Duration(minute)*time.Minute).Format("15:04"), "RT", "a", int(level(600, 6000, 30, 40)(minute)), 1)
	}
	assert.Contains(t, ask(t, "kind command", "report", logDir(t, spike))[0], "spike statroll plot --stat RT --key a --times")
}

func TestTablesOfOpenLabels(t *testing.T) {
	dir := rpcLog(t)
	table := func(args ...string) string {
		return run(t, append([]string{"top", "--stat", rpcDuration, dir}, args...)...).stdout
	}
	for _, label := range strings.Split(rpcOK+","+rpcFailed, ",") {
		assert.Contains(t, table(), label, "a key breaks between its labels")
		assert.Contains(t, run(t, "plot", "--stat", rpcDuration, "--by", "key", dir).stdout, label)
	}
	const two = "rpc.method,rpc.response.status_code"
	assert.Contains(t, table("--by", two), `
METHOD                       STATUS CODE   TIMES  MEAN  WORST P99  OF CALLS
grpc.health.v1.Health/Check  OK           18,000  0.25       0.25     6,000
grpc.health.v1.Health/Check  UNAVAILABLE   1,200  0.01       0.01     1,200
(no room for MAX and SUM; --format csv has every column)
`)
	assert.Equal(t, table("--by", two), table("--by", strings.ReplaceAll(two, ",", ", ")))
	assert.Contains(t, table("--by", two, "--sort", "sum"), "4,500.00", "what the rows are sorted by stays")
	assert.Regexp(t, `OK +\(none\) +grpc\n +18,000 .* 4,500.00\n`, table("--by", two+",error.type,rpc.system.name"), "figures stay together")
	page := filepath.Join(t.TempDir(), "report.html")
	require.Zero(t, run(t, "report", "--output", page, dir).status)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), `<td class="under">`+strings.ReplaceAll(rpcOK, ",", ",<wbr>"))
	assert.Contains(t, run(t, "top", "--stat", "app.name.size", dir).stdout, "\n(empty) ")
	assert.Equal(t, []string{""}, ask(t, "key", "top", "--stat", "app.name.size", dir))
}

func TestADistributionOfSizesIsNoTiming(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(0)
	h.Distribution("BODY", statsset.Options{Unit: "bytes"}).Observe(4096)
	h.pass(time.Minute)
	h.stop()
	log := filepath.Join(h.dir, "stats.jsonl")
	assert.Contains(t, run(t, "list", log).words(), "BODY distribution bytes")
	assert.Contains(t, ask(t, "stat kind", "list", log), "BODY timing", "scripts rely on the word")
	assert.Contains(t, run(t, "report", log).words(), "DISTRIBUTION, HIGHEST KEYS TIMES MEAN MAX BODY 1 4.0 KiB")
	assert.Contains(t, run(t, "peak", "--stat", "BODY", log).stderr, "is a distribution")
	assert.NotContains(t, run(t, "latency", log).stderr, "--stat BODY")
}

func TestHintsOnALogThatIsNotABrokers(t *testing.T) {
	web, rpc := filepath.Join(served(t, ""), "stats.log"), rpcLog(t)
	for want, args := range map[string][]string{
		`Try "statroll top --stat HTTP_REQUESTS", or "statroll report"`: {"top", web},
		`Try "statroll plot --stat ` + rpcDuration:                      {"plot", rpc},
		`Try "statroll compare --stat HTTP_LATENCY --times"`:            {"compare", "--times", web},
		`as in "statroll top --stat ` + rpcDuration:                     {"latency", rpc},
		"no declaration of app.name.size":                               {"top", "--stat", "app.name.size", "--by", "user", rpc},
		"Did you mean --by source?":                                     {"top", "--stat", "HTTP_REQUESTS", "--by", "pod", web},
		"--baseline needs a time":                                       {"compare", "--baseline", "1h", "unread.log"},
		"first lines when a minute ends":                                {"report", logDir(t)},
		"warning: no HTTP_EROR lines":                                   {"plot", "--stat", "HTTP_REQUESTS", "--stat", "HTTP_EROR", web},
	} {
		assert.Contains(t, run(t, args...).stderr, want)
	}
}

func TestADeployLosesNoLines(t *testing.T) {
	pod := func(name, from string, lives time.Duration) (lines string) {
		h := newHost(t, at(from))
		h.start(0)
		jobs := h.Counter("JOBS", statsset.Options{})
		for ; lives > 0; lives -= 10 * time.Second {
			jobs.Inc()
			h.pass(10 * time.Second)
		}
		h.stop()
		log, err := os.ReadFile(filepath.Join(h.dir, "stats.log"))
		require.NoError(t, err)
		for line := range strings.Lines(string(log)) {
			lines += "[pod/" + name + "/app] " + line
		}
		return lines
	}
	old, next := pod("old", "08:00:20", 10*time.Minute), pod("next", "08:10:10", 10*time.Minute)
	got := runWith(t, old+next, "top", "--stat", "JOBS").words()
	assert.NotContains(t, got, "Gap")
	assert.Contains(t, got, "Started later than others: next. Stopped earlier than others: old.")
	assert.Contains(t, runWith(t, old+next, "gaps").words(), "before it started")
	assert.Contains(t, runWith(t, old+next, "report").words(), "No episodes")

	killed, _, _ := strings.Cut(old, "[pod/old/app] 2026-03-01 08:10:20")
	assert.Contains(t, runWith(t, killed+next, "top", "--stat", "JOBS").words(), "Gap: no lines of old from")
	assert.Contains(t, runWith(t, killed+next, "report").words(), "restart old crash")
	assert.Contains(t, runWith(t, old+pod("peer", "08:00:30", 20*time.Minute), "report").words(), "gap old", "none took its place")
	assert.Contains(t, runWith(t, old+pod("late", "08:30:10", 10*time.Minute), "top", "--stat", "JOBS").words(), "Gap: no lines of old from", "none ran meanwhile")
}

func TestCompareTakesNoPartOfAMinuteForTheMedian(t *testing.T) {
	dir := logDir(t, withSpan(put("08:01", "a", "Minute", 10), 10), steady("08:02", "08:03", "a", 60), withSpan(put("08:03:20", "a", "Minute", 20), 20))
	assert.Equal(t, []string{"1 1"}, ask(t, "tps baseline_tps", "compare", dir))
}

func TestCompareTakesPeriodsOfAMinute(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(time.Minute)
	jobs := h.Counter("JOBS", statsset.Options{})
	for _, n := range []int64{60, 600, 60} {
		jobs.Add(n)
		h.pass(time.Minute)
	}
	h.stop()
	assert.Equal(t, []string{"10 1"}, ask(t, "tps baseline_tps", "compare", "--stat", "JOBS", filepath.Join(h.dir, "stats.jsonl")))
}
