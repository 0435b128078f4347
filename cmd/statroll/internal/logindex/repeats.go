package logindex

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// maxPerStamp bounds the rows of one series under one stamp that are compared with
// each other. Any further ones count without a check.
const maxPerStamp = 256

// pendingRow is a row under the stamp in hand.
type pendingRow struct {
	Record
	stretch *stretch
	report  *report
	// copiedBy is the last stretch that was found to repeat it.
	copiedBy *stretch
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
func (s *stampRows) add(c *cursor, series *Series, f *logline.Figures) *pendingRow {
	earlier, depth := s.latest[series.ID], int32(0)
	if earlier > 0 {
		if depth = s.rows[earlier-1].depth + 1; depth >= maxPerStamp {
			return nil
		}
	}
	s.rows = slices.Grow(s.rows, 1)[:len(s.rows)+1]
	s.latest[series.ID] = int32(len(s.rows))
	h := &s.rows[len(s.rows)-1]
	h.Series, h.Figures, h.stretch, h.report, h.copiedBy, h.earlier, h.depth = series, *f, c.stretch, c.report, nil, earlier, depth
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

// repeats reports whether a row only says again what a held one does. If it is
// the fuller of the two, it takes the held one's place.
func (l *Log) repeats(rows *stampRows, c *cursor, series *Series, f *logline.Figures) (found bool) {
	rows.each(series, func(h *pendingRow) bool {
		declared := h.report != nil && c.report != nil
		if !sameWindow(&h.Figures, f) || h.stretch != c.stretch && l.conflicts[pair(h.stretch, c.stretch)] || !declared && h.stretch.ranBeside(c.stretch, c.stamp, f) {
			return true
		}
		switch form := shapeOf(f); {
		case declared && (h.report.sharesWithAnotherRun() || c.report.sharesWithAnotherRun()):
			found = h.stretch.file.input != c.stretch.file.input && h.copiedBy != c.stretch && sameFigures(&h.Figures, f)
		case declared && h.report.writer.of == c.report.writer.of:
			found = h.report.to == c.report.to && (f.Kind == logline.Gauge || h.report.from == c.report.from) &&
				(f.Kind != logline.Gauge && h.report.seq == c.report.seq || h.stretch.writer != c.stretch.writer && sameFigures(&h.Figures, f))
		case declared && !h.report.replayed && !c.report.replayed:
		case form.subSecond(), form.window == logline.Hour && c.stretch.first.Dated && !c.stretch.file.hasMinutes && l.comesTwice(c.stretch.source, c.stamp.Wall):
			// One stretch may have several of these, and a copy repeats each once.
			found = h.stretch != c.stretch && h.copiedBy != c.stretch && sameFigures(&h.Figures, f)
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
			h.copiedBy = c.stretch
			// JSON has figures that a text line lacks, or only implies.
			if f.Has&^h.Has&(logline.HasTimes|logline.HasSum|logline.HasAge|logline.HasMin|logline.HasBins) != 0 {
				h.Figures = *f
			}
		}
		return !found
	})
	return found
}

// ranBeside reports whether the rows that two stretches have under a stamp are of different
// processes, by their ids or by their zones. A process may print an hour that ended before it began.
func (r *stretch) ranBeside(other *stretch, stamp logline.Stamp, f *logline.Figures) bool {
	differ := r.process != other.process && r.process != "" && other.process != "" ||
		r.file.input == other.file.input && r.first.Zoned && other.first.Zoned && r.first.Offset != other.first.Offset
	return differ && (f.Window <= logline.Period || max(r.main.instant(r.main.first), other.main.instant(other.main.first)) < other.instant(stamp))
}

func size(f *logline.Figures) float64 {
	if f.Has&logline.HasSum != 0 {
		return math.Abs(f.Total())
	}
	return float64(f.Times)
}
