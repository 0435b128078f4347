package logline

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"
)

const delimiters = ",;\t|"

// Header is the first row of a CSV export.
type Header struct {
	delimiter rune
	names     []string
}

// FindHeader returns the header among the first lines of a file, or nil. Titles
// may stand above it.
func FindHeader(text []byte) *Header {
	const maxTitles = 20
	var rows csvReader
	n := 0
	known := func(name string) bool {
		r, ok := roleOf(name)
		return ok && (r.role == messageRole || r.role == podRole || r.role == hostRole)
	}
	for line := range bytes.Lines(text) {
		if n++; n > maxTitles || len(line) > MaxLine || findMarker(line) >= 0 {
			break
		}
		for _, delimiter := range delimiters {
			names, _ := rows.split(line, delimiter)
			for i, name := range names {
				names[i] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
			}
			if len(names) > 1 && slices.ContainsFunc(names, known) {
				return &Header{delimiter, names}
			}
		}
	}
	return nil
}

// csvReader holds what can be kept from one row to the next.
type csvReader struct {
	// buffer is used by csv.NewReader, which would otherwise make one for each row.
	buffer *bufio.Reader
	// guessed is the last row that had no header, with the names that its fields got.
	guessed record
}

func (c *csvReader) split(line []byte, delimiter rune) ([]string, error) {
	if c.buffer == nil {
		c.buffer = bufio.NewReader(nil)
	}
	c.buffer.Reset(bytes.NewReader(line))
	r := csv.NewReader(c.buffer)
	r.Comma, r.TrimLeadingSpace = delimiter, delimiter != '\t'
	fields, err := r.Read()
	if bad := (*csv.ParseError)(nil); errors.As(err, &bad) {
		return nil, bad.Err
	}
	return fields, err
}

var (
	// plainField matches a line right after a delimiter that it does not contain.
	plainField = regexp.MustCompile(`([,;\t|])(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\S* +INFO |\[\w+$|time=\d{4}-)`)
	hostLike   = regexp.MustCompile(`^([A-Za-z][\w.-]*|\d+(\.\d+){3})(:\d+)?$`)
)

// endsInQuotedField reports whether the front of a row ends inside a field in quotes.
func endsInQuotedField(front []byte) bool {
	if bytes.Count(front, []byte(`"`))%2 == 0 || hasLogfmtMessage(front) {
		return false
	}
	for i, c := range front {
		if c != '"' {
			continue
		}
		if before := bytes.TrimSuffix(front[:i], []byte(" ")); i == 0 || len(before) > 0 && strings.IndexByte(delimiters, before[len(before)-1]) >= 0 {
			return true
		}
	}
	return false
}

// csvRecord decodes w's text if it is a row of CSV, and otherwise returns nil.
// front is the text before the stat line's key.
func (p *Parser) csvRecord(w *wrapped, front []byte) (record, error) {
	quoted, header := endsInQuotedField(front), p.header
	if w.depth > 0 {
		header = nil
	}
	var candidates string
	switch {
	case header != nil && bytes.ContainsRune(w.text, header.delimiter):
		candidates = string(header.delimiter)
	case quoted:
		candidates = delimiters
	case bytes.ContainsAny(front, delimiters):
		if plain := plainField.FindSubmatch(front); plain != nil {
			candidates = string(plain[1])
		}
	}
	// CSV quotes a field that has a comma, so this comma is a bare line's own.
	if candidates == "" || !quoted && candidates == "," && bytes.Contains(w.text[len(front):], []byte(", ")) {
		return nil, nil
	}

	var values []string
	var cause error
	for _, delimiter := range candidates {
		if values != nil && !bytes.ContainsRune(w.text, delimiter) {
			continue
		}
		if fields, err := p.csv.split(w.text, delimiter); len(fields) > len(values) {
			values = fields
		} else {
			cause = cmp.Or(cause, err)
		}
	}
	switch {
	case values == nil && quoted:
		return nil, &WrapperError{"the CSV row around the line cannot be read: " + cause.Error()}
	case values == nil:
		return nil, nil
	}
	if !w.ended && !quoted && findMarker([]byte(values[len(values)-1])) >= 0 && !provesWhole(w.text) {
		return nil, ErrCut
	}
	if header == nil {
		return p.csv.guessColumns(values)
	}
	r := make(record, len(values))
	for i, value := range values {
		if r[i].value = strings.TrimSpace(value); i < len(header.names) {
			r[i].name = header.names[i]
		}
	}
	return r, nil
}

// guessColumns names the fields of a row with no header by their form.
func (c *csvReader) guessColumns(values []string) (record, error) {
	if len(c.guessed) != len(values) {
		c.guessed = make(record, len(values))
	}
	r := make(record, 0, len(values))
	var hosts []string
	for i, value := range values {
		f := &c.guessed[i]
		if value = strings.TrimSpace(value); value != f.value {
			*f = field{name: guessColumn(value), value: value}
		}
		if f.name == "host" {
			hosts = append(hosts, value)
		} else if f.name != "" {
			r = append(r, *f)
		}
	}
	if hosts = slices.Compact(hosts); len(hosts) > 1 {
		return r, ErrNoHostColumn
	}
	return append(r, field{name: "host", value: strings.Join(hosts, "")}), nil
}

func guessColumn(value string) string {
	switch {
	case findMarker([]byte(value)) >= 0:
		return "message"
	case wrapperStamp(value).Dated:
		return "time"
	case hostLike.MatchString(value) && !notHost.MatchString(value):
		return "host"
	}
	return ""
}
