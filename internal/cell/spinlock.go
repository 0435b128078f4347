package cell

import (
	"runtime"
	"sync/atomic"
)

// spinLock is a lock for sections of a few instructions. Where stores keep their
// order, it costs one locked instruction against a mutex's two.
type spinLock struct{ held uint32 }

func (l *spinLock) tryLock() bool { return atomic.SwapUint32(&l.held, 1) == 0 }

func (l *spinLock) lock() {
	for spins := 0; atomic.LoadUint32(&l.held) != 0 || !l.tryLock(); spins++ {
		pause(spins)
	}
}

func pause(spins int) {
	if spins > 200 {
		runtime.Gosched() // the holder may be waiting for this CPU
	}
}

func (l *spinLock) unlock() { release(&l.held) }

// unlockAtomically is unlock within Go's memory model, for paths that are not hot.
func (l *spinLock) unlockAtomically() { atomic.StoreUint32(&l.held, 0) }
