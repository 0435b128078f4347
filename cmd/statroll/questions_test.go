package main

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLatency(t *testing.T) {
	minutes := func(slowRate float64) string {
		return logDir(t, storeLines(at("03:06:02"), 100, [13]int64{0: 900, 3: 50, 4: 20}),
			storeLines(at("03:07:02"), slowRate, [13]int64{0: 500, 4: 18, 6: 2, 12: 1}), storeLines(at("03:08:03"), 100, [13]int64{0: 1000}))
	}
	dir := minutes(110)
	assert.Equal(t, []string{"100 970 20 false", "110 521 21 true", "100 1000 0 false"}, ask(t, "put_tps puts slow_puts slow", "latency", dir))
	assert.Equal(t, []string{"2026-03-01T03:07:00 3 true"}, ask(t, "time slow_puts slow", "latency", "--slow", "500ms", "--over", "2", "--limit", "1", dir))
	assert.Contains(t, run(t, "latency", dir).stdout, "disk")
	assert.Contains(t, strings.ReplaceAll(run(t, "latency", minutes(400)).stdout, "\n", " "), "traffic rose")
	assert.Contains(t, run(t, "latency", "--slow", "120ms", dir).stderr, "50ms, 100ms, 200ms")

	restarted := logDir(t, storeLines(at("03:07"), 1, [13]int64{4: 15}), storeLines(at("03:07:23"), 1, [13]int64{4: 7}), storeLines(at("03:08"), 1, [13]int64{4: 2}))
	assert.Equal(t, []string{"2026-03-01T03:07:00 15", "2026-03-01T03:08:00 9"}, ask(t, "time slow_puts", "latency", restarted))

	pasted := storeLines(at("03:07"), 1, [13]int64{4: 30})
	pasted = pasted[strings.Index(pasted, "[PAGECACHERT]"):]
	assert.Equal(t, []string{"null null 30", "null null 30"}, ask(t, "time put_tps slow_puts", "latency", logDir(t, pasted, pasted)))
}

func TestCompare(t *testing.T) {
	dir := logDir(t, steady("08:01", "08:20", "big", 60000),
		steady("08:01", "08:18", "%RETRY%g", 60), steady("08:19", "08:20", "%RETRY%g", 6000),
		put("08:20", "few", "Minute", 6), steady("08:01", "08:18", "gone", 600))
	assert.Equal(t, []string{"%RETRY%g 100 1 100", "few 0.05 0 null", "big 1000 1000 1", "gone 0 10 0"},
		ask(t, "key tps baseline_tps ratio", "compare", "--since", "2m", dir))
	assert.Equal(t, []string{"%RETRY%g 100"}, ask(t, "key baseline_tps", "compare", "--since", "1m", "--baseline", "1m", "--topic", "%*", dir))
	assert.Equal(t, []string{"%RETRY%g 100 1 2026-03-01T08:19:00", "few 0.1 0 2026-03-01T08:20:00"}, ask(t, "key tps baseline_tps peak_time", "compare", "--limit", "2", dir))
	assert.Equal(t, []string{"gone 10 0"}, ask(t, "key tps baseline_tps", "compare", "--until", "08:18", "--limit", "1", dir))
	assert.Contains(t, run(t, "compare", "--day", "today", dir).stderr, "no other time to compare with")
}

func TestPeak(t *testing.T) {
	dir := files{
		"a/stats.log": put("08:01", "x", "Minute", 50) + put("08:01", "y", "Minute", 30) + withSpan(put("08:01:20", "x", "Minute", 40), 20) +
			withSpan(put("08:02", "x", "Minute", 30), 30) + withSpan(put("09:02", "x", "Minute", 9000), 3600),
		"b/stats.log": put("08:01:41", "y", "Minute", 30) + put("08:02:41", "y", "Minute", 5),
	}.write(t)
	assert.Equal(t, []string{"2026-03-01T08:01:00 110 y 60", "2026-03-01T08:02:00 75 x 70"}, ask(t, "time sum largest_key largest_sum", "peak", dir))
	assert.Equal(t, []string{"x 2026-03-01T08:02:00 70", "y 2026-03-01T08:01:00 60"}, ask(t, "topic time sum", "peak", "--by", "topic", dir))
}

func TestThePeakRateOfAPartOfAMinuteIsThatOfItsLine(t *testing.T) {
	dir := logDir(t, withSpan(put("08:01", "x", "Minute", 300), 30), put("08:02", "x", "Minute", 240), withSpan(put("08:02:10", "x", "Minute", 70), 10))
	assert.Equal(t, []string{"300 10", "240 4", "70 7"}, ask(t, "sum tps", "peak", dir))
	assert.Equal(t, []string{"300 10"}, ask(t, "sum tps", "peak", "--by", "source", dir))
}

