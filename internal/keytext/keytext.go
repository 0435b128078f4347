// Package keytext turns label values into the printed form of a key, and back.
//
// A printed key is one whitespace-free field that cannot close its brackets,
// and distinct label values always print distinctly.
package keytext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Overflow is the printed key of a set's overflow row. No real key prints
	// like it.
	Overflow = "(other)"
	// Separator stands between the labels of a key.
	Separator = '@'
)

// Append appends the printed form of a key's labels to dst.
func Append(dst []byte, labels []string) []byte {
	if len(labels) == 1 && labels[0] == Overflow {
		return append(appendHex(dst, Overflow[0]), Overflow[1:]...)
	}
	several := len(labels) > 1
	for i, label := range labels {
		if i > 0 {
			dst = append(dst, Separator)
		}
		dst = AppendEscaped(dst, label, func(r rune) bool { return breaksField(r) || several && r == Separator })
	}
	return dst
}

// Join returns the printed form of a key's labels.
func Join(labels ...string) string {
	return string(Append(nil, labels))
}

// Split returns the labels of a printed key from a set with n labels. It
// returns false for the overflow row, and for a key with another number of
// labels.
func Split(key string, n int) ([]string, bool) {
	switch {
	case key == Overflow:
		return nil, false
	case n == 0:
		return nil, key == ""
	case n == 1:
		return []string{Unescape(key)}, true
	}
	labels := strings.Split(key, string(Separator))
	if len(labels) != n {
		return nil, false
	}
	for i, label := range labels {
		labels[i] = Unescape(label)
	}
	return labels, true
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
