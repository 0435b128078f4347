package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func csvRow(comma rune, fields ...string) string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	w.Comma = comma
	_ = w.WriteAll([][]string{fields})
	return strings.TrimSuffix(b.String(), "\n")
}

// wrapper puts a line of a host, written at a time, into what a collector makes of it.
type wrapper struct {
	header string
	wrap   func(host string, at time.Time, line string) string
	// timeless says that it gives no time with a year.
	timeless bool
}

// form makes a wrapper of a template.
func form(template string) wrapper {
	return wrapper{timeless: !strings.Contains(template, "$ISO") && !strings.Contains(template, "$UNIX"), wrap: func(host string, at time.Time, line string) string {
		return strings.NewReplacer("$HOST", host, "$ISO", at.Format("2006-01-02T15:04:05"), "$UNIX", strconv.FormatInt(at.Unix(), 10),
			"$FULL", at.Format(time.DateTime), "$BSD", at.Format(time.Stamp), "$LINE", line, "$JSON", quoted(line), "$NL", quoted(line+"\n")).Replace(template)
	}}
}

func viaSlog(text bool) wrapper {
	return wrapper{wrap: func(host string, at time.Time, line string) string {
		var b strings.Builder
		var h slog.Handler = slog.NewJSONHandler(&b, nil)
		if text {
			h = slog.NewTextHandler(&b, nil)
		}
		record := slog.NewRecord(at, slog.LevelInfo, line, 0)
		record.Add("host", host)
		_ = h.Handle(context.Background(), record)
		return strings.TrimSpace(b.String())
	}}
}

func viaCSV(comma rune, header bool) (w wrapper) {
	if header {
		w.header = "Export of mq\n\n" + csvRow(comma, "@timestamp", "_id", "message", "host.name") + "\n"
	}
	w.wrap = func(host string, at time.Time, line string) string {
		stamp := at.Format("Jan 2, 2006 @ 15:04:05.000")
		if header {
			return csvRow(comma, stamp, fmt.Sprint("id", len(line), at.Unix()), line, host)
		}
		return csvRow(comma, stamp, host, "INFO", line)
	}
	return w
}

var wrappers = map[string]wrapper{
	"kubectl":               form("[pod/$HOST/broker] $LINE"),
	"kubectl --timestamps":  form("[pod/$HOST/broker] $ISO.123456789Z $LINE"),
	"compose":               form("$HOST  | $LINE"),
	"compose in colour":     form("\x1b[36m$HOST  | \x1b[0m$LINE"),
	"pdsh":                  form("$HOST: $LINE"),
	"RFC 3164":              form("<134>$BSD $HOST mqbroker[812]: $LINE"),
	"RFC 5424":              form(`<134>1 $ISO.003+00:00 $HOST mqbroker 812 - [meta a="x\]y"] ` + "\ufeff$LINE"),
	"journalctl short-iso":  form("$ISO+0000 $HOST mqbroker[812]: $LINE"),
	"journalctl short-full": form("Sun $FULL UTC $HOST mqbroker[812]: $LINE"),
	"journalctl short-unix": form("$UNIX.000123 $HOST mqbroker[812]: $LINE"),
	"stern":                 form("\x1b[32m$HOST\x1b[0m \x1b[34mbroker\x1b[0m $LINE"),
	"kail":                  form("prod/$HOST[broker]: $LINE"),
	"kubetail":              form("[$HOST] $LINE"),
	"grep through syslog":   form("messages.1:12:$ISO+00:00 $HOST mqbroker: $LINE"),
	"docker behind pdsh":    form(`$HOST: {"log":$NL,"stream":"stdout","time":"$ISO.001234567Z"}`),
	"journald":              form(`{"__REALTIME_TIMESTAMP":"$UNIX000123","_HOSTNAME":"$HOST","_SYSTEMD_UNIT":"mq.service","MESSAGE":$JSON}`),
	"logstash":              form(`{"@timestamp":"$ISO.004Z","event":{"original":$JSON},"host":{"name":"$HOST"},"message":$JSON}`),
	"Elasticsearch":         form(`{"_id":"x","_source":{"@timestamp":"$ISOZ","kubernetes":{"pod_name":"$HOST"},"host":"node-1","log":$NL}},`),
	"zap":                   form(`{"level":"info","ts":$UNIX.123,"caller":"a/b.go:1","msg":$JSON,"host":"$HOST"}`),
	"zap's console":         form("$ISO.000+0000\tINFO\ta/b.go:1\t$LINE\t" + `{"host": "$HOST"}`),
	"slog":                  viaSlog(false),
	"slog's text":           viaSlog(true),
	"CSV":                   viaCSV(',', false),
	"CSV with a header":     viaCSV(',', true),
	"CSV with semicolons":   viaCSV(';', false),
	"CSV with tabs, headed": viaCSV('\t', true),
}

