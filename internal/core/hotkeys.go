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
// A vote weighs 1 or, if that is more, a counter's amount over the overflow's mean amount.
const (
	admitWeight = 32
	// To take another's place, a key needs this weight, at this many times the other's rate.
	rivalWeight = 64
	rivalFactor = 2
	// The mean amount is trusted after this many writes. At each tick, all before it count as that many.
	meanWrites = 64
)

// candidates is the keys that do not fit, by their hashes.
type candidates struct {
	votes        heavyhitter.Table
	placeFree    atomic.Bool
	perUnit      atomic.Uint64 // a float: the weight of an amount of 1
	writes       *atomic.Int64 // that have overflowed since start
	writesBefore atomic.Int64  // those that no longer count towards the mean

	// tableMu guards the rest.
	sum     float64    // of the writes that count, less those in the overflow row's cell
	total   cell.Delta // the overflow row's since start, at the last tick
	ticks   uint32
	seen    map[uint32]sighting // the candidates of some weight, at the last tick
	weakest []*hotPlace         // one for each marked key, the weakest last
	ousted  [2]map[uint32]bool  // the keys that lost their places to others, this minute and last
}

type sighting struct{ count, since uint32 }

// hotPlace is what is known of the key that has one.
type hotPlace struct {
	key   *keytable.Key
	total cell.Delta    // the key's since start, at the last tick
	last  cell.Delta    // in that tick
	peaks [2]cell.Delta // the most in one tick, of this minute and of the last
	// head is the weight that the key had won in its first tick before it was admitted.
	head float64
	// A key that is back soon after it lost its place writes in bursts. If a quiet tick
	// counted against it, it would take turns with its equals.
	inBursts bool
}

// claim is a vote that may win its key a place.
type claim struct {
	tally  heavyhitter.Tally
	amount int64
}

func newCandidates(writes *atomic.Int64) *candidates {
	c := &candidates{writes: writes}
	c.perUnit.Store(math.Float64bits(1))
	return c
}

func (c *candidates) weightOf(amount int64) float64 {
	return float64(amount) * math.Float64frombits(c.perUnit.Load())
}

func (c *candidates) rateOf(d cell.Delta) float64 { return max(float64(d.Times), c.weightOf(d.Sum)) }

func (c *candidates) peakRate(p *hotPlace) float64 {
	return max(c.rateOf(p.peaks[0]), c.rateOf(p.peaks[1]), c.rateOf(p.last)+p.head)
}

func (c *candidates) presentRate(p *hotPlace) float64 {
	if p.inBursts {
		return c.peakRate(p)
	}
	return c.rateOf(p.last) + p.head
}

func (c *candidates) vote(hash uint32, amount int64) (claim, bool) {
	weight := uint32(min(max(c.weightOf(amount), 1), heavyhitter.MaxWeight))
	cl := claim{c.votes.Vote(hash, weight), amount}
	if cl.tally.Marked() || cl.tally.Count() < admitWeight || !c.placeFree.Load() {
		return cl, cl.tally.Marked()
	}
	// A free place needs half of what is promised one: of 0.1% of the writes, or 1% of the sum.
	return cl, 2000*int64(cl.tally.Count()) >= int64(min(weight, 10))*(c.writes.Load()-c.writesBefore.Load())
}

// weigh takes the mean amount anew, and reports whether votes so far weighed about right.
func (c *candidates) weigh(untaken float64) (sound bool) {
	writes, sum := c.writes.Load()-c.writesBefore.Load(), c.sum+untaken
	if writes < meanWrites {
		return false
	}
	perUnit := 0.0 // negative amounts can leave no mean, and then only writes count
	if sum > 0 {
		perUnit = float64(writes) / sum
	}
	sound = perUnit >= c.weightOf(1)/2
	c.perUnit.Store(math.Float64bits(perUnit))
	return sound
}

