package statsconfig

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/storm.yaml")
	require.NoError(t, err)
	return string(text)
}

// setUp returns all that a text sets up, apart from where it says so.
func setUp(t *testing.T, text string) []*entry {
	t.Helper()
	c, err := Parse([]byte(text), Options{})
	require.NoError(t, err)
	for _, e := range c.entries {
		e.line = 0
	}
	return c.entries
}

func TestSample(t *testing.T) {
	dir := t.TempDir()
	c, err := Load("testdata/storm.yaml", Options{Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, []string{
		`LoggingMetricsConsumer: task sets every 15s, queue 50, workers 2, expanded with "/", except ["^STATROLL_" "/audit$"], ` +
			`Storm's lines to worker.log.metrics, rolled at 2097152 bytes, 9 backups`,
		`HttpForwardingMetricsConsumer: task sets every 15s, queue 10000, workers 1, only ["execute.*" "^__emit-count$"], ` +
			`POST to 127.0.0.1:8080`,
		`LoggingClusterMetricsConsumer: cluster sets every 30s, queue 100, workers 1, ` +
			`Storm's lines to nimbus.log.metrics, rolled at 2097152 bytes, 9 backups`,
		`HttpForwardingMetricsConsumer#2: cluster sets every 30s, queue 100, workers 1, ` +
			`POST to 127.0.0.1:8080, headers [Authorization], timeout 3s, 0 retries, back-off 250ms`,
		`StatsLogConsumer: all sets every minute, hour and day, queue 100, workers 1, RocketMQ's lines to stats.log`,
		`StatsLogConsumer#2: all sets every 7s, queue 100, workers 1, only ["^__emit"], ` +
			`JSON Lines to stats.jsonl, with idle keys, rolled at 1048576 bytes, 0 backups, no gzip`,
	}, strings.Split(strings.ReplaceAll(c.String(), dir+string(filepath.Separator), ""), "\n"))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files, "loading sets nothing up")
}

func TestUntidyFilesGiveTheSameSetUp(t *testing.T) {
	clean := sample(t)
	sub := func(pattern, with string) func(string) string {
		return func(s string) string { return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(s, with) }
	}
	crlf, bom, comments := sub(`\n`, "\r\n"), sub(`\A`, "\ufeff"), sub(`\n`, " # note: 1\n## - class: Other\n\n")
	quoted := sub(`: (\d+|true|false)$`, `: "$1"`)
	for name, change := range map[string]func(string) string{
		"CRLF": crlf, "byte-order mark": bom, "comments": comments, "quoted numbers": quoted,
		"all four":          func(s string) string { return bom(crlf(comments(quoted(s)))) },
		"CR":                sub(`\n`, "\r"),
		"single quotes":     sub(`"`, "'"),
		"no quotes":         sub(`"`, ""),
		"indented":          sub(`^`, " "),
		"decimal point":     sub(`: (\d+)$`, `: $1.0`),
		"yes and off":       strings.NewReplacer("true", "Yes", "false", "OFF").Replace,
		"document marks":    func(s string) string { return "---\n" + s + "...\n---\n" },
		"no-break space":    sub(`^topology`, "\u00a0topology"),
		"other package":     sub(`org\.apache\.storm`, "backtype.storm"),
		"others' oddities":  sub(`\A`, "nimbus.seeds: !!java.util.List []\n? [a]\n: b\n"),
		"empty other list":  sub(`^    blacklist:`, "    whitelist: []\n    blacklist:"),
		"list of one":       sub(`\["\^__emit"\]`, "^__emit"),
		"unbounded queue":   sub(`tuples: 0`, "tuples: -1"),
		"huge queue":        sub(`tuples: 0`, "tuples: 99999999999999999999"),
		"anchors and merge": func(s string) string { return "x: &x {retries: 0, timeout.secs: 9}\n" + sub(`retries: 0`, "<<: *x")(s) },
		"UTF-16": func(s string) string {
			text, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(bom(crlf(s)))))
			return string(text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			require.NotEqual(t, clean, change(clean))
			assert.Equal(t, setUp(t, clean), setUp(t, change(clean)))
		})
	}
}

