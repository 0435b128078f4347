package render

import (
	"bytes"
	"fmt"
	"html"
	"html/template"
	"math"
	"time"
)

// The layout of an SVG chart, in pixels.
const (
	svgWidth    = 960
	svgLeft     = 64
	svgPlot     = svgWidth - svgLeft - 32
	svgHeading  = 36
	panelHeight = 200
	plotTop     = 28
	plotHeight  = 140
)

// SVG returns the chart as a picture that needs no script, font or other file.
func (c Chart) SVG(heading string) []byte {
	var b bytes.Buffer
	height := svgHeading + panelHeight*len(c.Panels) + 16
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#333">`+"\n", svgWidth, height)
	fmt.Fprintf(&b, `<rect width="%d" height="%d" fill="#fff"/>`+"\n", svgWidth, height)
	svgText(&b, svgLeft, 22, `font-size="14"`, heading)
	c.svgPanels(&b, svgHeading)
	svgText(&b, svgLeft, float64(height-8), `fill="#777"`, "Grey is a gap in the log: nothing is known.")
	b.WriteString("</svg>\n")
	return b.Bytes()
}

// InlineSVG returns the panels alone, as an element of an HTML page.
func (c Chart) InlineSVG() template.HTML {
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg role="img" viewBox="0 0 %d %d" font-size="12" fill="#333">`+"\n", svgWidth, panelHeight*len(c.Panels))
	c.svgPanels(&b, 0)
	return template.HTML(b.String() + "</svg>") // svgText escapes all text.
}

func (c Chart) svgPanels(b *bytes.Buffer, top int) {
	for i, p := range c.Panels {
		fmt.Fprintf(b, `<g transform="translate(%d %d)">`+"\n", svgLeft, top+panelHeight*i+plotTop)
		c.svgPanel(b, p)
		b.WriteString("</g>\n")
	}
}

func svgText(b *bytes.Buffer, x, y float64, attributes, text string) {
	fmt.Fprintf(b, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(Safe(text)))
}

func (c Chart) svgPanel(b *bytes.Buffer, p Panel) {
	lo, hi := p.scale()
	x := func(i int) float64 { return float64(i) * svgPlot / float64(len(p.Values)) }
	y := func(v float64) float64 { return plotHeight * (1 - fraction(v, lo, hi)) }

	svgText(b, 0, -10, `font-weight="bold"`, p.Title)
	for _, mark := range p.Marks {
		at := func(t time.Time) float64 {
			return svgPlot * min(1, max(0, t.Sub(c.Start).Seconds()/c.Step.Seconds()/float64(c.Steps)))
		}
		from, to := at(mark[0]), max(at(mark[1]), at(mark[0])+2)
		// Bars may hide all of the shade, so a strip above them repeats it.
		fmt.Fprintf(b, `<path d="M%.2f 0V%dH%.2fV0z" fill="#fde3c8"/><path d="M%.2[1]f -5V-1H%.2[3]fV-5z" fill="#e67e22"/>`+"\n", from, plotHeight, to)
	}
	for _, v := range []float64{lo, lo/2 + hi/2, hi} {
		fmt.Fprintf(b, `<path d="M0 %.1fH%d" stroke="#ddd"/>`+"\n", y(v), svgPlot)
		svgText(b, -6, y(v)+4, `text-anchor="end"`, short(v))
	}
	at, labels := c.ticks(len(p.Values)/14 + 1)
	for n, i := range at {
		fmt.Fprintf(b, `<path d="M%.1f %dv4" stroke="#777"/>`+"\n", x(i), plotHeight)
		svgText(b, x(i), plotHeight+17, `text-anchor="middle"`, labels[n])
	}

	var bars, gaps bytes.Buffer
	for i, v := range p.Values {
		switch {
		case !math.IsNaN(v):
			fmt.Fprintf(&bars, "M%.2f %.1fV%.1fH%.2fV%.1[2]fz", x(i), y(0), y(v), x(i+1))
		case p.Gaps[i]:
			fmt.Fprintf(&gaps, "M%.2f 0V%dH%.2fV0z", x(i), plotHeight, x(i+1))
		}
	}
	fmt.Fprintf(b, `<path d="%s" fill="#d9d9d9"/>`+"\n"+`<path d="%s" fill="#2b7bba"/>`+"\n", &gaps, &bars)
}
