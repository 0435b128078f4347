package logline

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// describe spells out everything that Parse said.
func describe(line *Line, err error) string {
	var out []string
	if err != nil {
		out = append(out, "error: "+err.Error()+";")
	}
	if line == nil {
		return strings.TrimSuffix(strings.Join(out, ""), ";")
	}
	for _, s := range []string{line.File, line.Origin, line.Process, line.Source, line.Unit, strings.Join(line.Labels, "@")} {
		if s != "" {
			out = append(out, "("+s+")")
		}
	}
	if line.Stamp.Dated {
		out = append(out, time.Unix(line.Stamp.Wall, 0).UTC().Format("01-02T15:04:05"))
	}
	if line.Stamp.Zoned {
		out = append(out, fmt.Sprintf("%+dmin", line.Stamp.Offset/60))
	}
	if len(line.Rows) == 0 {
		return strings.Join(append(out, line.Stat, fmt.Sprint(line.Report, line.Declaration)), " ")
	}
	out = append(out, line.Stat, line.Rows[0].Kind.String(), line.Rows[0].Window.String())
	for _, r := range line.Rows {
		out = append(out, "["+string(r.Key)+"]")
		add := func(has Field, name string, v any) {
			if f, ok := v.(float64); ok {
				v = strconv.FormatFloat(f, 'f', -1, 64)
			}
			if r.Has&has != 0 {
				out = append(out, fmt.Sprint(name, "=", v))
			}
		}
		add(HasSum, "sum", r.Sum)
		add(HasTimes, "times", r.Times)
		add(HasTPS, "tps", r.TPS)
		add(HasAvg, "avg", r.Avg)
		add(HasP50, "p50", r.P50)
		add(HasP99, "p99", r.P99)
		add(HasP999, "p999", r.P999)
		add(HasMin, "min", r.Min)
		add(HasMax, "max", r.Max)
		if r.Has&HasWhole != 0 {
			add(HasValue, "value", r.Sum)
		} else {
			add(HasValue, "value", r.Value)
		}
		add(HasNanos, "nanos", r.Nanos)
		add(HasAge, "age", r.Age)
		add(HasSpan, "span", r.Span)
		add(HasLength, "length", r.Length)
	}
	return strings.Join(out, " ")
}

func shapeLines(t testing.TB) []string {
	text, err := os.ReadFile("testdata/shapes.log")
	require.NoError(t, err)
	return strings.SplitAfter(string(text), "\n")
}

func parse(p *Parser, text string) string {
	text, ended := strings.CutSuffix(text, "\n")
	return describe(p.Parse([]byte(text), ended))
}

