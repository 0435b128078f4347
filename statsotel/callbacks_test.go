package statsotel

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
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

func TestAnObservableCounterCountsWhatItGains(t *testing.T) {
	r := newRig(t, InstrumentOptions{Filter: attribute.NewDenyKeysFilter("id")})
	totals := map[int]int64{1: 100, 2: 10}
	must(r.meter.Int64ObservableCounter("c", observing(totals)))
	for _, step := range []struct {
		what   string
		change func()
		want   float64
	}{
		{"the first reading counts whole", func() {}, 110},
		{"a gain", func() { totals[1] = 105 }, 115},
		{"one that is left out is no fall of the others", func() { delete(totals, 2) }, 115},
		{"nor is it counted again", func() { totals[2] = 11 }, 116},
		{"a fall is a restart", func() { totals[1] = 3 }, 119},
	} {
		step.change()
		r.next()
		assert.Equal(t, map[string]float64{"": step.want}, r.rows("c"), step.what)
	}
}

func TestObservedLevelsOverflow(t *testing.T) {
	r := newRig(t, InstrumentOptions{MaxKeys: 2})
	levels := map[int]int64{1: 1, 2: 2, 3: 3, 4: 4}
	must(r.meter.Int64ObservableUpDownCounter("u", observing(levels)))
	r.next()
	assert.Equal(t, map[string]float64{"id=1": 1, "id=2": 2, overflowKey: 7}, r.rows("u"))
	levels[0] = 10
	r.next()
	assert.Equal(t, map[string]float64{"id=1": 1, "id=2": 2, overflowKey: 17}, r.rows("u"))
	clear(levels)
	levels[5] = 5
	r.next()
	assert.Equal(t, map[string]float64{"id=5": 5}, r.rows("u"))
}

func TestAFloodOfObservationsIsBoundedAndCountedOnce(t *testing.T) {
	r := newRig(t, InstrumentOptions{MaxKeys: 2})
	e := r.exportTo(&exporter{}, ExportOptions{})
	totals := map[int]int64{}
	for i := range 2000 {
		totals[i] = 1
	}
	must(r.meter.Int64ObservableCounter("c", observing(totals)))
	r.next()
	r.next()
	assert.Len(t, r.provider.observables[0].readings, 2*entriesPerKey+spareEntries)
	assert.Equal(t, map[string]int64{"id=0": 1, "id=1": 1, overflowKey: 1998}, e.take().values("c"))
}

func TestAFailingCallbackCostsOnlyItsOwnObservations(t *testing.T) {
	r := newRig(t, InstrumentOptions{})
	g, c := must(r.meter.Int64ObservableGauge("g")), must(r.meter.Int64ObservableCounter("c"))
	fail := func() error { return nil }
	must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(c, 10)
		if err := fail(); err != nil {
			return err
		}
		o.ObserveInt64(c, 5)
		o.ObserveInt64(g, 1)
		return nil
	}, g, c))
	levels := map[int]int64{}
	must(r.meter.Int64ObservableGauge("other", observing(levels)))
	r.next()
	for i, f := range []func() error{func() error { return errors.New("down") }, func() error { panic("oops") }, fail} {
		fail, levels[0] = f, int64(i)
		r.next()
		assert.Equal(t, map[string]float64{"": 1}, r.rows("g"))
		assert.Equal(t, map[string]float64{"": 15}, r.rows("c"))
		assert.Equal(t, map[string]float64{"id=0": float64(i)}, r.rows("other"))
	}
	assert.Equal(t, map[string]float64{"otel@error": 4}, r.rows("STATROLL_POLL_FAULTS"))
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
	assert.Len(t, r.warnings.Lines("not registered", "unnamed"), 1)
	assert.Len(t, r.warnings.Lines("repeated observable"), 1)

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
