package core

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
)

// arity returns how many strings a write gives.
func (o Options) arity() int {
	if o.OpenLabels {
		return 1
	}
	return len(o.Labels)
}

// Split returns the strings that a write gives for a printed key.
func (o Options) Split(key string) ([]string, bool) {
	if !o.OpenLabels {
		return keytext.Split(key, len(o.Labels))
	}
	if keytext.IsFolded(key, nil) {
		return nil, false
	}
	return []string{key}, true
}

// field finds one label's value in printed keys. In those a separator only ever
// separates, so values are compared as they print.
type field struct {
	name  string // printed, if the set's labels are open
	index int    // otherwise
	arity int    // 0 if they are open
}

// field returns false if the set cannot have the label.
func (o Options) field(label string) (field, bool) {
	if o.OpenLabels {
		return field{name: string(keytext.AppendPairText(nil, label))}, true
	}
	index := slices.Index(o.Labels, label)
	return field{label, index, len(o.Labels)}, index >= 0
}

// print returns a value as it stands in keys.
func (f field) print(value string) string {
	if f.arity == 0 {
		return string(keytext.AppendPairText(nil, value))
	}
	return string(keytext.AppendValue(nil, value, f.arity > 1))
}

// of returns the printed value in a key other than the overflow row's, if it has one.
func (f field) of(key string) (string, bool) {
	switch f.arity {
	case 0:
		return keytext.PairValue(key, f.name)
	case 1:
		return key, true
	}
	for range f.index {
		key = key[strings.IndexByte(key, keytext.Separator)+1:]
	}
	value, _, _ := strings.Cut(key, string(keytext.Separator))
	return value, true
}

func (f field) matches(key, printed string) bool {
	value, ok := f.of(key)
	return ok && value == printed
}

// labelIndex finds the keys in which one label has a value. A set gets one when keys
// are first retired by that label. The set's tableMu guards it.
type labelIndex[B any] struct {
	field   field
	seed    maphash.Seed
	buckets map[uint64]indexBucket[B] // by the value's hash, so that no removed key's text is kept
}

// A bucket keeps removed keys until they are half of it, which makes removal cheap.
type indexBucket[B any] struct {
	entries []*entry[B]
	removed int
}

func (x *labelIndex[B]) hash(e *entry[B]) (uint64, bool) {
	value, ok := x.field.of(e.Text())
	return maphash.String(x.seed, value), ok
}

func (x *labelIndex[B]) add(e *entry[B]) {
	if hash, ok := x.hash(e); ok {
		b := x.buckets[hash]
		b.entries = append(b.entries, e)
		x.buckets[hash] = b
	}
}

func (x *labelIndex[B]) remove(e *entry[B]) {
	hash, ok := x.hash(e)
	if !ok {
		return
	}
	b := x.buckets[hash]
	if b.removed++; b.removed == len(b.entries) {
		delete(x.buckets, hash)
		return
	}
	if 2*b.removed > len(b.entries) {
		b = indexBucket[B]{entries: without(b.entries, func(e *entry[B]) bool { return !e.living() })}
	}
	x.buckets[hash] = b
}

// indexed returns the keys that may have a printed value, if there is an index or one is
// to be made. The list is never changed in place.
func (k *keySet[B]) indexed(f field, value string, create bool) ([]*entry[B], bool) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	x := k.indexes[f.name]
	if x != nil && x.field != f {
		x = nil // it was made for a restored set whose labels have changed
	}
	if x == nil && !create {
		return nil, false
	}
	if x == nil {
		x = &labelIndex[B]{f, maphash.MakeSeed(), map[uint64]indexBucket[B]{}}
		k.table.Each(func(key *keytable.Key) { x.add(entryOf[B](key)) })
		if k.indexes == nil {
			k.indexes = map[string]*labelIndex[B]{}
		}
		k.indexes[f.name] = x
	}
	return x.buckets[maphash.String(x.seed, value)].entries, true
}

// appendGroupKey appends the printed key of the group that a row belongs to. A folded label
// stays folded, and a group that has no other is the overflow row.
func appendGroupKey(dst []byte, key string, by []field) []byte {
	start, kept := len(dst), false
	for i := 0; i < len(by) && key != keytext.Overflow; i++ {
		if i > 0 {
			dst = append(dst, keytext.Separator)
		}
		if printed, _ := by[i].of(key); printed == keytext.Overflow {
			dst = append(dst, printed...)
		} else {
			dst, kept = keytext.AppendValue(dst, keytext.Unescape(printed), len(by) > 1), true
		}
	}
	if !kept {
		return append(dst[:start], keytext.Overflow...)
	}
	return dst
}
