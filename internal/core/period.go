package core

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

// period is a window length that some subscription asked for. Each key keeps
// one running amount for it, so periods never take counts from each other.
type period struct {
	size    time.Duration
	cadence timeline.Cadence
	from    timeline.Instant
}

func (p *period) restart(now timeline.Instant, loc *time.Location) {
	p.cadence, p.from = timeline.NewCadence(p.size, loc, now.Wall), now
}

// short reports whether keys stay awake until the period has reported them.
// Longer periods visit every key instead.
func (p *period) short() bool { return p.size <= time.Minute }

// finish ends the period with the given stamp.
func (p *period) finish(index int, stamp time.Time, now timeline.Instant, loc *time.Location) timeline.View {
	v := timeline.View{
		Window: timeline.Period, Period: index, Spread: true,
		Start: p.from.Wall, End: stamp, Elapsed: now.Since(p.from), Nominal: timeline.Length(stamp, p.size, loc),
	}
	v.Settle(loc)
	p.from = timeline.Instant{Wall: stamp, Mono: now.Mono}
	return v
}

type periodAmount struct {
	cell.Amount
	wasActive bool // in the period before
}

// period returns the key's amount for a period, making room for it.
func (e *entry[B]) period(index int) *periodAmount {
	x := e.more()
	for index >= len(x.periods) {
		x.periods = append(x.periods, periodAmount{})
	}
	return &x.periods[index]
}

func (e *entry[B]) periods() []periodAmount {
	if e.extra == nil {
		return nil
	}
	return e.extra.periods
}

func (k *keyed[B]) inShortPeriod(e *entry[B]) bool {
	for i, p := range e.periods() {
		if k.engine.periods[i].short() && (p.wasActive || !p.Empty()) {
			return true
		}
	}
	return false
}

// beginPeriod clears a period that has been published.
func (k *keyed[B]) beginPeriod(v *timeline.View) {
	reset := func(e *entry[B]) {
		if periods := e.periods(); v.Period < len(periods) {
			periods[v.Period] = periodAmount{wasActive: !periods[v.Period].Empty()}
		}
	}
	for _, e := range k.candidates(v) {
		reset(e)
	}
	reset(k.all)
}
