// Package heavyhitter finds the busy keys among any number, in a fixed space and
// without a lock or an allocation. It knows keys only by their hashes.
//
// It is Misra and Gries's summary, in groups of a few slots. A key that has a slot adds its
// weight there. Any other key takes over a slot that holds no more than its own weight or,
// if there is none, takes its weight from each. So a count is never more than the key's
// true weight, and rare names only replace each other.
package heavyhitter

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
)

const (
	groupSize = 4
	// Sure is the weight from which a vote always takes over a light slot. In a flood nearly
	// all votes would, and the processors would fight over the table, so only some lighter ones do.
	Sure = 4
)

// Table is safe for concurrent use, and a vote that races another may be lost.
type Table struct{ groups [][groupSize]atomic.Uint64 } // each slot is a hash above a count

// New returns an empty table with a number of slots that is a power of two. Each takes 8 bytes.
func New(slots int) *Table { return &Table{make([][groupSize]atomic.Uint64, slots/groupSize)} }

func (t *Table) group(hash uint32) *[groupSize]atomic.Uint64 {
	return &t.groups[int(hash)&(len(t.groups)-1)]
}

// Vote counts a weight for a key. It returns the key's count, which is its weight less that of
// the votes against it, or 0 if it has no slot.
func (t *Table) Vote(hash, weight uint32) uint32 {
	group := t.group(hash)
	var old [groupSize]uint64
	light, least := 0, uint32(math.MaxUint32)
	for i := range group {
		old[i] = group[i].Load()
		count := uint32(old[i])
		if uint32(old[i]>>32) == hash {
			weight = min(weight, math.MaxUint32-count)
			group[i].CompareAndSwap(old[i], old[i]+uint64(weight))
			return count + weight
		}
		if count < least {
			light, least = i, count
		}
	}
	switch {
	case least > weight:
		for i := range group {
			group[i].CompareAndSwap(old[i], old[i]-uint64(weight))
		}
	case weight >= Sure || rand.Uint32()%Sure < weight:
		group[light].CompareAndSwap(old[light], uint64(hash)<<32|uint64(weight))
		return weight
	}
	return 0
}

// Forget empties a key's slot.
func (t *Table) Forget(hash uint32) {
	group := t.group(hash)
	for i := range group {
		if uint32(group[i].Load()>>32) == hash {
			group[i].Store(0)
		}
	}
}

// Halve halves every count, so that old votes weigh less than new ones.
func (t *Table) Halve() {
	for g := range t.groups {
		for i := range groupSize {
			if slot := t.groups[g][i].Load(); uint32(slot) != 0 {
				t.groups[g][i].CompareAndSwap(slot, slot>>32<<32|uint64(uint32(slot)/2))
			}
		}
	}
}
