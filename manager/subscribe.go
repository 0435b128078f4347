package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/queue"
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
	// QueueSize is how many reports may wait, by default 16. A full queue drops
	// its oldest report of the finest window, and counts it. Without a Period the
	// least is 3, since a minute, an hour and a day end together.
	QueueSize int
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
	reports    queue.Queue[*delivery]
	period     int // the engine's index, or core.NoPeriod
	patterns   []*regexp.Regexp
	allow      bool            // whether the patterns allow or deny
	wanted     map[string]bool // what the patterns said of each stat; m.mu guards it
	cleanup    func() error
	cleanupErr atomic.Error
	file       string          // the option File, resolved
	ahead      []*subscription // the earlier ones that share file and period; m.mu guards it

	mu       sync.Mutex
	inFlight []*delivery // the hours and days that are queued or being consumed
}

// delivery is one subscription's part of a report.
type delivery struct {
	report *statsset.Report
	replay *replay // nil for a window that has just finished
}

// Subscribe sends finished windows to consume, away from the sampler, from now
// until Close or [Manager.Unsubscribe]. A consumer that blocks, fails or panics
// loses only its own reports, and is counted under name in
// STATROLL_CONSUMER_FAULTS. Its context ends when either call stops waiting for it.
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
	s.caller = m.newCaller("consumer", name, m.own.consumers)
	s.reports.Handle = func(d *delivery) {
		defer s.ack(d)
		_ = s.call(func(ctx context.Context) error { return consume(ctx, d.report) }) // call has counted it
	}
	if opts.Period > 0 {
		s.period = m.engine.AddPeriod(opts.Period, m.now(), m.phase == running)
		m.sampler.replan()
	}
	m.shareFile(s)
	if opts.Period == 0 {
		m.arrive(s)
	}
	m.subs = append(m.subs, s)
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
	s := &subscription{period: core.NoPeriod, allow: len(opts.Allow) > 0, wanted: map[string]bool{}, cleanup: opts.Cleanup}
	s.reports.Size, s.reports.Workers = cmp.Or(opts.QueueSize, defaultQueueSize), cmp.Or(opts.Workers, 1)
	if opts.Period == 0 {
		s.reports.Size = max(s.reports.Size, 3)
	}
	s.reports.Victim = oldestOfFinest
	s.file = resolve(opts.File)
	for _, pattern := range slices.Concat(opts.Allow, opts.Deny) {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("option Allow or Deny: %w", err)
		}
		s.patterns = append(s.patterns, re)
	}
	return s, nil
}

func oldestOfFinest(queued []*delivery) (victim int) {
	for i, d := range queued {
		if d.report.Window < queued[victim].report.Window {
			victim = i
		}
	}
	return victim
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
func (s *subscription) send(r *statsset.Report, from *replay) {
	own := *r
	own.Subscription = s.name
	own.Stats = slices.DeleteFunc(slices.Clone(r.Stats), func(stat statsset.Stat) bool { return !s.wants(stat.Name) })
	if len(s.ahead) > 0 && len(own.Stats) == 0 {
		return
	}
	d := &delivery{&own, from}
	if hourOrDay(r.Window) {
		s.mu.Lock()
		s.inFlight = append(s.inFlight, d)
		s.mu.Unlock()
	}
	push := s.reports.Push
	if from != nil {
		push = s.reports.PushPastSize // replays come all at once, however quick the consumer is
	}
	if victim, dropped := push(d); dropped {
		s.ack(victim)
		s.lost("dropped")
	}
}

// ack notes that a report was consumed or counted as lost, so no run sends it again.
func (s *subscription) ack(d *delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight = slices.DeleteFunc(s.inFlight, func(other *delivery) bool { return other == d })
}

func (s *subscription) unacked() []*delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.inFlight)
}

// dropQueued acks nothing, so that after Close the next run sends the hours and
// days among the dropped reports again.
func (s *subscription) dropQueued() {
	for range s.reports.Discard() {
		s.lost("dropped")
	}
}

// finish lets the queue run dry, and then cleans up.
func (s *subscription) finish() {
	if s.cleanup == nil {
		s.reports.Close(nil)
	} else {
		s.reports.Close(s.cleanUp)
	}
}

func (s *subscription) cleanUp() {
	if s.cleanup == nil {
		return
	}
	if err := s.call(func(context.Context) error { return s.cleanup() }); err != nil {
		s.cleanupErr.Store(fmt.Errorf("statroll: cleaning up %q: %w", s.name, err))
	}
}
