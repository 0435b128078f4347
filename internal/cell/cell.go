// Package cell holds what writers touch: the live state of one key, for each
// kind of stat. Writers add to a cell and the sampler takes from it.
//
// A cell can be closed. A write to a closed cell counts nothing and returns
// false, so that the caller can reopen the cell or find its successor. This is
// how keys sleep and are evicted without losing a racing write. A gauge cannot
// refuse a write that has begun, and tells its writer afterwards.
package cell

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"unsafe"
)

// linePair is the distance at which two words stop slowing each other down:
// processors fetch cache lines in pairs.
const linePair = 128

const maxStripes = 64

// striped gives the writers of a contended cell several copies of its state.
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
