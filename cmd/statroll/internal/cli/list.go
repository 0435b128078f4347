package cli

import (
	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// noRows is the options of a command that needs only the census and the
// coverage, which are taken of every stat whatever is selected.
func noRows() *options { return &options{stats: []string{catalog.Heartbeat}} }

func (a *app) list() *cobra.Command {
	cmd := command("list", "Say which stats, times and sources a log holds",
		`Say which stats the input holds, what their keys are made of, and how many lines
each has, repeats included.`,
		`  statroll list ~/logs/rocketmqlogs
  statroll list --format json stats.log`)
	o := noRows()
	return a.reading(cmd, o, func(s *session) error {
		ans := &answer{
			heading: s.headingOver(count(int64(len(s.Stats())), "stat"), s.Span, s.Sources),
			columns: []render.Column{
				textColumn("stat"), textColumn("kind"), textColumn("unit"), {Name: "key_layout", Title: "KEY"},
				numberColumn("minute_lines", "MINUTE LINES"), numberColumn("hour_lines", "HOUR"),
				numberColumn("day_lines", "DAY"), {Name: "period_lines", Number: true},
			},
		}
		for _, stat := range s.Stats() {
			if stat.Lines[logline.Period] > 0 {
				ans.columns[len(ans.columns)-1].Title = "PERIOD"
			}
			ans.add(render.Text(stat.Name), render.Text(stat.Kind().String()).As(kindName(stat)), render.Text(stat.Unit), render.Text(layout(stat)),
				render.Int(stat.Lines[logline.Minute]), render.Int(stat.Lines[logline.Hour]),
				render.Int(stat.Lines[logline.Day]), render.Int(stat.Lines[logline.Period]))
		}
		return s.print(ans)
	})
}
