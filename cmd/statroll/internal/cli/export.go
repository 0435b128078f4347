package cli

import (
	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

func (a *app) export() *cobra.Command {
	o := &options{format: render.CSV}
	cmd := command("export", "Write the lines as rows that are safe to add up",
		`Write one row for each selected line, in order of time, without repeats, and with
hour and day lines only where the minutes are missing. A figure that a line does
not have is empty in CSV and null in JSON.`,
		`  statroll export --stat 'TOPIC_*' --day yesterday logs/ > topics.csv
  statroll export --group billing --format json logs/`)
	o.statFlag(cmd, "the stats, by `name` or pattern (default all)")
	o.keyFlags(cmd)

	return a.question(cmd, o, func(s *session) error {
		columns := append([]render.Column{textColumn("time"), {Name: "start"}, s.sourceColumn()}, rowColumns()...)
		w := render.NewWriter(s.Stdout, s.format, s.screen, columns)
		var stamp, start render.Cell
		var last logindex.Record
		err := s.each(func(r *logindex.Record) {
			if r.Dated && (!last.Dated || r.Stamp != last.Stamp || r.Covers != last.Covers) {
				stamp, start, last = s.timeCell(r.Stamp), s.timeCell(r.Covers.From), *r
			}
			row := append(make([]render.Cell, 0, len(columns)), stamp, start, render.Text(r.Source.Name))
			if r.Kind == logline.Gauge {
				row[1] = render.Cell{}
			}
			w.Row(appendRow(row, r.Series.Stat, r.Series.Key, &r.Figures)...)
		})
		if err != nil {
			return err
		}
		return w.Close()
	})
}

// rowColumns are those of a line's own figures.
func rowColumns() []render.Column {
	return []render.Column{
		textColumn("window"), textColumn("stat"), {Name: "kind"}, {Name: "unit"}, textColumn("key"), {Name: "topic"}, {Name: "group"},
		numberColumn("sum", "SUM"), numberColumn("times", "TIMES"), numberColumn("tps", "TPS"), numberColumn("avg", "AVG"),
		{Name: "p50"}, numberColumn("p99", "P99"), {Name: "p999"}, {Name: "max"},
		numberColumn("value", "VALUE"), {Name: "age_seconds"}, {Name: "span_seconds"}, {Name: "min"},
	}
}

func appendRow(row []render.Cell, stat *logindex.Stat, key string, f *logline.Figures) []render.Cell {
	var times render.Cell
	if f.Has&logline.HasTimes != 0 {
		times = render.Int(f.Times)
	}
	decimal := func(has logline.Field, v float64) (c render.Cell) {
		if f.Has&has != 0 {
			c = render.Fine(v)
		}
		return c
	}
	var topic, group render.Cell
	for _, label := range stat.Labels(key) {
		switch label.Name {
		case "topic":
			topic = render.Text(label.Value)
		case "group":
			group = render.Text(label.Value)
		}
	}
	return append(row,
		render.Text(f.Window.String()), render.Text(stat.Name), render.Text(f.Kind.String()), render.Text(stat.Unit), render.Key(key), topic, group,
		sumCell(f), times, decimal(logline.HasTPS, f.TPS), decimal(logline.HasAvg, f.Avg),
		decimal(logline.HasP50, f.P50), decimal(logline.HasP99, f.P99), decimal(logline.HasP999, f.P999), decimal(logline.HasMax, f.Max),
		levelCell(f), decimal(logline.HasAge, f.Age), decimal(logline.HasSpan, f.Span), decimal(logline.HasMin, f.Min))
}
