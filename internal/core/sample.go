package core

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

// Everything in this file runs under the engine's lock.

// settle brings order and awake up to date with the table. It must not run
// between the end of a window and its report: a displaced key would then have
// neither a row nor an unfinished window to move.
func (k *keyed[B]) settle() {
	var woken, created []*entry[B]
	// Moving figures can wake the overflow row, which the next round collects.
	for again := true; again; {
		// Taken together, a displaced key and its successor are never both listed.
		k.mu.Lock()
		displaced, stack := k.displaced, k.woken.Swap(nil)
		k.displaced = nil
		k.mu.Unlock()
		for _, e := range displaced {
			k.bequeath(e)
		}
		for e := stack; e != nil; e, e.next = e.next, nil {
			woken = append(woken, e)
		}
		again = len(displaced) > 0
	}
	if k.dead > 0 {
		k.dead = 0
		k.order, k.awake, woken = living(k.order), living(k.awake), living(woken)
	}
	if len(woken) == 0 {
		return
	}
	sortEntries(woken)
	for _, e := range woken {
		if e.listing == unlisted {
			e.listing, e.lastActive = listed, k.age()
			created = append(created, e)
		}
	}
	k.order, k.awake = merged(k.order, created), merged(k.awake, woken)
}

func sortEntries[B any](list []*entry[B]) { slices.SortFunc(list, compareEntries) }

// living returns a new list without the entries that are gone.
func living[B any](list []*entry[B]) []*entry[B] {
	return slices.Clone(slices.DeleteFunc(slices.Clone(list), func(e *entry[B]) bool { return e.listing == gone }))
}

// merged returns a sorted list of both, and changes neither. Its comparisons
// follow the number of additions, not the length of the list.
func merged[B any](list, additions []*entry[B]) []*entry[B] {
	if len(additions) == 0 {
		return list
	}
	out := make([]*entry[B], 0, len(list)+len(additions))
	for _, e := range additions {
		reach := 1
		for reach < len(list) && compareEntries(list[reach], e) < 0 {
			reach *= 2
		}
		i, _ := slices.BinarySearchFunc(list[:min(reach, len(list))], e, compareEntries)
		out, list = append(append(out, list[:i]...), e), list[i:]
	}
	return append(out, list...)
}

// age returns the timeline's age in seconds.
func (k *keyed[B]) age() uint32 { return seconds(k.engine.line.Age()) }

func seconds(d time.Duration) uint32 { return uint32(min(d.Round(time.Second)/time.Second, 1<<31)) }

// sample empties the cells of the awake keys. At a tick the amounts go into the
// rings; otherwise they wait for it. Spread takes distributions' values too.
func (k *keyed[B]) sample(age uint32, tick, spread bool) {
	var total cell.Total
	total.Add(k.orphans)
	k.orphans = cell.Amount{}
	for _, e := range k.awake {
		a := k.kind.take(e, spread)
		if a.Sum|a.Times != 0 {
			e.lastActive = age
		}
		if k.level == nil {
			total.Add(a)
			k.enter(e, a, tick)
		}
	}
	k.enter(k.all, total.Amount(), tick)
}

// enter adds a sample to a key's periods and rings.
func (k *keyed[B]) enter(e *entry[B], a cell.Amount, tick bool) {
	engine := k.engine
	if !a.Empty() {
		for i := range engine.periods {
			e.period(i).Add(a)
		}
		if !tick {
			e.more().pending.Add(a)
		}
	}
	if !tick {
		return
	}
	if x := e.extra; x != nil {
		x.pending.Add(a)
		a, x.pending = x.pending, cell.Amount{}
	}
	if !a.Empty() {
		k.kind.post(e, engine.line, engine.line.Heads()|timeline.Total, a)
	}
}

// rest puts to sleep the keys that the finished minute and the short periods
// have nothing more to say about.
func (k *keyed[B]) rest(minute *timeline.View) {
	line := k.engine.line
	// A key that was active a moment ago is passed over without a look at its history.
	quietSince := seconds(max(line.Age()-minute.Elapsed+time.Second, 0))
	before := len(k.awake)
	k.awake = slices.DeleteFunc(k.awake, func(e *entry[B]) bool {
		if e.lastActive > quietSince || e == k.overflow || k.inShortPeriod(e) || !k.kind.sum(e, line, minute.Slots).Empty() {
			return false
		}
		state := e.hold()
		if k.kind.close(e, false) {
			state = asleep
		}
		e.state.Store(state)
		return state == asleep
	})
	if len(k.awake) < before/2 {
		k.awake = slices.Clone(k.awake)
	}
}
