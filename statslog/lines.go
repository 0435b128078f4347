package statslog

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/javanum"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// printLines prints RocketMQ's lines. Scripts count their fields, so a new one
// can only go at the end.
func printLines(out *output, r *statsset.Report, stat *statsset.Stat, rows iter.Seq[statsset.Row], peaks bool) {
	head := r.End.Format(time.DateTime) + " INFO - [" + keytext.Name(stat.Name) + "] ["
	middle, tail := "] Stats In "+windowName(r)+", ", ""
	if r.Partial {
		tail = " SPAN: " + wholeSeconds(r.Elapsed) + "s"
	}
	// RocketMQ's counters have two decimals, however small the figure.
	fraction, whole := javanum.AppendSignificant, stat.Kind == statsset.KindCounter && stat.Options.Decimals == 0
	if whole {
		fraction = javanum.AppendFixed2
	}
	f := figures{stat.Options.Decimals, fraction, stat.Options.Metadata[bridge.ImportedAs] != ""}
	appendFigures := f.appendSum
	switch {
	case stat.Kind == statsset.KindGauge:
		appendFigures, middle, tail = f.appendLevel, "] Stats Every 5 Minutes, ", ""
		if peaks {
			appendFigures = f.appendPeaks
		}
		if r.Window != statsitem.LastMinute {
			middle = "] Stats Every " + windowName(r) + ", "
		}
	case stat.Kind == statsset.KindDistribution:
		appendFigures = f.appendQuantiles
	case stat.Options.TimeUnit() != 0 && !stat.Options.SumLine:
		appendFigures = f.appendTimes
	case whole:
		appendFigures = f.appendWholeSum
	}
	for row := range rows {
		line := append(append(append(out.buf, head...), row.Key...), middle...)
		out.endLine(append(appendFigures(line, row.Summary), tail...))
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

// figures prints the end of one stat's lines.
type figures struct {
	decimals int // a counter's; an idle key's summary does not know them
	fraction func([]byte, float64) []byte
	imported bool
}

func (f *figures) appendSum(line []byte, s statsitem.Summary) []byte {
	line = appendCount(append(line, "SUM: "...), s, f.decimals)
	if f.imported && f.decimals > 0 { // any such counter may have fractions, and few do
		line = bytes.TrimSuffix(bytes.TrimRight(line, "0"), []byte("."))
	}
	line = f.fraction(append(line, " TPS: "...), s.TPS())
	return f.fraction(append(line, " AVGPT: "...), s.Avg())
}

// appendWholeSum is appendSum for the most common line, with fewer steps.
func (f *figures) appendWholeSum(line []byte, s statsitem.Summary) []byte {
	if !s.Whole() || s.Times() <= 0 || s.Elapsed() <= 0 {
		return f.appendSum(line, s)
	}
	sum, _ := s.Decimal()
	tps, avg := float64(sum)*1000/(float64(s.Elapsed())/float64(time.Millisecond)), float64(sum)/float64(s.Times())
	line = javanum.AppendInt(append(line, "SUM: "...), sum)
	line = javanum.AppendFixed2(append(line, " TPS: "...), tps)
	return javanum.AppendFixed2(append(line, " AVGPT: "...), avg)
}

// appendCount appends a counter's sum, with its decimals.
func appendCount(dst []byte, s statsitem.Summary, decimals int) []byte {
	if units, own := s.Decimal(); own > 0 || s.Whole() {
		return javanum.AppendDecimal(dst, units, decimals)
	}
	return strconv.AppendFloat(dst, s.Value(), 'f', decimals, 64)
}

func (f *figures) appendTimes(line []byte, s statsitem.Summary) []byte {
	line = javanum.AppendInt(append(line, "TIMES: "...), s.Times())
	return f.fraction(append(line, " AVGRT: "...), s.Avg())
}

func (f *figures) appendQuantiles(line []byte, s statsitem.Summary) []byte {
	line = f.appendTimes(line, s)
	line = f.fraction(append(line, " P50: "...), s.Quantile(0.5))
	line = f.fraction(append(line, " P99: "...), s.Quantile(0.99))
	line = f.fraction(append(line, " P999: "...), s.Quantile(0.999))
	if !s.HasRange() && (s.HasSpread() || f.imported) {
		return append(line, " QUANTILES: "+rowjson.ByBucket...)
	}
	return f.fraction(append(line, " MAX: "...), s.Max())
}

func (f *figures) appendLevel(line []byte, s statsitem.Summary) []byte {
	return f.appendLike(append(line, "Value: "...), s, s.Value())
}

func (f *figures) appendPeaks(line []byte, s statsitem.Summary) []byte {
	if line = f.appendLevel(line, s); !s.HasRange() {
		return line
	}
	line = f.appendLike(append(line, " MIN: "...), s, s.Min())
	return f.appendLike(append(line, " MAX: "...), s, s.Max())
}

// appendLike appends one of a gauge's levels, as a whole number if s has one.
func (f *figures) appendLike(line []byte, s statsitem.Summary, level float64) []byte {
	switch {
	case !s.Whole() || level != math.Trunc(level):
		return f.fraction(line, level)
	case level == s.Value(): // past 2^53, only Sum has every digit
		return strconv.AppendInt(line, s.Sum(), 10)
	}
	return strconv.AppendFloat(line, level, 'f', 0, 64)
}
