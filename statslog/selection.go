package statslog

import (
	"iter"
	"slices"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// selection chooses the rows that a consumer prints. It is not safe for
// concurrent use.
type selection struct {
	printIdle bool
	top       int
	ranges    bool // the consumer prints a gauge's range

	// A gauge is in every minute's report and in every fifth minute's lines. So
	// carried has, by stat, the rows of the minutes since its last lines, as one.
	carried map[string][]statsset.Row
}

// of yields the stats of r that print, with their rows in order.
func (s *selection) of(r *statsset.Report) iter.Seq2[*statsset.Stat, iter.Seq[statsset.Row]] {
	return func(yield func(*statsset.Stat, iter.Seq[statsset.Row]) bool) {
		gauges := printsGauges(r)
		var earlier map[string][]statsset.Row
		if gauges && r.Window == statsitem.LastMinute {
			earlier, s.carried = s.carried, nil
		}
		for i := range r.Stats {
			stat := &r.Stats[i]
			if stat.Options.NoLines {
				continue
			}
			if stat.Kind == statsset.KindGauge && !gauges {
				s.carry(stat)
				continue
			}
			rows := slices.Values(stat.Rows)
			if s.printIdle {
				rows = stat.AllRows()
			}
			if s.top > 0 {
				rows = topRows(stat, rows, s.top)
			}
			if before := earlier[stat.Name]; before != nil {
				rows = widened(rows, before)
			}
			if !yield(stat, rows) {
				return
			}
		}
	}
}

// carry keeps the ranges of a gauge's minute that is not printed. A key that the
// minute lacks stays, since it may be back by the next lines.
func (s *selection) carry(gauge *statsset.Stat) {
	if !s.ranges || len(gauge.Rows) == 0 {
		return
	}
	before := s.carried[gauge.Name]
	rows := make([]statsset.Row, 0, max(len(before), len(gauge.Rows)))
	for row := range widened(slices.Values(gauge.Rows), before) {
		for ; len(before) > 0 && before[0].Key <= row.Key; before = before[1:] {
			if before[0].Key < row.Key {
				rows = append(rows, before[0])
			}
		}
		rows = append(rows, row)
	}
	if s.carried == nil {
		s.carried = map[string][]statsset.Row{}
	}
	s.carried[gauge.Name] = append(rows, before...)
}

// widened yields a gauge's rows, with ranges that cover those of the same keys in
// earlier. Both are sorted by key.
func widened(rows iter.Seq[statsset.Row], earlier []statsset.Row) iter.Seq[statsset.Row] {
	return func(yield func(statsset.Row) bool) {
		before := earlier
		for row := range rows {
			for len(before) > 0 && before[0].Key < row.Key {
				before = before[1:]
			}
			if len(before) > 0 && before[0].Key == row.Key {
				row.Summary = before[0].Append(row.Summary)
			}
			if !yield(row) {
				return
			}
		}
	}
}

// printsGauges looks for a five-minute mark anywhere within a minute's window,
// since missed ticks can make it long.
func printsGauges(r *statsset.Report) bool {
	return r.Window != statsitem.LastMinute || r.End.Truncate(5*time.Minute).After(r.Start) || endedByClose(r)
}

// endedByClose reports whether a minute is a run's last. Every other minute is
// stamped with a boundary, and a Close on a boundary leaves an empty one.
func endedByClose(minute *statsset.Report) bool {
	return minute.End.Second() != 0 || minute.End.Nanosecond() != 0 || minute.End.Equal(minute.Start)
}
