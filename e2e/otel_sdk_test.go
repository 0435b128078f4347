package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsotel"
)

const otelPeriod = 10 * time.Second

var otelMidnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// otelSetup is what both providers are asked for.
type otelSetup struct {
	temporality sdkmetric.TemporalitySelector
	exponential bool
	filter      attribute.Filter
	maxKeys     int
}

var otelSetups = map[string]otelSetup{
	"cumulative":             {temporality: sdkmetric.CumulativeTemporalitySelector},
	"delta":                  {temporality: sdkmetric.DeltaTemporalitySelector},
	"all delta":              {temporality: func(sdkmetric.InstrumentKind) metricdata.Temporality { return metricdata.DeltaTemporality }},
	"cumulative exponential": {temporality: sdkmetric.CumulativeTemporalitySelector, exponential: true},
	"delta exponential":      {temporality: sdkmetric.DeltaTemporalitySelector, exponential: true},
	"filtered":               {temporality: sdkmetric.CumulativeTemporalitySelector, filter: attribute.NewDenyKeysFilter("a", "server.address")},
	"capped":                 {temporality: sdkmetric.CumulativeTemporalitySelector, maxKeys: 6},
}

// otelPair is our provider and the SDK's. It is also our side's exporter.
type otelPair struct {
	otelSetup
	rig      *statstest.Rig
	ours     *statsotel.MeterProvider
	sdk      metric.MeterProvider
	reader   *sdkmetric.ManualReader
	exported []metricdata.ScopeMetrics
	refuses  bool
}

func (p *otelPair) Temporality(kind sdkmetric.InstrumentKind) metricdata.Temporality {
	return p.temporality(kind)
}

func (p *otelPair) Aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	if p.exponential && kind == sdkmetric.InstrumentKindHistogram {
		return sdkmetric.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}
	}
	return sdkmetric.DefaultAggregationSelector(kind)
}

func (p *otelPair) Export(_ context.Context, request *metricdata.ResourceMetrics) error {
	if p.refuses {
		return errOtelDown
	}
	p.exported = append(p.exported, request.ScopeMetrics...)
	return nil
}

func (*otelPair) ForceFlush(context.Context) error { return nil }
func (*otelPair) Shutdown(context.Context) error   { return nil }

var errOtelDown = errors.New("down")

func newOtelPair(t *testing.T, setup otelSetup) *otelPair {
	p := &otelPair{otelSetup: setup, rig: statstest.New(t, statstest.NewClock(otelMidnight), manager.Options{Logger: new(statstest.Log).Logger()})}
	p.ours = statsotel.NewMeterProvider(p.rig.Manager, statsotel.Options{
		Instrument: func(_, _ string) statsotel.InstrumentOptions {
			return statsotel.InstrumentOptions{Filter: setup.filter, MaxKeys: setup.maxKeys}
		},
	})
	require.NoError(t, statsotel.Export(p.rig.Manager, p, statsotel.ExportOptions{Period: otelPeriod, Deny: []string{"^STATROLL_"}}))

	p.reader = sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(p.Temporality), sdkmetric.WithAggregationSelector(p.Aggregation))
	opts := []sdkmetric.Option{sdkmetric.WithReader(p.reader)}
	if setup.filter != nil {
		opts = append(opts, sdkmetric.WithView(sdkmetric.NewView(sdkmetric.Instrument{Name: "*"}, sdkmetric.Stream{AttributeFilter: setup.filter})))
	}
	if setup.maxKeys > 0 {
		opts = append(opts, sdkmetric.WithCardinalityLimit(setup.maxKeys+1)) // which includes the overflow point
	}
	p.sdk = sdkmetric.NewMeterProvider(opts...)
	return p
}

// nextPeriod lets our side export.
func (p *otelPair) nextPeriod() { p.rig.Run(p.restOfPeriod()) }

func (p *otelPair) restOfPeriod() time.Duration {
	return otelPeriod - p.rig.Now().Sub(otelMidnight)%otelPeriod
}