func TestForwardingTakesHistograms(t *testing.T) {
	entries := setUp(t, strings.Replace(sample(t), "retries: 0", "histograms: yes", 1))
	assert.False(t, entries[1].forward.opts.Histograms)
	assert.True(t, entries[3].forward.opts.Histograms)
}

func TestFilesWithNoConsumers(t *testing.T) {
	for _, text := range []string{"", "\ufeff# nothing\n", "---\n", "ui.port: 8080", string(taskScope) + ":\n#  - class: X\n"} {
		assert.Empty(t, setUp(t, text), "%q", text)
	}
}

func TestMistakesNameTheirLineAndKey(t *testing.T) {
	clean := sample(t)
	for _, c := range []struct{ from, to, want string }{
		{"metric.LoggingMetrics", "metric.Graphite", `line 11: class: unknown class "org.apache.storm.metric.GraphiteConsumer"; known: Logging`},
		{"LoggingClusterMetrics", "LoggingMetrics", "line 26: class: this class belongs under topology.metrics.consumer.register"},
		{"- class: StatsLogConsumer", "- argument: a.log", "line 37: class: the entry has no class"},
		{"- class: StatsLogConsumer", "- StatsLogConsumer", "line 37: statroll.consumer.register: expected an entry"},
		{"parallelism.hint", "parallelism", "line 13: parallelism: unknown key; known here: argument, blacklist, class,"},
		{"period.secs: 7", "expandMapType: true", "line 39: expandMapType: unknown key"},
		{"gzip:", "zip:", "line 46: zip: unknown key; known here: backups, file, gzip,"},
		{"- class: StatsLogConsumer", "- {class: StatsLogConsumer, argument: {histograms: true}}", "line 37: histograms: only JSON Lines carry histograms"},
		{"print.idle: true", "top: -1", "line 43: top: must be at least 0"},
		{"- class: StatsLogConsumer", "- {class: SlogConsumer, argument: loud}", `line 37: argument: expected debug, info, warn or error`},
		{"statroll.consumer.", "statroll.consumers.", "line 36: statroll.consumers.register: unknown key; known here: statroll.consumer.register"},
		{"expandMapType: true", "whitelist: [a]", "line 16: blacklist: the entry already has a whitelist, on line 14"},
		{`"/audit$"`, `"(?!audit)"`, "line 18: blacklist: error parsing regexp: invalid or unsupported Perl syntax: `(?!`"},
		{`"/audit$"`, `[a-z]`, "line 18: blacklist: expected a single value"},
		{`"/audit$"`, "\"gr\xf6sse\"", "not valid YAML: invalid trailing UTF-8 octet"},
		{"size.secs: 15", "size.secs: 0", "line 9: topology.builtin.metrics.bucket.size.secs: must be at least 1, but is 0"},
		{"interval.secs: 30", `interval.secs: "-5"`, "line 35: storm.cluster.metrics.consumer.publish.interval.secs: must be at least 1"},
		{"secs: 7", "secs: 0.5", `line 39: period.secs: expected a whole number, with no unit or leading zero, but found "0.5"`},
		{"secs: 7", "secs: 7s", "line 39: period.secs: expected a whole number"},
		{"secs: 7", "secs: 010", "line 39: period.secs: expected a whole number"},
		{"secs: 7", "secs: 1.000", "line 39: period.secs: expected a whole number"},
		{"secs: 7", "secs: 99999999999999999999", "line 39: period.secs: must be at most 31622400"},
		{"hint: 2", "hint: 101", "line 13: parallelism.hint: must be at most 100"},
		{"Type: true", "Type: maybe", "line 14: expandMapType: expected true or false"},
		{"nimbus.seeds: [\"nimbus1\", \"nimbus2\"]", "topology.builtin.metrics.bucket.size.secs: 5",
			"line 9: topology.builtin.metrics.bucket.size.secs: the key is already on line 4"},
		{"http://127.0.0.1:8080/metrics", "127.0.0.1:8080/metrics", "line 24: argument: statshttp: forwarding needs a URL"},
		{"    argument: \"http", "#", "line 19: argument: statshttp: forwarding needs a URL"},
		{"Authorization", "Not A Name", `line 34: headers: statshttp: header "Not A Name"`},
		{"print.idle: true", "file: logs/../stats.log", "line 43: file: another entry writes "},
		{"    parallelism", "\tparallelism", "line 12: not valid YAML: found a tab character"},
		{"  - class", "\t- class", "line 11: not valid YAML: found character that cannot start any token; indent with spaces"},
		{"secs: 15", "secs:\u00a015", "line 9: not valid YAML: could not find expected ':'; the line has a no-break space"},
		{"storm.zoo", "```yaml\nstorm.zoo", "not valid YAML: found character that cannot start any token; remove the Markdown"},
		{"    expandMap", "   expandMap", "line 10: not valid YAML: did not find expected"},
		{`"/audit$"`, "*audit", "not valid YAML: unknown anchor"},
		{`"^__emit"]`, `"^__emit]`, "line 40: not valid YAML: found unexpected end of stream"},
		{"6701", "67\x0001", "not valid YAML: control characters"},
		{"statroll.consumer", "---\nstatroll.consumer", "line 36: a second document"},
		{clean, "- a list", "line 1: expected keys with values"},
	} {
		text := strings.Replace(clean, c.from, c.to, 1)
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			config, err := Parse([]byte(text), Options{})
			if assert.ErrorContains(t, err, "statsconfig: "+c.want) {
				assert.NotContains(t, err.Error(), "\n", "one mistake, one line")
			}
			assert.Nil(t, config)
		}
	}
}

func TestEveryMistakeIsReportedInOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "storm.yaml")
	_, err := Load(path, Options{})
	require.ErrorIs(t, err, os.ErrNotExist)

	text := strings.NewReplacer("hint: 2", "hint: 0", "tuples: 50", "tuples: many").Replace(sample(t))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	_, err = Load(path, Options{})
	assert.EqualError(t, err, "statsconfig: "+path+`: line 12: max.retain.metric.tuples: expected a whole number, `+
		`with no unit or leading zero, but found "many"`+"\nstatsconfig: "+path+": line 13: parallelism.hint: must be at least 1, but is 0")
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string {
		return "a: 1\nb: " + strings.Repeat("[", levels-1) + "x" + strings.Repeat("]", levels-1)
	}
	consumers := func(n int) string { return string(ownScope) + ":\n" + strings.Repeat("- class: StatsLogConsumer\n", n) }
	laughs := "l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 10))
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat("#", 1<<20), ""},
		{strings.Repeat("#", 1<<20+1), "the file is over 1 MiB"},
		{nested(32), ""},
		{nested(33), "line 2: b: the file is nested over 32 levels deep"},
		{nested(100_000), "line 2: not valid YAML: exceeded max depth"},
		{"a: &a {<<: *a}", "line 1: a: the file is nested over 32 levels deep"},
		{laughs, "line 5: l4: the file has over 100000 values"},
		{consumers(100), ""},
		{consumers(101), "line 102: statroll.consumer.register: the file has over 100 consumers"},
	} {
		path := filepath.Join(t.TempDir(), "storm.yaml")
		require.NoError(t, os.WriteFile(path, []byte(c.text), 0o600))
		if _, err := Load(path, Options{}); c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

// FuzzParse checks that any text gives an error, or entries that Subscribe takes.
func FuzzParse(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Add([]byte("x: &x {class: StatsLogConsumer}\nstatroll.consumer.register: [*x, {<<: [*x], whitelist: a}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Parse(text, Options{})
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "statsconfig: "))
			return
		}
		for _, e := range c.entries {
			require.True(t, (e.log != nil) != (e.forward != nil) != (e.slog != nil))
			require.True(t, e.queue > 0 && e.workers > 0 && (e.period > 0 || e.period == 0 && e.scope == ownScope))
			require.False(t, len(e.points.Allow) > 0 && len(e.points.Deny) > 0)
			require.NotEmpty(t, e.String())
		}
	})
}
