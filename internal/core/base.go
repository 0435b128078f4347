package core

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytable"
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
	Dropped   // a gauge was full, and a Set has no folded row to go to
	Forgotten // a gauge's uncounted adds were more than can be remembered
	causes
)

func (c Cause) String() string {
	return [causes]string{"full", "labels", "long_key", "not_finite", "dropped", "forgotten"}[c]
}

// base is what every set has, whatever its keys hold.
type base struct {
	spec     *Spec
	clock    func() timeline.Instant
	lookups  *keytable.Table // the keySet's, for finding keys only
	discards bool            // the set is a nil manager's, and keeps nothing
	_        [64]byte        // writers whose key does not fit read those, and readers write what follows

	// A read that visits every key holds scanMu, so that at most one such read stands
	// between the sampler and the history lock.
	scanMu sync.Mutex
	// historyMu guards the figures of all keys, and these:
	historyMu sync.RWMutex
	timeline  *timeline.Timeline // as of the last tick that sampled this set
	periods   []time.Duration    // the engine's, by index; 0 for one that is not in use
	minutes   []keptMinute       // oldest first; replaced, never changed in place
	// In Unix seconds: the latest time that the set knows of, that of the last merge, and
	// the latest birth of a released key.
	now, mergedAt, releasedBorn uint32

	keyReads keyReads

	batches atomic.Uint64        // how many polls' batches have changed the set
	renamed atomic.Pointer[Spec] // spec with the present name, if that has changed

	turnedAway        cell.Counter         // the writes that met a full set, with their positive amounts
	refused           [causes]atomic.Int64 // since start, for the other causes
	reported          [causes]atomic.Int64 // how many of those TakeLosses has returned
	evictions, admits atomic.Int64
}

func (b *base) common() *base { return b }

func (b *base) refuse(cause Cause) { b.refused[cause].Add(1) }

var emptyKey = []string{""}

// orEmptyKey lets a call to a set with open labels leave out the key that has none.
func (b *base) orEmptyKey(labels []string) []string {
	if len(labels) == 0 && b.lookups.Verbatim {
		return emptyKey
	}
	return labels
}

func (b *base) has(labels []string) bool { return b.lookups.Find(b.orEmptyKey(labels)) != nil }

// age returns the timeline's age in seconds.
func (b *base) age() uint32 { return seconds(b.timeline.Age()) }

// quietSince returns the lastActive up to which a key recorded nothing in a minute just ended.
func (b *base) quietSince(minute *timeline.View) uint32 {
	return seconds(max(b.timeline.Age()-minute.Elapsed+time.Second, 0))
}

// noteTime tells the next mergePending what time it is.
func (b *base) noteTime(wall time.Time) { b.now = uint32(min(max(wall.Unix(), 1), math.MaxUint32)) }

func seconds(d time.Duration) uint32 { return uint32(min(d.Round(time.Second)/time.Second, 1<<31)) }

// Losses is what a set's bounds have turned away.
type Losses struct {
	Refused [causes]int64 // writes, by Cause
	Evicted int64         // keys
}

// TakeLosses returns the set's losses since the last call. It takes no lock.
func (s *Set) TakeLosses() (l Losses) {
	b := s.base
	for cause := range causes {
		old, now := b.reported[cause].Load(), b.refused[cause].Load()
		if cause == Full {
			now = b.turnedAway.Peek().Times
		}
		if old < now && b.reported[cause].CompareAndSwap(old, now) {
			l.Refused[cause] = now - old
		}
	}
	if b.evictions.Load() != 0 {
		l.Evicted = b.evictions.Swap(0)
	}
	return l
}

// Admits returns how often the set has given a place to a busy key.
func (s *Set) Admits() int64 { return s.base.admits.Load() }
