package statsprom_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// importRig is a started manager that imports a gatherer, on a clock that the test moves.
type importRig struct{ *statstest.Rig }

func importFrom(t testing.TB, g prometheus.Gatherer, opts statsprom.ImportOptions) importRig {
	t.Helper()
	r := importRig{statstest.New(t, statstest.NewClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)), manager.Options{})}
	require.NoError(t, statsprom.Import(r.Manager, g, opts))
	r.Start()
	r.Pause(0)
	return r
}

func (r importRig) poll() { r.Run(10 * time.Second) }

// figures returns the rows since start of every stat but the ticks, by "stat{key}".
func (r importRig) figures() map[string]statsitem.Summary {
	all := map[string]statsitem.Summary{}
	for _, stat := range r.Read(manager.Query{}).Stats {
		for _, row := range stat.Rows {
			all[strings.TrimSuffix(stat.Name+"{"+row.Key+"}", "{}")] = row.Summary
		}
	}
	return all
}

// gathered makes families of lines such as "untyped jobs_total,queue=a 7" or "summary rpc 2.5 3",
// and an error of the line "error".
func gathered(text string) (families []*dto.MetricFamily, err error) {
	for line := range strings.SplitSeq(text, ";") {
		var kind, series string
		var value float64
		var count uint64
		if _, _ = fmt.Sscan(line, &kind, &series, &value, &count); kind == "error" {
			err = errors.New("a collector failed")
		}
		if series == "" {
			continue
		}
		parts := strings.Split(series, ",")
		m := new(dto.Metric)
		for _, pair := range parts[1:] {
			name, value, _ := strings.Cut(pair, "=")
			m.Label = append(m.Label, &dto.LabelPair{Name: &name, Value: &value})
		}
		switch kind {
		case "counter":
			m.Counter = &dto.Counter{Value: &value}
		case "gauge":
			m.Gauge = &dto.Gauge{Value: &value}
		case "summary":
			m.Summary = &dto.Summary{SampleSum: &value, SampleCount: &count}
		case "histogram":
			m.Histogram = &dto.Histogram{SampleSum: &value, SampleCount: &count, Bucket: []*dto.Bucket{{UpperBound: proto.Float64(4), CumulativeCount: &count}}}
		default:
			m.Untyped = &dto.Untyped{Value: &value}
		}
		if n := len(families); n == 0 || families[n-1].GetName() != parts[0] {
			families = append(families, &dto.MetricFamily{Name: &parts[0], Type: dto.MetricType(dto.MetricType_value[strings.ToUpper(kind)]).Enum()})
		}
		families[len(families)-1].Metric = append(families[len(families)-1].Metric, m)
	}
	return families, err
}

