package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// density is how much a table gives up to fit the screen.
type density struct {
	barWidth                       uint8
	noYear, noMissing, shortTitles bool
}

// densities are tried in order. If none fits, long texts get lines of their own.
var densities = []density{
	{barWidth: 255}, {barWidth: 20}, {barWidth: 15}, {barWidth: 10}, {barWidth: 8}, {barWidth: 6},
	{barWidth: 6, noYear: true}, {noYear: true}, {noYear: true, noMissing: true}, {noYear: true, noMissing: true, shortTitles: true},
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
	case c.kind == title && (!d.shortTitles || c.shown == ""):
		return Safe(c.raw)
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
			header[i] = Cell{kind: title, raw: strings.TrimSpace(c.Title), shown: c.Short, style: Strong}
		}
		rows, t.started = append([][]Cell{header}, rows...), true
	}
	texts := t.measure(rows)
	for t.excess(t.layout.widths) > 0 && t.layout.density < len(densities)-1 {
		t.layout.density, t.layout.widths = t.layout.density+1, nil
		texts = t.measure(rows)
	}
	widths, extraLines := t.narrow(rows, texts)
	var leftOut []string
	if t.layout.complete && 2*extraLines >= len(rows) {
		if fewer, titles := t.withoutSpare(); t.excess(fewer) <= 0 {
			widths, leftOut = fewer, titles
		}
	}
	for r, row := range rows {
		t.writeRow(row, texts[r], widths)
	}
	if len(leftOut) > 0 {
		t.screen.Paragraph(t.out, Faint, "(no room for "+strings.Join(leftOut, " and ")+"; --format csv has every column)")
	}
}

// withoutSpare drops spare columns, the last first, until the rest fit or none is left.
func (t *Writer) withoutSpare() (widths []int, titles []string) {
	widths = slices.Clone(t.layout.widths)
	for n, i := range slices.Backward(t.shown) {
		if t.columns[i].Spare && widths[n] > 0 && t.excess(widths) > 0 {
			widths[n], titles = 0, slices.Insert(titles, 0, t.columns[i].Title)
		}
	}
	return widths, titles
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
func (t *Writer) narrow(rows [][]Cell, texts [][]string) (widths []int, extraLines int) {
	widths = slices.Clone(t.layout.widths)
	for t.excess(widths) > 0 {
		best, bestWidth, fewest := -1, 0, 0
		for n, i := range t.shown {
			width, over := max(widths[n]-t.excess(widths), len(cmp.Or(t.columns[i].Short, t.columns[i].Title))), 0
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
			return t.layout.widths, len(rows)
		}
		widths[best] = bestWidth
	}
	return widths, extraLines
}

// fold returns the column that starts a row's second line, so that its figures
// stay together, or -1 if the row needs no fold or they fit no line.
func (t *Writer) fold(widths []int) int {
	n := slices.IndexFunc(t.shown, func(i int) bool { return t.columns[i].Number })
	if n < 0 || t.excess(widths) <= 0 || t.excess(widths[n:])+gutter > 0 {
		return -1
	}
	return n
}

// breakCell breaks a text that runs off the screen, and indents the later lines.
// It stays within room if it can be broken between labels there.
func breakCell(text string, room, screen int) []string {
	key := strings.TrimLeft(text, " ")
	lead := text[:len(text)-len(key)]
	if slices.ContainsFunc(strings.SplitAfter(key, ","), func(label string) bool { return columns(lead+indent+label) > room }) {
		if room = screen; columns(text) <= screen {
			return []string{text}
		}
	}
	lines := breakWord(key, room-len(lead+indent))
	for i := range lines {
		lines[i] = lead + indent[:min(i, 1)*len(indent)] + lines[i]
	}
	return lines
}

// writeRow puts each text in its column. Where the one before has run into that
// column, or the screen has ended, the row goes on in the next line.
func (t *Writer) writeRow(row []Cell, texts []string, widths []int) {
	var line strings.Builder
	used, x, fold := 0, 0, t.fold(widths)
	endLine := func() {
		fmt.Fprintln(t.out, strings.TrimRight(line.String(), " "))
		line.Reset()
		used = 0
	}
	for n, i := range t.shown {
		if widths[n] == 0 {
			continue
		}
		if x > gutter && (x+widths[n] > t.screen.Width || n == fold) {
			if x = gutter; used > 0 {
				endLine()
			}
		}
		parts := []string{texts[n]}
		if t.columns[i].Prose {
			parts = Wrap(texts[n], t.screen.Width-x)
		} else if !t.columns[i].Number && x+columns(texts[n]) > t.screen.Width {
			parts = breakCell(texts[n], t.screen.Width-x, t.screen.Width)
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
