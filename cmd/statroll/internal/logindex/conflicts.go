package logindex

import (
	"cmp"
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Lines without a header do not name their run. This file tells a copy of them from
// another log, by whether the two ever disagree.

func pair(a, b *stretch) [2]*stretch {
	if a, b = a.main, b.main; a.id > b.id {
		a, b = b, a
	}
	return [2]*stretch{a, b}
}

// findConflicts finds the stretches of a source that overlap and disagree. A copy never
// disagrees, so those are separate logs, or the two sides of a step of the
// clock, and their equal lines are all real.
func (l *Log) findConflicts() {
	l.conflicts, l.agreements = make(map[[2]*stretch]bool), make(map[[2]*stretch]bool)
	var overlapping cursors
	for _, s := range l.Sources {
		if slices.ContainsFunc(s.stretches, func(r *stretch) bool { return r.writer.run == "" }) {
			s.divided = l.findDivided(s)
			overlapping = append(overlapping, l.overlaps(s)...)
		}
	}
	if len(overlapping) == 0 {
		return
	}

	rows := l.newStampRows()
	l.merge(overlapping, func(c *cursor, series *Series, f *logline.Figures) {
		if f.Window == logline.Period {
			// A period may be about as long as its last part, and yet has other figures.
			s := shapeOf(f)
			touches := c.stretch.instants(f.Window, c.stamp, c.stamp, s.touches(s.covers(c.stamp.Wall), c.stamp.Wall))
			if c.stretch.isDivided(familyOf(series.Stat.Name, f.Kind), s, touches) {
				return
			}
		}
		if f.Window <= logline.Period && f.Kind != logline.Gauge {
			if h := rows.add(c, series, f); h != nil {
				h.Stamp = c.stamp.Wall
			}
		}
	}, func() {
		for i := range rows.rows {
			a := &rows.rows[i]
			for j := a.earlier; j > 0; j = rows.rows[j-1].earlier {
				switch b := &rows.rows[j-1]; {
				case a.stretch == b.stretch || a.report != nil && b.report != nil || l.conflicts[pair(a.stretch, b.stretch)]:
				case a.equals(b):
					l.agreements[pair(a.stretch, b.stretch)] = true
				case contradict(a, b) && !rows.share(a.Series, a.stretch, b.stretch):
					l.conflicts[pair(a.stretch, b.stretch)] = true
				}
			}
		}
		rows.reset()
	})
}

// contradict reports whether two minutes or periods of a series, with Stamp as a wall
// time, cannot be from one log.
func contradict(a, b *pendingRow) bool {
	// A host may log periods of several lengths, and minutes besides, to different files.
	if a.stretch.file != b.stretch.file && (a.Window == logline.Period || b.Window == logline.Period) && !sameWindow(&a.Figures, &b.Figures) {
		return false
	}
	inside := func(h *pendingRow) bool { return h.stretch.first.Wall < h.Stamp && h.Stamp < h.stretch.last.Wall }
	// A log may have a brief minute under the stamp of another, and be cut in two
	// between them.
	brief := shapeOf(&a.Figures).subSecond() || shapeOf(&b.Figures).subSecond()
	return !a.equals(b) && (!brief || inside(a) || inside(b))
}

// share reports whether two stretches have an equal row of a series.
func (s *stampRows) share(series *Series, a, b *stretch) (found bool) {
	s.each(series, func(x *pendingRow) bool {
		if x.stretch == a {
			s.each(series, func(y *pendingRow) bool {
				found = y.stretch == b && x.equals(y)
				return !found
			})
		}
		return !found
	})
	return found
}

// overlaps returns cursors over the extents of a source that share a stamp with
// another stretch.
func (l *Log) overlaps(s *Source) (found cursors) {
	span := func(r *stretch, first, last logline.Stamp) when.Range {
		return when.Range{From: r.instant(first) - 1, To: r.instant(last)}
	}
	var stretches []*stretch
	var spans, shared []when.Range
	for _, r := range s.stretches {
		if r.first.Dated && len(r.extents) > 0 {
			stretches, spans = append(stretches, r), append(spans, span(r, r.first, r.last))
		}
	}
	slices.SortFunc(spans, func(a, b when.Range) int { return cmp.Compare(a.From, b.From) })
	reached := int64(math.MinInt64)
	for _, r := range spans {
		shared = append(shared, when.Range{From: r.From, To: min(r.To, reached)})
		reached = max(reached, r.To)
	}
	twice := Union(shared)

	for _, r := range stretches {
		extents := slices.DeleteFunc(slices.Clone(r.extents), func(e extent) bool { return !twice.Overlaps(span(r, e.first, e.last)) })
		if len(extents) > 0 {
			found = append(found, &cursor{stretch: r, extents: extents})
		}
	}
	return found
}
