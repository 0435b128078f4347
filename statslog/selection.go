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
	gauges    gaugeLines
}

// of yields the stats of r that print, with their rows in order.
func (s *selection) of(r *statsset.Report) iter.Seq2[*statsset.Stat, iter.Seq[statsset.Row]] {
	return func(yield func(*statsset.Stat, iter.Seq[statsset.Row]) bool) {
		gauges := printsGauges(r)
		for i := range r.Stats {
			stat := &r.Stats[i]
			if stat.Options.NoLines {
				continue
			}
			if stat.Kind == statsset.KindGauge && !gauges {
				s.gauges.carry(stat)
				continue
			} else if stat.Kind == statsset.KindGauge {
				stat = s.gauges.lines(r, stat, s.printIdle)
			}
			rows := slices.Values(stat.Rows)
			if s.printIdle && stat.Kind != statsset.KindGauge {
				rows = stat.AllRows()
			}
			if s.top > 0 {
				rows = topRows(stat, rows, s.top)
			}
			if !yield(stat, rows) {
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
