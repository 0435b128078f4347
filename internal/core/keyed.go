package core

import (
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/timeline"
)

// kind is what differs between counters, distributions and gauges, off the hot
// path. The first four methods are the cell's. The rest touch history and need
// the engine's lock.
type kind[B any] interface {
	take(e *entry[B], spread bool) cell.Amount
	peek(e *entry[B], spread bool) cell.Amount
	close(e *entry[B], force bool) bool
	open(e *entry[B])

	// warm starts to fetch the memory of a run of keys, so that their cache
	// misses overlap. Its result only keeps the loads from being optimised away.
	warm(run []*entry[B], t *timeline.Timeline) int64
	// post adds an amount to each of the slots.
	post(e *entry[B], t *timeline.Timeline, slots timeline.Mask, a cell.Amount)
	// sum adds up the slots.
	sum(e *entry[B], t *timeline.Timeline, slots timeline.Mask) cell.Amount
	// dump unpacks the slots that hold something, and returns them.
	dump(e *entry[B], t *timeline.Timeline, slots *ringSlots) timeline.Mask
	// fill replaces the history with the slots in mask.
	fill(e *entry[B], t *timeline.Timeline, mask timeline.Mask, slots *ringSlots)
	// forget frees the history, since handles and reports may keep the entry.
	forget(e *entry[B])
}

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

// keyed is the set of one kind.
type keyed[B any] struct {
	table  table[B]
	engine *Engine
	spec   *Spec
	kind   kind[B]
	// level and pinned are set for gauges only. A pinned key is not given up to
	// make room.
	level  func(*entry[B]) (l cell.Level, written bool)
	pinned func(*entry[B]) bool

	overflow *entry[B] // nil for gauges; never in the table, never asleep again once used
	full     atomic.Bool

	_       [128]byte                // writers of new and sleeping keys dirty what follows
	woken   atomic.Pointer[entry[B]] // new and woken keys, not yet in awake
	refused [causes]atomic.Int64

	mu          sync.Mutex // guards changes to the table, and these:
	count       int
	stale       []*entry[B] // last active at or before staleBefore, when listed
	staleBefore uint32
	displaced   []*entry[B] // given up for new keys, their figures not yet moved

	// The engine's lock guards the rest.
	order     []*entry[B] // every key, sorted; replaced, never changed in place
	awake     []*entry[B] // sorted
	dead      int         // removed keys that order and awake still hold
	all       *entry[B]   // the all-keys total
	orphans   cell.Amount // what deleted keys had not yet given to all
	idlest    uint32      // the least lastActive in awake, as of the latest sample
	minute    []Row       // of the minute being published
	nextSweep uint32
	evicted   int64
}

func newKeyed[B any](set *Set, kind kind[B]) *keyed[B] {
	k := &keyed[B]{engine: set.engine, spec: &set.spec, kind: kind, all: new(entry[B])}
	k.table.hasher, k.table.arity = newHasher(), len(set.spec.Labels)
	if set.spec.Kind != Gauge {
		k.overflow = &entry[B]{key: keytext.Overflow}
		kind.close(k.overflow, true)
		k.overflow.state.Store(asleep)
	}
	return k
}

// obtain returns the entry that a write to labels should try next: the key's
// own, or the overflow row. For a gauge that does not fit it returns nil.
func (k *keyed[B]) obtain(labels []string) *entry[B] {
	e, cause := k.own(labels)
	if e != nil {
		return e
	}
	k.refused[cause].Add(1)
	if k.overflow != nil {
		k.wake(k.overflow)
	}
	return k.overflow
}

// own returns the key's entry, which it wakes or creates, or else why not.
func (k *keyed[B]) own(labels []string) (*entry[B], Cause) {
	if len(labels) != k.table.arity {
		return nil, WrongLabels
	}
	if keySize(labels) > maxKeyBytes {
		return nil, LongKey
	}
	// Reading full first means that a key inserted before it was set is found.
	full := k.full.Load()
	if e := k.table.find(labels); e != nil && k.wake(e) {
		return e, 0
	}
	if full {
		return nil, Full
	}
	return k.create(newEntry[B](labels, k.table.hasher.sum(labels)), labels), Full
}

func keySize(labels []string) int {
	size := len(labels) - 1
	for _, label := range labels {
		size += len(label)
	}
	return size
}

// create inserts e, unless another writer was first or there is no room.
func (k *keyed[B]) create(e *entry[B], labels []string) *entry[B] {
	k.mu.Lock()
	defer k.mu.Unlock()
	if first := k.table.find(labels); first != nil {
		return first
	}
	defer k.noteRoom()
	if k.atCap() && !k.displace() {
		return nil
	}
	k.push(e)
	k.table.insert(e)
	k.count++
	return e
}

func (k *keyed[B]) atCap() bool { return k.spec.MaxKeys > 0 && k.count >= k.spec.MaxKeys }

// noteRoom lets writers of a full set skip the mutex, which the caller holds.
func (k *keyed[B]) noteRoom() {
	if full := k.atCap() && len(k.stale) == 0; full != k.full.Load() {
		k.full.Store(full)
	}
}

// wake reopens a sleeping entry. It returns false for a dead one.
func (k *keyed[B]) wake(e *entry[B]) bool {
	if e.state.Load() == awake {
		return true
	}
	state := e.hold()
	if state == asleep {
		// The sampler must be able to find the entry before a write can finish.
		k.push(e)
		k.kind.open(e)
		state = awake
	}
	e.state.Store(state)
	return state == awake
}

func (k *keyed[B]) push(e *entry[B]) {
	for {
		e.next = k.woken.Load()
		if k.woken.CompareAndSwap(e.next, e) {
			return
		}
	}
}
