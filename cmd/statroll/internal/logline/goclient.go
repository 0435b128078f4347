package logline

import (
	"bytes"
	"errors"
	"strconv"
)

// goClient reads what follows `msg="Stats In ` in a logrus line of
// rocketmq-client-go. The figures are in fields; the message may hold only
// their format verbs.
func (p *Parser) goClient(text []byte, ended bool) error {
	message, text, ok := bytes.Cut(text, []byte(`"`))
	if !ok || !ended {
		return ErrCut
	}

	f := Figures{Kind: Counter}
	// Some versions end the message after the window, with a full stop.
	if _, ok := readWindow(&f, bytes.Replace(message, []byte("."), []byte(","), 1)); !ok {
		return errWindow
	}
	var key []byte
	keyed := false
	for text = trimLeft(text); len(text) > 0; text = trimLeft(text) {
		var name, value []byte
		if name, value, text, ok = logfmtField(text); !ok {
			return ErrCut
		}
		switch string(name) {
		case "statsName":
			p.line.Stat = p.name(value)
			ok = !hasStamp(value) && !bytes.ContainsRune(value, '=')
		case "statsKey":
			key, keyed = value, true
		case "SUM", "TPS", "AVGPT":
			_, ok = readField(&f, name, value)
		}
		if !ok {
			return badFigure(name, value)
		}
	}
	if p.line.Stat == "" || !keyed || f.Has&HasSum == 0 {
		return errors.New("statsName, statsKey or SUM is missing")
	}
	p.addRow(key, f)
	return nil
}

// logfmtField splits text after its first name=value or name="value".
func logfmtField(text []byte) (name, value, rest []byte, ok bool) {
	if name, text, ok = bytes.Cut(text, []byte("=")); !ok {
		return nil, nil, nil, false
	}
	switch {
	case len(text) == 0 || isSpace(text[0]):
		return name, nil, text, true
	case text[0] != '"':
		value, rest = word(text)
		return name, value, rest, true
	}
	quoted, err := strconv.QuotedPrefix(string(text))
	if err != nil {
		return nil, nil, nil, false
	}
	plain, err := strconv.Unquote(quoted)
	return name, []byte(plain), text[len(quoted):], err == nil
}
