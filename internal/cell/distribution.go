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
	// A key with no more values than this between two histograms needs no recorder.
	smallBufferSize = 16
	// A key has the large buffer only while it gets this many values between two histograms.
	busyCount = 1024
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

// Stripe is one writer's part of a distribution; mu guards all of it.
type Stripe struct {
	mu         spinLock
	closed     bool
	collisions uint8
	buffered   uint8
	counted    uint8     // the first of the buffered values, whose count and sum have been taken
	buffer     []float64 // nil, small[:] or recorder.buffer[:]

	// The count and sum of the values that have left the buffer, and have not been taken.
	times    int64
	sum      float64
	recorder *recorder
	small    [smallBufferSize]float64
}

type recorder struct {
	sketch.Recorder
	buffer *[bufferSize]float64 // nil unless the key is busy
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

// TryObserve records a finite value if that takes no more than buffering it.
// Otherwise the caller must use Observe.
func (b *Stripe) TryObserve(v float64) (done bool) {
	if b.mu.tryLock() {
		if n := b.buffered; int(n) < len(b.buffer) && !b.closed {
			b.buffer[n], b.buffered, done = v, n+1, true
		}
		b.mu.unlock()
	}
	return done
}

// Observe records a finite value, unless the cell is closed.
func (d *Distribution) Observe(v float64, edges []float64) bool {
	b := d.Stripe()
	if !b.mu.tryLock() {
		b.mu.lock()
		d.collided(b)
	}
	open := !b.closed
	if open {
		if b.buffer == nil {
			b.buffer = b.small[:]
		} else if int(b.buffered) == len(b.buffer) {
			b.flush(edges)
		}
		b.buffer[b.buffered] = v
		b.buffered++
	}
	b.mu.unlock()
	return open
}

// Add takes values that were counted elsewhere, unless the cell is closed.
func (d *Distribution) Add(values Delta, edges []float64) bool {
	b := &d.base
	b.mu.lock()
	defer b.mu.unlock()
	if !b.closed {
		b.carry(values, edges)
	}
	return !b.closed
}

// carry takes values that come after the buffered ones.
func (b *Stripe) carry(values Delta, edges []float64) {
	b.flush(edges)
	b.times, b.sum = b.times+values.Times, b.sum+values.Float
	b.recorder.Carry(values.Histogram)
}

// flush moves the buffered values into the recorder, which it makes if need be.
func (b *Stripe) flush(edges []float64) {
	if b.recorder == nil {
		b.recorder = new(recorder)
	}
	if b.counted > 0 {
		b.recorder.Add(edges, 0, b.buffer[:b.counted]...)
	}
	if b.buffered > b.counted {
		b.times += int64(b.buffered - b.counted)
		b.sum = b.recorder.Add(edges, b.sum, b.buffer[b.counted:b.buffered]...)
	}
	if b.recorder.buffer == nil && b.recorder.Count() >= busyCount {
		b.recorder.buffer = new([bufferSize]float64)
	}
	if b.buffer, b.buffered, b.counted = b.small[:], 0, 0; b.recorder.buffer != nil {
		b.buffer = b.recorder.buffer[:]
	}
}

// collided notes that a writer had to wait for a stripe, which it now holds.
func (d *Distribution) collided(b *Stripe) {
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

var copies = sync.Pool{New: func() any { return new(sketch.Copy) }}

// read returns what a stripe holds, and with take empties it. Writers spin while it
// has the lock, so it only copies there, and builds the histogram afterwards.
func (b *Stripe) read(take, withHistogram bool, edges []float64) Delta {
	var recorded *sketch.Copy
	if withHistogram {
		recorded = copies.Get().(*sketch.Copy)
		defer copies.Put(recorded)
	}
	var buffer [bufferSize]float64

	b.mu.lock()
	values, counted := buffer[:copy(buffer[:], b.buffer[:b.buffered])], b.counted
	d := Delta{Times: b.times + int64(b.buffered-counted), Float: b.sum}
	hasRecorded := withHistogram && b.recorder != nil && !b.recorder.Empty()
	if hasRecorded {
		recorded.Of(&b.recorder.Recorder)
	}
	if take {
		b.times, b.sum, b.collisions, b.counted = 0, 0, 0, b.buffered
	}
	if take && withHistogram {
		b.buffered, b.counted = 0, 0
		if hasRecorded {
			if b.recorder.Count() < busyCount {
				b.recorder.buffer, b.buffer = nil, b.small[:]
			}
			b.recorder.Reset()
		} else if len(values) <= smallBufferSize {
			b.recorder, b.buffer = nil, nil
		}
	}
	b.mu.unlock()

	// Flush adds in this order too. In another, rounding could make a sum fall between reads.
	for _, v := range values[counted:] {
		d.Float += v
	}
	if hasRecorded {
		d.Histogram = recorded.Histogram()
	}
	if withHistogram {
		d.Histogram = sketch.Merge(d.Histogram, sketch.Of(edges, values))
	}
	return d
}

// read adds up the stripes. The caller holds d.mu.
func (d *Distribution) read(take, withHistogram bool, edges []float64) Delta {
	total := d.base.read(take, withHistogram, edges)
	if s := d.stripes.Load(); s != nil {
		for i := range s.list {
			total.Add(s.list[i].read(take, withHistogram, edges))
		}
	}
	return total
}

// Take returns the count and sum since the last Take and clears them. With
// withHistogram it also takes the values, which otherwise stay for a later Take.
func (d *Distribution) Take(withHistogram bool, edges []float64) Delta {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.read(true, withHistogram, edges)
	// Stripes do not know which of them was written last, so a calm key sheds them.
	if taken.Histogram != nil && taken.Histogram.Count < calmCount {
		d.unstripe(edges)
	}
	return taken
}

// Peek returns what Take would, and clears nothing.
func (d *Distribution) Peek(withHistogram bool, edges []float64) Delta {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.read(false, withHistogram, edges)
}

// Close closes the cell if it is empty, or regardless with force, and reports
// whether either holds. Take then gives the rest. The cell gives up its stripes.
func (d *Distribution) Close(force bool, edges []float64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := &d.base
	// Writers can make new stripes whenever the base is open and unlocked.
	for b.mu.lock(); d.stripes.Load() != nil; b.mu.lock() {
		b.mu.unlock()
		d.unstripe(edges)
	}
	defer b.mu.unlock()
	empty := b.times == 0 && b.buffered == 0 && (b.recorder == nil || b.recorder.Empty())
	if empty {
		b.recorder, b.buffer = nil, nil
	}
	b.closed = b.closed || force || empty
	return force || empty
}

// unstripe closes the stripes and moves what they hold into the base. The caller holds d.mu.
func (d *Distribution) unstripe(edges []float64) {
	s := d.stripes.Swap(nil)
	for i := 0; s != nil && i < len(s.list); i++ {
		stripe, base := &s.list[i].Stripe, &d.base
		stripe.mu.lock()
		stripe.closed = true
		stripe.mu.unlock()
		if held := stripe.read(true, true, edges); !held.Empty() {
			base.mu.lock()
			base.carry(held, edges)
			base.mu.unlock()
		}
	}
}

// Open reopens a closed cell.
func (d *Distribution) Open() {
	d.base.mu.lock()
	d.base.closed = false
	d.base.mu.unlock()
}
