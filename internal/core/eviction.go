package core

import (
	"cmp"
	"slices"
	"time"
)

// staleAfter is how long, in seconds, a key must be idle before a full set gives it up.
const staleAfter = 3600

// evictIdle evicts a key, unless it is pinned or was written since the last sample.
func (k *keySet[B]) evictIdle(e *entry[B]) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.remove(e, evicted, func(uint32) bool { return !k.ops.pinned(e) })
}

// displace evicts a key to make room: a retired one whose minute has been printed, else
// a stale one, else any retired one. The caller holds tableMu.
func (k *keySet[B]) displace() bool {
	return k.displaceRetired(printed) || k.displaceStale() || k.displaceRetired(printing) || k.displaceRetired(unprinted)
}

func (k *keySet[B]) displaceStale() bool {
	for len(k.stale) > 0 {
		last := len(k.stale) - 1
		e := k.stale[last]
		k.stale[last], k.stale = nil, k.stale[:last]
		if k.remove(e, evicted, func(state uint32) bool {
			return state >= asleep && e.lastActive <= k.staleBefore && !k.ops.pinned(e)
		}) {
			return true
		}
	}
	return false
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
			k.evictIdle(e)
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

// adopt gives restored keys, which no writer has seen, a new declaration. It evicts the
// idlest beyond keep, not counting those that keep a hot place, and returns how many.
// The caller holds the history lock.
func (k *keySet[B]) adopt(spec *Spec, keep int) (evictions int) {
	k.tableMu.Lock()
	for _, e := range k.order {
		if keep == 0 || len(k.hot) > spec.HotKeys {
			delete(k.hot, e)
		}
	}
	if k.count-len(k.hot) > keep {
		idlest := slices.Clone(k.order)
		slices.SortStableFunc(idlest, func(a, b *entry[B]) int { return cmp.Compare(a.lastActive, b.lastActive) })
		for _, e := range idlest {
			if k.count-len(k.hot) > keep && e != k.overflow && k.hot[e] == nil && k.remove(e, evicted, nil) {
				evictions++
			}
		}
	}
	k.spec, k.nextSweep, k.indexes = spec, 0, nil
	// Lookups read these without a lock, so they are written only if they change.
	if k.table.Arity != spec.arity() || k.table.Verbatim != spec.OpenLabels {
		k.table.Arity, k.table.Verbatim = spec.arity(), spec.OpenLabels
	}
	for _, e := range k.order {
		if e.is(retired) && spec.MaxKeys > 0 {
			k.retirements[printed] = append(k.retirements[printed], retirement[B]{e, e.state.Load() / retiredOnce})
		}
	}
	k.tableMu.Unlock()
	k.mergePending()
	k.sweep(true) // or keys that went stale in the downtime would lock out the first new ones
	return evictions
}
