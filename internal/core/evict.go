package core

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/keytext"
)

// staleAfter is how long, in seconds, a key must be idle before a full set
// gives it up.
const staleAfter = 3600

// sweep evicts the keys that have been idle too long, and lists the stale ones.
// It looks at the keys only when one of them can be due or the set is full, and
// for long idle times only once a minute. It runs under the engine's lock.
func (k *keyed[B]) sweep(minute bool) {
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
			if k.remove(e, false) {
				k.bequeath(e)
			}
			continue
		case idle >= staleAt:
			stale = append(stale, e)
		default:
			wait = min(wait, staleAt-idle)
		}
		wait = min(wait, evictAt-idle)
	}
	k.nextSweep = age + wait

	k.mu.Lock()
	k.stale, k.staleBefore = slices.Clone(stale), age-min(age, staleAt)
	k.noteRoom()
	k.mu.Unlock()
	k.settle()
}

// remove takes a living key out of the table. Without force it does so only if
// nothing has been written since the last sample.
func (k *keyed[B]) remove(e *entry[B], force bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	state := e.hold()
	if state == dead || state == awake && !k.kind.close(e, force) {
		e.state.Store(state)
		return false
	}
	k.bury(e)
	k.noteRoom()
	return true
}

// bury ends the hold on an entry whose cell is closed. The caller has the mutex.
func (k *keyed[B]) bury(e *entry[B]) {
	e.state.Store(dead)
	k.table.remove(e)
	k.count--
}

// displace makes room by giving up a stale key. The caller has the mutex but
// not the engine's lock, so the key's figures move at the next settle.
func (k *keyed[B]) displace() bool {
	for len(k.stale) > 0 {
		last := len(k.stale) - 1
		e := k.stale[last]
		k.stale[last], k.stale = nil, k.stale[:last]
		// The sampler writes lastActive only while a key is awake.
		state := e.hold()
		if state == asleep && e.lastActive <= k.staleBefore && (k.pinned == nil || !k.pinned(e)) {
			k.bury(e)
			k.displaced = append(k.displaced, e)
			return true
		}
		e.state.Store(state)
	}
	return false
}

// bequeath moves an evicted key's unprinted figures to the overflow row.
func (k *keyed[B]) bequeath(e *entry[B]) {
	k.evicted++
	if k.overflow != nil {
		line := k.engine.line
		for i := range line.Unprinted().Each() {
			if a := k.kind.sum(e, line, 1<<i); !a.Empty() {
				k.wake(k.overflow)
				k.kind.post(k.overflow, line, 1<<i, a)
			}
		}
		for i, p := range e.periods() {
			if !p.Empty() {
				k.wake(k.overflow)
				k.overflow.period(i).Add(p.Amount)
			}
		}
	}
	k.discard(e)
}

func (k *keyed[B]) discard(e *entry[B]) {
	k.kind.forget(e)
	e.extra, e.listing = nil, gone
	k.dead++
}

// delete removes a key and its figures, which the all-keys total keeps. It runs
// under the engine's lock.
func (k *keyed[B]) delete(e *entry[B]) bool {
	if e == nil || !k.remove(e, true) {
		return false
	}
	if rest := k.kind.take(e, true); k.level == nil {
		k.orphans.Add(rest)
	}
	k.discard(e)
	// Without a sampler nothing else would let go of the dead.
	if k.dead > 1024+len(k.order)/2 {
		k.settle()
	}
	return true
}

// deleteKey is delete by labels.
func (k *keyed[B]) deleteKey(labels []string) bool { return k.delete(k.table.find(labels)) }

// deleteFunc deletes the keys whose printed form matches. It calls match with no
// lock held.
func (k *keyed[B]) deleteFunc(match func(key string) bool) (deleted int) {
	var doomed []*entry[B]
	k.table.each(func(e *entry[B]) {
		if match(e.text()) {
			doomed = append(doomed, e)
		}
	})
	if len(doomed) == 0 {
		return 0
	}
	k.engine.mu.Lock()
	defer k.engine.mu.Unlock()
	for _, e := range doomed {
		if k.delete(e) {
			deleted++
		}
	}
	return deleted
}

// byText finds a key, or the overflow row if it is in use, by its printed form.
func (k *keyed[B]) byText(key string) *entry[B] {
	if key == keytext.Overflow && k.overflow != nil && k.overflow.state.Load() != asleep {
		return k.overflow
	}
	if labels, ok := keytext.Split(key, k.table.arity); ok {
		return k.table.find(labels)
	}
	return nil
}
