package core

import (
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// setLoader reads a set's keys from each save in turn, and then gives them to the set.
type setLoader interface {
	// load reads the edits of one save. Only a changed set's may add the minute's gains.
	load(r *wire.Reader, minute *timeline.Gain, changed bool)
	loadBefore3(r *wire.Reader)
	// finish reports whether the set has any figures. With aged, they may have left the
	// rings since they were saved. A fault goes to r.
	finish(r *wire.Reader, aged bool) bool
}

type keyLoader[B any] struct {
	*windowed[B]
	folded      []FoldedLabel
	keys, spare []loadedKey[B] // the total, the overflow row and then the sorted keys
	labels      []string       // room for those of one key
}

// loadedKey is a key or a folded row that is not yet in its set.
type loadedKey[B any] struct {
	*entry[B]
	flags uint8
}

func (w *windowed[B]) newLoader() setLoader {
	return &keyLoader[B]{windowed: w, keys: []loadedKey[B]{{entry: w.all}, {entry: &w.other.entry}}}
}

const fixedKeys = 2 // the total and the overflow row

func (l *keyLoader[B]) decode(r *wire.Reader, e *entry[B]) bool {
	return l.rings(e).Decode(r, l.timeline, len(l.spec.Buckets))
}

func lastActiveOf(age uint32, idle uint64) uint32 { return age - uint32(min(idle, uint64(age))) }

func (l *keyLoader[B]) load(r *wire.Reader, minute *timeline.Gain, changed bool) {
	l.folded = decodeFoldedLabels(r)
	before, after, age := l.keys, l.spare[:0], l.age()
	var text []byte
	for r.Err() == nil {
		head := r.Uint()
		kind, flags, unchanged := head%(1<<editBits), head>>editBits%(1<<flagBits), head>>(editBits+flagBits)
		if !r.Check(unchanged <= uint64(len(before)), "an edit is past the last key") {
			return
		}
		for _, key := range before[:unchanged] {
			after = append(after, loadedKey[B]{entry: key.entry})
		}
		before = before[unchanged:]
		if kind == noMoreEdits {
			break
		}
		if !r.Check((kind == insertKey || len(before) > 0) && (kind > dropKey || len(after) >= fixedKeys), "an edit has no key") {
			return
		}
		var e *entry[B]
		if kind == insertKey {
			e = new(entry[B])
		} else {
			e, before = before[0].entry, before[1:]
		}
		switch {
		case kind == dropKey:
			continue
		case kind == addToKey && changed:
			l.rings(e).DecodeGain(r, l.timeline, minute, len(l.spec.Buckets))
		case r.Check(kind == insertKey || kind == replaceKey, "an edit is unknown"):
			l.rings(e).Clear()
			l.decode(r, e)
		}
		if e.lastActive = lastActiveOf(age, r.Uint()); kind == insertKey {
			text = r.Sorted(text)
			l.name(r, e, unsafe.String(unsafe.SliceData(text), len(text)))
		}
		if len(after) == cap(after) {
			after = slices.Grow(after, len(after)) // append would grow a long list by only a quarter
		}
		after = append(after, loadedKey[B]{e, uint8(flags)})
	}
	r.Check(len(before) == 0, "the edits end before the keys")
	l.keys, l.spare = after, l.keys
}

func (l *keyLoader[B]) loadBefore3(r *wire.Reader) {
	l.decode(r, l.all)
	l.decode(r, &l.other.entry)
	for e := new(entry[B]); l.decode(r, e); e = new(entry[B]) {
		l.name(r, e, keytext.EscapeOverflow(r.String(), l.spec.OpenLabels))
		e.lastActive = lastActiveOf(l.age(), r.Uint())
		var flags uint8
		if r.Version == 2 {
			flags = uint8(r.Uint())
		}
		if flags&storedExtra != 0 {
			flags |= storedBusy
		}
		l.keys = append(l.keys, loadedKey[B]{e, flags})
	}
	slices.SortFunc(l.keys[fixedKeys:], func(a, b loadedKey[B]) int { return compareEntries(a.entry, b.entry) })
}

// name makes a new entry the key that prints as text, or else a folded row. It keeps no reference to text.
func (l *keyLoader[B]) name(r *wire.Reader, e *entry[B], text string) {
	labels, isKey := l.split(text)
	if !isKey {
		r.Check(len(text) <= math.MaxInt16, "a key does not fit its set")
		e.initFolded(strings.Clone(text), 0)
		return
	}
	if r.Check(keytable.Fits(labels) && (!l.spec.OpenLabels || keytext.IsPairs(text)), "a key does not fit its set") {
		l.table.Fill(&e.Key, labels)
		r.Check(e.Text() == text, "a key does not fit its set")
	}
}

// split is the Spec's Split, without an allocation for the usual key.
func (l *keyLoader[B]) split(text string) (labels []string, isKey bool) {
	if l.spec.OpenLabels || strings.IndexByte(text, '\\') >= 0 || strings.IndexByte(text, keytext.Overflow[0]) >= 0 {
		return l.spec.Split(text)
	}
	l.labels = l.labels[:0]
	for rest := text; len(l.labels) < l.table.Arity; {
		label := rest
		if len(l.labels) < l.table.Arity-1 {
			label, rest, _ = strings.Cut(rest, string(keytext.Separator))
		}
		l.labels = append(l.labels, label)
	}
	return l.labels, true
}

// finish leaves the keys asleep.
func (l *keyLoader[B]) finish(r *wire.Reader, aged bool) bool {
	var scratch wire.Writer
	hasFigures := func(e *entry[B]) bool {
		scratch.Buf = scratch.Buf[:0]
		return l.rings(e).Encode(&scratch, l.timeline)
	}
	if hasFigures(&l.other.entry) {
		l.wake(&l.other.entry)
	}
	r.Check(l.restoreFoldedLabels(l.folded), "a folded label is not one of its set's")
	l.order = make([]*entry[B], 0, len(l.keys)-fixedKeys)
	l.table.Reserve(cap(l.order))
	for _, key := range l.keys[fixedKeys:] {
		e := key.entry
		if aged && !hasFigures(e) {
			continue
		}
		r.Check(len(l.order) == 0 || l.order[len(l.order)-1].Text() < e.Text(), "a key is out of order")
		if e.folded() {
			e = l.restoreRow(e, e.Text())
		}
		if !r.Check(e != nil, "a key does not fit its set") {
			return false
		}
		l.addRestored(e, key.lastActive, place{extra: key.flags&storedExtra != 0, busy: key.flags&storedBusy != 0}, key.flags&storedRetired != 0)
	}
	l.mergePending()
	return len(l.order) > 0 || hasFigures(l.all)
}
