package statsotel

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// A method that is left to an embedded noop would compile, and silently do nothing.
func TestEveryMethodOfTheAPIIsOurs(t *testing.T) {
	for ours, api := range map[any]reflect.Type{
		&MeterProvider{}: reflect.TypeFor[metric.MeterProvider](), &meter{}: reflect.TypeFor[metric.Meter](),
		&int64Counter{}: reflect.TypeFor[metric.Int64Counter](), &float64Counter{}: reflect.TypeFor[metric.Float64Counter](),
		&int64UpDownCounter{}: reflect.TypeFor[metric.Int64UpDownCounter](), &float64UpDownCounter{}: reflect.TypeFor[metric.Float64UpDownCounter](),
		&int64Histogram{}: reflect.TypeFor[metric.Int64Histogram](), &float64Histogram{}: reflect.TypeFor[metric.Float64Histogram](),
		&int64Gauge{}: reflect.TypeFor[metric.Int64Gauge](), &float64Gauge{}: reflect.TypeFor[metric.Float64Gauge](),
		&int64Observer{}: reflect.TypeFor[metric.Int64Observer](), &float64Observer{}: reflect.TypeFor[metric.Float64Observer](),
		&observer{}: reflect.TypeFor[metric.Observer](), &registration{}: reflect.TypeFor[metric.Registration](),
	} {
		for i := range api.NumMethod() {
			if want := api.Method(i); want.IsExported() {
				method, _ := reflect.TypeOf(ours).MethodByName(want.Name)
				f := runtime.FuncForPC(method.Func.Pointer())
				file, _ := f.FileLine(f.Entry())
				assert.Contains(t, file, "statsotel/", "%T.%s", ours, want.Name)
			}
		}
	}
}

func TestAttributesComeBackWithTheirTypes(t *testing.T) {
	open := &statsset.Stat{Options: statsset.Options{OpenLabels: true}}
	keys := map[string]bool{}
	for _, v := range []attribute.Value{
		{}, attribute.StringValue(""), attribute.StringValue("1"), attribute.IntValue(1), attribute.Float64Value(1),
		attribute.BoolValue(true), attribute.StringValue("true"), attribute.StringValue("a b,c=\"d\"\\\n订单"),
		attribute.Int64Value(math.MinInt64), attribute.Float64Value(math.Inf(-1)), attribute.Float64Value(1e21),
		attribute.StringSliceValue(nil), attribute.StringSliceValue([]string{"a", "<b>"}), attribute.StringValue(`["a","<b>"]`),
		attribute.Int64SliceValue([]int64{1, math.MaxInt64}), attribute.BoolSliceValue([]bool{true}),
		attribute.Float64SliceValue([]float64{1, 1e30, 1e-9, math.Inf(1)}), attribute.ByteSliceValue([]byte{0, 255}), attribute.ByteSliceValue(nil),
		attribute.SliceValue(attribute.IntValue(1), attribute.Float64Value(2), attribute.Value{}),
		attribute.MapValue(attribute.String("$bytes", "AA==")), attribute.MapValue(),
		attribute.MapValue(attribute.IntSlice("a", []int{1}), attribute.Float64("b", 2)),
	} {
		want := attribute.NewSet(attribute.KeyValue{Key: "a key", Value: v})
		key := keyOf(want)
		got := attributesOf(open, key)
		assert.True(t, want.Equals(&got), "%s came back as %v", key, got.ToSlice())
		assert.Len(t, strings.Fields(key), 1)
		assert.False(t, keys[key], key)
		keys[key] = true
	}
	assert.Equal(t, overflowKey, keyOf(attributesOf(open, statsset.OverflowKey)))
	assert.Equal(t, attribute.NewSet(attribute.String("k", `a\xff`)), attributesOf(open, keyOf(attribute.NewSet(attribute.String("k", "a\xff")))))
}

func TestListsThatJoinToTheSameTextAreTwoKeys(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	for _, list := range [][]string{{"1", "23"}, {"12", "3"}} {
		must(r.meter.Int64Counter("c")).Add(ctx, 1, metric.WithAttributes(attribute.StringSlice("a", list)))
	}
	assert.Len(t, r.rows("c"), 2)
}

