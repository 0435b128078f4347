// Package statslog prints reports as lines: RocketMQ's stats.log, JSON Lines and
// Storm's metrics lines. It also has the rolling [File] to put them in, and a
// consumer for a [log/slog.Logger].
//
// Lines come in a sorted order, and no name or key can split or forge one.
package statslog

import (
	"context"
	"io"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// Options sets up a [Consumer]. The zero value prints RocketMQ's lines, after
// a header for each report and declarations of their stats.
type Options struct {
	// PrintIdle prints a line of zeros for every idle key, as RocketMQ does.
	// Otherwise a key that goes quiet prints one such line and then nothing.
	PrintIdle bool
	// JSON prints each line as a JSON object.
	JSON bool
	// Histograms adds each distribution's histogram to its JSON lines, so that
	// quantiles can be merged across minutes and servers.
	Histograms bool
	// Peaks ends a gauge's line with MIN and MAX: its lowest and highest level
	// since its line before. JSON has them always.
	Peaks bool
	// Top, if positive, prints only this many keys of each stat in each window:
	// those with the largest sum, count of values or level. The others are folded as
	// in a full set, keeping the labels that have few values, or for a gauge left out.
	// A set declared with NoTotal prints whole, since its keys do not add up.
	Top int
	// RowsOnly leaves out the headers and declarations. The statroll command must then
	// do without the stats' units and labels, the zone, and which run wrote a line.
	RowsOnly bool
}

// Consumer returns a consumer for the manager's Subscribe that prints to w. It
// prints a gauge every five minutes and at Close, or in every report of a
// subscription with a period, and leaves out sets declared with NoLines.
//
// The consumer keeps each gauge's range from one line to the next, so make one
// for each subscription. It is safe for concurrent use, though a minute that comes
// out of order counts in another line's range. It gives w whole lines, no more at a
// time than a shared pipe keeps together, and never closes w. If a write fails, it asks
// the manager to let it go on from there later. If w has a Sync method, as a [File]
// has, it calls that after an hour's or a day's lines.
func Consumer(w io.Writer, opts Options) func(context.Context, *statsset.Report) error {
	out := &output{w: w}
	chosen := selection{printIdle: opts.PrintIdle, top: opts.Top, gauges: gaugeLines{ranges: opts.Peaks || opts.JSON, peaks: opts.Peaks}} // out's mutex guards it
	d, appendDeclaration := declarer{escape: keytext.Name, top: opts.Top}, appendTextDeclaration                                          // and these
	if opts.JSON {
		d.escape, appendDeclaration = keytext.ValidUTF8, appendJSONDeclaration
	}
	begun := false
	out.head = func() (lines []byte) {
		if !begun { // the first report says it all
			begun = true
			return nil
		}
		for _, members := range d.reopen() {
			lines = append(appendDeclaration(lines, d.end, members), '\n')
		}
		return lines
	}
	return func(_ context.Context, r *statsset.Report) error {
		return out.print(r, func() {
			stats := chosen.of(r)
			if !opts.RowsOnly {
				for _, members := range d.open(r, stats) {
					out.endLine(appendDeclaration(out.buf, r.End, members))
				}
			}
			for _, s := range stats {
				if rows := out.track(r, s.stat, s.rows); opts.JSON {
					printJSON(out, r, s.stat, rows, opts.Histograms)
				} else {
					printLines(out, r, s.stat, rows, opts.Peaks)
				}
			}
		})
	}
}
