package core

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/keytable"
)

// The life of a key. Only this file changes a key's state or the lists of keys.
//
//	from           to        by            when
//	               awake     create        a write finds no key, and there is room
//	awake          asleep    sleepIdle     a minute has passed without a write
//	asleep         awake     wake          a write finds the cell closed
//	awake, asleep  evicted   sweep         it has been idle for IdleAfter
//	asleep         evicted   displace      it has been idle for an hour, and a new key needs its place
//	awake, asleep  deleted   delete        the host says so
//	evicted,
//	deleted        released  mergePending  its figures have been moved or discarded
//
// A key's cell is open exactly while it is awake, and a write to a closed cell counts
// nothing. That writer comes to resolve, which wakes a sleeping key or creates a
// successor to a removed one, and writes again. So a write that races an eviction
// is either in the old cell, and then the key is not idle and stays, or in a new one.
//
// A change of state is made with the state locked. Removing a key takes it out of the
// table at once, but its figures belong to the history lock, which writers never
// take. So it waits on a list, still sampled and reported, for mergePending.
const (
	awake = iota
	asleep
	evicted
	deleted
	released

	stateLocked = 1 << 31
)

// staleAfter is how long, in seconds, a key must be idle before a full set gives it up.
const staleAfter = 3600

// keyOps is what the life of a key needs from its kind of set.
type keyOps[B any] interface {
	open(e *entry[B])
	// close closes an open cell if nothing was written since the last sample, or
	// regardless with force.
	close(e *entry[B], force bool) bool
	// pinned reports whether a key must not be given up to make room.
	pinned(e *entry[B]) bool
	// release moves or discards a removed key's figures and frees them, since handles
	// may keep the entry. The history lock is held.
	release(e *entry[B], wasEvicted bool)
}

// keySet is the keys of one set.
type keySet[B any] struct {
	table keytable.Table
	ops   keyOps[B]
	// overflow takes the writes that no key can. It is nil for gauges. It is never in
	// the table, and sleeps only until its first use.
	overflow *entry[B]
	full     atomic.Bool // no key can be created; lets writers skip tableMu

	_ [128]byte // what follows is written often, and must not slow lookups
	base
	woken atomic.Pointer[entry[B]] // a stack of new and woken keys, not yet in sampled

	tableMu     sync.Mutex // guards changes to the table, and these:
	count       int
	stale       []*entry[B] // last active at or before staleBefore, when listed
	staleBefore uint32
	removed     []*entry[B] // evicted or deleted, and not yet released

	// The history lock guards the rest.
	order     []*entry[B] // every key, sorted; replaced, never changed in place
	sampled   []*entry[B] // the keys that are not asleep, sorted
	nextSweep uint32
}

// lockState waits for the right to change the state, and returns the state. The
// caller unlocks it by storing one.
func (e *entry[B]) lockState() uint32 {
	for {
		if state := e.state.Load(); state&stateLocked == 0 && e.state.CompareAndSwap(state, state|stateLocked) {
			return state
		}
		runtime.Gosched()
	}
}

func (e *entry[B]) is(state uint32) bool { return e.state.Load()&^stateLocked == state }

func (e *entry[B]) living() bool { return e.state.Load()&^stateLocked < evicted }

func (k *keySet[B]) find(labels []string) *entry[B] { return entryOf[B](k.table.Find(labels)) }

// write is every writer's retry loop. It offers the entry for labels to try until one
// accepts, and returns that entry. For a gauge that does not fit it returns nil.
func (k *keySet[B]) write(labels []string, try func(*entry[B]) bool) *entry[B] {
	for {
		if e := k.resolve(labels); e == nil || try(e) {
			return e
		}
	}
}

// resolve returns the key's own entry or else the overflow row, and counts the latter.
func (k *keySet[B]) resolve(labels []string) *entry[B] {
	e, cause := k.getOrCreate(labels)
	if e != nil {
		return e
	}
	k.refuse(cause)
	if k.overflow != nil {
		k.wake(k.overflow)
	}
	return k.overflow
}

// getOrCreate returns the key's entry, which it wakes or creates, or else why not.
func (k *keySet[B]) getOrCreate(labels []string) (*entry[B], Cause) {
	if len(labels) != k.table.Arity {
		return nil, WrongLabels
	}
	if !keytable.Fits(labels) {
		return nil, LongKey
	}
	// The writer that fills the set may be creating this very key. It inserts the key
	// before it sets full, so full must be read before the table.
	full := k.full.Load()
	if e := k.find(labels); e != nil && k.wake(e) {
		return e, 0
	}
	if full {
		return nil, Full
	}
	return k.create(labels), Full
}