// TestShapes pairs each reading in shapes.tsv with the figures that it means.
func TestShapes(t *testing.T) {
	want := [][2]string{
		{"TOPIC_PUT_NUMS orders, minute, sum 600", "03-01T08:01:00 TOPIC_PUT_NUMS counter minute [orders] sum=600 tps=10 avg=1"},
		{"TOPIC_PUT_NUMS %RETRY%billing, minute, sum 42000", "03-01T08:01:00 TOPIC_PUT_NUMS counter minute [%RETRY%billing] sum=42000 tps=700 avg=1"},
		{"TOPIC_PUT_SIZE orders, minute, sum 574 bytes, rate 9.57", "03-01T08:01:27 TOPIC_PUT_SIZE counter minute [orders] sum=574 tps=9.57 avg=574"},
		{"TOPIC_PUT_NUMS audit, minute, sum 0, no rate", "03-01T08:01:00 TOPIC_PUT_NUMS counter minute [audit] sum=0 avg=0"},
		{"TOPIC_PUT_NUMS orders, hour, sum 36000; never added to the minutes that it covers", "03-01T09:00:00 TOPIC_PUT_NUMS counter hour [orders] sum=36000 tps=10 avg=1"},
		{"BROKER_PUT_NUMS ClusterA, the day of 1 March, sum 86400", "03-02T00:00:00 BROKER_PUT_NUMS counter day [ClusterA] sum=86400 tps=1 avg=0"},
		{"GROUP_GET_LATENCY queue 3, topic orders, group billing, minute, times 12, mean 1.5 ms", "03-01T08:01:00 GROUP_GET_LATENCY timing minute [3@orders@billing] times=12 avg=1.5"},
		{"gauge 1048576", "03-01T08:05:00 GROUP_GET_FALL_SIZE gauge minute [3@orders@billing] value=1048576"},
		{"PULL_TPS orders@billing, minute, sum 120", "03-01T08:01:00 PULL_TPS counter minute [orders@billing] sum=120 tps=2 avg=4"},
		{"CONSUME_RT orders@billing, minute, times 30, mean 812.68 ms", "03-01T08:01:00 CONSUME_RT timing minute [orders@billing] times=30 avg=812.68"},
		{"CONSUME_OK_TPS orders@billing, minute, sum 90", "03-01T08:01:25 +480min CONSUME_OK_TPS counter minute [orders@billing] sum=90 tps=1.5 avg=3"},
		{"TOPIC_PUT_NUMS orders, minute ending 08:02, sum 660", "(stats.log) 03-01T08:02:00 TOPIC_PUT_NUMS counter minute [orders] sum=660 tps=11 avg=1"},
		{"nothing", ""},
		{"SNDBCK_PUT_NUMS orders@billing, minute, sum 6, time unknown", "SNDBCK_PUT_NUMS counter minute [orders@billing] sum=6 tps=0.1 avg=1"},
		{"store rates, all four missing (not 0)", "03-01T08:01:02 STORETPS rate minute [put_tps] [get_found_tps] [get_miss_tps] [get_transferred_tps]"},
		{"store rates 12000000, 0.15, 6, 0.5", "03-01T08:02:02 STORETPS rate minute [put_tps] tps=12000000 [get_found_tps] tps=0.15 [get_miss_tps] tps=6 [get_transferred_tps] tps=0.5"},
		{"111 puts, 24 of them at 100 ms or above", "03-01T08:02:02 PAGECACHERT counter minute [<=0ms] sum=4 [0~10ms] sum=80 [10~50ms] sum=3 [50~100ms] sum=0 " +
			"[100~200ms] sum=21 [200~500ms] sum=2 [500ms~1s] sum=0 [1~2s] sum=1 [2~3s] sum=0 [3~4s] sum=0 [4~5s] sum=0 [5~10s] sum=0 [10s~] sum=0"},
		{"nothing", ""},
		{"nothing", ""},
		{"puts on 1 March: 86400", "03-02T00:00:00 YESTERDAY counter day [put] sum=86400"},
		{"cut off: skipped and reported, not read as sum 7", "error: the line is cut off"},
	}
	tsv, err := os.ReadFile("testdata/shapes.tsv")
	require.NoError(t, err)
	readings := strings.Split(strings.TrimSpace(string(tsv)), "\n")[1:]
	lines := shapeLines(t)
	require.Len(t, lines, len(want))
	require.Len(t, readings, len(want))

	var p Parser
	for i, text := range lines {
		assert.Equal(t, fmt.Sprintf("%d\t%s", i+1, want[i][0]), readings[i])
		assert.Equal(t, want[i][1], parse(&p, text), "line %d", i+1)
	}
}

const (
	front   = "2026-03-01 08:01:00 INFO - "
	counter = "[S] [k] Stats In One Minute, SUM: 6 TPS: 0.10 AVGPT: 1.00"
	read    = "03-01T08:01:00 S counter minute [k] sum=6 tps=0.1 avg=1"
	slogRow = `time=2026-03-01T08:01:00.000Z level=INFO msg=stats start=2026-03-01T08:00:00.000Z window=minute seconds=60 stat=S kind=counter key=a\x20b labels.topic="a b" sum=6 times=2 tps=0.1 avg=3`
	jsonAt  = `{"time":"2026-03-01T08:01:00.5+08:00","start":"2026-03-01T08:00:50+08:00",`
)