func TestNamesAndDuplicates(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	r.Gauge("taken", statsset.Options{})
	must(r.meter.Int64Counter("Orders")).Add(ctx, 1)
	must(r.provider.Meter("shop").Int64Counter("Orders")).Add(ctx, 2)
	must(r.provider.Meter("bank", metric.WithInstrumentationVersion("1")).Int64Counter("Orders")).Add(ctx, 10)
	must(r.provider.Meter("bank", metric.WithInstrumentationVersion("2")).Int64Counter("Orders")).Add(ctx, 20)
	must(r.meter.Int64Counter("taken")).Add(ctx, 30)
	must(r.meter.Int64Counter("orders")).Add(ctx, 4)
	assert.Empty(t, r.warnings().Lines("statsotel"))
	must(r.meter.Int64Histogram("Orders")).Record(ctx, 40)
	assert.Len(t, r.warnings().Lines("duplicate metric stream definitions", "Int64Counter", "Int64Histogram"), 1)
	names := map[float64]string{}
	for _, stat := range r.Read(manager.Query{}).Stats {
		names[stat.Total.Value()] = stat.Name
	}
	for value, want := range map[float64]string{7: "^Orders@shop#", 10: "^Orders@bank#", 20: "^Orders@bank#", 30: "^taken@shop$", 40: "^Orders@shop#"} {
		assert.Regexp(t, want, names[value])
	}
}

func TestStatNamesDoNotDependOnOrder(t *testing.T) {
	instruments := []struct{ scope, version, name string }{
		{"shop", "", "alone"}, {"shop", "", "orders"}, {"bank", "", "orders"}, {"mail", "1", "orders"}, {"mail", "2", "orders"},
	}
	for seed := range uint64(20) {
		r := newRig(t, InstrumentOptions{})
		e := r.exportTo(&exporter{}, ExportOptions{})
		var counters []func()
		for _, i := range rand.New(rand.NewPCG(seed, 1)).Perm(len(instruments)) {
			in := instruments[i]
			c := must(r.provider.Meter(in.scope, metric.WithInstrumentationVersion(in.version)).Int64Counter(in.name))
			counters = append(counters, func() { c.Add(ctx, int64(i+1)) })
			counters[len(counters)-1]()
			r.next()
		}
		for _, add := range counters {
			add()
		}
		got := map[string]float64{}
		for _, stat := range r.Read(manager.Query{}).Stats {
			if !strings.HasPrefix(stat.Name, "STATROLL_") {
				got[stat.Name] = stat.Total.Value()
			}
		}
		require.Equal(t, map[string]float64{"alone": 2, "orders@shop": 4, "orders@bank": 6, "orders@mail#71e8f363": 8, "orders@mail#879bf836": 10}, got)
		e.take()
		r.next()
		assert.ElementsMatch(t, []int64{4, 6, 8, 10}, e.take().series("orders", ""))
	}
}

func TestUnits(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	for i, unit := range [][2]string{{"By", "bytes"}, {"s", "s"}, {"1", ""}, {"{request}/s", "request/s"}} {
		name := fmt.Sprint("c", i)
		must(r.meter.Int64Counter(name, metric.WithUnit(unit[0])))
		table, _ := r.Lookup(name)
		assert.Equal(t, unit[1], table.Options().Unit)
		assert.Equal(t, unit[1] == "s", table.Options().SumLine)
	}
}