// TestEqualLinesOfTwoHostsBothCount puts each kind of line through each wrapper.
func TestEqualLinesOfTwoHostsBothCount(t *testing.T) {
	const key = `a"b\x20{"c`
	lines := map[string]func(time.Time) string{
		"text": func(at time.Time) string { return counted(at, "S", key, "Minute", 7) },
		"stampless": func(at time.Time) string {
			return strings.TrimPrefix(counted(at, "S", key, "Minute", 7), at.Format(time.DateTime)+" INFO - ")
		},
		"JSON": func(at time.Time) string {
			return fmt.Sprintf(`{"time":%q,"window":"minute","stat":"S","kind":"counter","key":%s,"sum":7,"times":7}`, at.Format(time.RFC3339), quoted(key))
		},
		"store": func(at time.Time) string { return strings.SplitAfter(storeLines(at, 1, [13]int64{7}), "\n")[1] },
	}
	for name, w := range wrappers {
		for kind, line := range lines {
			if kind == "stampless" && w.timeless {
				continue
			}
			t.Run(name+"/"+kind, func(t *testing.T) {
				log := w.header
				for minute := at("08:01"); !minute.After(at("08:03")); minute = minute.Add(time.Minute) {
					for _, host := range []string{"mq-a", "mq-b", "mq-a"} {
						log += w.wrap(host, minute, strings.TrimSpace(line(minute))) + "\n"
					}
				}
				stat, want := "S", key
				if kind == "store" {
					stat, want = "PAGECACHERT", "<=0ms"
				}
				got := run(t, "top", "--stat", stat, "--by", "source,key", "--limit", "2", "--until", "08:02", "--format", "json", logDir(t, log))
				assert.Equal(t, []string{"mq-a " + want + " 14", "mq-b " + want + " 14"}, got.fields(t, "source key sum"))
				assert.NotContains(t, got.stderr, "warning")
			})
		}
	}
}

func TestTheGoClientUnderEachLogger(t *testing.T) {
	const fields = `"statsName":"PULL_TPS","statsKey":"t@g","SUM":600,"TPS":"10.00","AVGPT":1`
	for _, line := range []string{
		`time="2026-03-01T08:01:25Z" level=info msg="Stats In One Minute, SUM: %d TPS:  AVGPT: %.2f" AVGPT=1 SUM=600 TPS=10.00 statsKey="t@g" statsName=PULL_TPS`,
		`time=2026-03-01T08:01:25Z level=info msg=Stats In One Minute. AVGPT=1 SUM=600 TPS=10.00 statsKey=t@g statsName=PULL_TPS`,
		`INFO[2026-03-01T08:01:25Z] Stats In One Minute.      AVGPT=1 SUM=600 TPS=10.00 statsKey="t@g" statsName=PULL_TPS`,
		`{"level":"info","ts":1772352085.2,"msg":"Stats In One Minute.",` + fields + `}`,
		`{"level":"info","ts":"2026-03-01T08:01:25.2+0000","msg":"Stats In One Minute.","fields":{` + fields + `}}`,
		"2026-03-01T08:01:25.200Z\tINFO\tconsumer/statistics.go:1\tStats In One Minute.\t{" + fields + "}",
		"1.7723520852e+09\tinfo\tStats In One Minute.\t{" + fields + "}",
	} {
		for _, text := range []string{line, `{"log":` + quoted(line+"\n") + `}`, "client.log:" + line, "app-1 | " + line} {
			got := runWith(t, text+"\n", "export", "--format", "json")
			assert.Equal(t, []string{"2026-03-01T08:01:25 PULL_TPS t@g 600 10"}, got.fields(t, "time stat key sum tps"), text)
			assert.Empty(t, got.stderr, text)
		}
	}
}

