package statslog

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// SlogOptions sets up a [SlogConsumer]. The zero value logs at level Info.
type SlogOptions struct {
	// Level is the level of every record.
	Level slog.Level
	// PrintIdle and Top choose the rows, as in [Options].
	PrintIdle bool
	Top       int
	// Histograms adds each distribution's histogram, as in [Options].
	Histograms bool
	// RowsOnly leaves out the headers and declarations, as in [Options].
	RowsOnly bool
}

// SlogConsumer returns a consumer for the manager's Subscribe that logs one record
// for each row that [Consumer] would print. A nil logger means [slog.Default].
//
// A record has the window's end as its time, the message "stats", and the other
// members of a JSON line as attributes, with "source" and "labels" as groups. A header
// has the message "stats report" and a declaration "stats declaration", each with its
// members in the group "statroll".
//
// The consumer is safe for concurrent use. It goes on after an error of the
// logger's handler, and returns the first.
func SlogConsumer(logger *slog.Logger, opts SlogOptions) func(context.Context, *statsset.Report) error {
	var mu sync.Mutex // guards these
	d := declarer{escape: keytext.ValidUTF8, top: opts.Top}
	rows := selection{printIdle: opts.PrintIdle, top: opts.Top, gauges: gaugeLines{ranges: true}}
	return func(ctx context.Context, r *statsset.Report) (err error) {
		mu.Lock()
		defer mu.Unlock()
		handler := cmp.Or(logger, slog.Default()).Handler()
		if !handler.Enabled(ctx, opts.Level) {
			rows.gauges.stats = nil
			return nil
		}
		stats := rows.of(r)
		if !opts.RowsOnly {
			// A logger that samples by message then keeps the header, which says how many rows to expect.
			message := "stats report"
			for _, members := range d.open(r, stats) {
				record := slog.NewRecord(r.End, opts.Level, message, 0)
				record.AddAttrs(slog.GroupAttrs(group, members...))
				err, message = cmp.Or(err, handler.Handle(ctx, record)), "stats declaration"
			}
		}
		for _, s := range stats {
			stat, head := s.stat, statAttrs(r, s.stat)
			for row := range s.rows {
				if ctx.Err() != nil { // Close has stopped waiting
					return ctx.Err()
				}
				record := slog.NewRecord(r.End, opts.Level, "stats", 0)
				record.AddAttrs(head...)
				record.AddAttrs(slog.String("key", row.Key), labelsAttr(stat, row.Key))
				addFigures(&record, stat.Kind, row.Summary)
				if opts.Histograms && row.HasSpread() {
					record.AddAttrs(histogramAttr(row.Summary))
				}
				err = cmp.Or(err, handler.Handle(ctx, record))
			}
		}
		return err
	}
}

func statAttrs(r *statsset.Report, stat *statsset.Stat) []slog.Attr {
	attrs := []slog.Attr{
		slog.Time("start", r.Start), slog.String("window", windowMember(r)),
		slog.Float64("seconds", r.Elapsed.Seconds()),
	}
	if r.Partial {
		attrs = append(attrs, slog.Bool("partial", true))
	}
	var source []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(r.Source)) {
		source = append(source, slog.String(name, r.Source[name]))
	}
	attrs = append(attrs, slog.GroupAttrs("source", source...), slog.String("stat", stat.Name), slog.String("kind", stat.Kind.String()))
	if stat.Options.Unit != "" {
		attrs = append(attrs, slog.String("unit", stat.Options.Unit))
	}
	return attrs
}

// labelsAttr returns a group, which a record leaves out if it is empty.
func labelsAttr(stat *statsset.Stat, key string) slog.Attr {
	labels, _ := stat.Pairs(key)
	attrs := make([]slog.Attr, len(labels))
	for i, l := range labels {
		attrs[i] = slog.Attr{Key: l.Name, Value: labelValue(l)}
	}
	return slog.GroupAttrs("labels", attrs...)
}

// labelValue gives the text of a label that slog has no kind for.
func labelValue(l statsset.Label) slog.Value {
	switch l.Type {
	case statsset.LabelInt:
		if n, err := strconv.ParseInt(l.Value, 10, 64); err == nil {
			return slog.Int64Value(n)
		}
	case statsset.LabelFloat:
		if v, err := strconv.ParseFloat(l.Value, 64); err == nil && v-v == 0 { // slog's JSON refuses NaN and infinities
			return slog.Float64Value(v)
		}
	case statsset.LabelBool:
		return slog.BoolValue(l.Value == "true")
	}
	return slog.StringValue(l.Value)
}

func histogramAttr(s statsitem.Summary) slog.Attr {
	var bins [][2]float64
	for value, count := range s.Histogram() {
		bins = append(bins, [2]float64{value, float64(count)})
	}
	return slog.Any("histogram", bins)
}

func addFigures(record *slog.Record, kind statsset.Kind, s statsitem.Summary) {
	value := slog.Float64Value(s.Value())
	if s.Whole() {
		value = slog.Int64Value(s.Sum())
	}
	if kind == statsset.KindGauge {
		record.AddAttrs(slog.Attr{Key: "value", Value: value}, slog.Float64("age_seconds", s.Age().Seconds()))
	} else {
		record.AddAttrs(slog.Attr{Key: "sum", Value: value}, slog.Int64("times", s.Times()), slog.Float64("tps", s.TPS()), slog.Float64("avg", s.Avg()))
	}
	if s.HasRange() {
		record.AddAttrs(slog.Float64("min", s.Min()), slog.Float64("max", s.Max()))
	}
	if s.HasSpread() {
		if s.HasRange() {
			record.AddAttrs(slog.Float64("last", s.Last()), slog.Float64("stddev", s.StdDev()))
		} else {
			record.AddAttrs(slog.String("quantiles", rowjson.ByBucket))
		}
		record.AddAttrs(slog.Float64("p50", s.Quantile(0.5)), slog.Float64("p99", s.Quantile(0.99)), slog.Float64("p999", s.Quantile(0.999)))
	}
}
