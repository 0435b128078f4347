package core

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// Engine holds the sets and samples them. It has no goroutine: its owner calls
// Begin, Step and Stop, one at a time and with readings in order.
type Engine struct {
	clock func() timeline.Instant

	mu      sync.RWMutex // guards all history, and these:
	line    *timeline.Timeline
	sets    []*Set // sorted by name; replaced, never changed in place
	periods []*period
}

// Publish receives each window as it finishes.
type Publish func(*Snapshot)

// New returns an engine that ticks every given time, which divides a minute.
func New(tick time.Duration, loc *time.Location, clock func() timeline.Instant) *Engine {
	return &Engine{clock: clock, line: timeline.New(tick, loc, clock())}
}

// Declare makes s, which is unused, the set for a name that has not been
// declared. It says how restored history had to change to fit, if at all.
func (e *Engine) Declare(s *Set, spec Spec) (change string) {
	s.init(e, spec)
	e.mu.Lock()
	defer e.mu.Unlock()
	if i, restored := e.search(spec.Name); restored {
		change = e.takeOver(s, e.sets[i])
	}
	e.list(s)
	return change
}

// list adds s to the sets, in place of one with its name.
func (e *Engine) list(s *Set) {
	i, taken := e.search(s.spec.Name)
	if e.sets = slices.Clone(e.sets); taken {
		e.sets[i] = s
	} else {
		e.sets = slices.Insert(e.sets, i, s)
	}
}

func (e *Engine) search(name string) (int, bool) {
	return slices.BinarySearchFunc(e.sets, name, func(s *Set, name string) int { return strings.Compare(s.spec.Name, name) })
}

// Sets returns the sets, sorted by name.
func (e *Engine) Sets() []*Set {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.sets
}

// AddPeriod makes sure that windows of the given size are published from now
// on, and returns their View.Period.
func (e *Engine) AddPeriod(size time.Duration, now timeline.Instant, running bool) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.periods, func(p *period) bool { return p.size == size }); i >= 0 {
		return i
	}
	if running {
		settleAll(e.sets)
		e.sample(now, sampling{spread: true}, nil) // what came before is not the new period's
	}
	p := &period{size: size}
	p.restart(now, e.line.Location())
	e.periods = append(e.periods, p)
	return len(e.periods) - 1
}

// Begin starts the running time, and publishes restored windows that have ended.
func (e *Engine) Begin(now timeline.Instant, publish Publish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.line.Resume(now, func(v timeline.View) { e.publish(publish, v) })
	for _, p := range e.periods {
		p.restart(now, e.line.Location())
	}
}

// Due returns the wall time of the next tick or end of a period.
func (e *Engine) Due() time.Time {
	e.mu.RLock()
	defer e.mu.RUnlock()
	due := e.line.Due()
	for _, p := range e.periods {
		if p.cadence.Due().Before(due) {
			due = p.cadence.Due()
		}
	}
	return due
}

// Step does what is due at now, if anything: drain, roll up, publish and evict.
// Before a tick it calls ticking, which may record but must take no lock. Wanted
// says for which sets publish will ask for a minute's rows. Step reports whether a minute ended.
func (e *Engine) Step(now timeline.Instant, ticking func(), wanted func(name string) bool, publish Publish) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	var finished []timeline.View
	for i, p := range e.periods {
		if p.cadence.Reached(now.Wall) {
			finished = append(finished, p.finish(i, p.cadence.Pass(now.Wall), now, e.line.Location()))
		}
	}
	periods := len(finished)
	tick := e.line.Reached(now.Wall)
	if tick {
		ticking()
	} else if periods == 0 {
		return false
	}
	settleAll(e.sets)
	if tick {
		finished = append(finished, e.line.Advance(now)...)
	}
	var minute *timeline.View
	if len(finished) > periods && finished[periods].Window == timeline.LastMinute {
		minute = &finished[periods]
	}
	e.sample(now, sampling{tick: tick, spread: len(finished) > 0, minute: minute}, wanted)
	e.publish(publish, finished...)
	if !tick {
		return false
	}
	for _, s := range e.sets {
		if minute != nil {
			s.keys.rest(minute)
		}
		s.keys.sweep(minute != nil)
	}
	return minute != nil
}

// Stop samples for the last time, and publishes the partial periods and minute.
func (e *Engine) Stop(now timeline.Instant, publish Publish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var finished []timeline.View
	for i, p := range e.periods {
		finished = append(finished, p.finish(i, now.Wall, now, e.line.Location()))
	}
	settleAll(e.sets)
	finished = append(finished, e.line.Stop(now)...)
	e.sample(now, sampling{tick: true, spread: true}, nil)
	e.publish(publish, finished...)
}

// Abandon publishes the partial hour and day, after Stop.
func (e *Engine) Abandon(publish Publish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.publish(publish, e.line.Abandon()...)
}

func (e *Engine) sample(now timeline.Instant, how sampling, wanted func(name string) bool) {
	how.age = seconds(e.line.Age() + e.line.Since(now))
	for _, s := range e.sets {
		how := how
		if how.minute != nil && !wanted(s.spec.Name) {
			how.minute = nil
		}
		s.keys.sample(how)
	}
}

func (e *Engine) publish(publish Publish, views ...timeline.View) {
	for _, v := range views {
		publish(&Snapshot{v, e.sets})
		if v.Window == timeline.Period {
			for _, s := range e.sets {
				s.keys.beginPeriod(&v)
			}
		}
	}
}

// Read passes a window of some sets, sorted by name, to read.
func (e *Engine) Read(w timeline.Window, sets []*Set, read func(*Snapshot)) {
	e.settle(sets)
	e.view(w, func(v *timeline.View) { read(&Snapshot{*v, sets}) })
}

func (e *Engine) settle(sets []*Set) {
	e.mu.Lock()
	defer e.mu.Unlock()
	settleAll(sets)
}

func settleAll(sets []*Set) {
	for _, s := range sets {
		s.keys.settle()
	}
}

func (e *Engine) view(w timeline.Window, read func(*timeline.View)) {
	now := e.clock()
	e.mu.RLock()
	defer e.mu.RUnlock()
	v := e.line.View(w, now)
	read(&v)
}

// Losses is what a set's bounds have turned away.
type Losses struct {
	Set     *Set
	Refused [causes]int64 // writes, by Cause
	Evicted int64         // keys
}

// TakeLosses returns each set's losses since the last call, if it has any.
func (e *Engine) TakeLosses() (all []Losses) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.sets {
		if l := s.keys.losses(); l != (Losses{}) {
			l.Set = s
			all = append(all, l)
		}
	}
	return all
}

// Lookup returns the named set, or nil.
func (e *Engine) Lookup(name string) *Set {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if i, found := e.search(name); found {
		return e.sets[i]
	}
	return nil
}
