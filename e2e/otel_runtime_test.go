package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/runtime"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsotel"
)

func TestOtelRuntimeMetricsAreExported(t *testing.T) {
	check := func(err error) { require.NoError(t, err) }
	m, exporter := statstest.New(t, statstest.NewClock(otelMidnight), manager.Options{}).Manager, &otelPair{otelSetup: otelSetups["cumulative"]}
	provider := statsotel.NewMeterProvider(m, statsotel.Options{})
	check(runtime.Start(runtime.WithMeterProvider(provider)))
	check(statsotel.Export(m, exporter, statsotel.ExportOptions{Producers: []sdkmetric.Producer{runtime.NewProducer()}}))
	m.Start()
	check(provider.ForceFlush(t.Context()))

	byName := map[string]metricdata.Aggregation{}
	for _, exported := range otelStreams(t, exporter.exported) {
		byName[exported.Name] = exported.Data
	}
	assert.Positive(t, byName["go.schedule.duration"].(metricdata.Histogram[float64]).DataPoints[0].Count)
	assert.Positive(t, byName["go.memory.allocated"].(metricdata.Sum[int64]).DataPoints[0].Value)
}
