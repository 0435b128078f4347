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
highest value in each step. A timing whose lines carry histograms also has its
P50 and P99; with --times it is drawn as the rate of its calls instead. Where a
step hides a count's busiest minute, the title names it. A gap in the log is
marked, and is null in JSON; a key that was quiet is 0.`,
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
		p := plot{session: s, step: step.seconds(), file: *file, most: int64(s.screen.Width - render.ChartMargin)}
		if p.file != "" {
			p.most = svgSteps
		} else if render.Format(p.format) != render.Table {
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
	peak   busiest
}

type point struct {
	sum       float64
	mean      mean
	level     highest
	rates     rates
	quantiles quantiles
	// lost is the seconds for which all lines are missing.
	lost int64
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
	if _, err := p.Each(p.span, p.counting(func(r *logindex.Record) { p.add(&groups.of(r).value, r) })); err != nil {
		return err
	}

	if err := unknownMinutes(p.session, groups, p.addLost); err != nil {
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
	format := render.Format(p.format)
	switch {
	case format != render.Table:
		p.addRows(ans, groups, chart)
	case p.file != "":
		ans.remarks = []string{"Wrote " + p.file + "."}
	default:
		return p.write(format, ans, func(w io.Writer) { p.withQuantiles(chart).Draw(w, p.screen) })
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

// layOut sets the axis, with steps that begin on round times.
func (p *plot) layOut(stats []*logindex.Stat, bounds when.Range) error {
	p.shown = p.span.Clip(bounds)
	if p.step == 0 {
		least := p.shown.Seconds()/(p.most-1) + 1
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

// index returns the step in which a window ends.
func (p *plot) index(end int64) int {
	return int(min(max((end-1-p.start)/p.step, 0), int64(p.steps-1)))
}

func (p *plot) addLost(g *group[panel], lost when.Range) {
	if g.value.points != nil {
		g.value.points[p.index(lost.To)].lost += lost.Clip(p.shown).Seconds()
	}
}

func (p *plot) add(to *panel, r *logindex.Record) {
	if to.points == nil || !r.Dated {
		return
	}
	first, last := p.index(r.Covers.To), p.index(r.Covers.To)
	// An hour, or the line after a pause, is spread over the steps that it covers.
	if !r.IsOneMinute() {
		first = p.index(r.Covers.From + 1)
	} else if r.Kind == logline.Counter && p.step > 60 {
		to.peak.add(r)
	}
	for i := first; i <= last; i++ {
		share := 1.0
		if first < last {
			share = float64(p.stepAt(i).Clip(r.Covers).Seconds()) / float64(r.Covers.Seconds())
		}
		switch at := &to.points[i]; r.Kind {
		case logline.Gauge:
			at.level.add(r.Peak(), true)
		case logline.Rate:
			at.rates.add(r)
		default:
			at.sum += share * r.Total()
			at.mean.add(&r.Figures)
			at.quantiles.add(&r.Figures)
		}
	}
}

func (p *plot) chart() render.Chart {
	chart := render.Chart{Start: p.Time(p.start), Step: time.Duration(p.step) * time.Second, Steps: p.steps}
	coverage := make(map[logindex.Family]map[*logindex.Source]logindex.Ranges)
	for _, g := range p.panels {
		f := g.stat.Family()
		if coverage[f] == nil {
			coverage[f] = p.coverage(f)
		}
		out := render.Panel{Title: panelName(g) + ", " + p.measure(g.stat)}
		for i, at := range g.value.points {
			seconds := coverage[f][g.source].Seconds(p.stepAt(i).Clip(p.shown)) - at.lost
			value := math.NaN()
			switch kind := p.kindOf(g.stat); {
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
			out.Values, out.Gaps = append(out.Values, value), append(out.Gaps, seconds <= 0)
		}
		out.Title += p.hiddenPeak(g, coverage[f][g.source], out.Values)
		chart.Panels = append(chart.Panels, out)
	}
	return chart
}

// hiddenPeak names a count's busiest minute if that is well above every bar.
func (p *plot) hiddenPeak(g *group[panel], covered logindex.Ranges, bars []float64) string {
	const wellAbove = 1.25
	peak := &g.value.peak
	peak.finish()
	rate := peak.sum.perSecond(covered.Seconds(when.Range{From: peak.end - 60, To: peak.end}))
	if !peak.found || p.kindOf(g.stat) != logline.Counter || !(rate > 0) || slices.ContainsFunc(bars, func(v float64) bool { return v*wellAbove >= rate }) {
		return ""
	}
	return fmt.Sprintf("; the peak is %s in the minute ending %s", render.Fine(rate).In(p.unitOf(g.stat)), render.Clock(p.Time(peak.end)))
}

// withQuantiles follows each panel that has histograms with two more.
func (p *plot) withQuantiles(chart render.Chart) render.Chart {
	var panels []render.Panel
	for n, g := range p.panels {
		panels = append(panels, chart.Panels[n])
		if !slices.ContainsFunc(g.value.points, func(at point) bool { return at.quantiles.known() }) {
			continue
		}
		for _, percent := range []int64{50, 99} {
			out := render.Panel{Title: strings.TrimSpace(fmt.Sprintf("%s, P%d %s", panelName(g), percent, g.stat.Unit))}
			for i, at := range g.value.points {
				out.Values, out.Gaps = append(out.Values, at.quantiles.at(percent)), append(out.Gaps, chart.Panels[n].Gaps[i] || at.quantiles.incomplete)
			}
			panels = append(panels, out)
		}
	}
	chart.Panels = panels
	return chart
}

func panelName(g *group[panel]) string {
	return strings.Join(append([]string{g.stat.Name}, names(g.cells(), render.Cell.String)...), " ")
}

// measure says what a stat's bars show.
func (p *plot) measure(stat *logindex.Stat) string {
	return strings.TrimSpace([...]string{
		logline.Counter: p.unitOf(stat) + " per second", logline.Timing: "mean " + stat.Unit,
		logline.Gauge: "highest " + stat.Unit, logline.Rate: "per second",
	}[p.kindOf(stat)])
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
				total = render.Float(at.sum)
			}
			ans.addLater(func() []render.Cell {
				return append([]render.Cell{p.timeCell(p.stepAt(i).From), p.timeCell(p.stepAt(i).To), render.Text(g.stat.Name)},
					g.cells(render.Float(drawn.Values[i]), render.Text(p.measure(g.stat)), total, render.Bool(drawn.Gaps[i], "gap"),
						render.Float(at.quantiles.at(50)), render.Float(at.quantiles.at(99)))...)
			})
		}
	}
}
