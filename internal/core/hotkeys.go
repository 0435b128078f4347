package core

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/heavyhitter"
	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// A full set has HotKeys more places, for keys that are busy.
//
// Each write that overflows votes for its key. While a place is free, the writer whose
// vote brings a key to admitWeight creates it there. While none is, each tick compares the
// candidates with the keys that have places, and marks those that are clearly busier. A
// marked key's next write takes the weakest key's place.
//
// A vote weighs 1, or more for a counter's large amount: 1% of the overflow's sum weighs
// as much as 0.1% of its writes.
const (
	admitWeight = 32
	// To take another's place, a key needs a weight that chance does not explain, at
	// twice the other's best rate of the last minute or two.
	rivalWeight = 128
	rivalFactor = 2

	// The mean amount is first trusted after minWrites, and is taken anew after fullWrites.
	minWrites  = 64
	fullWrites = 1000
)

// candidates is the keys that do not fit, by their hashes.
type candidates struct {
	placeFree atomic.Bool
	perUnit   atomic.Uint64 // a float: the weight of an amount of 1
	votes     heavyhitter.Table

	// tableMu guards the rest.
	knowsMean    bool
	writesBefore int64      // the set's refusals when the mean was last taken anew
	sum          float64    // of the overflow since then, up to the last tick
	total        cell.Delta // the overflow row's since start, at the last tick
	ticks        uint32
	seen         [heavyhitter.Slots]struct{ hash, count, since uint32 } // each slot at the last tick
	weakest      []*hotPlace                                            // one for each marked key, the weakest last
}

// hotPlace is what is known of the key that has one.
type hotPlace struct {
	key   *keytable.Key
	total cell.Delta // the key's since start, at the last tick
	head  float64    // the weight that it was admitted with, until its first tick
	peaks [2]float64 // the most weight in one tick, of this minute and of the last
}

func (p *hotPlace) rate() float64 { return max(p.peaks[0], p.peaks[1], p.head) }

// claim is a vote that may win its key a place.
type claim struct {
	tally  heavyhitter.Tally
	amount int64
}

func newCandidates(spec *Spec) *candidates {
	c := &candidates{knowsMean: spec.Kind != summary.Counter}
	c.perUnit.Store(math.Float64bits(0.1))
	return c
}

func (c *candidates) weightOf(amount int64) float64 {
	return float64(amount) * math.Float64frombits(c.perUnit.Load())
}

func (c *candidates) vote(hash uint32, amount int64) (claim, bool) {
	tally := c.votes.Vote(hash, uint32(min(max(c.weightOf(amount), 1), 1<<20)))
	return claim{tally, amount}, tally.Marked() || tally.Count() >= admitWeight && c.placeFree.Load()
}

// weigh sets the weight of an amount from the overflow's writes and their sum. It
// reports whether votes cast so far weighed about right.
func (c *candidates) weigh(writes int64, sum float64) (sound bool) {
	if writes < minWrites || sum <= 0 {
		return c.knowsMean
	}
	// Among few writes, counting them as more lets a key with a clear lead get in.
	perUnit := float64(max(writes, fullWrites)) / (10 * sum)
	sound = c.knowsMean && perUnit > c.weightOf(1)/2
	c.perUnit.Store(math.Float64bits(perUnit))
	c.knowsMean = true
	return sound
}

// admit returns a place for a claim's key, or nil. The caller holds tableMu.
func (k *keySet[B]) admit(cl *claim) *hotPlace {
	if cl == nil {
		return nil
	}
	c, weight := k.candidates, float64(cl.tally.Count())
	c.votes.Forget(cl.tally.Hash())
	if cl.tally.Marked() {
		for len(k.hot) >= k.spec.HotKeys && len(c.weakest) > 0 {
			if weakest := entryOf[B](c.weakest[len(c.weakest)-1].key); k.hot[weakest] != nil {
				k.remove(weakest, evicted, nil)
			}
			c.weakest = c.weakest[:len(c.weakest)-1]
		}
	} else if k.spec.Kind == summary.Counter {
		// The amounts may have grown since the last tick, and then every vote weighs too much.
		sum := c.sum + float64(k.cells.untaken(k.overflow)) + float64(cl.amount)
		if !c.weigh(k.refused[Full].Load()-c.writesBefore, sum) {
			if weight = c.weightOf(cl.amount); !c.knowsMean || weight < admitWeight {
				return nil
			}
		}
	}
	if len(k.hot) >= k.spec.HotKeys {
		return nil
	}
	k.admits.Add(1)
	return &hotPlace{head: weight}
}

