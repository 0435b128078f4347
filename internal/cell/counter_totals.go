package cell

import (
	"math"
	"sync/atomic"
)

// totals is what a counter holds outside its words, behind a lock. A key has three words
// for it, so its fields are only as wide as a tick's figures usually need.
type totals struct {
	// state has the lock in its lowest bit, and the negative sums, negated, above it.
	state  atomic.Uint32
	times  int32
	sum    int64
	excess *excess // made by the first record that does not fit, and kept
}

type excess struct{ net, fall Delta }

func (t *totals) tryLock() bool {
	state := t.state.Load()
	return state&1 == 0 && t.state.CompareAndSwap(state, state|1)
}

func (t *totals) lock() {
	for spins := 0; !t.tryLock(); spins++ {
		pause(spins)
	}
}

func (t *totals) unlock() { t.state.Add(^uint32(0)) }

// The methods below need the lock.

// hold adds one record, or the contents of a word.
func (t *totals) hold(d Delta) {
	fall := -uint64(min(d.Sum, 0))
	if d.Float == 0 && Carry(t.sum, d.Sum) == 0 && uint64(d.Times) <= uint64(math.MaxInt32-t.times) &&
		fall <= uint64(math.MaxInt32-t.state.Load()>>1) {
		if t.sum, t.times = t.sum+d.Sum, t.times+int32(d.Times); fall != 0 {
			t.state.Add(uint32(fall) << 1)
		}
		return
	}
	if t.excess == nil {
		t.excess = new(excess)
	}
	t.excess.net.Add(d)
	t.excess.fall.Add(d.negatives())
}

func (t *totals) held() Delta {
	d, fall := Delta{Sum: t.sum, Times: int64(t.times)}, Delta{Sum: int64(t.state.Load() >> 1)}
	if t.excess != nil {
		d.Add(t.excess.net)
		fall.Add(t.excess.fall)
	}
	return d.WithFall(fall)
}

func (t *totals) empty() bool { return t.held().Empty() }

func (t *totals) clear() {
	if t.sum, t.times = 0, 0; t.state.Load() != 1 {
		t.state.Store(1)
	}
	if t.excess != nil {
		*t.excess = excess{}
	}
}