func TestTablesShowTheSpacesInAKey(t *testing.T) {
	dir := logDir(t, put("08:01", `GET\x20/items/{id}`, "Minute", 3), put("08:01", `a\x20`, "Minute", 2), put("08:01", `a\x20\x20b`, "Minute", 1))
	for _, line := range []string{"top", "peak", "plot --by key"} {
		assert.Contains(t, run(t, append(strings.Fields(line), dir)...).stdout, "GET /items/{id}", line)
	}
	assert.Regexp(t, `(?s)\na\\x20 .*\na\\x20\\x20b `, run(t, "top", dir).stdout)
	assert.Equal(t, []string{`GET\x20/items/{id} 3`}, top(t, "--key", "GET /items/{id}", dir).sums(t))
}

func reads(first, last, key string, sum int64) string {
	return strings.ReplaceAll(steady(first, last, key, sum), "TOPIC_PUT_NUMS", "GROUP_GET_NUMS")
}

func TestBacklog(t *testing.T) {
	dir := logDir(t, steady("08:01", "08:20", "t", 120), reads("08:01", "08:20", "t@fast", 120), reads("08:01", "08:20", "t@slow", 60), reads("08:01", "08:05", "t@gone", 120))
	assert.Equal(t, []string{"gone 1200 0 1200 2", "slow 1200 600 600 1", "fast 1200 1200 0 0"},
		ask(t, "group produced consumed shortfall shortfall_tps", "backlog", "--since", "10m", dir))
	assert.Equal(t, []string{"slow 2400 0.5"}, ask(t, "group produced ratio", "backlog", "--group", "slow", dir))
}

func TestStopped(t *testing.T) {
	dir := files{
		"master/stats.log": steady("08:01", "08:20", "t", 60) + reads("08:01", "08:10", "t@moved", 120) + reads("08:01", "08:05", "t@zeros", 60) +
			reads("08:06", "08:20", "t@zeros", 0) + reads("08:01", "08:19", "t@beforeGap", 60) + steady("09:01", "09:02", "t", 60),
		"replica/stats.log": reads("08:11", "09:02", "t@moved", 120),
	}.write(t)
	assert.Equal(t, []string{"t@moved master 2026-03-01T08:10:00 720 2 replica", "t@zeros master 2026-03-01T08:05:00 1020 1 "},
		ask(t, "key source last_active quiet_seconds tps active_on", "stopped", dir))
	assert.Empty(t, ask(t, "key", "stopped", "--quiet", "1h", dir))
}

func TestLag(t *testing.T) {
	level := func(stamp, stat, key string, v int64) string {
		return keyed(at(stamp), "GROUP_GET_FALL_"+stat, key, fmt.Sprint("Every 5 Minutes, Value: ", v))
	}
	dir := logDir(t,
		level("08:00", "SIZE", "0@t@stale", 1), level("08:00", "SIZE", "1@t@live", 9000),
		level("08:05", "SIZE", "0@t@stale", 777), level("08:05", "SIZE", "1@t@live", 30),
		level("08:15", "SIZE", "0@t@stale", 777), level("08:15", "SIZE", "1@t@live", 20), level("08:15", "TIME", "1@t@live", 4000))
	assert.Equal(t, []string{"stale t 0 777 null 600", "live t 1 20 4000 0"}, ask(t, "group topic queue behind_bytes behind_ms age_seconds", "lag", dir))
	assert.Equal(t, []string{"live", "stale"}, ask(t, "group", "lag", "--sort", "time", dir))
	assert.Equal(t, []string{"live 9000 120"}, ask(t, "group behind_bytes age_seconds", "lag", "--until", "08:02", "--limit", "1", dir))
	assert.Equal(t, []string{"t 797 9001"}, ask(t, "topic value max", "top", "--stat", "GROUP_GET_FALL_SIZE", "--by", "topic", dir))
	assert.Equal(t, []string{"9001", "807", "null", "797"}, ask(t, "value", "plot", "--stat", "GROUP_GET_FALL_SIZE", dir))
}

func TestPlotSpreadsAnHourOverItsSteps(t *testing.T) {
	dir := logDir(t, put("09:00", "a", "Hour", 7200), steady("09:01", "09:30", "a", 60))
	assert.Equal(t, []string{"2 3600", "2 3600", "1 1800"}, ask(t, "value sum", "plot", "--step", "30m", dir))
	assert.Contains(t, run(t, "plot", "--output", filepath.Join(dir, "stats.log"), dir).stderr, ".svg")
}

const shapes = "internal/logline/testdata/shapes.log"

