package core

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/statroll/statroll/internal/keytable"
)

// The places of a full set go to the keys with most at stake: a counter's sum, a distribution's
// count or a gauge's level. So a newcomer gets
//
//   - the place of a retired key (retirements.go);
//   - that of an idle key with no more at stake than its own (eviction.go);
//   - if it is busy, one of the HotKeys places beyond MaxKeys, or that of a key half its size;
//   - if its value of a label has few places while another value has a quarter of them all,
//     one of the HotKeys, or the place of that value's smallest key.
//
// A newcomer with such a crowding value never displaces a key whose value has fewer places.
const (
	keyVoteSlots = 16384
	// A key is busy at this weight, if that is half of 0.1% of the overflow's writes or of 1% of its sum.
	busyKeyWeight = 32
	// victimSample is how many keys are looked at for the smallest.
	victimSample = 64
)

// claims is what writers need to tell, without a lock, whether a key may have a place.
type claims struct {
	votes   lazyVotes
	share   atomic.Int32  // the set's
	crowded atomic.Uint32 // the labelMask of those that are kept, and have a crowding value
	// denied has the values whose claims found no key to displace, until the next tick.
	denied [64]atomic.Uint32
}

// reviewClaims lets denied values claim again, and each hour lets old weights fade.
func (o *overflow[B]) reviewClaims(hourEnded bool) {
	for i := range o.claims.denied {
		o.claims.denied[i].Store(0)
	}
	if votes := o.claims.votes.Load(); votes != nil && hourEnded {
		votes.Halve()
		for e, p := range o.keys.places {
			p.weight /= 2
			o.keys.places[e] = p
		}
	}
}

// claim is what a newcomer brings.
type claim struct {
	hash   uint32
	amount int64   // of this write
	size   float64 // of its recent writes
	vote   uint32  // see drawVote
	weight uint32  // if it is busy
	share  labelMask
}

// place is how a key came by its place, if not in the usual way.
type place struct {
	extra bool // it is one of the HotKeys
	busy  bool
	// weight is what a busy key wrote before it had the place. Without it the next would find it the smallest.
	weight uint32
}

// stake is what a key would lose with its name.
type stake struct{ size, writes float64 }

// claimPlaceFor is claimPlace for a key whose values have not been hashed.
func (o *overflow[B]) claimPlaceFor(c *claim, labels []string) bool {
	if o.claims.votes.Load() != nil {
		c.vote = o.drawVote(c.amount)
	}
	if o.claims.crowded.Load() == 0 {
		return o.claimPlace(c, nil, 0)
	}
	v, _ := o.labels.valuesOf(labels)
	hashes := o.labels.hashes(&v)
	return o.claimPlace(c, hashes[:], v.present)
}

// claimPlace counts a write to a full set, and reports whether its key has any chance of a place.
func (o *overflow[B]) claimPlace(c *claim, hashes []uint64, present labelMask) bool {
	k, hash, amount := o.keys, c.hash, c.amount
	if amount < 0 {
		return false
	}
	if votes := o.claims.votes.Load(); votes != nil && amount > 0 && c.vote > 0 {
		weight := c.vote
		count := votes.Vote(hash, weight)
		// Looking for a place costs far more than a write, so a key tries as its count grows by a fifth or so.
		if count >= busyKeyWeight && (count^(count-min(weight, count)))>>(bits.Len32(count)-3) != 0 {
			c.weight = count
		}
		if count > weight {
			c.size *= float64(1 + (count-weight)/o.rate.vote(amount))
		}
	}
	if o.claims.crowded.Load() != 0 && (amount > 0 || k.isGauge) {
		c.share = o.lacksShare(hashes, present, hash)
	}
	return c.weight != 0 || c.share != 0 || c.size >= k.idle.least()
}

// crowding is how many places make a value crowd the others, and share how many each of those may claim.
func (k *keySet[B]) crowding() int { return max(k.spec.MaxKeys/4, 2) }
func (k *keySet[B]) share() int    { return max(k.spec.MaxKeys/16, min(k.spec.MaxKeys/4, 16), 1) }

