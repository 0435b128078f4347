package statsotel

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// observing returns a callback that observes what the map holds, by id.
func observing(values map[int]int64) metric.Int64ObservableOption {
	return metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
		for _, n := range slices.Sorted(maps.Keys(values)) {
			o.Observe(values[n], id(n))
		}
		return nil
	})
}

func TestAnObservableCounterRecordsWhatItGains(t *testing.T) {
	r := newRig(t, InstrumentOptions{Filter: attribute.NewDenyKeysFilter("id")})
	e := r.exportTo(&exporter{}, ExportOptions{})
	totals := map[int]int64{}
	must(r.meter.Int64ObservableCounter("c", observing(totals)))
	r.next()
	for _, step := range []struct {
		what   string
		change func()
		gained float64
	}{
		{"the first totals are of unknown age", func() { totals[1], totals[2] = 15e12, 10_000 }, 0},
		{"a gain", func() { totals[1] += 3_600_000 }, 3_600_000},
		{"one that is left out is no fall of the others", func() { delete(totals, 2) }, 0},
		{"nor is it counted again", func() { totals[2] = 10_001 }, 1},
		{"a dip", func() { totals[2] = 9_990 }, 0},
		{"and its end", func() { totals[2] = 10_006 }, 5},
		{"a pool shrinks", func() { totals[2] = 6_000 }, 0},
		{"and counts on", func() { totals[2] = 6_500 }, 500},
		{"a total that is born later", func() { totals[3] = 7 }, 7},
	} {
		before := r.rows("c")[""]
		step.change()
		r.next()
		assert.Equal(t, step.gained, r.rows("c")[""]-before, step.what)
		assert.Equal(t, []int64{totals[1] + totals[2] + totals[3]}, e.take().series("c", ""), step.what)
	}
}

// On the real clock, a slow machine would make this callback miss its round.
func TestAForgottenTotalIsNotCountedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, InstrumentOptions{Filter: attribute.NewDenyKeysFilter("id")})
		first, n := 0, maxAbsentTotals+1
		must(r.meter.Int64ObservableCounter("c", metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			for i := range n {
				o.Observe(1000, id(first+i))
			}
			return nil
		})))
		for _, next := range []int{-1, 0, 0} {
			r.Pause(defaultCallbackPeriod)
			first, n = next, 1
		}
		assert.Equal(t, map[string]float64{"": 1000}, r.rows("c"), "only the total that was born later")
		assert.Len(t, r.provider.registrations[0].totals[r.provider.observables[0]].marks, 2)
	})
}

func TestOneCallbacksFailureIsNoFallOfAnothersTotal(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	c := must(r.meter.Int64ObservableCounter("c"))
	var calls int64
	must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		calls++
		o.ObserveInt64(c, calls)
		return nil
	}, c))
	must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if o.ObserveInt64(c, 400); calls > 2 && calls < 6 {
			return errors.New("down")
		}
		o.ObserveInt64(c, 600)
		return nil
	}, c))
	r.RunBy(time.Minute, defaultCallbackPeriod)
	assert.Equal(t, map[string]float64{"": float64(calls - 1)}, r.rows("c"))
}

func TestObservationsPastTheBoundAreCountedTogether(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	r.provider.rounds.maxObservations = 2
	e := r.exportTo(&exporter{}, ExportOptions{})
	values := map[int]int64{1: 1, 2: 2, 3: 3, 4: 4}
	must(r.meter.Int64ObservableCounter("c", observing(values)))
	must(r.meter.Int64ObservableUpDownCounter("u", observing(values)))
	r.next()
	values[4] += 10
	r.next()
	got, want := e.take(), map[string]int64{"id=1": 1, "id=2": 2, overflowKey: 17}
	assert.Equal(t, want, got.values("c"))
	assert.Equal(t, want, got.values("u"))
	assert.Equal(t, map[string]float64{"id=1": 0, "id=2": 0, statsset.OverflowKey: 10}, r.rows("c"))
	assert.EqualValues(t, 4, r.rows("STATROLL_OVERFLOW")["c@full"])
}

func TestAFailingCallbacksLevelsAreLeftOut(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{}, ExportOptions{})
	g := must(r.meter.Int64ObservableGauge("g"))
	works := func() error { return nil }
	fail := works
	must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if err := fail(); err != nil {
			return err
		}
		o.ObserveInt64(g, 1, id(1))
		return nil
	}, g))
	must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(g, 2, id(2))
		return nil
	}, g))
	for i, f := range []func() error{works, func() error { return errors.New("down") }, func() error { panic("oops") }, works} {
		fail = f
		r.next()
		want := map[string]int64{"id=2": 2}
		if i%3 == 0 {
			want["id=1"] = 1
		}
		assert.Equal(t, want, e.take().values("g"))
		assert.Len(t, r.rows("g"), len(want))
	}
	assert.Equal(t, map[string]float64{"otel@error": 1, "otel@panic": 1}, r.rows("STATROLL_POLL_FAULTS"))
	assert.Len(t, r.warnings().Lines("a callback failed", "down"), 1)
}

