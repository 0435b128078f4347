package promised

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/go-chi/chi/v5"
	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/runtime"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsprom"
)

// The Go blocks that the manual of 7ede563 added or changed, word for word.

//nolint:errcheck // as the manual has it
func TestOpenAndImport(t *testing.T) {
	t.Chdir(t.TempDir())
	func() {
		// README.md and embedding.md
		m, err := statroll.Open("logs", statroll.Options{})
		check(err)
		defer func() { check(m.Close(context.Background())) }()

		puts := m.Counter("TOPIC_PUT_NUMS", statroll.SetOptions{Labels: []string{"topic"}})
		puts.Add(3, "orders") // on the hot path, from any goroutine
	}()
	assert.Contains(t, readFile("logs/stats.log"), "[TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 3 ")
	mux := http.NewServeMux()

	// attaching.md, and in part README.md
	m, err := statroll.Open("logs", statroll.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close(context.Background())

	if err := statsprom.Import(m, prometheus.DefaultGatherer, statsprom.ImportOptions{}); err != nil {
		log.Fatal(err)
	}
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))

	check(m.Sync(t.Context()))
	assert.Contains(t, get(mux, "/stats/api/stats"), `"go_goroutines"`)
}

// embedding.md
func Example_embedding() {
	m, closeIt := newManager() // never started, so the hour cannot end meanwhile
	defer closeIt()

	gets := m.Counter("GETS", statroll.SetOptions{Labels: []string{"topic", "group"}})
	gets.Inc("orders", "billing")         // a value of 1, once
	gets.Add(32, "orders", "billing")     // a value of 32, once
	gets.AddN(87, 4, "orders", "billing") // 87 in all, in 4 times

	h := gets.Item("orders", "audit") // a handle skips the lookup
	h.Add(2)

	cost := m.Counter("COST", statroll.SetOptions{Labels: []string{"tenant"}, Decimals: 2})
	for range 100_000 {
		cost.AddFloat(0.0004, "acme")
	}
	cost.Add(-1, "acme") // a refund

	total := cost.Total(statroll.SinceStart)
	charged, refunded := total.Split()
	fmt.Println(total.Value(), charged.Value(), refunded.Value()) // 39 40 1

	rt := m.Distribution("PUT_RT", statroll.SetOptions{Labels: []string{"topic"}, Unit: "ms"})
	rt.Observe(0.25, "orders")
	rt.ObserveDuration(2*time.Millisecond, "orders")

	lag := m.Gauge("LAG_TIME", statroll.SetOptions{Labels: []string{"group", "queue"}, Unit: "ms"})
	lag.Set(76, "billing", "0")
	lag.Set(86, "billing", "1")

	fmt.Println(rt.Total(statroll.SinceStart).Value(), m.Read(statroll.Query{By: []string{"group"}}).Stat("LAG_TIME").Rows[0].Sum())

	calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client", "result"}, MaxKeys: 1000})
	for client := range 100_000 {
		calls.Inc(strconv.Itoa(client), []string{"ok", "ok", "ok", "error"}[client%4])
	}
	for _, row := range m.Read(statroll.Query{Stats: []string{"CALLS"}, Top: 2}).Stats[0].Rows {
		fmt.Println(row.Key, row.Sum())
	}

	billing, found := gets.Read(statroll.ThisHour, "orders", "billing")
	fmt.Println(billing.Sum(), found, gets.Total(statroll.ThisHour).Sum()) // 120 true 122

	check(func() error {
		report := m.Read(statroll.Query{Window: statroll.ThisHour, Stats: []string{"GETS"}, By: []string{"group"}, Top: 1})
		if report.Err != nil {
			return report.Err
		}
		for _, row := range report.Stat("GETS").Rows {
			fmt.Println(row.Key, row.Sum()) // billing 120
		}
		return nil
	}())
	// Output:
	// 39 40 1
	// 2.25 86
	// (other)@error 24750
	// (other)@ok 74250
	// 120 true 122
	// billing 120
}

