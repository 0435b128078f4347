package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// answer is a table, with the words that only people get.
type answer struct {
	heading string
	columns []render.Column
	// Each row is made as it is written, since there may be a million.
	rows []func() []render.Cell
	// omitted is the number of rows that --limit cut.
	omitted int
	// picture, if set, draws below the table.
	picture func(io.Writer)
	// remarks follow.
	remarks []string
	// caveats follow those, or go to standard error when a script reads the answer.
	caveats []string
}

func (a *answer) add(cells ...render.Cell) { a.addLater(func() []render.Cell { return cells }) }

func (a *answer) addLater(row func() []render.Cell) { a.rows = append(a.rows, row) }

// limited cuts sorted items to --limit, and tells the answer how many went.
func limited[T any](o *options, a *answer, items []T) []T {
	if o.limit > 0 && len(items) > o.limit {
		a.omitted = len(items) - o.limit
		return items[:o.limit]
	}
	return items
}

func (s *session) print(ans *answer) error {
	if err := s.Err(); err != nil {
		return err
	}
	return s.write(s.format, ans)
}

func (a *app) write(format render.Format, ans *answer) error {
	out := bufio.NewWriter(a.Stdout)
	people := format == render.Table
	if people && ans.heading != "" {
		a.screen.Paragraph(out, render.Strong, ans.heading)
		if len(ans.rows) > 0 {
			fmt.Fprintln(out)
		}
	}
	if err := writeRows(out, format, a.screen, ans); err != nil {
		return err
	}
	if !people {
		for _, caveat := range ans.caveats {
			a.note(caveat)
		}
		if ans.omitted > 0 {
			a.note(omission(ans.omitted))
		}
		return out.Flush()
	}

	if ans.omitted > 0 {
		a.screen.Paragraph(out, render.Faint, omission(ans.omitted))
	}
	if ans.picture != nil {
		ans.picture(out)
	}
	a.paragraphs(out, append(ans.remarks, ans.caveats...))
	return out.Flush()
}

func (a *app) paragraphs(out io.Writer, texts []string) {
	for i, text := range texts {
		if i == 0 {
			fmt.Fprintln(out)
		}
		a.screen.Paragraph(out, render.Plain, text)
	}
}

func omission(n int) string {
	return fmt.Sprintf("(%s more; --limit 0 shows all)", render.Int(int64(n)))
}

func writeRows(out io.Writer, format render.Format, screen render.Screen, ans *answer) error {
	w := render.NewWriter(out, format, screen, ans.columns)
	for _, row := range ans.rows {
		w.Row(row()...)
	}
	return w.Close()
}

func textColumn(name string) render.Column {
	return render.Column{Name: name, Title: strings.ToUpper(strings.ReplaceAll(name, "_", " "))}
}

func numberColumn(name, title string) render.Column {
	return render.Column{Name: name, Title: title, Number: true}
}

// sourceColumn is left out of a table where there is only one.
func (s *session) sourceColumn() render.Column {
	if len(s.Sources) == 1 {
		return render.Column{Name: "source"}
	}
	return textColumn("source")
}

// withUnit adds a unit to a column's title. Bytes carry theirs in each cell.
func withUnit(title, unit string) string {
	if unit == "" || unit == "bytes" {
		return title
	}
	return title + " (" + unit + ")"
}
