package main

import (
	"fmt"
	"html"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsset"
)

// series is a counter's lines from midnight on. A negative amount prints none.
func series(stat, key string, minutes int, amount func(minute int) int64) string {
	var b strings.Builder
	for minute := range minutes {
		if n := amount(minute); n >= 0 {
			b.WriteString(counted(at("00:01").Add(time.Duration(minute)*time.Minute), stat, key, "Minute", n))
		}
	}
	return b.String()
}

// level is usual, except from one minute up to another.
func level(usual, unusual int64, from, to int) func(int) int64 {
	return func(minute int) int64 {
		if from <= minute && minute < to {
			return unusual
		}
		return usual
	}
}

func episodes(t *testing.T, args ...string) []string {
	t.Helper()
	found := ask(t, "kind key start end", append([]string{"report"}, args...)...)
	return strings.Split(regexp.MustCompile(`2026-03-0\dT(..:..):00`).ReplaceAllString(strings.Join(found, "\n"), "$1"), "\n")[:len(found)]
}

func TestEpisodesOfARate(t *testing.T) {
	const puts = "TOPIC_PUT_NUMS"
	steadyKey := series(puts, "steady", 600, level(6000, 0, 0, 0))
	nightly := func(minute int) int64 { return level(600, 9000, 120, 150)(minute % 1440) }
	officeHours := func(minute int) int64 { return level(100, 2000, 540, 1080)(minute % 1440) }
	hourly := func(minute int) int64 { return level(0, 500, 0, 2)(minute%60) * level(1, 20, 300, 302)(minute) }
	var everyKey string
	for i := range 4 {
		everyKey += series(puts, fmt.Sprint(i), 200, level(600, 0, 100, 130))
	}
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"at the very start":           {series(puts, "k", 200, level(600, 6000, 0, 8)), []string{"spike k 00:00 00:08"}},
		"an early fall for good":      {series(puts, "k", 200, level(600, 6000, 0, 30)), []string{"drop k 00:30 03:20"}},
		"retries at the start":        {series(puts, "%RETRY%g", 200, level(0, 600, 0, 30)), []string{"spike %RETRY%g 00:00 00:30"}},
		"an early new level":          {series(puts, "k", 900, level(600, 6000, 30, 900)), []string{"spike k 00:30 06:30"}},
		"an early end":                {steadyKey + series(puts, "k", 31, level(600, 0, 30, 31)), []string{"drop k 00:30 10:00"}},
		"back shortly before the end": {series(puts, "k", 200, level(600, 60, 15, 170)), []string{"drop k 00:15 02:50"}},
		"at the start, and again":     {series(puts, "k", 600, func(m int) int64 { return level(600, 6000, 0, 30)(m % 400) }), []string{"spike k 00:00 00:30", "spike k 06:40 07:10"}},
		"a job at midnight":           {series(puts, "k", 2880, func(m int) int64 { return level(600, 6000, 0, 30)(m % 1440) }), nil},
		"most of the first hours":     {series(puts, "k", 900, level(600, 60, 15, 130)), []string{"drop k 00:15 02:10"}},
		"half of a short log":         {series(puts, "k", 100, level(600, 6000, 20, 80)), []string{"spike k 00:20 01:20"}},
		"up to the end":               {series(puts, "k", 200, level(600, 30, 190, 200)), []string{"drop k 03:10 03:20"}},
		"twice as much":               {series(puts, "k", 200, level(600, 1200, 100, 130)), nil},
		"a few messages":              {series(puts, "k", 200, level(1, 9, 100, 130)), nil},
		"a new level":                 {series(puts, "k", 900, level(600, 6000, 200, 900)), []string{"spike k 03:20 09:20"}},
		"a nightly job":               {series(puts, "k", 2880, nightly), nil},
		"one night's job":             {series(puts, "k", 1440, nightly), []string{"spike k 02:00 02:30"}},
		"office hours":                {series(puts, "k", 2880, officeHours), nil},
		"one large burst":             {series(puts, "k", 600, hourly), []string{"spike k 05:00 05:02"}},
		"every key at once":           {everyKey, []string{"drop  01:40 02:10"}},
		"a new topic":                 {steadyKey + series(puts, "k", 600, level(-1, 900, 300, 600)), nil},
		"a new retry topic":           {steadyKey + series(puts, "%RETRY%g", 600, level(-1, 300, 580, 600)), []string{"spike %RETRY%g 09:40 10:00"}},
		"a small client's visit":      {steadyKey + series(puts, "k", 600, level(-1, 100, 300, 320)) + series(puts, "k", 600, level(-1, 0, 320, 600)), nil},
		"a large one's":               {steadyKey + series(puts, "k", 600, level(-1, 3000, 300, 400)) + series(puts, "k", 600, level(-1, 0, 400, 600)), []string{"spike k 05:00 06:40"}},
		"night after a long gap":      {series(puts, "k", 200, level(3000, 0, 0, 0)) + series(puts, "k", 1000, level(-1, 600, 800, 1000)), []string{"gap  03:20 13:20"}},
	} {
		assert.ElementsMatch(t, c.want, episodes(t, logDir(t, c.log)), name)
	}
}

