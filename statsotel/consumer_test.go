package statsotel

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

var byID = statsset.Options{Labels: []string{"k"}}

func refuse(context.Context) error { return errors.New("refused") }

func TestOurOwnSets(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{}, ExportOptions{Resource: resource.NewSchemaless(attribute.Int("host", 1), attribute.Int("pid", 2))})
	r.Counter("SIZE", statsset.Options{Labels: []string{"k"}, Unit: "bytes", Help: "Bytes put."}).AddN(1<<60+1, 3, "a")
	r.Counter("MSGS", byID).Inc("a")
	r.Counter("PRICE", statsset.Options{Decimals: 2}).AddFloat(0.25)
	r.Counter("ERRORS", byID).Item("a")
	r.Gauge("LAG", byID).Set(5, "a")
	r.Gauge("LOAD", statsset.Options{}).SetFloat(0.5)
	r.Distribution("RT", statsset.Options{Buckets: []float64{100}}).Observe(100.5)
	r.next()

	assert.Equal(t, resource.NewSchemaless(attribute.String("host", "a"), attribute.Int("pid", 2)), e.requests[0].Resource)
	assert.Equal(t, ownScope, e.requests[0].ScopeMetrics[0].Scope.Name)
	got, end := e.take(), midnight.Add(period)
	metricdatatest.AssertEqual(t, metricdata.Metrics{Name: "SIZE", Unit: "By", Description: "Bytes put.", Data: metricdata.Sum[int64]{
		Temporality: metricdata.CumulativeTemporality, IsMonotonic: true,
		DataPoints: []metricdata.DataPoint[int64]{{Attributes: attribute.NewSet(attribute.String("k", "a")), StartTime: midnight, Time: end, Value: 1<<60 + 1}},
	}}, got["SIZE"][0])
	assert.Equal(t, map[string]int64{"k=a": 3}, got.values("SIZE.times"))
	assert.NotContains(t, got, "MSGS.times")
	assert.Equal(t, 0.25, got["PRICE"][0].Data.(metricdata.Sum[float64]).DataPoints[0].Value)
	assert.Equal(t, map[string]int64{"k=a": 5}, got.values("LAG"))
	assert.Equal(t, 0.5, got["LOAD"][0].Data.(metricdata.Gauge[float64]).DataPoints[0].Value)
	rt := got["RT"][0].Data.(metricdata.Histogram[float64]).DataPoints[0]
	assert.Equal(t, []uint64{0, 1}, rt.BucketCounts)
	assert.Equal(t, 100.5, rt.Sum)
	assert.Equal(t, map[string]int64{"k=a": 0}, got.values("ERRORS"))
}

func TestDefaultEdgesSuitTheUnitAndHoldNothingAboveThem(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{}, ExportOptions{})
	for name, c := range map[string]struct {
		unit               string
		value, above, upTo float64
	}{"seconds": {"s", 0.02, 0.015, 0.02}, "plain": {"", 1.01, 1, 1.5}, "bytes": {"bytes", 1 << 20, 768 << 10, 1 << 20}} {
		r.Distribution(name, statsset.Options{Unit: c.unit}).Observe(c.value)
		r.next()
		p := e.take()[name][0].Data.(metricdata.Histogram[float64]).DataPoints[0]
		i := slices.Index(p.BucketCounts, 1)
		assert.Equal(t, []float64{c.above, c.upTo}, p.Bounds[i-1:i+1], name)
	}
}

func TestNoCounterSeriesFalls(t *testing.T) {
	for delta, want := range map[bool][2][]int64{false: {{1000, 1000, 1005}, {1, 1}}, true: {{1000, 0, 5}, {1}}} {
		r := newRig(t, InstrumentOptions{})
		e := r.exportTo(&exporter{delta: delta}, ExportOptions{})
		for _, n := range []int64{1000, -1, 5} {
			r.Counter("BILL", statsset.Options{}).Add(n)
			must(r.meter.Int64Counter("bill")).Add(ctx, n)
			r.next()
		}
		got := e.take()
		for _, name := range []string{"BILL", "bill"} {
			assert.Equal(t, want, [2][]int64{got.series(name, ""), got.series(name+subtractedSuffix, "")})
			assert.True(t, got[name][2].Data.(metricdata.Sum[int64]).IsMonotonic)
		}
	}
}

