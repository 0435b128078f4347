package statsotel

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
)

var (
	ctx      = context.Background()
	midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
)

const period = 10 * time.Second

// exporter keeps what it is sent.
type exporter struct {
	delta      bool
	histograms sdkmetric.Aggregation

	mu       sync.Mutex
	before   func(context.Context) error // may refuse a request
	requests []*metricdata.ResourceMetrics

	flushes, shutdowns int
}

func (e *exporter) ForceFlush(context.Context) error {
	e.flushes++
	return nil
}

func (e *exporter) Shutdown(context.Context) error {
	e.shutdowns++
	return nil
}

func (e *exporter) Temporality(sdkmetric.InstrumentKind) metricdata.Temporality {
	if e.delta {
		return metricdata.DeltaTemporality
	}
	return metricdata.CumulativeTemporality
}

func (e *exporter) Aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	if kind == histogramKind && e.histograms != nil {
		return e.histograms
	}
	return sdkmetric.DefaultAggregationSelector(kind)
}

func (e *exporter) Export(ctx context.Context, request *metricdata.ResourceMetrics) error {
	e.mu.Lock()
	before := e.before
	e.mu.Unlock()
	if before != nil {
		if err := before(ctx); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requests = append(e.requests, request)
	return nil
}

func (e *exporter) intercept(before func(context.Context) error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.before = before
}

func (e *exporter) count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.requests)
}

// take returns the metrics since the last call, by name and in order.
func (e *exporter) take() sent {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := sent{}
	for _, request := range e.requests {
		for _, scope := range request.ScopeMetrics {
			for _, m := range scope.Metrics {
				all[m.Name] = append(all[m.Name], m)
			}
		}
	}
	e.requests = nil
	return all
}

type sent map[string][]metricdata.Metrics

// series returns the values of one key of a metric of integers, in order.
func (s sent) series(name, key string) (values []int64) {
	for i := range s[name] {
		for _, p := range integerPoints(s[name][i]) {
			if keyOf(p.Attributes) == key {
				values = append(values, p.Value)
			}
		}
	}
	return values
}

func integerPoints(m metricdata.Metrics) []metricdata.DataPoint[int64] {
	if sum, isSum := m.Data.(metricdata.Sum[int64]); isSum {
		return sum.DataPoints
	}
	return m.Data.(metricdata.Gauge[int64]).DataPoints
}

// points returns the latest point for each key of a metric of integers.
func (s sent) points(name string) map[string]metricdata.DataPoint[int64] {
	latest := map[string]metricdata.DataPoint[int64]{}
	for _, m := range s[name] {
		for _, p := range integerPoints(m) {
			latest[keyOf(p.Attributes)] = p
		}
	}
	return latest
}

func (s sent) values(name string) map[string]int64 {
	values := map[string]int64{}
	for key, p := range s.points(name) {
		values[key] = p.Value
	}
	return values
}

type rig struct {
	*statstest.Rig
	t        testing.TB
	provider *MeterProvider
	meter    metric.Meter
	log      statstest.Log
}

// newRig returns a started manager whose provider gives every instrument the same options.
func newRig(t testing.TB, opts InstrumentOptions) *rig {
	r := &rig{t: t}
	r.Rig = statstest.New(t, statstest.NewClock(midnight), manager.Options{Source: map[string]string{"host": "a"}, Logger: r.log.Logger()})
	r.provider = NewMeterProvider(r.Manager, Options{Instrument: func(_, _ string) InstrumentOptions { return opts }})
	r.meter = r.provider.Meter("shop")
	r.Start()
	r.Pause(0)
	return r
}

func (r *rig) exportTo(e *exporter, opts ExportOptions) *exporter {
	opts.Period = period
	require.NoError(r.t, Export(r.Manager, e, opts))
	return e
}

// warnings returns the log, once it has all that has been sent to it.
func (r *rig) warnings() *statstest.Log {
	const mark = "end of the warnings"
	before := len(r.log.Lines(mark))
	bridge.Warn(r.Manager, mark)
	require.Eventually(r.t, func() bool { return len(r.log.Lines(mark)) > before }, time.Minute, time.Millisecond)
	return &r.log
}

// next runs for a period, with the callbacks in its middle and at its end.
func (r *rig) next() { r.RunBy(period, defaultCallbackPeriod) }

// rows returns a set's sums or levels since start.
func (r *rig) rows(name string) map[string]float64 { return rowsOf(r.t, r.Manager, name) }

func rowsOf(t testing.TB, m *manager.Manager, name string) map[string]float64 {
	stat := m.Read(manager.Query{Window: statsitem.SinceStart, Stats: []string{name}}).Stat(name)
	require.NotNil(t, stat, name)
	rows := map[string]float64{}
	for _, row := range stat.Rows {
		rows[row.Key] = row.Value()
	}
	return rows
}

// onFakeTime runs a test on a manager with the system's clock, which starts at midnight.
func onFakeTime(t *testing.T, test func(t *testing.T, m *manager.Manager, p *MeterProvider)) {
	synctest.Test(t, func(t *testing.T) {
		m := statstest.NewManager(t, manager.Options{Logger: new(statstest.Log).Logger()})
		test(t, m, NewMeterProvider(m, Options{}))
	})
}

func id(n int) metric.MeasurementOption { return metric.WithAttributes(attribute.Int("id", n)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
