package statslog

import (
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// A gauge's keys never expire by default, so a flood of them would print for good. If more than
// manyResting have not been written for restingAfter, all but the largest few are folded.
const (
	restingAfter = time.Hour
	manyResting  = 1000
	namedResting = 100
)

// gaugeLines makes a gauge's lines. A gauge is in every minute's report but only in every
// fifth minute's lines, so this remembers what happened since the last ones.
type gaugeLines struct {
	ranges bool // the consumer prints a gauge's range
	peaks  bool // and a last line for a key that was retired
	stats  map[string]*gaugeMemory
}

type gaugeMemory struct {
	// These are sorted by key. Carried has the minutes since the last lines as one.
	carried, retired []statsset.Row
	zeros            []string // the keys whose last line was 0
	printed          time.Time
}

func (g *gaugeLines) memory(stat string) *gaugeMemory {
	if g.stats == nil {
		g.stats = map[string]*gaugeMemory{}
	}
	if g.stats[stat] == nil {
		g.stats[stat] = new(gaugeMemory)
	}
	return g.stats[stat]
}

// carry keeps the ranges of a minute that is not printed. A key that the minute lacks stays,
// since it may be back by the next lines.
func (g *gaugeLines) carry(gauge *statsset.Stat) {
	if !g.ranges {
		return
	}
	m := g.memory(gauge.Name)
	if m.carried = joinRows(joinRows(m.carried, gauge.Retired, true), gauge.Rows, true); g.peaks {
		m.retired = joinRows(m.retired, gauge.Retired, true)
	}
}

// lines returns the gauge with the rows to print, whose ranges reach back to its last lines.
func (g *gaugeLines) lines(r *statsset.Report, gauge *statsset.Stat, printIdle bool) *statsset.Stat {
	m, out := g.memory(gauge.Name), *gauge
	if g.ranges {
		earlier := joinRows(m.carried, gauge.Retired, true)
		if g.peaks {
			out.Rows = joinRows(joinRows(m.retired, gauge.Retired, true), out.Rows, true)
		}
		out.Rows = joinRows(earlier, out.Rows, false)
	}
	m.carried, m.retired = nil, nil
	// Keys that expire go quiet by themselves.
	if !printIdle && gauge.Options.IdleAfter <= 0 && (r.Window == statsitem.LastMinute || r.Window == statsitem.Period) {
		out.Rows = m.withoutQuietZeros(out.Rows, r.End)
		out.Rows = foldResting(out)
	}
	return &out
}

// withoutQuietZeros leaves out the keys that have printed 0 and not been written since.
func (m *gaugeMemory) withoutQuietZeros(all []statsset.Row, now time.Time) (rows []statsset.Row) {
	before, since := m.zeros, now.Sub(m.printed)-time.Second // ages are in whole seconds
	m.zeros, m.printed = nil, now
	for i, row := range all {
		quiet := false
		if row.Value() == 0 {
			m.zeros = append(m.zeros, row.Key)
			_, printed := slices.BinarySearch(before, row.Key)
			quiet = printed && row.Age() >= max(since, time.Second)
		}
		if quiet && rows == nil {
			rows = append(make([]statsset.Row, 0, i), all[:i]...)
		} else if !quiet && rows != nil {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return all
	}
	return rows
}

func foldResting(gauge statsset.Stat) []statsset.Row {
	all, resting := gauge.Rows, []statsset.Row(nil)
	for _, row := range all {
		if row.Age() >= restingAfter {
			resting = append(resting, row)
		}
	}
	if len(resting) <= manyResting {
		return all
	}
	gauge.Rows = resting
	rows := slices.Concat(toprows.Fold(&gauge, namedResting), slices.DeleteFunc(slices.Clone(all), func(row statsset.Row) bool { return row.Age() >= restingAfter }))
	slices.SortFunc(rows, func(a, b statsset.Row) int { return strings.Compare(a.Key, b.Key) })
	merged := rows[:1]
	for _, row := range rows[1:] {
		if last := &merged[len(merged)-1]; last.Key == row.Key { // a folded row that the set has too
			last.Summary = gauge.Merge(last.Summary, row.Summary)
		} else {
			merged = append(merged, row)
		}
	}
	return merged
}

// joinRows returns the later rows of a gauge, with ranges that cover those of the same keys in
// earlier. With all, it has the other earlier keys too. It changes neither list.
func joinRows(earlier, later []statsset.Row, all bool) []statsset.Row {
	if len(earlier) == 0 {
		return later
	}
	rows := make([]statsset.Row, 0, max(len(earlier), len(later)))
	for _, row := range later {
		for ; len(earlier) > 0 && earlier[0].Key <= row.Key; earlier = earlier[1:] {
			if earlier[0].Key == row.Key {
				row.Summary = earlier[0].Append(row.Summary)
			} else if all {
				rows = append(rows, earlier[0])
			}
		}
		rows = append(rows, row)
	}
	if all {
		rows = append(rows, earlier...)
	}
	return rows
}
