package cell

import (
	"runtime"
	"sync/atomic"
)

// latch is a lock for sections of a few instructions. Where stores keep their
// order, it costs one locked instruction against a mutex's two.
type latch struct{ held uint32 }

func (l *latch) tryLock() bool { return atomic.SwapUint32(&l.held, 1) == 0 }

func (l *latch) lock() {
	for spins := 0; atomic.LoadUint32(&l.held) != 0 || !l.tryLock(); spins++ {
		if spins > 200 {
			runtime.Gosched() // the holder may be waiting for this CPU
		}
	}
}

func (l *latch) unlock() { release(&l.held) }
