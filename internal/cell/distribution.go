package cell

import (
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/sketch"
)

const (
	// collisionLimit is how often writers may find a stripe locked between two
	// samples before the cell gives them stripes. Readers cause a few by themselves.
	collisionLimit = 8
	// Observe only buffers a value. The lock's atomic swap stalls the processor's
	// pipeline, so binning this many in one loop is cheaper than one in each call.
	bufferSize = 64
	// calmCount is how few values between two takes show that contention is over.
	calmCount = 4096
)

// Distribution holds observed values. Its zero value is open and empty. Every
// call must give the same edges, those of the set's exact buckets.
type Distribution struct {
	stripes atomic.Pointer[striped[paddedStripe]]
	base    Stripe     // its lock is taken before any other stripe's
	mu      sync.Mutex // keeps Close from moving values between stripes under a Take or Peek
}

// Stripe is one stripe of a distribution; mu guards all of it.
type Stripe struct {
	mu         spinLock
	closed     bool
	collisions uint8
	buffered   uint
	buffer     [bufferSize]float64

	times  int64
	sum    float64
	values sketch.Recorder
}

type paddedStripe struct {
	_ [linePair]byte
	Stripe
}

// Stripe returns the stripe that the calling goroutine should write.
func (d *Distribution) Stripe() *Stripe {
	if s := d.stripes.Load(); s != nil {
		return &s.pick().Stripe
	}
	return &d.base
}

// Observe records a finite value, unless the cell is closed.
func (d *Distribution) Observe(v float64, edges []float64) bool {
	b := d.Stripe()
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

// TryObserve records a finite value if that takes no more than buffering it.
// Otherwise the caller must use Observe.
func (b *Stripe) TryObserve(v float64) (done bool) {
	if b.mu.tryLock() {
		if n := b.buffered; n < bufferSize-1 && !b.closed {
			b.buffer[n], b.buffered, done = v, n+1, true
		}
		b.mu.unlock()
	}
	return done
}

// put buffers a value, and reports whether the buffer is full.
func (b *Stripe) put(v float64) bool {
	n := b.buffered
	b.buffer[n%bufferSize], b.buffered = v, n+1
	return n == bufferSize-1
}

func (b *Stripe) flush(edges []float64) {
	if b.buffered > 0 {
		b.times += int64(b.buffered)
		b.sum += b.values.Add(edges, b.buffer[:b.buffered]...)
		b.buffered = 0
	}
}

// contended locks a stripe that was busy.
func (d *Distribution) contended(b *Stripe) {
	b.mu.lock()
	if b.collisions++; b.collisions < collisionLimit || b.closed {
		return
	}
	b.collisions = 0
	if s := d.stripes.Load(); s != nil {
		s.resalt()
	} else if b == &d.base {
		d.stripes.Store(newStriped[paddedStripe]())
	}
}

// collect adds up what read gives for each stripe. Only read holds its lock.
func (d *Distribution) collect(edges []float64, read func(*Stripe) Delta) Delta {
	var total Total
	add := func(b *Stripe) {
		b.mu.lock()
		b.flush(edges)
		a := read(b)
		b.mu.unlock()
		total.Add(a)
	}
	add(&d.base)
	if s := d.stripes.Load(); s != nil {
		for i := range s.list {
			add(&s.list[i].Stripe)
		}
	}
	return total.Delta()
}

// Take returns the count and sum since the last Take and clears them. With
// withHistogram it also takes the values, which otherwise stay for a later Take.
func (d *Distribution) Take(withHistogram bool, edges []float64) Delta {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.collect(edges, func(b *Stripe) Delta {
		a := Delta{Times: b.times, Float: b.sum}
		if b.times, b.sum, b.collisions = 0, 0, 0; withHistogram {
			a.Histogram = b.values.Take()
		}
		return a
	})
	// Stripes do not know which of them was written last, so a calm key sheds them.
	if taken.Histogram != nil && taken.Histogram.Count < calmCount && d.stripes.Load() != nil {
		d.base.mu.lock()
		d.deflate(edges)
		d.base.mu.unlock()
	}
	return taken
}

// Peek returns what Take would, and clears nothing.
func (d *Distribution) Peek(withHistogram bool, edges []float64) Delta {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.collect(edges, func(b *Stripe) Delta {
		a := Delta{Times: b.times, Float: b.sum}
		if withHistogram {
			a.Histogram = b.values.Peek()
		}
		return a
	})
}

// Close closes an open cell if it is empty, or regardless with force; Take then
// gives the rest. Either way the cell gives up its stripes.
func (d *Distribution) Close(force bool, edges []float64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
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
			b := &s.list[i].Stripe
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
