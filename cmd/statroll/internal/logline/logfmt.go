package logline

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const spaces = " \t\n\f\r"

// hasLogfmtMessage reports whether text has a field msg, message or log in quotes.
func hasLogfmtMessage(text []byte) bool {
	for {
		before, after, found := bytes.Cut(text, []byte(`="`))
		if !found {
			return false
		}
		name := before[bytes.LastIndexAny(before, spaces)+1:]
		// CSV doubles the quotes of a field that it holds.
		if (string(name) == "msg" || string(name) == "message" || string(name) == "log") && !bytes.HasPrefix(after, []byte(`"`)) {
			return true
		}
		text = text[len(text)-len(after)-1:] // The quote stays, so that what follows begins no name.
	}
}

// cutLogfmtName splits text around its first "name=" that follows a space, a colon or nothing.
func cutLogfmtName(text string) (before, name, after string) {
	start := 0 // Of the word in hand, or -1 if that cannot be a name.
	for i := range len(text) {
		switch c := text[i]; {
		case c == '=' && start >= 0 && start < i:
			return text[:max(0, start-1)], text[start:i], text[i+1:]
		case isDigit(c), 'a' <= c|0x20 && c|0x20 <= 'z', c == '_', c == '.', c == '@', c == '-':
		case c == ':' || strings.IndexByte(spaces, c) >= 0:
			start = i + 1
		default:
			start = -1
		}
	}
	return text, "", ""
}

// logfmtRecord decodes name=value and name="value". A value with no quotes runs
// up to the next name, since logrus can be told to leave them out. What comes
// before the first name is its terminal format: level, time and message.
func logfmtRecord(text []byte, ended bool) (record, error) {
	if !ended && !bytes.HasSuffix(text, []byte(`"`)) {
		return nil, ErrCut
	}
	if again := bytes.LastIndex(text, []byte(`time="2`)); again > 0 && bytes.Contains(text[:again], []byte(`time="`)) && text[again-1] != '_' {
		r, err := logfmtRecord(text[again:], ended)
		return r, cmp.Or(err, ErrGlued)
	}
	var r record
	name, rest := "", string(text)
	for {
		value, quoted := "", strings.HasPrefix(rest, `"`)
		if quoted {
			literal, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return nil, &WrapperError{fmt.Sprintf("the quotes of the field %s do not close", name)}
			}
			value, _ = strconv.Unquote(literal)
			rest = rest[len(literal):]
		}
		before, next, after := cutLogfmtName(rest)
		if !quoted {
			value = strings.TrimSpace(before)
		}
		if name == "" {
			if at := firstStamp([]byte(value)); at >= 0 {
				r = append(r, field{name: "date", value: value[at:]})
			}
		}
		r = append(r, field{name: name, value: value})
		if name, rest = next, after; name == "" {
			return r, nil
		}
	}
}

// slogRecord decodes a line of slog's text handler or default handler. Unlike logrus they
// quote whatever has a space, and a name may be any text.
func (p *Parser) slogRecord(line []byte, ended bool) (record, error) {
	if !ended {
		return nil, ErrCut
	}
	r, text := p.fields[:0], string(line)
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
		}
		if strings.HasPrefix(text, `"`) {
			return nil, &WrapperError{fmt.Sprintf("the quotes of the field %s do not close", f.name)}
		}
	}
	p.fields = r
	return r, nil
}
