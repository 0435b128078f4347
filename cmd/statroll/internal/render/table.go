package render

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Format is a way to write rows.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
	// JSONLines is for rows that never end.
	JSONLines Format = "jsonl"
)

// Column describes one. Without a Name it is left out of JSON and CSV, and
// without a Title out of tables.
type Column struct {
	Name, Title string
	// Number aligns the column to the right.
	Number bool
	// Prose lets the last column of a table wrap.
	Prose bool
	// Short, if set, replaces Title in a table that is too wide.
	Short string
	// Spare lets a table leave the column out, if most rows would fold with it.
	Spare bool
}

// Writer writes rows in a format. Errors in writing come back from Flush.
type Writer struct {
	out     *bufio.Writer
	csv     *csv.Writer
	format  Format
	screen  Screen
	columns []Column
	// shown holds the indices of the columns that the format has.
	shown []int

	started bool
	// pending is the rows of a table since the last Flush.
	pending [][]Cell
	layout  layout
	buf     []byte
}

// NewWriter returns a Writer. It writes nothing before the first row or Close.
func NewWriter(w io.Writer, format Format, screen Screen, columns []Column) *Writer {
	t := &Writer{out: bufio.NewWriter(w), format: format, screen: screen, columns: columns}
	t.csv = csv.NewWriter(t.out)
	for i, c := range columns {
		if format == Table && c.Title != "" || format != Table && c.Name != "" {
			t.shown = append(t.shown, i)
		}
	}
	return t
}

// maxPending is how many rows of a table are aligned with each other at most.
const maxPending = 10_000

// Row writes one cell for each column.
func (t *Writer) Row(cells ...Cell) {
	switch t.format {
	case Table:
		if t.pending = append(t.pending, cells); len(t.pending) >= maxPending {
			t.writeTable()
		}
		return
	case CSV:
		t.csvHeader()
		t.writeCSV(cells)
	case JSON:
		separator := ",\n  "
		if !t.started {
			separator = "[\n  "
		}
		t.writeObject(separator, cells, "")
	case JSONLines:
		t.writeObject("", cells, "\n")
	}
	t.started = true
}

// Flush writes out the rows so far.
func (t *Writer) Flush() error {
	t.writeTable()
	return t.out.Flush()
}

// Close ends the output.
func (t *Writer) Close() error {
	switch {
	case t.format == Table:
		t.layout.complete = !t.started
	case t.format == CSV:
		t.csvHeader()
	case t.format == JSON && t.started:
		fmt.Fprint(t.out, "\n]\n")
	case t.format == JSON:
		fmt.Fprint(t.out, "[]\n")
	}
	return t.Flush()
}

func (t *Writer) csvHeader() {
	if t.started {
		return
	}
	header := make([]Cell, len(t.columns))
	for i, c := range t.columns {
		header[i] = Text(c.Name)
	}
	t.writeCSV(header)
}

// formulaStart matches where a spreadsheet would begin a formula. In many
// locales it starts a new cell after a semicolon.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-=+@＝＋－＠])`)

func (t *Writer) writeCSV(cells []Cell) {
	fields := make([]string, len(t.shown))
	for n, i := range t.shown {
		field := cells[i].raw
		switch cells[i].kind {
		case decimal:
			field = withoutNoise(field)
		case text:
			if field = Safe(field); field != "" && (field[0] < '0' || field[0] == '=' || field[0] == '@' || field[0] > 'z' || strings.Contains(field, ";")) {
				field = formulaStart.ReplaceAllString(field, "$1'$2")
			}
		}
		fields[n] = field
	}
	_ = t.csv.Write(fields) // The error stays in t.out, which csv writes to directly.
}

// withoutNoise shortens a number such as 0.30000000000000004, which adding up floats leaves.
func withoutNoise(number string) string {
	const digits, noise = 10, 1e-13
	if len(number) <= digits || !strings.Contains(number, ".") {
		return number
	}
	v, _ := strconv.ParseFloat(number, 64)
	if short := Rounded(v, digits); math.Abs(short-v) <= noise*math.Abs(v) {
		return Float(short).raw
	}
	return number
}

func (t *Writer) writeObject(before string, cells []Cell, after string) {
	b := append(append(t.buf[:0], before...), '{')
	for n, i := range t.shown {
		if n > 0 {
			b = append(b, ", "...)
		}
		b = append(appendJSONString(b, t.columns[i].Name), ": "...)
		switch cells[i].kind {
		case missing:
			b = append(b, "null"...)
		case text, clock:
			b = appendJSONString(b, cells[i].raw)
		default:
			b = append(b, cells[i].raw...)
		}
	}
	t.buf = append(append(b, '}'), after...)
	_, _ = t.out.Write(t.buf)
}

// appendJSONString keeps keys with invalid UTF-8 distinct, and also escapes the
// characters that encoding/json leaves for a terminal to act on.
func appendJSONString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(hexEscape(s, func(rune) bool { return false })) // A string always encodes.
	for _, r := range string(quoted) {
		if !unseen(r) {
			b = utf8.AppendRune(b, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return b
}
