package statsotel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// registration is a callback, and the instruments that it may observe.
type registration struct {
	noop.Registration
	p           *MeterProvider
	callback    func(context.Context, *call) error
	observables map[*observable]bool
	removed     atomic.Bool
	warned      sync.Once

	mu      sync.Mutex // guards these:
	running *call
	// finished is the latest call to have ended, until a round follows one that has its
	// observations.
	finished *call
	gathered bool

	// Only the running call uses these.
	totals  map[*observable]*totals
	failing bool
}

// observableOf returns what stands behind one of our observable instruments, which is
// nil if it keeps nothing.
func observableOf(instrument metric.Observable) (o *observable, ours bool) {
	if i, ours := instrument.(interface{ self() *observable }); ours {
		return i.self(), true
	}
	return nil, false
}

func (o *observable) self() *observable { return o }

func (m *meter) RegisterCallback(callback metric.Callback, instruments ...metric.Observable) (metric.Registration, error) {
	var observables []*observable
	var err error
	for _, instrument := range instruments {
		switch o, ours := observableOf(instrument); {
		case !ours:
			return noop.Registration{}, errors.New("statsotel: invalid observable: from different implementation")
		case o == nil:
		case o.meter != m:
			err = errors.Join(err, fmt.Errorf("statsotel: invalid registration: observable %q from Meter %q, registered with Meter %q",
				o.table.Name(), o.meter.scope.Name, m.scope.Name))
		default:
			observables = append(observables, o)
		}
	}
	switch {
	case len(observables) == 0:
		return noop.Registration{}, err
	case callback == nil:
		return noop.Registration{}, errors.Join(err, errors.New("statsotel: the callback is nil"))
	}
	return m.p.register(func(ctx context.Context, c *call) error { return callback(ctx, &observer{call: c}) }, observables...), err
}

func (p *MeterProvider) register(callback func(context.Context, *call) error, observables ...*observable) *registration {
	r := &registration{p: p, callback: callback, observables: map[*observable]bool{}, totals: map[*observable]*totals{}}
	for _, o := range observables {
		r.observables[o] = true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.registrations = append(slices.Clip(p.registrations), r)
	return r
}

// Unregister does not wait for a call in progress, so a callback may remove itself.
func (r *registration) Unregister() error {
	r.removed.Store(true)
	r.p.mu.Lock()
	defer r.p.mu.Unlock()
	r.p.registrations = slices.DeleteFunc(slices.Clone(r.p.registrations), func(other *registration) bool { return other == r })
	return nil
}

// ownCallback is one that came with its instrument's options.
type ownCallback func(context.Context, *call, *observable) error

func int64Callbacks(callbacks []metric.Int64Callback) []ownCallback {
	return mapped(callbacks, func(f metric.Int64Callback) ownCallback {
		return func(ctx context.Context, c *call, o *observable) error { return f(ctx, &int64Observer{call: c, to: o}) }
	})
}

func float64Callbacks(callbacks []metric.Float64Callback) []ownCallback {
	return mapped(callbacks, func(f metric.Float64Callback) ownCallback {
		return func(ctx context.Context, c *call, o *observable) error {
			return f(ctx, &float64Observer{call: c, to: o})
		}
	})
}

func (m *meter) observable(id identity, filter attribute.Filter, callbacks []ownCallback) (*observable, error) {
	i, made, err := m.instrument(id, nil, filter)
	switch {
	case i.observable == nil || len(callbacks) == 0:
	case !made:
		m.p.warn("the callbacks of a repeated observable instrument are ignored; use RegisterCallback", "instrument", id.text())
	default:
		for _, f := range callbacks {
			m.p.register(func(ctx context.Context, c *call) error { return f(ctx, c, i.observable) }, i.observable)
		}
	}
	return i.observable, err
}

type (
	observer struct {
		noop.Observer
		*call
	}
	int64Observer struct {
		noop.Int64Observer
		*call
		to *observable
	}
	float64Observer struct {
		noop.Float64Observer
		*call
		to *observable
	}
)

func (o *observer) ObserveInt64(instrument metric.Int64Observable, v int64, opts ...metric.ObserveOption) {
	o.observe(o.allowed(instrument), amount{whole: v}, opts)
}

func (o *observer) ObserveFloat64(instrument metric.Float64Observable, v float64, opts ...metric.ObserveOption) {
	o.observe(o.allowed(instrument), amount{float: v}, opts)
}

// allowed returns nil for an instrument that the callback was not registered with.
func (o *observer) allowed(instrument metric.Observable) *observable {
	to, ours := observableOf(instrument)
	if ours && (to == nil || o.from.observables[to]) {
		return to
	}
	o.from.warned.Do(func() {
		name := fmt.Sprintf("%T", instrument)
		if ours {
			name = to.table.Name()
		}
		o.from.p.warn("an observation is dropped: its instrument is not registered for the callback", "instrument", name)
	})
	return nil
}

func (o *int64Observer) Observe(v int64, opts ...metric.ObserveOption) {
	o.observe(o.to, amount{whole: v}, opts)
}

func (o *float64Observer) Observe(v float64, opts ...metric.ObserveOption) {
	o.observe(o.to, amount{float: v}, opts)
}
