package render

import (
	"bytes"
	"fmt"
	"html"
	"math"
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
	for i, p := range c.Panels {
		fmt.Fprintf(&b, `<g transform="translate(%d %d)">`+"\n", svgLeft, svgHeading+panelHeight*i+plotTop)
		c.svgPanel(&b, p)
		b.WriteString("</g>\n")
	}
	svgText(&b, svgLeft, float64(height-8), `fill="#777"`, "Grey is a gap in the log: nothing is known.")
	b.WriteString("</svg>\n")
	return b.Bytes()
}

func svgText(b *bytes.Buffer, x, y float64, attributes, text string) {
	fmt.Fprintf(b, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(Safe(text)))
}

func (c Chart) svgPanel(b *bytes.Buffer, p Panel) {
	lo, hi := p.scale()
	x := func(i int) float64 { return float64(i) * svgPlot / float64(len(p.Values)) }
	y := func(v float64) float64 { return plotHeight * (1 - fraction(v, lo, hi)) }

	svgText(b, 0, -10, `font-weight="bold"`, p.Title)
	for _, v := range []float64{lo, lo/2 + hi/2, hi} {
		fmt.Fprintf(b, `<path d="M0 %.1fH%d" stroke="#ddd"/>`+"\n", y(v), svgPlot)
		svgText(b, -6, y(v)+4, `text-anchor="end"`, short(v))
	}
	at, labels := c.ticks(len(p.Values)/14 + 1)
	for n, i := range at {
		fmt.Fprintf(b, `<path d="M%.1f %dv4" stroke="#777"/>`+"\n", x(i), plotHeight)
		svgText(b, x(i), plotHeight+17, `text-anchor="middle"`, labels[n])
	}

	var gaps bytes.Buffer
	for from, to := range p.gaps {
		fmt.Fprintf(&gaps, "M%.2f 0V%dH%.2fV0z", x(from), plotHeight, x(to))
	}
	fmt.Fprintf(b, `<path d="%s" fill="#d9d9d9"/>`+"\n"+`<path d="%s" fill="#2b7bba"/>`+"\n", &gaps, p.bars())
}

// bars returns the path of the bars, svgPlot wide and plotHeight high.
func (p Panel) bars() string {
	lo, hi := p.scale()
	x := func(i int) float64 { return float64(i) * svgPlot / float64(len(p.Values)) }
	y := func(v float64) float64 { return plotHeight * (1 - fraction(v, lo, hi)) }
	var path bytes.Buffer
	for i, v := range p.Values {
		if !math.IsNaN(v) {
			fmt.Fprintf(&path, "M%.2f %.1fV%.1fH%.2fV%.1[2]fz", x(i), y(0), y(v), x(i+1))
		}
	}
	return path.String()
}

// gaps yields the first step of each gap, and the step after its last.
func (p Panel) gaps(yield func(from, to int) bool) {
	for from := 0; from < len(p.Values); from++ {
		to := from
		for to < len(p.Values) && p.Gaps[to] && math.IsNaN(p.Values[to]) {
			to++
		}
		if to > from && !yield(from, to) {
			return
		}
		from = to
	}
}