func TestRecordsOfOtherShapes(t *testing.T) {
	one := strings.TrimSpace(put("08:01", "a", "Minute", 5))
	record := func(text string) string { return `{"log":` + quoted(text) + `}` }
	var octets []string
	for _, b := range []byte("\x1b[32m" + one + "\x1b[0m") {
		octets = append(octets, strconv.Itoa(int(b)))
	}
	row := `{"time":"2026-03-01T08:01:00Z","window":"minute","stat":"TOPIC_PUT_NUMS","kind":"counter","key":"a","sum":5,"times":5`
	for name, c := range map[string]struct {
		log  string
		want int
	}{
		"many lines in one":         {record(steady("08:01", "23:00", "a", 1)), 900},
		"an array on one line":      {"[" + record(one) + "," + record(put("08:02", "a", "Minute", 2)) + "]", 7},
		"the journal's bytes":       {`{"MESSAGE":[` + strings.Join(octets, ",") + `]}`, 5},
		"a large array on one line": {"[" + strings.Repeat(record(one)+",", 12_000) + record(put("08:02", "a", "Minute", 2)) + "]", 7},
		"an indented array":         {"[\n  {\n    \"host\": \"a\",\n    \"log\": " + quoted(one) + "\n  },\n  {\n    \"log\": " + quoted(one) + ",\n    \"host\": \"b\"\n  }\n]", 10},
		"a search's answer":         {"{\n  \"hits\": {\"hits\": [{\"_source\": " + record(one) + "}, {\"_source\": " + record(put("08:02", "a", "Minute", 2)) + "}]}\n}", 7},
		"no-break spaces":           {record(strings.ReplaceAll(one, " ", "\u00a0")) + "\n" + strings.ReplaceAll(record(put("08:02", "a", "Minute", 2)), " ", `\u00a0`), 7},
		"in grep's colours":         {strings.Replace(record(one), "Stats", "\x1b[01;31m\x1b[KStats\x1b[m\x1b[K", 1), 5},
		"four deep":                 {record(record(record(record(one)))), 5},
		"a row as a member":         {`{"host":"a","parsed":` + row + "}}\n" + `{"host":"b","parsed":` + row + "}}", 10},
		"a row with a host added":   {row + `,"host":{"name":"a"}}` + "\n" + row + `,"host":{"name":"b"}}`, 10},
		"two containers of a host":  {`{"host":"a","container_name":"x","log":` + quoted(one) + "}\n" + `{"host":"a","container_name":"y","log":` + quoted(one) + "}", 10},
		"beside the plain log":      {"[pod/a/broker] " + one + "\n" + one, 5},
		"a level is no host":        {"INFO: " + one + "\nWARNING: " + one, 5},
	} {
		got := runWith(t, c.log+"\n", "top", "--format", "json")
		assert.Equal(t, []string{fmt.Sprint("a ", c.want)}, got.sums(t), name)
		assert.NotContains(t, got.stderr, "warning", name)
	}
}

