package statslog

import (
	"iter"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/toprows"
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

// statRows is a stat with the rows of it that print, in order.
type statRows struct {
	stat *statsset.Stat
	rows iter.Seq[statsset.Row]
}

// of returns the stats of r that print.
func (s *selection) of(r *statsset.Report) (stats []statRows) {
	for i := range r.Stats {
		switch stat := &r.Stats[i]; {
		case stat.Options.NoLines:
		case stat.Kind != statsset.KindGauge:
			rows := slices.Values(stat.Rows)
			if s.printIdle {
				rows = stat.AllRows()
			}
			if s.top > 0 {
				all := *stat
				all.Rows = slices.AppendSeq(make([]statsset.Row, 0, len(stat.Rows)), rows)
				rows = slices.Values(toprows.Fold(&all, s.top))
			}
			stats = append(stats, statRows{stat, rows})
		case printsGauges(r):
			stat = s.gauges.lines(r, stat, s.printIdle)
			stats = append(stats, statRows{stat, slices.Values(toprows.Largest(stat, s.top))})
		default:
			s.gauges.carry(stat)
		}
	}
	return stats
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
