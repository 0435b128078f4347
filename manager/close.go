package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
)

// Close calls the polls that ask for it, samples once more, reports the partial
// minute with its gauges, and waits for the consumers. It reports the partial hour
// and day too, unless the history file has taken them for the next run. It leaves no
// goroutine behind, except one that is stuck in the host's code.
//
// It keeps a deadline of ctx that is still ahead. If ctx has ended or is cancelled, it
// waits on until no consumer has finished a report for 2 seconds, and for 10 at most.
// Reports still queued then are counted as dropped, and the history file keeps the hours
// and days among them. That file is saved whatever ctx says.
//
// The error says that a consumer was given up, that the history could not be saved, or
// that a Cleanup failed. Later calls wait for the first and return the same.
//
// A consumer or poll that calls Close must pass the context that it was given.
// Close does not wait for it, and that consumer gets its last reports when it
// returns. A Cleanup, Leader or Logger has no such context, and must not call it.
func (m *Manager) Close(ctx context.Context) error {
	if m == nil {
		return nil
	}
	self := m.callerOf(ctx)
	ctx = dropPastDeadline(ctx)
	bridge.BeginClose(m) // first, so that a poll can tell its last call
	if !m.refuseWork(self) {
		return m.awaitClose(ctx, self)
	}
	defer close(m.closed)
	m.sampler.halt()
	m.awaitLastCalls(ctx)
	var err error
	if m.sampleLast() {
		err = m.handOver(ctx)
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
	for _, s := range m.subs {
		s.end()
	}
	for _, p := range m.polls {
		if p.caller == self {
			p.stop() // Close runs on its context, and it cannot be called while it waits here
			continue
		}
		if p.cancel(); p.opts.AtClose {
			p.stopAfterLastCall(m.now().Wall)
		} else {
			p.stop()
		}
	}
	return true
}

// awaitLastCalls waits for the polls with AtClose. The consumers come after them,
// so a poll that hangs must not use up ctx.
func (m *Manager) awaitLastCalls(ctx context.Context) {
	timeout := lastCallTimeout
	if ctx.Err() != nil {
		timeout = grace / 2
	}
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	for _, p := range m.polls {
		if p.last != nil && p.wait(ctx) != nil {
			p.last.cancel()
			p.lost("slow")
		}
	}
}

// sampleLast publishes the partial minute. A host that failed before Start,
// having recorded nothing, has no last sample, and its history file stays as it is.
func (m *Manager) sampleLast() (sampled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.sampler != nil:
		m.advance()
	case !m.history.is(historyOff) && !m.recorded():
		return false
	default:
		m.resume()
	}
	m.ageWaits(m.now())
	m.own.collect()
	m.own.floods.log(m.now(), true)
	m.own.tick()
	last := m.reports(m.engine.Stop(m.now(), m.unwanted()))
	for _, w := range last {
		w.report.Last = true
	}
	m.publish(last)
	return true
}

// handOver leaves the hour and day in progress to the next run or, with no history
// file, publishes them. The save does not heed ctx: a cancelled one is no reason to
// lose the day.
func (m *Manager) handOver(ctx context.Context) (err error) {
	h := &m.history
	h.saves.Close(nil)
	h.saves.Discard()
	_ = h.saves.Wait(context.Background()) // it cannot fail
	if m.takeOver(); h.is(historyOn) {
		if err = m.save(false); err == nil {
			return nil
		}
		if h.file.Exists() {
			return m.historyError(errors.Join(err, m.replaceFileWithLines(ctx)))
		}
	}
	m.publishPartial()
	return m.historyError(err)
}

// replaceFileWithLines follows a failed save. The next run prints whatever the
// older file holds, so either that file or the partial lines may stand, not both.
// The lines are fresher, but the log may be on the same full disk. So they are
// tried only if every consumer has taken the partial minute, and the file goes
// only when every consumer has taken them too.
func (m *Manager) replaceFileWithLines(ctx context.Context) error {
	ctx, release := m.withGrace(ctx)
	defer release()
	m.mu.Lock()
	subs := m.subscribers(core.NoPeriod)
	awaited := len(m.absent) > 0 || len(m.replays) > 0
	m.mu.Unlock()
	// consumed waits for the consumers, and returns how many reports they have lost.
	consumed := func() (losses int64, ok bool) {
		for _, s := range subs {
			if s.caller == m.closer || s.turns.Wait(ctx) != nil || s.failing.Load() {
				return 0, false
			}
			losses += s.losses.Load()
		}
		return losses, true
	}
	if len(subs) == 0 || awaited || ctx.Err() != nil {
		return nil
	}
	before, ok := consumed()
	if !ok || !m.history.file.Removable() {
		return nil
	}
	m.publishPartial()
	if after, ok := consumed(); !ok || after != before {
		return nil
	}
	return m.history.file.Remove()
}

// publishPartial publishes the hour and day in progress.
func (m *Manager) publishPartial() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(m.reports(m.engine.Abandon(m.unwanted())))
}

// recorded reports whether the host has recorded to any set.
func (m *Manager) recorded() bool {
	return slices.ContainsFunc(m.engine.Sets(), func(s *core.Set) bool {
		total := s.Total(timeline.SinceStart)
		return !isOwn(s) && (total.Times() != 0 || total.Value() != 0)
	})
}

// drain waits for the host's code until ctx and its grace end.
func (m *Manager) drain(ctx context.Context) error {
	ctx, release := m.withGrace(ctx)
	defer release()
	for _, s := range m.subs {
		if s.cleanup == nil {
			s.turns.Close(nil)
		} else {
			s.turns.Close(s.cleanUp)
		}
	}
	var errs []error
	if m.wait(ctx) != nil {
		errs = append(errs, fmt.Errorf("statroll: gave up waiting for consumers and polls: %w", context.Cause(ctx)))
		for _, s := range slices.Concat(m.subs, m.removedSubs) {
			s.abandon()
		}
		m.giveUp()
	}
	for _, s := range m.subs {
		errs = append(errs, s.err(), s.cleanupErr.Load())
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
	ctx, release := m.withGrace(ctx)
	defer release()
	select {
	case <-m.closed:
		return m.closeErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
