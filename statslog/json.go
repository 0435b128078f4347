package statslog

import (
	"iter"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsset"
)

// printJSON prints one object per row.
func printJSON(out *output, r *statsset.Report, stat *statsset.Stat, rows iter.Seq[statsset.Row], histograms bool) {
	head := r.End.AppendFormat([]byte(`{"time":"`), time.RFC3339Nano)
	head = r.Start.AppendFormat(append(head, `","start":"`...), time.RFC3339Nano)
	head = rowjson.AppendString(append(head, `","window":`...), strings.TrimPrefix(r.Window.String(), "last_"))
	head = rowjson.AppendFloat(append(head, `,"seconds":`...), r.Elapsed.Seconds())
	if r.Partial {
		head = append(head, `,"partial":true`...)
	}
	if len(r.Source) > 0 {
		head = rowjson.AppendMap(append(head, `,"source":`...), r.Source)
	}
	head = rowjson.AppendString(append(head, `,"stat":`...), stat.Name)
	head = rowjson.AppendString(append(head, `,"kind":`...), stat.Kind.String())
	if stat.Options.Unit != "" {
		head = rowjson.AppendString(append(head, `,"unit":`...), stat.Options.Unit)
	}
	head = append(head, ',')

	for row := range rows {
		line := append(rowjson.AppendKey(append(out.buf, head...), stat.Options.Labels, row.Key), ',')
		if stat.Kind == statsset.KindGauge {
			line = rowjson.AppendLevel(line, row.Summary)
		} else {
			line = rowjson.AppendFigures(line, row.Summary)
		}
		if histograms {
			line = rowjson.AppendHistogram(line, row.Summary)
		}
		out.endLine(append(line, '}'))
	}
}