var cases = []struct{ name, text, want string }{
	{"span", front + counter + " SPAN: 23s\n", read + " span=23"},
	{"distribution", front + "[S] [] Stats In One Hour, TIMES: 3 AVGRT: 310.00 P50: 20.00 P99: 900.00 P999: 901.00 MAX: 902.00\n",
		"03-01T08:01:00 S timing hour [] times=3 avg=310 p50=20 p99=900 p999=901 max=902"},
	{"64 bits", front + "[S] [k] Stats In One Day, SUM: -9223372036854775808 TPS: -0.00 AVGPT: Infinity\n",
		"03-01T08:01:00 S counter day [k] sum=-9223372036854775808 tps=-0"},
	{"whole gauge", front + "[S] [k] Stats Every 5 Minutes, Value: 9223372036854775807\n", "03-01T08:01:00 S gauge minute [k] value=9223372036854775807"},
	{"fractional gauge", front + "[S] [k] Stats Every 5 Minutes, Value: 0.125\n", "03-01T08:01:00 S gauge minute [k] value=0.125"},
	{"a period", front + "[S] [k] Stats In 10 Seconds, TIMES: 1 AVGRT: 2.00 SPAN: 4s\n", "03-01T08:01:00 S timing period [k] times=1 avg=2 span=4 length=10"},
	{"a period's gauge", front + "[S] [k] Stats Every 10 Seconds, Value: 1\n", "03-01T08:01:00 S gauge minute [k] value=1"},
	{"a later version's field", front + counter + " NEW: 3\n", read},
	{"a remark", front + counter + "   <-- look\n", read},
	{"no newline", front + counter, read},
	{"byte-order mark", "\ufeff" + front + counter + "\r\n", read},
	{"grep", "a/stats.1.log:" + front + counter + "\n", "(a/stats.1.log) " + read},
	{"grep context", "a-1/stats.log-13-" + front + counter + "\n", "(a-1/stats.log) " + read},
	{"grep -n alone", "13:" + front + counter + "\n", read},
	{"grep on a backup", "stats-2026-03-01T08-01-00.000.log.gz:7:" + front + counter + "\n", "(stats-2026-03-01T08-01-00.000.log.gz) " + read},
	{"grep in colour", "\x1b[35m\x1b[Kx.log\x1b[m\x1b[K:" + front + "[\x1b[01;31m\x1b[KS\x1b[m\x1b[K" + counter[2:] + "\n", "(x.log) " + read},
	{"no-break spaces", strings.ReplaceAll(front+counter, " ", "\u00a0") + "\u00a0\n", read},
	{"a coloured line", "\x1b[32m" + front + counter + "\x1b[0m\n", read},
	{"JSON in an array", "[" + jsonAt + `"window":"hour","stat":"S","kind":"counter","key":"k","sum":6.0,"times":2.0},`, "03-01T08:01:00 +480min S counter hour [k] sum=6 times=2"},
	{"a collector's stamp in front", "2026-03-01T00:01:02.5Z " + front + counter + "\n", read},
	{"syslog in front", "Mar  1 08:01:00 host.a broker[7]: " + front + counter + "\n", "(host.a/broker) (7) " + read},
	{"RocketMQ's unescaped key", front + "[S] [a] [b - c\x1b[31m]" + counter[7:] + "\n", strings.Replace(read, "[k]", "[a] [b - c\x1b[31m]", 1)},
	{"a stamp for a key", front + "[S] [2026-01-01T00:00:00]" + counter[7:] + "\n", strings.Replace(read, "[k]", "[2026-01-01T00:00:00]", 1)},
	{"JSON for a key", front + `[S] [{"window":1,"stat":2}]` + counter[7:] + "\n", strings.Replace(read, "[k]", `[{"window":1,"stat":2}]`, 1)},
	{"Go client, quoted", `time="2026-03-01T08:01:00Z" level=info msg="Stats In One Hour." AVGPT=0 SUM=9 TPS=NaN statsKey="%RETRY%g@g" statsName=S` + "\n",
		"03-01T08:01:00 +0min S counter hour [%RETRY%g@g] sum=9 avg=0"},
	{"Go client, with no quotes", "time=2026-03-01T08:01:00Z msg=Stats In One Hour. SUM=9 statsKey=a b statsName=S\n", "03-01T08:01:00 +0min S counter hour [a b] sum=9"},

	{"JSON counter", jsonAt + `"window":"minute","seconds":10.5,"partial":true,"source":{"host":"a","cluster":"c"},"stat":"S","kind":"counter","unit":"ms",` +
		`"key":"t@g","labels":{"topic":"t","group":"g"},"sum":9223372036854775807,"times":3,"tps":1.5,"avg":2}`,
		"(cluster=c,host=a) (ms) (topic@group) 03-01T08:01:00 +480min S counter minute [t@g] sum=9223372036854775807 times=3 tps=1.5 avg=2 span=10.5"},
	{"JSON period", "x.jsonl:" + jsonAt + `"window":"period","seconds":10,"stat":"S","kind":"distribution","key":"","sum":0.5,"times":1,"tps":0.1,"avg":0.5,"max":0.5}`,
		"(x.jsonl) 03-01T08:01:00 +480min S timing period [] times=1 tps=0.1 avg=0.5 max=0.5 length=10"},
	{"JSON gauge whose label is a line", jsonAt + `"window":"minute","seconds":60,"stat":"S","kind":"gauge","key":"k","labels":{"a":"` + front + counter + `"},"value":7,"age_seconds":3}`,
		"(a) 03-01T08:01:00 +480min S gauge minute [k] value=7 age=3"},
	{"a sum with decimals", front + "[S] [k] Stats In One Minute, SUM: -4.250000 TPS: 0,004 AVGPT: 1.00\n", "03-01T08:01:00 S counter minute [k] sum=-4 tps=0.004 avg=1 nanos=-250000000"},
	{"a gauge's range", front + "[S] [k] Stats Every 5 Minutes, Value: 12 MIN: -3 MAX: 50000\n", "03-01T08:01:00 S gauge minute [k] min=-3 max=50000 value=12"},
	{"a histogram that does not add up", jsonAt + `"window":"minute","stat":"S","kind":"distribution","key":"","times":3,"histogram":[[1,2]]}` + "\n",
		`error: the counts in "histogram" do not add up to "times"`},
	{"a distribution with no MAX", front + "[S] [k] Stats In One Minute, TIMES: 3 AVGRT: 0.50 P50: 0.25 P99: 0.0123 P999: 0.0123 QUANTILES: buckets\n",
		"03-01T08:01:00 S timing minute [k] times=3 avg=0.5 p50=0.25 p99=0.0123 p999=0.0123"},
	{"one that ends with its quantiles", front + "[S] [k] Stats In One Minute, TIMES: 3 AVGRT: 0.50 P50: 0.25 P99: 0.50 P999: 0.0123\n",
		"03-01T08:01:00 S timing minute [k] times=3 avg=0.5 p50=0.25 p99=0.5 p999=0.0123"},
	{"slog's text", slogRow + "\n", `(topic) 03-01T08:01:00 +0min S counter minute [a\x20b] sum=6 times=2 tps=0.1 avg=3`},
	{"slog's text, cut in a figure", slogRow[:strings.Index(slogRow, " times")] + "\n", "error: a figure of the counter is missing"},
	{"a declaration", front + `#statroll declare=S kind=gauge unit=ms labels=a,b\x2cc no_total=true later=1 help=C\x2b\x2b+calls. offset=+08:00 <-- look` + "\n",
		"(ms) (a@b,c) 03-01T08:01:00 +480min S <nil> &{gauge C++ calls. false false true true}"},
	{"half a declaration", front + "#statroll declare=S kind=gauge labels=a,b\n", "error: the line is cut off"},
	{"other JSON", `{"time":"2026-03-01T08:01:00Z","level":"INFO","stat":"S"}` + "\n", ""},
	{"a tagged line", "2026-03-01 08:01:00 WARN - [NOTIFY_ME] [x] disk is full\n", ""},
	{"a last line of prose", "Regards", ""},

	{"not a number", front + "[S] [k] Stats In One Minute, SUM: 6x TPS: 0.10 AVGPT: 1.00\n", `error: cannot read "6x" as "SUM"`},
	{"past 64 bits", front + "[S] [k] Stats In One Minute, SUM: 9223372036854775808 TPS: 0.10 AVGPT: 1.00\n", `error: cannot read "9223372036854775808" as "SUM"`},
	{"thousands", front + "[S] [k] Stats Every 5 Minutes, Value: 1,024\n", `error: cannot read "1,024" as "Value"`},
	{"thousands with a space", front + "[S] [k] Stats Every 5 Minutes, Value: 1 024\n", `error: cannot read "024"`},
	{"no such day", "2026-02-30 08:01:00 INFO - " + counter + "\n", "error: the stamp is not a time"},
	{"no such window", front + "[S] [k] Stats In One Week, SUM: 6 TPS: 0.10 AVGPT: 1.00\n", "error: the window is not a minute, an hour or a day"},
	{"cut, then a newline", front + "[S] [k] Stats In One Minute, SUM: 6\n", "error: a figure is missing"},
	{"cut in the key, then a newline", front + "[TOPIC_PUT_NUMS] [ord\n", "error: the line is cut off"},
	{"cut in the stamp", "2026-03-01 08:0", "error: the line is cut off"},
}

