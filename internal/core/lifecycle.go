package core

import (
	"runtime"
	"slices"

	"github.com/statroll/statroll/internal/keytable"
)

// The life of a key. Only this file changes a key's state, or the table and the sorted lists
// of keys. eviction.go, places.go and fold.go choose the keys to remove.
//
//	awake     its cell is open, and ticks sample it
//	asleep    its cell is closed, and ticks skip it
//	retiring  its cell is closed and its place on offer, but ticks still sample it
//	retired   the same, and ticks skip it
//
//	from              to        by            when
//	                  awake     create        a write finds no key, and there is room or it wins a place
//	awake             asleep    sleepIdle     a minute has passed without a write
//	retiring          retired   sleepIdle
//	awake             retiring  retire        the host says so
//	asleep            retired   retire
//	any of the four   awake     wake          a write finds the cell closed
//	any of the four   evicted   remove        it has been idle for IdleAfter, or a newcomer takes its place
//	any of the four   deleted   remove        the host says so
//	evicted, deleted  released  mergePending  its figures have been moved or discarded
//
// A write to a closed cell counts nothing. That writer comes to write, which wakes
// the key or creates a successor to a removed one, and writes again. So a write that races
// an eviction is in a new cell, or else in the old one. In that case a key that was
// evicted for being idle stays after all, and any other takes the write to its folded row.
// A folded row is awake until it is evicted.
//
// A change of state is made with the state locked. Removing a key takes it out of the
// table at once, but its figures belong to the history lock, which writers never
// take. So it waits on a list, still sampled and reported, for mergePending.
const (
	awake = iota
	retiring
	asleep
	retired
	evicted
	deleted
	released

	// Above its state, a key's state word has the lock, whether it is a folded row, and how often the key has been retired.
	stateMask   = 7
	stateLocked = 8
	stateFolded = 16
	retiredOnce = 32
)

func isRetired(state uint32) bool { return state == retiring || state == retired }

// lockState waits for the right to change the state, and returns the state.
func (e *entry[B]) lockState() uint32 {
	for {
		if word := e.state.Load(); word&stateLocked == 0 && e.state.CompareAndSwap(word, word|stateLocked) {
			return word & stateMask
		}
		runtime.Gosched()
	}
}

func (e *entry[B]) unlockState(state uint32) {
	e.state.Store(e.state.Load()&^(stateMask|stateLocked) | state)
}

func (e *entry[B]) is(state uint32) bool { return e.state.Load()&stateMask == state }

func (e *entry[B]) living() bool { return e.state.Load()&stateMask < evicted }

func (e *entry[B]) folded() bool { return e.state.Load()&stateFolded != 0 }

// initFolded makes an entry that no writer has seen a folded row.
func (e *entry[B]) initFolded(text string, hash uint32) {
	e.Key = keytable.Printed(text, hash)
	e.state.Store(stateFolded)
}

// create inserts a key, unless another writer was first or there is no place for it.
func (k *keySet[B]) create(labels []string, c claim) *entry[B] {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	if first := entryOf[B](k.table.FindHashed(c.hash, labels)); first != nil {
		return first
	}
	defer k.noteRoom()
	var p place
	if k.atCap() {
		var found bool
		if p, found = k.findPlace(labels, c); !found {
			return nil
		}
	}
	e := new(entry[B])
	k.table.FillHashed(&e.Key, c.hash, labels)
	k.push(e)
	k.link(e, p)
	return e
}

// link puts a key in the table. The caller holds tableMu.
func (k *keySet[B]) link(e *entry[B], p place) {
	k.ops.linking(e)
	k.table.Insert(&e.Key)
	if k.count++; p != (place{}) {
		k.setPlace(e, p)
	}
	for _, index := range k.indexes {
		index.add(e)
	}
	if o := k.overflow.Load(); o != nil && o.counted {
		o.labels.countPlace(&e.Key, 1)
	}
}

// unlink takes a key or a folded row out of its table. The caller holds tableMu.
func (k *keySet[B]) unlink(e *entry[B]) {
	o := k.overflow.Load()
	if e.folded() {
		o.removeRow(foldedRowOf(e))
		return
	}
	k.table.Remove(&e.Key)
	k.count--
	k.setPlace(e, place{})
	for _, index := range k.indexes {
		index.remove(e)
	}
	if o != nil && o.counted {
		o.labels.countPlace(&e.Key, -1)
	}
	k.noteRoom()
}

// initAsleep makes an entry that no writer has seen a sleeping one.
func (k *keySet[B]) initAsleep(e *entry[B]) {
	k.ops.close(e, true)
	e.unlockState(asleep)
}

// addRestored adds a key from the history file. The caller sorts the set's order afterwards.
func (k *keySet[B]) addRestored(e *entry[B], lastActive uint32, p place, wasRetired bool) {
	k.initAsleep(e)
	e.born, e.lastActive = k.now, lastActive
	if k.order = append(k.order, e); e.folded() {
		k.wake(e)
		return
	}
	if k.link(e, p); wasRetired {
		k.retire(e)
	}
}