// compare collects from the SDK and has our side export, and returns the names of the metrics.
func (p *otelPair) compare(t *testing.T, export func()) (names []string) {
	t.Helper()
	var collected metricdata.ResourceMetrics
	if err := p.reader.Collect(context.Background(), &collected); err != nil {
		require.ErrorIs(t, err, errOtelDown) // it has collected all the same
	}
	p.exported = nil
	if export(); p.refuses {
		return nil
	}

	want, got := otelStreams(t, collected.ScopeMetrics), otelStreams(t, p.exported)
	for id, m := range want {
		require.Contains(t, got, id)
		if p.maxKeys > 0 {
			ours := got[id]
			m.Data, ours.Data = otelTotals[float64](otelTotals[int64](m.Data, ours.Data))
			got[id] = ours
		}
		otelExcuse[int64](t, m.Data, got[id].Data)
		otelExcuse[float64](t, m.Data, got[id].Data)
		if !metricdatatest.AssertEqual(t, m, got[id], metricdatatest.IgnoreTimestamp(), metricdatatest.IgnoreExemplars()) {
			require.FailNow(t, id)
		}
		names = append(names, m.Name)
		delete(got, id)
	}
	require.Empty(t, got)
	return names
}

func otelStreams(t *testing.T, scopes []metricdata.ScopeMetrics) map[string]metricdata.Metrics {
	streams := map[string]metricdata.Metrics{}
	for _, s := range scopes {
		for _, m := range s.Metrics {
			id := fmt.Sprintf("%s %s %s %v: %s %s %s %T", s.Scope.Name, s.Scope.Version, s.Scope.SchemaURL,
				s.Scope.Attributes.ToSlice(), m.Name, m.Unit, m.Description, m.Data)
			require.NotContains(t, streams, id)
			streams[id] = m
		}
	}
	return streams
}

// otelTotals leaves what must agree past the cap, where the SDK drops all attributes and we
// keep some: the total of all points, or of a gauge the points that both have a place for.
func otelTotals[N int64 | float64](want, got metricdata.Aggregation) (_, _ metricdata.Aggregation) {
	total := func(own, other metricdata.Aggregation) metricdata.Aggregation {
		switch data := own.(type) {
		case metricdata.Sum[N]:
			all := metricdata.DataPoint[N]{Attributes: *attribute.EmptySet()}
			for _, p := range data.DataPoints {
				all.Value += p.Value
			}
			data.DataPoints = []metricdata.DataPoint[N]{all}
			return data
		case metricdata.Histogram[N]:
			all := metricdata.HistogramDataPoint[N]{Attributes: *attribute.EmptySet(), Bounds: data.DataPoints[0].Bounds}
			all.BucketCounts = make([]uint64, len(all.Bounds)+1)
			for _, p := range data.DataPoints {
				all.Count, all.Sum = all.Count+p.Count, all.Sum+p.Sum
				for i, count := range p.BucketCounts {
					all.BucketCounts[i] += count
				}
			}
			data.DataPoints = []metricdata.HistogramDataPoint[N]{all}
			return data
		case metricdata.Gauge[N]:
			data.DataPoints = slices.DeleteFunc(slices.Clone(data.DataPoints), func(p metricdata.DataPoint[N]) bool {
				return !slices.ContainsFunc(other.(metricdata.Gauge[N]).DataPoints, func(q metricdata.DataPoint[N]) bool { return q.Attributes.Equals(&p.Attributes) })
			})
			return data
		}
		return own
	}
	return total(want, got), total(got, want)
}

// otelExcuse checks what may differ a little, and then makes it the same: a float sum's
// last digits, which depend on the order, and exponential buckets.
func otelExcuse[N int64 | float64](t *testing.T, want, got metricdata.Aggregation) {
	sum := func(want N, got *N) {
		assert.InDelta(t, want, *got, 1e-12*math.Abs(float64(want)))
		*got = want
	}
	switch got := got.(type) {
	case metricdata.Histogram[N]:
		for _, w := range want.(metricdata.Histogram[N]).DataPoints {
			for i := range got.DataPoints {
				if g := &got.DataPoints[i]; g.Attributes.Equals(&w.Attributes) {
					sum(w.Sum, &g.Sum)
				}
			}
		}
	case metricdata.ExponentialHistogram[N]:
		for _, w := range want.(metricdata.ExponentialHistogram[N]).DataPoints {
			for i := range got.DataPoints {
				if g := &got.DataPoints[i]; g.Attributes.Equals(&w.Attributes) {
					sum(w.Sum, &g.Sum)
					otelSameValues(t, otelRanges(w.PositiveBucket, w.Scale), otelRanges(g.PositiveBucket, g.Scale))
					otelSameValues(t, otelRanges(g.NegativeBucket, g.Scale), otelRanges(w.NegativeBucket, w.Scale))
					assert.GreaterOrEqual(t, g.Scale, min(w.Scale-1, 5))
					g.Scale, g.PositiveBucket, g.NegativeBucket = w.Scale, w.PositiveBucket, w.NegativeBucket
				}
			}
		}
	}
}

