package cell

import (
	"sync/atomic"

	"github.com/statroll/statroll/internal/sketch"
)

// collisionLimit is how often writers may find a stripe locked between two
// samples before the cell spreads them out. Readers cause a few by themselves.
const collisionLimit = 8

// Distribution holds observed values. Its zero value is open and empty.
type Distribution struct {
	stripes atomic.Pointer[striped[paddedBatch]]
	base    batch // its lock is taken before any stripe's
}

// batch is one stripe of a distribution; mu guards all of it.
type batch struct {
	mu         latch
	closed     bool
	collisions uint8
	times      int64
	sum        float64
	values     sketch.Recorder
}

type paddedBatch struct {
	_ [linePair]byte
	batch
}

// Observe records a finite value, unless the cell is closed.
func (d *Distribution) Observe(v float64, edges []float64) bool {
	b := &d.base
	if s := d.stripes.Load(); s != nil {
		b = &s.pick().batch
	}
	if !b.mu.tryLock() {
		d.contended(b)
	}
	open := !b.closed
	if open {
		b.times++
		b.sum += v
		b.values.Add(v, edges)
	}
	b.mu.unlock()
	return open
}

// contended locks a stripe that was busy.
func (d *Distribution) contended(b *batch) {
	b.mu.lock()
	if b.collisions++; b.collisions < collisionLimit || b.closed {
		return
	}
	b.collisions = 0
	if s := d.stripes.Load(); s != nil {
		s.resalt()
	} else if b == &d.base {
		d.stripes.Store(newStriped[paddedBatch]())
	}
}

// collect adds up what read gives for each stripe. Only read holds its lock.
func (d *Distribution) collect(read func(*batch) Amount) Amount {
	var total Total
	add := func(b *batch) {
		b.mu.lock()
		a := read(b)
		b.mu.unlock()
		total.Add(a)
	}
	add(&d.base)
	if s := d.stripes.Load(); s != nil {
		for i := range s.list {
			add(&s.list[i].batch)
		}
	}
	return total.Amount()
}

func (b *batch) locked(f func(*batch)) {
	b.mu.lock()
	defer b.mu.unlock()
	f(b)
}

// Take returns the count and sum since the last Take and clears them. With
// spread it also takes the values, which otherwise stay for a later Take.
func (d *Distribution) Take(spread bool) Amount {
	return d.collect(func(b *batch) Amount {
		a := Amount{Times: b.times, Float: b.sum}
		if b.times, b.sum, b.collisions = 0, 0, 0; spread {
			a.Spread = b.values.Take()
		}
		return a
	})
}

// Peek returns what Take would, and clears nothing.
func (d *Distribution) Peek(spread bool) Amount {
	return d.collect(func(b *batch) Amount {
		a := Amount{Times: b.times, Float: b.sum}
		if spread {
			a.Spread = b.values.Peek()
		}
		return a
	})
}

// Close closes an open cell if it is empty, or regardless with force; Take then
// gives the rest. Either way the cell gives up its stripes.
func (d *Distribution) Close(force bool) bool {
	base := &d.base
	base.mu.lock()
	defer base.mu.unlock()
	if s := d.stripes.Swap(nil); s != nil {
		for i := range s.list {
			s.list[i].locked(func(b *batch) {
				b.closed = true
				base.times += b.times
				base.sum += b.sum
				base.values.Carry(b.values.Take())
			})
		}
	}
	base.closed = force || base.times == 0 && base.values.Empty()
	return base.closed
}

// Open reopens a closed cell.
func (d *Distribution) Open() { d.base.locked(func(b *batch) { b.closed = false }) }