func TestBadInputGivesAWorkingInstrumentAndAnError(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{}, ExportOptions{})
	names := []string{"", "1st", "a b", "a\n", strings.Repeat("a", 256)}
	for _, name := range names {
		c, err := r.meter.Int64Counter(name)
		require.ErrorIs(t, err, sdkmetric.ErrInstrumentName)
		c.Add(ctx, 5)
	}
	many := make([]float64, maxEdges+1)
	for i := range many {
		many[i] = float64(i)
	}
	cases := map[string]struct {
		advice, want []float64
		bad          bool
	}{
		"unsorted": {[]float64{2, 1}, defaultEdges(), true}, "nan": {[]float64{math.NaN()}, defaultEdges(), true},
		"infinite": {[]float64{math.Inf(-1), 7, math.Inf(1)}, []float64{7}, false},
		"none":     {[]float64{}, []float64{}, false}, "most": {many[1:], many[1:], false}, "many": {many, many, false},
	}
	for name, c := range cases {
		h, err := r.meter.Float64Histogram(name, metric.WithExplicitBucketBoundaries(c.advice...))
		assert.Equal(t, c.bad, err != nil, name)
		h.Record(ctx, 7)
		h.Record(ctx, math.NaN())
	}
	r.next()
	got := e.take()
	for _, name := range names {
		assert.Equal(t, map[string]int64{"": 5}, got.values(name))
	}
	for name, c := range cases {
		p := got[name][0].Data.(metricdata.Histogram[float64]).DataPoints[0]
		want := make([]uint64, len(c.want)+1)
		want[map[string]int{"unsorted": 2, "nan": 2, "most": 6, "many": 7}[name]] = 1
		assert.Equal(t, c.want, p.Bounds, name)
		assert.Equal(t, want, p.BucketCounts, name)
	}

	r = newRig(t, InstrumentOptions{Decimals: maxDecimals + 1, KeepMinutes: maxKeepMinutes + 1, Buckets: []float64{1, 1}})
	c, err := r.meter.Float64Counter("c")
	require.ErrorContains(t, err, "Decimals")
	require.ErrorContains(t, err, "KeepMinutes")
	c.Add(ctx, 0.5)
	assert.Equal(t, map[string]float64{"": 0.5}, r.rows("c"))

	r = newRig(t, InstrumentOptions{Decimals: maxDecimals, KeepMinutes: maxKeepMinutes, MaxKeys: math.MaxInt})
	must(r.meter.Float64Counter("c")).Add(ctx, 1e-9)
	must(r.meter.Float64Gauge("g")).Record(ctx, 1)
	assert.Equal(t, map[string]float64{"": 1e-9}, r.rows("c"))
}

func TestScopesAndInstrumentsHaveACap(t *testing.T) {
	r := newRig(t, InstrumentOptions{Drop: true})
	for i := range maxScopes - 1 {
		r.provider.Meter(fmt.Sprint(i))
	}
	_, err := r.provider.Meter("one more").Int64Counter("c")
	require.ErrorContains(t, err, "limit of 1000 scopes")
	for i := range maxInstruments {
		must(r.meter.Int64Counter(fmt.Sprint("c", i)))
	}
	c, err := r.meter.Int64Counter("last")
	require.ErrorContains(t, err, "limit of 10000 instruments")
	c.Add(ctx, 1)
	must(r.meter.Int64Counter("c0"))
	assert.Len(t, r.provider.meters, maxScopes)
	assert.Equal(t, map[string]float64{"otel@scopes": 1, "otel@instruments": 1}, r.rows("STATROLL_OVERFLOW"))
}

type counterBinder interface {
	Bind(...attribute.KeyValue) metric.Int64Counter
}

func TestInstrumentsThatKeepNothing(t *testing.T) {
	dropping := newRig(t, InstrumentOptions{Drop: true})
	for _, m := range []metric.Meter{dropping.meter, NewMeterProvider(nil, Options{}).Meter("")} {
		c := must(m.Int64Counter("c")).(counterBinder).Bind(attribute.Int("a", 1))
		c.Add(ctx, 1, id(1))
		assert.False(t, c.Enabled(ctx))
		registration := must(m.RegisterCallback(func(context.Context, metric.Observer) error {
			t.Error("called")
			return nil
		}, must(m.Int64ObservableGauge("g"))))
		dropping.next()
		assert.NoError(t, registration.Unregister())
	}
	_, found := dropping.Lookup("c")
	assert.False(t, found)
}

// These have the shapes of the API's experimental options.
type (
	rawOption    struct{ metric.MeasurementOption }
	adviceOption struct{ metric.InstrumentOption }
)

func (rawOption) Experimental()    {}
func (adviceOption) Experimental() {}
func (rawOption) RawAttributes() []attribute.KeyValue {
	return []attribute.KeyValue{attribute.Int("raw", 1)}
}
func (adviceOption) AllowedKeys() []attribute.Key { return []attribute.Key{"raw"} }

func TestBindAndExperimentalOptions(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	c := must(r.meter.Int64Counter("c"))
	bound := c.(counterBinder).Bind(attribute.Int("id", 1), attribute.Int("a", 1))
	assert.True(t, bound.Enabled(ctx))
	assert.Empty(t, r.rows("c"))
	for range 2 {
		bound.Add(ctx, 1)
		bound.Add(ctx, 2, id(2))
		c.Add(ctx, 3, id(2))
		c.Add(ctx, 4, id(2), rawOption{})
	}
	assert.Equal(t, map[string]float64{"a=1,id=1": 2, "a=1,id=2": 4, "id=2": 6, "id=2,raw=1": 8}, r.rows("c"))
	must(r.meter.Int64Counter("advised", adviceOption{})).Add(ctx, 1, id(2), rawOption{})
	assert.Equal(t, map[string]float64{"raw=1": 1}, r.rows("advised"))
}

