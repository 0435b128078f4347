package core

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// Cause is why a write did not reach its own key.
type Cause int

// The causes.
const (
	Full Cause = iota
	WrongLabels
	LongKey
	NotFinite
	causes
)

func (c Cause) String() string { return [causes]string{"full", "labels", "long_key", "not_finite"}[c] }

// base is what every set has, whatever its keys hold.
type base struct {
	spec  *Spec
	clock func() timeline.Instant

	// A read that visits every key holds scanMu, so that at most one such read stands
	// between the sampler and the history lock.
	scanMu sync.Mutex
	// historyMu guards the figures of all keys, and these:
	historyMu sync.RWMutex
	timeline  *timeline.Timeline // as of the last tick that sampled this set
	periods   []time.Duration    // the engine's, by index

	batches   atomic.Uint64 // how many polls' batches have changed the set
	refused   [causes]atomic.Int64
	evictions atomic.Int64
}

func (b *base) common() *base { return b }

func (b *base) refuse(cause Cause) { b.refused[cause].Add(1) }

// age returns the timeline's age in seconds.
func (b *base) age() uint32 { return seconds(b.timeline.Age()) }

func seconds(d time.Duration) uint32 { return uint32(min(d.Round(time.Second)/time.Second, 1<<31)) }

// view calls read with a window as it is now, under the history lock.
func (b *base) view(w timeline.Window, read func(*timeline.View)) {
	now := b.clock()
	b.historyMu.RLock()
	defer b.historyMu.RUnlock()
	v := b.timeline.View(w, now)
	read(&v)
}

// Losses is what a set's bounds have turned away.
type Losses struct {
	Refused [causes]int64 // writes, by Cause
	Evicted int64         // keys
}

// TakeLosses returns the set's losses since the last call. It takes no lock.
func (s *Set) TakeLosses() (l Losses) {
	take := func(n *atomic.Int64) int64 {
		if n.Load() == 0 {
			return 0 // spares the locked instruction
		}
		return n.Swap(0)
	}
	for cause := range causes {
		l.Refused[cause] = take(&s.base.refused[cause])
	}
	l.Evicted = take(&s.base.evictions)
	return l
}
