package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
)

// Close samples once more, reports the partial minute, and waits for the
// consumers until ctx ends; reports still queued then are dropped and counted.
// It reports the partial hour and day too, unless the history file has taken
// them for the next run; that file is saved even if ctx has ended. It leaves no
// goroutine behind, except one that is stuck in the host's code.
//
// The error says that ctx ended first, that the history could not be saved, or
// that a Cleanup failed. Later calls wait for the first and return the same.
//
// A consumer or poll that calls Close must pass the context that it was given.
// Close does not wait for it, and that consumer gets its last reports when it
// returns. A Cleanup, Leader or Logger has no such context, and must not call it.
func (m *Manager) Close(ctx context.Context) error {
	self := m.callerOf(ctx)
	if !m.refuseWork(self) {
		return m.awaitClose(ctx, self)
	}
	defer close(m.closed)
	m.sampler.halt()
	var err error
	if m.sampleLast() {
		err = m.handOver()
	}
	m.closeErr = errors.Join(err, m.drain(ctx), m.closeHistory())
	return m.closeErr
}

// refuseWork enters the closing phase, unless an earlier call has.
func (m *Manager) refuseWork(self *caller) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closing {
		return false
	}
	m.phase, m.closer = closing, self
	for _, p := range m.polls {
		p.checks.Close(nil)
		p.fills.Close(nil)
		if p.caller != self {
			p.cancel()
		}
	}
	return true
}

// sampleLast publishes the partial minute. A host that failed before Start,
// having recorded nothing, has no last sample, and its history file stays as it is.
func (m *Manager) sampleLast() (sampled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.sampler != nil:
		m.advance()
	case m.history.state == historyOn && !m.recorded():
		return false
	default:
		m.resume()
	}
	m.own.collect()
	m.own.tick()
	m.publish(m.gather(m.subscribed, func(p core.Publish) { m.engine.Stop(m.now(), p) }))
	return true
}

// handOver leaves the hour and day in progress to the next run or, failing that,
// publishes them. It does not heed Close's context: a cancelled one is no reason
// to lose the day.
func (m *Manager) handOver() (err error) {
	if h := &m.history; h.state == historyOn {
		h.saves.Discard()
		_ = h.saves.Wait(context.Background()) // it cannot fail
		// The next run prints what an older file holds, so this one must not.
		if err = m.historyError(m.save()); err == nil || !h.file.Remove() {
			return err
		}
	}
	m.publishPartial()
	return err
}

// publishPartial publishes the hour and day in progress.
func (m *Manager) publishPartial() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(m.gather(m.subscribed, m.engine.Abandon))
}

// recorded reports whether the host has recorded to any counter or distribution.
func (m *Manager) recorded() bool {
	return slices.ContainsFunc(m.engine.Sets(), func(s *core.Set) bool {
		total := s.Total(timeline.SinceStart)
		return !isOwn(s) && total.Kind() == s.Spec().Kind && (total.Times() != 0 || total.Value() != 0)
	})
}

// drain waits for the host's code until ctx ends.
func (m *Manager) drain(ctx context.Context) error {
	for _, s := range m.subs {
		s.finish()
	}
	var errs []error
	if err := m.wait(ctx); err != nil {
		errs = append(errs, fmt.Errorf("statroll: gave up waiting for consumers and polls: %w", err))
		for _, s := range m.subs {
			for range s.reports.Discard() {
				s.lost("dropped")
			}
		}
		m.giveUp()
	}
	for _, s := range m.subs {
		errs = append(errs, s.cleanupErr.Load())
	}
	return errors.Join(errs...)
}

func (m *Manager) awaitClose(ctx context.Context, self *caller) error {
	select {
	case <-m.closed:
		return m.closeErr
	default:
	}
	if self != nil {
		return nil // the first call is waiting for this very callback
	}
	select {
	case <-m.closed:
		return m.closeErr
	case <-ctx.Done():
		return ctx.Err()
	}
}
