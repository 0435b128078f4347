// Package statsotel joins statroll to OpenTelemetry in both directions.
// [NewMeterProvider] records the instruments of OpenTelemetry's API in a manager's
// sets, and [Export] sends a manager's reports through one of its exporters.
// Either works without the other. The manual's page on OpenTelemetry lists where
// they differ from the SDK.
package statsotel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// Options sets up a provider. The zero value keeps every instrument with all its
// attributes.
type Options struct {
	// Instrument, if set, is asked how to keep each new instrument, given its
	// scope's name and its own. It must be safe for concurrent use.
	Instrument func(scope, name string) InstrumentOptions
	// CallbackPeriod, a whole number of seconds, has the callbacks called that often, and
	// each export send their latest observations. By default they are called once for each
	// export, or every 5 seconds if the manager has none.
	CallbackPeriod time.Duration
}

// InstrumentOptions says how one instrument is kept, as a View does in the SDK.
type InstrumentOptions struct {
	// Drop keeps nothing. The instrument is not Enabled, and gets no callbacks.
	Drop bool
	// Filter, if set, keeps only the attributes for which it returns true. Its
	// answers are remembered, so they must depend on the attribute alone.
	Filter attribute.Filter
	// Buckets replaces a histogram's advised edges.
	Buckets []float64
	// Decimals is the decimal places of a float counter's sums: by default 6, or 3 if
	// its unit is By, ns or us. Negative means none.
	Decimals int

	// These are as in [statsset.Options], with its defaults.
	MaxKeys     int
	HotKeys     int
	IdleAfter   time.Duration
	KeepMinutes int
	NoLines     bool
}

const (
	maxScopes      = 1000
	maxInstruments = 10_000

	defaultCallbackPeriod = 5 * time.Second
	// ownName stands for the provider in the engine's own stats.
	ownName = "otel"
)

// MeterProvider is a [metric.MeterProvider] whose instruments are sets with open
// labels. It is safe for concurrent use, and ends with its manager's Close.
//
// It takes 1,000 scopes and 10,000 instruments. Further instruments come with an
// error, keep nothing, and are counted in STATROLL_OVERFLOW.
type MeterProvider struct {
	noop.MeterProvider
	m      *manager.Manager
	opts   Options
	hub    *hub
	rounds rounds

	overflow, pollFaults *statsset.Counter // the engine's own

	mu            sync.Mutex // guards these, and the meters' maps:
	meters        map[scopeID]*meter
	instruments   int
	claims        map[string]claim // by stat name
	caches        []*cache
	observables   []*observable
	registrations []*registration // replaced, never changed in place
}

// NewMeterProvider returns a provider that records to m. With a nil manager its
// instruments keep nothing. Warnings, such as of conflicting instruments, go to m's Logger.
//
// A stat has its instrument's name. Instruments that share one are each NAME@SCOPE,
// whichever came first, and so is one whose name another set has. If they share the
// scope's name too, a digest of what tells them apart follows a #.
func NewMeterProvider(m *manager.Manager, opts Options) *MeterProvider {
	p := &MeterProvider{m: m, opts: opts, hub: hubOf(m), meters: map[scopeID]*meter{}, claims: map[string]claim{}}
	if opts.CallbackPeriod < 0 || opts.CallbackPeriod%time.Second != 0 {
		p.warn("option CallbackPeriod must be a whole number of seconds, and is ignored", "period", opts.CallbackPeriod)
		p.opts.CallbackPeriod = 0
	}
	p.rounds = rounds{turn: make(chan struct{}, 1), maxObservations: maxObservations}
	p.overflow = m.Counter("STATROLL_OVERFLOW", statsset.Options{Labels: []string{"stat", "cause"}})
	p.pollFaults = m.Counter("STATROLL_POLL_FAULTS", statsset.Options{Labels: []string{"poll", "cause"}})
	p.hub.addProvider(p)
	// These fail only after Close, when nothing is reported any more.
	_ = m.Poll(ownName, p.poll, manager.PollOptions{Period: p.pollPeriod(), AtClose: true})
	_ = m.Poll(ownName+".cache", p.sweepCaches, manager.PollOptions{Period: time.Minute})
	return p
}

// Meter returns the meter of a scope, which is a name with the options' version,
// schema URL and attributes.
func (p *MeterProvider) Meter(name string, opts ...metric.MeterOption) metric.Meter {
	config := metric.NewMeterConfig(opts...)
	id := scopeID{name, config.InstrumentationVersion(), config.SchemaURL(), keyOf(config.InstrumentationAttributes())}
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.meters[id]
	if m != nil {
		return m
	}
	m = &meter{p: p, scope: id, instruments: map[identity]*instrument{}, firstByName: map[string]identity{}}
	if len(p.meters) < maxScopes {
		p.meters[id] = m
	} else {
		m.refused = fmt.Errorf("statsotel: scope %q is past the limit of %d scopes", name, maxScopes)
	}
	return m
}

// ForceFlush calls the callbacks, and has every [Export] of the provider's manager send all
// that has been recorded. It waits for that until ctx ends, and returns the exports' errors.
func (p *MeterProvider) ForceFlush(ctx context.Context) error {
	exports := p.hub.allExports(p.m)
	var names []string
	for c, s := range exports {
		c.flushes.Add(1)
		defer c.flushes.Add(-1)
		names = append(names, s.Name)
	}
	slices.Sort(names)
	var err error
	for _, name := range slices.Compact(names) {
		err = errors.Join(err, p.m.Flush(ctx, name))
	}
	for c := range exports {
		err = errors.Join(err, c.lastError(), c.exporter.ForceFlush(ctx))
	}
	return err
}

func (p *MeterProvider) sweepCaches(context.Context, *manager.Batch) error {
	p.mu.Lock()
	caches := p.caches
	p.mu.Unlock()
	for _, c := range caches {
		c.sweep()
	}
	return nil
}

func (p *MeterProvider) warn(message string, args ...any) {
	if p.m != nil {
		bridge.Warn(p.m, "statsotel: "+message, args...)
	}
}
