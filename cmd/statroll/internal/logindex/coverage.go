package logindex

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// level ranks windows in the order in which they are preferred: minutes at 0,
// then the others by length.
type level int64

// shape is all that, with the stamp, says what a row covers.
type shape struct {
	kind    logline.Kind
	window  logline.Window
	partial bool
	span    float64
	length  int64
}

func shapeOf(f *logline.Figures) shape {
	return shape{f.Kind, f.Window, f.Has&logline.HasSpan != 0, f.Span, f.Length}
}

// fits is *s == shapeOf(f), without building one for each line.
func (s *shape) fits(f *logline.Figures) bool {
	return s.kind == f.Kind && s.window == f.Window && s.partial == (f.Has&logline.HasSpan != 0) && s.span == f.Span && s.length == f.Length
}

func (s shape) level() level {
	if s.window == logline.Minute {
		return 0
	}
	return level(1 + s.window.Seconds() + s.length)
}

// seconds returns how long a period took, by what its line says.
func (s shape) seconds() float64 {
	if s.partial {
		return s.span
	}
	return float64(s.length)
}

// subSecond reports whether the writer ran for about a second at most. Only then
// can a line follow an equal one under the same stamp and be real.
func (s shape) subSecond() bool { return s.partial && s.span < 1.5 }

// covers returns the wall times of a window with this stamp.
func (s shape) covers(wall int64) when.Range {
	span := int64(math.Round(s.span))
	switch {
	case !s.partial && s.window == logline.Period:
		return when.Range{From: wall - max(1, s.length), To: wall}
	case !s.partial:
		// RocketMQ's timers run late by any amount, and early by a little.
		end := floor(wall+5, 60)
		return when.Range{From: end - s.window.Seconds(), To: end}
	case s.window >= logline.Hour:
		// SPAN adds up the writer's running time, which may lie anywhere in the window.
		return when.Range{From: min(floor(wall-1, s.window.Seconds()), wall-span), To: wall}
	case span == 0:
		// A close just after a tick: what it holds came after the stamp.
		return when.Range{From: wall, To: wall + 1}
	}
	// The stamp is cut to the second and the span is rounded, so a window that began
	// on a boundary may seem to begin a second before it.
	from := wall - span
	if span > 1 && ((from+1)%60 == 0 || span == s.length+1) {
		from++
	}
	return when.Range{From: from, To: wall}
}

// touches widens what a window covers to all that it may hold. Stamps are cut
// to the second, so a brief window may lie on either side of its own.
func (s shape) touches(covers when.Range, stamp int64) when.Range {
	if s.subSecond() {
		covers.To = stamp + 1
	}
	return covers
}

// segment is unbroken minutes of one family, or one longer window.
type segment struct {
	family      Family
	shape       shape
	first, last logline.Stamp
	walls       when.Range
	// endsCut says that the last line has SPAN. The next minute then cannot be merely late.
	endsCut bool
	// heartbeats counts a period's lines of that stat. Only they show that two brief
	// periods have one stamp and one span.
	heartbeats int
	// A header gives a segment its report, in place of stamps and walls.
	report *report
	// covers is set once the zones are known.
	covers when.Range
}

func (r *stretch) addCoverage(family Family, s shape, stamp logline.Stamp) {
	walls := s.touches(s.covers(stamp.Wall), stamp.Wall)
	if n := len(r.cut); s.partial && s.window <= logline.Period && (n == 0 || r.cut[n-1].walls != walls) {
		r.cut = append(r.cut, segment{shape: s, first: stamp, last: stamp, walls: walls})
	}
	if s.window != logline.Minute {
		if n := len(r.segments); n == 0 || r.segments[n-1].walls != walls || r.segments[n-1].shape != s || r.segments[n-1].family != family {
			r.segments = append(r.segments, segment{family: family, shape: s, first: stamp, last: stamp, walls: walls})
		}
		return
	}
	r.file.hasMinutes = r.file.hasMinutes || family == Keyed
	if i := r.openSegment[family]; i > 0 {
		p := &r.segments[i-1]
		late := !s.partial && !p.endsCut && stamp.Wall-p.last.Wall <= lateStamp
		if late || walls.From <= p.walls.To+1 || family == Gauges {
			p.last, p.endsCut, p.walls = stamp, s.partial, when.Range{From: min(p.walls.From, walls.From), To: max(p.walls.To, walls.To)}
			return
		}
	}
	r.segments = append(r.segments, segment{family: family, shape: s, first: stamp, last: stamp, walls: walls, endsCut: s.partial})
	r.openSegment[family] = len(r.segments)
}

