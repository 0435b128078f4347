// Package heavyhitter finds the busy keys among any number, in a fixed space and
// without a lock or an allocation. It knows keys only by their hashes.
//
// It is a majority vote in each slot. A key that has a slot adds its weight there. Any
// other key takes its weight from a slot, and takes the slot over once that is empty.
// Names that never repeat cancel each other, and only a busy key's count can grow.
package heavyhitter

import (
	"iter"
	"math/rand/v2"
	"sync/atomic"
)

const (
	// Slots is the size of a table.
	Slots = 4096
	// A key may use any slot of its group, so two busy keys do not cancel each other.
	groupSize = 4
	// Only one in this many votes of weight 1 goes against another key. In a flood
	// nearly all votes are those, and would have the processors fight over the table.
	sampling = 4

	maxCount  = 1<<31 - 1
	markedBit = 1 << 31
)

// Table is safe for concurrent use, and a vote that races another may be lost. Its
// zero value is empty.
type Table struct{ slots [Slots]atomic.Uint64 }

// Tally is a slot's content: a hash, above markedBit and a count.
type Tally uint64

// Hash returns the hash of the slot's key.
func (t Tally) Hash() uint32 { return uint32(t >> 32) }

// Count returns the key's weight, less that of the votes against it.
func (t Tally) Count() uint32 { return uint32(t) & maxCount }

// Marked reports whether the key has been marked.
func (t Tally) Marked() bool { return t&markedBit != 0 }

func (t *Table) group(hash uint32) *[groupSize]atomic.Uint64 {
	return (*[groupSize]atomic.Uint64)(t.slots[hash%(Slots/groupSize)*groupSize:])
}

// Vote counts a weight below 2^31 for a key, and returns its tally, or 0 if it has no slot.
func (t *Table) Vote(hash, weight uint32) Tally {
	group := t.group(hash)
	for i := range group {
		if old := Tally(group[i].Load()); old.Hash() == hash {
			next := old + Tally(min(weight, maxCount-old.Count()))
			group[i].CompareAndSwap(uint64(old), uint64(next))
			return next
		}
	}
	random := rand.Uint32()
	if random%sampling >= weight {
		return 0
	}
	slot := &group[random/sampling%groupSize]
	old := Tally(slot.Load())
	if old.Count() > weight {
		slot.CompareAndSwap(uint64(old), uint64(old)-uint64(weight))
		return 0
	}
	next := Tally(hash)<<32 | Tally(max(weight-old.Count(), 1))
	slot.CompareAndSwap(uint64(old), uint64(next))
	return next
}

// Forget empties a key's slot.
func (t *Table) Forget(hash uint32) {
	group := t.group(hash)
	for i := range group {
		if Tally(group[i].Load()).Hash() == hash {
			group[i].Store(0)
		}
	}
}

// All yields each slot's index and tally.
func (t *Table) All() iter.Seq2[int, Tally] {
	return func(yield func(int, Tally) bool) {
		for i := range t.slots {
			if !yield(i, Tally(t.slots[i].Load())) {
				return
			}
		}
	}
}

// Mark sets the mark of a slot, which its key's votes then return.
func (t *Table) Mark(slot int) { t.slots[slot].Or(markedBit) }
