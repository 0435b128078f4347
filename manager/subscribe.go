package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/statsset"
)

// ErrClosed is returned by the calls that add or remove a subscription or a poll,
// once Close has been called.
var ErrClosed = errors.New("statroll: the manager is closed")

// SubscribeOptions sets up a subscription. The zero value gets every set's
// minute, hour and day, in order.
type SubscribeOptions struct {
	// Period replaces the minute, hour and day with windows of this whole number
	// of seconds, aligned to the wall clock. Each report holds exactly what was
	// recorded since the one before.
	Period time.Duration
	// Allow and Deny are regular expressions that are searched for in a stat's
	// name. A stat must match one of Allow, or none of Deny. Give one list at most.
	Allow, Deny []string
	// QueueSize is how many reports may wait, by default 16. A full queue merges its two
	// oldest reports of the finest window into a longer one, as after a pause. Without a
	// Period the least is 3, since a minute, an hour and a day end together.
	QueueSize int
	// DropOldest has a full queue drop the older of those two and count it, as Storm's
	// does. It suits a consumer whose output does not say how long a window was.
	DropOldest bool
	// Workers is how many reports are consumed at once, by default 1. With more,
	// the consumer must be safe for concurrent use, and order is lost.
	Workers int
	// Cleanup is called once, after the last report. Close, or Unsubscribe, returns
	// its error.
	Cleanup func() error
	// File is the path of the log that the consumer prints to, if any. Of the
	// subscriptions with one File and one Period, a stat goes only to the earliest
	// that wants it, so that no line is printed twice.
	File string
}

const defaultQueueSize = 16

type subscription struct {
	*caller
	backlog
	m          *Manager
	consume    func(context.Context, *statsset.Report) error // nil for a stand-in
	period     int                                           // the engine's index, or core.NoPeriod
	length     time.Duration                                 // of its shortest window
	patterns   []*regexp.Regexp
	allow      bool // whether the patterns allow or deny
	cleanup    func() error
	cleanupErr atomic.Error
	file       string // the option File, resolved

	// m.mu guards the rest.
	wanted    map[string]bool  // what the patterns said of each stat
	ahead     []*subscription  // the earlier ones that share file and period
	beforeCut *statsset.Report // the start of the period in progress, if another's call has cut it off
	// standin.go owns these.
	collected   []*statsset.Report
	standsUntil time.Duration
}

// Subscribe sends finished windows to consume, away from the sampler, from now
// until Close or [Manager.Unsubscribe]. Its context ends when either call stops
// waiting for it. A consumer that blocks or returns a [RetryError] holds up only its own
// reports, and loses none. Any other error, or a panic, loses that report, and is counted
// under name in STATROLL_CONSUMER_FAULTS.
//
// Keep name the same from run to run: the history file keeps the hours and days
// of an earlier run for it, even if it subscribes after Start or a run later.
//
// It fails for a bad option, and then calls nothing.
func (m *Manager) Subscribe(name string, consume func(context.Context, *statsset.Report) error, opts SubscribeOptions) error {
	if m == nil {
		return nil
	}
	s, err := newSubscription(consume, opts)
	if err != nil {
		return fmt.Errorf("statroll: subscription %q: %w", name, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closing {
		return ErrClosed
	}
	s.m, s.caller = m, m.newCaller("consumer", name, m.own.consumers)
	if opts.Period > 0 {
		s.period = m.engine.AddPeriod(opts.Period, m.now(), m.phase == running)
		m.sampler.replan()
	}
	m.shareFile(s)
	m.subs = append(m.subs, s)
	m.relieveStandIn(s)
	if opts.Period == 0 {
		if m.arrive(s); m.phase == running {
			m.claim(s)
		}
	}
	return nil
}

func newSubscription(consume func(context.Context, *statsset.Report) error, opts SubscribeOptions) (*subscription, error) {
	switch {
	case consume == nil:
		return nil, errors.New("the consumer is nil")
	case opts.Period < 0 || opts.Period%time.Second != 0:
		return nil, fmt.Errorf("option Period is %v, but must be a whole number of seconds", opts.Period)
	case len(opts.Allow) > 0 && len(opts.Deny) > 0:
		return nil, errors.New("options Allow and Deny are both set")
	case opts.QueueSize < 0:
		return nil, errors.New("option QueueSize is negative")
	case opts.Workers < 0:
		return nil, errors.New("option Workers is negative")
	}
	s := &subscription{
		consume: consume, period: core.NoPeriod, allow: len(opts.Allow) > 0, wanted: map[string]bool{},
		cleanup: opts.Cleanup, file: resolve(opts.File), length: cmp.Or(opts.Period, time.Minute),
	}
	if s.size, s.dropOldest = cmp.Or(opts.QueueSize, defaultQueueSize), opts.DropOldest; opts.Period == 0 {
		s.size = max(s.size, 3)
	}
	s.turns.Size, s.turns.Workers, s.turns.Handle = math.MaxInt, cmp.Or(opts.Workers, 1), s.takeTurn
	s.size += min(s.turns.Workers, math.MaxInt-s.size)
	for _, pattern := range slices.Concat(opts.Allow, opts.Deny) {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("option Allow or Deny: %w", err)
		}
		s.patterns = append(s.patterns, re)
	}
	return s, nil
}

func (m *Manager) subscriptions() (all []bridge.Subscription) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.subs {
		all = append(all, bridge.Subscription{Name: s.name, Period: s.length})
	}
	return all
}

