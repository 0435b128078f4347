// Package cell holds what writers touch: the live state of one key, for each
// kind of stat. Writers add to a cell and the sampler takes from it.
//
// A cell can be closed. A write to a closed cell counts nothing and returns
// false, so that the caller can reopen the cell or find its successor. This is
// how keys sleep and are evicted without losing a racing write.
package cell

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/statroll/statroll/internal/sketch"
)

// Amount is what was recorded over some stretch of time.
type Amount struct {
	Sum    int64   // of a counter
	Times  int64   // of a counter, or a distribution's count
	Float  float64 // a distribution's sum
	Spread *sketch.Spread
}

// Add adds a later amount.
func (a *Amount) Add(b Amount) {
	a.Sum += b.Sum
	a.Times += b.Times
	a.Float += b.Float
	if b.Spread != nil {
		a.Spread = sketch.Merge(a.Spread, b.Spread)
	}
}

// Empty reports whether the amount holds nothing.
func (a Amount) Empty() bool { return a.Sum|a.Times == 0 && a.Spread == nil }

// Total adds up many amounts. Its zero value is empty.
type Total struct {
	amount  Amount
	spreads sketch.Sum
}

// Add adds a later amount.
func (t *Total) Add(a Amount) {
	t.amount.Sum += a.Sum
	t.amount.Times += a.Times
	t.amount.Float += a.Float
	if a.Spread != nil {
		t.spreads.Add(a.Spread)
	}
}

// Amount returns the total. Nothing may be added afterwards.
func (t *Total) Amount() Amount {
	t.amount.Spread = t.spreads.Spread()
	return t.amount
}

// linePair is the distance at which two words stop slowing each other down:
// processors fetch cache lines in pairs.
const linePair = 128

const maxStripes = 64

// striped spreads the writers of a contended cell over copies of its state.
type striped[T any] struct {
	salt  atomic.Uint64
	shift uint8
	list  []T
	_     [linePair - 40]byte
}

func newStriped[T any]() *striped[T] {
	log := bits.Len(uint(min(4*runtime.GOMAXPROCS(0), maxStripes) - 1))
	s := &striped[T]{shift: uint8(64 - log), list: make([]T, 1<<log)}
	s.resalt()
	return s
}

// pick returns the calling goroutine's stripe. Its stack address is the only
// identity that a goroutine can read for free.
func (s *striped[T]) pick() *T {
	var marker byte
	return &s.list[uint64(uintptr(unsafe.Pointer(&marker))>>10)*s.salt.Load()>>(s.shift&63)]
}

// resalt deals the stripes again, after two writers met on one.
func (s *striped[T]) resalt() { s.salt.Store(rand.Uint64() | 1) }
