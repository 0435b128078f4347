package e2e

import (
	"context"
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
	sdkmetric.Exporter
	otelSetup
	rig       *statstest.Rig
	ours, sdk metric.MeterProvider
	reader    *sdkmetric.ManualReader
	exported  []metricdata.ScopeMetrics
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
	p.exported = append(p.exported, request.ScopeMetrics...)
	return nil
}

func newOtelPair(t *testing.T, setup otelSetup) *otelPair {
	p := &otelPair{otelSetup: setup, rig: statstest.New(t, statstest.NewClock(otelMidnight), manager.Options{})}
	p.ours = statsotel.NewMeterProvider(p.rig.Manager, statsotel.Options{
		CallbackPeriod: otelPeriod, Logger: new(statstest.Log).Logger(),
		Instrument: func(_, _ string) statsotel.InstrumentOptions {
			return statsotel.InstrumentOptions{Filter: setup.filter, MaxKeys: setup.maxKeys}
		},
	})
	require.NoError(t, p.rig.Subscribe("otlp", statsotel.Consumer(p, statsotel.ExportOptions{}),
		manager.SubscribeOptions{Period: otelPeriod, Deny: []string{"^STATROLL_"}}))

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

// compare collects from both, and returns the names of the metrics. Our callbacks run
// after each report, for the next one, so changeObserved comes between the two sides.
func (p *otelPair) compare(t *testing.T, changeObserved func()) (names []string) {
	t.Helper()
	var collected metricdata.ResourceMetrics
	require.NoError(t, p.reader.Collect(context.Background(), &collected))
	changeObserved()
	p.exported = nil
	p.rig.Run(otelPeriod)

	want, got := otelStreams(t, collected.ScopeMetrics), otelStreams(t, p.exported)
	for id, m := range want {
		require.Contains(t, got, id)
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
					otelSameValues(t, otelRanges(w.NegativeBucket, w.Scale), otelRanges(g.NegativeBucket, g.Scale))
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

func otelSameValues(t *testing.T, want, got [][2]float64) {
	require.Len(t, got, len(want))
	for i := range want {
		require.True(t, got[i][0] < want[i][1]*1.016 && want[i][0] < got[i][1]*1.016, "value %d is in %v and in %v", i, want[i], got[i])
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

// otelObserve registers the six observable instruments, whose observations depend on the
// round. As the manual has differences there, no total falls, and none returns once it has gone.
func otelObserve(provider metric.MeterProvider, seed uint64, round *int) metric.Registration {
	each := func(observe func(total, level int64, set metric.MeasurementOption)) {
		for i := range 6 {
			rng := rand.New(rand.NewPCG(seed, uint64(i)))
			set := metric.WithAttributes(attribute.Int("a", i%2), attribute.Int("id", i/4)) // some repeat, and the filter merges more
			if first := rng.IntN(3); *round >= first && (i < 4 || *round < 4) {
				observe(rng.Int64N(1000)+int64(*round/2*i), rng.Int64N(100)*int64(2-*round), set)
			}
		}
	}
	m := provider.Meter("observer")
	otelMust(m.Int64ObservableCounter("total", metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
		each(func(total, _ int64, set metric.MeasurementOption) { o.Observe(total, set) })
		return nil
	})))
	otelMust(m.Float64ObservableGauge("gauge", metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
		each(func(_, level int64, set metric.MeasurementOption) { o.Observe(float64(level)/64, set) })
		return nil
	})))
	total, gauge := otelMust(m.Float64ObservableCounter("total", metric.WithUnit("s"))), otelMust(m.Int64ObservableGauge("gauge"))
	whole, float := otelMust(m.Int64ObservableUpDownCounter("sum")), otelMust(m.Float64ObservableUpDownCounter("sum"))
	return otelMust(m.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		each(func(n, level int64, set metric.MeasurementOption) {
			o.ObserveFloat64(total, float64(n)/64, set)
			o.ObserveInt64(gauge, level, set)
			o.ObserveInt64(whole, level, set)
			o.ObserveFloat64(float, float64(level)/64, set)
		})
		return nil
	}, total, gauge, whole, float))
}

func TestOtelRandomCallsAgreeWithTheSDK(t *testing.T) {
	for name, setup := range otelSetups {
		for seed := range uint64(statstest.Size(3, 1)) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				p, rng, round := newOtelPair(t, setup), rand.New(rand.NewPCG(seed, 1)), 0
				registrations := []metric.Registration{otelObserve(p.ours, seed, &round), otelObserve(p.sdk, seed, &round)}
				p.rig.Start()
				p.rig.Pause(0)
				most := 0
				for round < 9 {
					for range []int{400, 30, 0}[round%3] {
						call := rng.Uint64()
						otelRandomCall(p.ours, call)
						otelRandomCall(p.sdk, call)
					}
					most = max(most, len(p.compare(t, func() {
						if round++; round == 7 {
							require.NoError(t, registrations[0].Unregister())
							require.NoError(t, registrations[1].Unregister())
						}
					})))
				}
				assert.Equal(t, 2*8*2+6, most, "two scopes of eight kinds in two units, and the observables")
			})
		}
	}
}
