package promised

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsotel/otlpconfig"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

// Each Go block of the manual of 326786b stands here word for word, under the name of its page.

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newManager() (m *manager.Manager, closeIt func()) {
	m, err := manager.New(manager.Options{Location: time.UTC})
	check(err)
	return m, func() { check(m.Close(context.Background())) }
}

func readFile(path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	check(err)
	return string(text)
}

func get(h http.Handler, path string) string {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Body.String()
}

// newCollector returns the URL of a mock OTLP receiver, and the requests that it gets.
func newCollector(t *testing.T) (url string, bodies chan string) {
	bodies = make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		bodies <- string(body)
	}))
	t.Cleanup(server.Close)
	return server.URL, bodies
}

func drain(bodies chan string) (all string) {
	for len(bodies) > 0 {
		all += <-bodies
	}
	return all
}

func TestOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(*testing.T) {
		// README.md
		m, err := statroll.Open("logs", statroll.Options{})
		check(err)
		defer func() { check(m.Close(context.Background())) }()

		puts := m.Counter("TOPIC_PUT_NUMS", statsset.Options{Labels: []string{"topic"}})
		puts.Add(3, "orders") // on the hot path, from any goroutine

		time.Sleep(61 * time.Second)
	})
	assert.Contains(t, readFile("logs/stats.log"), " INFO - [TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 3 TPS: 0.05 AVGPT: 3.00\n")
}

func TestHTTPServer(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()
	handler := func(mux *http.ServeMux) http.Handler {
		mux.HandleFunc("/cart", func(http.ResponseWriter, *http.Request) {})

		// README.md, and in its second line prometheus.md
		mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
		mux.Handle("GET /metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
		return statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{})
	}(http.NewServeMux())

	get(handler, "/cart")
	assert.Regexp(t, `http_requests_total\{[^}]*route="/cart"[^}]*\} 1\n`, get(handler, "/metrics"))
	assert.Contains(t, get(handler, "/stats/api/rows?stat=HTTP_REQUESTS"), `"route":"/cart"`)
}

func TestPageBehindAWrapper(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()

	// page.md
	mux := http.NewServeMux()
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{Title: "shop"}))

	// page.md
	handler := statshttp.Middleware(m, http.TimeoutHandler(mux, 5*time.Second, ""), statshttp.MiddlewareOptions{Mux: mux})

	mux.HandleFunc("GET /users/{id}", func(http.ResponseWriter, *http.Request) {})
	get(handler, "/users/7")
	assert.Contains(t, get(handler, "/stats/api/stats"), `"title":"shop"`)
	assert.Contains(t, get(mux, "/stats/api/rows?stat=HTTP_REQUESTS"), `"route":"GET /users/{id}"`)
}

func TestContainer(t *testing.T) {
	var out bytes.Buffer
	logger := slog.New(slog.NewJSONHandler(&out, nil))

	// README.md
	m, err := manager.New(manager.Options{})
	check(err)
	records := statslog.SlogConsumer(logger, statslog.SlogOptions{})
	check(m.Subscribe("log", records, manager.SubscribeOptions{Period: time.Minute}))
	m.Start()

	m.Counter("JOBS", statsset.Options{}).Add(7)
	check(m.Close(context.Background()))
	assert.Regexp(t, `"stat":"JOBS".*"sum":7,`, out.String())
}

func TestOpenTelemetry(t *testing.T) {
	m, closeIt := newManager()
	url, bodies := newCollector(t)
	exporter, err := otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithEndpointURL(url+"/v1/metrics"))
	require.NoError(t, err)
	res := resource.NewSchemaless(attribute.String("service.name", "shop"))

	// README.md and opentelemetry.md
	otel.SetMeterProvider(statsotel.NewMeterProvider(m, statsotel.Options{}))
	check(statsotel.Export(m, exporter, statsotel.ExportOptions{Resource: res}))

	orders, err := otel.Meter("web").Int64Counter("orders")
	require.NoError(t, err)
	orders.Add(t.Context(), 3)
	closeIt()
	assert.Regexp(t, "(?s)shop.*orders", drain(bodies))
}