// embedding.md
func Example_minutesAndClosing() {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock, Location: time.UTC})
	check(err)
	m.Start()

	requests := m.Counter("REQUESTS", statroll.SetOptions{Labels: []string{"route"}, KeepMinutes: 5})
	serve := func(ctx context.Context) {
		for _, n := range []int64{100, 200} {
			requests.Add(n, "/cart")
			mock.Add(time.Minute)
			check(m.Sync(ctx))
		}
		stat := m.Read(statroll.Query{Stats: []string{"REQUESTS"}, Minutes: 2, By: []string{"route"}, Top: 1, History: true}).Stats[0]
		for _, p := range stat.Histories[0] {
			fmt.Println(stat.Rows[0].Key, p.End.Format("15:04"), p.Sum())
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	serve(ctx) // returns once ctx has ended
	err = m.Close(ctx)

	check(err)
	// Output:
	// /cart 00:01 100
	// /cart 00:02 200
}

// onFakeTime gives test a started manager, at the start of a day.
func onFakeTime(t *testing.T, test func(t *testing.T, m *statroll.Manager)) {
	synctest.Test(t, func(t *testing.T) {
		m, closeIt := newManager()
		defer closeIt()
		m.Start()
		test(t, m)
	})
}

func TestHealthRecipe(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *statroll.Manager) {
		app := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })

		// recipes.md
		mux := http.NewServeMux()
		mux.Handle("/", statshttp.Middleware(m, app, statshttp.MiddlewareOptions{}))
		mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
			stats := []string{"HTTP_ERRORS", "HTTP_REQUESTS"}
			var failed, all int64
			for _, report := range m.ReadAll(
				statroll.Query{Stats: stats, NoRows: true, Minutes: 2},
				statroll.Query{Stats: stats, NoRows: true, Window: statroll.ThisMinute},
			) {
				failed += report.Stat("HTTP_ERRORS").Total.Sum()
				all += report.Stat("HTTP_REQUESTS").Total.Sum()
			}
			if failed >= 5 && failed*20 > all { // one failure on an idle server is no outage
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprintf(w, "%d of %d requests failed\n", failed, all)
		})

		get(mux, "/")
		time.Sleep(61 * time.Second)
		get(mux, "/")
		assert.Equal(t, "2 of 2 requests failed\n", get(mux, "/healthz"))
	})
}

type entry struct {
	run    string
	minute time.Time
	key    string
}

// ledger has the units that each tenant owes. Its first insert fails.
type ledger struct {
	failed bool
	owed   map[string]int64
}

func (l *ledger) insertOnce(_ entry, tenant string, units int64) error {
	if !l.failed {
		l.failed = true
		return errors.New("the database is down")
	}
	l.owed[tenant] += units
	return nil
}

func TestBillingRecipe(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *statroll.Manager) {
		db := &ledger{owed: map[string]int64{}}

		// recipes.md
		cost := m.Counter("COST", statroll.SetOptions{Labels: []string{"tenant", "client"}, Decimals: 4, MaxKeys: 100})

		err := m.Subscribe("ledger", func(_ context.Context, r *statroll.Report) error {
			stat := r.Stat("COST")
			for _, row := range stat.Rows {
				tenant := "(other)"
				if labels, ok := stat.Pairs(row.Key); ok {
					tenant = labels[0].Value
				}
				units, _ := row.Decimal() // in ten-thousandths
				if err := db.insertOnce(entry{r.Run, r.Start, row.Key}, tenant, units); err != nil {
					return &manager.RetryError{Err: err}
				}
			}
			return nil
		}, statroll.SubscribeOptions{Period: time.Minute, Allow: []string{"^COST$"}})

		require.NoError(t, err)
		cost.AddFloat(0.0025, "acme", "web")
		time.Sleep(2 * time.Minute)

		// recipes.md
		today := m.Read(statroll.Query{Stats: []string{"COST"}, Window: statroll.ThisDay, By: []string{"tenant"}})

		assert.InDelta(t, 0.0025, today.Stat("COST").Rows[0].Value(), 0)
		require.NoError(t, m.Sync(t.Context()))
		assert.Equal(t, map[string]int64{"acme": 25}, db.owed)
	})
}