func TestEpisodesOfAGroup(t *testing.T) {
	writes := series("TOPIC_PUT_NUMS", "t", 200, level(600, 0, 0, 0))
	group := func(amount func(int) int64) string { return series("GROUP_GET_NUMS", "t@g", 200, amount) }
	var threeTopics string
	for _, topic := range []string{"a", "b", "c"} {
		threeTopics += series("TOPIC_PUT_NUMS", topic, 200, level(600, 0, 0, 0)) + series("GROUP_GET_NUMS", topic+"@g", 200, level(600, 0, 50, 70))
	}
	for name, c := range map[string]struct {
		logs files
		want []string
	}{
		"a little too slow":  {files{"stats.log": writes + group(level(600, 550, 50, 150))}, []string{"falling_behind t@g 00:50 02:30"}},
		"reading in batches": {files{"stats.log": writes + group(func(minute int) int64 { return level(0, 6000, 9, 10)(minute % 10) })}, nil},
		"on all its topics":  {files{"stats.log": threeTopics}, []string{"stall *@g 00:50 01:10"}},
		"moved to a replica": {files{"a/stats.log": writes + group(level(600, 0, 50, 150)), "b/stats.log": group(level(0, 600, 50, 150))}, nil},
		"behind a spike": {files{"stats.log": series("TOPIC_PUT_NUMS", "t", 200, level(600, 6000, 50, 70)) + group(level(600, 2400, 50, 110))},
			[]string{"spike t 00:50 01:10"}},
	} {
		assert.ElementsMatch(t, c.want, episodes(t, c.logs.write(t)), name)
	}
}

func TestReportSelects(t *testing.T) {
	spiky := func(from int) string { return series("TOPIC_PUT_NUMS", "k", 300, level(600, 6000, from, from+20)) }
	dir := files{"a/stats.log": spiky(100), "b/stats.log": spiky(200)}.write(t)
	assert.Equal(t, []string{"spike k 03:20 03:40"}, episodes(t, "--source", "b", dir))
	assert.Equal(t, []string{"spike k 01:40 02:00"}, episodes(t, "--since", "01:45", "--until", "01:55", dir), "the baseline lies outside")
	assert.Regexp(t, `TOPIC_PUT_NUMS +60,000 `, run(t, "report", "--source", "a", "--since", "01:45", "--until", "01:55", dir).stdout)
	assert.Contains(t, run(t, "report", "--limit", "1", dir).stdout, "(1 more; --limit 0 shows all)")
}

