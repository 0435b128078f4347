package statslog

import (
	"iter"
	"strings"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsset"
)

// printJSON prints one object per row.
func printJSON(out *output, r *statsset.Report, stat *statsset.Stat, rows iter.Seq[statsset.Row], histograms bool) {
	window := rowjson.Window{Time: r.End, Start: r.Start, Name: windowMember(r), Seconds: r.Elapsed.Seconds(), Partial: r.Partial}
	head := window.Append([]byte{'{'}, r.Source, true)
	head = rowjson.AppendString(append(head, `,"stat":`...), stat.Name)
	head = rowjson.AppendString(append(head, `,"kind":`...), stat.Kind.String())
	if stat.Options.Unit != "" {
		head = rowjson.AppendString(append(head, `,"unit":`...), stat.Options.Unit)
	}
	head = append(head, ',')

	for row := range rows {
		line := rowjson.AppendRow(append(out.buf, head...), stat.Options.Labels, row.Key, stat.Kind == statsset.KindGauge, row.Summary)
		if histograms {
			line = rowjson.AppendHistogram(line, row.Summary)
		}
		out.endLine(append(line, '}'))
	}
}

// windowMember returns a subscription's window as "minute", "period", "hour" or "day".
func windowMember(r *statsset.Report) string { return strings.TrimPrefix(r.Window.String(), "last_") }