func TestLines(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var p Parser
			assert.Equal(t, c.want, parse(&p, c.text))
			assert.Equal(t, c.want, parse(&p, c.text), "after itself")
		})
	}
}

const stormAt = "2026-03-01 08:01:00,897 867      1772323260\t"

func TestStorm(t *testing.T) {
	const task, stamp = stormAt + "       10.0.0.5:6700\t  3:split      \t", "03-01T08:01:00 +480min "
	for text, want := range map[string]string{
		task + "count   \t42":                      "(10.0.0.5:6700) (component@task) " + stamp + "count counter minute [split@3] sum=42",
		task + "n\t{a=1, b={c=2, d=null}, e=3}":    "(10.0.0.5:6700) (component@task@entry) " + stamp + "n counter minute [split@3@a] sum=1 [split@3@b.c] sum=2 [split@3@e] sum=3",
		task + "mean\t{s:d=1.0E7, t=2}":            "(10.0.0.5:6700) (component@task@entry) " + stamp + "mean gauge minute [split@3@s:d] value=10000000 [split@3@t] value=2",
		task + "memory/heap.used\t9":               "(10.0.0.5:6700) (component@task) " + stamp + "memory/heap.used gauge minute [split@3] value=9",
		stormAt + "<cluster>\t<cluster>\tslots\t4": stamp + "slots gauge minute [] value=4",
		stormAt + "h\t5bbd-218c\tslots\t4":         "(h) (supervisor) " + stamp + "slots gauge minute [5bbd-218c] value=4",
		task + "idle\t{}":                          "",
		task + "gone\tnull":                        "",
		task + "n\t{a=1, b=2":                      "error: the line is cut off",
	} {
		assert.Equal(t, want, parse(new(Parser), text+"\n"))
	}
}

