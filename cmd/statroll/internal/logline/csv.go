package logline

import (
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
	known, n := slices.Concat(messageFields, podFields, hostFields), 0
	for line := range bytes.Lines(text) {
		if n++; n > maxTitles || len(line) > MaxLine || findMarker(line) >= 0 {
			break
		}
		for _, delimiter := range delimiters {
			names, _ := splitCSV(line, delimiter)
			for i, name := range names {
				names[i] = groupings.ReplaceAllString(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_"), "")
			}
			if len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(known, name) }) {
				return &Header{delimiter, names}
			}
		}
	}
	return nil
}

func splitCSV(line []byte, delimiter rune) ([]string, error) {
	r := csv.NewReader(bytes.NewReader(line))
	r.Comma, r.TrimLeadingSpace = delimiter, delimiter != '\t'
	fields, err := r.Read()
	if bad := (*csv.ParseError)(nil); errors.As(err, &bad) {
		return nil, bad.Err
	}
	return fields, err
}

var (
	quotedField = regexp.MustCompile(`(^|[,;\t|] ?)"`)
	// plainField matches a line right after a delimiter that it does not contain.
	plainField = regexp.MustCompile(`([,;\t|])(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\S* +INFO |\[\w+$)`)
	hostLike   = regexp.MustCompile(`^([A-Za-z][\w.-]*|\d+(\.\d+){3})(:\d+)?$`)
)

// csvRecord decodes w's text if it is a row of CSV, and otherwise returns nil.
// front is the text before the stat line's key.
func csvRecord(w *wrapped, front []byte, header *Header) (record, error) {
	quoted := bytes.Count(front, []byte(`"`))%2 == 1 && quotedField.Match(front) && !logfmtMessage.Match(front)
	if w.depth > 0 {
		header = nil
	}
	var candidates string
	switch plain := plainField.FindSubmatch(front); {
	case header != nil && bytes.ContainsRune(w.text, header.delimiter):
		candidates = string(header.delimiter)
	case quoted:
		candidates = delimiters
	case plain != nil:
		candidates = string(plain[1])
	}
	// CSV quotes a field that has a comma, so this comma is a bare line's own.
	if candidates == "" || !quoted && candidates == "," && bytes.Contains(w.text[len(front):], []byte(", ")) {
		return nil, nil
	}

	var values []string
	var cause error
	for _, delimiter := range candidates {
		if fields, err := splitCSV(w.text, delimiter); len(fields) > len(values) {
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
		return guessColumns(values)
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
func guessColumns(values []string) (r record, err error) {
	var hosts []string
	for _, value := range values {
		switch value = strings.TrimSpace(value); {
		case findMarker([]byte(value)) >= 0:
			r = append(r, field{"message", value})
		case wrapperStamp(value).Dated:
			r = append(r, field{"time", value})
		case hostLike.MatchString(value) && !notHost.MatchString(value):
			hosts = append(hosts, value)
		}
	}
	if hosts = slices.Compact(hosts); len(hosts) > 1 {
		return r, ErrNoHostColumn
	}
	return append(r, field{"host", strings.Join(hosts, "")}), nil
}
