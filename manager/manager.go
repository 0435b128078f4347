// Package manager owns a server's stats: it maps names to sets, samples them on
// wall-clock boundaries, and hands each finished minute, hour and day to its
// subscribers.
//
// For each window, a counter's reports add up to exactly what was recorded. The
// only exceptions are an explicit delete, a crash, and a consumer that fails or
// falls behind, which is counted.
//
// The engine counts its own work in ordinary counters:
//
//	STATROLL_TICKS            part            ticks; its line is the heartbeat
//	STATROLL_OVERFLOW         stat, cause     full, labels, long_key, not_finite
//	STATROLL_EVICTED          stat            keys evicted as idle
//	STATROLL_CONSUMER_FAULTS  consumer, cause dropped, error, panic, unclaimed
//	STATROLL_POLL_FAULTS      poll, cause     slow, error, panic
//	STATROLL_HISTORY_FAULTS   cause           corrupt, newer, foreign, save, changed
package manager

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsset"
)

// Manager is a stats engine. All its methods are safe for concurrent use, from
// its own consumers and polls too. After Close, sets can still be declared,
// written and read, but nothing is reported.
type Manager struct {
	opts    Options
	now     func() timeline.Instant
	engine  *core.Engine
	own     ownStats
	history history

	declaring sync.Mutex
	declared  *xsync.MapOf[string, declaration]

	// callbacks is the parent of the contexts that the host's code is given.
	callbacks context.Context
	giveUp    context.CancelFunc

	mu      sync.Mutex // orders the calls that drive the engine, and guards these:
	phase   phase
	subs    []*subscription
	polls   []*poll
	sampler *sampler // nil before Start
	closer  *caller  // the callback that called Close, if one did
	// Close waits for those that were removed, too, until their last call returns.
	removedSubs  []*subscription
	removedPolls []*poll
	// restart.go and replay.go own the rest.
	restored      restored
	replays       []*replay    // oldest first
	absent        []subscriber // the history's roster, less those that have subscribed
	resumed, aged timeline.Instant

	closed   chan struct{}
	closeErr error // set before closed is closed
}

// phase only moves forward. close.go has the steps of closing.
type phase int

const (
	made    phase = iota // from New: sets record, and nothing is sampled
	running              // from Start
	closing              // from the first Close, for good
)

// declaration is a set, as its kind and as what the kinds share.
type declaration struct {
	counter      *statsset.Counter
	distribution *statsset.Distribution
	gauge        *statsset.Gauge
	table        *statsset.Table
}

// New returns a manager that samples nothing until Start. It fails for a bad
// option, and for a history file that cannot be opened or that another process
// is using.
func New(opts Options) (*Manager, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	m := &Manager{
		opts: opts, now: opts.instants(),
		declared: xsync.NewMapOf[string, declaration](), closed: make(chan struct{}),
	}
	m.engine = core.New(opts.Tick, opts.Location, m.now)
	var fault historyFault
	if opts.HistoryFile != "" {
		if fault, err = m.openHistory(); err != nil {
			return nil, m.historyError(err)
		}
	}
	m.callbacks, m.giveUp = context.WithCancel(context.Background())
	m.own.declare(m)
	if fault.err != nil {
		m.own.history.Inc(fault.cause)
		m.own.warn(fault.message, "file", opts.HistoryFile, "error", fault.err)
	}
	return m, nil
}

// Counter declares a counter set, or returns the one that has this name. It
// panics if the options are bad, or differ from that set's in more than Help.
func (m *Manager) Counter(name string, opts statsset.Options) *statsset.Counter {
	return m.declare(name, summary.Counter, opts).counter
}

// Distribution is like [Manager.Counter], for a distribution set.
func (m *Manager) Distribution(name string, opts statsset.Options) *statsset.Distribution {
	return m.declare(name, summary.Distribution, opts).distribution
}

// Gauge is like [Manager.Counter], for a gauge set.
func (m *Manager) Gauge(name string, opts statsset.Options) *statsset.Gauge {
	return m.declare(name, summary.Gauge, opts).gauge
}

func (m *Manager) declare(name string, kind summary.Kind, opts statsset.Options) declaration {
	spec := core.NewSpec(name, kind, core.Options(opts))
	d, known := m.declared.Load(name)
	if !known {
		d = m.create(spec)
	}
	if first := (*core.Set)(d.table).Spec(); !first.Agrees(spec) {
		panic(fmt.Sprintf("statroll: %q is declared as a %v with %+v, and again as a %v with %+v",
			name, first.Kind, first.Options, spec.Kind, spec.Options))
	}
	return d
}

func (m *Manager) create(spec core.Spec) declaration {
	if err := spec.Check(); err != nil {
		panic(fmt.Sprintf("statroll: %v %q: %v", spec.Kind, spec.Name, err))
	}
	m.declaring.Lock()
	defer m.declaring.Unlock()
	d, known := m.declared.Load(spec.Name)
	if known {
		return d
	}
	switch spec.Kind {
	case summary.Counter:
		d.counter = new(statsset.Counter)
		d.table = &d.counter.Table
	case summary.Distribution:
		d.distribution = new(statsset.Distribution)
		d.table = &d.distribution.Table
	case summary.Gauge:
		d.gauge = new(statsset.Gauge)
		d.table = &d.gauge.Table
	}
	if change := m.engine.Declare((*core.Set)(d.table), spec); change != "" {
		m.own.changed(spec.Name, change)
	}
	m.declared.Store(spec.Name, d)
	return d
}

// Lookup returns the named set for reading, without declaring it. It also finds
// a set that the history file restored; declaring that name replaces the set, so
// look it up anew each time.
func (m *Manager) Lookup(name string) (*statsset.Table, bool) {
	if d, known := m.declared.Load(name); known {
		return d.table, true
	}
	set := m.engine.Lookup(name)
	return (*statsset.Table)(set), set != nil
}

// Delete removes, from every set that has the label, the keys in which it has
// this value, and returns how many. Their unprinted figures are discarded; each
// set's total keeps them. It leaves the engine's own stats alone.
func (m *Manager) Delete(label, value string) (deleted int) {
	for _, set := range m.engine.Sets() {
		if !isOwn(set) {
			deleted += set.DeleteLabel(label, value)
		}
	}
	return deleted
}

// Now returns the time on the manager's clock, for kits that time things.
func (m *Manager) Now() time.Time { return m.opts.Clock.Now() }