// otelRanges returns the edges of each value's bucket, in order.
func otelRanges(b metricdata.ExponentialBucket, scale int32) (ranges [][2]float64) {
	edge := func(i int) float64 { return math.Exp2(math.Ldexp(float64(int(b.Offset)+i), -int(scale))) }
	for i, count := range b.Counts {
		ranges = append(ranges, slices.Repeat([][2]float64{{edge(i), edge(i + 1)}}, int(count))...)
	}
	return ranges
}

// otelSameValues checks that each value's bucket in high may be a little above that in low, but never below.
func otelSameValues(t *testing.T, low, high [][2]float64) {
	require.Len(t, high, len(low))
	for i := range low {
		require.True(t, high[i][0] < low[i][1]*1.032 && low[i][0] < high[i][1], "value %d is in %v and in %v", i, low[i], high[i])
	}
}

func otelMust[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func otelRandomSet(rng *rand.Rand) metric.MeasurementOption {
	values := []attribute.Value{
		attribute.IntValue(1), attribute.StringValue("1"), attribute.Float64Value(1), attribute.StringValue(""), {},
		attribute.BoolValue(true), attribute.StringValue("a b,c=d"), attribute.StringSliceValue([]string{"x", "y"}),
		attribute.Float64SliceValue([]float64{1, 2.5}), attribute.ByteSliceValue([]byte{1}), attribute.MapValue(attribute.Int("n", 1)),
	}
	var attrs []attribute.KeyValue
	for range rng.IntN(3) {
		attrs = append(attrs, attribute.KeyValue{Key: attribute.Key("abc"[rng.IntN(3):][:1]), Value: values[rng.IntN(len(values))]})
	}
	return metric.WithAttributes(attrs...)
}

// otelRandomCall makes one call that depends on the seed alone. Names repeat across scopes,
// number types, units and spellings. Floats add up exactly, and fit a counter's decimals.
func otelRandomCall(provider metric.MeterProvider, seed uint64) {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(seed, 2))
	m := provider.Meter("shop", [][]metric.MeterOption{nil, {
		metric.WithInstrumentationVersion("1.2"), metric.WithSchemaURL("https://example.com/1"),
		metric.WithInstrumentationAttributes(attribute.Int("shard", 3)),
	}}[rng.IntN(2)]...)
	kind := rng.IntN(8)
	name := []string{"count", "level", "size", "last"}[kind/2]
	if rng.IntN(5) == 0 {
		name = strings.ToUpper(name)
	}
	unit, help := metric.WithUnit([]string{"By", "{order}"}[rng.IntN(2)]), metric.WithDescription("Of the shop.")
	set, n := otelRandomSet(rng), int64(math.Pow(20_000, rng.Float64()))-1
	signed := n * int64(1-2*rng.IntN(2))
	switch kind {
	case 0:
		otelMust(m.Int64Counter(name, unit, help)).Add(ctx, n, set)
	case 1:
		otelMust(m.Float64Counter(name, unit)).Add(ctx, float64(n)/8, set, otelRandomSet(rng))
	case 2:
		otelMust(m.Int64UpDownCounter(name, unit)).Add(ctx, signed, set)
	case 3:
		otelMust(m.Float64UpDownCounter(name, unit)).Add(ctx, float64(signed)/64, set)
	case 4:
		otelMust(m.Int64Histogram(name, unit)).Record(ctx, signed, set)
	case 5:
		otelMust(m.Float64Histogram(name, unit, metric.WithExplicitBucketBoundaries(0.125, 1, 30))).Record(ctx, float64(n)/64, set)
	case 6:
		otelMust(m.Int64Gauge(name, unit)).Record(ctx, signed, set)
	case 7:
		otelMust(m.Float64Gauge(name, unit)).Record(ctx, float64(signed)/64, set)
	}
}