func TestImportOfReadings(t *testing.T) {
	const start = "gauge process_start_time_seconds "
	type values = map[string]float64
	for name, c := range map[string]struct {
		readings []string
		want     values
	}{
		"the first reading is a baseline":   {[]string{"counter c 100", "counter c 107"}, values{"c": 7}},
		"a series born later counts whole":  {[]string{"counter c,a=x 9", "counter c,a=w 4; counter c,a=x 9; counter d 2"}, values{"c{a=w}": 4, "d": 2}},
		"a whole total may gain a fraction": {[]string{"counter c 1", "counter c 2", "counter c 2.25"}, values{"c": 1.25}},
		"gains below the last decimal add up": {
			[]string{"counter c 0", "counter c 4e-7", "counter c 8e-7", "counter c 12e-7", "counter c 16e-7", "counter c 20e-7"}, values{"c": 2e-6},
		},
		"a large total gains exactly": {[]string{"counter c 9000000000000001", "counter c 9000000000000004"}, values{"c": 3}},
		"a huge gain":                 {[]string{"counter c 0", "counter c 1e20"}, values{"c": 1e20}},
		"a fall alone is no restart": {
			[]string{"counter c 100", "counter c 99", "counter c 101"}, values{"c": 2, "STATROLL_IMPORT_FAULTS{c@fell}": 1},
		},
		"a restart counts whole, fallen or not": {
			[]string{start + "50; counter c 100; counter d 5; counter e 8", start + "90; counter c 3; counter d 6; counter e 8"}, values{"c": 3, "d": 6, "e": 8},
		},
		"also for a series that returns later": {[]string{start + "50; counter c 5", start + "90", start + "90; counter c 7"}, values{"c": 7}},
		"a start that moves by a second":       {[]string{start + "50; counter c 100", start + "51; counter c 150"}, values{"c": 50}},
		"unless something fell":                {[]string{start + "50; counter c 100", start + "51; counter c 40"}, values{"c": 40}},
		"an exporter's totals outlive it": {
			[]string{
				start + "50; counter disk 5000; counter errors 7; counter own 30", start + "50; counter disk 5010; counter errors 7; counter own 30",
				start + "90; counter disk 5030; counter errors 7; counter own 2",
			},
			values{"disk": 30, "own": 2},
		},
		"a series that was missing counts on":  {[]string{"counter c 100", "error", "counter c 104"}, values{"c": 4}},
		"one that was removed begins again":    {[]string{"counter c 100", "", "counter c 4"}, values{"c": 4}},
		"a failed baseline makes no birth":     {[]string{"error; counter c 1", "counter c 2; counter d 900", "counter d 901"}, values{"c": 1, "d": 1}},
		"a partial reading is imported":        {[]string{"counter c 1", "error; counter c 2"}, values{"c": 1}},
		"a total that is no number is skipped": {[]string{"counter c 10", "counter c NaN", "counter c +Inf", "counter c -1", "counter c 12"}, values{"c": 2}},
		"a series counts once":                 {[]string{"counter c 1", "counter c 2; counter c,a= 50"}, values{"c": 1}},
		"labels come in any order":             {[]string{"counter c,a=x,b=y 1", "counter c,b=y,a=x 3"}, values{"c{a=x,b=y}": 2}},
		"labels may change":                    {[]string{"counter c,a=x 1", "counter c,a=x 2", "counter c,a=x,b=y 5"}, values{"c{a=x}": 1, "c{a=x,b=y}": 5}},
		"a new type is another stat":           {[]string{"counter c 1", "counter c 3", "gauge c 8"}, values{"c": 2, "c_gauge": 8}},
		"untyped":                              {[]string{"untyped u 5; untyped u_total 5", "untyped u 7; untyped u_total 7"}, values{"u": 7, "u_total": 2}},
		"a gauge that is gone has no level":    {[]string{"gauge g,a=x 1; gauge g,a=y 2; gauge h 3", "gauge g,a=y 2.5"}, values{"g{a=y}": 2.5}},
		"nor has NaN":                          {[]string{"gauge g 1; gauge h NaN", "gauge g NaN; gauge h 0"}, values{"h": 0}},
		"a level of zero returns":              {[]string{"gauge g 0", "", "gauge g 0"}, values{"g": 0}},
		"a summary's sum may fall":             {[]string{"summary s 10 2", "summary s 7.5 3"}, values{"s": -2.5}},
		"buckets stand in for a spoilt sum":    {[]string{"histogram h 1 1", "histogram h NaN 4"}, values{"h": 6}},
		"a sum that runs ahead of its count":   {[]string{"histogram h 1 1", "histogram h 4 1", "histogram h 4 2"}, values{"h": 3}},
		"the engine's names are its own": {
			[]string{"gauge STATROLL_X 1; gauge_histogram gh 1", "gauge STATROLL_X 1"},
			values{"STATROLL_IMPORT_FAULTS{STATROLL_X@name}": 1, "STATROLL_IMPORT_FAULTS{gh@type}": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var at atomic.Int64
			r := importFrom(t, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return gathered(c.readings[at.Load()]) }), statsprom.ImportOptions{})
			for range c.readings[1:] {
				at.Add(1)
				r.poll()
			}
			got := values{}
			for series, figures := range r.figures() {
				if !regexp.MustCompile("TICKS|POLL_FAULTS|process_start").MatchString(series) {
					got[series] = figures.Value()
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestImportTellsANewSeriesByItsCreation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry, jobs := prometheus.NewRegistry(), prometheus.NewCounterVec(prometheus.CounterOpts{Name: "jobs_total"}, []string{"queue"})
		registry.MustRegister(jobs)
		jobs.WithLabelValues("a").Add(5)
		r := importFrom(t, registry, statsprom.ImportOptions{})
		time.Sleep(time.Second)
		jobs.Reset()
		jobs.WithLabelValues("a").Add(5)
		require.NoError(t, r.Close(context.Background()))
		assert.Equal(t, 5.0, r.figures()["jobs_total{queue=a}"].Value())
	})
}

func TestImportKeepsHelpAndUnitsAndSelects(t *testing.T) {
	r := importFrom(t, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, _ := gathered(`counter a_seconds_total 1; counter a_bytes_total 1; summary a_milliseconds 1 1; gauge a_timestamp_seconds 1;
			gauge a_bytes_per_ms 1; gauge a_omitted 1; gauge b 1`)
		families[0].Help = proto.String("Time spent.")
		return families, nil
	}), statsprom.ImportOptions{Only: regexp.MustCompile("^a_"), Omit: regexp.MustCompile("omitted")})
	units := map[string]string{}
	for _, stat := range r.Read(manager.Query{}).Stats {
		if !strings.HasPrefix(stat.Name, "STATROLL_") {
			units[stat.Name] = strings.TrimSpace(stat.Options.Unit + " " + stat.Options.Help)
		}
	}
	assert.Equal(t, map[string]string{
		"a_seconds_total": "s Time spent.", "a_bytes_total": "bytes", "a_milliseconds": "ms", "a_timestamp_seconds": "", "a_bytes_per_ms": "",
	}, units)
}

