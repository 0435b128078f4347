package statshttp

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/statsset"
)

// filter picks keys in their printed form. It is not safe for concurrent use.
type filter struct {
	search  []byte          // in lower case
	hot     map[string]bool // nil unless only the hot keys are wanted
	scratch []byte
}

func parseFilter(p *params, table *statsset.Table) *filter {
	f := &filter{search: appendLower(nil, strings.TrimSpace(p.Get("search")))}
	if p.flag("hot") {
		if p.Has("by") {
			p.bad("hot picks keys, so it cannot go with by")
		}
		f.hot = map[string]bool{}
		for _, key := range table.HotKeys() {
			f.hot[key] = true
		}
	}
	return f
}

func (f *filter) matches(key string) bool {
	if f.hot != nil && !f.hot[key] {
		return false
	}
	if len(f.search) == 0 || f.contains(key) {
		return true
	}
	// People type "a b" for the key that prints as a\x20b.
	return strings.IndexByte(key, '\\') >= 0 && f.contains(keytext.Unescape(key))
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