// otelCallback returns a callback's work, which depends on the seed and on how often it has
// been called. So a side that calls it once too often, or too seldom, disagrees from then on.
// Totals mostly rise, but also dip, restart, go and return. It may fail before, among or after
// its observations.
func otelCallback(seed uint64) func(observe func(total, level int64, set metric.MeasurementOption)) error {
	rng := rand.New(rand.NewPCG(seed, 3))
	var totals [8]int64
	return func(observe func(total, level int64, set metric.MeasurementOption)) error {
		failsAt := rng.IntN(4 * len(totals))
		for i := range totals {
			switch totals[i] += rng.Int64N(1000); rng.IntN(12) {
			case 0:
				totals[i] -= totals[i] / 10
			case 1:
				totals[i] = 0
			case 2, 3:
				continue
			}
			if i == failsAt {
				return errOtelDown
			}
			// Some sets repeat, and the filter merges more.
			observe(totals[i], rng.Int64N(200)-100, metric.WithAttributes(attribute.Int("a", i%2), attribute.Int("id", i/4)))
		}
		if failsAt == len(totals) {
			return errOtelDown
		}
		return nil
	}
}

// otelObservers has the six observable instruments of a provider, two of which have callbacks
// of their own. Further callbacks come and go.
type otelObservers struct {
	meter         metric.Meter
	wholes        [3]metric.Int64Observable
	floats        [3]metric.Float64Observable
	registrations []metric.Registration
}

func newOtelObservers(provider metric.MeterProvider, seed uint64) *otelObservers {
	m, totals, levels := provider.Meter("observer"), otelCallback(seed), otelCallback(^seed)
	return &otelObservers{meter: m, wholes: [3]metric.Int64Observable{
		otelMust(m.Int64ObservableCounter("total", metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			return totals(func(total, _ int64, set metric.MeasurementOption) { o.Observe(total, set) })
		}))),
		otelMust(m.Int64ObservableUpDownCounter("sum")), otelMust(m.Int64ObservableGauge("gauge")),
	}, floats: [3]metric.Float64Observable{
		otelMust(m.Float64ObservableCounter("total", metric.WithUnit("s"))), otelMust(m.Float64ObservableUpDownCounter("sum")),
		otelMust(m.Float64ObservableGauge("gauge", metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			return levels(func(_, level int64, set metric.MeasurementOption) { o.Observe(float64(level)/64, set) })
		}))),
	}}
}

// change unregisters a callback, or registers one for some of the instruments.
func (s *otelObservers) change(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 4))
	if i := rng.IntN(8); i < len(s.registrations) {
		require.NoError(t, s.registrations[i].Unregister())
		s.registrations = slices.Delete(s.registrations, i, i+1)
		return
	}
	whole, float, work := rng.IntN(3), rng.IntN(3), otelCallback(seed)
	s.registrations = append(s.registrations, otelMust(s.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		return work(func(total, level int64, set metric.MeasurementOption) {
			values := [3]int64{total, level, level}
			o.ObserveInt64(s.wholes[whole], values[whole], set)
			o.ObserveFloat64(s.floats[float], float64(values[float])/64, set)
		})
	}, s.wholes[whole], s.floats[float])))
}

func TestOtelRandomCallsAgreeWithTheSDK(t *testing.T) {
	t.Parallel()
	for name, setup := range otelSetups {
		for seed := range uint64(statstest.Size(3, 1)) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				p, rng := newOtelPair(t, setup), rand.New(rand.NewPCG(seed, 1))
				ours, sdk := newOtelObservers(p.ours, seed), newOtelObservers(p.sdk, seed)
				p.rig.Start()
				p.rig.Pause(0)
				exports := []func(){
					p.nextPeriod,
					func() { p.rig.RunBy(p.restOfPeriod(), time.Second) }, // the provider's poll calls the callbacks
					func() {
						if p.restOfPeriod() < otelPeriod*4/5 {
							p.nextPeriod()
							return
						}
						p.rig.Pause(time.Second) // the engine tells when a gauge was written only to the second
						assert.Equal(t, p.refuses, p.ours.ForceFlush(t.Context()) != nil)
					},
				}
				most := 0
				for round := range 20 {
					for range []int{150, 30, 0, 5, 0}[round%5] {
						call := rng.Uint64()
						otelRandomCall(p.ours, call)
						otelRandomCall(p.sdk, call)
					}
					change := rng.Uint64()
					ours.change(t, change)
					sdk.change(t, change)
					p.refuses = rng.IntN(6) == 0
					most = max(most, len(p.compare(t, exports[rng.IntN(len(exports))])))
				}
				p.refuses = false
				p.compare(t, func() {
					p.rig.Pause(time.Second)
					require.NoError(t, p.rig.Close(t.Context()))
				})
				assert.Greater(t, most, 2*8*2+3, "two scopes of eight kinds in two units, and most observables")
			})
		}
	}
}
