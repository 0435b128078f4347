package statslog

import (
	"cmp"
	"iter"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// printLines prints RocketMQ's lines. Scripts count their fields, so a new one
// can only go at the end.
func printLines(out *output, r *statsset.Report, stat *statsset.Stat, rows iter.Seq[statsset.Row]) {
	head := r.End.Format(time.DateTime) + " INFO - [" + keytext.Name(stat.Name) + "] ["
	middle, tail := "] Stats In "+windowName(r)+", ", ""
	if r.Partial {
		tail = " SPAN: " + wholeSeconds(r.Elapsed) + "s"
	}
	figures := appendSum
	switch {
	case stat.Kind == statsset.KindGauge:
		figures, middle, tail = appendLevel, "] Stats Every 5 Minutes, ", ""
		if r.Window != statsitem.LastMinute {
			middle = "] Stats Every " + windowName(r) + ", "
		}
	case stat.Kind == statsset.KindDistribution:
		figures = appendQuantiles
	case stat.Options.TimeUnit() != 0 && !stat.Options.SumLine:
		figures = appendTimes
	}
	for row := range rows {
		line := append(append(append(out.buf, head...), row.Key...), middle...)
		out.endLine(append(figures(line, row.Summary), tail...))
	}
}

func windowName(r *statsset.Report) string {
	switch r.Window {
	case statsitem.LastMinute:
		return "One Minute"
	case statsitem.LastHour:
		return "One Hour"
	case statsitem.LastDay:
		return "One Day"
	}
	return wholeSeconds(cmp.Or(r.Length, r.Elapsed)) + " Seconds"
}

func wholeSeconds(d time.Duration) string {
	return strconv.FormatInt(int64(d.Round(time.Second)/time.Second), 10)
}

func appendSum(line []byte, s statsitem.Summary) []byte {
	line = strconv.AppendInt(append(line, "SUM: "...), s.Sum(), 10)
	line = javanum.AppendFixed2(append(line, " TPS: "...), s.TPS())
	return javanum.AppendFixed2(append(line, " AVGPT: "...), s.Avg())
}

func appendTimes(line []byte, s statsitem.Summary) []byte {
	line = strconv.AppendInt(append(line, "TIMES: "...), s.Times(), 10)
	return javanum.AppendFixed2(append(line, " AVGRT: "...), s.Avg())
}

func appendQuantiles(line []byte, s statsitem.Summary) []byte {
	line = strconv.AppendInt(append(line, "TIMES: "...), s.Times(), 10)
	line = javanum.AppendSignificant(append(line, " AVGRT: "...), s.Avg())
	line = javanum.AppendSignificant(append(line, " P50: "...), s.Quantile(0.5))
	line = javanum.AppendSignificant(append(line, " P99: "...), s.Quantile(0.99))
	line = javanum.AppendSignificant(append(line, " P999: "...), s.Quantile(0.999))
	return javanum.AppendSignificant(append(line, " MAX: "...), s.Max())
}

func appendLevel(line []byte, s statsitem.Summary) []byte {
	if line = append(line, "Value: "...); s.Whole() {
		return strconv.AppendInt(line, s.Sum(), 10)
	}
	return javanum.AppendSignificant(line, s.Value())
}
