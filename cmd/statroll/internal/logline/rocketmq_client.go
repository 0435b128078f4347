package logline

import (
	"bytes"
	"errors"
	"strings"
)

// isGoMessage tells the client's message, which has no key, from a whole line of
// its own or another's.
func isGoMessage(message string) bool {
	if strings.Contains(message, "] [") || ownMarker([]byte(message)) >= 0 {
		return false
	}
	text := stripPasted([]byte(message))
	return bytes.Contains(text, []byte("Stats In ")) && !bytes.Contains(text, []byte("] [")) && !bytes.Contains(text, []byte("statsName"))
}

// goClient reads a record of rocketmq-client-go, whichever logger wrote it. The
// figures are in fields; the message may hold only their format verbs.
func (p *Parser) goClient(message string, r record) error {
	p.line = Line{Rows: p.rows[:0]}
	f := Figures{Kind: Counter}
	// Some versions end the message after the window, with a full stop.
	_, window, _ := strings.Cut(string(stripPasted([]byte(message))), "Stats In ")
	if _, ok := readWindow(&f, []byte(strings.Replace(window, ".", ",", 1))); !ok {
		return errWindow
	}
	var key []byte
	keyed := false
	for _, field := range r {
		name, value, ok := field.name[strings.LastIndexByte(field.name, '.')+1:], []byte(field.value), true
		switch name {
		case "statsName":
			p.line.Stat = p.name(value)
			ok = !hasStamp(value) && !strings.ContainsAny(field.value, "= ")
		case "statsKey":
			key, keyed = value, true
		case "SUM", "TPS", "AVGPT":
			_, ok = readField(&f, []byte(name), value)
		}
		if !ok {
			return badFigure([]byte(name), value)
		}
	}
	if p.line.Stat == "" || !keyed || f.Has&HasSum == 0 {
		return errors.New("statsName, statsKey or SUM is missing")
	}
	p.addRow(key, f)
	return nil
}

func isGoClient(text []byte) bool {
	return bytes.Contains(text, []byte("statsName=")) && !bytes.Contains(text, []byte("] ["))
}
