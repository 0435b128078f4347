package statsotel

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func TestExportSendsEachMinuteAndTheRestAtClose(t *testing.T) {
	r, e := newRig(t, InstrumentOptions{}), new(exporter)
	puts := r.Counter("PUTS", statsset.Options{})
	puts.Add(7) // before the subscription
	require.NoError(t, Export(r.Manager, e, ExportOptions{}))

	r.Run(50 * time.Second)
	require.Empty(t, e.take())
	r.Run(10 * time.Second)
	require.Equal(t, map[string]int64{"": 7}, e.take().values("PUTS"))

	puts.Add(1)
	require.NoError(t, r.Close(ctx))
	require.Equal(t, map[string]int64{"": 8}, e.take().values("PUTS"))
	require.Equal(t, 1, e.shutdowns)
	require.ErrorIs(t, Export(r.Manager, e, ExportOptions{}), manager.ErrClosed)
}

func TestCloseReturnsOnlyTheLastExportsError(t *testing.T) {
	for _, last := range []error{nil, errors.New("refused at the end")} {
		r, e := newRig(t, InstrumentOptions{}), new(exporter)
		r.CloseMayFail = true
		require.NoError(t, Export(r.Manager, e, ExportOptions{}))
		e.intercept(func(context.Context) error { return errors.New("refused earlier") })
		r.Run(90 * time.Second)
		e.intercept(func(context.Context) error { return last })
		require.ErrorIs(t, r.Close(ctx), last)
		require.Equal(t, 1, e.shutdowns)
	}
	require.ErrorIs(t, Export(nil, nil, ExportOptions{}), errNoExporter)
}

func TestCumulativePointsHaveWhatCameBeforeTheExport(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	c, h := must(r.meter.Int64Counter("c")), must(r.meter.Int64Histogram("h"))
	c.Add(ctx, 500)
	h.Record(ctx, 3)
	r.Run(5 * time.Minute)
	e := r.exportTo(&exporter{}, ExportOptions{})
	c.Add(ctx, 1)
	r.next()
	got := e.take()
	assert.Equal(t, []int64{501}, got.series("c", ""))
	assert.Equal(t, midnight, got.points("c")[""].StartTime)
	assert.EqualValues(t, 1, got["h"][0].Data.(metricdata.Histogram[int64]).DataPoints[0].Count)
}

func TestTheResourceIsTheSDKs(t *testing.T) {
	t.Setenv("OTEL_SERVICE_NAME", "shop")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "zone=eu,tier=web")
	for _, given := range []*resource.Resource{nil, resource.NewWithAttributes("https://example.com/1", attribute.String("tier", "db"))} {
		r := &rig{t: t, Rig: statstest.New(t, statstest.NewClock(midnight), manager.Options{})}
		e := r.exportTo(&exporter{}, ExportOptions{Resource: given})
		require.NoError(t, r.Close(ctx))

		// The SDK's default has the environment as it was first seen, so here it is merged again.
		reader := sdkmetric.NewManualReader()
		sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithResource(cmp.Or(given, must(resource.New(ctx,
			resource.WithTelemetrySDK(), resource.WithFromEnv())))))
		var want metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(ctx, &want))
		assert.Subset(t, e.requests[0].Resource.Attributes(), want.Resource.Attributes())
		assert.Equal(t, want.Resource.SchemaURL(), e.requests[0].Resource.SchemaURL())
		assert.Contains(t, e.requests[0].Resource.Attributes(), attribute.String("zone", "eu"))
	}
}

func TestTheEnvironmentSetsTheSchedule(t *testing.T) {
	for _, c := range []struct {
		interval, timeout, size string
		opts                    ExportOptions
		requests                int
		deadline                time.Duration
	}{
		{"", "", "", ExportOptions{}, 1, 30 * time.Second},
		{"15000", "2500", "1", ExportOptions{}, 8, 2500 * time.Millisecond},
		{" 1500 ", "", "", ExportOptions{}, 30, 30 * time.Second},
		{"15000", "2500", "1", ExportOptions{Period: 20 * time.Second, Timeout: time.Second, BatchSize: 2}, 3, time.Second},
		{"15s", "-1", "", ExportOptions{}, 1, 30 * time.Second},
	} {
		t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", c.interval)
		t.Setenv("OTEL_METRIC_EXPORT_TIMEOUT", c.timeout)
		t.Setenv("OTEL_METRIC_EXPORT_MAX_BATCH_SIZE", c.size)
		synctest.Test(t, func(t *testing.T) {
			var log statstest.Log
			r := statstest.New(t, statstest.NewClock(midnight), manager.Options{Logger: log.Logger()})
			e := &exporter{before: func(ctx context.Context) error {
				deadline, _ := ctx.Deadline()
				assert.Equal(t, c.deadline, time.Until(deadline))
				return nil
			}}
			c.opts.Allow = []string{"^PUTS$"}
			require.NoError(t, Export(r.Manager, e, c.opts))
			r.Counter("PUTS", byID).Inc("a")
			r.Counter("PUTS", byID).Inc("b")
			r.Start()
			r.RunBy(time.Minute, time.Second)
			assert.Len(t, e.requests, c.requests, c)
			assert.Equal(t, c.interval == "15s", len(log.Lines("OTEL_METRIC_EXPORT_INTERVAL is ignored")) == 1)
		})
	}
}