// admit returns a place for a claim's key, or nil. The caller holds tableMu.
func (k *keySet[B]) admit(cl *claim) *hotPlace {
	if cl == nil {
		return nil
	}
	c, hash, weight := k.candidates, cl.tally.Hash(), float64(cl.tally.Count())
	weight = max(weight-float64(c.seen[hash].count), 0)
	c.votes.Forget(hash)
	if cl.tally.Marked() {
		for len(k.hot) >= k.spec.HotKeys && len(c.weakest) > 0 {
			if weakest := entryOf[B](c.weakest[len(c.weakest)-1].key); k.hot[weakest] != nil {
				k.remove(weakest, evicted, nil)
				c.ousted[0][weakest.Hash()] = true
			}
			c.weakest = c.weakest[:len(c.weakest)-1]
		}
	} else if k.spec.Kind == summary.Counter && !c.weigh(float64(k.figures.untaken(k.overflow))+float64(cl.amount)) {
		// The amounts have grown, so every vote weighed too much. Only this one can be weighed again.
		if weight = c.weightOf(cl.amount); weight < admitWeight || c.writes.Load() < meanWrites {
			return nil
		}
		c.sum += float64(cl.amount) // or each of many such writes would stand out alone
	}
	if len(k.hot) >= k.spec.HotKeys {
		return nil
	}
	k.admits.Add(1)
	return &hotPlace{head: weight, inBursts: c.ousted[0][hash] || c.ousted[1][hash]}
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
		if !p.total.Empty() {
			p.head = 0
		}
		p.last = since(e, &p.total)
		if p.peaks[0] = (cell.Delta{Sum: max(p.peaks[0].Sum, p.last.Sum), Times: max(p.peaks[0].Times, p.last.Times)}); minuteEnded {
			p.peaks = [2]cell.Delta{1: p.peaks[0]}
		}
	}
	if minuteEnded || c.ousted[0] == nil {
		c.ousted = [2]map[uint32]bool{{}, c.ousted[0]}
	}
	c.weakest = nil
	if rivals := c.rivals(); len(w.hot) >= w.spec.HotKeys {
		c.markRivals(rivals, slices.Collect(maps.Values(w.hot)))
	}

	c.sum += float64(since(w.overflow, &c.total).Sum)
	c.weigh(0)
	if writes := c.writes.Load() - c.writesBefore.Load(); writes > meanWrites {
		c.writesBefore.Add(writes - meanWrites)
		c.sum *= meanWrites / float64(writes)
	}
}

// rival is a candidate with weight enough to be judged.
type rival struct {
	slot    int
	hash    uint32
	rate    float64 // per tick, less what chance could explain
	present bool    // the last tick alone gave that weight
}

func (c *candidates) rivals() (rivals []rival) {
	c.ticks++
	seen := map[uint32]sighting{}
	for slot, tally := range c.votes.All() {
		count := tally.Count()
		if count < admitWeight/4 {
			continue
		}
		before, ok := c.seen[tally.Hash()]
		if !ok || count < before.count/2 {
			before = sighting{0, c.ticks - 1}
		}
		if seen[tally.Hash()] = (sighting{count, before.since}); count < rivalWeight {
			continue
		}
		weight, ticks, present := float64(count), c.ticks-before.since, count >= before.count+rivalWeight
		if present {
			weight, ticks = float64(count-before.count), 1
		}
		rivals = append(rivals, rival{slot, tally.Hash(), (weight - 3*math.Sqrt(weight)) / float64(ticks), present})
	}
	c.seen = seen
	slices.SortFunc(rivals, func(a, b rival) int { return cmp.Compare(b.rate, a.rate) })
	return rivals
}

// markRivals marks the rivals that are clearly busier than a key with a place, and has the
// others start again from nothing. One tick says too little of slow keys, so a rival that
// needed several is compared with the best ticks of the keys with places.
func (c *candidates) markRivals(rivals []rival, places []*hotPlace) {
	for _, present := range []bool{true, false} {
		rate := c.peakRate
		if present {
			rate = c.presentRate
		}
		slices.SortFunc(places, func(a, b *hotPlace) int { return cmp.Compare(rate(a), rate(b)) })
		for _, r := range rivals {
			switch {
			case r.present != present:
			case len(places) > 0 && r.rate > rivalFactor*rate(places[0]):
				c.votes.Mark(r.slot)
				c.weakest, places = append(c.weakest, places[0]), places[1:]
			default:
				c.votes.Forget(r.hash)
				delete(c.seen, r.hash)
			}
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
	rate := func(e *entry[B]) float64 {
		if k.candidates == nil {
			return 0 // the keys were restored, and the set has not been full since
		}
		return k.candidates.peakRate(k.hot[e])
	}
	for _, e := range slices.SortedFunc(maps.Keys(k.hot), func(a, b *entry[B]) int {
		return cmp.Or(cmp.Compare(rate(b), rate(a)), strings.Compare(a.Text(), b.Text()))
	}) {
		keys = append(keys, e.Text())
	}
	return keys
}
