package core

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// Engine holds the sets and samples them. It has no goroutine and calls nothing but
// its clock: its owner calls Begin, Step and Stop, with readings in order.
type Engine struct {
	clock func() timeline.Instant

	// stepMu is held for writing by whatever changes several sets together: a step, a
	// declaration or a poll's batch. It guards these:
	stepMu   sync.RWMutex
	timeline *timeline.Timeline
	periods  []*period

	savedTick int64 // of the latest save; saves follow one another

	current atomic.Pointer[timeline.Timeline] // the copy that the sets were last given

	namesMu sync.Mutex // guards these:
	byName  map[string]*Set
	sorted  []*Set // replaced, never changed in place; nil after a declaration
}

// New returns an engine that ticks every given time, which divides a minute.
func New(tick time.Duration, loc *time.Location, clock func() timeline.Instant) *Engine {
	e := &Engine{clock: clock, timeline: timeline.New(tick, loc, clock()), byName: map[string]*Set{}}
	e.current.Store(e.timeline.Clone())
	return e
}

// Declare makes s, which is unused, the set for a name that has not been
// declared. It says how restored history had to change to fit, if at all.
func (e *Engine) Declare(s *Set, spec Spec) (change string) {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	s.init(spec, e)
	if restored := e.Lookup(spec.Name); restored != nil {
		change = e.takeOver(s, restored)
	}
	e.register(s)
	return change
}

func (e *Engine) register(s *Set) {
	e.namesMu.Lock()
	defer e.namesMu.Unlock()
	e.byName[s.spec.Name], e.sorted = s, nil
}

// Rename gives a set a name that no other has.
func (e *Engine) Rename(s *Set, name string) {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	e.namesMu.Lock()
	defer e.namesMu.Unlock()
	spec := *s.Spec()
	delete(e.byName, spec.Name)
	spec.Name = name
	s.base.renamed.Store(&spec)
	e.byName[name], e.sorted = s, nil
}

// Lookup returns the named set, or nil.
func (e *Engine) Lookup(name string) *Set {
	e.namesMu.Lock()
	defer e.namesMu.Unlock()
	return e.byName[name]
}

// Sets returns the sets, sorted by name.
func (e *Engine) Sets() []*Set {
	e.namesMu.Lock()
	defer e.namesMu.Unlock()
	if e.sorted == nil {
		e.sorted = slices.SortedFunc(maps.Values(e.byName), func(a, b *Set) int { return strings.Compare(a.Spec().Name, b.Spec().Name) })
	}
	return e.sorted
}

// Begin starts the running time, and returns the restored windows that have ended.
func (e *Engine) Begin(now timeline.Instant) (finished []Window) {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	e.timeline.Resume(now, func(v timeline.View) {
		finished = append(finished, e.run(&step{moved: true, finished: []timeline.View{v}})...)
	})
	e.run(&step{moved: true})
	for _, s := range e.Sets() {
		s.resumeMinutes(now.Wall)
	}
	for _, p := range e.activePeriods {
		p.restart(now, e.timeline.Location())
	}
	return finished
}

// Next returns the wall time of the next tick or end of a period.
func (e *Engine) Next() time.Time {
	e.stepMu.RLock()
	defer e.stepMu.RUnlock()
	next := e.timeline.Due()
	for _, p := range e.activePeriods {
		if p.cadence.Due().Before(next) {
			next = p.cadence.Due()
		}
	}
	return next
}

// TickDue reports whether a Step at now will make a tick.
func (e *Engine) TickDue(now timeline.Instant) bool {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	return e.timeline.Reached(now.Wall)
}

// Step does what is due at now, if anything, and returns the windows that have
// ended: periods first, then the minute, the hour and the day.
func (e *Engine) Step(now timeline.Instant, unwanted Unwanted) []Window {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	st := &step{sample: true, unwanted: unwanted}
	for i, p := range e.activePeriods {
		if p.cadence.Reached(now.Wall) {
			st.finished = append(st.finished, p.finish(i, p.cadence.Pass(now.Wall), now, e.timeline.Location()))
		}
	}
	if e.timeline.Reached(now.Wall) {
		st.moved, st.tick, st.sweep = true, true, true
		st.finished = append(st.finished, e.timeline.Advance(now)...)
	} else if len(st.finished) == 0 {
		return nil
	}
	st.withHistogram, st.age = len(st.finished) > 0, e.age(now)
	return e.run(st)
}

// Stop samples for the last time, and returns the partial periods and minute.
func (e *Engine) Stop(now timeline.Instant, unwanted Unwanted) []Window {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	st := &step{moved: true, sample: true, tick: true, withHistogram: true, unwanted: unwanted}
	for i, p := range e.activePeriods {
		st.finished = append(st.finished, p.finish(i, now.Wall, now, e.timeline.Location()))
	}
	st.finished, st.age = append(st.finished, e.timeline.Stop(now)...), e.age(now)
	return e.run(st)
}

// Abandon returns the partial hour and day, after Stop.
func (e *Engine) Abandon(unwanted Unwanted) []Window {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	return e.run(&step{moved: true, finished: e.timeline.Abandon(), unwanted: unwanted})
}

// Replay returns the last finished hour or day again, if there is one.
func (e *Engine) Replay(w timeline.Window) []Window {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	if v := e.timeline.View(w, e.timeline.Last()); v.Slots != 0 {
		return e.run(&step{finished: []timeline.View{v}})
	}
	return nil
}

func (e *Engine) age(now timeline.Instant) uint32 {
	return seconds(e.timeline.Age() + e.timeline.Since(now))
}
