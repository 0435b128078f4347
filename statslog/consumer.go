// Package statslog prints reports as lines: RocketMQ's stats.log, JSON Lines and
// Storm's metrics lines. It also has the rolling [File] to put them in.
//
// Lines come in a sorted order, and no name or key can split or forge one.
package statslog

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Options sets up a [Consumer]. The zero value prints RocketMQ's lines.
type Options struct {
	// PrintIdle prints a line of zeros for every idle key, as RocketMQ does.
	// Otherwise a key that goes quiet prints one such line and then nothing.
	PrintIdle bool
	// JSON prints each line as a JSON object.
	JSON bool
	// Histograms adds each distribution's histogram to its JSON lines, so that
	// quantiles can be merged across minutes and servers.
	Histograms bool
}

// Consumer returns a consumer for the manager's Subscribe that prints to w. It
// prints a gauge every five minutes and at Close, or in every report of a
// subscription with a period, and leaves out sets declared with NoLines.
//
// The consumer is safe for concurrent use. It gives w whole lines, many at a
// time, returns the first error that w gave, and never closes w. If w has a
// Sync method, as a [File] has, it calls that after an hour's or a day's lines.
func Consumer(w io.Writer, opts Options) func(context.Context, *statsset.Report) error {
	out := &output{w: w}
	return func(_ context.Context, r *statsset.Report) error {
		err := out.print(func() {
			gauges := printsGauges(r)
			for i := range r.Stats {
				stat := &r.Stats[i]
				if stat.Options.NoLines || stat.Kind == statsset.KindGauge && !gauges {
					continue
				}
				if opts.JSON {
					printJSON(out, r, stat, opts.rows(stat), opts.Histograms)
				} else {
					printLines(out, r, stat, opts.rows(stat))
				}
			}
		})
		if r.Window == statsitem.LastHour || r.Window == statsitem.LastDay {
			err = cmp.Or(err, out.sync())
		}
		return err
	}
}

func (o Options) rows(stat *statsset.Stat) iter.Seq[statsset.Row] {
	if o.PrintIdle {
		return stat.AllRows()
	}
	return slices.Values(stat.Rows)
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
