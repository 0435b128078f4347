package statsconfig_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func newManager(t *testing.T, c manager.Clock) *manager.Manager {
	t.Helper()
	return statstest.NewManager(t, manager.Options{Clock: c, Source: map[string]string{"host": "h"}})
}

func apply(t *testing.T, m *manager.Manager, text string, opts statsconfig.Options) error {
	t.Helper()
	config, err := statsconfig.Parse([]byte(text), opts)
	require.NoError(t, err)
	return config.Apply(m)
}

func readLog(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(text)
}

// stormLines returns a log's lines without their prefix and padding.
func stormLines(t *testing.T, dir, name string) (lines []string) {
	t.Helper()
	for line := range strings.Lines(readLog(t, dir, name)) {
		lines = append(lines, strings.Join(strings.Fields(line)[3:], " "))
	}
	return lines
}

func TestSampleReachesEveryOutput(t *testing.T) {
	var mu sync.Mutex
	var posts []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			Consumer, Time string
			Stats          []struct{ Stat string }
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		mu.Lock()
		defer mu.Unlock()
		posts = append(posts, fmt.Sprint(r.URL, " ", r.Header["Authorization"], " ", body))
	}))
	defer server.Close()
	dir, mock := t.TempDir(), clock.NewMock()
	m := newManager(t, mock)
	text := strings.ReplaceAll(readLog(t, "testdata", "storm.yaml"), "http://127.0.0.1:8080", server.URL)
	require.NoError(t, apply(t, m, text, statsconfig.Options{Dir: dir}))

	slots := m.Gauge("slotsTotal", statsset.Options{Cluster: true})
	leads := func() bool { return mock.Now().Unix() < 35 }
	fill := func(_ context.Context, b *manager.Batch) error { b.Set(slots, 4); return nil }
	require.NoError(t, m.Poll("cluster", fill, manager.PollOptions{Leader: leads}))
	emitted := m.Counter("__emit-count", statsset.Options{Labels: []string{"stream"}})
	m.Start()
	emitted.Add(120, "default")
	emitted.Add(2, "audit")
	for range 40 {
		mock.Add(time.Second)
		require.NoError(t, m.Sync(t.Context()))
	}
	require.NoError(t, m.Close(t.Context()))

	assert.Equal(t, []string{
		"15 h:0 -1:__system __emit-count/default 120",
		"30 h:0 -1:__system __emit-count/default 0",
		"40 h:0 -1:__system __emit-count/default 0",
	}, stormLines(t, dir, "worker.log.metrics"))
	assert.Equal(t, []string{"30 <cluster> <cluster> slotsTotal 4"}, stormLines(t, dir, "nimbus.log.metrics"))
	assert.ElementsMatch(t, []string{
		"/metrics/my-topology/ [] {HttpForwardingMetricsConsumer 1970-01-01T00:00:15Z [{__emit-count}]}",
		"/metrics/my-topology/ [] {HttpForwardingMetricsConsumer 1970-01-01T00:00:30Z [{__emit-count}]}",
		"/metrics/my-topology/ [] {HttpForwardingMetricsConsumer 1970-01-01T00:00:40Z [{__emit-count}]}",
		"/cluster [Bearer example] {HttpForwardingMetricsConsumer#2 1970-01-01T00:00:30Z [{slotsTotal}]}",
	}, posts)
	for _, window := range []string{"Minute", "Hour", "Day"} {
		assert.Contains(t, readLog(t, dir, "stats.log"), "[__emit-count] [default] Stats In One "+window+", SUM: 120 ")
	}
	jsonLines := readLog(t, dir, "stats.jsonl")
	assert.Equal(t, 2*6, strings.Count(jsonLines, `"key":`), "two keys, idle or not, in six periods")
	assert.Equal(t, 1, strings.Count(jsonLines, `"sum":120,`))
}

func TestEntriesShareALog(t *testing.T) {
	dir := t.TempDir()
	m := newManager(t, clock.NewMock())
	require.NoError(t, apply(t, m, `
topology.metrics.consumer.register:
  - {class: LoggingMetricsConsumer, whitelist: [^a$]}
  - {class: LoggingMetricsConsumer, whitelist: [^b$], argument: ./worker.log.metrics}
`, statsconfig.Options{Dir: dir}))
	m.Counter("a", statsset.Options{}).Add(1)
	m.Counter("b", statsset.Options{}).Add(2)
	require.NoError(t, m.Close(t.Context()))
	assert.ElementsMatch(t, []string{"0 h:0 -1:__system a 1", "0 h:0 -1:__system b 2"}, stormLines(t, dir, "worker.log.metrics"))
}