// reviewShares finds the crowded labels. One with very many values has no share to give each.
func (o *overflow[B]) reviewShares(folded labelMask, counts []int) {
	var crowded labelMask
	for i, l := range o.labels.all() {
		if !folded.has(i) && counts[i] <= max(o.keys.crowding(), 8) && int(l.most.Load()) >= o.keys.crowding() {
			crowded |= 1 << i
		}
	}
	o.claims.share.Store(int32(o.keys.share()))
	o.claims.crowded.Store(uint32(crowded))
}

// lacksShare returns a crowded label whose value in a key has less than its share of places, or 0.
func (o *overflow[B]) lacksShare(hashes []uint64, present labelMask, keyHash uint32) labelMask {
	for m := labelMask(o.claims.crowded.Load()) & present; m != 0; m &= m - 1 {
		l, hash := o.labels.all()[m.first()], hashes[m.first()]
		if held := l.held(hash); held >= int(o.claims.share.Load()) || held+2 > int(l.most.Load()) || o.claims.deniedSlot(hash).Load() == uint32(hash>>32) {
			continue
		}
		// Many keys of a flood have a rare value, such as an error, and never come again. So a counter's
		// or a distribution's key claims the share with its second write. A gauge's would be lost by then.
		if o.keys.isGauge || l.claimants.seen(keyHash) {
			return m & -m
		}
	}
	return 0
}

// recentKeys is the hashes of the last few keys that it has seen.
type recentKeys struct {
	hashes [16]atomic.Uint32
	next   atomic.Uint32
}

func (r *recentKeys) seen(hash uint32) bool {
	for i := range r.hashes {
		if r.hashes[i].Load() == hash {
			return true
		}
	}
	r.hashes[r.next.Add(1)%uint32(len(r.hashes))].Store(hash)
	return false
}

func (c *claims) deniedSlot(hash uint64) *atomic.Uint32 {
	return &c.denied[hash>>16%uint64(len(c.denied))]
}

// newcomer is a key that asks a full set for a place, with how many each of its values holds.
type newcomer[B any] struct {
	claim
	o    *overflow[B]
	held [maxLabels]int
}

func (o *overflow[B]) heldBy(v *keyValues) (held [maxLabels]int) {
	for m := v.present; m != 0; m &= m - 1 {
		held[m.first()] = o.labels.all()[m.first()].held(o.labels.hash(v, m.first()))
	}
	return held
}

func (o *overflow[B]) heldByKey(e *entry[B]) [maxLabels]int {
	v := o.labels.valuesOfKey(&e.Key)
	return o.heldBy(&v)
}

// mayDisplace reports whether a key, whose values hold so many places, is not safe from the newcomer.
func (n *newcomer[B]) mayDisplace(held [maxLabels]int) bool {
	for i, own := range n.held {
		if own >= n.o.keys.crowding() && held[i] < own {
			return false
		}
	}
	return true
}

// findPlace makes room for a key in a set that is at its cap, if the key may have it. The
// caller holds tableMu.
func (k *keySet[B]) findPlace(labels []string, c claim) (p place, ok bool) {
	// A key in one of the HotKeys makes no room, so there may be more to displace.
	for k.atCap() && k.displaceRetired(printed) { //nolint:revive // see above
	}
	if !k.atCap() {
		return p, true
	}
	n := k.newcomer(labels, c)
	for k.atCap() && (k.displaceIdle(&n) || k.displaceRetired(printing) || k.displaceRetired(unprinted)) { //nolint:revive // as above
	}
	if !k.atCap() {
		return p, true
	}
	if p.busy = n.isBusy(); !p.busy && n.share == 0 {
		return p, false
	}
	if p.extra = k.extraPlaces < k.spec.HotKeys; !p.extra {
		victim := n.smallestRival(p.busy)
		if p.extra = k.places[victim].extra; victim == nil || !k.evict(victim, nil) {
			if n.share != 0 && !p.busy {
				v := n.o.labels.learn(labels)
				hash := n.o.labels.hash(&v, n.share.first())
				n.o.claims.deniedSlot(hash).Store(uint32(hash >> 32))
			}
			return p, false
		}
	}
	if p.busy {
		p.weight = n.weight
		n.o.claims.votes.Load().Forget(n.hash)
		k.admits.Add(1)
	}
	return p, true
}