func TestRecordsDoNotAllocate(t *testing.T) {
	r := newRig(t, InstrumentOptions{Filter: attribute.NewDenyKeysFilter("host")})
	set := metric.WithAttributes(attribute.Int("id", 1), attribute.String("host", "a"))
	adding, recording := []metric.AddOption{set}, []metric.RecordOption{set}
	ic, fc := must(r.meter.Int64Counter("ic")), must(r.meter.Float64Counter("fc"))
	iu, fu := must(r.meter.Int64UpDownCounter("iu")), must(r.meter.Float64UpDownCounter("fu"))
	ih, fh := must(r.meter.Int64Histogram("ih")), must(r.meter.Float64Histogram("fh"))
	ig, fg := must(r.meter.Int64Gauge("ig")), must(r.meter.Float64Gauge("fg"))
	bound := ic.(counterBinder).Bind(attribute.Int("id", 2))
	all := func() {
		ic.Add(ctx, 1000, adding...)
		fc.Add(ctx, 1.0/3, adding...)
		iu.Add(ctx, 1000, adding...)
		fu.Add(ctx, 0.5, adding...)
		ih.Record(ctx, 1000, recording...)
		fh.Record(ctx, 0.5, recording...)
		ig.Record(ctx, 1000, recording...)
		fg.Record(ctx, 0.5, recording...)
		ic.Add(ctx, 1)
		bound.Add(ctx, 1)
	}
	for range 1000 { // a distribution's key grows at first
		all()
	}
	assert.Zero(t, testing.AllocsPerRun(1000, all))
}

func TestAmountsBelowTheLastDecimalAddUp(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	c := must(r.meter.Float64Counter("cpu", metric.WithUnit("s")))
	for range 10_000 {
		c.Add(ctx, 3e-7)
	}
	c.Add(ctx, math.NaN())
	c.Add(ctx, 3e-7)
	assert.InDelta(t, 0.003, r.rows("cpu")[""], 1.1e-6)
}

func TestAGaugesKeyDoesNotBeginAtZero(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	must(r.meter.Int64Gauge("g")).Record(ctx, 7, id(0))
	table, _ := r.Lookup("g")
	level, _ := table.Read(statsitem.ThisMinute, "id=0")
	assert.EqualValues(t, 7, level.Min())
}

func TestUpDownCountersAtRestPrintOnceAndAreStillExported(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e, log := new(exporter), new(strings.Builder)
	require.NoError(t, Export(r.Manager, e, ExportOptions{Period: time.Hour}))
	require.NoError(t, r.Subscribe("log", statslog.Consumer(log, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{}))
	u := must(r.meter.Int64UpDownCounter("u"))
	for i := range 200 {
		u.Add(ctx, 1, id(i))
		u.Add(ctx, -1, id(i))
	}
	r.RunBy(3*time.Hour, time.Minute)
	assert.Equal(t, 200, strings.Count(log.String(), "[u] [id="))
	assert.Equal(t, []int64{0, 0, 0}, e.take().series("u", "id=7"))
}

func TestConcurrentUseLosesNothing(t *testing.T) {
	r := newRig(t, InstrumentOptions{MaxKeys: 20})
	e := r.exportTo(&exporter{}, ExportOptions{})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 500 {
				m := r.provider.Meter("shop")
				must(m.Int64Counter("c")).Add(ctx, 1, id(i%40))
				must(m.Int64UpDownCounter("u")).Add(ctx, 1, id(i%40))
				g := must(m.Int64ObservableGauge("g"))
				assert.NoError(t, must(m.RegisterCallback(func(_ context.Context, o metric.Observer) error {
					o.ObserveInt64(g, 1)
					return nil
				}, g)).Unregister())
			}
		})
	}
	r.Run(2 * time.Minute)
	group.Wait()
	r.next()
	got := e.take()
	for _, name := range []string{"c", "u"} {
		assert.EqualValues(t, 2000, sumOf(got.values(name)), name)
	}
}

func sumOf(values map[string]int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}
