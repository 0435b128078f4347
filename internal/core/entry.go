package core

import (
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/statroll/statroll/internal/keytable"
)

// entry is one key of a set. With a counter's body it fills two cache lines, and a
// record to a short key touches only the first.
type entry[B any] struct {
	keytable.Key // must come first: see entryOf
	body         B

	// lifecycle.go alone writes these.
	next  *entry[B] // in the set's stack of woken keys
	state atomic.Uint32
	// born is 0 until the key is in the set's order. From then on it is a time, in Unix
	// seconds, at about the key's creation. The history lock guards that one change.
	born uint32

	// lastActive is the timeline's age, in seconds, at the last sample that found a
	// write. The history lock guards it, but it changes only while the key is
	// sampled, so whoever holds a sleeping key's state may read it too.
	lastActive uint32

	// rest is what a counter's cell.Rounder has rounded off. The body has no room for it.
	rest int32
}

func entryOf[B any](k *keytable.Key) *entry[B] { return (*entry[B])(unsafe.Pointer(k)) }

func compareEntries[B any](a, b *entry[B]) int { return strings.Compare(a.Text(), b.Text()) }

// merged returns a sorted list of both, and changes neither, but may return either. Its comparisons
// follow the number of additions, not the length of the list.
func merged[B any](list, additions []*entry[B]) []*entry[B] {
	if len(additions) == 0 {
		return list
	}
	if len(list) == 0 && len(additions) >= cap(additions)*7/8 {
		return additions
	}
	out := make([]*entry[B], 0, len(list)+len(additions))
	for _, e := range additions {
		reach := 1
		for reach < len(list) && compareEntries(list[reach], e) < 0 {
			reach *= 2
		}
		i, _ := slices.BinarySearchFunc(list[:min(reach, len(list))], e, compareEntries)
		out, list = append(append(out, list[:i]...), e), list[i:]
	}
	return append(out, list...)
}

// without returns a new list of the items that drop does not pick, with little room to spare.
func without[T any](list []T, drop func(T) bool) []T {
	kept := slices.DeleteFunc(slices.Clone(list), drop)
	if len(kept) < len(list)*7/8 {
		return slices.Clone(kept)
	}
	return kept
}

// Sorted keys lie all over the heap, and a loop that took them one by one would wait
// for memory at each. So loops first touch a run of this many, and the misses overlap.
const prefetchRun = 64

// prefetchEntries touches a run. Its result only keeps the loads from being optimised away.
func prefetchEntries[B any](run []*entry[B]) (n int64) {
	for _, e := range run {
		n += int64(e.Hash() + e.lastActive)
	}
	return n
}
