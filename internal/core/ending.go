package core

import (
	"slices"

	"github.com/statroll/statroll/internal/keytable"
)

// Ending is what the host does with a key that it no longer needs.
type Ending int

// The endings.
const (
	Delete Ending = iota
	Retire
)

// EndKey deletes or retires the key with these labels, and reports whether it existed.
func (s *Set) EndKey(labels []string, how Ending) bool {
	if s == nil {
		return false
	}
	defer s.boundRemoved()
	return s.keys.endKey(labels, how)
}

// EndLabel deletes or retires the keys in which a label has a value, and returns how many.
func (s *Set) EndLabel(label, value string, how Ending) int {
	f, ok := s.spec.field(label)
	switch {
	case !ok:
		return 0
	case f.arity != 1:
		defer s.boundRemoved()
		return s.keys.endLabel(f, f.print(value), how)
	case s.EndKey([]string{value}, how):
		return 1
	}
	return 0
}

// DeleteFunc deletes the keys whose labels match, and returns how many.
func (s *Set) DeleteFunc(match func(labels []string) bool) int {
	defer s.boundRemoved()
	return s.keys.deleteFunc(func(key string) bool {
		labels, _ := s.spec.Split(key)
		return match(labels)
	})
}

// boundRemoved releases removed keys once they outnumber the living. Ticks do so
// too, but the host may end keys faster, or have no sampler running.
func (s *Set) boundRemoved() {
	if keys, removed := s.keys.size(); removed > 1024+keys {
		s.mergePending()
	}
}

func (k *keySet[B]) endKey(labels []string, how Ending) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	e := k.lookup(labels)
	return e != nil && k.end(e, how)
}

func (k *keySet[B]) endLabel(f field, printed string, how Ending) int {
	match := func(key string) bool { return f.matches(key, printed) }
	if indexed, ok := k.indexed(f, printed, how == Retire); ok {
		return k.endAll(slices.DeleteFunc(slices.Clone(indexed), func(e *entry[B]) bool { return !match(e.Text()) }), how)
	}
	return k.deleteFunc(match)
}

// deleteFunc deletes the keys whose printed form matches. It calls match with no lock held.
func (k *keySet[B]) deleteFunc(match func(key string) bool) int {
	var matched []*entry[B]
	k.table.Each(func(key *keytable.Key) {
		if match(key.Text()) {
			matched = append(matched, entryOf[B](key))
		}
	})
	return k.endAll(matched, Delete)
}

// endAll takes tableMu for each key, since writers of new keys wait for it.
func (k *keySet[B]) endAll(entries []*entry[B], how Ending) (n int) {
	for _, e := range entries {
		k.tableMu.Lock()
		if k.end(e, how) {
			n++
		}
		k.tableMu.Unlock()
	}
	return n
}
