package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

const (
	// The most steps that a chart in a file, and rows for a script, get by default.
	svgSteps    = 720
	scriptSteps = 50_000
	// maxPoints bounds steps times panels.
	maxPoints = 2_000_000
)

func (a *app) plot() *cobra.Command {
	o := new(options)
	cmd := command("plot", "Draw stats over time, in the terminal or as a file",
		`Draw one panel for each stat, or with --by for each of its largest rows.

A count is drawn as its rate, a timing as its weighted mean and a gauge as its
highest level in each step, with its keys combined as in "top". A timing whose
lines carry histograms also has its P50 and P99; with --times it is drawn as the
rate of its calls instead. Where a step hides a count's busiest minute, the title
names it. A gap in the log is marked, and is null in JSON; a quiet key is 0.`,
		`  statroll plot --topic orders --since 2h logs/
  statroll plot --stat TOPIC_PUT_NUMS --stat GROUP_GET_NUMS --by source logs/
  statroll plot --stat STORETPS --key put_tps --output puts.svg logs/
  statroll plot --by topic --step 1h --format csv logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one panel for each")
	o.timesFlag(cmd)
	o.limitFlag(cmd, 4, "panels of a stat")
	step := lengthFlag(cmd, "step", "", "the time of one bar, in whole minutes (default to fit)")
	file := cmd.Flags().String("output", "", "write the chart to an SVG `file`")
	_ = cmd.MarkFlagFilename("output", "svg")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		if step.Duration%time.Minute != 0 {
			return errors.New("--step must be whole minutes")
		}
		return checkOutput(*file, ".svg")
	}
	return a.question(cmd, o, func(s *session) error {
		p := plot{session: s, step: step.seconds(), file: *file, most: int64(s.screen.Width - render.ChartMargin)}
		if p.file != "" {
			p.most = svgSteps
		} else if p.format != render.Table {
			p.most = scriptSteps
		}
		return p.run()
	})
}

type plot struct {
	*session
	file string
	// most is how many steps there may be, if step is 0 at first.
	most int64
	// The axis has steps of step seconds from start.
	start, step int64
	steps       int
	panels      []*group[panel]
	omitted     int
}

func (p *plot) run() error {
	stats, err := p.selected()
	if err != nil {
		return err
	}
	by := p.by
	var covered logindex.Ranges
	for _, stat := range stats {
		if err := cmp.Or(p.checkLabels(stat), p.checkTimes(stat)); err != nil {
			return err
		}
		if stat.Kind() == logline.Rate {
			by = apartByKey(by)
		}
		covered = append(covered, p.CoveredByAny(stat.Family())...)
	}
	covered = logindex.Union(covered)

	groups := newGrouper[panel](by...)
	if err := p.choosePanels(stats, groups); err != nil {
		return err
	}
	if err := p.layOut(stats, covered.Bounds()); err != nil {
		return err
	}
	p.Each(p.span, p.counting(func(r *logindex.Record) { p.add(&groups.of(r).value, r) }))
	unknownMinutes(p.session, groups, p.span, p.addLost)
	if err := p.Err(); err != nil {
		return err
	}

	ans := &answer{
		heading: p.heading("Steps of "+render.Duration(p.step), stats[0].Family()),
		omitted: p.omitted, caveats: p.gapCaveats(stats[0].Family()),
	}
	chart := p.chart()
	if p.file != "" {
		if err := os.WriteFile(p.file, p.withQuantiles(chart).SVG(ans.heading), 0o666); err != nil {
			return err
		}
	}
	switch {
	case p.format != render.Table:
		p.addRows(ans, groups, chart)
	case p.file != "":
		ans.remarks = []string{"Wrote " + p.file + "."}
	default:
		ans.picture = func(w io.Writer) { p.withQuantiles(chart).Draw(w, p.screen) }
	}
	return p.print(ans)
}

func (p *plot) choosePanels(stats []*logindex.Stat, groups *grouper[panel]) error {
	var undated int64
	err := p.eachOrQuiet(stats[0], p.counting(func(r *logindex.Record) {
		if !r.Dated {
			undated++
			return
		}
		switch g := &groups.of(r).value; r.Kind {
		case logline.Gauge:
			g.size = max(g.size, r.Peak())
		case logline.Counter:
			g.size += math.Abs(r.Total())
		default:
			g.size += r.TPS + r.Avg*float64(r.Times)
		}
	}), func(r *logindex.Record) { groups.of(r) })
	switch {
	case err != nil:
		return err
	case len(groups.all) == 0:
		return errors.New("no selected line has a stamp, so there is no time to draw")
	case undated > 0:
		p.note(fmt.Sprintf("left out %s with no stamp", count(undated, "line")))
	}
	sorted := groups.sorted(func(a, b *panel) int { return cmp.Compare(b.size, a.size) })
	for _, stat := range stats {
		var cut answer
		own := slices.DeleteFunc(slices.Clone(sorted), func(g *group[panel]) bool { return g.stat != stat })
		p.panels = append(p.panels, limited(p.options, &cut, own)...)
		p.omitted += cut.omitted
	}
	return nil
}

func (p *plot) addRows(ans *answer, groups *grouper[panel], chart render.Chart) {
	ans.columns = append([]render.Column{{Name: "start"}, {Name: "time"}, {Name: "stat"}},
		groups.columns(render.Column{Name: "value"}, render.Column{Name: "measure"}, render.Column{Name: "sum"}, render.Column{Name: "gap"})...)
	var p50, p99 render.Column
	if slices.ContainsFunc(p.panels, func(g *group[panel]) bool { return p.kindOf(g.stat) == logline.Timing }) {
		p50.Name, p99.Name = "p50", "p99"
	}
	ans.columns = append(ans.columns, p50, p99)
	for n, g := range p.panels {
		drawn := chart.Panels[n]
		for i, at := range g.value.points {
			var total render.Cell
			if p.kindOf(g.stat) == logline.Counter && !drawn.Gaps[i] {
				total = render.Float(at.counted)
			}
			ans.addLater(func() []render.Cell {
				return append([]render.Cell{p.timeCell(p.stepAt(i).From), p.timeCell(p.stepAt(i).To), render.Text(g.stat.Name)},
					g.cells(render.Float(drawn.Values[i]), render.Text(p.measure(g.stat)), total, render.Bool(drawn.Gaps[i], "gap"),
						render.Float(at.quantiles.At(50)), render.Float(at.quantiles.At(99)))...)
			})
		}
	}
}