func TestABadWrapperIsNamedOnceForEachFile(t *testing.T) {
	good, other := put("08:01", "a", "Minute", 5), strings.TrimSpace(put("08:02", "a", "Minute", 7))
	deep := other
	for range 5 {
		deep = `{"log":` + quoted(deep) + `}`
	}
	for cause, line := range map[string]string{
		"the JSON record around the line cannot be read":  `{"log":"` + other + `","stream":}`,
		"the CSV row around the line cannot be read":      `"Mar 1",mq1,"` + other,
		"the JSON record takes several lines":             `  "log": ` + quoted(other) + `,`,
		"the quotes of the field msg do not close":        `level=info msg="` + other,
		"more than 4 wrappers":                            deep,
		"the record around the line is longer than 1 MiB": `{"pad":"` + strings.Repeat("x", 1<<20) + `","log":` + quoted(other) + `}`,
	} {
		bad := strings.Repeat(line+"\n", 3)
		got := top(t, files{"stats.log": good + bad, "stats.1.log": bad}.write(t))
		assert.Equal(t, []string{"a 5"}, got.sums(t), cause)
		assert.Contains(t, got.stderr, "stats.log:2: skipped with 2 more: "+cause)
		assert.Equal(t, 2, strings.Count(got.stderr, "\n"), got.stderr)
	}

	for cause, rest := range map[string]string{
		"a JSON record cannot be read": `, {"log": "2026`, "the JSON array does not close": "",
		"a JSON record is longer than 1 MiB": `, {"pad": "` + strings.Repeat("x", 3<<20) + `"}]`,
	} {
		got := runWith(t, "[\n{\n\"log\": "+quoted(good)+"}"+rest, "top", "--format", "json")
		assert.Equal(t, []string{"a 5"}, got.sums(t), cause)
		assert.Contains(t, got.stderr, cause)
	}

	got := runWith(t, strings.Repeat(csvRow(',', "mq1", "prod", other)+"\n", 2), "top", "--format", "json")
	assert.Equal(t, []string{"a 7"}, got.sums(t))
	assert.Equal(t, 1, strings.Count(got.stderr, "no header says which CSV column is the host"))
}

func TestLimitsApplyAfterUnwrapping(t *testing.T) {
	record := func(key string) string { return `{"log":` + quoted(put("08:01", key, "Minute", 1)) + "}\n" }
	got := runWith(t, record(strings.Repeat("<", 60_000))+record(strings.Repeat("k", 70_000)), "top", "--by", "source", "--format", "json")
	assert.Equal(t, []string{"1"}, got.fields(t, "sum"))
	assert.Contains(t, got.stderr, ":2: skipped: the line is longer than 64 KiB")
	assert.Contains(t, runWith(t, record("a")+record("b"), "top", "--max-keys", "1").stderr, "more than 1 keys")
}

func TestSourcesByTheNamesOfFiles(t *testing.T) {
	a, b := steady("08:01", "08:10", "k", 1), steady("08:01", "08:10", "k", 2)
	stepped := steady("08:01", "08:10", "k", 1) + steady("08:05", "08:14", "k", 2)
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"after the extension": {files{"stats.log.mq-a": a, "stats.log.mq-a.1.gz": gzipped(t, steady("07:51", "08:00", "k", 1)), "stats.log-mq-b": b,
			"stats.log-mq-b-20260301": steady("07:56", "08:00", "k", 2)}, []string{"mq-b 30", "mq-a 20"}},
		"with their archives": {files{"mq-a.stats.log": a, "mq-a.stats.1.log.gz": gzipped(t, steady("07:51", "08:00", "k", 1)),
			"stats-mq-b.log": b, "stats-mq-b.log.1": steady("07:56", "08:00", "k", 2)}, []string{"mq-b 30", "mq-a 20"}},
		"with periods":          {files{"a.log": strings.ReplaceAll(a, "One Minute", "60 Seconds"), "b.log": strings.ReplaceAll(b, "One Minute", "60 Seconds")}, []string{"b 20", "a 10"}},
		"addresses":             {files{"10.0.0.1.log": a, "10.0.0.2.log": b}, []string{"10.0.0.2 20", "10.0.0.1 10"}},
		"and a copy of one":     {files{"a.log": a, "b.log": b, "ticket.txt": b}, []string{"b 20", "a 10"}},
		"with no key in common": {files{"a.log": a, "b.log": steady("08:01", "08:10", "other", 2)}, []string{"b 20", "a 10"}},
		"at other seconds":      {files{"a.log": a, "b.log": steady("08:01:27", "08:10:27", "k", 1)}, []string{"a 10", "b 10"}},
		"behind grep":           {files{"hits": "a.log:" + put("08:01", "k", "Minute", 1) + "b.log:" + put("08:01", "k", "Minute", 2)}, []string{"b 2", "a 1"}},
		"one log in parts":      {files{"x/monday.log": a, "x/tuesday.log": steady("08:11", "08:20", "k", 2)}, []string{"x 30"}},
		"a copy of a step back": {files{"x/stats.log": stepped, "x/copy.txt": stepped}, []string{"x 30"}},
	} {
		assert.Equal(t, c.want, top(t, "--by", "source", c.files.write(t)).fields(t, "source sum"), name)
	}
}

