package logline

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

// keyEnd stands between the key and the window of a keyed line.
const keyEnd = "] Stats "

var errNoKey = errors.New("no [STAT] [key] before the figures")

func hasWindow(text []byte) bool {
	text = text[len(keyEnd):]
	return bytes.HasPrefix(text, []byte("In ")) || bytes.HasPrefix(text, []byte("Every "))
}

// keyed reads "… [STAT] [key] Stats …", where the key closes at text[end].
func (p *Parser) keyed(text []byte, end int, ended bool) error {
	head := text[:end]
	// RocketMQ escapes nothing, so a key may hold brackets. The logger's dash
	// says where the message begins; without it, the last two groups must do.
	open, dashed := bytes.Index(head, []byte(" - [")), true
	if open >= 0 {
		open += len(" - ")
	} else {
		dashed = false
		open = bytes.LastIndexByte(head[:max(0, bytes.LastIndex(head, []byte("] [")))], '[')
	}
	if open < 0 {
		return errNoKey
	}
	stat, key, ok := bytes.Cut(head[open+1:], []byte("] ["))
	if !ok || bytes.ContainsAny(stat, " []") {
		return errNoKey
	}
	if bytes.Contains(key, []byte(" - [")) && hasStamp(key) {
		return ErrGlued
	}
	if err := p.readFront(head[:open]); err != nil {
		return err
	}
	var f Figures
	if err := readFigures(&f, text[end+len(keyEnd):], ended); err != nil {
		return err
	}
	p.line.Stat = p.name(stat)
	p.addRow(key, f)
	if dashed && p.line.Stamp.Dated {
		p.prefix = append(p.prefix, head[:end-len(key)]...)
	}
	return nil
}

// readWindow reads "One Minute," or "10 Seconds,", and returns what follows.
func readWindow(f *Figures, text []byte) (rest []byte, ok bool) {
	for w, name := range [...]string{Minute: "One Minute,", Period: "", Hour: "One Hour,", Day: "One Day,"} {
		if rest, ok = cut(text, name); ok && Window(w) != Period {
			f.Window = Window(w)
			return rest, true
		}
	}
	f.Length, rest = digits(text)
	f.Window, f.Has = Period, f.Has|HasLength
	rest, ok = cut(rest, " Seconds,")
	return rest, ok && f.Length >= 0 && f.Length <= maxSeconds
}

var errWindow = errors.New("the window is not a minute, an hour or a day")

// readFigures reads "In One Minute, SUM: 1 …" or "Every 5 Minutes, Value: 1".
func readFigures(f *Figures, text []byte, ended bool) error {
	var ok bool
	text, gauge := cut(text, "Every ")
	if gauge {
		if text, ok = cut(text, "5 Minutes,"); !ok {
			text, ok = readWindow(new(Figures), text)
		}
	} else if text, ok = cut(text, "In "); ok {
		text, ok = readWindow(f, text)
	}
	if !ok {
		return errWindow
	}

	var name, value []byte
	var seen fieldName
	for {
		next, rest := word(text)
		if len(next) == 0 || next[len(next)-1] != ':' {
			break
		}
		name = next[:len(next)-1]
		if value, text = word(rest); len(value) == 0 {
			return ErrCut
		}
		field, ok := readField(f, name, value)
		if !ok || seen&field != 0 {
			return badFigure(name, value)
		}
		seen |= field
	}
	// A remark may follow a whole line, but not the rest of a split number or
	// another line.
	if text = trimLeft(text); len(text) > 0 && (isDigit(text[0]) || bytes.Contains(text, []byte(keyEnd)) || hasStamp(text)) {
		return fmt.Errorf("cannot read %q", clip(text))
	}

	switch want := seen &^ namesOther; {
	case gauge && want == nameValue:
		f.Kind = Gauge
	case !gauge && want == nameSum|nameTPS|nameAvgPT:
		f.Kind = Counter
	case !gauge && want == nameSum|nameTPS && len(text) == 0 && f.Has&HasNanos == 0 && (provesWhole(value) || f.Has&HasTPS == 0):
		f.Kind = Counter // RocketMQ 3 has no AVGPT, and no fractions.
	case !gauge && want == nameTimes|nameAvgRT:
		f.Kind = Timing
	default:
		return errors.New("a figure is missing")
	}
	if !ended && len(text) == 0 {
		// A gauge's extremes, and a timing's figures under 1, have no fixed number of
		// decimals. They may be cut, but the figures before them are whole.
		switch last := string(name); {
		case (last == "MIN" || last == "MAX") && (gauge || math.Abs(f.Max) < 1):
			f.Min, f.Max, f.Has = 0, 0, f.Has&^(HasMin|HasMax)
		case bytes.HasPrefix(name, []byte("P")) && math.Abs(f.P50) < 1:
			f.P50, f.P99, f.P999, f.Has = 0, 0, 0, f.Has&^(HasP50|HasP99|HasP999)
		case last == "Value" || !provesWhole(value):
			return ErrCut
		}
	}
	if !ended && seen&nameSpan == 0 {
		f.Has |= MayLackSpan
	}
	return nil
}

// provesWhole reports whether a last figure shows by its form that none of it
// is missing.
func provesWhole(value []byte) bool {
	n := len(value)
	return value[n-1] == 's' || n > 3 && (value[n-3] == '.' || value[n-3] == ',')
}

// fieldName is a set of the names that a keyed line has used.
type fieldName uint16

const (
	nameSum fieldName = 1 << iota
	nameTPS
	nameAvgPT
	nameTimes
	nameAvgRT
	nameValue
	nameP50
	nameP99
	nameP999
	nameMin
	nameMax
	nameSpan

	namesOther = nameP50 | nameP99 | nameP999 | nameMin | nameMax | nameSpan
)

func readField(f *Figures, name, value []byte) (fieldName, bool) {
	switch string(name) {
	case "SUM":
		return nameSum, f.setSum(value)
	case "TIMES":
		return nameTimes, f.setWhole(&f.Times, HasTimes, value)
	case "TPS":
		return nameTPS, f.setDecimal(&f.TPS, HasTPS, value)
	case "AVGPT":
		return nameAvgPT, f.setDecimal(&f.Avg, HasAvg, value)
	case "AVGRT":
		return nameAvgRT, f.setDecimal(&f.Avg, HasAvg, value)
	case "P50":
		return nameP50, f.setDecimal(&f.P50, HasP50, value)
	case "P99":
		return nameP99, f.setDecimal(&f.P99, HasP99, value)
	case "P999":
		return nameP999, f.setDecimal(&f.P999, HasP999, value)
	case "MIN":
		return nameMin, f.setDecimal(&f.Min, HasMin, value)
	case "MAX":
		return nameMax, f.setDecimal(&f.Max, HasMax, value)
	case "Value":
		return nameValue, f.setLevel(value)
	case "SPAN":
		seconds, rest := digits(value)
		f.Span, f.Has = float64(seconds), f.Has|HasSpan
		return nameSpan, seconds >= 0 && seconds <= maxSeconds && string(rest) == "s"
	}
	// Later versions may add fields at the end.
	return 0, len(name) > 0 && !isDigit(name[0])
}

func badFigure(name, value []byte) error {
	return fmt.Errorf("cannot read %q as %q", clip(value), clip(name))
}

func clip(b []byte) string {
	if len(b) > 40 {
		return string(b[:40]) + "..."
	}
	return string(b)
}
