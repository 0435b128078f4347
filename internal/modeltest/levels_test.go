package modeltest

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// levels is what a gauge's key had in one window. Its extremes are bounds, since the 0 at
// which Item creates a key need not count once the key has been written.
type levels struct {
	known    bool
	min, max bounds
	last     float64
	fraction bool
}

func (k *key) levels() levels {
	l := levels{true, exactly(k.level), exactly(k.level), k.level, k.fraction}
	if !k.hasLevel {
		l.min.hi, l.max.lo = math.Inf(1), math.Inf(-1)
	}
	return l
}

func (l levels) then(later levels) levels {
	if !later.known {
		return l
	}
	if l.known {
		later.min = bounds{min(l.min.lo, later.min.lo), min(l.min.hi, later.min.hi)}
		later.max = bounds{max(l.max.lo, later.max.lo), max(l.max.hi, later.max.hi)}
	}
	return later
}

// beside adds another key's levels, as the history of a set's total does.
func (l levels) beside(other levels) levels {
	add := func(a, b bounds) bounds { return bounds{a.lo + b.lo, a.hi + b.hi} }
	return levels{l.known || other.known, add(l.min, other.min), add(l.max, other.max), l.last + other.last, l.fraction || other.fraction}
}

// expect returns the row of a key with this range.
func (l levels) expect(level float64, fraction bool, age bounds) row {
	r := row{whole: !fraction, levels: l, fields: map[string]bounds{"value": exactly(level), "age_seconds": age}}
	if l.known {
		r.fields["min"], r.fields["max"] = l.min, l.max
	}
	return r
}

// setLevel follows a write that left a gauge's key at a level.
func (r *run) setLevel(s *set, k *key, level float64, fraction, added bool) {
	k.level, k.fraction, k.added, k.hasLevel = level, fraction, added, true
	r.noteLevel(s, k)
}

func (r *run) noteLevel(s *set, k *key) {
	for _, w := range r.live() {
		w.add(rowID{s.name, printed(k.labels)}, figures{levels: k.levels()})
	}
}

// carryLevels gives the windows that have just begun the levels that the keys bring in.
func (r *run) carryLevels() {
	for _, s := range r.sets {
		for _, text := range s.rowKeys() {
			if s.kind == statsset.KindGauge {
				r.noteLevel(s, s.row(text))
			}
		}
	}
}

// departedKey stands for the keys that have left a gauge, in the slots that had ended by then.
const departedKey = "(departed)"

func (r *run) keepPast(s *set, text string) {
	for _, ring := range r.rings {
		for _, slot := range ring.slots {
			if l, id := slot.rows[rowID{s.name, text}].levels, (rowID{s.name, departedKey}); l.known && (!ring.open || slot != ring.back(0)) {
				slot.rows[id] = figures{levels: slot.rows[id].levels.beside(l)}
			}
		}
	}
}

// lineID is a gauge's key in the lines of one period, 0 being the minute.
type lineID struct {
	rowID
	period time.Duration
}

// keepRange leaves a retired key's range to its next line, should it be back by then.
func (r *run) keepRange(s *set, text string) {
	id := rowID{s.name, text}
	r.unprintedLevels[lineID{id, 0}] = r.unprintedLevels[lineID{id, 0}].then(r.view(statsitem.ThisMinute).rows[id].levels)
	for _, p := range r.periods {
		r.unprintedLevels[lineID{id, p.size}] = r.unprintedLevels[lineID{id, p.size}].then(p.current.rows[id].levels)
	}
}

// sinceLastLine returns a gauge's rows as their lines have them, with the range of the minutes
// before that printed none.
func (r *run) sinceLastLine(s stat, period time.Duration, prints bool) []row {
	rows := slices.Clone(s.rows)
	for i, w := range rows {
		id := lineID{rowID{s.name, w.key}, period}
		r.unprintedLevels[id] = r.unprintedLevels[id].then(w.levels)
		rows[i] = r.unprintedLevels[id].expect(w.fields["value"].lo, !w.whole, w.fields["age_seconds"])
		rows[i].key = w.key
	}
	if prints {
		maps.DeleteFunc(r.unprintedLevels, func(id lineID, _ levels) bool { return id.stat == s.name && id.period == period })
	}
	return rows
}

// mayRest reports whether a gauge's row may have no line, since its last was 0 too.
func (r *run) mayRest(s stat, period time.Duration, w row) bool {
	id, level := lineID{rowID{s.name, w.key}, period}, w.fields["value"].lo
	last, printed := r.lastLevels[id]
	r.lastLevels[id] = level
	return s.IdleAfter == never && printed && last == 0 && level == 0 && w.fields["age_seconds"].hi >= 1
}

func (r *run) checkLevelHistory(s *set, name statsitem.Window) {
	for _, text := range append(s.rowKeys(), totalKey) {
		at, points, keys := place{"History", name, s.name, text}, r.history(s, name, text), []string{text}
		if text == totalKey {
			points, keys = r.history(s, name), append(s.rowKeys(), departedKey)
		}
		for _, slot := range r.trailingSlots(name) {
			var l levels
			for _, key := range keys {
				l = l.beside(slot.rows[rowID{s.name, key}].levels)
			}
			if !l.known {
				continue
			}
			if len(points) == 0 || !points[0].End.Equal(slot.end) {
				r.failf("%v: want a point that ends at %v, got %v", at, slot.end, points)
			}
			want := l.expect(l.last, l.fraction, bounds{})
			for i := 0; text == totalKey && i < 3; i++ { // a sum of floats depends on the order of its terms
				field := []string{"value", "min", "max"}[i]
				want.fields[field] = want.fields[field].widen(1e-12)
			}
			r.checkSummary(at, s.declaration, want, points[0].Summary)
			points = points[1:]
			r.saw["a gauge has history"]++
		}
		if len(points) > 0 {
			r.failf("%v: points too many: %v", at, points)
		}
	}
}