func TestSelectingSources(t *testing.T) {
	writes := steady("08:01", "08:10", "t", 60)
	dir := files{"east/stats.log": writes + reads("08:01", "08:10", "t@g", 60), "west/stats.log": writes + reads("08:01", "08:10", "t@g", 30)}.write(t)
	assert.Equal(t, []string{"t 600"}, top(t, "--source", "w*", dir).sums(t))
	assert.Equal(t, []string{"300"}, ask(t, "shortfall", "backlog", dir))
	assert.Equal(t, []string{"west 300", "east 0"}, ask(t, "source shortfall", "backlog", "--by", "source", dir))
	assert.Equal(t, []string{"0"}, ask(t, "shortfall", "backlog", "--source", "east", dir))
	assert.Contains(t, run(t, "top", "--source", "wets", dir).words(), "no source matches --source wets Did you mean --source west? The sources are east, west.")
}

func TestStormLinesThatWeWriteReadBack(t *testing.T) {
	h := newHost(t, at("08:00"))
	h.start(0)
	storm := filepath.Join(t.TempDir(), "worker.log.metrics")
	file, err := os.Create(storm)
	require.NoError(t, err)
	require.NoError(t, h.Subscribe("storm", statslog.StormConsumer(file, statslog.StormOptions{}), manager.SubscribeOptions{Cleanup: file.Close}))
	emitted := h.Counter("EMITTED", statsset.Options{Labels: []string{"task", "stream"}})
	took := h.Distribution("TOOK", statsset.Options{})
	emitted.Add(5, "1", "a, b={c}")
	emitted.Add(7, "2", "orders")
	took.Observe(0.25)
	h.pass(time.Minute)
	h.stop()

	assert.Equal(t, []string{`2 orders 7`, `1 a,\x20b={c} 5`}, ask(t, "task entry sum", "top", "--stat", "EMITTED", "--by", "task,entry", storm))
	assert.Equal(t, []string{"0.25"}, ask(t, "value", "top", "--stat", "TOOK", storm))

	text, err := os.ReadFile(storm)
	require.NoError(t, err)
	files{"worker.log.metrics": string(text)}.writeTo(t, h.dir)
	assert.Equal(t, []string{"12"}, ask(t, "sum", "top", "--stat", "EMITTED", "--by", "source", h.dir), "beside the engine's other logs")
}

func TestTwoProcessesOfOneHostBothCount(t *testing.T) {
	for _, prefix := range []string{"Mar  1 08:01:00 mq app[$PID]: ", "<134>1 2026-03-01T08:01:00Z mq app $PID - - ", "Sun 2026-03-01 08:01:00 UTC mq app[$PID]: "} {
		of := func(pid, log string) string { return prefixed(strings.ReplaceAll(prefix, "$PID", pid), log) }
		hour := put("09:00", "a", "Hour", 60)
		log := steady("08:01", "09:00", "a", 1) + hour
		both := logDir(t, of("811", log), of("812", log), of("811", log))
		assert.Equal(t, []string{"a 120"}, top(t, both).sums(t), prefix)
		assert.Equal(t, []string{"a 120"}, top(t, "--window", "hour", both).sums(t), prefix)
		assert.Equal(t, []string{"mq 60"}, top(t, "--window", "hour", "--by", "source", logDir(t, of("811", log), of("900", hour))).fields(t, "source sum"), "an hour again after a crash")
	}
}