func TestServersSendTheSameWindowsAtDifferentTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end, seconds := time.Now().Add(time.Minute), make(chan int, 100)
		var exporters []*exporter
		var counters []*statsset.Counter
		for i := range cap(seconds) {
			m := statstest.NewManager(t, manager.Options{})
			e := &exporter{delta: i%2 == 0, before: func(context.Context) error {
				seconds <- time.Now().Second()
				return nil
			}}
			require.NoError(t, Export(m, e, ExportOptions{}))
			m.Start()
			exporters, counters = append(exporters, e), append(counters, m.Counter("C", statsset.Options{}))
		}
		for range 90 {
			time.Sleep(time.Second / 2)
			for _, c := range counters {
				c.Inc()
			}
			time.Sleep(time.Second / 2)
		}
		synctest.Wait()
		perSecond := map[int]int{}
		for _, e := range exporters {
			e.intercept(nil)
			p := e.take().points("C")[""]
			require.EqualValues(t, 60, p.Value)
			require.True(t, p.Time.Equal(end), p.Time)
			perSecond[<-seconds]++
		}
		assert.Greater(t, len(perSecond), 15)
	})
}

func TestNeitherCloseNorUnsubscribeWaitsForTheTimeToSend(t *testing.T) {
	for _, end := range []func(*manager.Manager) error{
		func(m *manager.Manager) error { return m.Close(ctx) },
		func(m *manager.Manager) error { return m.Unsubscribe(ctx, "otlp") },
	} {
		onFakeTime(t, func(t *testing.T, m *manager.Manager, _ *MeterProvider) {
			e := &exporter{delta: true}
			require.NoError(t, Export(m, e, ExportOptions{}))
			m.Start()
			m.Counter("C", statsset.Options{}).Add(5)
			time.Sleep(time.Minute)
			synctest.Wait()
			began := time.Now()
			require.NoError(t, end(m))
			assert.Zero(t, time.Since(began))
			assert.Equal(t, []int64{5}, e.take().series("C", ""))
		})
	}
}

func TestForceFlushSendsAllThatHasBeenRecorded(t *testing.T) {
	for delta, want := range map[bool][]int64{false: {1, 3, 7}, true: {1, 2, 4}} {
		onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
			e := &exporter{delta: delta}
			require.NoError(t, Export(m, e, ExportOptions{}))
			c := must(p.Meter("").Int64Counter("c"))
			must(p.Meter("").Int64ObservableGauge("g", counting(nil)))
			m.Start()
			began := time.Now()
			for _, n := range []int64{1, 2} {
				c.Add(ctx, n)
				require.NoError(t, p.ForceFlush(ctx))
			}
			assert.Zero(t, time.Since(began))
			assert.Len(t, e.requests, 2)
			assert.Equal(t, 2, e.flushes)
			c.Add(ctx, 4)
			time.Sleep(91 * time.Second)
			got := e.take()
			assert.Equal(t, want, got.series("c", ""))
			assert.Equal(t, []int64{1, 2, 3}, got.series("g", ""))

			e.intercept(refuse)
			require.ErrorContains(t, p.ForceFlush(ctx), "refused")
			e.intercept(nil)
			require.NoError(t, p.ForceFlush(ctx))
		})
	}
	assert.NoError(t, NewMeterProvider(nil, Options{}).ForceFlush(ctx))
}

type producer func() ([]metricdata.ScopeMetrics, error)

func (p producer) Produce(context.Context) ([]metricdata.ScopeMetrics, error) { return p() }

func TestProducersAddTheirMetrics(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	histogram := metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality}
	for i := range 5 {
		histogram.DataPoints = append(histogram.DataPoints, metricdata.HistogramDataPoint[float64]{
			Attributes: attribute.NewSet(attribute.Int("id", i)), Time: midnight, Count: 1, Bounds: []float64{1}, BucketCounts: []uint64{1, 0},
			Min: metricdata.NewExtrema(0.5), Exemplars: []metricdata.Exemplar[float64]{{FilteredAttributes: []attribute.KeyValue{attribute.Int("a", 1)}}},
		})
	}
	e := r.exportTo(&exporter{}, ExportOptions{BatchSize: 3, Allow: []string{"^C$"}, Producers: []sdkmetric.Producer{
		producer(func() ([]metricdata.ScopeMetrics, error) { return nil, errors.New("down") }),
		producer(func() ([]metricdata.ScopeMetrics, error) { panic("oops") }),
		producer(func() ([]metricdata.ScopeMetrics, error) {
			return []metricdata.ScopeMetrics{{Scope: instrumentation.Scope{Name: "runtime"}, Metrics: []metricdata.Metrics{{Name: "schedule", Data: histogram}}}}, nil
		}),
	}})
	r.CloseMayFail = true
	r.Counter("C", statsset.Options{}).Inc()
	r.next()
	require.Len(t, e.requests, 2)
	assert.Equal(t, "runtime", e.requests[1].ScopeMetrics[0].Scope.Name)
	got := e.take()
	assert.Equal(t, []int64{1}, got.series("C", ""))
	first, second := got["schedule"][0].Data.(metricdata.Histogram[float64]), got["schedule"][1].Data.(metricdata.Histogram[float64])
	second.DataPoints = append(first.DataPoints, second.DataPoints...)
	assert.Equal(t, histogram, second)
	assert.Equal(t, map[string]float64{"otlp@error": 1}, r.rows("STATROLL_CONSUMER_FAULTS"))
}