// covers returns the instants that a segment's lines cover.
func (r *stretch) covers(p *segment) when.Range {
	if p.report != nil {
		return p.report.covers()
	}
	return r.instants(p.shape.window, p.first, p.last, p.walls)
}

// instants converts the wall times that lines from first to last cover.
func (r *stretch) instants(window logline.Window, first, last logline.Stamp, walls when.Range) when.Range {
	if window == logline.Day && r.source.zone != nil && (!first.Zoned || r.offset(logline.Stamp{Wall: first.Wall}) == int64(first.Offset)) {
		first = logline.Stamp{Wall: walls.From} // The day may be 23 or 25 hours long.
	}
	return when.Range{From: walls.From - r.offset(first), To: walls.To - r.offset(last)}
}

// buildCoverage works out what the lines of each source cover.
func (l *Log) buildCoverage() {
	l.Span = when.Range{From: math.MaxInt64, To: math.MinInt64}
	for _, s := range l.Sources {
		s.readRuns()
		s.inferRuns()
		s.joinLateStamps()
		s.divided = l.findDivided(s)
		for f := range s.coverage {
			s.coverage[f], s.inferred[f] = make(map[level]Ranges), make(map[level]Ranges)
		}
		var headless [logline.Day + 1]Ranges
		for _, r := range s.stretches {
			r.segments = slices.DeleteFunc(r.segments, func(p segment) bool { return p.report != nil && p.report.isAbsent() })
			for i := range r.segments {
				p := &r.segments[i]
				if l.cover(r, p); p.report == nil && len(s.short) > 0 {
					headless[p.shape.window] = append(headless[p.shape.window], p.covers)
				}
			}
		}
		// A search tool may put some of a report's rows before its header, where they count all the same.
		for window, ranges := range headless {
			ranges = Union(ranges)
			s.short = slices.DeleteFunc(s.short, func(r *report) bool {
				return ranges.Overlaps(r.covers()) && (int(r.shape.window) == window || window == 0 && r.shape.window == logline.Period)
			})
		}
		for family := range families {
			s.ran[family] = Union(s.ran[family])
			for _, levels := range []map[level]Ranges{s.coverage[family], s.inferred[family]} {
				for level, ranges := range levels {
					levels[level] = Union(ranges)
				}
			}
		}
	}
}

func (l *Log) cover(r *stretch, p *segment) {
	s, level := r.source, p.shape.level()
	if p.covers = r.covers(p); !r.isDivided(p.family, p.shape, p.covers) {
		s.coverage[p.family][level] = append(s.coverage[p.family][level], p.covers)
		if p.report == nil && (p.shape.window != logline.Period || !p.shape.partial) {
			s.inferred[p.family][level] = append(s.inferred[p.family][level], p.covers)
		}
	}
	covers := p.covers
	switch {
	case p.shape.window <= logline.Period:
		s.ran[p.family] = append(s.ran[p.family], covers)
		if p.report != nil && p.shape.window == logline.Minute && covers.Seconds() > LongestMinute && l.takes(p.report, nil) {
			s.paused = append(s.paused, covers)
		}
	// A partial hour or day reaches back to before the writer started, where the
	// minutes beside it say when that was.
	case p.shape.partial && l.query.Window == nil && (r.file.hasMinutes || p.report != nil && r.writer.of.fromStart && !p.report.replayed):
		covers.From = covers.To
	}
	l.Span = when.Range{From: min(l.Span.From, covers.From), To: max(l.Span.To, covers.To)}
}

