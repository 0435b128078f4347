package cli

import (
	"html/template"
	"slices"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/putbucket"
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

func (c *pageCharts) addPanel(p *plot, stat *logindex.Stat, name string, series []*logindex.Series, sources []*logindex.Source) {
	if stat == nil || !stat.Selected {
		return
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
}

// ready lays a plot out, and returns nil if it has nothing to draw.
func (c *pageCharts) ready(p *plot) *plot {
	if len(p.panels) == 0 || c.Span.Empty() || p.layOut(nil, c.Span) != nil {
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
	return c.Stat(logline.PutLatency)
}

// overview draws the leading stat, for each source if there are few, and the busiest timing.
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
	if timings, _ := c.digest.largest(true); len(timings) > 0 && timings[0].stat != stat {
		c.addPanel(p, timings[0].stat, "", nil, c.Sources)
	}
	return c.ready(p)
}

// detail draws what shows an episode, with what it has to be set against.
func (c *pageCharts) detail(e *episode.Episode) *plot {
	p := c.newPlot(c.around(e))
	p.calls = isOfCalls(e)
	name := e.Key
	if name == "" && len(e.Series) > 1 {
		name = count(int64(len(e.Series)), "key")
	}
	switch {
	case e.Stat == nil:
		c.addPanel(p, c.leading(e.Sources), "", nil, e.Sources)
	case isOfStore(e):
		slow := names(putbucket.All[bucketFrom(episode.SlowPut):], func(b putbucket.Bucket) string { return b.Key })
		c.addPanel(p, e.Stat, ">="+episode.SlowPut.String(), seriesOf(e.Stat, slow), e.Sources)
		c.addPanel(p, e.Stat, "all", nil, e.Sources)
	case e.Kind == episode.Overflow:
		c.addPanel(p, e.Stat, e.Series[0].Key, e.Series[:1], e.Sources)
	case isOfGroup(e):
		c.addPanel(p, e.Stat, name, e.Series, e.Sources)
		topics := slices.Compact(slices.Sorted(slices.Values(names(e.Series, func(s *logindex.Series) string {
			topic, _ := s.Stat.Label(s.Key, "topic")
			return keytext.Join(keytext.Unescape(topic))
		}))))
		c.addPanel(p, c.Stat(catalog.Puts), some(topics, 3), seriesOf(c.Stat(catalog.Puts), topics), e.Sources)
	default:
		c.addPanel(p, e.Stat, name, e.Series, e.Sources)
	}
	return c.ready(p)
}

func seriesOf(stat *logindex.Stat, keys []string) []*logindex.Series {
	series := make([]*logindex.Series, len(keys))
	for i, key := range keys {
		series[i] = stat.Series(key)
	}
	return series
}

func (c *pageCharts) add(r *logindex.Record) {
	for _, p := range c.byStat[r.Series.Stat] {
		if p.plot.shown.From < r.Covers.To && r.Covers.To <= p.plot.shown.To && (p.series == nil || p.series[r.Series]) && slices.Contains(p.sources, r.Source) {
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
	return p.withQuantiles(chart).InlineSVG()
}
