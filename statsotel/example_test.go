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

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsset"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { fmt.Println(r.Method, r.URL) }))
	defer collector.Close()
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(collector.URL+"/v1/metrics"))
	check(err)
	m, err := manager.New(manager.Options{Source: map[string]string{"service.name": "shop"}})
	check(err)
	orders, err := otel.Meter("shop").Int64Counter("orders") // instruments may come before the provider
	check(err)

	otel.SetMeterProvider(statsotel.NewMeterProvider(m, statsotel.Options{}))
	err = m.Subscribe("otlp", statsotel.Consumer(exporter, statsotel.ExportOptions{}), manager.SubscribeOptions{
		Period:  10 * time.Second,
		Cleanup: func() error { return exporter.Shutdown(context.Background()) },
	})
	check(err)

	orders.Add(ctx, 3, metric.WithAttributes(attribute.String("region", "eu"), attribute.Int("code", 200)))
	printRows(m.Read(manager.Query{}).Stat("orders"))
	check(m.Close(ctx))
	// Output:
	// code=200,region=eu 3
	// POST /v1/metrics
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
