package logline

import (
	"bytes"
	"regexp"
)

const noBreakSpace = "\u00a0"

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// isPlain reports whether text has nothing for stripPasted to look at.
func isPlain(text []byte) bool {
	return bytes.IndexByte(text, 0x1b) < 0 && !bytes.Contains(text, []byte(noBreakSpace))
}

// stripPasted takes out the colours and no-break spaces that a terminal or a ticket adds
// to a line. In a name in brackets they may be real, and go only if they bear the
// signature of grep --color.
func stripPasted(text []byte) []byte {
	if isPlain(text) {
		return text
	}
	if bytes.Contains(text, []byte("\x1b[K")) {
		text = colourCode.ReplaceAll(text, nil)
	}
	if bytes.HasPrefix(text, []byte(`{"`)) {
		return text
	}
	// No name begins in the tail, from the last closing bracket on.
	out, tail := make([]byte, 0, len(text)), len(text)-bytes.LastIndexByte(text, ']')
	for len(text) > 0 {
		n := 1
		if text[0] == '[' && len(text) > tail {
			n += bytes.IndexByte(text, ']')
		} else if rest, ok := cutColour(text); ok {
			text = rest
			continue
		} else if rest, ok := cut(text, noBreakSpace); ok {
			out, text = append(out, ' '), rest
			continue
		}
		out, text = append(out, text[:n]...), text[n:]
	}
	return trimRight(out)
}

// cutColour returns what follows the colourCode with which text begins.
func cutColour(text []byte) (rest []byte, ok bool) {
	if text, ok = cut(text, "\x1b["); !ok {
		return nil, false
	}
	if text = bytes.TrimLeft(text, "0123456789;"); len(text) == 0 || text[0] != 'm' && text[0] != 'K' {
		return nil, false
	}
	return text[1:], true
}

func trimRight(b []byte) []byte {
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func trimLeft(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	return b
}

// isSpace includes Ctrl-Z, with which DOS tools end a file.
func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == 0x1a)
}

// cut returns what follows prefix in b.
func cut(b []byte, prefix string) ([]byte, bool) {
	if len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix {
		return b[len(prefix):], true
	}
	return b, false
}

// word splits b after its first word.
func word(b []byte) (w, rest []byte) {
	b = trimLeft(b)
	n := 0
	for n < len(b) && !isSpace(b[n]) {
		n++
	}
	return b[:n], b[n:]
}
