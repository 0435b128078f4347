package statshttp

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// filter picks keys in their printed form. It is not safe for concurrent use.
type filter struct {
	search  []byte // in lower case
	labels  []labelFilter
	several bool // the set has more than one label
	scratch []byte
}

type labelFilter struct {
	position int
	printed  string
}

func parseFilter(p *params, names []string) *filter {
	f := &filter{search: appendLower(nil, p.Get("search")), several: len(names) > 1}
	for _, param := range slices.Sorted(maps.Keys(p.Values)) {
		name, isLabel := strings.CutPrefix(param, labelPrefix)
		if !isLabel {
			continue
		}
		position := slices.Index(names, keytext.Unescape(name))
		if position < 0 {
			p.bad("unknown label %q: this stat has %s", name, listed(names))
			continue
		}
		value := keytext.Unescape(p.Get(param))
		printed := keytext.Join(value)
		if f.several {
			printed = keytext.Join("", value)[1:] // as one of several prints
		}
		f.labels = append(f.labels, labelFilter{position, printed})
	}
	return f
}

func (f *filter) matches(key string) bool {
	for _, label := range f.labels {
		if key == statsset.OverflowKey || f.label(key, label.position) != label.printed {
			return false
		}
	}
	if len(f.search) == 0 || f.contains(key) {
		return true
	}
	// People type "a b" for the key that prints as a\x20b.
	return strings.IndexByte(key, '\\') >= 0 && f.contains(keytext.Unescape(key))
}

// label returns one part of a printed key, where a separator only ever separates.
func (f *filter) label(key string, position int) string {
	if !f.several {
		return key
	}
	for range position {
		key = key[strings.IndexByte(key, keytext.Separator)+1:]
	}
	if end := strings.IndexByte(key, keytext.Separator); end >= 0 {
		return key[:end]
	}
	return key
}

func (f *filter) contains(text string) bool {
	f.scratch = appendLower(f.scratch[:0], text)
	return bytes.Contains(f.scratch, f.search)
}

// appendLower is strings.ToLower without an allocation for each ASCII key.
func appendLower(dst []byte, s string) []byte {
	all := append(dst, s...)
	added := all[len(dst):]
	for i, c := range added {
		if c-'A' < 26 {
			added[i] = c + 'a' - 'A'
		} else if c >= utf8.RuneSelf {
			return append(dst, strings.ToLower(s)...)
		}
	}
	return all
}