// uses reports whether a dated window is the one to use for its stretch of time. Given a
// stat, it also chooses among the subscriptions that have it.
func (l *Log) uses(r *stretch, p *segment, stat *Stat) bool {
	s, touches, only := p.shape, p.covers, l.query.Window
	switch {
	case p.family == Gauges:
		return true
	case only != nil && s.window != *only, p.report != nil && stat != nil && !l.takes(p.report, stat):
		return false
	}
	if in := r.source.standInFor(s.window, touches, stat); in != nil && p.family == Keyed {
		return in.window == s.window
	}
	switch {
	case s.window == logline.Minute, r.writer.storm, only != nil && s.window != logline.Period:
		return true
	case r.isDivided(p.family, s, touches):
		return false
	// A step of the clock moves the stamps of minutes out of their hour. So beside
	// minutes, a partial or late hour may repeat them, unseen.
	case only == nil && r.file.hasMinutes && (s.partial || r.writer.engine && r.main != r):
		return false
	case p.report != nil && s.window > logline.Period && s.partial && r.writer.of.fromStart && !p.report.replayed:
		return false
	}
	others := r.source.coverage[p.family]
	if p.report != nil && s.window == logline.Period {
		others = r.source.inferred[p.family]
	}
	// A start or a close cuts a period short, which makes it pass for a finer window
	// than its neighbours. It only ever reaches into their ends.
	inner := when.Range{From: touches.From + roundingSeconds, To: touches.To - roundingSeconds}
	for finer, ranges := range others {
		switch {
		case finer >= s.level(), finer == 0 && only != nil:
		case s.window == logline.Period && !inner.Empty():
			if ranges.Overlaps(inner) {
				return false
			}
		case (s.window != logline.Period || finer == 0) && ranges.Overlaps(touches):
			return false
		}
	}
	return true
}

// roundingSeconds is how far two windows that follow each other may seem to overlap:
// a second for the end of one, and a second for the start of the other.
const roundingSeconds = 2

// Covered returns the time for which a source's lines of a family are used. A
// key with no line in it was quiet; outside it, nothing is known.
func (l *Log) Covered(s *Source, family Family) Ranges { return l.Counted(s, family, when.Always()) }

// Counted is Covered for the windows that a pass over span counts, and so is what to divide
// its sums by. It has all of a minute that ends in the span, and none of an hour that is left out.
func (l *Log) Counted(s *Source, family Family, span when.Range) Ranges {
	var used Ranges
	for _, r := range s.stretches {
		for i := range r.segments {
			p := &r.segments[i]
			covers := p.covers
			if p.report == nil && p.shape.window == logline.Minute { // It has any number of them.
				if covers.From < span.From {
					covers.From = max(covers.From, floor(span.From, 60))
				}
				if covers.To > span.To {
					covers.To = floor(span.To, 60)
				}
			}
			if p.family == family && within(p.shape.window, covers, span) && l.uses(r, p, nil) {
				used = append(used, covers)
			}
		}
	}
	used = Union(used)
	// A close in the first second of a window is given that second, in which nothing ran.
	for i, r := range used {
		if r.Seconds() > 1 && slices.ContainsFunc(s.endings, func(e ending) bool { return e.at == r.To-1 }) {
			used[i].To--
		}
	}
	return used
}

// CoveredByAny returns the time that at least one source covers.
func (l *Log) CoveredByAny(family Family) Ranges {
	var all Ranges
	for _, s := range l.Sources {
		all = append(all, l.Covered(s, family)...)
	}
	return Union(all)
}

// Has reports whether a source has stamped lines of a family.
func (s *Source) Has(family Family) bool { return len(s.coverage[family]) > 0 }

// Minutes returns the time for which a source has minute lines of a family.
func (s *Source) Minutes(family Family) Ranges { return s.coverage[family][0] }

// Fine is like Minutes, with the time that periods of a minute or less cover.
func (s *Source) Fine(family Family) Ranges {
	var fine []when.Range
	for length, ranges := range s.coverage[family] {
		if length <= (shape{window: logline.Period, length: 60}).level() {
			fine = append(fine, ranges...)
		}
	}
	return Union(fine)
}

// Running is like Minutes, with the time that periods of any length cover.
func (s *Source) Running(family Family) Ranges { return s.ran[family] }