func TestImportRefuses(t *testing.T) {
	m, registry := newManager(t), prometheus.NewRegistry()
	require.ErrorContains(t, statsprom.Import(m, nil, statsprom.ImportOptions{}), "nil")
	require.ErrorContains(t, statsprom.Import(m, registry, statsprom.ImportOptions{Period: time.Millisecond}), "Period")
	require.NoError(t, statsprom.Import(m, registry, statsprom.ImportOptions{}))
	require.ErrorContains(t, statsprom.Import(m, registry, statsprom.ImportOptions{}), "twice")
	require.NoError(t, statsprom.Import(nil, registry, statsprom.ImportOptions{}))
	require.NoError(t, m.Close(context.Background()))
	require.ErrorIs(t, statsprom.Import(m, prometheus.Gatherers{}, statsprom.ImportOptions{}), manager.ErrClosed)
}

func TestOneRegistryServesBothWays(t *testing.T) {
	for _, prefix := range []string{"", "app_"} {
		registry, jobs := prometheus.NewRegistry(), prometheus.NewCounter(prometheus.CounterOpts{Name: "jobs_total"})
		registry.MustRegister(jobs)
		r := importFrom(t, registry, statsprom.ImportOptions{})
		r.Counter("PUTS", statsset.Options{}).Add(3)
		prometheus.WrapRegistererWithPrefix(prefix, registry).MustRegister(statsprom.NewCollector(r.Manager, statsprom.Options{}))
		jobs.Add(2)
		r.Run(time.Minute)

		var stats []string
		for _, stat := range r.Read(manager.Query{}).Stats {
			if !strings.HasPrefix(stat.Name, "STATROLL_") {
				stats = append(stats, fmt.Sprint(stat.Name, " ", stat.Total.Value()))
			}
		}
		assert.Equal(t, []string{"PUTS 3", "jobs_total 2"}, stats)

		families, err := registry.Gather()
		require.NoError(t, err)
		var names []string
		for _, f := range families {
			if !strings.Contains(f.GetName(), "statroll_") {
				names = append(names, f.GetName())
			}
		}
		assert.ElementsMatch(t, []string{"jobs_total", prefix + "puts_total", prefix + "puts_times_total"}, names)
	}
}

func TestTheHostsStatKeepsItsName(t *testing.T) {
	registry, jobs := prometheus.NewRegistry(), prometheus.NewCounter(prometheus.CounterOpts{Name: "jobs"})
	registry.MustRegister(jobs)
	r := importFrom(t, registry, statsprom.ImportOptions{})
	r.Gauge("jobs", statsset.Options{}).Set(7)
	jobs.Add(2)
	r.poll()
	assert.Equal(t, []float64{7, 2}, []float64{r.figures()["jobs"].Value(), r.figures()["jobs_counter"].Value()})
}

func TestLevelsGoWhileGatherHangs(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
		var hangs atomic.Bool
		release := make(chan struct{})
		require.NoError(t, statsprom.Import(m, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
			if hangs.Load() {
				<-release
			}
			return gathered("gauge g 4")
		}), statsprom.ImportOptions{}))
		g, _ := m.Lookup("g")
		pass(time.Second)
		hangs.Store(true)
		pass(time.Minute)
		assert.Equal(t, 1, g.Len())
		pass(10 * time.Second)
		assert.Zero(t, g.Len())
		close(release)
		pass(10 * time.Second)
		assert.Equal(t, 1, g.Len())
	})
}

