package statsconfig

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// value is a node with the key and line to blame for it. Its zero value is a
// key that is not there.
type value struct {
	key  string
	line int
	node *yaml.Node // never an alias
}

func newValue(key string, line int, n *yaml.Node) value {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return value{key, line, n}
}

// absent is true for a null too, which is what is left of a list whose items
// are all commented out.
func (v value) absent() bool {
	return v.node == nil || v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null"
}

func (v value) is(kind yaml.Kind) bool { return !v.absent() && v.node.Kind == kind }

// mapping is the keys of a YAML mapping. It notes which of them are asked for.
type mapping struct {
	r      *reader
	values map[string]value
	again  map[string]int // the line on which a key is repeated
	known  []string
}

func (r *reader) mapping(v value) *mapping {
	m := &mapping{r: r, values: map[string]value{}, again: map[string]int{}}
	if !v.is(yaml.MappingNode) {
		if !v.absent() {
			r.fail(v.line, v.key, "expected keys with values, as in \"key: value\"")
		}
		return m
	}
	var merged []value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := newValue("", 0, pair[0]).node
		// A no-break space from a web page would hide a key among the ignored ones.
		item := newValue(strings.Trim(key.Value, " \u00a0\u200b\ufeff"), pair[0].Line, pair[1])
		if _, repeated := m.values[item.key]; repeated {
			m.again[item.key] = item.line
		} else if key.ShortTag() == "!!merge" {
			merged = append(merged, r.list(item)...)
		} else {
			m.values[item.key] = item
		}
	}
	for _, from := range merged {
		for key, item := range r.mapping(from).values {
			if _, given := m.values[key]; !given {
				m.values[key] = item
			}
		}
	}
	return m
}

func (m *mapping) get(key string) value {
	m.known = append(m.known, key)
	if line, repeated := m.again[key]; repeated {
		m.r.fail(line, key, "the key is already on line %d", m.values[key].line)
	}
	return m.values[key]
}

func (m *mapping) keys() []string { return slices.Sorted(maps.Keys(m.values)) }

// refuseUnknown fails for each key with this prefix that was not asked for.
func (m *mapping) refuseUnknown(prefix string) {
	other := func(key string) bool { return !strings.HasPrefix(key, prefix) }
	known := slices.DeleteFunc(slices.Sorted(slices.Values(m.known)), other)
	for _, key := range slices.DeleteFunc(m.keys(), other) {
		if !slices.Contains(known, key) {
			m.r.fail(m.values[key].line, key, "unknown key; known here: %s", strings.Join(known, ", "))
		}
	}
}

// list takes a single value as a list of one, and leaves out nulls.
func (r *reader) list(v value) []value {
	items := []value{v}
	if v.is(yaml.SequenceNode) {
		items = nil
		for _, n := range v.node.Content {
			items = append(items, newValue(v.key, n.Line, n))
		}
	}
	return slices.DeleteFunc(items, value.absent)
}

// scalar returns false for a value that is absent or mistaken.
func (r *reader) scalar(v value) (string, bool) {
	switch {
	case v.absent():
	case !v.is(yaml.ScalarNode):
		r.fail(v.line, v.key, "expected a single value; put it in quotes if it starts with [ or {")
	default:
		return v.node.Value, true
	}
	return "", false
}

func (r *reader) text(v value) string {
	s, _ := r.scalar(v)
	return s
}

// wholeNumber leaves out what has two readings: 010 is 8 in Storm's YAML, and
// 1.000 is a thousand in much of the world.
var wholeNumber = regexp.MustCompile(`^([-+]?(?:0*[0-7]|[1-9][0-9]*(?:_[0-9]+)*))(?:\.00?)?$`)

// number reads a whole number, quoted or not.
func (r *reader) number(v value, fallback, least, most int64) int64 {
	s, ok := r.scalar(v)
	if !ok {
		return fallback
	}
	digits := wholeNumber.FindStringSubmatch(strings.TrimSpace(s))
	if digits == nil {
		r.fail(v.line, v.key, "expected a whole number, with no unit or leading zero, but found %q", s)
		return fallback
	}
	// Out of range, ParseInt gives the nearest value.
	n, _ := strconv.ParseInt(strings.ReplaceAll(digits[1], "_", ""), 10, 64)
	switch {
	case n < least:
		r.fail(v.line, v.key, "must be at least %d, but is %s", least, s)
	case n > most:
		r.fail(v.line, v.key, "must be at most %d, but is %s", most, s)
	default:
		return n
	}
	return fallback
}

// flag reads a boolean in any of the spellings of Storm's YAML, quoted or not.
func (r *reader) flag(v value, fallback bool) bool {
	s, ok := r.scalar(v)
	if !ok {
		return fallback
	}
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.fail(v.line, v.key, "expected true or false, but found %q", s)
	return fallback
}

func (r *reader) patterns(v value) (patterns []*regexp.Regexp) {
	for _, item := range r.list(v) {
		if re, err := regexp.Compile(r.text(item)); err != nil {
			r.fail(item.line, item.key, "%w (Go's regexp has no look-around or back-references)", err)
		} else {
			patterns = append(patterns, re)
		}
	}
	return patterns
}