func TestNoisyClientRecipe(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *statroll.Manager) {
		// recipes.md
		calls := m.Counter("CALLS", statroll.SetOptions{Labels: []string{"client"}, MaxKeys: 1000})
		allow := func(client string) bool {
			calls.Inc(client)
			last, _ := calls.Read(statroll.LastMinute, client)
			this, _ := calls.Read(statroll.ThisMinute, client)
			return max(last.Sum(), this.Sum()) <= 1000
		}

		for range 1000 {
			require.True(t, allow("mallory"))
		}
		assert.False(t, allow("mallory"))
		time.Sleep(61 * time.Second)
		assert.False(t, allow("mallory"))

		// recipes.md
		busiest := m.Read(statroll.Query{Stats: []string{"CALLS"}, Window: statroll.LastMinute, Top: 3})

		assert.EqualValues(t, 1001, busiest.Stat("CALLS").Rows[0].Sum())
	})
}

func TestOtherRouters(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()
	nothing := func(http.ResponseWriter, *http.Request) {}
	{
		router := chi.NewRouter()

		// page.md
		router.Use(func(next http.Handler) http.Handler {
			return statshttp.Middleware(m, next, statshttp.MiddlewareOptions{})
		})

		router.Get("/users/{id}", nothing)
		get(router, "/users/7")
	}
	router := mux.NewRouter()
	router.HandleFunc("/carts/{id}", nothing)

	// page.md
	route := func(r *http.Request) (template string) {
		if match := new(mux.RouteMatch); router.Match(r, match) && match.Route != nil {
			template, _ = match.Route.GetPathTemplate()
		}
		return template
	}
	handler := statshttp.Middleware(m, router, statshttp.MiddlewareOptions{Route: route})

	get(handler, "/carts/7")
	requests, _ := m.Lookup("HTTP_REQUESTS")
	assert.True(t, requests.Has("/users/{id}", "200"))
	assert.True(t, requests.Has("/carts/{id}", "200"))
}

func TestPrometheusBesideARegistryAndWithTop(t *testing.T) {
	m, closeIt := newManager()
	defer closeIt()
	requests := m.Counter("REQUESTS", statroll.SetOptions{Labels: []string{"client"}})
	for n, client := range []string{"eve", "carol", "bob", "alice"} {
		requests.Add(int64(n+1), client)
	}
	mux, registry := http.NewServeMux(), prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "queue_limit"}))

	// prometheus.md
	mux.Handle("GET /metrics", statsprom.Handler(registry, statsprom.NewCollector(m, statsprom.Options{})))

	collector := statsprom.NewCollector(m, statsprom.Options{Top: 2})

	assert.Contains(t, get(mux, "/metrics"), "queue_limit 0\n")
	assert.Contains(t, get(mux, "/metrics"), `requests_total{client="eve"} 1`)
	assert.Contains(t, get(statsprom.Handler(collector), "/metrics"), `requests_total{client="(other)"} 3`)
}

func TestExportOptions(t *testing.T) {
	// exported returns what the export that setUp makes has sent by Close.
	exported := func(setUp func(m *statroll.Manager, exporter sdkmetric.Exporter)) string {
		m, closeIt := newManager()
		url, bodies := newCollector(t)
		ctx := t.Context()
		setUp(m, must(otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(url+"/v1/metrics"))))
		orders := must(statsotel.NewMeterProvider(m, statsotel.Options{}).Meter("shop").Int64Counter("orders"))

		// opentelemetry.md, as are the three exports below
		orders.Add(ctx, 3, metric.WithAttributes(attribute.String("region", "eu"), attribute.Int("code", 200)))

		for client := range 200 {
			orders.Add(ctx, 1, metric.WithAttributes(attribute.Int("client", client)))
		}
		closeIt()
		return drain(bodies)
	}
	sent := exported(func(m *statroll.Manager, exporter sdkmetric.Exporter) {
		check(statsotel.Export(m, exporter, statsotel.ExportOptions{Period: 10 * time.Second, Deny: []string{"^STATROLL_"}}))
	})
	assert.Contains(t, sent, "region")
	assert.NotContains(t, sent, "STATROLL_")
	assert.Contains(t, exported(func(m *statroll.Manager, exporter sdkmetric.Exporter) {
		check(statsotel.Export(m, exporter, statsotel.ExportOptions{Top: 100}))
	}), "otel.metric.overflow")
	assert.Contains(t, exported(func(m *statroll.Manager, exporter sdkmetric.Exporter) {
		check(statsotel.Export(m, exporter, statsotel.ExportOptions{Producers: []sdkmetric.Producer{runtime.NewProducer()}}))
	}), "go.schedule.duration")
}