func TestTheDeltasOfADeletedLevelComeBackToZero(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{delta: true}, ExportOptions{})
	must(r.meter.Int64UpDownCounter("u")).Add(ctx, 5, id(1))
	r.next()
	r.Delete("id", "1")
	r.next()
	r.next()
	assert.Equal(t, []int64{5, -5}, e.take().series("u", "id=1"))
}

func TestASumGoesOnPast64Bits(t *testing.T) {
	for _, delta := range []bool{false, true} {
		r := newRig(t, InstrumentOptions{})
		e := r.exportTo(&exporter{delta: delta}, ExportOptions{})
		for range 3 {
			must(r.meter.Float64Counter("float")).Add(ctx, 4e12)
			must(r.meter.Int64Counter("whole")).Add(ctx, 4e18)
		}
		must(r.meter.Float64Counter("float")).Add(ctx, 2e13)
		r.next()
		got := e.take()
		assert.InEpsilon(t, 3.2e13, got["float"][0].Data.(metricdata.Sum[float64]).DataPoints[0].Value, 1e-12)
		assert.InEpsilon(t, 1.2e19, got["whole"][0].Data.(metricdata.Sum[float64]).DataPoints[0].Value, 1e-12)
	}
}

func TestAConsumerExportsOnlyTheKeysThatItIsGiven(t *testing.T) {
	r, e := newRig(t, InstrumentOptions{}), new(exporter)
	consume := Consumer(e, ExportOptions{})
	require.NoError(t, r.Subscribe("otlp", func(ctx context.Context, report *statsset.Report) error {
		narrowed, stat := *report, *report.Stat("C")
		stat.Rows, stat.Keys = nil, slices.Values([]string{"b"})
		narrowed.Stats = []statsset.Stat{stat}
		assert.ErrorContains(t, consume(context.Background(), report), "context that the manager gives")
		return consume(ctx, &narrowed)
	}, manager.SubscribeOptions{Period: period}))
	for _, key := range []string{"a", "b", "c"} {
		r.Counter("C", byID).Inc(key)
	}
	r.next()
	got := e.take()
	assert.Len(t, got, 1)
	assert.Equal(t, map[string]int64{"k=b": 1}, got.values("C"))
}

func TestWithoutAPeriodHoursAndDaysAreNotCountedAgain(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := &exporter{}
	consume := Consumer(e, ExportOptions{})
	require.NoError(t, r.Subscribe("otlp", consume, manager.SubscribeOptions{}))
	r.Counter("C", byID).Inc("a")
	r.RunBy(61*time.Minute, time.Minute)
	require.NoError(t, r.Close(ctx))
	assert.Equal(t, map[string]int64{"k=a": 1}, e.take().values("C"))
	assert.ErrorContains(t, consume(ctx, r.Read(manager.Query{})), "since_start")
}

func TestAKeyThatReturnsStartsLater(t *testing.T) {
	r := newRig(t, InstrumentOptions{IdleAfter: time.Minute})
	e := r.exportTo(&exporter{}, ExportOptions{})
	c := must(r.meter.Int64Counter("c"))
	c.Add(ctx, 5, id(1))
	for range 18 {
		e.take()
		c.Add(ctx, 1, id(2))
		r.next()
	}
	assert.Equal(t, map[string]int64{"id=2": 18}, e.take().values("c"))
	c.Add(ctx, 2, id(1))
	r.next()
	got := e.take().points("c")
	assert.EqualValues(t, 2, got["id=1"].Value)
	assert.Equal(t, midnight.Add(3*time.Minute), got["id=1"].StartTime)
	assert.Equal(t, midnight, got["id=2"].StartTime)
}