// wrappedLines seed the fuzzer with each decoder.
var wrappedLines = []string{
	"[pod/a/b] " + front + counter, "<134>1 2026-03-01T08:01:00Z h p 1 - - " + counter, `{"host":"a","log":"` + counter + `\n"}`,
	`"Mar 1, 2026 @ 08:01:00.004",h,"` + counter + `"`, `level=info msg="` + counter + `" host=a`, "1.7e9\tinfo\t" + counter + "\t{\"host\": \"a\"}",
	stormAt + "h:1\t3:c\tn\t{a=1, b={c=2}}",
}

// wholeLines returns every sample that reads without an error.
func wholeLines(t testing.TB) (lines []string) {
	all := shapeLines(t)
	for _, c := range cases {
		all = append(all, c.text)
	}
	for _, text := range all {
		text = strings.TrimSuffix(text, "\n")
		if line, err := new(Parser).Parse([]byte(text), true); line != nil && err == nil {
			lines = append(lines, text)
		}
	}
	return lines
}

func TestHalfANumberIsNeverRead(t *testing.T) {
	for _, text := range wholeLines(t) {
		whole := strings.Fields(parse(new(Parser), text+"\n"))
		for n := range len(text) {
			if line, err := new(Parser).Parse([]byte(text[:n]), false); line != nil {
				assert.Subset(t, whole, strings.Fields(describe(line, err)), "%q", text[:n])
			}
		}
	}
}

func TestHalfALineDoesNotSpoilTheNext(t *testing.T) {
	const next = "2026-03-01 08:04:00 INFO - [T] [next] Stats In One Minute, SUM: 1 TPS: 0.02 AVGPT: 1.00\n"
	want := parse(new(Parser), next)
	for _, text := range shapeLines(t)[:10] {
		text = strings.TrimSpace(text)
		for n := range len(text) + 1 {
			var p Parser
			parse(&p, text+"\n")
			got := parse(&p, text[:n]+next)
			assert.Equal(t, want, strings.TrimPrefix(got, "error: "+ErrGlued.Error()+"; "), "%q", text[:n])
			if strings.Contains(text[:n], " - ") {
				assert.Contains(t, got, ErrGlued.Error(), "%q", text[:n])
			}
		}
	}
}

