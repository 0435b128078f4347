package cli

import (
	"html/template"
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

// pageCharts fills all the plots of a page in one pass.
type pageCharts struct {
	*report
	byStat map[*logindex.Stat][]*pagePanel
}

// pagePanel says which records go into a panel. With no series, all of the stat's do.
type pagePanel struct {
	plot    *plot
	add     func(*logindex.Record)
	series  map[*logindex.Series]bool
	sources []*logindex.Source
}

func (c *pageCharts) newPlot(span when.Range) *plot {
	s, o := *c.session, *c.options
	s.span, s.options = span, &o
	return &plot{session: &s, most: pageSteps}
}

func (c *pageCharts) addPanel(p *plot, stat *logindex.Stat, name string, series []*logindex.Series, sources []*logindex.Source) *panel {
	if stat == nil || !stat.Selected {
		return nil
	}
	g := &group[panel]{stat: stat}
	out := &pagePanel{plot: p, add: p.counting(func(r *logindex.Record) { p.add(&g.value, r) }), sources: sources}
	if name != "" {
		g.names = []string{name}
	}
	if len(sources) == 1 {
		if g.source = sources[0]; len(c.AllSources) > 1 {
			g.names = append(g.names, sources[0].Name)
		}
	}
	if series != nil {
		out.series = make(map[*logindex.Series]bool)
		for _, one := range series {
			out.series[one] = true
		}
	}
	p.panels, c.byStat[stat] = append(p.panels, g), append(c.byStat[stat], out)
	return &g.value
}

// ready lays a plot out, and returns nil if it has nothing to draw.
func (c *pageCharts) ready(p *plot) *plot {
	if len(p.panels) == 0 || c.Span.Empty() || p.layOut([]*logindex.Stat{p.panels[0].stat}, c.Span) != nil {
		return nil
	}
	return p
}

// leading returns the largest count that any of the sources has or, without one,
// the busiest timing.
func (c *pageCharts) leading(sources []*logindex.Source) *logindex.Stat {
	for _, timings := range []bool{false, true} {
		stats, _ := c.digest.largest(timings)
		for _, s := range stats {
			if slices.ContainsFunc(sources, func(source *logindex.Source) bool { return source.HasStat(s.stat) }) {
				return s.stat
			}
		}
	}
	return c.broker.store()
}

// overview draws the leading stat, for each source if there are few, the share that
// failed and the busiest timing.
func (c *pageCharts) overview() *plot {
	p, stat := c.newPlot(c.span), c.leading(c.Sources)
	// A gauge's line reaches back to before a start, which would be drawn as a gap.
	if span := c.span.Clip(c.bounds()); !span.Empty() {
		p.span = span
	}
	sources := slices.DeleteFunc(slices.Clone(c.Sources), func(s *logindex.Source) bool { return stat == nil || !s.HasStat(stat) })
	if len(sources) > maxPageSources {
		c.addPanel(p, stat, "", nil, sources)
	} else {
		for i := range sources {
			c.addPanel(p, stat, "", nil, sources[i:i+1])
		}
	}
	if accounts := c.rankedFailures(c.digest.failures); len(accounts) > 0 && accounts[0].Calls != nil {
		c.addFailures(p, accounts[0], episode.Culprit{}, c.Sources)
	}
	if timings, _ := c.digest.largest(true); len(timings) > 0 && timings[0].stat != stat {
		c.addPanel(p, timings[0].stat, "", nil, c.Sources)
	}
	return c.ready(p)
}

// detail draws what shows an episode, with what it has to be set against.
func (c *pageCharts) detail(e *episode.Episode) *plot {
	p := c.newPlot(c.around(e))
	p.calls = e.IsOfCalls()
	switch {
	case e.Stat == nil:
		c.addPanel(p, c.leading(e.Sources), "", nil, e.Sources)
	case e.IsOfStore() || e.IsOfGroup():
		c.brokerDetail(p, e)
	case e.HasShare():
		c.addFailures(p, e.Failures, e.Culprit, e.Sources)
	case e.Kind == episode.Overflow && len(e.Series) > 0:
		p.calls = true
		c.addPanel(p, e.Stat, keytext.Overflow, e.Series, e.Sources)
	case e.Kind != episode.Overflow:
		if drawn := c.addPanel(p, e.Stat, whom(e), e.Series, e.Sources); drawn != nil {
			drawn.tail = e.Tail
		}
	}
	return c.ready(p)
}

// addFailures adds a panel of the share that failed among a culprit's calls.
func (c *pageCharts) addFailures(p *plot, account *meaning.Failures, culprit episode.Culprit, sources []*logindex.Source) {
	var series []*logindex.Series
	for _, stat := range account.Stats() {
		for _, key := range stat.Keys() {
			if culprit.Matches(stat.Labels(key)) {
				series = append(series, stat.Series(key))
			}
		}
	}
	c.addPanel(p, account.Calls, culpritText(culprit), series, sources).failures = account
	if account.Errors != nil {
		panels := c.byStat[account.Calls]
		c.byStat[account.Errors] = append(c.byStat[account.Errors], panels[len(panels)-1])
	}
}

func (c *pageCharts) add(r *logindex.Record) {
	for _, p := range c.byStat[r.Series.Stat] {
		if p.plot.span.Has(r.Covers.To) && (p.series == nil || p.series[r.Series]) && slices.Contains(p.sources, r.Source) {
			p.add(r)
		}
	}
}

// draw shades each episode in the panels of its sources.
func (c *pageCharts) draw(p *plot, episodes ...*episode.Episode) template.HTML {
	if p == nil {
		return ""
	}
	chart := p.chart()
	for i, g := range p.panels {
		for _, e := range episodes {
			if g.source == nil || slices.Contains(e.Sources, g.source) {
				chart.Panels[i].Marks = append(chart.Panels[i].Marks, [2]time.Time{c.Time(e.From), c.Time(e.To)})
			}
		}
	}
	return p.withQuantiles(chart).HTML()
}
