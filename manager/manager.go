// Package manager owns a server's stats: it maps names to sets, samples them on
// wall-clock boundaries, and hands each finished minute, hour and day to its
// subscribers.
//
// For each window, a counter's reports add up to exactly what was recorded. The
// only exceptions are an explicit delete, a crash, and a consumer that fails for
// good or is given up at Close, which is counted.
//
// The engine counts its own work in ordinary stats:
//
//	STATROLL_TICKS            part            ticks; its line is the heartbeat
//	STATROLL_OVERFLOW         stat, cause     full, labels, long_key, not_finite, dropped, forgotten
//	                                          and, for statsotel, scopes, instruments
//	STATROLL_LABEL_VALUES     stat, label     a gauge: about how many values a folded label has had
//	STATROLL_EVICTED          stat            keys evicted or given up
//	STATROLL_CONSUMER_FAULTS  consumer, cause dropped, error, panic, unclaimed
//	STATROLL_CONSUMER_DELAYS  consumer, cause merged, retried
//	STATROLL_POLL_FAULTS      poll, cause     slow, error, panic
//	STATROLL_HISTORY_FAULTS   cause           corrupt, newer, foreign, save, changed
package manager

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v3"
	"go.uber.org/atomic"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
)

// Manager is a stats engine. All its methods are safe for concurrent use, from
// its own consumers and polls too. After Close, sets can still be declared,
// written and read, but nothing is reported.
//
// A nil *Manager, for a library whose user wants no stats, works and keeps nothing: its
// sets ignore writes and read as empty, and it never calls a consumer, poll or Cleanup.
type Manager struct {
	bridgeLink //nolint:unused // package bridge reaches it through a promoted method

	opts    Options
	now     func() timeline.Instant
	engine  *core.Engine
	run     string // tells this manager from every other
	began   time.Time
	own     ownStats
	history history

	declaring sync.Mutex
	declared  *xsync.MapOf[string, declaration]

	// callbacks is the parent of the contexts that the host's code is given.
	callbacks  context.Context
	giveUp     context.CancelFunc
	progressed atomic.Time // when a consumer last returned, on the system's clock

	mu      sync.Mutex // orders the calls that drive the engine, and guards these:
	phase   phase
	subs    []*subscription
	polls   []*poll
	sampler *sampler // nil before Start
	closer  *caller  // the callback that called Close, if one did
	// Close waits for those that were removed, too, until their last call returns.
	removedSubs  []*subscription
	removedPolls []*poll
	standIns     []*subscription
	// restart.go and replay.go own the rest.
	endedWhileDown []finishedWindow // until Start
	replays        []*replay        // oldest first
	absent         []subscriber     // the history's roster, less those that have subscribed
	resumed, aged  timeline.Instant

	closed   chan struct{}
	closeErr error // set before closed is closed
}

// bridgeLink keeps the embedded field unexported.
type bridgeLink = bridge.Link //nolint:unused // as the field

// phase only moves forward. close.go has the steps of closing.
type phase int

const (
	made    phase = iota // from New: sets record, and nothing is sampled
	running              // from Start
	closing              // from the first Close, for good
)

// New returns a manager that samples nothing until Start. It fails for a bad
// option, and for a history file that cannot be opened.
func New(opts Options) (*Manager, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	m := &Manager{
		opts: opts, now: opts.instants(), run: fmt.Sprintf("%012x", rand.Uint64()>>16), began: opts.Clock.Now().In(opts.Location),
		declared: xsync.NewMapOf[string, declaration](), closed: make(chan struct{}),
	}
	m.engine = core.New(opts.Tick, opts.Location, m.now)
	var fault historyFault
	if opts.HistoryFile != "" {
		if fault, err = m.openHistory(); err != nil {
			return nil, m.historyError(err)
		}
	}
	m.callbacks, m.giveUp = context.WithCancel(bridge.NewContext(m))
	bridge.Init(m, bridge.Hooks{Rename: m.rename, Subscriptions: m.subscriptions, Warn: m.own.warn, After: opts.Clock.After})
	m.own.declare(m)
	m.count(fault)
	return m, nil
}

// Now returns the time on the manager's clock, for kits that time things.
func (m *Manager) Now() time.Time {
	if m == nil {
		return time.Now()
	}
	return m.opts.Clock.Now()
}
