package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Chart is panels above each other, on one axis of time.
type Chart struct {
	// Start is where the first value's step begins.
	Start  time.Time
	Step   time.Duration
	Steps  int
	Panels []Panel
}

// Panel is one value for each step, or NaN where there is none.
type Panel struct {
	Title  string
	Values []float64
	// Gaps says which steps the log does not cover.
	Gaps []bool
	// Bad says that the values are of something that went wrong.
	Bad bool
	// Marks are stretches of time that a page shades.
	Marks [][2]time.Time
}

// scale returns the ends of the panel's axis, which include 0.
func (p Panel) scale() (lo, hi float64) {
	for _, v := range p.Values {
		if !math.IsNaN(v) {
			lo, hi = min(lo, v), max(hi, v)
		}
	}
	if lo == hi {
		hi = 1
	}
	return lo, hi
}

// fraction says how far up its axis v is. Halves cannot overflow.
func fraction(v, lo, hi float64) float64 { return (v/2 - lo/2) / (hi/2 - lo/2) }

// short returns a number in about three digits.
func short(v float64) string {
	v, unit := scaled(v, 1000, "", "k", "M", "G", "T", "P", "E")
	if math.Abs(v) >= 100 && math.Abs(v) < 1000 {
		return strconv.FormatFloat(v, 'f', 0, 64) + unit
	}
	return strconv.FormatFloat(v, 'g', 3, 64) + unit
}

// ticks returns the steps at whose start to put a label, at least apart from
// each other, and the labels.
func (c Chart) ticks(apart int) (at []int, labels []string) {
	every := c.Step * time.Duration(apart)
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440} {
		if round := minutes * time.Minute; round >= every {
			every = round
			break
		}
	}
	for i := range c.Steps + 1 {
		t := c.Start.Add(c.Step * time.Duration(i))
		sinceMidnight := time.Duration(t.Hour()*60+t.Minute()) * time.Minute
		if sinceMidnight%every >= c.Step || len(at) > 0 && i-at[len(at)-1] < apart {
			continue
		}
		layout := "15:04"
		if sinceMidnight < c.Step {
			layout = "01-02"
		}
		at, labels = append(at, i), append(labels, t.Format(layout))
	}
	return at, labels
}

const (
	chartHeight = 8
	// ChartMargin is how many columns a chart needs besides one for each step.
	ChartMargin = 14
	labelWidth  = 7
	gapMark     = "░"
)

// Draw draws the chart with block characters.
func (c Chart) Draw(w io.Writer, s Screen) {
	wide := max(1, min(4, (s.Width-ChartMargin)/max(1, c.Steps)))
	for _, p := range c.Panels {
		fmt.Fprintln(w)
		for _, line := range fit(Safe(p.Title), s.Width) {
			fmt.Fprintln(w, s.paint(Strong, line))
		}
		lo, hi := p.scale()
		for row := chartHeight - 1; row >= 0; row-- {
			label, edge := "", "│"
			if row == chartHeight-1 || row == chartHeight/2-1 {
				part := float64(row+1) / chartHeight
				label, edge = short(lo*(1-part)+hi*part), "┤"
			}
			var line strings.Builder
			for i, v := range p.Values {
				line.WriteString(strings.Repeat(block(v, lo, hi, row, p.Gaps[i]), wide))
			}
			fmt.Fprintf(w, "%*s %s%s\n", labelWidth, label, edge, s.paint(ink, strings.TrimRight(line.String(), " ")))
		}
		c.drawAxis(w, short(lo), wide)
	}
	if slices.ContainsFunc(c.Panels, func(p Panel) bool { return slices.Contains(p.Gaps, true) }) {
		fmt.Fprintf(w, "\n%s is a gap in the log: nothing is known. A blank was quiet.\n", gapMark)
	}
}

// block returns one row's part of a bar. Any value above the bottom shows.
func block(v, lo, hi float64, row int, gap bool) string {
	switch {
	case math.IsNaN(v) && gap:
		return gapMark
	case math.IsNaN(v) || v == lo:
		return " "
	}
	eighths := max(1, int(math.Round(fraction(v, lo, hi)*chartHeight*8))) - row*8
	return []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}[min(8, max(0, eighths))]
}

func (c Chart) drawAxis(w io.Writer, bottom string, wide int) {
	axis := []rune(strings.Repeat("─", c.Steps*wide+1))
	below := ""
	at, labels := c.ticks((8 + wide - 1) / wide)
	for n, i := range at {
		axis[i*wide] = '┬'
		below += strings.Repeat(" ", labelWidth+i*wide-len(below)) + labels[n]
	}
	fmt.Fprintf(w, "%*s └%s\n", labelWidth, bottom, string(axis))
	if below != "" {
		fmt.Fprintln(w, below)
	}
}