func (k *keySet[B]) newcomer(labels []string, c claim) newcomer[B] {
	o := k.overflow.Load()
	if o == nil || !o.ready.Load() {
		o, _ = k.overflowFor(labels)
		if k.spec.HotKeys > 0 {
			o.claims.votes.ensure(keyVoteSlots)
		}
		k.ops.filled()
		if o.ready.Store(true); k.isGauge {
			o.claimPlaceFor(&c, labels)
		}
	}
	v := o.labels.learn(labels)
	return newcomer[B]{c, o, o.heldBy(&v)}
}

func (n *newcomer[B]) isBusy() bool {
	if n.weight == 0 {
		return false
	}
	rate, votes := &n.o.rate, n.o.claims.votes.Load()
	before := rate.weightOf(1)
	if !rate.confirm(n.amount, busyKeyWeight) {
		votes.Forget(n.hash)
		return false
	}
	if rate.weightOf(1) < before/2 {
		n.weight = rate.vote(n.amount)
	}
	return 2000*int64(n.weight) >= int64(min(rate.vote(n.amount), 10))*rate.thisTick.Load()
}

// smallestRival returns the key whose place the newcomer may take, of a sample, or nil.
func (n *newcomer[B]) smallestRival(busy bool) (victim *entry[B]) {
	k := n.o.keys
	// Writers never wait for a tick. The key will claim again.
	if !k.isGauge {
		if !k.historyMu.TryRLock() {
			n.share = 0
			return nil
		}
		defer k.historyMu.RUnlock()
	}
	stakeOf, least, most := k.ops.stakes(), 0.0, 0
	k.table.Sample(victimSample, func(key *keytable.Key) {
		e := entryOf[B](key)
		held, s := n.o.heldByKey(e), stakeOf(e)
		size, crowd := s.size, 0
		if !k.isGauge {
			size = max(s.writes, n.o.rate.weightOf(s.size)) + float64(k.places[e].weight)
		}
		if i := n.share.first(); n.share != 0 && held[i] >= max(k.crowding(), n.held[i]+2) {
			crowd = held[i]
		}
		if crowd == 0 && (!busy || 2*size >= float64(n.weight)) || !n.mayDisplace(held) {
			return
		}
		if victim == nil || cmp.Or(cmp.Compare(most, crowd), cmp.Compare(size, least), compareEntries(e, victim)) < 0 {
			victim, least, most = e, size, crowd
		}
	})
	return victim
}

// hotKeys returns the keys that got their places by being busy, those with most at stake first.
func (k *keySet[B]) hotKeys() (keys []string) {
	k.historyMu.RLock()
	defer k.historyMu.RUnlock()
	type hotKey struct {
		text string
		size float64
	}
	var hot []hotKey
	stakeOf := k.ops.stakes()
	k.tableMu.Lock()
	for e, p := range k.places {
		if p.busy {
			hot = append(hot, hotKey{e.Text(), stakeOf(e).size})
		}
	}
	k.tableMu.Unlock()
	slices.SortFunc(hot, func(a, b hotKey) int { return cmp.Or(cmp.Compare(b.size, a.size), strings.Compare(a.text, b.text)) })
	for _, key := range hot {
		keys = append(keys, key.text)
	}
	return keys
}

// freeExtraPlaces makes ordinary keys of those in the HotKeys, while the set has room. The caller holds tableMu.
func (k *keySet[B]) freeExtraPlaces() {
	for e := range k.places {
		if k.atCap() {
			return
		}
		k.setPlace(e, place{})
	}
}

// setPlace notes how a key came by its place. The caller holds tableMu.
func (k *keySet[B]) setPlace(e *entry[B], p place) {
	if k.places[e].extra {
		k.extraPlaces--
	}
	if p.extra {
		k.extraPlaces++
	}
	if delete(k.places, e); p != (place{}) {
		if k.places == nil {
			k.places = map[*entry[B]]place{}
		}
		k.places[e] = p
	}
}
