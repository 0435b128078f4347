package core

import (
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
)

// uncounted is, by the hash of a gauge's key, the level that adds had left when the host
// deleted or retired the key. The decrements that balance those
// adds would take the level below zero, so this offsets them, and only that far.
// A key that has an amount here has its cell diverted, so other keys never look.
type uncounted struct {
	inUse atomic.Bool

	mu sync.Mutex // guards these, and orders the adds to a key that is in one:
	// When newer is full it replaces older, whose keys are forgotten.
	newer, older map[uint64]float64
}

// uncountedKeys is how many keys are surely remembered, and half of the most.
const uncountedKeys = 1 << 15

var textSeed = maphash.MakeSeed()

func hashText(key string) uint64 { return maphash.String(textSeed, key) }

func (u *uncounted) any() bool { return u.inUse.Load() }

func (u *uncounted) has(key uint64) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.get(key) > 0
}

// get returns a key's amount, and reduce lowers it where it lies. Both need mu.
func (u *uncounted) get(key uint64) float64 { return u.newer[key] + u.older[key] }

func (u *uncounted) reduce(key uint64, to float64) {
	for _, amounts := range []map[uint64]float64{u.newer, u.older} {
		if to == 0 {
			delete(amounts, key)
		} else if amounts[key] > 0 {
			amounts[key] = to
		}
	}
	storeIfChanged(&u.inUse, len(u.newer)+len(u.older) > 0)
}

// remember returns how many other keys it had to forget.
func (u *uncounted) remember(key uint64, amount float64) (forgotten int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	amount += u.get(key)
	if u.reduce(key, 0); u.newer == nil || len(u.newer) >= uncountedKeys {
		forgotten, u.newer, u.older = len(u.older), map[uint64]float64{}, u.newer
	}
	u.newer[key] = amount
	u.inUse.Store(true)
	return forgotten
}

func (u *uncounted) forget(key uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reduce(key, 0)
}

// offset returns what is left of an add to a level, and of the uncounted amount.
func offset(n cell.Level, level, amount float64) (cell.Level, float64) {
	below := max(min(-n.Value(), -n.Value()-level, amount), 0)
	if !n.Fraction && below == math.Trunc(below) && below < 1<<63 {
		return n.Plus(cell.Level{Whole: int64(below)}), amount - below
	}
	return cell.Level{Float: cell.Snap(n.Value()+below, below), Fraction: true}, cell.Snap(amount-below, below)
}

// offsetAbsent returns what is left of an add to a key that the set does not hold.
func (u *uncounted) offsetAbsent(key uint64, n cell.Level) cell.Level {
	u.mu.Lock()
	defer u.mu.Unlock()
	n, left := offset(n, 0, u.get(key))
	u.reduce(key, left)
	return n
}

// addTo is c.Add, with the offset.
func (u *uncounted) addTo(c *cell.Gauge, key uint64, n cell.Level) (v cell.Level, open bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	n, left := offset(n, c.Level().Value(), u.get(key))
	if v, open = c.Add(n); open {
		u.reduce(key, left)
		c.Divert(left > 0)
	}
	return v, open
}