func TestReportOnAnyHostsStats(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.log.Histograms = true
	h.start(0)
	route := statsset.Options{Labels: []string{"route"}}
	requests, sent := h.Counter("REQUESTS", route), h.Counter("SENT", statsset.Options{Labels: []string{"route", "code"}, Unit: "bytes"})
	latency := h.Distribution("LATENCY", statsset.Options{Labels: route.Labels, Unit: "s"})
	random := rand.New(rand.NewPCG(1, 19))
	for minute := range 120 {
		for route, calls := range map[string]int64{"/a": level(100, 800, 30, 45)(minute), "/b": 100} {
			requests.AddN(calls, calls, route)
			sent.AddN(calls*900, calls, route, "200")
			for range calls {
				took := 0.002 * (0.5 + random.Float64())
				if route == "/b" {
					took *= float64(level(1, 6, 80, 95)(minute))
				}
				latency.Observe(took, route)
			}
		}
		h.pass(time.Minute)
	}
	h.stop()
	for _, name := range logNames {
		assert.Equal(t, []string{"spike REQUESTS /a 2026-03-01T08:30:00 2026-03-01T08:45:00", "slow LATENCY /b 2026-03-01T09:20:00 2026-03-01T09:35:00"},
			ask(t, "kind stat key start end", "report", filepath.Join(h.dir, name)), name)
	}
}

func TestFailuresThatBeginAndStay(t *testing.T) {
	for want, fail := range map[string]func(h *host){
		"HTTP_ERRORS /a": func(h *host) {
			h.Counter("HTTP_ERRORS", statsset.Options{Labels: []string{"route"}}).AddN(40, 40, "/a")
		},
		"HTTP_REQUESTS /a@503": func(h *host) { httpRequests(h).AddN(40, 40, "/a", "503") },
		"CALLS error.type=timeout": func(h *host) {
			h.Counter("CALLS", statsset.Options{OpenLabels: true}).AddN(40, 40, statsset.Key(statsset.Label{Name: "error.type", Value: "timeout"}))
		},
		"": func(h *host) { httpRequests(h).AddN(40, 40, "/a", "204") },
	} {
		h := newHost(t, at("08:00"))
		h.start(0)
		for minute := range 30 {
			httpRequests(h).AddN(6000, 6000, "/a", "200")
			h.Counter("HTTP_ERRORS", statsset.Options{Labels: []string{"route"}}).AddN(6000, 6000, "/b")
			h.Counter("CALLS", statsset.Options{OpenLabels: true}).AddN(6000, 6000, statsset.Key(statsset.Label{Name: "method", Value: "get"}))
			if minute >= 20 {
				fail(h)
			}
			h.pass(time.Minute)
		}
		h.stop()
		if want != "" {
			want = "failure " + want + " 2026-03-01T08:20:00"
		}
		for _, name := range logNames {
			assert.Equal(t, want, strings.Join(ask(t, "kind stat key start", "report", filepath.Join(h.dir, name)), "\n"), name)
		}
	}
}

func TestAnEpisodeNamesTheCulpritThatOnlyAnotherStatKnows(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(0)
	calls := h.Counter("CALLS", statsset.Options{Labels: []string{"tenant", "result"}})
	for minute := range 30 {
		status, result := "200", "ok"
		if minute >= 15 && minute < 22 {
			status, result = "500", "error"
		}
		httpRequests(h).AddN(500, 500, "/orders", "200")
		httpRequests(h).AddN(100, 100, "/orders", status)
		calls.AddN(500, 500, "acme", "ok")
		calls.AddN(100, 100, "globex", result)
		h.pass(time.Minute)
	}
	h.stop()
	_, episodes, found := strings.Cut(run(t, "report", filepath.Join(h.dir, logNames[0])).words(), "1 episode")
	assert.True(t, found)
	assert.Contains(t, episodes, "globex")
}

func httpRequests(h *host) *statsset.Counter {
	return h.Counter("HTTP_REQUESTS", statsset.Options{Labels: []string{"route", "status"}})
}