// reviewHotPlaces follows a tick's sample.
func (w *windowed[B]) reviewHotPlaces(minuteEnded bool) {
	w.tableMu.Lock()
	defer w.tableMu.Unlock()
	c := w.candidates
	if c == nil {
		return
	}
	since := func(e *entry[B], before *cell.Delta) cell.Delta {
		total := w.rings(e).Sum(w.timeline, timeline.Total)
		d := cell.Delta{Sum: total.Sum - before.Sum, Times: total.Times - before.Times}
		*before = cell.Delta{Sum: total.Sum, Times: total.Times}
		return d
	}
	for e, p := range w.hot {
		d := since(e, &p.total)
		// A key's head start may have taken many ticks, so it counts in this review only.
		if weight := max(float64(d.Times), c.weightOf(d.Sum)); p.head > 0 && p.peaks[0] == 0 {
			p.head, p.peaks[0] = p.head+weight, max(weight, 1)
		} else {
			p.head, p.peaks[0] = 0, max(p.peaks[0], weight)
		}
		if minuteEnded {
			p.peaks[0], p.peaks[1] = min(p.peaks[0], 1), p.peaks[0]
		}
	}
	c.markRivals(slices.Collect(maps.Values(w.hot)), len(w.hot) < w.spec.HotKeys)

	c.sum += float64(since(w.overflow, &c.total).Sum)
	writes := w.refused[Full].Load() - c.writesBefore
	if c.weigh(writes, c.sum); writes >= fullWrites {
		c.writesBefore, c.sum = c.writesBefore+writes, 0
	}
}

// markRivals marks the candidates that are clearly busier than a key with a place. The
// others that have enough weight to be judged start again from nothing.
func (c *candidates) markRivals(places []*hotPlace, placeFree bool) {
	type rival struct {
		slot int
		hash uint32
		rate float64
	}
	var rivals []rival
	c.ticks++
	for i, tally := range c.votes.All() {
		seen, count := &c.seen[i], tally.Count()
		if seen.hash != tally.Hash() || count < seen.count {
			seen.hash, seen.count, seen.since = tally.Hash(), 0, c.ticks-1
		}
		if count >= rivalWeight && !placeFree {
			rate := float64(count) / float64(c.ticks-seen.since)
			if count-seen.count >= rivalWeight {
				rate = float64(count - seen.count)
			}
			rivals = append(rivals, rival{i, tally.Hash(), rate})
		}
		seen.count = count
	}
	c.weakest = nil
	slices.SortFunc(rivals, func(a, b rival) int { return cmp.Compare(b.rate, a.rate) })
	slices.SortFunc(places, func(a, b *hotPlace) int { return cmp.Compare(a.rate(), b.rate()) })
	for i, r := range rivals {
		if i < len(places) && r.rate > rivalFactor*places[i].rate() {
			c.votes.Mark(r.slot)
			c.weakest = append(c.weakest, places[i])
		} else {
			c.votes.Forget(r.hash)
			c.seen[r.slot].hash = 0
		}
	}
	slices.Reverse(c.weakest)
}

// freeQuietPlaces takes the places of the keys that recorded nothing in a minute. While
// the set has room, a key needs no place.
func (w *windowed[B]) freeQuietPlaces(minute *timeline.View) {
	w.tableMu.Lock()
	defer w.tableMu.Unlock()
	for e := range w.hot {
		if !w.atCap() {
			delete(w.hot, e)
		} else if w.rings(e).Sum(w.timeline, minute.Slots).Empty() {
			w.remove(e, evicted, func(uint32) bool { return true })
		}
	}
	w.noteRoom()
}

func (w *windowed[B]) untaken(e *entry[B]) int64 { return w.peek(e, false).Sum }

func (k *keySet[B]) hotKeys() (keys []string) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	for _, e := range slices.SortedFunc(maps.Keys(k.hot), func(a, b *entry[B]) int {
		return cmp.Or(cmp.Compare(k.hot[b].rate(), k.hot[a].rate()), strings.Compare(a.Text(), b.Text()))
	}) {
		keys = append(keys, e.Text())
	}
	return keys
}