// create inserts a key, unless another writer was first or there is no room.
func (k *keySet[B]) create(labels []string) *entry[B] {
	e := new(entry[B])
	k.table.Fill(&e.Key, labels)
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	if first := k.find(labels); first != nil {
		return first
	}
	defer k.noteRoom()
	if k.atCap() && !k.displace() {
		return nil
	}
	k.push(e)
	k.table.Insert(&e.Key)
	k.count++
	return e
}

// initAsleep makes an entry that no writer has seen a sleeping one.
func (k *keySet[B]) initAsleep(e *entry[B]) {
	k.ops.close(e, true)
	e.state.Store(asleep)
}

// addRestored adds a key from the history file, which sorts after all the others.
func (k *keySet[B]) addRestored(e *entry[B], lastActive uint32) {
	k.initAsleep(e)
	e.listed, e.lastActive = true, lastActive
	k.table.Insert(&e.Key)
	k.order = append(k.order, e)
	k.count++
}

func (k *keySet[B]) atCap() bool { return k.spec.MaxKeys > 0 && k.count >= k.spec.MaxKeys }

// noteRoom brings full up to date. The caller holds tableMu.
func (k *keySet[B]) noteRoom() {
	if full := k.atCap() && len(k.stale) == 0; full != k.full.Load() {
		k.full.Store(full)
	}
}

// wake reopens a sleeping entry. It returns false for a removed one.
func (k *keySet[B]) wake(e *entry[B]) bool {
	if e.state.Load() == awake {
		return true
	}
	state := e.lockState()
	if state == asleep {
		// Other writers can finish a write as soon as the cell is open, and the next
		// sample must find that write. So the entry goes on the stack first.
		k.push(e)
		k.ops.open(e)
		state = awake
	}
	e.state.Store(state)
	return state == awake
}

func (k *keySet[B]) push(e *entry[B]) {
	for {
		e.next = k.woken.Load()
		if k.woken.CompareAndSwap(e.next, e) {
			return
		}
	}
}

// sleepIdle closes the cell of each sampled key that idle picks. Ticks skip the
// key until its next write. The caller holds the history lock.
func (k *keySet[B]) sleepIdle(idle func(*entry[B]) bool) {
	before := len(k.sampled)
	k.sampled = slices.DeleteFunc(k.sampled, func(e *entry[B]) bool {
		if e == k.overflow || !idle(e) {
			return false
		}
		state := e.lockState()
		if state == awake && k.ops.close(e, false) {
			state = asleep
		}
		e.state.Store(state)
		return state == asleep
	})
	if len(k.sampled) < before/2 {
		k.sampled = slices.Clone(k.sampled)
	}
}

// remove makes a key evicted or deleted if ok, which sees its state, agrees. An
// eviction also needs a cell without new writes. The caller holds tableMu.
func (k *keySet[B]) remove(e *entry[B], to uint32, ok func(state uint32) bool) bool {
	state := e.lockState()
	if state >= evicted || ok != nil && !ok(state) || state == awake && !k.ops.close(e, to == deleted) {
		e.state.Store(state)
		return false
	}
	e.state.Store(to)
	k.table.Remove(&e.Key)
	k.count--
	k.removed = append(k.removed, e)
	k.noteRoom()
	return true
}

func (k *keySet[B]) evict(e *entry[B]) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.remove(e, evicted, nil)
}

// displace makes room by evicting a stale key. The caller holds tableMu.
func (k *keySet[B]) displace() bool {
	for len(k.stale) > 0 {
		last := len(k.stale) - 1
		e := k.stale[last]
		k.stale[last], k.stale = nil, k.stale[:last]
		if k.remove(e, evicted, func(state uint32) bool {
			return state == asleep && e.lastActive <= k.staleBefore && !k.ops.pinned(e)
		}) {
			return true
		}
	}
	return false
}

// delete removes the key with these labels, and reports whether there was one.
func (k *keySet[B]) delete(labels []string) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	e := k.find(labels)
	return e != nil && k.remove(e, deleted, nil)
}

