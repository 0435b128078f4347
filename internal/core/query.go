package core

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/timeline"
)

// Query says what to read of some sets. manager.Query documents it.
type Query struct {
	Sets    []*Set // each must pass Check
	Window  timeline.Window
	Minutes int
	NoRows  bool
	Match   map[string]string
	Keys    []string
	Where   func(key string) bool
	By      []string
	Top     int
	Starts  bool
	History bool
}

// narrows reports whether the total covers only some keys.
func (q *Query) narrows() bool { return len(q.Match) > 0 || q.Keys != nil || q.Where != nil }

func (q *Query) needsKeys() bool { return !q.NoRows || q.narrows() }

// Check returns why a set has no answer to the query, if it has none.
func (q *Query) Check(s *Set) error {
	for _, label := range slices.AppendSeq(slices.Clip(q.By), maps.Keys(q.Match)) {
		if _, ok := s.spec.field(label); !ok {
			return fmt.Errorf("stat %q has no label %q, only %q", s.Spec().Name, label, s.spec.Labels)
		}
	}
	if q.Minutes > s.keyMinutes() && (q.needsKeys() || q.Minutes > totalMinutes) {
		return s.tooFewMinutes(q.Minutes)
	}
	return nil
}

func (s *Set) tooFewMinutes(n int) error {
	return fmt.Errorf("stat %q has KeepMinutes %d, too few to read %d", s.Spec().Name, s.spec.KeepMinutes, n)
}

// sortedKeys is a list of printed keys.
type sortedKeys interface {
	len() int
	key(i int) string
}

func keysOf(list sortedKeys) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range list.len() {
			if !yield(list.key(i)) {
				return
			}
		}
	}
}

// seek returns the first index, from the given one, whose key is not before this key. Its
// comparisons follow the distance.
func seek(list sortedKeys, from int, key string) (i int, found bool) {
	reach := 1
	for from+reach < list.len() && list.key(from+reach) < key {
		reach *= 2
	}
	i = from + sort.Search(min(reach, list.len()-from), func(i int) bool { return list.key(from+i) >= key })
	return i, i < list.len() && list.key(i) == key
}

// filter is the Match, Keys and Where of a query, for one set.
type filter struct {
	fields []field
	values []string // printed, for each of the fields
	keys   []string // sorted, or nil for all
	where  func(key string) bool
}

func newFilter(q *Query, spec *Spec) *filter {
	f := &filter{keys: slices.Clone(q.Keys), where: q.Where}
	slices.Sort(f.keys)
	f.keys = slices.Compact(f.keys)
	for label, value := range q.Match {
		field, _ := spec.field(label)
		f.fields, f.values = append(f.fields, field), append(f.values, field.print(value))
	}
	return f
}

func (f *filter) matches(key string) bool {
	for i, field := range f.fields {
		if key == keytext.Overflow || !field.matches(key, f.values[i]) {
			return false
		}
	}
	return true
}

// each yields the indices of the keys that pass, but for Where.
func (f *filter) each(list sortedKeys) iter.Seq[int] {
	return func(yield func(int) bool) {
		if f.keys == nil {
			for i := range list.len() {
				if (f.fields == nil || f.matches(list.key(i))) && !yield(i) {
					return
				}
			}
		}
		i, found := 0, false
		for _, key := range f.keys {
			if i, found = seek(list, i, key); found && f.matches(key) && !yield(i) {
				return
			}
		}
	}
}

// resolve turns Where into a list of keys. It calls the host's code, so no lock may be held.
func (f *filter) resolve(list sortedKeys) {
	keys := []string{}
	for i := range f.each(list) {
		if key := list.key(i); f.where(key) {
			keys = append(keys, key)
		}
	}
	*f = filter{keys: keys}
}
