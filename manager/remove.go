package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/bridge"
)

// Unsubscribe ends every subscription with this name. Each consumes the reports that it
// has queued and, if it has a Period, the part of that which has passed. Then its Cleanup
// is called. Unsubscribe waits for that as [Manager.Close] does. The history stops waiting
// for the name too.
//
// A subscription of the same name that follows within a minute, likewise with a Period or
// without, goes on where this one ended.
//
// The error says that a consumer was given up or that a Cleanup failed. An unknown name
// is no error.
//
// A consumer or poll that calls it must pass the context that it was given, and
// then waits for nothing.
func (m *Manager) Unsubscribe(ctx context.Context, name string) error {
	if m == nil {
		return nil
	}
	defer bridge.Hurry(m)()
	var subs []*subscription
	wait, err := m.change(ctx, func() {
		subs = m.cutFor(name)
		m.subs, _ = split(m.subs, func(s *subscription) bool { return s.name == name })
		m.leaveFiles(subs)
		m.dropFinished()
		m.removedSubs = slices.Concat(m.removedSubs, subs)
		m.forget(name)
		for _, s := range subs {
			s.end()
			s.turns.Close(func() {
				defer s.cancel()
				s.cleanUp()
			})
			m.addStandIn(s)
		}
		m.releasePeriods(subs)
	})
	if !wait {
		return err
	}
	ctx, release := m.withGrace(dropPastDeadline(ctx))
	defer release()
	var errs []error
	for _, s := range subs {
		if s.turns.Wait(ctx) != nil {
			errs = append(errs, fmt.Errorf("statroll: gave up waiting for subscription %q: %w", name, context.Cause(ctx)))
			s.abandon()
			s.cancel()
		}
		errs = append(errs, s.err(), s.cleanupErr.Load())
	}
	return errors.Join(errs...)
}

// RemovePoll ends every poll with this name, and removes the rows of its last
// batch. It ends the context of a call in progress, whose batch is discarded, and
// waits for that call until ctx ends. An unknown name is no error.
//
// A consumer or poll that calls it must pass the context that it was given, and
// then waits for nothing.
func (m *Manager) RemovePoll(ctx context.Context, name string) error {
	if m == nil {
		return nil
	}
	var polls []*poll
	wait, err := m.change(ctx, func() {
		m.polls, polls = split(m.polls, func(p *poll) bool { return p.name == name })
		m.dropFinished()
		m.removedPolls = slices.Concat(m.removedPolls, polls)
		for _, p := range polls {
			p.remove()
		}
	})
	if !wait {
		return err
	}
	for _, p := range polls {
		if err := p.wait(ctx); err != nil {
			return fmt.Errorf("statroll: gave up waiting for poll %q: %w", name, err)
		}
	}
	return nil
}

// change calls f with m.mu held, unless the manager is closing. It reports whether the caller
// may then wait for the host's code. A callback may not, since it could wait for itself.
func (m *Manager) change(ctx context.Context, f func()) (wait bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closing {
		return false, ErrClosed
	}
	f()
	return m.callerOf(ctx) == nil, nil
}

// dropFinished forgets the removed subscriptions and polls whose last call has
// returned. The caller holds m.mu.
func (m *Manager) dropFinished() {
	m.removedSubs, _ = split(m.removedSubs, func(s *subscription) bool { return s.turns.Idle() })
	m.removedPolls, _ = split(m.removedPolls, func(p *poll) bool { return p.checks.Idle() && p.fills.Idle() })
}

// split returns the items that do not match and those that do, in new slices.
func split[T any](items []T, match func(T) bool) (others, matched []T) {
	for _, item := range items {
		if match(item) {
			matched = append(matched, item)
		} else {
			others = append(others, item)
		}
	}
	return others, matched
}