// TestAnswersOnEveryShape pins the tables, and the fields of JSON and CSV.
func TestAnswersOnEveryShape(t *testing.T) {
	var all strings.Builder
	for _, line := range []string{
		"list", "top", "top --stat TOPIC_PUT_SIZE", "top --stat CONSUME_RT", "top --stat GROUP_GET_FALL_SIZE", "top --stat STORETPS",
		"top --stat YESTERDAY", "top --stat BROKER_PUT_NUMS --window day", "plot", "peak", "peak --by topic", "compare", "latency",
		"stopped --quiet 1m", "lag", "gaps --since 07:00 --until 08:02", "export",
	} {
		for _, format := range []string{"table", "json", "csv"} {
			got := run(t, append(strings.Fields(line), "--format", format, shapes)...)
			require.Zero(t, got.status, "%s: %s", line, got.stderr)
			assert.Contains(t, got.stderr, "shapes.log:21: skipped: the line is cut off")
			if line != "export" || format == "csv" {
				fmt.Fprintf(&all, "$ statroll %s --format %s\n%s\n", line, format, got.stdout)
			}
		}
	}
	for _, line := range []string{
		"latency --since 45m --limit 3", "compare --since 03:04 --until 03:09", "top --stat SNDBCK_PUT_NUMS --by group --day today", "backlog --since 2h",
		"stopped --day today", "top --day yesterday", "top --day today --format json", "peak --limit 3", "lag",
	} {
		fmt.Fprintf(&all, "$ statroll %s\n%s\n", line, run(t, append(strings.Fields(line), sampleDir)...).stdout)
	}
	all.WriteString("$ statroll backlog --format csv\n" + run(t, "backlog", "--format", "csv", sampleDir).stdout + "\n")
	log, err := os.ReadFile(shapes)
	require.NoError(t, err)
	all.WriteString("$ statroll explain --format csv\n" + runWith(t, string(log), "explain", "--format", "csv").stdout)
	golden(t, "testdata/answers.golden", all.String())
}

func TestKeysStayText(t *testing.T) {
	keys := []string{"\x1b]0;owned\x07", "\x1b[31mred", "\u009b2J", "a\rb", "\u202egpj.exe", "\xff\xfe", "\xff\xfd", "=cmd|' /C calc'!A0", "+1+1", "-2+3",
		"@SUM(A1)", "a;=1+1", " =1", "</text><script>alert(1)</script>", `"&amp;`, "\uffff"}
	var log strings.Builder
	for minute := range 9 {
		for i, key := range keys {
			stamp := at("08:01").Add(time.Duration(minute) * time.Minute)
			log.WriteString(counted(stamp, "TOPIC_PUT_NUMS", key, "Minute", int64(i+1)*int64(max(0, 3-minute))))
			log.WriteString(counted(stamp, "GROUP_GET_NUMS", key+"@"+key, "Minute", 1))
			log.WriteString(keyed(stamp, "GROUP_GET_FALL_SIZE", key, "Every 5 Minutes, Value: 1"))
			log.WriteString(keyed(stamp, "\x1bc", key, "Every 5 Minutes, Value: \x1bc"+key) + keyed(stamp, "=\x1bc", key, "Every 5 Minutes, Value: 1"))
		}
	}
	dir := logDir(t, log.String())
	harmless := func(text string) bool {
		return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) })
	}
	assert.Len(t, top(t, dir).rows(t), len(keys))
	assert.True(t, harmless(run(t, "top", "--key", "nothing", dir).stderr+run(t, "top", "--stat", "nothing", dir).stderr))

	for _, line := range []string{"list", "top --limit 0", "plot --by key --limit 0", "peak", "compare --limit 0", "backlog", "stopped", "lag", "export", "explain"} {
		for _, format := range []string{"table", "json", "csv"} {
			got := runWith(t, log.String(), append(strings.Fields(line), "--format", format)...)
			require.Zero(t, got.status, got.stderr)
			assert.True(t, harmless(got.stdout+got.stderr), "%s as %s", line, format)
			if format == "json" {
				assert.NotEmpty(t, got.rows(t))
				assert.NotContains(t, got.stdout, "<")
			}
			if format == "csv" {
				records, err := csv.NewReader(strings.NewReader(got.stdout)).ReadAll()
				require.NoError(t, err)
				for _, record := range records {
					for _, field := range record {
						if !strings.HasPrefix(field, "-") || strings.Trim(field, "-0123456789.") != "" {
							assert.NotRegexp(t, `(^|;) *[-=+@]`, field, line)
						}
					}
				}
			}
		}
	}

	path := filepath.Join(t.TempDir(), "chart.svg")
	require.Zero(t, run(t, "plot", "--by", "key", "--limit", "0", "--output", path, dir).status)
	svg, err := os.ReadFile(path)
	require.NoError(t, err)
	var words strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(string(svg))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			assert.Contains(t, []string{"svg", "rect", "g", "path", "text"}, token.Name.Local)
		case xml.CharData:
			words.Write(token)
		}
	}
	assert.Contains(t, words.String(), "</text><script>alert(1)</script>")
}
