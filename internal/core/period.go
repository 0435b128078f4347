package core

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// period is a window length that some subscription asked for. Each key keeps
// one running delta for it, so periods never take counts from each other.
type period struct {
	size    time.Duration
	cadence timeline.Cadence
	from    timeline.Instant
}

// AddPeriod makes sure that windows of the given size are finished from now
// on, and returns their Window.Period.
func (e *Engine) AddPeriod(size time.Duration, now timeline.Instant, running bool) int {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	if i := slices.Index(e.periodSizes(), size); i >= 0 {
		return i
	}
	index := slices.Index(e.periodSizes(), 0)
	if index < 0 {
		index, e.periods = len(e.periods), append(e.periods, new(period))
	}
	e.periods[index].size = size
	e.periods[index].restart(now, e.timeline.Location())
	// What was recorded so far is not the new period's, so a sample takes it first.
	e.run(&step{sample: running, withHistogram: true, age: e.age(now)})
	return index
}

// CutPeriods finishes the windows in progress of some periods early. The next ones end when these would have.
func (e *Engine) CutPeriods(indices []int, now timeline.Instant, unwanted Unwanted) []Window {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	st := &step{sample: true, withHistogram: true, age: e.age(now), unwanted: unwanted}
	for i, p := range e.activePeriods {
		if slices.Contains(indices, i) {
			stamp := slices.MinFunc([]time.Time{now.Wall, p.cadence.Due()}, time.Time.Compare)
			st.finished = append(st.finished, p.finish(i, stamp, now, e.timeline.Location()))
		}
	}
	return e.run(st)
}

// RemovePeriod stops finishing a period's windows. Its index may be used again.
func (e *Engine) RemovePeriod(index int) {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	e.periods[index].size = 0
	e.run(new(step))
}

func (e *Engine) periodSizes() (sizes []time.Duration) {
	for _, p := range e.periods {
		sizes = append(sizes, p.size)
	}
	return sizes
}

// activePeriods yields the periods that have not been removed, with their indices.
func (e *Engine) activePeriods(yield func(int, *period) bool) {
	for i, p := range e.periods {
		if p.size != 0 && !yield(i, p) {
			return
		}
	}
}

func (p *period) restart(now timeline.Instant, loc *time.Location) {
	p.cadence, p.from = timeline.NewCadence(p.size, loc, now.Wall), now
}

// finish ends the period with the given stamp.
func (p *period) finish(index int, stamp time.Time, now timeline.Instant, loc *time.Location) timeline.View {
	v := timeline.View{
		Window: timeline.Period, Period: index, Histogram: true,
		Start: p.from.Wall, End: stamp, Elapsed: now.Since(p.from), Nominal: timeline.Length(stamp, p.size, loc),
	}
	v.Normalize(loc)
	p.from = timeline.Instant{Wall: stamp, Mono: now.Mono}
	return v
}