// allows applies Allow and Deny. The caller holds m.mu.
func (s *subscription) allows(stat string) bool {
	if len(s.patterns) == 0 {
		return true
	}
	wanted, known := s.wanted[stat]
	if !known {
		wanted = s.allow == slices.ContainsFunc(s.patterns, func(re *regexp.Regexp) bool { return re.MatchString(stat) })
		s.wanted[stat] = wanted
	}
	return wanted
}

// send queues the subscription's part of a report. The caller holds m.mu.
func (s *subscription) send(r *statsset.Report, restored bool) {
	if s.consume == nil {
		s.collect(r)
		return
	}
	own := *r
	own.Subscription = s.name
	own.Stats = slices.DeleteFunc(slices.Clone(r.Stats), func(stat statsset.Stat) bool { return !s.wants(stat.Name) })
	if len(s.ahead) > 0 && len(own.Stats) == 0 {
		return
	}
	s.push(&delivery{report: &own, stored: r, restored: restored, saved: restored})
}

// Flush has the subscriptions with this name consume all that they can now: the reports that
// wait for another try and, if they have a Period, the part of it that has passed. The rest
// of that period follows at its usual end. Flush waits for them until ctx ends.
//
// The error says that ctx ended first, or that a consumer asked for another try. A consumer
// or poll that calls it must pass the context that it was given, and then waits for nothing.
func (m *Manager) Flush(ctx context.Context, name string) error {
	if m == nil {
		return nil
	}
	defer bridge.Hurry(m)()
	var subs []*subscription
	wait, err := m.change(ctx, func() {
		subs = m.cutFor(name)
		for _, s := range subs {
			s.resumeIfDue(forever)
		}
	})
	if !wait {
		return err
	}
	var errs []error
	for _, s := range subs {
		errs = append(errs, s.turns.Wait(ctx), s.err())
	}
	return errors.Join(errs...)
}

// cutFor sends the subscriptions with a name their periods in progress, and returns them.
// The caller holds m.mu.
func (m *Manager) cutFor(name string) []*subscription {
	_, subs := split(m.subs, func(s *subscription) bool { return s.name == name })
	m.step()
	m.cut(func(s *subscription) bool { return slices.Contains(subs, s) }, periodsOf(subs)...)
	return subs
}

func (s *subscription) cleanUp() {
	if s.cleanup == nil {
		return
	}
	if err := s.call(func(context.Context) error { return s.cleanup() }); err != nil {
		s.cleanupErr.Store(fmt.Errorf("statroll: cleaning up %q: %w", s.name, err))
	}
}
