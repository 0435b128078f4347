package modeltest

import (
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// report is what the engine must say about one window. It shares nothing with
// the model, so it stays true.
type report struct {
	name            statsitem.Window
	start, end      time.Time
	elapsed, length time.Duration
	closing         bool
	restored        bool // it may leave out the sets and keys that have no rows
	stats           []stat
}

func (r report) partial() bool { return r.length > 0 && (r.elapsed-r.length).Abs() > time.Second }

type stat struct {
	declaration
	total row
	rows  []row    // sorted by key
	keys  []string // without the folded rows
}

func trails(name statsitem.Window) bool {
	return name >= statsitem.TrailingMinute && name <= statsitem.TrailingDay
}

// trailingSlots returns the slots of a trailing window, oldest first. After a
// pause or a step the engine may reach further back than the window's length.
func (r *run) trailingSlots(name statsitem.Window) []*window {
	slots, n := r.rings[ringOf[name]].slots, len(r.history(r.sets[0], name))
	if least := r.leastTrailing(name); n < least || n > len(slots) {
		r.failf("%v has %d slots, want %d to %d", name, n, least, len(slots))
	}
	return slots[len(slots)-n:]
}

func (r *run) readView(name statsitem.Window) view {
	if !trails(name) {
		return r.view(name)
	}
	v := view{name: name, window: newWindow(r.now)}
	for i, slot := range r.trailingSlots(name) {
		if v.extend(slot); i == 0 {
			v.start = slot.start
		}
	}
	return v
}

func (r *run) expect(v view) report {
	want := report{name: v.name, start: v.start, end: v.end, elapsed: v.elapsed, length: v.length, closing: v.closing}
	if v.start.After(v.end) { // the clock has stepped back
		want.start = v.end.Add(-v.elapsed)
	}
	long := v.before != nil && (v.name == statsitem.LastHour || v.name == statsitem.LastDay)
	for _, s := range r.sets {
		switch {
		case s.kind != statsset.KindGauge:
			want.stats = append(want.stats, r.expectFigures(s, v))
		case !long:
			want.stats = append(want.stats, r.expectLevels(s, v))
		}
	}
	return want
}

func (r *run) expectFigures(s *set, v view) stat {
	spread := !trails(v.name) && v.name != statsitem.SinceTick
	want := stat{declaration: s.declaration, keys: s.sortedKeys()}
	want.total = v.rows[rowID{s.name, totalKey}].expect(s.declaration, v.elapsed, spread, true)
	for _, text := range s.rowKeys() {
		id, overflow := rowID{s.name, text}, isFolded(text)
		f := v.rows[id]
		if f.empty() && (v.before == nil && overflow || v.before != nil && v.before.rows[id].empty()) {
			continue
		}
		row := f.expect(s.declaration, v.elapsed, spread, overflow)
		if row.key = text; f.empty() && v.before != nil {
			row.optional = v.name == statsitem.LastMinute && r.firstMinute
		}
		want.rows = append(want.rows, row)
	}
	return want
}

func (r *run) expectLevels(s *set, v view) stat {
	want := stat{declaration: s.declaration, keys: s.sortedKeys()}
	var across figures
	for _, text := range s.rowKeys() {
		k, l := s.row(text), v.rows[rowID{s.name, text}].levels
		level, fraction := k.level, k.fraction
		if l.known {
			level, fraction = l.last, l.fraction
		}
		age := k.idle(r.age)
		if v.name == statsitem.Period { // it may give the age as of the latest tick
			age.lo = k.idle(r.tickAge).lo
		}
		row := l.expect(level, fraction, age)
		row.key = text
		want.rows = append(want.rows, row)
		across = across.plus(figures{times: 1, values: []float64{level}})
	}
	want.total = across.expect(declaration{kind: statsset.KindDistribution}, 0, true, true)
	return want
}