func TestNeighboursOfEveryLength(t *testing.T) {
	const digits = "9081726354450918273"
	var p Parser
	for sum := range len(digits) {
		for tps := range 15 {
			for _, key := range []string{"", "k", "a;b", "订单", "seven_7", "eight__8", "a-rather-long-topic@and-its-group"} {
				text := fmt.Sprintf("%s[S] [%s] Stats In One Minute, SUM: %s TPS: %s.07 AVGPT: %[4]s,50\n", front, key, digits[:sum+1], digits[:tps+1])
				require.Equal(t, parse(new(Parser), text), parse(&p, text))
				require.Contains(t, parse(&p, text), "sum="+digits[:sum+1]+" ")
			}
		}
	}
}

// TestSkipAlikeSkipsOnlyWhatParseReads damages a line at each byte, in several ways.
func TestSkipAlikeSkipsOnlyWhatParseReads(t *testing.T) {
	const timing = "[S] [k] Stats In One Minute, TIMES: 6 AVGRT: 0.10"
	after := strings.Repeat("\n", 200)
	for _, whole := range []string{front + counter + "\n", front + timing + "\r\n"} {
		texts := []string{strings.Replace(whole, "[k]", "["+strings.Repeat("k", MaxLine)+"]", 1)}
		for i := range len(whole) {
			texts = append(texts, whole[:i]+whole[i+1:])
			for _, put := range []string{"x", "7", " ", "\n", "\xff", "123456789012345678901"} {
				texts = append(texts, whole[:i]+put+whole[i:], whole[:i]+put+whole[i+1:])
			}
		}
		var p Parser
		read, err := p.Parse([]byte(strings.TrimSuffix(whole, "\n")), true)
		require.NoError(t, err)
		rest, lines := p.SkipAlike([]byte(whole + whole + after))
		require.Equal(t, []any{after, 2}, []any{string(rest), lines})

		for _, text := range texts {
			if rest, lines := p.SkipAlike([]byte(text + after)); lines > 0 {
				first, others, _ := strings.Cut(text+after, "\n")
				require.Equal(t, []any{others, 1}, []any{string(rest), lines}, "%q", text)
				line, err := new(Parser).Parse([]byte(first), true)
				require.NoError(t, err, "%q", text)
				require.Equal(t, []any{read.Head, read.Rows[0].Kind}, []any{line.Head, line.Rows[0].Kind}, "%q", text)
			}
		}
	}
	for _, other := range []string{front + counter + " SPAN: 5s", front + strings.Replace(counter, "Minute", "Hour", 1), front + timing, `{"log":"` + front + counter + `"}`} {
		var p Parser
		_, err := p.Parse([]byte(other), true)
		require.NoError(t, err)
		_, lines := p.SkipAlike([]byte(front + counter + after))
		assert.Zero(t, lines, other)
	}
}