// deleteFunc deletes the keys whose printed form matches. It calls match with no lock held.
func (k *keySet[B]) deleteFunc(match func(key string) bool) (n int) {
	var matched []*entry[B]
	k.table.Each(func(key *keytable.Key) {
		if match(key.Text()) {
			matched = append(matched, entryOf[B](key))
		}
	})
	for _, e := range matched {
		k.tableMu.Lock()
		if k.remove(e, deleted, nil) {
			n++
		}
		k.tableMu.Unlock()
	}
	return n
}

// size returns the number of keys, and of removed ones that wait to be released.
func (k *keySet[B]) size() (keys, removed int) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.count, len(k.removed)
}

// mergePending releases the removed keys, and adds the new and woken ones to the
// sorted lists. The caller holds the history lock.
//
// Releasing an evicted key moves only its open windows to the overflow row. So this
// must not run between the end of a window and its report, or that window would lose
// the key's counts. Set.step does both under one hold of the lock.
func (k *keySet[B]) mergePending() {
	var woken, created []*entry[B]
	var anyReleased bool
	// Releasing can wake the overflow row, which a further round collects.
	for again := true; again; {
		// Both are taken at one instant, so a key and its successor are never both listed.
		k.tableMu.Lock()
		removed, stack := k.removed, k.woken.Swap(nil)
		k.removed = nil
		k.tableMu.Unlock()
		for e := stack; e != nil; e, e.next = e.next, nil {
			woken = append(woken, e)
		}
		for _, e := range removed {
			wasEvicted := e.lockState() == evicted
			if e.state.Store(released); wasEvicted {
				k.evictions.Add(1)
			}
			k.ops.release(e, wasEvicted)
		}
		again = len(removed) > 0
		anyReleased = anyReleased || again
	}
	if anyReleased {
		gone := func(e *entry[B]) bool { return e.is(released) }
		k.order, k.sampled, woken = without(k.order, gone), without(k.sampled, gone), slices.DeleteFunc(woken, gone)
	}
	slices.SortFunc(woken, compareEntries)
	for _, e := range woken {
		if !e.listed {
			e.listed, e.lastActive = true, k.age()
			created = append(created, e)
		}
	}
	k.order, k.sampled = merged(k.order, created), merged(k.sampled, woken)
}

// sweep evicts the keys that have been idle too long, and lists the stale ones.
// It looks at the keys only when one of them can be due or the set is full, and
// for long idle times only once a minute. The caller holds the history lock.
func (k *keySet[B]) sweep(minute bool) {
	spec, age := k.spec, k.age()
	if age < k.nextSweep && !k.full.Load() || !minute && (spec.IdleAfter < 0 || spec.IdleAfter >= 10*time.Minute) {
		return
	}
	const never = 1 << 31
	evictAt, staleAt := uint32(never), uint32(never)
	if spec.IdleAfter > 0 {
		evictAt = max(seconds(spec.IdleAfter), 1)
	}
	if spec.MaxKeys > 0 {
		staleAt = staleAfter
	}
	wait := min(evictAt, staleAt)
	var stale []*entry[B]
	for _, e := range k.order {
		idle := age - min(age, e.lastActive)
		switch {
		case e == k.overflow:
			continue
		case idle >= evictAt:
			k.evict(e)
			continue
		case idle >= staleAt:
			stale = append(stale, e)
		default:
			wait = min(wait, staleAt-idle)
		}
		wait = min(wait, evictAt-idle)
	}
	k.nextSweep = age + wait

	k.tableMu.Lock()
	k.stale, k.staleBefore = slices.Clone(stale), age-min(age, staleAt)
	k.noteRoom()
	k.tableMu.Unlock()
	k.mergePending()
}

// adopt gives restored keys, which no writer has seen, a new declaration, and
// evicts the idlest beyond keep. The caller holds the history lock.
func (k *keySet[B]) adopt(spec *Spec, keep int) {
	if count, _ := k.size(); keep < count {
		idlest := slices.Clone(k.order)
		slices.SortStableFunc(idlest, func(a, b *entry[B]) int { return cmp.Compare(a.lastActive, b.lastActive) })
		for _, e := range idlest {
			if count > keep && e != k.overflow && k.evict(e) {
				count--
			}
		}
		k.mergePending()
	}
	k.tableMu.Lock()
	k.spec, k.table.Arity, k.nextSweep = spec, len(spec.Labels), 0
	k.tableMu.Unlock()
	k.sweep(true) // or keys that went stale in the downtime would lock out the first new ones
}