func TestPartialRecordsAreJoined(t *testing.T) {
	const front = "2026-03-01T08:01:00.123456789Z "
	line := strings.TrimSpace(put("08:01", "a", "Minute", 1234))
	for n := range len(line) {
		log := front + "stdout P " + line[:n] + "\n" + front + "stderr F a warning\n" + front + "stdout P \n" + front + "stdout F " + line[n:] + "\n"
		got := runWith(t, log+front+"stdout F "+strings.Replace(line, "1234", "1x", 1)+"\n", "top", "--format", "json")
		require.Equal(t, []string{"a 1234"}, got.sums(t), n)
		require.Contains(t, got.stderr, ":5: skipped", n)
	}
	got := runWith(t, front+"stdout F "+put("08:02", "a", "Minute", 5)+front+"stdout P "+line[:strings.Index(line, "34")]+"\n", "top", "--format", "json")
	assert.Equal(t, []string{"a 5"}, got.sums(t))
	assert.Contains(t, got.stderr, "cut off")

	long := put("08:01", strings.Repeat("k", 40_000), "Minute", 7)
	var docker string
	for part := range slices.Chunk([]byte(long), 16<<10) {
		docker += `{"log":` + quoted(string(part)) + `,"stream":"stdout","time":"2026-03-01T08:01:00Z"}` + "\n"
	}
	got = runWith(t, docker, "top", "--by", "source", "--format", "json")
	assert.Equal(t, []string{"7"}, got.fields(t, "sum"))
	assert.Empty(t, got.stderr)
}

// stormLog has a value for each of three buckets.
func stormLog(front func(time.Time) string, bucket time.Duration, name, value string) (log string) {
	for i := range 3 {
		end := at("08:00").Add(time.Duration(i+1) * bucket).Add(time.Duration(i%2) * time.Second)
		log += fmt.Sprintf("%s%d\t       10.0.0.5:6700\t  3:spout      \t%-23s\t%s\n", front(end), end.Unix(), name, value)
	}
	return log
}

func TestStormsOwnLines(t *testing.T) {
	file := func(at time.Time) string { return at.Format("2006-01-02 15:04:05,000") + " 867      " }
	ask := func(log, fields string, args ...string) ([]string, string) {
		got := runWith(t, log, append(args, "--format", "json")...)
		return got.fields(t, fields), got.stderr
	}
	t.Run("a spout's lag is a level", func(t *testing.T) {
		rows, _ := ask(stormLog(file, time.Minute, "kafkaOffset", "{t/totalSpoutLag=5000}"), "value", "top", "--stat", "kafkaOffset")
		assert.Equal(t, []string{"5000"}, rows)
		rows, notes := ask(stormLog(file, time.Minute, "waiting", "5000"), "sum", "top", "--stat", "waiting")
		assert.Equal(t, []string{"15000"}, rows)
		assert.Contains(t, notes, "do not tell a count from a level, and the whole numbers of waiting are added up")
	})
	t.Run("names with braces and commas", func(t *testing.T) {
		rows, notes := ask(stormLog(file, time.Minute, "count", "{GET /a/{id}=4, a, b=3, x={y}}=2, n={m=1}}"), "entry sum", "top", "--stat", "count", "--by", "entry")
		assert.Equal(t, []string{`GET\x20/a/{id} 12`, `a,\x20b 9`, "x={y}} 6", "n.m 3"}, rows)
		assert.Empty(t, notes)
		assert.Contains(t, runWith(t, stormLog(file, time.Minute, "count", "{a={b=1}"), "list").stderr, ":1: skipped: the map's names cannot be told from its values")
	})
	t.Run("a bucket of five minutes", func(t *testing.T) {
		log := stormLog(file, 5*time.Minute, "count", "600") + stormLog(file, time.Minute, "__emit-count", "{default=60}")
		rows, notes := ask(log, "sum tps", "top", "--stat", "count")
		assert.Equal(t, []string{"1800 2"}, rows)
		assert.NotContains(t, notes, "Gap")
		rows, _ = ask(log, "from", "gaps")
		assert.Empty(t, rows)
	})
	t.Run("the console in local mode", func(t *testing.T) {
		const logger = " [Thread-20-__metrics-executor[3 3]] INFO  o.a.s.m.LoggingMetricsConsumer - "
		for want, front := range map[string]func(time.Time) string{
			"2026-03-01T08:01:00 7": func(time.Time) string { return "75123" + logger },
			"2026-03-01T01:01:00 7": func(at time.Time) string { return at.Add(-7*time.Hour).Format("15:04:05.000") + logger },
		} {
			rows, notes := ask(stormLog(front, time.Minute, "count", "7"), "time sum", "export")
			require.Len(t, rows, 3)
			assert.Equal(t, want, rows[0])
			assert.Empty(t, notes)
		}
	})
}