func TestImportedHistogramsClaimNoExtremes(t *testing.T) {
	registry := prometheus.NewRegistry()
	latency := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "wait_seconds", Buckets: []float64{1, 3}})
	jobs := prometheus.NewCounter(prometheus.CounterOpts{Name: "jobs_total"})
	registry.MustRegister(latency, jobs)
	r := importFrom(t, registry, statsprom.ImportOptions{})
	var text, jsonLines, records statstest.Log
	require.NoError(t, r.Subscribe("text", statslog.Consumer(&text, statslog.Options{}), manager.SubscribeOptions{}))
	require.NoError(t, r.Subscribe("json", statslog.Consumer(&jsonLines, statslog.Options{JSON: true}), manager.SubscribeOptions{}))
	require.NoError(t, r.Subscribe("slog", statslog.SlogConsumer(records.Logger(), statslog.SlogOptions{}), manager.SubscribeOptions{}))
	latency.Observe(2.9)
	jobs.Add(120)
	r.Run(2 * time.Minute)

	assert.Equal(t, []string{
		"2026-03-01 00:01:00 INFO - [jobs_total] [] Stats In One Minute, SUM: 120 TPS: 2.00 AVGPT: 0.00",
		"2026-03-01 00:02:00 INFO - [jobs_total] [] Stats In One Minute, SUM: 0 TPS: 0.00 AVGPT: 0.00",
		"2026-03-01 00:01:00 INFO - [wait_seconds] [] Stats In One Minute, TIMES: 1 AVGRT: 2.90 P50: 2.00 P99: 2.00 P999: 2.00 QUANTILES: buckets",
		"2026-03-01 00:02:00 INFO - [wait_seconds] [] Stats In One Minute, TIMES: 0 AVGRT: 0.00 P50: 0.00 P99: 0.00 P999: 0.00 QUANTILES: buckets",
	}, append(text.Lines("[jobs_total]"), text.Lines("[wait_seconds]")...))

	report := r.Read(manager.Query{Stats: []string{"wait_seconds"}})
	forwarded, err := json.Marshal(report)
	require.NoError(t, err)
	for _, output := range []string{jsonLines.String(), records.String(), string(forwarded)} {
		assert.Regexp(t, `quantiles"?[:=]"?buckets`, output)
		assert.NotRegexp(t, `\b(min|max|last|stddev)"?[:=]`, output)
	}
	var received statsset.Report
	require.NoError(t, json.Unmarshal(forwarded, &received))
	for _, s := range []statsitem.Summary{report.Stats[0].Total, received.Stats[0].Total} {
		assert.False(t, s.HasRange())
		assert.Equal(t, []float64{0, 0, 0, 0, 2}, []float64{s.Min(), s.Max(), s.Last(), s.StdDev(), s.Quantile(1)})
		assert.Equal(t, []int64{0, 1, 0}, s.Buckets())
	}
}

func TestAnIdleServersDayOfLogIsSmall(t *testing.T) {
	statstest.OneWriter(t)
	// The runtime's families are read once, and then all move, as they do in a server.
	runtime := prometheus.NewRegistry()
	runtime.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewBuildInfoCollector())
	moving, err := runtime.Gather()
	require.NoError(t, err)
	var idle strings.Builder
	for i := range 50 {
		fmt.Fprintf(&idle, "counter c%d_total 70; gauge g%d 0; histogram h%d_seconds 9 9;", i, i, i)
	}
	still, _ := gathered(idle.String())
	r := importFrom(t, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		for _, f := range moving {
			if c := f.Metric[0].Counter; c != nil {
				*c.Value += math.Pi
			}
		}
		return append(still, moving...), nil
	}), statsprom.ImportOptions{})
	var log statstest.Log
	require.NoError(t, r.Subscribe("log", statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{}))
	r.Run(10 * time.Minute)
	begun := len(log.String())
	r.Run(time.Hour)
	assert.Less(t, 24*(len(log.String())-begun), 1_500_000)
	assert.NotEmpty(t, log.Lines("[go_goroutines]"))
}
