package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

// promManualBlock returns the manual's only block of code in a language.
func promManualBlock(t *testing.T, language string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join("..", "docs", "prometheus.md"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(manual, -1)
	require.Len(t, blocks, 1)
	return string(blocks[0][1])
}

// prometheusServer is the base URL of a real Prometheus.
type prometheusServer string

// startPrometheus runs the manual's scrape config, with these targets in place of
// its own and a shorter interval. That is also the time that a scrape may take.
func startPrometheus(t *testing.T, targets []string, flags ...string) prometheusServer {
	t.Helper()
	program, dir := need(t, "prometheus"), t.TempDir()
	list, err := json.Marshal(targets)
	require.NoError(t, err)
	config := regexp.MustCompile(`targets:.*`).ReplaceAllString(promManualBlock(t, "yaml"), "targets: "+string(list))
	config = regexp.MustCompile(`scrape_interval:.*`).ReplaceAllString(config, "scrape_interval: 1s")
	path := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	return prometheusServer(promServe(t, `msg="Listening on".* address=(\S+)\s`, program,
		append(flags, "--config.file="+path, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0")...))
}

// promResult maps the label values of each series, joined in the order of their
// names, to its value.
type promResult map[string]float64

func (p prometheusServer) query(t require.TestingT, query string) promResult {
	var reply struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.Number
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(promGet(t, string(p)+"/api/v1/query?query="+url.QueryEscape(query))), &reply))
	result := promResult{}
	for _, series := range reply.Data.Result {
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(series.Metric)) {
			labels = append(labels, series.Metric[name])
		}
		value, err := series.Value[1].Float64()
		require.NoError(t, err)
		result[strings.Join(labels, ",")] = value
	}
	return result
}

// await waits until a query gives want, to within a share of each value.
func (p prometheusServer) await(t *testing.T, query string, want promResult, share float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got := p.query(c, query)
		require.ElementsMatch(c, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
		for series, value := range want {
			assert.InDelta(c, value, got[series], share*value, "series %q", series)
		}
	}, promPatience, 100*time.Millisecond, query)
}

