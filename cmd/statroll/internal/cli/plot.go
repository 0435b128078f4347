package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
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
highest value in each step. A gap in the log is marked, and is null in JSON; a
key that was quiet is 0.`,
		`  statroll plot --topic orders --since 2h logs/
  statroll plot --stat TOPIC_PUT_NUMS --stat GROUP_GET_NUMS --by source logs/
  statroll plot --stat STORETPS --key put_tps --output puts.svg logs/
  statroll plot --by topic --step 1h --format csv logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one panel for each")
	o.limitFlag(cmd, 4, "panels of a stat")
	step := lengthFlag(cmd, "step", "", "the time of one bar, in whole minutes (default to fit)")
	file := cmd.Flags().String("output", "", "write the chart to an SVG `file`")
	_ = cmd.MarkFlagFilename("output", "svg")

	chooseStat := cmd.PreRun
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		chooseStat(cmd, args)
		switch {
		case step.Duration%time.Minute != 0:
			return errors.New("--step must be whole minutes")
		case *file != "" && !strings.EqualFold(filepath.Ext(*file), ".svg"):
			// This also keeps a slip of the hand from overwriting a log.
			return errors.New("--output must be the name of an .svg file")
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		p := plot{session: s, step: step.seconds(), file: *file}
		return p.run()
	})
}

type plot struct {
	*session
	file string
	// The axis has steps of step seconds from start, cut to shown.
	start, step int64
	steps       int
	shown       when.Range
	panels      []*group[panel]
	omitted     int
}

// panel is one group's figures in each step.
type panel struct {
	// size ranks the panels of a stat.
	size   float64
	points []point
}

type point struct {
	sum   float64
	mean  mean
	level highest
	rates rates
}

func (p *plot) run() error {
	stats, err := p.selected()
	if err != nil {
		return err
	}
	by := p.by
	var covered logindex.Ranges
	for _, stat := range stats {
		if err := p.checkLabels(stat); err != nil {
			return err
		}
		if stat.Kind() == logline.Rate {
			by = apartByKey(by)
		}
		covered = append(covered, p.CoveredByAny(family(stat))...)
	}
	covered = logindex.Union(covered)

	groups := newGrouper[panel](by...)
	if err := p.choosePanels(stats, groups); err != nil {
		return err
	}
	if err := p.layOut(stats, covered.Bounds()); err != nil {
		return err
	}
	if _, err := p.Each(p.span, func(r *logindex.Record) { p.add(&groups.of(r).value, r) }); err != nil {
		return err
	}

	ans := &answer{
		heading: p.heading("Steps of "+render.Duration(p.step), family(stats[0])),
		omitted: p.omitted, caveats: p.gapCaveats(family(stats[0])),
	}
	chart := p.chart()
	if p.file != "" {
		if err := os.WriteFile(p.file, chart.SVG(ans.heading), 0o666); err != nil {
			return err
		}
	}
	format := render.Format(p.format)
	switch {
	case format != render.Table:
		p.addRows(ans, groups, chart)
	case p.file != "":
		ans.remarks = []string{"Wrote " + p.file + "."}
	default:
		return p.write(format, ans, func(w io.Writer) { chart.Draw(w, p.screen) })
	}
	return p.print(ans)
}

