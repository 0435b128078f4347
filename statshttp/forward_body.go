package statshttp

import (
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// body returns a report as one JSON object.
func (f *forwarder) body(r *statsset.Report) []byte {
	b := rowjson.AppendMap([]byte(`{"source":`), r.Source)
	b = rowjson.AppendString(append(b, `,"consumer":`...), f.opts.Name)
	b = rowjson.AppendString(append(b, `,"window":`...), strings.TrimPrefix(r.Window.String(), "last_"))
	b = r.Start.AppendFormat(append(b, `,"start":"`...), time.RFC3339Nano)
	b = r.End.AppendFormat(append(b, `","time":"`...), time.RFC3339Nano)
	b = rowjson.AppendFloat(append(b, `","seconds":`...), r.Elapsed.Seconds())
	b = strconv.AppendBool(append(b, `,"partial":`...), r.Partial)
	b = append(b, `,"stats":[`...)
	for i := range r.Stats {
		if i > 0 {
			b = append(b, ',')
		}
		b = f.appendStat(b, &r.Stats[i])
	}
	return append(b, "]}\n"...)
}

func (f *forwarder) appendStat(b []byte, stat *statsset.Stat) []byte {
	b = rowjson.AppendString(append(b, `{"stat":`...), stat.Name)
	b = rowjson.AppendString(append(b, `,"kind":`...), stat.Kind.String())
	if stat.Options.Unit != "" {
		b = rowjson.AppendString(append(b, `,"unit":`...), stat.Options.Unit)
	}
	if stat.Options.DisplayName != "" {
		b = rowjson.AppendString(append(b, `,"display_name":`...), stat.Options.DisplayName)
	}
	if stat.Options.Cluster {
		b = append(b, `,"cluster":true`...)
	}
	b = f.appendFigures(append(b, `,"total":{`...), stat.Total)
	b = append(b, `},"rows":[`...)
	for i, row := range stat.Rows {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(rowjson.AppendKey(append(b, '{'), stat.Options.Labels, row.Key), ',')
		if stat.Kind == statsset.KindGauge {
			b = rowjson.AppendLevel(b, row.Summary)
		} else {
			b = f.appendFigures(b, row.Summary)
		}
		b = append(b, '}')
	}
	return append(b, "]}"...)
}

func (f *forwarder) appendFigures(b []byte, s statsitem.Summary) []byte {
	b = rowjson.AppendFigures(b, s)
	if f.opts.Histograms {
		b = rowjson.AppendHistogram(b, s)
	}
	return b
}