// A backend adds up the last value of each series, which is its attributes and its start.
func TestCumulativePointsLoseNothing(t *testing.T) {
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 1))
		r := newRig(t, InstrumentOptions{})
		e := &exporter{}
		every := []time.Duration{0, period, 2 * time.Minute}[seed%3]
		require.NoError(t, r.Subscribe("otlp", Consumer(e, ExportOptions{BatchSize: 5}), manager.SubscribeOptions{Period: every}))
		c := r.Counter("C", statsset.Options{Labels: []string{"k"}, MaxKeys: 6, HotKeys: 1, IdleAfter: time.Minute})
		var want int64
		for range 150 {
			for range rng.IntN(4) {
				n := 1 + rng.Int64N(100)
				c.Add(n, fmt.Sprint(rng.IntN(20)))
				want += n
			}
			c.Retire(fmt.Sprint(rng.IntN(20)))
			if roll := rng.IntN(20); roll == 0 {
				e.intercept(refuse)
			} else if roll == 1 {
				e.intercept(nil)
			}
			r.Run(period)
		}
		e.intercept(nil)
		require.NoError(t, r.Close(ctx))

		last := map[string]int64{}
		for _, m := range e.take()["C"] {
			for _, p := range m.Data.(metricdata.Sum[int64]).DataPoints {
				series := fmt.Sprint(keyOf(p.Attributes), p.StartTime)
				require.GreaterOrEqual(t, p.Value, last[series])
				last[series] = p.Value
			}
		}
		assert.Equal(t, want, sumOf(last), "seed %d", seed)
		assert.Positive(t, r.rows("STATROLL_EVICTED")["C"])
		assert.Positive(t, r.rows("STATROLL_OVERFLOW")["C@full"])
		assert.Positive(t, r.rows("STATROLL_CONSUMER_FAULTS")["otlp@error"])
	}
}

func TestKeysThatGoDuringAnOutageAreBounded(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{before: refuse}, ExportOptions{})
	c := r.Counter("C", byID)
	for i := range maxDeparted + 7 {
		c.Inc(fmt.Sprint(i))
	}
	r.next()
	c.DeleteFunc(func([]string) bool { return true })
	e.intercept(nil)
	r.next()
	got := e.take().values("C")
	assert.Len(t, got, maxDeparted+1)
	assert.EqualValues(t, 7, got[overflowKey])
	r.next()
	assert.Equal(t, map[string]int64{overflowKey: 7}, e.take().values("C"))
}

func TestAFailedExportCostsOnlyItsOwnDeltas(t *testing.T) {
	for cause, fail := range map[string]func(context.Context) error{"error": refuse, "panic": func(context.Context) error { panic("oops") }} {
		r := newRig(t, InstrumentOptions{})
		e := r.exportTo(&exporter{delta: true, before: fail}, ExportOptions{})
		r.Counter("C", byID).Add(5, "a")
		r.next()
		e.intercept(nil)
		r.Counter("C", byID).Add(7, "a")
		r.next()
		p := e.take().points("C")["k=a"]
		assert.EqualValues(t, 7, p.Value)
		assert.Equal(t, midnight.Add(period), p.StartTime)
		assert.Equal(t, map[string]float64{"otlp@" + cause: 1}, r.rows("STATROLL_CONSUMER_FAULTS"))
	}
}

func TestASlowCollectorMakesTheQueueDropNothing(t *testing.T) {
	for name, e := range map[string]*exporter{
		"hanging":     {before: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
		"slow":        {before: func(context.Context) error { time.Sleep(5500 * time.Millisecond); return nil }},
		"slow, delta": {before: func(context.Context) error { time.Sleep(5500 * time.Millisecond); return nil }, delta: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := statstest.NewManager(t, manager.Options{})
			require.NoError(t, m.Subscribe("otlp", Consumer(e, ExportOptions{}), manager.SubscribeOptions{Period: time.Second}))
			m.Start()
			for range 300 {
				m.Counter("C", byID).Inc("a")
				time.Sleep(time.Second)
			}
			e.intercept(nil)
			require.NoError(t, m.Close(ctx))

			got := e.take()
			total := got.values("C")["k=a"]
			if e.delta {
				total = 0
				end := got["C"][0].Data.(metricdata.Sum[int64]).DataPoints[0].StartTime
				for _, m := range got["C"] {
					p := m.Data.(metricdata.Sum[int64]).DataPoints[0]
					assert.Equal(t, end, p.StartTime)
					total, end = total+p.Value, p.Time
				}
			}
			assert.EqualValues(t, 300, total, name)
			faults, _ := m.Lookup("STATROLL_CONSUMER_FAULTS")
			assert.False(t, faults.Has("otlp", "dropped"), name)
			assert.Equal(t, name == "hanging", faults.Has("otlp", "error"), name)
		})
	}
}