// counting returns a callback that observes how often it has been called, once before has returned.
func counting(before func(ctx context.Context, call int64)) metric.Int64ObservableOption {
	var calls atomic.Int64
	return metric.WithInt64Callback(func(ctx context.Context, o metric.Int64Observer) error {
		call := calls.Add(1)
		if before != nil {
			before(ctx, call)
		}
		o.Observe(call)
		return nil
	})
}

func TestACallbackThatHangsHoldsUpNoOther(t *testing.T) {
	for _, exported := range []bool{false, true} {
		onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
			release, e := make(chan struct{}), new(exporter)
			must(p.Meter("").Int64ObservableGauge("hangs", counting(func(_ context.Context, call int64) {
				if call == 2 {
					<-release
				}
			})))
			must(p.Meter("").Int64ObservableGauge("works", counting(nil)))
			if exported {
				require.NoError(t, Export(m, e, ExportOptions{}))
			}
			m.Start()
			time.Sleep(4*time.Minute + 31*time.Second)
			assert.Empty(t, rowsOf(t, m, "hangs"))
			assert.Positive(t, rowsOf(t, m, "STATROLL_POLL_FAULTS")["otel@slow"])
			close(release)
			if !exported {
				assert.Equal(t, map[string]float64{"": 1 + 271/5}, rowsOf(t, m, "works"))
				return
			}
			time.Sleep(time.Minute)
			got := e.take()
			assert.Equal(t, []int64{1, 2, 3, 4, 5}, got.series("works", ""))
			assert.Equal(t, []int64{1, 3}, got.series("hangs", ""))
		})
	}
}

func TestASlowCallbacksObservationsArrive(t *testing.T) {
	for took, want := range map[time.Duration][]int64{4500 * time.Millisecond: {1, 2, 3}, 7 * time.Second: {1, 2}} {
		onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
			e := new(exporter)
			must(p.Meter("").Int64ObservableGauge("g", counting(func(context.Context, int64) { time.Sleep(took) })))
			require.NoError(t, Export(m, e, ExportOptions{}))
			m.Start()
			time.Sleep(3*time.Minute + 31*time.Second)
			assert.Equal(t, want, e.take().series("g", ""), took)
			assert.NotEmpty(t, rowsOf(t, m, "g"))
			require.NoError(t, m.Close(ctx))
			time.Sleep(took)
		})
	}
}

func TestCloseEndsACallInProgressAndCallsAgain(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
		must(p.Meter("").Int64ObservableGauge("g", counting(func(ctx context.Context, call int64) {
			if call == 1 {
				<-ctx.Done()
			}
		})))
		m.Start()
		time.Sleep(time.Second)
		began := time.Now()
		require.NoError(t, m.Close(ctx))
		assert.Zero(t, time.Since(began))
		assert.Equal(t, map[string]float64{"": 2}, rowsOf(t, m, "g"))
	})
}

// A callback may return the peak since it was last called, so no call's observation may be lost.
func TestEveryCallIsExportedOnce(t *testing.T) {
	for _, every := range []time.Duration{time.Second, 5 * time.Second, 7 * time.Second, time.Minute, 5 * time.Minute} {
		onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
			e := new(exporter)
			must(p.Meter("").Int64ObservableGauge("g", counting(nil)))
			require.NoError(t, Export(m, e, ExportOptions{Period: every}))
			m.Start()
			time.Sleep(time.Until(bridge.PeriodEnd(every, time.Now().UTC())) + 2*every + every*3/5)
			require.Equal(t, 3, e.count())

			// These come just before a window ends, when its round may have run.
			time.Sleep(every*2/5 - 100*time.Millisecond)
			require.NoError(t, p.ForceFlush(ctx))
			time.Sleep(every)
			require.NoError(t, m.Close(ctx))
			got := e.take().series("g", "")
			for i, call := range got {
				require.EqualValues(t, i+1, call, "every %v: %v", every, got)
			}
			assert.EqualValues(t, len(got), rowsOf(t, m, "g")[""], every)
			assert.GreaterOrEqual(t, len(got), 6)
		})
	}
}

func TestAMinutesLineHasWhatItsExportHas(t *testing.T) {
	onFakeTime(t, func(t *testing.T, m *manager.Manager, p *MeterProvider) {
		e := new(exporter)
		must(p.Meter("").Int64ObservableGauge("g", counting(nil)))
		require.NoError(t, Export(m, e, ExportOptions{}))
		var lines []int64
		require.NoError(t, m.Subscribe("log", func(_ context.Context, r *statsset.Report) error {
			if r.Window == statsitem.LastMinute {
				lines = append(lines, r.Stat("g").Total.Sum())
			}
			return nil
		}, manager.SubscribeOptions{}))
		m.Start()
		time.Sleep(3*time.Minute + 31*time.Second)
		require.NoError(t, m.Close(ctx))
		assert.Equal(t, []int64{1, 2, 3, 4}, lines)
		assert.Equal(t, lines, e.take().series("g", ""))
	})
}

