package statsprom_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// record declares a set and gives it one key with the value v.
func record(m *manager.Manager, kind statsset.Kind, name string, opts statsset.Options, v int64) {
	key := slices.Repeat([]string{"k"}, len(opts.Labels))
	switch kind {
	case statsset.KindCounter:
		m.Counter(name, opts).Add(v, key...)
	case statsset.KindDistribution:
		m.Distribution(name, opts).Observe(float64(v), key...)
	case statsset.KindGauge:
		m.Gauge(name, opts).Set(v, key...)
	}
}

var kinds = []statsset.Kind{statsset.KindCounter, statsset.KindDistribution, statsset.KindGauge}

// families lists the families of a scrape, without the engine's own.
func families(text string) (names []string) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, "# TYPE "); ok && !strings.Contains(rest, "statroll_") {
			names = append(names, strings.Fields(rest)[0])
		}
	}
	return names
}

func assertLints(t *testing.T, text string) {
	t.Helper()
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestGoldenNames(t *testing.T) {
	var table strings.Builder
	for _, stat := range []struct{ namespace, name, unit string }{
		{name: "TOPIC_PUT_NUMS"}, {name: "SNDBCK2DLQ_TIMES"}, {name: "TOPIC_PUT_SIZE", unit: "bytes"},
		{name: "HTTPRequests"}, {name: "p99Latency", unit: "us"}, {name: "nimbus:num-launched"},
		{name: "statestore-subscriber.heartbeat-interval-time", unit: "s"},
		{name: "requests_total"}, {name: "slotsTotal"}, {name: "total"}, {name: "conn_count"}, {name: "x_sum"}, {name: "token_bucket"},
		{name: "memoryTotal", unit: "bytes"}, {name: "sent_bytes_total", unit: "bytes"}, {name: "bytes", unit: "bytes"},
		{name: "latency_ms", unit: "ms"}, {name: "latency_ms"}, {name: "uptimeSecs", unit: "s"}, {name: "heap_mb", unit: "MB"},
		{name: "requests_us_east"}, {name: "days_left"}, {name: "days"}, {name: "hit_counter"}, {name: "gauge"},
		{name: "5xx"}, {name: "订单"}, {name: "--"}, {name: "bad\xffname"},
		{namespace: "myApp", name: "5xx"}, {namespace: "myApp", name: "gauge"}, {namespace: "app_", name: "ms_late"},
	} {
		fmt.Fprintf(&table, "namespace %q, name %q, unit %q\n", stat.namespace, stat.name, stat.unit)
		for _, kind := range kinds {
			m := newManager(t)
			record(m, kind, stat.name, statsset.Options{Unit: stat.unit}, 1)
			text := scrapeText(t, statsprom.NewCollector(m, statsprom.Options{Namespace: stat.namespace}))
			assertLints(t, text)
			fmt.Fprintf(&table, "\t%-12s %s\n", kind, strings.Join(families(text), " "))
		}
	}
	golden(t, "names.txt", table.String())
}

func TestLabelNames(t *testing.T) {
	m := newManager(t)
	labels := []string{"clientId", "client-id", "client_id_2", "le", "quantile", "__name__", "9", "?"}
	m.Distribution("D", statsset.Options{Labels: labels}).Observe(1, "a", "b", "c", "d", "e", "f", "g", "h")
	text := scrapeText(t, statsprom.NewCollector(m, statsprom.Options{}))
	assertLints(t, text)
	assert.Equal(t,
		samples{`{client_id="a",client_id_2="b",client_id_2_2="c",label="h",label_9="g",label_le="d",label_quantile="e",name="f"}`: 1},
		parse(t, text).family("d_count"))
}

func TestCollidingNamesAreAllRenamedAndListed(t *testing.T) {
	m := newManager(t)
	record(m, statsset.KindCounter, "a.b-c", statsset.Options{}, 1)
	record(m, statsset.KindCounter, "bystander", statsset.Options{}, 5)
	c := statsprom.NewCollector(m, statsprom.Options{})
	assert.Empty(t, scrape(t, c).family("statroll_name_collisions"))

	record(m, statsset.KindCounter, "a_b_c", statsset.Options{}, 2)
	got := scrape(t, c)
	assert.NotContains(t, got, "ab_c_total")
	got.has(t, samples{"ab_c_ab8bb2_total": 1, "ab_c_b3f2d2_total": 2, "bystander_total": 5})
	assert.Equal(t, samples{`{renamed="ab_c_ab8bb2",stat="a.b-c"}`: 1, `{renamed="ab_c_b3f2d2",stat="a_b_c"}`: 1},
		got.family("statroll_name_collisions"))

	record(m, statsset.KindCounter, "ab_c_ab8bb2", statsset.Options{}, 3)
	record(m, statsset.KindGauge, "statroll_name_collisions", statsset.Options{}, 4)
	assert.Len(t, scrape(t, c).family("statroll_name_collisions"), 4)
}

// Names made of the words that Prometheus reserves or its linter rejects collide
// in every way. Each stat must keep its own series all the same.
func TestAnyNamesLintAndKeepTheirSeries(t *testing.T) {
	words := strings.Fields("put Put total count sum bucket times all age value seconds bytes ms s m b kilo milli days kilobits gauge Counter 7 é")
	pick := func(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }
	legal := regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	for seed := range uint64(statstest.Size(30, 6)) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newManager(t)
		var values []float64
		for range 150 {
			var name string
			for range 1 + random.IntN(3) {
				name += pick(random, "", "_", "_", ".") + pick(random, words[:6+seed%19]...)
			}
			if _, taken := m.Lookup(name); !taken {
				v := int64(1000 + len(values))
				opts := statsset.Options{Unit: pick(random, "", "", "s", "bytes"), Labels: byTopic[:random.IntN(2)]}
				kind := kinds[random.IntN(len(kinds))]
				if kind == statsset.KindDistribution {
					opts.Buckets = []float64{1}
				}
				record(m, kind, name, opts, v)
				values = append(values, float64(v))
			}
		}
		text := scrapeText(t, statsprom.NewCollector(m, statsprom.Options{Namespace: pick(random, "", "", "app", "days", "9")}))
		assertLints(t, text)
		exported := map[float64]bool{}
		for series, value := range parse(t, text) {
			assert.Regexp(t, legal, familyOf(series))
			exported[value] = true
		}
		assert.Empty(t, slices.DeleteFunc(values, func(v float64) bool { return exported[v] }), "seed %d", seed)
	}
}