func TestQuantilesAcrossAFleet(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(2, 19))
	values := make(map[string][]float64)
	for server, scale := range map[string]float64{"a": 0.004, "b": 3} {
		h := newHost(t, at("08:00"))
		h.dir, h.log.Histograms = filepath.Join(dir, server), true
		require.NoError(t, os.Mkdir(h.dir, 0o755))
		h.start(0)
		rt := h.Distribution("RT", statsset.Options{Labels: []string{"route"}, Unit: "ms"})
		for minute := range 10 {
			for range 20 + random.IntN(2000) {
				v, route := scale*math.Exp(random.NormFloat64()+float64(minute%3)), fmt.Sprint("/", random.IntN(2))
				rt.Observe(v, route)
				for _, group := range []string{"all", route, server, fmt.Sprint("half ", minute/5)} {
					values[group] = append(values[group], v)
				}
			}
			h.pass(time.Minute)
		}
		h.stop()
	}
	check := func(group string, got row) {
		slices.Sort(values[group])
		for field, percent := range map[string]int{"p50": 50, "p99": 99} {
			assert.InEpsilon(t, values[group][(len(values[group])*percent+99)/100-1], number(t, got[field]), 0.02, "%s of %s", field, group)
		}
	}
	for _, by := range []string{"route", "source"} {
		rows := run(t, "top", "--stat", "RT", "--by", by, "--format", "json", dir).rows(t)
		require.Len(t, rows, 2)
		for _, r := range rows {
			check(r[by], r)
		}
	}
	steps := run(t, "plot", "--stat", "RT", "--step", "5m", "--until", "08:10", "--format", "json", dir).rows(t)
	require.Len(t, steps, 2)
	for i, r := range steps {
		check(fmt.Sprint("half ", i), r)
	}
	assert.Contains(t, run(t, "plot", "--stat", "RT", dir).stdout, "RT, P99 ms")
	m := regexp.MustCompile(`P50 +P99 +MAX\nRT \(ms\) +\S+ +\S+ +(\S+) +(\S+) +\S+\n`).FindStringSubmatch(run(t, "report", dir).stdout)
	require.NotNil(t, m)
	check("all", row{"p50": m[1], "p99": m[2]})

	require.NoError(t, os.Remove(filepath.Join(dir, "b", "stats.jsonl")))
	assert.Equal(t, []string{"null", "null"}, ask(t, "p99", "top", "--stat", "RT", dir), "a part of the calls has no histogram")
}

func TestPutPercentilesAreRanges(t *testing.T) {
	dir := logDir(t, storeLines(at("08:01"), 1, [13]int64{0: 49, 2: 49, 12: 2}))
	for _, line := range []string{"latency", "report", "top --stat PAGECACHERT"} {
		assert.Contains(t, run(t, append(strings.Fields(line), dir)...).words(), "Of 100 puts, the p50 is 10ms to 50ms and the p99 is 10s or more.", line)
	}
}

const hostileKey = `</text></td><script>alert(1)</script>"'&$(id)` + "\x1b[2J"

// eventfulLogs have each kind of episode, under names that are not harmless.
func eventfulLogs(t *testing.T) string {
	log := series("TOPIC_PUT_NUMS", hostileKey, 300, level(600, 6000, 20, 40)) + series("TOPIC_PUT_NUMS", "t", 300, level(600, 10, 60, 80)) +
		series("GROUP_GET_NUMS", hostileKey+"@stalls", 300, func(m int) int64 { return level(600, 6000, 20, 40)(m) * level(1, 0, 100, 120)(m) }) +
		series("GROUP_GET_NUMS", "t@lags", 300, level(600, 300, 130, 150)) + series("TOPIC_PUT_NUMS", "(other)", 300, level(0, 50, 160, 170)) +
		storeMinutes("00:00", 180, 20, 0) + storeMinutes("03:00", 10, 20, 100) + storeMinutes("03:10", 10, 20, 0)
	log = regexp.MustCompile(`2026-03-01 (03:40|04:1\d):00 .*\n`).ReplaceAllString(log, "")
	var wrapped strings.Builder
	for line := range strings.Lines(log) {
		wrapped.WriteString(`{"host":"<img src=x onerror=alert(2)>","log":` + quoted(line) + "}\n")
	}
	wrapped.WriteString(`{"host":"calm","log":` + quoted(series("TOPIC_PUT_NUMS", "t", 300, level(600, 0, 0, 0))) + "}\n")
	return logDir(t, wrapped.String())
}

