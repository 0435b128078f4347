package logindex

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// standIn is an hour or a day whose lines are used in place of the finer ones in it.
type standIn struct {
	when.Range
	window logline.Window
	// ran is how many seconds of it the engine ran.
	ran     int64
	partial bool
	// end is that of its hour or day on the clock.
	end     int64
	writers []*writer
}

// UseWholeWindows makes later passes take the lines of an hour or a day within span, where
// they cover more of it than the finer lines do. That suits a question that only adds up.
// RocketMQ's lines do not say how long it ran, and so are left as they are.
func (l *Log) UseWholeWindows(span when.Range) {
	for _, s := range l.Sources {
		if !s.Engine || l.query.Window != nil {
			continue
		}
		steps := s.steps()
		for _, window := range []logline.Window{logline.Hour, logline.Day} {
			var short Ranges
			for _, r := range s.short {
				if l.takes(r, nil) && s.standInFor(r.shape.window, r.covers(), nil) == nil && r.shape.window < window {
					short = append(short, r.covers())
				}
			}
			whole := l.Covered(s, Keyed).without(Union(short))
			for _, in := range s.longWindows(window) {
				// Without headers, a pause or a step of the clock may seem to leave minutes out. So
				// a line with SPAN then stands in only for those that rolled away.
				slack := int64(30)
				if in.partial && !s.declared {
					if slack = LongestMinute; in.From >= s.Running(Keyed).Bounds().From {
						continue
					}
				}
				missing := min(in.ran, in.Seconds()) - whole.Seconds(in.Range)
				if span.Holds(in.Range) && missing > slack && !steps.Overlaps(in.Range) && !l.straddles(s, in.From) && !l.straddles(s, in.To) {
					s.standIns = append(s.standIns, in)
				}
			}
		}
	}
}

// steps returns the times over which a source's clock was stepped. The minutes of an hour
// there may have stamps outside it.
func (s *Source) steps() Ranges {
	var steps []when.Range
	for _, r := range s.stretches {
		if r.before != nil && r.writer.run == "" {
			steps = append(steps, when.Range{From: r.instant(r.first) - 60, To: r.before.instant(r.before.last)})
		}
	}
	for _, w := range s.writers {
		var last *report
		for _, r := range w.reports {
			if r.shape.window > logline.Period {
				continue
			}
			if last != nil && r.seq > last.seq && r.to < last.to {
				steps = append(steps, when.Range{From: r.covers().From, To: last.covers().To})
			}
			if last = r; r.from/1e9 < r.covers().From {
				steps = append(steps, when.Range{From: r.from/1e9 - 1, To: r.covers().To})
			}
		}
	}
	return Union(steps)
}

// straddles reports whether a minute or a period in use lies on both sides of an instant, as
// after a pause. Nothing shows how much of it each hour has.
func (l *Log) straddles(s *Source, instant int64) bool {
	holds := func(r when.Range) bool { return r.From < instant-roundingSeconds && instant+roundingSeconds < r.To }
	return slices.ContainsFunc(s.paused, holds) || slices.ContainsFunc(s.stretches, func(r *stretch) bool {
		return r.writer.period > 0 && slices.ContainsFunc(r.segments, func(p segment) bool { return p.report != nil && holds(p.covers) && l.takes(p.report, nil) })
	})
}

// longWindows returns a source's hours or days. The parts of one that restarts split count together.
func (s *Source) longWindows(window logline.Window) (found []standIn) {
	var parts []standIn
	for _, r := range s.stretches {
		for _, p := range r.segments {
			if p.family != Keyed || p.shape.window != window || p.report != nil && p.report.missing > 0 {
				continue
			}
			part := standIn{Range: p.covers, window: window, ran: p.covers.Seconds(), partial: p.shape.partial, writers: []*writer{r.writer}}
			stamp := p.last
			if p.report != nil {
				stamp = p.report.stamp
			}
			wall := part.To + r.offset(stamp)
			if part.end = part.To + floor(wall-1, window.Seconds()) + window.Seconds() - wall; part.partial {
				part.ran = int64(p.shape.span)
			}
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b standIn) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(b.ran, a.ran)) })
	for i, part := range parts {
		n := len(found)
		if n == 0 || part.end != found[n-1].end {
			found = append(found, part)
			continue
		}
		last := &found[n-1]
		if last.From, last.To = min(last.From, part.From), part.To; part.To != parts[i-1].To {
			last.ran += part.ran
		}
		if !slices.Contains(last.writers, part.writers[0]) {
			last.writers = append(last.writers, part.writers[0])
		}
	}
	return found
}

// standInFor returns the longest stand-in around a window, if it has the stat.
func (s *Source) standInFor(window logline.Window, covers when.Range, stat *Stat) *standIn {
	for i := range slices.Backward(s.standIns) {
		in := &s.standIns[i]
		// A brief minute before a close reaches a second past its stamp.
		if in.window >= window && in.From < covers.To && covers.To <= min(in.To+1, in.end) &&
			(stat == nil || slices.ContainsFunc(in.writers, func(w *writer) bool { return w.stats[stat] != nil })) {
			return in
		}
	}
	return nil
}
