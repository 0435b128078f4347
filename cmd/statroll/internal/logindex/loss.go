package logindex

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// A key that goes idle prints zeros: RocketMQ for ever, and this engine once. So
// where a key has no line after one that was not zero, lines were lost or the key
// was deleted. One such key proves nothing. A source counts as lossy once a key
// comes back, or once massLoss keys of RocketMQ's end in the same minute.
const massLoss = 3

// Lossy reports whether headers show, or a pass has found, that the source loses lines.
func (s *Source) Lossy() bool { return s.lossy || len(s.short) > 0 }

// lossCounter looks for the missing minute lines of one source.
type lossCounter struct {
	*Log
	source *Source
	span   when.Range
	// last holds each series' latest line.
	last ByID[lastLine]
	// After a restart or a pause, or while (other) takes writes, a key may end with no zeros.
	restarts Ranges
	overflow map[*Stat]Ranges

	missing int64
}

type lastLine struct {
	stamp, minute int64
	active        bool
}

// Stamps are off the minute, so two that follow each other may skip a clock
// minute. They are then less than lostAfter seconds apart.
const lostAfter = 75

func (c *lossCounter) add(series *Series, f *logline.Figures, stamp int64, covers when.Range) {
	minute := minuteOf(covers)
	if f.Has&logline.HasSpan != 0 {
		c.restarts = c.restarts.with(when.Range{From: min(covers.From, minute-60), To: minute})
	}
	if series.folded {
		if !f.IsZero() {
			c.overflow[series.Stat] = c.overflow[series.Stat].with(when.Range{From: minute - 60, To: minute})
		}
		return
	}
	last := c.last.At(series.ID)
	if last.active && minute-last.minute > 60 && stamp-last.stamp > lostAfter {
		if absent := c.absence(series, last.minute); absent.To >= minute {
			c.source.lossy = true
			c.count(series, when.Range{From: absent.From, To: minute - 60})
		}
	}
	*last = lastLine{stamp, minute, !f.IsZero()}
}

// absence returns the time after a key's line in which it had to print another.
func (c *lossCounter) absence(series *Series, minute int64) when.Range {
	covered := c.source.Minutes(Keyed).near(when.Range{From: minute - 60, To: minute})
	around := when.Range{From: minute - 60, To: minute + 60}
	if len(covered) == 0 || c.restarts.Overlaps(around) || c.overflow[series.Stat].Overlaps(around) {
		return when.Range{From: minute, To: minute}
	}
	return when.Range{From: minute, To: covered[len(covered)-1].To}
}

func (c *lossCounter) count(series *Series, absent when.Range) {
	if series.use == selected {
		c.missing += absent.Clip(c.span).Seconds() / 60
	}
}

// finish judges the keys that never came back. It returns how many selected ones
// ended in the span for no known reason.
func (c *lossCounter) finish() (ended int64) {
	absences := make(map[*Series]when.Range)
	together := make(map[int64]int)
	for id, last := range c.last {
		// A copy of a live log may end in the middle of its last minute.
		if absent := c.absence(c.series[id], last.minute); last.active && absent.Seconds() > 60 {
			absences[c.series[id]] = absent
			if together[last.minute]++; together[last.minute] >= massLoss && !c.source.Engine {
				c.source.lossy = true
			}
		}
	}
	for series, absent := range absences {
		if c.source.lossy {
			c.count(series, absent)
		} else if series.use == selected && !c.source.Engine && !absent.Clip(c.span).Empty() {
			ended++
		}
	}
	return ended
}

// checkLoss shows a row to its source's lossCounter, and notes what went to (other).
func (p *pass) checkLoss(c *cursor, series *Series, f *logline.Figures, at *placement) {
	source := c.stretch.source
	if stat := series.Stat; series.folded && at.used && source.Selected && !f.IsZero() && within(f.Window, at.covers, p.span) {
		if !slices.Contains(p.tally.Overflowed, stat) {
			p.tally.Overflowed = append(p.tally.Overflowed, stat)
		}
		if series.use != selected && !slices.Contains(p.tally.Hidden, stat) && p.query.Filter.mayHold(stat, series.Key) {
			p.tally.Hidden = append(p.tally.Hidden, stat)
		}
	}
	// A header says how many rows it has, and each of Storm's metrics has a period of its own.
	if f.Window != logline.Minute || at.family != Keyed || c.report != nil || c.stretch.writer.storm || !at.used {
		return
	}
	if p.losses[source.ID] == nil {
		p.losses[source.ID] = &lossCounter{Log: p.Log, source: source, span: p.span, overflow: make(map[*Stat]Ranges)}
	}
	p.losses[source.ID].add(series, f, c.instant, at.covers)
}

func (p *pass) countLosses() {
	for _, s := range p.Sources {
		for _, r := range s.short {
			window := segment{shape: r.shape, report: r, covers: r.covers()}
			if within(r.shape.window, window.covers, p.span) && p.takes(r, nil) && p.uses(r.writer.stretches[0], &window, nil) {
				p.tally.Short = append(p.tally.Short, Short{s, r.stamp.Instant(), r.missing, r.rows})
			}
		}
	}
	for _, c := range p.losses {
		if c == nil {
			continue
		}
		if ended := c.finish(); c.source.Selected {
			p.tally.Ended += ended
			if c.missing > 0 {
				p.tally.Lost = append(p.tally.Lost, Loss{c.source, c.missing})
			}
		}
	}
}
