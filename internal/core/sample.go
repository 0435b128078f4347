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

// sampling says what a sample is for.
type sampling struct {
	age    uint32
	tick   bool // the amounts go into the rings; otherwise they wait for the tick
	spread bool // distributions give up their values too
	// minute is set if it has just ended and its rows are wanted. They are made
	// while each key is in the cache.
	minute *timeline.View
}

// sample empties the cells of the awake keys.
func (k *keyed[B]) sample(s sampling) {
	var total cell.Total
	var rows rowList
	total.Add(k.orphans)
	k.orphans, k.idlest = cell.Amount{}, s.age
	for i, e := range k.awake {
		k.warmAt(k.awake, i)
		a := k.kind.take(e, s.spread)
		if a.Sum|a.Times != 0 {
			e.lastActive = s.age
		}
		k.idlest = min(k.idlest, e.lastActive)
		if k.level != nil {
			continue
		}
		total.Add(a)
		if k.enter(e, a, s.tick); s.minute != nil {
			k.addRow(&rows, e, s.minute, false, len(k.awake)-i)
		}
	}
	k.enter(k.all, total.Amount(), s.tick)
	k.minute = rows.rows
}

// warmAt fetches ahead for a loop that has reached list[i]. Sorted keys lie all
// over the heap, and taken one by one each would wait for memory.
func (k *keyed[B]) warmAt(list []*entry[B], i int) {
	if i%warmRun == 0 {
		k.kind.warm(list[i:min(i+warmRun, len(list))], k.engine.line)
	}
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
	k.minute = nil
	line := k.engine.line
	// A key that was active a moment ago is passed over without a look at its history.
	quietSince := seconds(max(line.Age()-minute.Elapsed+time.Second, 0))
	if k.idlest > quietSince {
		return
	}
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