// TestATemplateChangesNoResult damages a record at each byte, and reads it after whole ones.
func TestATemplateChangesNoResult(t *testing.T) {
	row := jsonAt + `"window":"minute","stat":"S","kind":"distribution","key":"a\\x20b","labels":{"l":"a b"},"sum":1.5,"times":3,"avg":0.5,"histogram":[[0.5,2],[1e3,1]]}`
	var records []string
	for _, line := range []string{row, slogRow, front + counter} {
		records = append(records, line, "2026-03-01T08:01:00.5Z stdout F "+line, `{"log":`+strconv.Quote(line+"\n")+`,"host":"a","id":7,"time":"2026-03-01T08:01:00Z"}`)
	}
	for _, whole := range records {
		var warm Parser
		for i := range len(whole) {
			for _, put := range []string{"", "7", " ", `"`, `\`, "\t"} {
				for range 3 {
					require.Equal(t, parse(new(Parser), whole+"\n"), parse(&warm, whole+"\n"))
				}
				text := whole[:i] + put + whole[i+1:] + "\n"
				_, skipped := warm.SkipAlike([]byte(text))
				want := parse(new(Parser), text)
				require.Equal(t, want, parse(&warm, text), text)
				if skipped > 0 && !strings.Contains(want, "histogram") && !strings.Contains(want, `as "times"`) {
					require.NotContains(t, want, "error", text)
				}
			}
		}
		for range 3 {
			parse(&warm, whole+"\n")
		}
		if text := []byte(whole); !strings.Contains(whole, "histogram") && !strings.Contains(whole, `\\x20`) {
			assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = warm.Parse(text, true) }), whole)
		}
	}
}

func TestRowsOfStatsThatTakeTurnsAreNotDecodedAgain(t *testing.T) {
	const row = `{"time":"2026-03-01T08:0%d:00Z","start":"2026-03-01T08:00:00Z","window":"minute","stat":"S%d","kind":"%s","unit":"u%d",` +
		`"key":"k%d","labels":{"l%d":"k"},"sum":%d,"times":1}`
	for _, wrap := range []string{"%s", `{"log":%q,"stream":"stdout"}`} {
		lines := func(n, minutes, units int) (list [][]byte) {
			rng := rand.New(rand.NewPCG(1, 2))
			for i := range n {
				kind := []string{"counter", "distribution"}[rng.IntN(2)]
				list = append(list, fmt.Appendf(nil, wrap, fmt.Sprintf(row, 1+i*minutes/n, rng.IntN(3), kind, rng.IntN(units), i, rng.IntN(2), i)))
			}
			return list
		}
		var p Parser
		var head Line
		for _, text := range lines(1000, 3, 8) { // more shapes than are kept
			line, err := p.Parse(text, true)
			require.Equal(t, describe(new(Parser).Parse(text, true)), describe(line, err))
			if line.SameHead {
				require.Equal(t, []any{head.Stat, head.Unit, head.Labels, head.Stamp}, []any{line.Stat, line.Unit, line.Labels, line.Stamp})
			}
			head = *line
		}
		few, q := lines(200, 1, 2), new(Parser)
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			for _, text := range few {
				_, _ = q.Parse(text, true)
			}
		}), wrap)
	}
}

func TestNeighboursDoNotAllocate(t *testing.T) {
	var p Parser
	text := []byte(front + counter)
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = p.Parse(text, true) }))
}

// FuzzParse checks that nothing panics, that figures are finite, and that the
// fast paths for neighbouring lines change no result.
func FuzzParse(f *testing.F) {
	for _, text := range wholeLines(f) {
		f.Add([]byte(text), []byte(text), true)
		f.Add([]byte(front+counter), []byte(text[:len(text)/2]+text), false)
		f.Add([]byte(strings.Replace(text, " - [", " - [OTHER_", 1)), []byte(text), true)
	}
	for _, text := range wrappedLines {
		f.Add([]byte(text), []byte(text), true)
	}
	for _, format := range []string{
		`{"time":"2026-03-01T08:01:00Z","start":"2026-03-01T08:00:00Z","window":"minute","stat":"%s","kind":"counter","key":"%s","labels":{"code":"1"},"sum":2,"times":1}`,
		`time=2026-03-01T08:01:00Z msg=stats start=2026-03-01T08:00:00Z window=minute stat=%s kind=counter key=%q labels.code=1 sum=2 times=1`,
	} {
		for _, next := range [][2]string{{"B", "1"}, {"B", "code=1"}, {"", "1"}, {"b]", "1"}, {`\u0042`, "1"}} {
			a, b := fmt.Sprintf(format, "A", "1"), fmt.Sprintf(format, next[0], next[1])
			f.Add([]byte(a), []byte(b), true)
			f.Add([]byte(b), []byte(a), true)
			f.Add(fmt.Appendf(nil, `{"log":%q}`, a), fmt.Appendf(nil, `{"log":%q}`, b), true)
		}
	}
	f.Fuzz(func(t *testing.T, before, text []byte, ended bool) {
		original := bytes.Clone(text)
		line, err := new(Parser).Parse(text, ended)
		want := describe(line, err)
		if line != nil {
			if err != nil {
				require.Contains(t, []error{ErrGlued, ErrNoHostColumn}, err)
			}
			for _, r := range line.Rows {
				for _, v := range []float64{r.TPS, r.Avg, r.P50, r.P99, r.P999, r.Max, r.Value, r.Age, r.Span} {
					require.False(t, math.IsNaN(v) || math.IsInf(v, 0), want)
				}
				require.GreaterOrEqual(t, r.Span, 0.0)
			}
		}

		var p Parser
		_, _ = p.Parse(before, true)
		require.Equal(t, want, describe(p.Parse(text, ended)))
		require.Equal(t, want, describe(p.Parse(text, ended)))
		require.True(t, bytes.Equal(original, text))
	})
}

func BenchmarkParse(b *testing.B) {
	text := []byte(front + "[GROUP_GET_NUMS] [orders-eu-1@billing-service] Stats In One Minute, SUM: 479 TPS: 7.98 AVGPT: 15.97")
	b.SetBytes(int64(len(text)))
	var p Parser
	for b.Loop() {
		_, _ = p.Parse(text, true)
	}
}