func TestTheManualsNames(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join("..", "docs", "prometheus.md"))
	require.NoError(t, err)
	rule := regexp.MustCompile(strings.ReplaceAll(`\| (\w+) '([^']+)'(?: in '(\w+)')?(?:, beside '(\w+)')? \| '(\w+)' \|`, "'", "`"))
	rules := rule.FindAllStringSubmatch(string(manual), -1)
	require.Len(t, rules, 9)
	for _, r := range rules {
		m := newManager(t)
		kind := kinds[slices.IndexFunc(kinds, func(k statsset.Kind) bool { return k.String() == r[1] })]
		record(m, kind, r[2], statsset.Options{Unit: r[3]}, 1)
		if r[4] != "" {
			record(m, kind, r[4], statsset.Options{}, 1)
		}
		assert.Contains(t, families(scrapeText(t, statsprom.NewCollector(m, statsprom.Options{}))), r[5])
	}
}

// OpenMetrics names a counter's family without _total, and reserves _created.
func TestOpenMetricsCollisionsAreListedAndNotRenamed(t *testing.T) {
	const counter, distribution, gauge = statsset.KindCounter, statsset.KindDistribution, statsset.KindGauge
	for _, c := range []struct {
		firstKind, secondKind statsset.Kind
		first, second         string
	}{
		{counter, gauge, "connections_total", "connections"},
		{counter, distribution, "puts_total", "puts"},
		{counter, gauge, "puts_total", "puts_times"},
		{counter, gauge, "puts_total", "puts_all"},
		{counter, gauge, "topics_total", "topics_created"},
		{counter, counter, "topics_total", "topics_created_total"},
		{distribution, gauge, "rt", "rt_all_created"},
		{counter, gauge, "lag_age_seconds_total", "lag"},
	} {
		m := newManager(t)
		record(m, c.firstKind, c.first, statsset.Options{Labels: byTopic}, 1)
		record(m, c.secondKind, c.second, statsset.Options{}, 2)
		record(m, gauge, "bystander", statsset.Options{}, 3)
		text := scrapeText(t, statsprom.NewCollector(m, statsprom.Options{}))
		assert.Subset(t, families(text), []string{c.first, c.second})
		assert.Equal(t, samples{`{renamed="",stat="` + c.first + `"}`: 1, `{renamed="",stat="` + c.second + `"}`: 1},
			parse(t, text).family("statroll_name_collisions"))
	}
}