func TestHostClasses(t *testing.T) {
	var made []string
	class := func(which string) statsconfig.Class {
		return func(e statsconfig.Entry) (statsconfig.Consumer, error) {
			var argument []struct{ Endpoint string }
			err := e.Argument(&argument)
			made = append(made, fmt.Sprint(which, " ", e.Name, " ", e.Workers, " ", argument))
			return statsconfig.Consumer{Consume: func(context.Context, *statsset.Report) error { return nil }}, err
		}
	}
	m := newManager(t, clock.NewMock())
	require.NoError(t, apply(t, m, `
topology.metrics.consumer.register:
  - class: org.mycompany.Mine
    parallelism.hint: 3
    argument:
      - endpoint: collector
  - class: org.other.Mine
  - class: org.apache.storm.metric.LoggingMetricsConsumer
`, statsconfig.Options{Classes: map[string]statsconfig.Class{
		"org.mycompany.Mine": class("whole"), "Mine": class("last"), "LoggingMetricsConsumer": class("replaced"),
	}}))
	require.NoError(t, m.Close(t.Context()))
	assert.Equal(t, []string{"whole Mine 3 [{collector}]", "last Mine#2 1 []", "replaced LoggingMetricsConsumer 1 []"}, made)
}

func TestQueueAndWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		m := newManager(t, nil)
		require.NoError(t, apply(t, m, `
topology.builtin.metrics.bucket.size.secs: 1
topology.metrics.consumer.register: [{class: Stuck, parallelism.hint: 2, max.retain.metric.tuples: 5}]
`, statsconfig.Options{Classes: map[string]statsconfig.Class{"Stuck": func(statsconfig.Entry) (statsconfig.Consumer, error) {
			return statsconfig.Consumer{Consume: func(context.Context, *statsset.Report) error { <-release; return nil }}, nil
		}}}))
		m.Counter("a", statsset.Options{}).Inc()
		m.Start()
		time.Sleep(10 * time.Second)
		synctest.Wait()
		faults, _ := m.Lookup("STATROLL_CONSUMER_FAULTS")
		dropped, _ := faults.Read(statsitem.SinceStart, "Stuck", "dropped")
		assert.EqualValues(t, 10-2-5, dropped.Sum())
		close(release)
		require.NoError(t, m.Close(t.Context()))
	})
}

func TestNothingIsHalfSetUp(t *testing.T) {
	errBroken := errors.New("broken")
	for last, want := range map[string]string{
		"class: Broken":                          "line 6: class Broken: broken",
		"class: Empty":                           "line 6: class Empty: the class gave no Consume",
		"{class: Good, argument: many}":          "line 6: class Good#2: yaml: unmarshal errors:\n  line 6: cannot unmarshal",
		"{class: StatsLogConsumer, argument: .}": "line 6: class StatsLogConsumer#3: statslog: log file",
		"class: Good":                            manager.ErrClosed.Error(),
	} {
		t.Run(last, func(t *testing.T) {
			var open, reports int
			dir, m := t.TempDir(), newManager(t, clock.NewMock())
			require.NoError(t, os.WriteFile(filepath.Join(dir, "old.log"), []byte("kept\n"), 0o600))
			if want == manager.ErrClosed.Error() {
				require.NoError(t, m.Close(t.Context()))
			}
			err := apply(t, m, `
statroll.consumer.register:
  - class: Good
  - class: StatsLogConsumer
  - {class: StatsLogConsumer, argument: old.log}
  - `+last, statsconfig.Options{Dir: dir, Classes: map[string]statsconfig.Class{
				"Broken": func(statsconfig.Entry) (statsconfig.Consumer, error) { return statsconfig.Consumer{}, errBroken },
				"Empty":  func(statsconfig.Entry) (statsconfig.Consumer, error) { return statsconfig.Consumer{}, nil },
				"Good": func(e statsconfig.Entry) (statsconfig.Consumer, error) {
					if err := e.Argument(new(int)); err != nil {
						return statsconfig.Consumer{}, err
					}
					open++
					return statsconfig.Consumer{
						Consume: func(context.Context, *statsset.Report) error { reports++; return nil },
						Cleanup: func() error { open--; return nil },
					}, nil
				},
			}})
			require.ErrorContains(t, err, want)
			assert.Zero(t, open)

			require.NoError(t, m.Close(t.Context()))
			assert.Zero(t, open, "no second clean-up")
			assert.Zero(t, reports)
			assert.Equal(t, "kept\n", readLog(t, dir, "old.log"))
			assert.NoFileExists(t, filepath.Join(dir, "stats.log"))
		})
	}
}

func TestAnEmptySeparatorStaysEmpty(t *testing.T) {
	for separator, want := range map[string]string{`""`: "emitsaudit", `null`: "emits.audit", `_`: "emits_audit"} {
		dir, m := t.TempDir(), newManager(t, clock.NewMock())
		require.NoError(t, apply(t, m, `
topology.metrics.consumer.register:
  - {class: LoggingMetricsConsumer, expandMapType: true, whitelist: '^`+want+`$', metricNameSeparator: `+separator+`}
`, statsconfig.Options{Dir: dir}))
		m.Counter("emits", statsset.Options{Labels: []string{"stream"}}).Add(2, "audit")
		require.NoError(t, m.Close(t.Context()))
		assert.Equal(t, []string{"0 h:0 -1:__system " + want + " 2"}, stormLines(t, dir, "worker.log.metrics"))
	}
}

