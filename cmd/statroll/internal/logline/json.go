package logline

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// maxMemberDepth is how far down in nested objects fields are looked for.
const maxMemberDepth = 8

// jsonScanner finds the members of an object, with where each stands: a template is made
// of that, which encoding/json does not tell.
type jsonScanner struct {
	text []byte
	// copied is text, of which the fields are parts.
	copied string
	fields record
}

// jsonRecord decodes the object with which text begins, and returns any further
// objects of the same array. The record is valid until the next call.
func (p *Parser) jsonRecord(text []byte) (r record, rest []byte, err error) {
	s := jsonScanner{text: text, copied: string(text), fields: p.fields[:0]}
	end := s.value(0, "", 0)
	if end < 0 {
		if err = json.NewDecoder(bytes.NewReader(text)).Decode(new(any)); err == nil {
			err = errors.New("it is not an object")
		}
		return nil, nil, err
	}
	if p.fields = s.fields; s.fields == nil {
		s.fields = record{}
	}
	return s.fields, bytes.TrimLeft(text[end:], ", ]"), nil
}

// next returns the first byte from i on that is not a space, and where it is.
func (s *jsonScanner) next(i int) (byte, int) {
	for ; i >= 0 && i < len(s.text); i++ {
		if c := s.text[i]; c > ' ' || !isSpace(c) {
			return c, i
		}
	}
	return 0, -1
}

// value returns the end of the value at i, or -1. Down to maxMemberDepth it adds the
// value's fields.
func (s *jsonScanner) value(i int, name string, depth int) (end int) {
	c, i := s.next(i)
	f := field{name: name, from: i}
	switch {
	case i < 0:
		return -1
	case c == '"':
		f.from++
		if f.value, f.to = s.quoted(f.from); f.to < 0 {
			return -1
		}
		f.form, end = stringForm, f.to+1
	case c == '{' && depth < maxMemberDepth:
		return s.list(i, '}', name, depth+1)
	case c == '{', c == '[':
		if end = s.list(i, c+2, "", maxMemberDepth+1); end < 0 {
			return -1
		}
		if f.value, f.to = s.copied[i:end], end; strings.HasPrefix(f.value, "[[") {
			f.form = pairsForm
		} else if c == '[' && depth <= maxMemberDepth {
			f.value = arrayText(f.value)
		}
	default:
		if f.form, end = numberForm, numberEnd(s.text, i); end < 0 {
			f.form = fixedForm
			for _, word := range []string{"true", "false", "null"} {
				if strings.HasPrefix(s.copied[i:], word) {
					end = i + len(word)
				}
			}
		}
		if f.to = end; end > 0 && c != 'n' {
			f.value = s.copied[i:end]
		}
	}
	if depth <= maxMemberDepth {
		s.fields = append(s.fields, f)
	}
	return end
}

// list is value for the object or the array that opens at i.
func (s *jsonScanner) list(i int, closer byte, path string, depth int) (end int) {
	if c, at := s.next(i + 1); c == closer {
		return at + 1
	}
	for c := byte(','); c == ','; {
		var name string
		if closer == '}' {
			if c, i = s.next(i + 1); c != '"' {
				return -1
			}
			if name, i = s.quoted(i + 1); i < 0 {
				return -1
			}
			if c, i = s.next(i + 1); c != ':' {
				return -1
			}
			if path != "" {
				name = path + "." + name
			}
		}
		if c, i = s.next(s.value(i+1, name, depth)); c == closer {
			return i + 1
		}
	}
	return -1
}

// quoted returns the string that begins at i, and where its closing quote is, or -1.
func (s *jsonScanner) quoted(i int) (value string, end int) {
	end, escapes := stringEnd(s.text, i)
	switch {
	case end < 0:
		return "", -1
	case escapes == 0:
		return s.copied[i:end], end
	}
	text, ok := unescapeJSON(nil, s.text[i:end])
	if !ok {
		return "", -1
	}
	return string(text), end
}

// stringEnd returns where the string that goes on at text[i] has its closing quote, or -1.
func stringEnd(text []byte, i int) (end, escapes int) {
	for i < len(text) {
		if len(text)-i >= 8 {
			w := binary.LittleEndian.Uint64(text[i:])
			quotes, slashes := w^'"'*eachByte, w^'\\'*eachByte
			found := ((quotes-eachByte)&^quotes | (slashes-eachByte)&^slashes | (w-' '*eachByte)&^w) & highBits
			if i += bits.TrailingZeros64(found) / 8; found == 0 {
				continue
			}
		}
		switch c := text[i]; {
		case c == '"':
			return i, escapes
		case c == '\\' && i+1 < len(text) && text[i+1] == '"':
			i, escapes = i+1, escapes+1
		case c < ' ', c == '\\' && (i+1 == len(text) || strings.IndexByte(`"\n/bfrtu`, text[i+1]) < 0):
			return -1, 0
		case c == '\\':
			i, escapes = i+1, escapes+1
		}
		i++
	}
	return -1, 0
}

// numberEnd returns where the number at text[i] ends, or -1.
func numberEnd(text []byte, i int) int {
	if i < len(text) && text[i] == '-' {
		i++
	}
	if i = digitsEnd(text, i); i > 0 && i < len(text) && text[i] == '.' {
		i = digitsEnd(text, i+1)
	}
	if i > 0 && i+1 < len(text) && text[i]|0x20 == 'e' {
		if text[i+1] == '+' || text[i+1] == '-' {
			i++
		}
		i = digitsEnd(text, i+1)
	}
	return i
}

func digitsEnd(text []byte, from int) int {
	i, n := from, 8
	for ; n == 8 && len(text)-i >= 8; i += n {
		n = countDigits(text[i:])
	}
	for n == 8 && i < len(text) && isDigit(text[i]) {
		i++
	}
	if i == from {
		return -1
	}
	return i
}

// unescapeJSON returns what stands between the quotes of a string without its escapes, in buf.
func unescapeJSON(buf, quoted []byte) ([]byte, bool) {
	buf = slices.Grow(buf[:0], len(quoted))[:len(quoted)]
	n := 0
	for i := 0; i < len(quoted); i, n = i+1, n+1 {
		if buf[n] = quoted[i]; buf[n] != '\\' {
			continue
		}
		switch i++; quoted[i] {
		case '"', '\\':
			buf[n] = quoted[i]
		case 'n':
			buf[n] = '\n'
		default:
			var rest string
			err := json.Unmarshal([]byte(`"`+string(quoted[i-1:])+`"`), &rest)
			return append(buf[:n], rest...), err == nil
		}
	}
	return buf[:n], true
}

// arrayText returns the journal's array of bytes or Elasticsearch's array of strings as
// text, and any other array as it is written.
func arrayText(array string) string {
	var lines []string
	if json.Unmarshal([]byte(array), &lines) == nil {
		return strings.Join(lines, "\n")
	}
	var octets []byte
	for number := range strings.SplitSeq(array[1:len(array)-1], ",") {
		octet, err := strconv.ParseUint(strings.TrimSpace(number), 10, 8)
		if err != nil {
			return array
		}
		octets = append(octets, byte(octet))
	}
	return string(octets)
}
