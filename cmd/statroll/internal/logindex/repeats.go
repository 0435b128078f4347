package logindex

import (
	"cmp"
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// maxPerStamp bounds the rows of one series under one stamp that are compared with
// each other. Any further ones count without a check.
const maxPerStamp = 256

// pendingRow is a row under the stamp in hand.
type pendingRow struct {
	Record
	run *run
	// copiedBy is the last run that was found to repeat it.
	copiedBy *run
	// earlier is the index, plus 1, of the series' previous row, and depth the
	// number of such rows.
	earlier, depth int32
}

// stampRows holds the rows that one source has under one stamp.
type stampRows struct {
	rows []pendingRow
	// latest holds by series ID the index, plus 1, of its last row.
	latest []int32
}

func (l *Log) newStampRows() *stampRows {
	return &stampRows{rows: make([]pendingRow, 0, len(l.series)), latest: make([]int32, len(l.series))}
}

// add stores a row and returns it, or nil if the series has too many.
func (s *stampRows) add(r *run, series *Series, f *logline.Figures) *pendingRow {
	earlier, depth := s.latest[series.ID], int32(0)
	if earlier > 0 {
		if depth = s.rows[earlier-1].depth + 1; depth >= maxPerStamp {
			return nil
		}
	}
	s.rows = slices.Grow(s.rows, 1)[:len(s.rows)+1]
	s.latest[series.ID] = int32(len(s.rows))
	h := &s.rows[len(s.rows)-1]
	h.Series, h.Figures, h.run, h.copiedBy, h.earlier, h.depth = series, *f, r, nil, earlier, depth
	return h
}

// needsCheck reports whether a further row of a series may be a repeat.
func (s *stampRows) needsCheck(series *Series) bool {
	i := s.latest[series.ID]
	return i > 0 && s.rows[i-1].depth+1 < maxPerStamp
}

// each visits the held rows of a series, the latest first, until visit is false.
func (s *stampRows) each(series *Series, visit func(*pendingRow) bool) {
	for i := s.latest[series.ID]; i > 0 && visit(&s.rows[i-1]); i = s.rows[i-1].earlier {
		continue
	}
}

func (s *stampRows) reset() {
	for i := range s.rows {
		s.latest[s.rows[i].Series.ID] = 0
	}
	s.rows = s.rows[:0]
}

// sameFigures compares what both rows have, since text rounds what JSON does not.
func sameFigures(a, b *logline.Figures) bool {
	both := a.Has & b.Has
	near := func(has logline.Field, x, y float64) bool {
		return both&has == 0 || math.Abs(x-y) <= 0.00501+1e-12*math.Abs(x)
	}
	return (both&(logline.HasSum|logline.HasWhole) == 0 || a.Sum == b.Sum && a.Nanos == b.Nanos) &&
		(both&logline.HasTimes == 0 || a.Times == b.Times) &&
		near(logline.HasAvg, a.Avg, b.Avg) && near(logline.HasValue, a.Value, b.Value) &&
		(a.Kind != logline.Rate || a.Has == b.Has && a.TPS == b.TPS)
}

// sameWindow reports whether two rows under one stamp cover the same time.
func sameWindow(a, b *logline.Figures) bool {
	x, y := shapeOf(a), shapeOf(b)
	if x.window != y.window || !sameLength(x, y) || (x.kind == logline.Gauge) != (y.kind == logline.Gauge) {
		return false
	}
	if (a.Has|b.Has)&logline.MayLackSpan != 0 {
		return true
	}
	if x.subSecond() != y.subSecond() {
		return false
	}
	// What is a whole period to one subscription is a partial one to another with a longer period.
	if x.window == logline.Period && x.partial != y.partial {
		return math.Abs(x.seconds()-y.seconds()) <= 1
	}
	// An hour that is printed again after a crash may have run for less.
	return x.window >= logline.Hour || x.partial == y.partial && math.Round(x.span) == math.Round(y.span)
}

// sameLength allows for text giving a period's usual length, and JSON the time from
// its start to its end. The span alone says how long a partial one is.
func sameLength(x, y shape) bool {
	return x.partial && y.partial || max(x.length-y.length, y.length-x.length) <= 1
}

func (h *pendingRow) equals(other *pendingRow) bool {
	return sameWindow(&h.Figures, &other.Figures) && sameFigures(&h.Figures, &other.Figures)
}

func pair(a, b *run) [2]*run {
	if a, b = a.main, b.main; a.id > b.id {
		a, b = b, a
	}
	return [2]*run{a, b}
}

// findConflicts finds the runs of a source that overlap and disagree. A copy never
// disagrees, so those are separate logs, or the two sides of a step of the
// clock, and their equal lines are all real.
func (l *Log) findConflicts() error {
	l.conflicts, l.agreements = make(map[[2]*run]bool), make(map[[2]*run]bool)
	var overlapping cursors
	for _, s := range l.Sources {
		s.divided = l.findDivided(s)
		overlapping = append(overlapping, l.overlaps(s)...)
	}
	if len(overlapping) == 0 {
		return nil
	}

	rows := l.newStampRows()
	return l.merge(overlapping, func(c *cursor, series *Series, f *logline.Figures) {
		if f.Window == logline.Period {
			// A period may be about as long as its last part, and yet has other figures.
			s := shapeOf(f)
			touches := l.instants(c.run, f.Window, c.stamp, c.stamp, s.touches(s.covers(c.stamp.Wall), c.stamp.Wall))
			if c.run.isDivided(FamilyOf(series.Stat.Name, f.Kind), s, touches) {
				return
			}
		}
		if f.Window <= logline.Period && f.Kind != logline.Gauge {
			if h := rows.add(c.run, series, f); h != nil {
				h.Stamp = c.stamp.Wall
			}
		}
	}, func() {
		for i := range rows.rows {
			a := &rows.rows[i]
			for j := a.earlier; j > 0; j = rows.rows[j-1].earlier {
				switch b := &rows.rows[j-1]; {
				case a.run == b.run || l.conflicts[pair(a.run, b.run)]:
				case a.equals(b):
					l.agreements[pair(a.run, b.run)] = true
				case contradict(a, b) && !rows.share(a.Series, a.run, b.run):
					l.conflicts[pair(a.run, b.run)] = true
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
	if a.run.file != b.run.file && (a.Window == logline.Period || b.Window == logline.Period) && !sameWindow(&a.Figures, &b.Figures) {
		return false
	}
	inside := func(h *pendingRow) bool { return h.run.first.Wall < h.Stamp && h.Stamp < h.run.last.Wall }
	// A log may have a brief minute under the stamp of another, and be cut in two
	// between them.
	brief := shapeOf(&a.Figures).subSecond() || shapeOf(&b.Figures).subSecond()
	return !a.equals(b) && (!brief || inside(a) || inside(b))
}

// share reports whether two runs have an equal row of a series.
func (s *stampRows) share(series *Series, a, b *run) (found bool) {
	s.each(series, func(x *pendingRow) bool {
		if x.run == a {
			s.each(series, func(y *pendingRow) bool {
				found = y.run == b && x.equals(y)
				return !found
			})
		}
		return !found
	})
	return found
}

// overlaps returns cursors over the extents of a source that share a stamp with
// another run.
func (l *Log) overlaps(s *Source) (found cursors) {
	span := func(r *run, first, last logline.Stamp) when.Range {
		return when.Range{From: first.Wall - l.offset(r, first) - 1, To: last.Wall - l.offset(r, last)}
	}
	var runs []*run
	var spans, shared []when.Range
	for _, r := range s.runs {
		if r.first.Dated && len(r.extents) > 0 {
			runs, spans = append(runs, r), append(spans, span(r, r.first, r.last))
		}
	}
	slices.SortFunc(spans, func(a, b when.Range) int { return cmp.Compare(a.From, b.From) })
	reached := int64(math.MinInt64)
	for _, r := range spans {
		shared = append(shared, when.Range{From: r.From, To: min(r.To, reached)})
		reached = max(reached, r.To)
	}
	twice := Union(shared)

	for _, r := range runs {
		extents := slices.DeleteFunc(slices.Clone(r.extents), func(e extent) bool { return !twice.Overlaps(span(r, e.first, e.last)) })
		if len(extents) > 0 {
			found = append(found, &cursor{run: r, extents: extents})
		}
	}
	return found
}

// repeats reports whether a row only says again what a held one does. If it is
// the fuller of the two, it takes the held one's place.
func (l *Log) repeats(rows *stampRows, c *cursor, series *Series, f *logline.Figures) (found bool) {
	rows.each(series, func(h *pendingRow) bool {
		if !sameWindow(&h.Figures, f) || h.run != c.run && l.conflicts[pair(h.run, c.run)] {
			return true
		}
		switch form := shapeOf(f); {
		case form.subSecond(), form.window == logline.Hour && c.run.first.Dated && !c.run.file.hasMinutes && l.comesTwice(c.run.source, c.stamp.Wall):
			// One run may have several of these, and a copy repeats each once.
			found = h.run != c.run && h.copiedBy != c.run && sameFigures(&h.Figures, f)
		case form.window >= logline.Hour:
			// An hour is printed again after a crash from a history that may lack the
			// last minute, so the larger of the two is the whole one.
			if found = true; !sameFigures(&h.Figures, f) {
				if size(f) > size(&h.Figures) {
					h.Figures = *f
				}
				return false
			}
		default:
			found = sameFigures(&h.Figures, f)
		}
		if found {
			h.copiedBy = c.run
			// JSON has figures that a text line lacks, or only implies.
			if f.Has&^h.Has&(logline.HasTimes|logline.HasSum|logline.HasAge|logline.HasMin|logline.HasBins) != 0 {
				h.Figures = *f
			}
		}
		return !found
	})
	return found
}

func size(f *logline.Figures) float64 {
	if f.Has&logline.HasSum != 0 {
		return math.Abs(f.Total())
	}
	return float64(f.Times)
}