func TestPrometheusAddsUpAFleet(t *testing.T) {
	t.Parallel()
	var (
		fleet   []*promBroker
		targets []string
	)
	for i := range 2 {
		b := newPromBroker(t, storestats.Options{MaxKeys: 3}, statsprom.RocketMQOptions{
			Broker: "broker-" + strconv.Itoa(i),
			Host: func(context.Context) (statsprom.HostValues, error) {
				return statsprom.HostValues{Progress: map[storestats.TopicGroup]statsprom.Progress{
					{Topic: "orders", Group: "billing"}: {Backlog: int64(20 + i)},
				}}, nil
			},
		})
		b.m.Start()
		server := httptest.NewServer(b)
		t.Cleanup(server.Close)
		fleet, targets = append(fleet, b), append(targets, server.Listener.Addr().String())
	}
	prometheus := startPrometheus(t, targets)

	// Prometheus must see each series once before the traffic that its rate is to
	// show. These puts have no messages, and the last is of a fourth topic.
	rt := statsset.Options{Labels: []string{"topic"}, Unit: "ms"}
	for _, b := range fleet {
		for _, topic := range []string{"orders", "mail", "doomed", "invented"} {
			b.Put(storestats.Put{Topic: topic})
		}
		b.m.Distribution("RT", rt).Item("orders")
	}
	prometheus.await(t, `count(statroll_overflow_total{stat="TOPIC_PUT_NUMS"})`, promResult{"": 2}, 0)
	prometheus.await(t, `count(rt_seconds_count)`, promResult{"": 2}, 0)

	// One broker is fast and the other slow, so that only their sum has the p99.
	for i, puts := range []int{980, 20} {
		b, latency := fleet[i], []time.Duration{200 * time.Microsecond, 40 * time.Millisecond}[i]
		for range puts {
			b.Put(storestats.Put{Topic: "orders", Messages: 4, Bytes: 100, Latency: latency})
			b.m.Distribution("RT", rt).ObserveDuration(latency, "orders")
		}
		b.Broker.Put(storestats.Put{Topic: "mail", Messages: 300})
		b.Broker.Put(storestats.Put{Topic: "doomed", Messages: 1000})
		for topic := range 100 {
			b.Broker.Put(storestats.Put{Topic: strconv.Itoa(topic), Messages: 2})
		}
		b.Broker.SetLag(storestats.Lag{Topic: "orders", Group: "billing", Bytes: 1 << 40})
	}
	const recorded, batches = 4000 + 600 + 2000 + 400, 1000 + 2 + 2 + 200
	prometheus.await(t, `sum(topic_put_nums_total)`, promResult{"": recorded}, 0)
	prometheus.await(t, `sum by (topic) (topic_put_nums_total)`, promResult{"orders": 4000, "mail": 600, "doomed": 2000, "(other)": 400}, 0)
	prometheus.await(t, `sum(topic_put_size_bytes_total)`, promResult{"": 100_000}, 0)
	prometheus.await(t, `sum(rt_seconds_count)`, promResult{"": 1000}, 0)
	prometheus.await(t, `sum(rocketmq_brokeruntime_putmessage_times_total)`, promResult{"": 4000}, 0)
	// The exporter's dashboard selects on these two labels in every query.
	prometheus.await(t, `count by (Cluster, Env) (rocketmq_broker_tps)`, promResult{"east,production": 2}, 0)

	for _, b := range fleet {
		b.Broker.DeleteTopic("doomed")
	}
	fleet[0].Broker.Put(storestats.Put{Topic: "doomed"})
	prometheus.await(t, `sum(topic_put_nums_total)`, promResult{"": recorded - 2000}, 0)
	prometheus.await(t, `sum(topic_put_nums_all_total)`, promResult{"": recorded}, 0)

	// rate() stretches the samples by up to an interval at each end, which counts
	// for less as they grow in number.
	const span, stretch = 300.0, 0.05
	prometheus.await(t, `histogram_quantile(0.99, sum by (le) (rate(rt_seconds_bucket[5m])))`, promResult{"": 0.04}, stretch)
	prometheus.await(t, `histogram_quantile(0.5, sum by (le) (rate(rt_seconds_bucket[5m])))`, promResult{"": 0.0002}, 0.15)
	prometheus.await(t, `sum(resets(topic_put_nums_total[5m]))`, promResult{"": 1}, 0)

	want := map[string]struct {
		suffix string // narrows the query to what has a known answer
		result promResult
		share  float64
	}{
		"Messages put a second": {"", promResult{"": recorded / span}, stretch},
		"The ten busiest topics": {
			` unless on (topic) topic_put_nums_total{topic="doomed"}`,
			promResult{"orders": 4000 / span, "mail": 600 / span, "(other)": 400 / span}, stretch,
		},
		"Messages in a batch":                         {"", promResult{"": recorded / (batches + 1.0)}, 0.01},
		"p99 of puts, in seconds":                     {"", promResult{"": 0.03}, stretch}, // halfway through 10 to 50 ms
		"Backlog in bytes, from the kit's lag":        {"", promResult{"billing,orders": 2 << 40}, 0},
		"Backlog in messages, from the host's values": {"", promResult{"billing,orders": 41}, 0},
		"Writes a second that did not reach their key": {
			` and on (stat) statroll_overflow_total{stat="TOPIC_PUT_NUMS"}`, promResult{"full,TOPIC_PUT_NUMS": 200 / span}, 2 * stretch,
		},
	}
	queries := regexp.MustCompile(`# (.*)\n(.*)\n`).FindAllStringSubmatch(promManualBlock(t, "promql"), -1)
	require.Len(t, queries, len(want))
	for _, q := range queries {
		title, query := q[1], q[2]
		require.Contains(t, want, title)
		prometheus.await(t, query+want[title].suffix, want[title].result, want[title].share)
	}

	t.Run("any key is a series of its own", func(t *testing.T) {
		keys := []string{"", " ", "<script>", "a\"} 1\nforged 1", "\x00", "a\x00", "\r", "\xff", "\xfe", `\xff`, "\uFFFD", "订单", "(other)"}
		odd := fleet[0].m.Counter("ODD", statsset.Options{Labels: []string{"topic"}, MaxKeys: len(keys)})
		for i, key := range append(keys, "one too many") {
			odd.Add(1<<i, key)
		}
		prometheus.await(t, `count(odd_total)`, promResult{"": float64(len(keys) + 1)}, 0)
		prometheus.await(t, `sum(odd_total)`, promResult{"": float64(int(2)<<len(keys) - 1)}, 0)
	})

	t.Run("a refund leaves the net sum", func(t *testing.T) {
		const net = `sum(charges_total - (charges_subtracted_total or 0 * charges_total))`
		charges := fleet[0].m.Counter("CHARGES", statsset.Options{})
		charges.Add(1000)
		prometheus.await(t, net, promResult{"": 1000}, 0)
		charges.Add(-1)
		prometheus.await(t, net, promResult{"": 999}, 0)
		prometheus.await(t, `sum(resets(charges_total[5m]))`, promResult{"": 0}, 0)
	})

	t.Run("open labels are labels", func(t *testing.T) {
		open, code := fleet[0].m.Counter("OPEN", statsset.Options{OpenLabels: true}), statsset.Label{Name: "http.code", Value: "200"}
		open.Add(1, statsset.Key(code))
		open.Add(2, statsset.Key(code, statsset.Label{Name: "route"}))
		open.Add(4, statsset.Key(code, statsset.Label{Name: "route", Value: "/a"}))
		code.Type = statsset.LabelInt
		open.Add(8, statsset.Key(code))
		prometheus.await(t, `sum by (http_code, route) (open_total)`, promResult{"200": 11, "200,/a": 4}, 0)
	})
}

func TestPromtoolAcceptsTheManualsConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prometheus.yml")
	require.NoError(t, os.WriteFile(path, []byte(promManualBlock(t, "yaml")), 0o600))
	promtoolCheck(t, "", "config", path)
}

// promtool's rules vary with its version, so client_golang's linter is not enough.
func TestPromtoolAcceptsAnyName(t *testing.T) {
	words := strings.Fields("putRate Total count sum bucket ms s B kb kilobytes days counter gauge histogram summary untyped 5xx é")
	b := newPromBroker(t, storestats.Options{}, statsprom.RocketMQOptions{})
	b.m.Start()
	for _, first := range words {
		for _, second := range words {
			opts := statsset.Options{Labels: slices.Compact([]string{first, second, "le", "quantile"})}
			key := make([]string, len(opts.Labels))
			b.m.Counter(fmt.Sprintf("%s_%s", first, second), opts).Inc(key...)
			b.m.Gauge(fmt.Sprintf("%s:x:%s", first, second), opts).Set(1, key...)
			opts.Buckets = []float64{1}
			b.m.Distribution(fmt.Sprintf("y.%s.%s", first, second), opts).Observe(1, key...)
		}
	}
	server := httptest.NewServer(b)
	defer server.Close()
	promtoolCheck(t, promGet(t, server.URL+"/metrics"), "metrics")
}
