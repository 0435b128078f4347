package render

import (
	"bytes"
	"fmt"
	"html"
	"html/template"
	"time"
)

// HTML returns the panels as figures for the report's style sheet. Only the bars are a
// picture, which stretches, so that the text stays legible at any width.
func (c Chart) HTML() template.HTML {
	var b bytes.Buffer
	stretch := func(class string, from, to float64) {
		fmt.Fprintf(&b, `<div class="%s" style="left:%.2f%%;width:%.2f%%"></div>`, class, 100*from, 100*(to-from))
	}
	for _, p := range c.Panels {
		class, title := "", html.EscapeString(Safe(p.Title))
		if p.Bad {
			class = ` class="bad"`
		}
		lo, hi := p.scale()
		fmt.Fprintf(&b, `<figure%s><figcaption>%s</figcaption><div class="scale"><span>%s</span><span>%s</span></div><div class="plot">`, class, title, short(hi), short(lo))
		for _, mark := range p.Marks {
			stretch("mark", c.along(mark[0]), c.along(mark[1]))
		}
		for from, to := range p.gaps {
			stretch("gap", float64(from)/float64(c.Steps), float64(to)/float64(c.Steps))
		}
		fmt.Fprintf(&b, `<svg viewBox="0 0 %d %d" preserveAspectRatio="none"><path d="%s"/></svg></div><div class="axis">`, svgPlot, plotHeight, p.bars())
		at, labels := c.ticks(c.Steps/8 + 1)
		for n, i := range at {
			fmt.Fprintf(&b, `<span style="left:%.2f%%;transform:translateX(-%.0f%%)">%s</span>`, 100*float64(i)/float64(c.Steps), shift(i, c.Steps), labels[n])
		}
		b.WriteString("</div></figure>\n")
	}
	return template.HTML(b.String()) // All text is escaped above.
}

// shift returns by what percentage of its width a label moves left: it is centred on its
// step, unless it would stick out.
func shift(step, steps int) float64 {
	switch along := float64(step) / float64(steps); {
	case along < 0.03:
		return 0
	case along > 0.95:
		return 100
	}
	return 50
}

// along returns how far along the axis a time is, from 0 to 1.
func (c Chart) along(t time.Time) float64 {
	return min(1, max(0, t.Sub(c.Start).Seconds()/c.Step.Seconds()/float64(c.Steps)))
}
