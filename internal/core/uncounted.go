package core

import (
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
)

// uncounted is, by the hash of a gauge's key, what adds have brought that the level does not
// show, since the set was full or the key was deleted. The decrements that balance those
// adds would take the level below zero, so this offsets them, and only that far.
type uncounted struct {
	inUse atomic.Bool

	mu sync.Mutex // guards these, and orders the adds to a key that is in one:
	// When newer is full it replaces older, whose keys are forgotten.
	newer, older map[uint64]float64
}

// uncountedKeys is how many keys are surely remembered, and half of the most.
const uncountedKeys = 1 << 15

var textSeed = maphash.MakeSeed()

func hashText(key []byte) uint64 { return maphash.Bytes(textSeed, key) }

func (u *uncounted) any() bool { return u.inUse.Load() }

// take removes a key's amount and returns it, and put stores one. Both need mu.
func (u *uncounted) take(key uint64) float64 {
	amount := u.newer[key] + u.older[key]
	delete(u.newer, key)
	delete(u.older, key)
	return amount
}

func (u *uncounted) put(key uint64, amount float64) {
	if amount > 0 {
		if u.newer == nil {
			u.newer = map[uint64]float64{}
		}
		u.newer[key] = amount
	}
	storeIfChanged(&u.inUse, len(u.newer)+len(u.older) > 0)
}

// remember returns how many other keys it had to forget.
func (u *uncounted) remember(key uint64, amount float64) (forgotten int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if amount += u.take(key); len(u.newer) >= uncountedKeys {
		forgotten, u.newer, u.older = len(u.older), nil, u.newer
	}
	u.put(key, amount)
	return forgotten
}

func (u *uncounted) forget(key uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.take(key)
	u.put(key, 0)
}

// offset returns what is left of an add to a level, and of the uncounted amount.
func offset(n cell.Level, level, amount float64) (cell.Level, float64) {
	below := max(min(-n.Value(), -n.Value()-level, amount), 0)
	if below == math.Trunc(below) && below < 1<<63 {
		return n.Plus(cell.Level{Whole: int64(below)}), amount - below
	}
	return n.Plus(cell.Level{Float: below, Fraction: true}), amount - below
}

// offsetAbsent returns what is left of an add to a key that the set does not hold.
func (u *uncounted) offsetAbsent(key uint64, n cell.Level) cell.Level {
	u.mu.Lock()
	defer u.mu.Unlock()
	n, left := offset(n, 0, u.take(key))
	u.put(key, left)
	return n
}

// addTo is c.Add, with the offset.
func (u *uncounted) addTo(c *cell.Gauge, key uint64, n cell.Level) (v cell.Level, open bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	amount := u.take(key)
	n, left := offset(n, c.Level().Value(), amount)
	// While anything is left, no add to this key may skip the offset.
	c.Divert(amount > 0)
	if v, open = c.Add(n); !open {
		left = amount
	}
	u.put(key, left)
	return v, open
}
