package core

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// staleAfter is how long, in seconds, a key must be idle before a full set offers its place.
	staleAfter = 3600
	// manyKeys is how many keys make a set evict idle ones by default, if half its cap is more.
	manyKeys = 10_000
)

// idleKeys is the keys whose places are on offer. The set's tableMu guards it.
type idleKeys[B any] struct {
	list   []idleKey[B]  // the one to go first is last
	before uint32        // a key that is stale was last active by then
	bar    atomic.Uint64 // the complement of the bits of that last key's stake, so 0 while there is none
}

type idleKey[B any] struct {
	e     *entry[B]
	stake float64
}

// compareStakes puts the smallest key first and, among equals, the idlest.
func compareStakes[B any](a, b idleKey[B]) int {
	return cmp.Or(cmp.Compare(a.stake, b.stake), cmp.Compare(a.e.lastActive, b.e.lastActive))
}

// withStakes returns every key and folded row with its stake. The caller holds the history lock.
func (k *keySet[B]) withStakes() []idleKey[B] {
	keys, stakeOf := make([]idleKey[B], len(k.order)), k.ops.stakes()
	for i, e := range k.order {
		keys[i] = idleKey[B]{e, stakeOf(e).size}
	}
	return keys
}

// least returns how much a newcomer must bring, or NaN if no key is idle. It takes no lock.
func (l *idleKeys[B]) least() float64 { return math.Float64frombits(^l.bar.Load()) }

func (l *idleKeys[B]) set(list []idleKey[B]) {
	if l.list = list; len(list) == 0 {
		l.list = nil
		l.bar.Store(0)
	} else {
		l.bar.Store(^math.Float64bits(list[len(list)-1].stake))
	}
}

// displaceIdle evicts an idle key with no more at stake than the newcomer. The caller holds tableMu.
func (k *keySet[B]) displaceIdle(n *newcomer[B]) bool {
	for n.size >= k.idle.least() {
		last := len(k.idle.list) - 1
		key := k.idle.list[last]
		k.idle.list[last] = idleKey[B]{}
		k.idle.set(k.idle.list[:last])
		// A counter whose day has printed loses nothing. A gauge would lose its level, even one of 0.
		if !key.e.living() || (key.stake > 0 || k.isGauge) && !n.mayDisplace(n.o.heldByKey(key.e)) {
			continue
		}
		if k.evict(key.e, func(state uint32) bool {
			return k.ops.spare(key.e) || state >= asleep && key.e.lastActive <= k.idle.before && k.ops.atRest(key.e)
		}) {
			return true
		}
	}
	return false
}

// evictAfter returns how many idle seconds end a key now, if any do. By default none do in a
// set that is far from its cap, since a series that ends hides the next rare event from
// Prometheus's increase.
func (k *keySet[B]) evictAfter(keys int) (uint32, bool) {
	many := manyKeys
	if k.spec.MaxKeys > 0 {
		many = min(many, k.spec.MaxKeys/2)
	}
	return max(seconds(k.spec.IdleAfter), 1), k.spec.IdleAfter > 0 && (k.spec.IdleAfter != defaultIdleAfter || keys > many)
}

// sweep evicts the keys that have been idle too long, and offers the places of others. It looks
// at the keys only when one of them can be due or the set is full, and for long idle times
// only once a minute. The caller holds the history lock.
func (k *keySet[B]) sweep(minute bool) {
	spec, age := k.spec, k.age()
	if age < k.nextSweep && !k.full.Load() || !minute && (spec.IdleAfter < 0 || spec.IdleAfter >= 10*time.Minute) {
		return
	}
	keys, _ := k.size()
	evictAt, evicts := k.evictAfter(keys)
	// Weighing idle keys costs more than finding them, so a large set that is half empty spares that.
	offers := spec.MaxKeys > 0 && (keys < 1024 || keys >= spec.MaxKeys/2)
	// A folded row holds the days of keys that have gone, so it stays for a day whatever IdleAfter says.
	foldedFor := seconds(defaultIdleAfter)
	wait, stakeOf := uint32(staleAfter), k.ops.stakes()
	var idle []idleKey[B]
	for _, e := range k.order {
		quiet := age - min(age, e.lastActive)
		switch {
		case e.folded():
			if quiet < foldedFor {
				wait = min(wait, foldedFor-quiet)
			} else if e != &k.other.entry {
				k.evictIdle(e)
			}
			continue
		case evicts && quiet >= evictAt:
			if k.evictIdle(e) {
				continue
			}
		case evicts:
			wait = min(wait, evictAt-quiet)
		}
		if quiet < staleAfter {
			wait = min(wait, staleAfter-quiet)
		}
		if offers && (quiet >= staleAfter && k.ops.atRest(e) || quiet > 0 && k.ops.spare(e)) {
			idle = append(idle, idleKey[B]{e, stakeOf(e).size})
		}
	}
	if evicts {
		wait = min(wait, evictAt)
	}
	k.nextSweep = age + wait
	slices.SortFunc(idle, compareStakes)
	slices.Reverse(idle)

	k.tableMu.Lock()
	k.idle.before = age - min(age, staleAfter)
	k.idle.set(slices.Clone(idle))
	k.freeExtraPlaces()
	k.noteRoom()
	k.tableMu.Unlock()
	k.mergePending()
}

// evictIdle evicts a key, unless it was written since the last sample or holds a running count.
func (k *keySet[B]) evictIdle(e *entry[B]) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	atRest := func(uint32) bool { return k.ops.atRest(e) }
	if !e.folded() {
		return k.evict(e, atRest)
	}
	if !k.remove(e, evicted, atRest) {
		return false
	}
	foldedRowOf(e).expired = true
	k.ops.evicted(e)
	return true
}

// evict is remove for a key whose figures go to its folded row. The caller holds tableMu.
func (k *keySet[B]) evict(e *entry[B], ok func(state uint32) bool) bool {
	if !k.isGauge && k.keepsLabels() {
		k.countedOverflow() // while the table still has the keys that are about to go
	}
	if !k.remove(e, evicted, ok) {
		return false
	}
	k.ops.evicted(e)
	return true
}
