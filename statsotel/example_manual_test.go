package statsotel_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsotel"
)

// An instrument is a stat, so it has lines.
func Example_lines() {
	ctx, clock := context.Background(), statstest.NewClock(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC))
	m, err := manager.New(manager.Options{Clock: clock, Location: time.UTC})
	check(err)
	var log statstest.Log
	check(m.Subscribe("log", statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{}))
	m.Start()
	orders, err := statsotel.NewMeterProvider(m, statsotel.Options{}).Meter("shop").Int64Counter("orders")
	check(err)

	orders.Add(ctx, 3, metric.WithAttributes(attribute.String("region", "eu"), attribute.Int("code", 200)))

	clock.Move(time.Minute, time.Minute)
	check(m.Close(ctx))
	fmt.Println(log.Lines("[orders]")[0])
	// Output:
	// 2026-03-01 08:01:00 INFO - [orders] [code=200,region=eu] Stats In One Minute, SUM: 3 TPS: 0.05 AVGPT: 3.00
}

// In a flood of clients, the export still has every error.
func Example_flood() {
	ctx := context.Background()
	m, err := manager.New(manager.Options{Logger: slog.New(slog.DiscardHandler)})
	check(err)
	provider := statsotel.NewMeterProvider(m, statsotel.Options{
		Instrument: func(_, _ string) statsotel.InstrumentOptions { return statsotel.InstrumentOptions{MaxKeys: 2000} },
	})
	exporter, stop := toMockCollector()
	defer stop()
	check(statsotel.Export(m, foldedPoints{exporter}, statsotel.ExportOptions{Allow: []string{"^requests$"}}))
	requests, err := provider.Meter("shop").Int64Counter("requests")
	check(err)

	for client := range 10_000 {
		result := []string{"ok", "ok", "ok", "error"}[client%4]
		requests.Add(ctx, 1, metric.WithAttributes(attribute.Int("client", client), attribute.String("result", result)))
	}
	check(m.Close(ctx))
	// Output:
	// requests{client=(other),otel.metric.overflow=true,result=error} 2000
	// requests{client=(other),otel.metric.overflow=true,result=ok} 6000
}

// foldedPoints prints the folded points of counters, and sends nothing.
type foldedPoints struct{ sdkmetric.Exporter }

func (foldedPoints) Export(_ context.Context, request *metricdata.ResourceMetrics) error {
	var lines []string
	for _, scope := range request.ScopeMetrics {
		for _, counter := range scope.Metrics {
			for _, p := range counter.Data.(metricdata.Sum[int64]).DataPoints {
				if p.Attributes.HasValue("otel.metric.overflow") {
					lines = append(lines, fmt.Sprintf("%s{%s} %d\n", counter.Name, p.Attributes.Encoded(attribute.DefaultEncoder()), p.Value))
				}
			}
		}
	}
	slices.Sort(lines)
	_, err := fmt.Print(strings.Join(lines, ""))
	return err
}
