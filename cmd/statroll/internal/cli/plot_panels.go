package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// panel is one group's figures in each step.
type panel struct {
	// size ranks the panels of a stat.
	size   float64
	points []point
	peak   busiest
	levels levels
	// failures makes it a panel of the share that failed, and tail one of the worst P99.
	failures *meaning.Failures
	tail     bool
}

type point struct {
	distribution
	// counted is the part of the lines' sums that falls into the step.
	counted float64
	failed  failedCalls
	rates   rates
	// lost is the seconds for which all lines are missing.
	lost int64
}

// layOut sets the axis, with steps that begin on round times.
func (p *plot) layOut(stats []*logindex.Stat, bounds when.Range) error {
	shown := p.span.Clip(bounds)
	if p.step == 0 {
		least := shown.Seconds()/(p.most-1) + 1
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
	_, offset := p.Time(shown.From).Zone()
	p.start = shown.From - ((shown.From+int64(offset))%p.step+p.step)%p.step
	steps := max(1, (shown.To-p.start+p.step-1)/p.step)
	if steps*int64(len(p.panels)) > maxPoints || shown.Seconds() > 100*366*86400 {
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
		g.value.points[p.index(lost.To)].lost += lost.Seconds()
	}
}

func (p *plot) add(to *panel, r *logindex.Record) {
	if to.points == nil || !r.Dated {
		return
	}
	if r.Kind == logline.Gauge {
		to.points[p.index(r.Covers.To)].Max.Add(r.Peak(), true)
		to.levels.add(r, p.leveller(to))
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
		switch at := &to.points[i]; {
		case r.Kind == logline.Rate:
			at.rates.add(r)
		case to.failures != nil:
			at.failed.add(to.failures.Side(r.Series), r)
		default:
			at.counted += share * r.Total()
			at.add(&r.Figures, false)
		}
	}
}

// leveller returns what puts a panel's combined levels into their steps.
func (p *plot) leveller(to *panel) func(*reading) {
	// A stamp may be a few seconds late.
	return func(level *reading) { to.points[p.index(level.printed/60*60)].Max.Add(level.value(), true) }
}

func (p *plot) chart() render.Chart {
	chart := render.Chart{Start: p.Time(p.start), Step: time.Duration(p.step) * time.Second, Steps: p.steps}
	coverage := make(map[logindex.Family]map[*logindex.Source]logindex.Ranges)
	for _, g := range p.panels {
		f := g.stat.Family()
		if coverage[f] == nil {
			coverage[f] = p.coverage(f, p.span)
		}
		out := render.Panel{Title: panelName(g) + ", " + p.measureOf(g), Bad: g.value.failures != nil}
		g.value.levels.settle(p.leveller(&g.value))
		for i, at := range g.value.points {
			seconds := coverage[f][g.source].Seconds(p.stepAt(i)) - at.lost
			value := math.NaN()
			switch kind := p.kindOf(g.stat); {
			case g.value.failures != nil:
				value = 100 * at.failed.share()
			case g.value.tail:
				value = at.WorstP99.Value()
			case kind == logline.Gauge:
				value = at.Max.Value()
			case kind == logline.Rate:
				value = at.rates.value()
			case kind == logline.Timing:
				value = at.Mean()
			case seconds > 0:
				value = at.counted / float64(seconds)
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
	rate := peak.sum.PerSecond(covered.Seconds(when.Range{From: peak.end - 60, To: peak.end}))
	if !peak.found || g.value.failures != nil || p.kindOf(g.stat) != logline.Counter || !(rate > 0) || slices.ContainsFunc(bars, func(v float64) bool { return v*wellAbove >= rate }) {
		return ""
	}
	return fmt.Sprintf("; the peak is %s in the minute ending %s", render.Fine(rate).In(p.unitOf(g.stat)), render.Clock(p.Time(peak.end)))
}

// withQuantiles follows each panel that has histograms with two more.
func (p *plot) withQuantiles(chart render.Chart) render.Chart {
	var panels []render.Panel
	for n, g := range p.panels {
		panels = append(panels, chart.Panels[n])
		if !slices.ContainsFunc(g.value.points, func(at point) bool { return at.quantiles.Known() }) {
			continue
		}
		for _, percent := range []int64{50, 99} {
			out := render.Panel{Title: strings.TrimSpace(fmt.Sprintf("%s, P%d %s", panelName(g), percent, g.stat.Unit))}
			for i, at := range g.value.points {
				out.Values, out.Gaps = append(out.Values, at.quantiles.At(percent)), append(out.Gaps, chart.Panels[n].Gaps[i] || at.quantiles.Incomplete())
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

func (p *plot) measureOf(g *group[panel]) string {
	switch {
	case g.value.failures != nil:
		return "% failed"
	case g.value.tail:
		return strings.TrimSpace("worst P99 " + g.stat.Unit)
	}
	return p.measure(g.stat)
}

// measure says what a stat's bars show.
func (p *plot) measure(stat *logindex.Stat) string {
	return strings.TrimSpace([...]string{
		logline.Counter: p.unitOf(stat) + " per second", logline.Timing: "mean " + stat.Unit,
		logline.Gauge: "highest " + stat.Unit, logline.Rate: "per second",
	}[p.kindOf(stat)])
}
