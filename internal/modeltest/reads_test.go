package modeltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// place says where a figure was seen. It is formatted only on a failure.
type place struct {
	output    string
	window    statsitem.Window
	stat, key string
}

func (p place) String() string {
	return fmt.Sprintf("%s of %v, %s [%s]", p.output, p.window, p.stat, p.key)
}

func (r *run) checkFields(at place, want map[string]bounds, got map[string]float64) {
	for name, b := range want {
		if v, ok := got[name]; !ok || !b.holds(v) {
			r.failf("%v: want %s within %v, got %v", at, name, b, got)
		}
	}
	if len(got) != len(want) {
		r.failf("%v: want the fields of %v, got %v", at, want, got)
	}
}

func (r *run) checkSummary(at place, d declaration, want row, got statsitem.Summary) {
	_, level := want.fields["value"]
	r.checkFields(at, want.fields, fieldsOf(got, level))
	if got.Whole() != want.whole || want.whole && float64(got.Sum()) != got.Value() {
		r.failf("%v: Whole is %v, with the sum %d", at, got.Whole(), got.Sum())
	}
	if units, decimals := got.Decimal(); d.kind == statsset.KindCounter && (units != want.units || decimals != d.Decimals) {
		r.failf("%v: want %d units, got %d with %d decimals", at, want.units, units, decimals)
	}

	var buckets []int64
	if below := 0; want.values != nil && d.Buckets != nil {
		for _, edge := range d.Buckets {
			buckets, below = append(buckets, int64(want.atMost(edge)-below)), want.atMost(edge)
		}
		buckets = append(buckets, int64(len(want.values)-below))
	}
	if !slices.Equal(buckets, got.Buckets()) {
		r.failf("%v: want the buckets %v, got %v", at, buckets, got.Buckets())
	}
	left := want.values
	for bin, count := range got.Histogram() {
		for range count {
			if len(left) == 0 || !around(left[0], 0.02*max(left[0], -left[0])).holds(bin) {
				r.failf("%v: the histogram has %v, where the values go on with %v", at, bin, left)
			}
			left = left[1:]
		}
	}
	if len(left) > 0 {
		r.failf("%v: the histogram lacks %v", at, left)
	}
}

// present checks an output's keys, and returns the rows that go with them.
func (r *run) present(at place, rows []row, keys []string) []row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(w row) bool { return w.optional && !slices.Contains(keys, w.key) })
	if !slices.EqualFunc(rows, keys, func(w row, key string) bool { return w.key == key }) {
		r.failf("%v: got the keys %q, want the rows %v", at, keys, rows)
	}
	return rows
}

func (r *run) checkReport(output string, want report, got *statsset.Report) {
	if got.Window != want.name || !got.Start.Equal(want.start) || !got.End.Equal(want.end) ||
		got.Elapsed != want.elapsed || got.Length != want.length || got.Partial != want.partial() {
		r.failf("%s: want the %v from %v to %v, which ran %v of %v\ngot the %v from %v to %v, which ran %v of %v, partial: %v", output,
			want.name, want.start, want.end, want.elapsed, want.length, got.Window, got.Start, got.End, got.Elapsed, got.Length, got.Partial)
	}
	stats := slices.DeleteFunc(slices.Clone(got.Stats), func(s statsset.Stat) bool { return isOwn(s.Name) })
	if !slices.EqualFunc(want.stats, stats, func(w stat, s statsset.Stat) bool { return w.name == s.Name && w.kind == s.Kind }) {
		r.failf("%s of %v: want %d stats, got %+v", output, want.name, len(want.stats), stats)
	}
	for i, s := range want.stats {
		at := place{output, want.name, s.name, totalKey}
		r.checkSummary(at, s.declaration, s.total, stats[i].Total)
		var keys []string
		for _, row := range stats[i].Rows {
			keys = append(keys, row.Key)
		}
		for j, row := range r.present(at, s.rows, keys) {
			at.key = row.key
			r.checkSummary(at, s.declaration, row, stats[i].Rows[j].Summary)
		}
		if all := slices.DeleteFunc(slices.Collect(stats[i].Keys), isFolded); !slices.Equal(s.keys, all) {
			r.failf("%v: Keys gives %q, want %q", at, all, s.keys)
		}
	}
}

func isOwn(stat string) bool     { return strings.HasPrefix(stat, "STATROLL_") }
func isOverflow(key string) bool { return key == statsset.OverflowKey }

func (r *run) checkDelivery(want report, got delivery) {
	r.saw[want.name.String()]++
	if want.name == statsitem.LastDay && want.length != day {
		r.saw["a day is not 24 hours"]++
	}
	if want.restored {
		want.stats = slices.DeleteFunc(slices.Clone(want.stats), func(s stat) bool {
			return len(s.rows) == 0 && got.report.Stat(s.name) == nil
		})
		for i, s := range want.stats {
			if shown := got.report.Stat(s.name); shown != nil {
				saved := slices.Collect(shown.Keys)
				want.stats[i].keys = slices.DeleteFunc(s.keys, func(key string) bool { return !slices.Contains(saved, key) })
			}
		}
	}
	r.checkReport("the report", want, got.report)
	r.checkLog(want, got)
	if len(r.trace)%16 == 0 {
		r.kept = append(r.kept, func() { r.checkReport("a report that was kept", want, got.report) })
	}
}

