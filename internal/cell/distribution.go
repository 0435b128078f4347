package cell

import (
	"math"
	"sync/atomic"

	"github.com/statroll/statroll/internal/sketch"
)

const (
	// collisionLimit is how often writers may find a stripe locked between two
	// samples before the cell spreads them out. Readers cause a few by themselves.
	collisionLimit = 8
	// Values are binned this many at a time. Nothing overlaps a locked
	// instruction, so the work is far cheaper in a loop of its own.
	bufferSize = 64
	// calmCount is how few values between two takes show that contention is over.
	calmCount = 4096
)

// Distribution holds observed values. Its zero value is open and empty. Every
// call must give the same edges, those of the set's exact buckets.
type Distribution struct {
	stripes atomic.Pointer[striped[paddedBatch]]
	base    batch // its lock is taken before any stripe's
}

// batch is one stripe of a distribution; mu guards all of it.
type batch struct {
	mu         latch
	closed     bool
	collisions uint8
	buffered   uint
	buffer     [bufferSize]float64

	times  int64
	sum    float64
	values sketch.Recorder
}

type paddedBatch struct {
	_ [linePair]byte
	batch
}

func (d *Distribution) pick() *batch {
	if s := d.stripes.Load(); s != nil {
		return &s.pick().batch
	}
	return &d.base
}

// Observe records a finite value, unless the cell is closed.
func (d *Distribution) Observe(v float64, edges []float64) bool {
	b := d.pick()
	if !b.mu.tryLock() {
		d.contended(b)
	}
	open := !b.closed
	if open && b.put(v) {
		b.flush(edges)
	}
	b.mu.unlock()
	return open
}

// DistributionRef is a handle's way to a cell: all that Observe usually does,
// in one call.
type DistributionRef struct {
	Cell  atomic.Pointer[Distribution] // may be nil
	Edges []float64
	// Miss records a value in every other case.
	Miss func(v float64)
}

// Observe records any value.
func (r *DistributionRef) Observe(v float64) {
	const exponent = 0x7ff << 52 // all set in NaN and the infinities
	d := r.Cell.Load()
	if d == nil || math.Float64bits(v)&exponent == exponent {
		r.Miss(v)
		return
	}
	// Each rare case ends in its own call, so that nothing is saved for it here.
	switch b := d.pick(); {
	case !b.mu.tryLock():
		r.retry(d, v)
	case b.closed:
		r.refuse(b, v)
	case b.put(v):
		b.flushAndUnlock(r.Edges)
	default:
		b.mu.unlock()
	}
}

func (r *DistributionRef) retry(d *Distribution, v float64) {
	if !d.Observe(v, r.Edges) {
		r.Miss(v)
	}
}

func (r *DistributionRef) refuse(b *batch, v float64) {
	b.mu.unlock()
	r.Miss(v)
}

func (b *batch) flushAndUnlock(edges []float64) {
	b.flush(edges)
	b.mu.unlock()
}

// put buffers a value, and reports whether the buffer is full.
func (b *batch) put(v float64) bool {
	n := b.buffered
	b.buffer[n%bufferSize], b.buffered = v, n+1
	return n == bufferSize-1
}

func (b *batch) flush(edges []float64) {
	if b.buffered > 0 {
		b.times += int64(b.buffered)
		b.sum += b.values.Add(edges, b.buffer[:b.buffered]...)
		b.buffered = 0
	}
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
func (d *Distribution) collect(edges []float64, read func(*batch) Amount) Amount {
	var total Total
	add := func(b *batch) {
		b.mu.lock()
		b.flush(edges)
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

// Take returns the count and sum since the last Take and clears them. With
// spread it also takes the values, which otherwise stay for a later Take.
func (d *Distribution) Take(spread bool, edges []float64) Amount {
	taken := d.collect(edges, func(b *batch) Amount {
		a := Amount{Times: b.times, Float: b.sum}
		if b.times, b.sum, b.collisions = 0, 0, 0; spread {
			a.Spread = b.values.Take()
		}
		return a
	})
	// Stripes do not know which of them was written last, so a calm key sheds them.
	if taken.Spread != nil && taken.Spread.Count < calmCount && d.stripes.Load() != nil {
		d.base.mu.lock()
		d.deflate(edges)
		d.base.mu.unlock()
	}
	return taken
}

// Peek returns what Take would, and clears nothing.
func (d *Distribution) Peek(spread bool, edges []float64) Amount {
	return d.collect(edges, func(b *batch) Amount {
		a := Amount{Times: b.times, Float: b.sum}
		if spread {
			a.Spread = b.values.Peek()
		}
		return a
	})
}

// Close closes an open cell if it is empty, or regardless with force; Take then
// gives the rest. Either way the cell gives up its stripes.
func (d *Distribution) Close(force bool, edges []float64) bool {
	base := &d.base
	base.mu.lock()
	defer base.mu.unlock()
	d.deflate(edges)
	base.closed = force || base.times == 0 && base.values.Empty()
	return base.closed
}

// deflate moves the stripes into the base, whose lock the caller holds.
func (d *Distribution) deflate(edges []float64) {
	base := &d.base
	base.flush(edges)
	if s := d.stripes.Swap(nil); s != nil {
		for i := range s.list {
			b := &s.list[i].batch
			b.mu.lock()
			b.flush(edges)
			b.closed = true
			base.times += b.times
			base.sum += b.sum
			base.values.Carry(b.values.Take())
			b.mu.unlock()
		}
	}
}

// Open reopens a closed cell.
func (d *Distribution) Open() {
	d.base.mu.lock()
	d.base.closed = false
	d.base.mu.unlock()
}
