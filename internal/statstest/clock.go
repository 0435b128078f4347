// Package statstest is what the tests of all packages share. Only tests import it.
package statstest

import (
	"sync"
	"time"
	"unsafe"
)

// Clock moves only by hand, and its timers never fire: Manager.Sync drives the
// manager. It is safe for concurrent use.
type Clock struct {
	mu   sync.Mutex
	wall time.Time
	mono time.Duration
}

// NewClock returns a clock that stands at the given time.
func NewClock(at time.Time) *Clock { return &Clock{wall: at.Round(0)} }

// Now returns the wall time, with no monotonic reading.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wall
}

// After returns a channel that never delivers.
func (*Clock) After(time.Duration) <-chan time.Time { return nil }

// Move moves the wall and the monotonic reading. A step of the clock is a move
// in which they differ.
func (c *Clock) Move(wall, mono time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall, c.mono = c.wall.Add(wall), c.mono+mono
}

// Monotonic is a Clock whose times carry a monotonic reading, as the system's
// do. The wall time must lie between 1885 and 2157.
type Monotonic struct{ *Clock }

// withReading is taken outside any synctest bubble, where times have no monotonic reading.
var withReading = time.Now()

// Now returns both readings, in the local zone.
func (m Monotonic) Now() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Package time moves both readings together, so the monotonic one is written
	// in place. TestMonotonicIgnoresSteps guards the layout.
	now := withReading.Add(m.wall.Sub(withReading))
	(*struct {
		wall uint64
		mono time.Duration
	})(unsafe.Pointer(&now)).mono = m.mono
	return now
}