func (r *run) checkEverything() {
	for name := statsitem.SinceStart; name <= statsitem.LastDay; name++ {
		r.checkWindow(name)
	}
	r.checkScrape()
}

func (r *run) checkSomeWindow() {
	r.checkWindow(statsitem.Window(r.rand.IntN(int(statsitem.LastDay) + 1)))
}

// checkWindow reads a window in every way. Manager.Read tidies the engine's lists,
// so the reads that must do without that come first.
func (r *run) checkWindow(name statsitem.Window) {
	r.notef("read %v", name)
	want := r.expect(r.readView(name))
	for i, s := range r.sets {
		r.checkTable(s, name, want.stats[i])
	}
	got := r.m.Read(manager.Query{Window: name})
	r.checkReport("Manager.Read", want, got)
	r.kept = append(r.kept, func() { r.checkReport("a read that was kept", want, got) })
	for i, s := range r.sets {
		for _, row := range want.stats[i].rows {
			at := place{"Keys", name, s.name, row.key}
			if got, found := statstest.Key(r.m, s.name, name, row.key); found {
				r.checkSummary(at, s.declaration, row, got)
			} else if !row.optional {
				r.failf("%v: not found", at)
			}
		}
		if trails(name) && s.kind == statsset.KindGauge {
			r.checkLevelHistory(s, name)
		} else if trails(name) {
			r.checkHistory(s, name)
		}
		r.checkLosses(s)
	}
	r.checkPage(want, pick(r, want.stats...))
}

func (r *run) checkTable(s *set, name statsitem.Window, want stat) {
	if s.table.Len() != len(s.keys) {
		r.failf("%s has %d keys, want %q", s.name, s.table.Len(), s.sortedKeys())
	}
	r.checkSummary(place{"Total", name, s.name, totalKey}, s.declaration, want.total, s.table.Total(name))
	for _, row := range want.rows {
		if isFolded(row.key) {
			continue
		}
		labels := s.keys[row.key].labels
		got, _ := s.table.Read(name, labels...)
		r.checkSummary(place{"Table.Read", name, s.name, row.key}, s.declaration, row, got)
		switch h := s.handles[handleID(labels)].(type) {
		case *statsitem.Gauge:
			if got = h.Read(); name != statsitem.SinceStart {
				continue
			}
		case interface {
			Read(statsitem.Window) statsitem.Summary
		}:
			got = h.Read(name)
		default:
			continue
		}
		r.checkSummary(place{"a handle's Read", name, s.name, row.key}, s.declaration, row, got)
	}
}

func (r *run) history(s *set, name statsitem.Window, keys ...string) []statsset.Point {
	return statstest.History(r.m, s.name, manager.Query{Window: name}, keys...)
}

func (r *run) checkHistory(s *set, name statsitem.Window) {
	slots := r.trailingSlots(name)
	for _, text := range append(s.sortedKeys(), totalKey) {
		at, points := place{"History", name, s.name, text}, r.history(s, name, text)
		if text == totalKey {
			points = r.history(s, name)
		}
		if len(points) != len(slots) {
			r.failf("%v: %d points, want %d", at, len(points), len(slots))
		}
		for i, slot := range slots {
			if !points[i].End.Equal(slot.end) {
				r.failf("%v: point %d ends at %v, want %v", at, i, points[i].End, slot.end)
			}
			r.checkSummary(at, s.declaration, slot.rows[rowID{s.name, text}].expect(s.declaration, slot.elapsed, false, false), points[i].Summary)
		}
	}
}

// own returns one of the engine's own counts since start.
func (r *run) own(stat, key string) int64 {
	for _, row := range r.m.Read(manager.Query{Stats: []string{stat}}).Stats[0].Rows {
		if row.Key == key {
			return row.Sum()
		}
	}
	return 0
}

func (r *run) checkLosses(s *set) {
	// The engine's own keys expire too, and then count from zero again.
	check := func(stat, key string, want bounds) int64 {
		if r.sinceStart.elapsed > 25*time.Hour {
			want.lo = 0
		}
		got := r.own(stat, key)
		if !want.holds(float64(got)) {
			r.failf("%s [%s] is %d, want %v", stat, key, got, want)
		}
		return got
	}
	s.evicted = check("STATROLL_EVICTED", s.name, exactly(float64(s.evicted)))
	for _, cause := range []string{"full", "labels", "long_key", "not_finite", "dropped"} {
		s.refused[cause] = exactly(float64(check("STATROLL_OVERFLOW", s.name+"@"+cause, s.refused[cause])))
	}
}

// checkSumsNeverFall looks at the last digit, which the other checks leave to
// rounding: Prometheus takes any fall for a reset.
func (r *run) checkSumsNeverFall() {
	for _, s := range r.sets {
		if s.kind != statsset.KindDistribution || s.use != positive {
			continue
		}
		for _, text := range append(s.rowKeys(), totalKey) {
			got, _ := statstest.Key(r.m, s.name, statsitem.SinceStart, text)
			if text == totalKey {
				got = s.table.Total(statsitem.SinceStart)
			}
			if got.Value() < s.sums[text] {
				r.failf("the sum of %s [%s] fell from %v to %v", s.name, text, s.sums[text], got.Value())
			}
			s.sums[text] = got.Value()
		}
	}
}