// TestEachEpisodesCommandWorks has a shell split the words, as a user's would.
func TestEachEpisodesCommandWorks(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	dir := eventfulLogs(t)
	assert.Equal(t, strings.Fields("spike drop stall falling_behind overflow slow restart gap"), ask(t, "kind", "report", dir))
	commands := regexp.MustCompile(`(?m)^  statroll (.*\\\n)*.*`).FindAllString(run(t, "report", "--zone", "Europe/Berlin", dir).stdout, -1)
	require.Len(t, commands, 8)
	for _, command := range commands {
		words, err := exec.Command("sh", "-c", `statroll() { printf '%s\n' "$@"; };`+command).Output()
		require.NoError(t, err, command)
		got := run(t, append(strings.Split(strings.TrimSpace(string(words)), "\n"), "--format", "json")...)
		assert.NotEmpty(t, got.rows(t), command)
	}
}

func TestTheReportsPageIsSelfContainedAndKeysStayText(t *testing.T) {
	dir, path := eventfulLogs(t), filepath.Join(t.TempDir(), "report.html")
	require.Zero(t, run(t, "report", "--output", path, dir).status)
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	page := string(file)
	for _, tag := range regexp.MustCompile(`<(\w+)([^>]*)`).FindAllStringSubmatch(page, -1) {
		assert.Contains(t, strings.Fields("html head meta title style body header main h1 h2 h3 p div section table thead tr th td a span strong small article code figure figcaption svg path"), tag[1])
		assert.NotRegexp(t, `src=|href="[^#]| on\w+=`, tag[2])
	}
	assert.NotContains(t, page, "\x1b")
	assert.Contains(t, html.UnescapeString(page), strings.TrimSuffix(hostileKey, "\x1b[2J"))
	assert.Contains(t, html.UnescapeString(page), "<img src=x onerror=alert(2)>")
	cards := strings.Split(page, "<article")
	require.Len(t, cards, 1+8)
	for _, card := range cards {
		assert.Contains(t, card, "<svg", "an overview, and a chart for each episode")
	}
	assert.Contains(t, run(t, "report", "--output", filepath.Join(dir, "stats.log"), dir).stderr, ".html")
}

func TestTablesFit80ColumnsAndBreakNoNumber(t *testing.T) {
	const huge, printed = 123456789012345678, "123,456,789,012,345,678"
	for _, length := range []int{5, 25, 45, 100} {
		topic := strings.Repeat("订", length/4) + strings.Repeat("t", length/2)
		key := topic + "@" + strings.Repeat("g", length)
		log := steady("08:01", "08:01", topic, huge) + steady("08:02", "08:20", topic, 0) + reads("08:01", "08:01", key, huge) + reads("08:02", "08:20", key, 0) +
			keyed(at("08:05"), "GROUP_GET_FALL_SIZE", "0@"+key, "Every 5 Minutes, Value: 1") + storeLines(at("08:01"), 1e9, [13]int64{5: huge}) +
			keyed(at("08:01"), "RT", key, fmt.Sprintf("In One Minute, TIMES: %d AVGRT: 1234567.00 P50: 1.00 P99: 1234567.00 P999: 1234567.00 MAX: 1234567.00", int64(huge)))
		dir := files{"a-broker-with-a-long-name/stats.log": log, "b/stats.log": steady("08:01", "08:30", "x", 1)}.write(t)
		for line, hasHuge := range map[string]bool{
			"top --by key,source": true, "top --stat RT": true, "peak --by key,source": true, "backlog --by source": true, "latency": true, "export --format table": true, "report": true,
			"list": false, "compare": false, "stopped": false, "lag": false, "gaps": false, "plot": false,
		} {
			got := run(t, append(strings.Fields(line), dir)...)
			require.Zero(t, got.status, got.stderr)
			for text := range strings.Lines(got.stdout) {
				// A command's words stay in one piece, for the shell.
				if line != "report" || !strings.Contains(text, "--key ") && !strings.Contains(text, dir) {
					assert.LessOrEqual(t, (&runewidth.Condition{}).StringWidth(text), 80, "%s:\n%s", line, got.stdout)
				}
			}
			if hasHuge {
				assert.Contains(t, got.stdout, printed, line)
			}
		}
	}
}