func TestInstrumentOptions(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()

	// opentelemetry.md
	provider := statsotel.NewMeterProvider(m, statsotel.Options{
		Instrument: func(_, name string) (opts statsotel.InstrumentOptions) {
			if strings.HasPrefix(name, "http.server.") {
				opts.Filter = attribute.NewDenyKeysFilter("server.address", "server.port")
				opts.MaxKeys = 2000
			}
			return opts
		},
	})

	calls, err := provider.Meter("web").Int64Counter("http.server.calls")
	require.NoError(t, err)
	calls.Add(t.Context(), 1, metric.WithAttributes(attribute.String("server.address", "a"), attribute.Int("code", 200)))
	assert.Equal(t, "code=200", m.Read(manager.Query{}).Stat("http.server.calls").Rows[0].Key)
}

func TestOTLPClass(t *testing.T) {
	m, closeIt := newManager()
	url, bodies := newCollector(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "storm.yaml")
	check(os.WriteFile(path, fmt.Appendf(nil, `statroll.consumer.register:
  - class: OtlpConsumer
    period.secs: 10
    argument: {url: %q, temporality: delta, histograms: exponential}
  - class: StatsLogConsumer
    argument: {json: true, backups: 2}
`, url), 0o600))

	config, err := statsconfig.Load(path, statsconfig.Options{
		Dir: dir,
		// opentelemetry.md
		Classes: map[string]statsconfig.Class{"OtlpConsumer": otlpconfig.Class},
	})
	require.NoError(t, err)
	require.NoError(t, config.Apply(m))

	m.Counter("ORDERS", statsset.Options{}).Add(3)
	closeIt()
	assert.Contains(t, drain(bodies), "ORDERS")
	assert.Regexp(t, `"stat":"ORDERS".*"sum":3,`, readFile(dir, "stats.jsonl"))
}

func TestBrokerKit(t *testing.T) {
	m, closeIt := newManager()
	dir := t.TempDir()

	// broker-kit.md
	kit, err := storestats.New(m, storestats.Options{Cluster: "east"})
	check(err)
	check(kit.OpenLogs(dir, statslog.Options{}))
	m.Start()

	kit.Put(storestats.Put{Topic: "orders", Queue: 3, Messages: 30, Bytes: 6000, Latency: 250 * time.Microsecond})
	kit.Get(storestats.Get{Topic: "orders", Group: "billing", Queue: 3, Messages: 24, Bytes: 4800, Latency: time.Millisecond})

	closeIt()
	assert.Contains(t, readFile(dir, "stats.log"), "[BROKER_PUT_NUMS] [east] Stats In One Minute, SUM: 30 ")
	assert.Contains(t, readFile(dir, "stats.log"), "[QUEUE_GET_SIZE] [orders@3@billing] Stats In One Minute, SUM: 4800 ")
	assert.Contains(t, readFile(dir, "store.log"), "[PAGECACHERT] TotalPut 1,")
}

func TestThreeKindsOfSet(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()

	// embedding.md
	gets := m.Counter("GROUP_GET_NUMS", statsset.Options{
		Labels: []string{"topic", "group"}, MaxKeys: 1000, IdleAfter: time.Hour,
	})
	gets.Inc("orders", "billing")         // a value of 1, once
	gets.Add(32, "orders", "billing")     // a value of 32, once
	gets.AddN(87, 4, "orders", "billing") // 87 in all, in 4 times

	h := gets.Item("orders", "audit") // a handle skips the lookup
	h.Inc()
	h.Add(2)
	h.AddN(3, 1)

	rt := m.Distribution("PUT_RT", statsset.Options{Labels: []string{"topic"}, Unit: "ms"})
	rt.Observe(0.25, "orders")
	rt.ObserveDuration(2*time.Millisecond, "orders")

	assert.EqualValues(t, 126, gets.Total(statsitem.SinceStart).Sum())
	assert.EqualValues(t, 9, gets.Total(statsitem.SinceStart).Times())
	assert.InDelta(t, 2.25, rt.Total(statsitem.SinceStart).Value(), 0)
}