func (p *plot) choosePanels(stats []*logindex.Stat, groups *grouper[panel]) error {
	var undated int64
	err := p.eachOrQuiet(stats[0], func(r *logindex.Record) {
		if !r.Dated {
			undated++
			return
		}
		switch g := &groups.of(r).value; r.Kind {
		case logline.Gauge:
			g.size = max(g.size, r.Value)
		case logline.Counter:
			g.size += math.Abs(float64(r.Sum))
		default:
			g.size += r.TPS + r.Avg*float64(r.Times)
		}
	}, func(r *logindex.Record) { groups.of(r) })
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

// layOut sets the axis, with steps that begin on round times.
func (p *plot) layOut(stats []*logindex.Stat, bounds when.Range) error {
	p.shown = p.span.Clip(bounds)
	if p.step == 0 {
		most := int64(p.screen.Width - render.ChartMargin)
		if p.file != "" {
			most = svgSteps
		} else if render.Format(p.format) != render.Table {
			most = scriptSteps
		}
		least := p.shown.Seconds()/(most-1) + 1
		if slices.ContainsFunc(stats, func(s *logindex.Stat) bool { return s.Kind() == logline.Gauge }) {
			least = max(least, 300)
		}
		p.step = (least + 86399) / 86400 * 86400
		for _, minutes := range []int64{720, 360, 180, 120, 60, 30, 20, 15, 10, 5, 2, 1} {
			if minutes*60 >= least {
				p.step = minutes * 60
			}
		}
	}
	_, offset := p.Time(p.shown.From).Zone()
	p.start = p.shown.From - ((p.shown.From+int64(offset))%p.step+p.step)%p.step
	steps := max(1, (p.shown.To-p.start+p.step-1)/p.step)
	if steps*int64(len(p.panels)) > maxPoints || p.shown.Seconds() > 100*366*86400 {
		return withHints(fmt.Errorf("%s of %s are too many to draw", count(int64(len(p.panels)), "panel"), count(steps, "step")),
			"Use a longer --step, a shorter time or a lower --limit.", p.coversHint())
	}
	p.steps = int(steps)
	for _, g := range p.panels {
		g.value.points = make([]point, steps)
	}
	return nil
}

func (p *plot) stepAt(i int) when.Range {
	return when.Range{From: p.start + int64(i)*p.step, To: p.start + int64(i+1)*p.step}
}

func (p *plot) add(to *panel, r *logindex.Record) {
	if to.points == nil || !r.Dated {
		return
	}
	index := func(end int64) int { return int(min(max((end-1-p.start)/p.step, 0), int64(p.steps-1))) }
	first, last := index(r.Covers.To), index(r.Covers.To)
	// An hour, or the line after a pause, is spread over the steps that it covers.
	if !isOneMinute(r) {
		first = index(r.Covers.From + 1)
	}
	for i := first; i <= last; i++ {
		share := 1.0
		if first < last {
			share = float64(p.stepAt(i).Clip(r.Covers).Seconds()) / float64(r.Covers.Seconds())
		}
		switch at := &to.points[i]; r.Kind {
		case logline.Gauge:
			at.level.add(r.Value, true)
		case logline.Rate:
			at.rates.add(r)
		default:
			at.sum += share * float64(r.Sum)
			at.mean.add(&r.Figures)
		}
	}
}

func (p *plot) chart() render.Chart {
	chart := render.Chart{Start: p.Time(p.start), Step: time.Duration(p.step) * time.Second, Steps: p.steps}
	coverage := make(map[logindex.Family]map[*logindex.Source]logindex.Ranges)
	for _, g := range p.panels {
		f := family(g.stat)
		if coverage[f] == nil {
			coverage[f] = p.coverage(f)
		}
		out := render.Panel{Title: strings.Join(append([]string{g.stat.Name}, names(g.cells(), render.Cell.String)...), " ") + ", " + measure(g.stat)}
		for i, at := range g.value.points {
			seconds := coverage[f][g.source].Seconds(p.stepAt(i).Clip(p.shown))
			value := math.NaN()
			switch kind := g.stat.Kind(); {
			case kind == logline.Gauge:
				value = at.level.value()
			case kind == logline.Rate:
				value = at.rates.value(p.Sources)
			case kind == logline.Timing:
				value = at.mean.value()
			case seconds > 0:
				value = at.sum / float64(seconds)
			}
			if math.IsInf(value, 0) {
				value = math.NaN()
			}
			out.Values, out.Gaps = append(out.Values, value), append(out.Gaps, seconds == 0)
		}
		chart.Panels = append(chart.Panels, out)
	}
	return chart
}

// measure says what a stat's bars show.
func measure(stat *logindex.Stat) string {
	return strings.TrimSpace([...]string{
		logline.Counter: stat.Unit + " per second", logline.Timing: "mean " + stat.Unit,
		logline.Gauge: "highest " + stat.Unit, logline.Rate: "per second",
	}[stat.Kind()])
}

func (p *plot) addRows(ans *answer, groups *grouper[panel], chart render.Chart) {
	ans.columns = append([]render.Column{{Name: "start"}, {Name: "time"}, {Name: "stat"}},
		groups.columns(render.Column{Name: "value"}, render.Column{Name: "measure"}, render.Column{Name: "sum"}, render.Column{Name: "gap"})...)
	for n, g := range p.panels {
		drawn := chart.Panels[n]
		for i, at := range g.value.points {
			var total render.Cell
			if g.stat.Kind() == logline.Counter && !drawn.Gaps[i] {
				total = render.Float(at.sum)
			}
			ans.addLater(func() []render.Cell {
				return append([]render.Cell{p.timeCell(p.stepAt(i).From), p.timeCell(p.stepAt(i).To), render.Text(g.stat.Name)},
					g.cells(render.Float(drawn.Values[i]), render.Text(measure(g.stat)), total, render.Bool(drawn.Gaps[i], "gap"))...)
			})
		}
	}
}
