// Package heavyhitter finds the busy keys among any number, in a fixed space and
// without a lock or an allocation. It knows keys only by their hashes.
//
// It is Misra and Gries's summary, in groups of a few slots. A key that has a slot adds its
// weight there. Any other key takes over a slot that holds no more than its own weight or,
// if there is none, takes its weight from each. So a count is never more than the key's
// true weight, and rare names only replace each other.
package heavyhitter

import (
	"iter"
	"math/rand/v2"
	"sync/atomic"
)

const (
	// Slots is the size of a table.
	Slots     = 4096 * groupSize
	groupSize = 4
	// In a flood nearly all votes would take over a slot, and the processors would fight
	// over the table. So of those that weigh 1, only one in this many does.
	sampling = 4

	// MaxWeight is the limit on one vote.
	MaxWeight = 1 << 20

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

// Vote counts a weight up to MaxWeight for a key, and returns its tally, or 0 if it has no slot.
func (t *Table) Vote(hash, weight uint32) Tally {
	group := t.group(hash)
	var old [groupSize]Tally
	light := -1
	for i := range group {
		if old[i] = Tally(group[i].Load()); old[i].Hash() == hash {
			next := old[i] + Tally(min(weight, maxCount-old[i].Count()))
			group[i].CompareAndSwap(uint64(old[i]), uint64(next))
			return next
		}
		if old[i].Count() <= weight && (light < 0 || old[i].Count() < old[light].Count()) {
			light = i
		}
	}
	switch {
	case light < 0:
		for i := range group {
			group[i].CompareAndSwap(uint64(old[i]), uint64(old[i])-uint64(weight))
		}
	case rand.Uint32()%sampling < weight:
		next := Tally(hash)<<32 | Tally(weight)
		group[light].CompareAndSwap(uint64(old[light]), uint64(next))
		return next
	}
	return 0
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