func TestIgnoredKeysThatLookMeantGetANotice(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	const tasks, clusters = "did you mean topology.metrics.consumer.register?", "did you mean storm.cluster.metrics.consumer.register?"
	for line, want := range map[string]string{
		"storm.metrics.reporters: [{class: CsvStormReporter}]":    "reporters of Storm's second metrics API are not supported",
		"topology.metrics.reporters: [{class: CsvStormReporter}]": "reporters of Storm's second metrics API are not supported",
		"topology.metrics.consumers.register: [{class: A}]":       tasks,
		"topology.metric.consumer.regsiter: [{class: A}]":         tasks,
		"TOPOLOGY_METRICS_CONSUMER_REGISTER: [{class: A}]":        tasks,
		"topology: {metrics: {consumer: {register: [a]}}}":        tasks,
		"storm.metrics.consumer.register: [{class: A}]":           clusters,
		"cluster.metrics.consumer.register: [{class: A}]":         clusters,
		"statrol.consumer.register: [{class: A}]":                 "did you mean statroll.consumer.register?",
		"topology.builtin.metrics.bucket.size.sec: 5":             "did you mean topology.builtin.metrics.bucket.size.secs?",
		"topology.builtin.metrics.bucket.size: 5":                 "did you mean topology.builtin.metrics.bucket.size.secs?",

		"storm.metrics.reporters:":                     "",
		"storm.metrics.reporters: []":                  "",
		"topology.metrics.consumer.register: []":       "",
		"topology.event.logger.register: [{class: A}]": "",
		"topology.worker.metrics: {a: b}":              "",
		"topology.metrics.aggregate.per.worker: true":  "",
		"storm.cluster.mode: distributed":              "",
		"topology: {workers: 4}":                       "",
	} {
		log.Reset()
		m := newManager(t, clock.NewMock())
		require.NoError(t, apply(t, m, "ui.port: 8080\n"+line, statsconfig.Options{}))
		require.NoError(t, m.Close(t.Context()))
		if want == "" {
			assert.Empty(t, log.String(), line)
			continue
		}
		assert.Equal(t, 1, strings.Count(log.String(), "level=WARN"), line)
		assert.Contains(t, log.String(), "statsconfig: line 2: "+line[:strings.Index(line, ":")], line)
		assert.Contains(t, log.String(), want, line)
	}
}

func TestArgumentsChooseTheRows(t *testing.T) {
	var records strings.Builder
	dir, m := t.TempDir(), newManager(t, clock.NewMock())
	config, err := statsconfig.Parse([]byte(`
statroll.consumer.register:
  - {class: StatsLogConsumer, argument: {top: 1, peaks: true}}
  - {class: StatsLogConsumer, argument: {top: 1, json: true, histograms: true}}
  - {class: SlogConsumer, argument: {top: 1, level: warn, histograms: true}}
  - {class: SlogConsumer, argument: debug}
`), statsconfig.Options{Dir: dir, Logger: slog.New(slog.NewTextHandler(&records, nil))})
	require.NoError(t, err)
	assert.Regexp(t, `top 1, with peaks\n.*top 1, with histograms\n.*slog records at WARN, top 1, with histograms\n.*slog records at DEBUG$`, config.String())
	require.NoError(t, config.Apply(m))
	rt := m.Distribution("RT", statsset.Options{Labels: []string{"topic"}})
	for _, topic := range []string{"a", "b", "b"} {
		rt.Observe(5, topic)
	}
	lag := m.Gauge("LAG", statsset.Options{})
	lag.Set(9)
	lag.Set(2)
	require.NoError(t, m.Close(t.Context()))

	assert.Contains(t, readLog(t, dir, "stats.log"), "[RT] [(other)] Stats In One Minute, TIMES: 1 ")
	assert.Contains(t, readLog(t, dir, "stats.log"), "Value: 2 MIN: 2 MAX: 9\n")
	assert.Regexp(t, `"key":"\(other\)".*"histogram":\[\[5,1\]\]`, readLog(t, dir, "stats.jsonl"))
	assert.Regexp(t, `level=WARN msg=stats .* stat=RT kind=distribution key=\(other\) sum=5 .* histogram="\[\[5 1\]\]"`, records.String())
	assert.NotContains(t, records.String(), "key=a ")
}

func TestANilManagerOpensNoLog(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, apply(t, nil, "statroll.consumer.register: [{class: StatsLogConsumer}]", statsconfig.Options{Dir: dir}))
	assert.NoFileExists(t, filepath.Join(dir, "stats.log"))
}
