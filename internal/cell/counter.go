package cell

import (
	"runtime"
	"sync/atomic"
)

// A word packs a sum (bits 0-39), times (bits 40-61) and two flags, so a
// record is one atomic add and its two halves never part.
const (
	timesShift = 40
	sumMask    = 1<<timesShift - 1
	timesMask  = 1<<22 - 1
	spilledBit = 1 << 62 // in the cell's own word: the locked totals may hold something
	closedBit  = 1 << 63

	// Larger or negative inputs take the lock.
	fastSumBits   = 30
	fastTimesBits = 10

	// GuardMask shows in an add's result that the sum passed 2^36, that times
	// passed 2^12, or that the word is closed. Finish must then follow.
	GuardMask = 0xf<<36 | 0x3ff<<(timesShift+12) | closedBit
	// brinkMask shows that a field is half full.
	brinkMask = 1<<39 | 1<<61
)

// Counter is a sum and a number of times. Its zero value is open and empty.
type Counter struct {
	stripes atomic.Pointer[striped[counterStripe]]
	word    atomic.Uint64

	totals // its lock also guards every move from a word into it
}

type counterStripe struct {
	_    [linePair / 2]byte
	word atomic.Uint64
	_    [linePair/2 - 8]byte
}

// The usual record is one atomic add to a word. The steps of Add are exported so that
// callers can have them inlined, and make no call of their own.
const (
	// Once is what a record adds to a word besides its sum, and SmallSum the limit of that sum.
	Once     = 1 << timesShift
	SmallSum = 1 << fastSumBits
)

// Small reports whether a record can be added to a word.
func Small(sum, times int64) bool { return uint64(sum)>>fastSumBits|uint64(times)>>fastTimesBits == 0 }

// Pack returns what a small record adds to a word.
func Pack(sum, times int64) uint64 { return uint64(sum) | uint64(times)<<timesShift }

// Word returns the word that the calling goroutine should add to.
func (c *Counter) Word() *atomic.Uint64 {
	if s := c.stripes.Load(); s != nil {
		return &s.pick().word
	}
	return &c.word
}

// Recent returns the times in the caller's word: a count that each small record moves, and that
// starts again every few thousand.
func (c *Counter) Recent() uint32 { return uint32(c.Word().Load() >> timesShift & timesMask) }

// OwnWord returns the word that any goroutine may add to, and whether it is the only one.
func (c *Counter) OwnWord() (word *atomic.Uint64, only bool) { return &c.word, c.stripes.Load() == nil }

// WasClosed reports whether the result of an add to a word shows that it counts nothing.
func WasClosed(got uint64) bool { return got&closedBit != 0 }

// Add records sum and times, unless the cell is closed.
func (c *Counter) Add(sum, times int64) bool {
	if !Small(sum, times) {
		return c.AddLocked(Delta{Sum: sum, Times: times})
	}
	word := c.Word()
	got := word.Add(Pack(sum, times))
	return got&GuardMask == 0 || c.Finish(word, got, sum, times)
}

// AddLocked is Add for a record of any size or sign.
func (c *Counter) AddLocked(d Delta) bool {
	c.lock()
	open := c.word.Load()&closedBit == 0
	if open {
		c.hold(d)
		c.markSpilled()
	}
	c.unlock()
	return open
}

// markSpilled sends the next Take through the lock, which the caller holds.
func (c *Counter) markSpilled() {
	if c.word.Load()&spilledBit == 0 {
		c.word.Or(spilledBit)
	}
}

// Finish completes an add to one of the cell's words whose result, got, tripped a guard
// bit. It returns false if the cell was closed, and the add counts nothing.
func (c *Counter) Finish(word *atomic.Uint64, got uint64, sum, times int64) bool {
	if WasClosed(got) {
		// Void adds must not pile up and carry into the closed bit.
		word.CompareAndSwap(got, closedBit)
		return false
	}
	if got&brinkMask != 0 && takeBack(word, sum, times) {
		return c.AddLocked(Delta{Sum: sum, Times: times})
	}
	// If the lock is held, the guard bit stays set, and the next writer tries again.
	if !c.tryLock() {
		return true
	}
	defer c.unlock()
	if word.Load()&closedBit != 0 {
		return true // closing collected this add
	}
	if c.spill(word, spilledBit) != got || word.Load() != spilledBit {
		c.contended()
	}
	return true
}

// takeBack removes a writer's share from a word that is about to overflow,
// which happens only while the holder of the lock is descheduled.
func takeBack(word *atomic.Uint64, sum, times int64) bool {
	for {
		w := word.Load()
		held := unpack(w)
		if w&closedBit != 0 || w&brinkMask == 0 || held.Sum < sum || held.Times < times {
			return false
		}
		if word.CompareAndSwap(w, w-uint64(sum)-uint64(times)<<timesShift) {
			return true
		}
	}
}

func (c *Counter) contended() {
	if s := c.stripes.Load(); s != nil {
		s.resalt()
	} else if runtime.GOMAXPROCS(0) > 1 {
		c.stripes.Store(newStriped[counterStripe]())
	}
}

func unpack(w uint64) Delta {
	return Delta{Sum: int64(w & sumMask), Times: int64(w >> timesShift & timesMask)}
}

// spill moves an open word into the locked totals and leaves it holding next.
func (c *Counter) spill(word *atomic.Uint64, next uint64) uint64 {
	w := word.Swap(next)
	c.hold(unpack(w))
	return w
}

// Take returns what the cell holds, and empties it. It must not run beside another Take,
// and a Peek beside it may miss what it is taking. For most keys it takes no lock.
func (c *Counter) Take() Delta {
	w := c.word.Load()
	// A swap could reopen a word that Close has closed since the load.
	for w != 0 && w&closedBit == 0 && !c.word.CompareAndSwap(w, 0) {
		w = c.word.Load()
	}
	if w&(spilledBit|closedBit) == 0 && c.stripes.Load() == nil {
		return unpack(w)
	}
	c.lock()
	defer c.unlock()
	if s := c.stripes.Load(); s != nil {
		for i := range s.list {
			c.spill(&s.list[i].word, 0)
		}
	}
	d := c.held()
	if c.clear(); w&closedBit == 0 {
		d.Add(unpack(w))
	}
	return d
}

// Peek returns what the cell holds.
func (c *Counter) Peek() Delta {
	c.lock()
	defer c.unlock()
	a := c.held()
	if w := c.word.Load(); w&closedBit == 0 {
		a.Add(unpack(w))
	}
	if s := c.stripes.Load(); s != nil {
		for i := range s.list {
			a.Add(unpack(s.list[i].word.Load()))
		}
	}
	return a
}

// Close closes the cell if it is empty, or regardless with force, and reports
// whether either holds. Take then gives the rest. The cell gives up its stripes.
func (c *Counter) Close(force bool) bool {
	c.lock()
	defer c.unlock()
	if c.word.Load()&closedBit != 0 {
		return force || c.empty()
	}
	if s := c.stripes.Swap(nil); s != nil {
		for i := range s.list {
			c.spill(&s.list[i].word, closedBit)
		}
	}
	if force {
		c.spill(&c.word, closedBit)
		return true
	}
	if !c.empty() {
		c.markSpilled()
		return false
	}
	return c.word.CompareAndSwap(0, closedBit) || c.word.CompareAndSwap(spilledBit, closedBit)
}

// Open reopens a closed cell, whose locked totals may still hold something.
func (c *Counter) Open() { c.word.Store(spilledBit) }
