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
	p := &period{size: size}
	p.restart(now, e.timeline.Location())
	e.periods = append(e.periods, p)
	// What was recorded so far is not the new period's, so a sample takes it first.
	e.run(&step{sample: running, withHistogram: true, age: e.age(now)})
	return len(e.periods) - 1
}

func (e *Engine) periodSizes() (sizes []time.Duration) {
	for _, p := range e.periods {
		sizes = append(sizes, p.size)
	}
	return sizes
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
