package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// density is how much a table gives up to fit the screen.
type density struct {
	barWidth          uint8
	noYear, noMissing bool
}

// densities are tried in order. If none fits, long texts get lines of their own.
var densities = []density{
	{barWidth: 255}, {barWidth: 20}, {barWidth: 15}, {barWidth: 10}, {barWidth: 8}, {barWidth: 6},
	{barWidth: 6, noYear: true}, {noYear: true}, {noYear: true, noMissing: true},
}

const (
	gutter     = 2
	proseWidth = 30
)

// layout is the state of a table, which only grows denser and wider as rows come.
type layout struct {
	density int
	// widths holds the width of each shown column's widest cell.
	widths []int
	// complete is true if all rows are written at once.
	complete bool
}

func (d density) text(c Cell) string {
	switch {
	case c.kind == bar:
		return c.bar(min(c.width, d.barWidth))
	case c.kind == clock && d.noYear:
		_, short, _ := strings.Cut(c.shown, "-")
		return short
	}
	return c.String()
}

func (t *Writer) writeTable() {
	rows := t.pending
	if t.pending = nil; len(rows) == 0 {
		return
	}
	if !t.started {
		header := make([]Cell, len(t.columns))
		for i, c := range t.columns {
			header[i] = Cell{kind: text, raw: strings.TrimSpace(c.Title), style: Strong}
		}
		rows, t.started = append([][]Cell{header}, rows...), true
	}
	texts := t.measure(rows)
	for t.excess(t.layout.widths) > 0 && t.layout.density < len(densities)-1 {
		t.layout.density, t.layout.widths = t.layout.density+1, nil
		texts = t.measure(rows)
	}
	widths := t.narrow(rows, texts)
	for r, row := range rows {
		t.writeRow(row, texts[r], widths)
	}
}

// measure returns the text of each shown cell, and widens the layout to hold it.
func (t *Writer) measure(rows [][]Cell) [][]string {
	d := densities[t.layout.density]
	if t.layout.widths == nil {
		t.layout.widths = make([]int, len(t.shown))
	}
	texts := make([][]string, len(rows))
	for r := range rows {
		texts[r] = make([]string, len(t.shown))
	}
	for n, i := range t.shown {
		if d.noMissing && t.layout.complete && !slices.ContainsFunc(rows[1:], func(row []Cell) bool { return row[i] != Cell{} && row[i] != Text("") }) {
			continue
		}
		for r, row := range rows {
			if texts[r][n] = d.text(row[i]); strings.TrimSpace(texts[r][n]) != "" {
				t.layout.widths[n] = max(t.layout.widths[n], columns(texts[r][n]))
			}
		}
		if t.columns[i].Prose {
			t.layout.widths[n] = min(t.layout.widths[n], proseWidth)
		}
	}
	return texts
}

// excess returns by how much columns of these widths are too wide for the screen.
func (t *Writer) excess(widths []int) int {
	total := -gutter
	for _, width := range widths {
		if width > 0 {
			total += width + gutter
		}
	}
	return total - t.screen.Width
}

// narrow makes the columns fit by letting some texts run over theirs, as few as
// it can. If that takes more lines than folding every row, it changes nothing.
func (t *Writer) narrow(rows [][]Cell, texts [][]string) []int {
	widths, extraLines := slices.Clone(t.layout.widths), 0
	for t.excess(widths) > 0 {
		best, bestWidth, fewest := -1, 0, 0
		for n, i := range t.shown {
			width, over := max(widths[n]-t.excess(widths), len(t.columns[i].Title)), 0
			if width >= widths[n] || t.columns[i].Number || t.columns[i].Prose || rows[len(rows)-1][i].kind == clock {
				continue
			}
			for _, row := range texts {
				if w := columns(row[n]); width < w && w <= widths[n] {
					over++
				}
			}
			if best < 0 || over < fewest || over == fewest && widths[n]-width >= widths[best]-bestWidth {
				best, bestWidth, fewest = n, width, over
			}
		}
		if extraLines += fewest; best < 0 || extraLines > len(rows) {
			return t.layout.widths
		}
		widths[best] = bestWidth
	}
	return widths
}

// writeRow puts each text in its column. Where the one before has run into that
// column, or the screen has ended, the row goes on in the next line.
func (t *Writer) writeRow(row []Cell, texts []string, widths []int) {
	var line strings.Builder
	used, x := 0, 0
	endLine := func() {
		fmt.Fprintln(t.out, strings.TrimRight(line.String(), " "))
		line.Reset()
		used = 0
	}
	for n, i := range t.shown {
		if widths[n] == 0 {
			continue
		}
		if x > gutter && x+widths[n] > t.screen.Width {
			if x = gutter; used > 0 {
				endLine()
			}
		}
		parts := []string{texts[n]}
		if t.columns[i].Prose {
			parts = wrap(texts[n], t.screen.Width-x)
		} else if !t.columns[i].Number && columns(texts[n]) > t.screen.Width {
			parts = strings.Split(runewidth.Wrap(texts[n], t.screen.Width), "\n")
		}
		for _, part := range parts {
			start, width := x, columns(part)
			if t.columns[i].Number {
				start += widths[n] - width
			}
			if start = max(0, min(start, t.screen.Width-width)); strings.TrimSpace(part) == "" {
				continue
			}
			if used > 0 && used+gutter > start {
				endLine()
			}
			line.WriteString(strings.Repeat(" ", start-used) + t.screen.paint(row[i].style, part))
			used = start + width
		}
		x += widths[n] + gutter
	}
	endLine()
}
