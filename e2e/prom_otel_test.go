package e2e

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsotel"
	"github.com/statroll/statroll/statsprom"
)

// recordEveryInstrument writes to each kind of instrument, under names and units that the
// exporter treats in different ways.
func recordEveryInstrument(t *testing.T, provider metric.MeterProvider) {
	check := func(_ any, err error) { require.NoError(t, err) }
	attrs := metric.WithAttributes(
		attribute.String("http.routeName", `/a\b "c"`), attribute.Int("code", 200), attribute.String("version", "2"),
		attribute.Float64("ratio", 1), attribute.Float64("limit", math.Inf(1)), attribute.Bool("2fa", true),
		attribute.StringSlice("tags", []string{"a", "b"}), attribute.String("a.b", "x"), attribute.String("a_b", "y"),
	)
	meters := []metric.Meter{
		provider.Meter("first"),
		provider.Meter("second", metric.WithInstrumentationVersion("1.2"), metric.WithSchemaURL("https://example.com/1"),
			metric.WithInstrumentationAttributes(attribute.String("shard.id", "7"), attribute.String("name", "hidden"))),
	}
	for _, meter := range meters {
		for i, unit := range []string{"", "1", "s", "ms", "By", "MiBy", "By/s", "%", "{request}", "{packet}/min", "widgets"} {
			name := func(kind string) string {
				return fmt.Sprint(kind, i, []string{".putRate", ".total.seconds", "-x/count", ".ms"}[i%4])
			}
			u, d := metric.WithUnit(unit), metric.WithDescription("What it is.")
			counter, err := meter.Int64Counter(name("counter"), u, d)
			require.NoError(t, err)
			counter.Add(t.Context(), 1500, attrs)
			counter.Add(t.Context(), 3)
			float, err := meter.Float64Counter(name("float"), u, d)
			require.NoError(t, err)
			float.Add(t.Context(), 0.25, attrs)
			upDown, err := meter.Int64UpDownCounter(name("updown"), u, d)
			require.NoError(t, err)
			upDown.Add(t.Context(), -4, attrs)
			gauge, err := meter.Float64Gauge(name("gauge"), u, d)
			require.NoError(t, err)
			gauge.Record(t.Context(), 0.5, attrs)
			options := []metric.Float64HistogramOption{u, d, metric.WithExplicitBucketBoundaries(0.0123, 1, 13)}
			histogram, err := meter.Float64Histogram(name("histogram"), options[:2+i%2]...)
			require.NoError(t, err)
			for _, v := range []float64{0, 1, 1.25, 13, 5000} {
				histogram.Record(t.Context(), v, attrs)
			}
			observe := metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
				o.Observe(42, attrs)
				return nil
			})
			check(meter.Int64ObservableCounter(name("observed_counter"), u, d, observe))
			check(meter.Int64ObservableUpDownCounter(name("observed_updown"), u, d, observe))
			check(meter.Int64ObservableGauge(name("observed_gauge"), u, d, observe))
		}
	}
}

func sortedLines(t *testing.T, h http.Handler) []string {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, reply.Code, reply.Body)
	return slices.DeleteFunc(slices.Sorted(strings.Lines(reply.Body.String())), func(line string) bool { return strings.Contains(line, "promhttp_") })
}

func TestInstrumentsHaveTheSeriesOfOpenTelemetrysExporter(t *testing.T) {
	for _, namespace := range []string{"", "app"} {
		synctest.Test(t, func(t *testing.T) {
			theirs := prometheus.NewRegistry()
			exporter, err := otelprom.New(otelprom.WithRegisterer(theirs), otelprom.WithoutTargetInfo(), otelprom.WithNamespace(namespace))
			require.NoError(t, err)
			recordEveryInstrument(t, sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter)))
			want := sortedLines(t, promhttp.HandlerFor(theirs, promhttp.HandlerOpts{}))
			require.Greater(t, len(want), 500)

			m, registry := statstest.NewManager(t, manager.Options{}), prometheus.NewRegistry()
			collector := statsprom.NewCollector(m, statsprom.Options{Namespace: namespace, Omit: regexp.MustCompile("^STATROLL_")})
			registry.MustRegister(collector)
			recordEveryInstrument(t, statsotel.NewMeterProvider(m, statsotel.Options{}))
			m.Start()
			time.Sleep(2 * time.Minute)
			synctest.Wait()
			assert.Equal(t, want, sortedLines(t, statsprom.Handler(collector)))
			assert.Equal(t, want, sortedLines(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{})))
		})
	}
}
