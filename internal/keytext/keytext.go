// Package keytext turns label values into the printed form of a key, and back.
//
// A printed key is one whitespace-free field that cannot close its brackets,
// and distinct label values always print distinctly.
package keytext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Overflow is the printed form of a label that was folded, and of the row in which
	// every label was. No real value prints like it.
	Overflow = "(other)"
	// escapedOverflow is how a real value with that text prints.
	escapedOverflow = `\x28other)`
	// Separator stands between the labels of a key.
	Separator = '@'
)

// Append appends the printed form of a key's labels to dst.
func Append(dst []byte, labels []string) []byte {
	for i, label := range labels {
		if i > 0 {
			dst = append(dst, Separator)
		}
		dst = AppendValue(dst, label, len(labels) > 1)
	}
	return dst
}

// AppendValue appends the printed form of one label, which may be one of several.
func AppendValue(dst []byte, value string, several bool) []byte {
	if value == Overflow {
		return append(dst, escapedOverflow...)
	}
	if IsPlain(value) {
		return append(dst, value...)
	}
	return AppendEscaped(dst, value, func(r rune) bool { return breaksField(r) || several && r == Separator })
}

// IsPlain reports whether a value is ASCII that prints as it is, in any key.
func IsPlain(value string) bool {
	var special uint8
	for i := range len(value) {
		special |= isSpecial[value[i]]
	}
	return special == 0 && value != Overflow
}

var isSpecial = func() (table [256]uint8) {
	for b := range rune(len(table)) {
		if b >= utf8.RuneSelf || breaksField(b) || b == '\\' || b == Separator {
			table[b] = 1
		}
	}
	return table
}()

// Join returns the printed form of a key's labels.
func Join(labels ...string) string {
	return string(Append(nil, labels))
}

// Split returns the labels of a printed key from a set with n labels. It returns false
// for a folded row, and for a key with another number of labels.
func Split(key string, n int) ([]string, bool) {
	labels, ok := Parts(key, n)
	for i, label := range labels {
		if label == Overflow {
			return nil, false
		}
		labels[i] = Unescape(label)
	}
	return labels, ok
}

// Parts is like Split, but leaves the labels as they print, so that a folded one is
// Overflow. It returns false for the row in which every label is folded.
func Parts(key string, n int) ([]string, bool) {
	switch {
	case key == Overflow:
		return nil, false
	case n == 0:
		return nil, key == ""
	case n == 1:
		return []string{key}, true
	}
	if parts := strings.Split(key, string(Separator)); len(parts) == n {
		return parts, true
	}
	return nil, false
}

// Labels returns the labels of a printed key with their names, which are nil if the set's
// labels are open. It returns false for the row in which every label is folded.
func Labels(key string, names []string) (pairs []Pair, ok bool) {
	if len(names) == 0 {
		return SplitPairs(key)
	}
	parts, ok := Parts(key, len(names))
	for i, part := range parts {
		if pairs = append(pairs, Pair{names[i], Unescape(part), String}); part == Overflow {
			pairs[i].Type = Folded
		}
	}
	return pairs, ok
}

// IsFolded reports whether any label is folded in a printed key, whose labels are named as for Labels.
func IsFolded(key string, names []string) bool {
	if !strings.Contains(key, Overflow) {
		return false
	}
	pairs, ok := Labels(key, names)
	return !ok || slices.ContainsFunc(pairs, func(p Pair) bool { return p.Type == Folded })
}

// EscapeOverflow brings up to date a key from a release that had no folded labels, and so
// printed a real value Overflow as it is, unless that was the only label.
func EscapeOverflow(key string, open bool) string {
	if key == Overflow || !strings.Contains(key, Overflow) {
		return key
	}
	if !open {
		parts := strings.Split(key, string(Separator))
		for i, part := range parts {
			if part == Overflow {
				parts[i] = escapedOverflow
			}
		}
		return strings.Join(parts, string(Separator))
	}
	pairs, ok := SplitPairs(key)
	if !ok {
		return key
	}
	for i := range pairs {
		if pairs[i].Type == Folded {
			pairs[i].Type = String
		}
	}
	return JoinPairs(pairs)
}

// Name returns a stat's name as it prints between brackets.
func Name(name string) string {
	return string(AppendEscaped(nil, name, breaksField))
}

// ValidUTF8 escapes only backslashes and invalid UTF-8, for outputs such as
// JSON that quote everything else themselves. Distinct inputs stay distinct.
func ValidUTF8(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, `\`) {
		return s
	}
	return string(AppendEscaped(nil, s, func(rune) bool { return false }))
}

// AppendEscaped appends s to dst with backslashes, invalid UTF-8 and every rune
// that escape picks written as \xNN, byte by byte.
func AppendEscaped(dst []byte, s string, escape func(rune) bool) []byte {
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == '\\' || r == utf8.RuneError && size == 1 || escape(r) {
			for i := range size {
				dst = appendHex(dst, s[i])
			}
		} else {
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return dst
}

// Unescape undoes the \xNN escapes in s. Any other backslash stays, since
// RocketMQ's own logs escape nothing.
func Unescape(s string) string {
	if !strings.Contains(s, `\x`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for len(s) > 0 {
		b, size := nextByte(s)
		out = append(out, b)
		s = s[size:]
	}
	return string(out)
}

// Matches reports whether key is the printed form of several labels, without
// allocating.
func Matches(key string, labels []string) bool {
	for i, label := range labels {
		if i > 0 {
			if key == "" || key[0] != Separator {
				return false
			}
			key = key[1:]
		}
		for j := range len(label) {
			if key == "" || key[0] == Separator {
				return false
			}
			b, size := nextByte(key)
			if b != label[j] {
				return false
			}
			key = key[size:]
		}
	}
	return key == ""
}

func breaksField(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' || r == 0x7f || r == '[' || r == ']'
	}
	return unicode.IsSpace(r) || unicode.IsControl(r)
}

const hexDigits = "0123456789abcdef"

func appendHex(dst []byte, b byte) []byte {
	return append(dst, '\\', 'x', hexDigits[b>>4], hexDigits[b&15])
}

// nextByte decodes the first byte that the non-empty s stands for.
func nextByte(s string) (b byte, size int) {
	if len(s) >= 4 && s[0] == '\\' && s[1] == 'x' {
		hi, lo := strings.IndexByte(hexDigits, s[2]), strings.IndexByte(hexDigits, s[3])
		if hi >= 0 && lo >= 0 {
			return byte(hi<<4 | lo), 4
		}
	}
	return s[0], 1
}
