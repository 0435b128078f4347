package statslog

import (
	"slices"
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
	if m.carried = toprows.Append(toprows.Append(m.carried, gauge.Retired, true), gauge.Rows, true); g.peaks {
		m.retired = toprows.Append(m.retired, gauge.Retired, true)
	}
}

// lines returns the gauge with the rows to print, whose ranges reach back to its last lines.
func (g *gaugeLines) lines(r *statsset.Report, gauge *statsset.Stat, printIdle bool) *statsset.Stat {
	m, out := g.memory(gauge.Name), *gauge
	if g.ranges {
		earlier := toprows.Append(m.carried, gauge.Retired, true)
		if g.peaks {
			out.Rows = toprows.Append(toprows.Append(m.retired, gauge.Retired, true), out.Rows, true)
		}
		out.Rows = toprows.Append(earlier, out.Rows, false)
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
	all, rests := gauge.Rows, func(row statsset.Row) bool { return row.Age() >= restingAfter }
	gauge.Rows = nil
	for _, row := range all {
		if rests(row) {
			gauge.Rows = append(gauge.Rows, row)
		}
	}
	if len(gauge.Rows) <= manyResting {
		return all
	}
	// The set's own folded rows may be among those that do not rest.
	return toprows.Join(toprows.Fold(&gauge, namedResting), slices.DeleteFunc(slices.Clone(all), rests), gauge.Merge, true)
}
