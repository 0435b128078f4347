package statsotel_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsset"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// toMockCollector returns an exporter to a server that prints each request.
func toMockCollector() (exporter *otlpmetrichttp.Exporter, stop func()) {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { fmt.Println(r.Method, r.URL) }))
	exporter, err := otlpmetrichttp.New(context.Background(), otlpmetrichttp.WithEndpointURL(collector.URL+"/v1/metrics"))
	check(err)
	return exporter, collector.Close
}

func Example() {
	ctx := context.Background()
	exporter, stop := toMockCollector()
	defer stop()
	res := resource.NewSchemaless(attribute.String("service.name", "shop"))
	m, err := manager.New(manager.Options{})
	check(err)
	orders, err := otel.Meter("shop").Int64Counter("orders") // instruments may come before the provider
	check(err)

	otel.SetMeterProvider(statsotel.NewMeterProvider(m, statsotel.Options{}))
	check(statsotel.Export(m, exporter, statsotel.ExportOptions{Resource: res}))

	orders.Add(ctx, 3, metric.WithAttributes(attribute.String("region", "eu"), attribute.Int("code", 200)))
	printRows(m.Read(manager.Query{}).Stat("orders"))
	check(m.Close(ctx))
	// Output:
	// code=200,region=eu 3
	// POST /v1/metrics
}

func ExampleExport() {
	exporter, stop := toMockCollector()
	defer stop()
	m, err := manager.New(manager.Options{})
	check(err)

	check(statsotel.Export(m, exporter, statsotel.ExportOptions{Period: 10 * time.Second, Deny: []string{"^STATROLL_"}}))

	m.Counter("ORDERS", statsset.Options{}).Add(3)
	check(m.Close(context.Background()))
	// Output: POST /v1/metrics
}

// Without Top, these keys would take five requests.
func ExampleExport_top() {
	exporter, stop := toMockCollector()
	defer stop()
	m, err := manager.New(manager.Options{})
	check(err)

	check(statsotel.Export(m, exporter, statsotel.ExportOptions{Top: 100}))

	orders := m.Counter("ORDERS", statsset.Options{Labels: []string{"client"}})
	for client := range 9000 {
		orders.Inc(fmt.Sprint(client))
	}
	check(m.Close(context.Background()))
	// Output: POST /v1/metrics
}

// Every ten seconds, and without the engine's own stats.
func ExampleConsumer() {
	exporter, stop := toMockCollector()
	defer stop()
	m, err := manager.New(manager.Options{Source: map[string]string{"service.name": "shop"}})
	check(err)

	err = m.Subscribe("otlp", statsotel.Consumer(exporter, statsotel.ExportOptions{}), manager.SubscribeOptions{
		Period:  10 * time.Second,
		Deny:    []string{"^STATROLL_"},
		Cleanup: func() error { return exporter.Shutdown(context.Background()) },
	})
	check(err)

	m.Counter("ORDERS", statsset.Options{}).Add(3)
	check(m.Close(context.Background()))
	// Output: POST /v1/metrics
}

func ExampleInstrumentOptions() {
	m, err := manager.New(manager.Options{})
	check(err)
	defer func() { check(m.Close(context.Background())) }()

	provider := statsotel.NewMeterProvider(m, statsotel.Options{
		Instrument: func(_, name string) (opts statsotel.InstrumentOptions) {
			if strings.HasPrefix(name, "http.server.") {
				opts.Filter = attribute.NewDenyKeysFilter("server.address", "server.port")
				opts.MaxKeys = 2000
			}
			return opts
		},
	})

	sizes, err := provider.Meter("web").Int64Histogram("http.server.request.body.size", metric.WithUnit("By"))
	check(err)
	for _, host := range []string{"a.example", "b.example"} {
		sizes.Record(context.Background(), 100, metric.WithAttributes(attribute.String("server.address", host), attribute.String("http.route", "/")))
	}
	printRows(m.Read(manager.Query{}).Stat("http.server.request.body.size"))
	// Output: http.route=/ 200
}

func printRows(stat *statsset.Stat) {
	for _, row := range stat.Rows {
		fmt.Println(row.Key, row.Sum())
	}
}