func Example_reading() {
	m, closeIt := newManager() // never started, so the hour cannot end meanwhile
	defer closeIt()
	puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}})
	puts.Add(3, "orders")
	puts.Add(4, "clicks")

	// embedding.md
	report := m.Read(manager.Query{Window: statsitem.ThisHour, Stats: []string{"PUTS"}})
	for _, row := range report.Stat("PUTS").Rows {
		fmt.Println(row.Key, row.Sum())
	}
	orders, found := puts.Read(statsitem.ThisHour, "orders")
	fmt.Println(orders.Sum(), found, puts.Total(statsitem.ThisHour).Sum())

	// Output:
	// clicks 4
	// orders 3
	// 3 true 7
}

func TestKeptMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, closeIt := newManager()
		defer closeIt()
		m.Start()

		// embedding.md
		requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"route", "result"}, KeepMinutes: 5})
		errorRatio := func() float64 {
			q := manager.Query{Stats: []string{"REQUESTS"}, Minutes: 5, NoRows: true}
			all := m.Read(q).Stats[0].Total
			q.Match = map[string]string{"result": "error"}
			return m.Read(q).Stats[0].Total.Value() / max(all.Value(), 1)
		}

		requests.Add(3, "/", "ok")
		requests.AddFloat(1, "/", "error")
		time.Sleep(61 * time.Second)
		assert.InDelta(t, 0.25, errorRatio(), 0)

		// The spending limit that embedding.md links to.
		requests.Inc("/", "ok")
		before, _ := requests.ReadMinutes(5, "/", "ok")
		now, _ := requests.Read(statsitem.ThisMinute, "/", "ok")
		assert.InDelta(t, 4, before.Append(now).Value(), 0)
	})
}

func Example_subscription() {
	m, closeIt := newManager()
	defer closeIt()
	var err error

	// consumers.md
	sizes := m.Distribution("batch-size", statsset.Options{Labels: []string{"stream"}})
	err = m.Subscribe("sizes", func(_ context.Context, r *statsset.Report) error {
		for _, row := range r.Stat("batch-size").Rows {
			fmt.Println(row.Key, "max", row.Max(), "mean", row.Avg())
		}
		return nil
	}, manager.SubscribeOptions{Period: 5 * time.Second, Allow: []string{"^batch-size$"}})

	check(err)
	sizes.Observe(2, "default")
	sizes.Observe(6, "default")
	// Output: default max 6 mean 4
}

func TestPoll(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()
	var err error
	leads := func() bool { return true }
	loadMemory := func(context.Context) (map[string]float64, error) { return map[string]float64{"a": 1.5}, nil }

	// consumers.md
	count := m.Gauge("supervisors", statsset.Options{Cluster: true})
	used := m.Gauge("usedMem", statsset.Options{Cluster: true, Labels: []string{"supervisor"}})
	err = m.Poll("cluster", func(ctx context.Context, b *manager.Batch) error {
		memory, err := loadMemory(ctx)
		if err != nil {
			return err
		}
		b.Set(count, int64(len(memory)))
		for id, mb := range memory {
			b.SetFloat(used, mb, id)
		}
		return nil
	}, manager.PollOptions{Period: 5 * time.Second, Leader: leads})

	require.NoError(t, err)
	m.Start()
	require.NoError(t, m.Sync(t.Context()))
	level, _ := used.Read(statsitem.SinceStart, "a")
	assert.InDelta(t, 1.5, level.Value(), 0)
}
