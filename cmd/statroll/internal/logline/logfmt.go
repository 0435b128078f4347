package logline

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// hasLogfmtMessage reports whether text has a field msg, message or log in quotes.
func hasLogfmtMessage(text []byte) bool {
	for {
		before, after, found := bytes.Cut(text, []byte(`="`))
		if !found {
			return false
		}
		name := before[bytes.LastIndexAny(before, " \t\n\f\r")+1:]
		// CSV doubles the quotes of a field that it holds.
		if (string(name) == "msg" || string(name) == "message" || string(name) == "log") && !bytes.HasPrefix(after, []byte(`"`)) {
			return true
		}
		text = text[len(text)-len(after)-1:] // The quote stays, so that what follows begins no name.
	}
}

// logfmtRecord decodes name=value and name="value", as slog and logrus write them. A name may
// be any text. logrus can be told to leave quotes out, so its values run up to the next name.
// The record is valid until the next call.
func (p *Parser) logfmtRecord(line []byte, isSlog bool) (record, error) {
	whole := string(line)
	// The first field has the words before any name: the time, level and message of slog's
	// default handler, or of logrus on a terminal.
	r, text := append(p.fields[:0], field{}), whole[len(grepPrefix.Find(line[:max(0, bytes.IndexByte(line, '='))])):]
	// token cuts a name or a value from text.
	token := func(stop byte) string {
		if strings.HasPrefix(text, `"`) {
			literal, _ := strconv.QuotedPrefix(text) // It is empty if the quotes do not close.
			value, _ := strconv.Unquote(literal)
			text = text[len(literal):]
			return value
		}
		end := 0
		for end < len(text) && text[end] != stop && !isSpace(text[end]) {
			end++
		}
		value := text[:end]
		text = text[end:]
		return value
	}
	for ; text != ""; text = strings.TrimLeft(text, " \t\r\x1a") {
		f, named := field{name: token('=')}, false
		if text, named = strings.CutPrefix(text, "="); named {
			f.form, f.from = wordForm, len(line)-len(text)
			f.value = token(' ')
			if f.to = len(line) - len(text); f.to > f.from+1 && line[f.from] == '"' {
				f.form, f.from, f.to = stringForm, f.from+1, f.to-1
			}
			r = append(r, f)
		} else if last := &r[len(r)-1]; len(r) == 1 || !isSlog && last.form == wordForm {
			last.value = whole[last.from : len(line)-len(text)]
		}
		if strings.HasPrefix(text, `"`) {
			return nil, &WrapperError{fmt.Sprintf("the quotes of the field %s do not close", f.name)}
		}
	}
	if at := firstStamp(line[:len(r[0].value)]); at >= 0 {
		r = slices.Insert(r, 1, field{name: "date", value: r[0].value[at:]})
	}
	p.fields = r
	return r, nil
}

// lastMembers are those with which a row of each kind ends. All that adds up comes before them.
var lastMembers = map[string][]string{"counter": {"avg"}, "gauge": {"age_seconds", "max"}, "distribution": {"p999", "histogram"}}

// unended returns what can be trusted of slog's line without its newline. Nothing shows
// whether a value without quotes is whole, so only a row that can do without that is read.
func (r record) unended() (record, error) {
	path, isRow, _ := r.own()
	kind, last := slices.IndexFunc(r, func(f field) bool { return f.name == path+"kind" }), r[len(r)-1]
	switch {
	case !isRow || kind < 0 || !slices.Contains(lastMembers[r[kind].value], strings.TrimPrefix(last.name, path)):
		return nil, ErrCut
	case last.form == stringForm:
		return r, nil
	}
	return r[:len(r)-1], nil
}