// wake reopens a sleeping or retired entry. It returns false for a removed one.
func (k *keySet[B]) wake(e *entry[B]) bool {
	if e.state.Load()&(stateMask|stateLocked) == awake {
		return true
	}
	state := e.lockState()
	if state == asleep || state == retired {
		// Other writers can finish a write as soon as the cell is open, and the next
		// sample must find that write. So the entry goes on the stack first.
		k.push(e)
	}
	if state != awake && state < evicted {
		k.ops.open(e)
		state = awake
	}
	e.unlockState(state)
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
		if e.folded() || !idle(e) {
			return false
		}
		state := e.lockState()
		sleeps := state < asleep && k.ops.close(e, false)
		if sleeps && state == awake {
			state = asleep
		} else if sleeps {
			state = retired
		}
		e.unlockState(state)
		return sleeps
	})
	if len(k.sampled) < before/2 {
		k.sampled = slices.Clone(k.sampled)
	}
}

// retire offers a key's place to the next new key that finds the set full. Closing
// the cell is what lets a write take that back. The caller holds tableMu.
func (k *keySet[B]) retire(e *entry[B]) bool {
	state, list := e.lockState(), printed
	switch state {
	case awake:
		k.ops.close(e, true)
		if state = retiring; !k.ops.quietThisMinute(e) {
			list = unprinted
		}
	case asleep:
		state = retired
	default:
		e.unlockState(state)
		return state < evicted
	}
	count := e.state.Add(retiredOnce) / retiredOnce
	e.unlockState(state)
	k.listRetirement(list, e, count)
	return true
}

// remove makes a key evicted, or ends it for the host. If ok is not nil, it must agree with the key's
// state, and the cell must have no new writes that matter. The caller holds tableMu.
func (k *keySet[B]) remove(e *entry[B], to uint32, ok func(state uint32) bool) bool {
	state := e.lockState()
	if state >= evicted || ok != nil && !ok(state) || state < asleep && !k.closeToRemove(e, ok == nil || state == retiring) {
		e.unlockState(state)
		return false
	}
	if to == deleted {
		k.ops.deleting(e)
	}
	e.unlockState(to)
	k.unlink(e)
	k.removed = append(k.removed, e)
	return true
}

// closeToRemove closes the cell of a key whose state is locked, unless a write has given it a reason to stay.
func (k *keySet[B]) closeToRemove(e *entry[B], force bool) bool {
	if force || !k.ops.spare(e) {
		return k.ops.close(e, force)
	}
	if k.ops.close(e, true); k.ops.spare(e) {
		return true
	}
	k.ops.open(e)
	return false
}

// end deletes or retires a key, and reports whether it was in the table. The caller holds tableMu.
func (k *keySet[B]) end(e *entry[B], how Ending) bool {
	if how == Retire && !k.isGauge {
		return k.retire(e)
	}
	// A level has nothing to add up, so nothing is gained by keeping a gauge's key.
	if how == Retire {
		k.ops.retiring(e)
	}
	return k.remove(e, deleted, nil)
}

// mergePending releases the removed keys, and adds the new and woken ones to the
// sorted lists. The caller holds the history lock.
func (k *keySet[B]) mergePending() {
	var woken []*entry[B]
	var anyReleased bool
	// Releasing can bring folded rows into use, which a further round collects.
	listed := map[*entry[B]]bool{}
	for again := true; again; {
		// Both are taken at one instant, so a key and its successor are never both listed.
		k.tableMu.Lock()
		removed, stack := k.removed, k.woken.Swap(nil)
		k.removed = nil
		k.tableMu.Unlock()
		size := 0
		for e := stack; e != nil; e = e.next {
			size++
		}
		woken = slices.Grow(woken, size) // growing by steps would leave four times as much garbage
		for e := stack; e != nil; e, e.next = e.next, nil {
			if woken = append(woken, e); e.folded() {
				listed[e] = true
			}
		}
		again = false
		if len(removed) > 0 {
			anyReleased = true
			k.keyReads.exclusively(func() {}) // a read may have found one of them before it left the table
			again = slices.ContainsFunc(k.ops.release(removed), func(row *entry[B]) bool { return row.born == 0 && !listed[row] })
		}
		for _, e := range removed {
			if e.lockState() == evicted && !e.folded() {
				k.evictions.Add(1)
			}
			e.unlockState(released)
			k.releasedBorn = max(k.releasedBorn, e.born)
		}
	}
	if anyReleased {
		gone := func(e *entry[B]) bool { return e.is(released) }
		k.order, k.sampled, woken = without(k.order, gone), without(k.sampled, gone), slices.DeleteFunc(woken, gone)
	}
	sortEntries(woken)
	// A new key was made after the last merge. It may succeed one that was born in that
	// same second, and must then seem younger.
	born := max(k.mergedAt, min(k.releasedBorn+1, k.now))
	k.mergedAt = k.now
	created := make([]*entry[B], 0, len(woken))
	k.changeInRuns(woken, func(run []*entry[B]) {
		for _, e := range run {
			if e.born == 0 {
				e.born, e.lastActive = born, k.age()
				created = append(created, e)
			}
		}
	}, nil)
	k.order, k.sampled = merged(k.order, created), merged(k.sampled, woken)
}