func TestALongKeyFitsAnEpisodeAndLosesNothing(t *testing.T) {
	topic := strings.Repeat("订t", 40)
	key := topic + "@" + strings.Repeat("g", 90)
	got := run(t, "report", logDir(t, series("TOPIC_PUT_NUMS", topic, 60, level(600, 6000, 20, 40)), series("GROUP_GET_NUMS", key, 60, level(600, 600, 0, 0))))
	_, episode, _ := strings.Cut(got.stdout, "1 episode\n")
	episode, _, _ = strings.Cut(episode, "  statroll ")
	for text := range strings.Lines(episode) {
		assert.LessOrEqual(t, (&runewidth.Condition{}).StringWidth(text), 80, episode)
	}
	joined := strings.Join(strings.Fields(episode), "")
	assert.Contains(t, joined, "spike"+topic)
	assert.Contains(t, joined, key+"fellbehind")
}

// A log is often fetched during an incident, which may then fill most of it.
func TestAChangeThatLastsToTheEndOfAShortLog(t *testing.T) {
	for want, amount := range map[string]func(int) int64{
		"drop t 00:15 01:00":  level(600, 0, 15, 60),
		"spike t 00:15 01:00": level(600, 6000, 15, 60),
		"spike t 00:00 00:05": level(600, 6000, 0, 5),
	} {
		assert.Equal(t, []string{want}, episodes(t, logDir(t, series("TOPIC_PUT_NUMS", "t", 60, amount))))
	}
}

func TestARateThatChangesForGoodInTheFirstHour(t *testing.T) {
	for _, minutes := range []int{119, 120, 121, 180, 360} {
		for _, change := range []int{10, 15, 40, 55, 70} {
			for kind, later := range map[string]int64{"drop": 60, "spike": 6000} {
				want := fmt.Sprintf("%s t %02d:%02d %02d:%02d", kind, change/60, change%60, minutes/60, minutes%60)
				assert.Equal(t, []string{want}, episodes(t, logDir(t, series("TOPIC_PUT_NUMS", "t", minutes, level(600, later, change, minutes)))))
			}
		}
	}
}

func TestSlownessThatBeginsEarlyAndLasts(t *testing.T) {
	var calls strings.Builder
	for minute := range 180 {
		mean := level(5, 100, 15, 180)(minute)
		calls.WriteString(keyed(at("00:01").Add(time.Duration(minute)*time.Minute), "RT", "k", fmt.Sprintf("In One Minute, TIMES: 600 AVGRT: %d.00", mean)))
	}
	assert.Equal(t, []string{"slow k 00:15 03:00"}, episodes(t, logDir(t, calls.String())))
	assert.Equal(t, []string{"slow  00:12 01:00"}, episodes(t, logDir(t, storeMinutes("00:00", 12, 20, 0), storeMinutes("00:12", 48, 20, 100))))
}