func TestAConsumersFirstExportHasTheOnlyCall(t *testing.T) {
	for _, every := range []time.Duration{0, period, 3 * time.Minute} {
		r, e := newRig(t, InstrumentOptions{}), new(exporter)
		consume, ignore := Consumer(e, ExportOptions{}), func(context.Context, *statsset.Report) error { return nil }
		require.NoError(t, r.Subscribe("log", ignore, manager.SubscribeOptions{}))
		require.NoError(t, r.Subscribe("otlp", func(ctx context.Context, r *statsset.Report) error { return consume(ctx, r) }, manager.SubscribeOptions{Period: every}))
		must(r.meter.Int64ObservableGauge("g", counting(nil)))
		r.RunBy(2*cmp.Or(every, time.Minute), defaultCallbackPeriod)
		assert.Equal(t, []int64{1, 2}, e.take().series("g", ""), every)
	}
}

func TestAConsumerThatIsDroppedIsNotAwaited(t *testing.T) {
	Consumer(new(exporter), ExportOptions{})
	require.Eventually(t, func() bool { runtime.GC(); return unattached.Load() == 0 }, time.Minute, time.Millisecond)
}

func TestCallbacksFollowAConsumerWhileItIsSubscribed(t *testing.T) {
	r, e := newRig(t, InstrumentOptions{}), new(exporter)
	require.NoError(t, r.Subscribe("otlp", Consumer(e, ExportOptions{}), manager.SubscribeOptions{}))
	must(r.meter.Int64ObservableGauge("g", counting(nil)))
	r.RunBy(3*time.Minute, defaultCallbackPeriod)
	assert.Equal(t, []int64{1, 2, 3}, e.take().series("g", ""))

	require.NoError(t, r.Unsubscribe(ctx, "otlp"))
	r.next()
	before := r.rows("g")[""]
	r.next()
	assert.Equal(t, before+2, r.rows("g")[""])
}

func TestACallbackPeriodIsKeptBesideAnExport(t *testing.T) {
	for every, want := range map[time.Duration][]int64{2 * time.Second: {5, 10, 15, 20}, period: {1, 2, 3, 4}, 2 * period: {1, 1, 2}} {
		r := &rig{t: t, Rig: statstest.New(t, statstest.NewClock(midnight), manager.Options{})}
		meter := NewMeterProvider(r.Manager, Options{CallbackPeriod: every}).Meter("")
		e := r.exportTo(&exporter{}, ExportOptions{})
		r.Start()
		r.Pause(0)
		must(meter.Int64ObservableGauge("g", counting(nil)))
		r.RunBy(4*period, 2*time.Second)
		assert.Equal(t, want, e.take().series("g", ""), every)
	}
}

func TestBadRegistrations(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	g, unnamed := must(r.meter.Int64ObservableGauge("g")), must(r.meter.Int64ObservableGauge("unnamed"))
	foreign := must(r.provider.Meter("bank").Int64ObservableGauge("foreign"))
	callback := func(_ context.Context, o metric.Observer) error {
		for _, instrument := range []metric.Int64Observable{g, unnamed, foreign, nil} {
			o.ObserveInt64(instrument, 1)
		}
		return nil
	}
	_, err := r.meter.RegisterCallback(callback, noop.Int64ObservableGauge{})
	require.ErrorContains(t, err, "different implementation")
	_, err = r.meter.RegisterCallback(nil, g)
	require.ErrorContains(t, err, "nil")
	registration, err := r.meter.RegisterCallback(callback, g, foreign)
	require.ErrorContains(t, err, `from Meter "bank"`)
	must(r.meter.Int64ObservableGauge("g", observing(map[int]int64{1: 1})))
	r.next()
	assert.Equal(t, map[string]float64{"": 1}, r.rows("g"))
	assert.Empty(t, r.rows("unnamed"))
	assert.Empty(t, r.rows("foreign"))
	assert.Len(t, r.warnings().Lines("not registered", "unnamed"), 1)
	assert.Len(t, r.warnings().Lines("repeated observable"), 1)

	require.NoError(t, registration.Unregister())
	require.NoError(t, registration.Unregister())
	r.next()
	assert.Empty(t, r.rows("g"))
}

func TestCloseObservesOnceMore(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	e := r.exportTo(&exporter{}, ExportOptions{})
	must(r.meter.Int64ObservableCounter("c", observing(map[int]int64{1: 7})))
	require.NoError(t, r.Close(ctx))
	assert.Equal(t, map[string]int64{"id=1": 7}, e.take().values("c"))
}
