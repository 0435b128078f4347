package manager

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statsitem"
)

// sampler is the engine's one goroutine and timer.
type sampler struct {
	changed, stop, done chan struct{}
}

// replan makes the sampler, if there is one, work out its next wake-up again.
func (s *sampler) replan() {
	if s == nil {
		return
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// halt stops the sampler, if there is one, and waits for it.
func (s *sampler) halt() {
	if s != nil {
		close(s.stop)
		<-s.done
	}
}

// Start begins sampling and polling. What was recorded before it belongs to the
// first window. Calling it again, or after Close, does nothing.
func (m *Manager) Start() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase != made {
		return
	}
	m.phase = running
	wall := m.resume().Wall
	for _, p := range m.polls {
		p.begin(wall)
	}
	m.sampler = &sampler{make(chan struct{}, 1), make(chan struct{}), make(chan struct{})}
	// The first timer is set here, since a mock clock may move before the goroutine runs.
	go m.sample(m.sampler, m.alarm())
}

func (m *Manager) sample(s *sampler, alarm <-chan time.Time) {
	defer close(s.done)
	for {
		select {
		case <-alarm:
		case <-s.changed:
		case <-s.stop:
			return
		}
		m.mu.Lock()
		m.step()
		alarm = m.alarm()
		m.mu.Unlock()
	}
}

// alarm sets a timer for the next thing that is due. The caller holds m.mu.
func (m *Manager) alarm() <-chan time.Time {
	if m.phase != running {
		return nil
	}
	due := m.engine.Next()
	for _, p := range m.polls {
		if p.cadence.Due().Before(due) {
			due = p.cadence.Due()
		}
	}
	// If the wall clock has just been stepped back, due is far away.
	return m.opts.Clock.After(min(max(due.Sub(m.now().Wall), 0), m.opts.Tick))
}

// step does whatever is due. The caller holds m.mu.
func (m *Manager) step() {
	if m.phase != running {
		return
	}
	wall := m.advance()
	for _, p := range m.polls {
		p.step(wall)
	}
}

// advance has the engine do what is due, and returns the time that it went by.
// The caller holds m.mu.
func (m *Manager) advance() time.Time {
	m.own.collect()
	now := m.now()
	m.expireStandIns(now.Mono)
	for _, s := range m.subs {
		s.resumeIfDue(now.Mono)
	}
	for _, p := range m.polls {
		p.expire(now.Mono)
	}
	ticked := m.engine.TickDue(now)
	if ticked {
		m.own.tick()
	}
	windows := m.reports(m.engine.Step(now, m.unwanted()))
	m.publish(windows)
	m.own.floods.log(now, false)
	if slices.ContainsFunc(windows, func(w finishedWindow) bool { return w.report.Window == statsitem.LastMinute }) {
		m.ageWaits(now)
		m.holdForAbsent(windows)
		m.dropFinished()
		m.history.saveSoon()
	}
	if ticked {
		m.awaitHistory(now)
	}
	return now.Wall
}

// Sync does what is due at the clock's present time, and then waits until the
// polls, the consumers and the history file have caught up, or ctx ends. It is
// for tests on a mock clock: move the clock, then call Sync. A callback that
// calls it must pass the context that it was given, and then waits for nothing.
func (m *Manager) Sync(ctx context.Context) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	m.step()
	m.mu.Unlock()
	if m.callerOf(ctx) != nil {
		return nil // if it waited, two callbacks in Sync would wait for each other
	}
	// A save can warn, and a consumer that finishes can ask for a save.
	return cmp.Or(m.history.saves.Wait(ctx), m.wait(ctx), m.history.saves.Wait(ctx))
}

// wait waits for all of the host's code, except the call that ctx belongs to.
func (m *Manager) wait(ctx context.Context) error {
	defer bridge.Hurry(m)()
	m.mu.Lock()
	subs, polls := slices.Concat(m.subs, m.removedSubs), slices.Concat(m.polls, m.removedPolls)
	m.mu.Unlock()
	self := m.callerOf(ctx)
	for _, s := range subs {
		if s.caller != self {
			if err := s.turns.Wait(ctx); err != nil {
				return err
			}
		}
	}
	for _, p := range polls {
		if p.caller != self {
			if err := p.wait(ctx); err != nil {
				return err
			}
		}
	}
	return m.own.log.Wait(ctx)
}