func TestADroppedReportCostsNoCumulativePointAnything(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := &exporter{}
	consume := Consumer(e, ExportOptions{})
	require.NoError(t, r.Subscribe("otlp", func(ctx context.Context, report *statsset.Report) error {
		if report.Start.Equal(midnight.Add(period)) {
			return nil
		}
		return consume(ctx, report)
	}, manager.SubscribeOptions{Period: period}))
	for _, n := range []int64{1, 10, 100} {
		r.Counter("C", byID).Add(n, "a")
		r.next()
	}
	p := e.take().points("C")["k=a"]
	assert.EqualValues(t, 111, p.Value)
	assert.Equal(t, midnight, p.StartTime)
}

func TestLargeReportsGoInBatches(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	calls := 0
	e := &exporter{before: func(ctx context.Context) error {
		if calls++; calls == 2 {
			return refuse(ctx)
		}
		return nil
	}}
	require.NoError(t, r.Subscribe("otlp", Consumer(e, ExportOptions{BatchSize: 10}), manager.SubscribeOptions{Period: period, Deny: []string{"STATROLL"}}))
	for i := range 17 {
		r.Counter("C", byID).Inc(fmt.Sprint(i))
		must(r.meter.Int64Counter("c")).Add(ctx, 1, id(i))
	}
	r.next()
	var sizes []int
	for _, request := range e.requests {
		size := 0
		for _, scope := range request.ScopeMetrics {
			size += len(scope.Metrics[0].Data.(metricdata.Sum[int64]).DataPoints)
		}
		sizes = append(sizes, size)
	}
	assert.Equal(t, []int{10, 10, 4}, sizes)
	assert.Equal(t, map[string]float64{"otlp@error": 1}, r.rows("STATROLL_CONSUMER_FAULTS"))
	e.take()
	r.next()
	got := e.take()
	assert.Len(t, got.values("C"), 17)
	assert.Len(t, got.values("c"), 17)
}

func TestExponentialBucketsHoldTheirValues(t *testing.T) {
	for decades, wantScale := range map[float64]int32{1: 5, 2.9: 4, 60: -1} {
		rng := rand.New(rand.NewPCG(1, 1))
		r := newRig(t, InstrumentOptions{})
		e := r.exportTo(&exporter{histograms: sdkmetric.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}}, ExportOptions{})
		h := must(r.meter.Float64Histogram("h"))
		var values []float64
		for range 3 {
			for range 100 {
				values = append(values, math.Pow(10, decades*(rng.Float64()-0.5)))
				h.Record(ctx, values[len(values)-1])
			}
			h.Record(ctx, 0)
			h.Record(ctx, -4)
			r.next()
		}
		p := e.take()["h"][2].Data.(metricdata.ExponentialHistogram[float64]).DataPoints[0]
		require.Equal(t, wantScale, p.Scale)
		assert.EqualValues(t, 306, p.Count)
		assert.EqualValues(t, 3, p.ZeroCount)
		assert.Equal(t, metricdata.ExponentialBucket{Offset: int32(math.Ldexp(2, int(p.Scale))) - 1, Counts: []uint64{3}}, p.NegativeBucket)
		assert.LessOrEqual(t, len(p.PositiveBucket.Counts), 160)
		slices.Sort(values)
		edge := func(i int) float64 {
			return math.Exp2(math.Ldexp(float64(int(p.PositiveBucket.Offset)+i), -int(p.Scale)))
		}
		for i, count := range p.PositiveBucket.Counts {
			for _, v := range values[:count] {
				require.True(t, edge(i) < v*1.032 && v <= edge(i+1), "%v is between %v and %v", v, edge(i), edge(i+1))
			}
			values = values[count:]
		}
		assert.Empty(t, values)
	}
}

func TestTheExportersAggregation(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	dropping := r.exportTo(&exporter{histograms: sdkmetric.AggregationDrop{}}, ExportOptions{})
	summing := r.exportTo(&exporter{histograms: sdkmetric.AggregationSum{}}, ExportOptions{})
	edged := r.exportTo(&exporter{histograms: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: []float64{3, 8}, NoMinMax: true}}, ExportOptions{})
	for _, v := range []int64{3, 4, 8, 9} {
		must(r.meter.Int64Histogram("h")).Record(ctx, v)
	}
	r.next()
	assert.NotContains(t, dropping.take(), "h")
	assert.Equal(t, map[string]int64{"": 24}, summing.take().values("h"))
	p := edged.take()["h"][0].Data.(metricdata.Histogram[int64]).DataPoints[0]
	assert.Equal(t, []uint64{1, 2, 1}, p.BucketCounts)
	assert.Zero(t, p.Max)
}
