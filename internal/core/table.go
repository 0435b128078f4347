package core

import (
	"math/bits"
	"sync/atomic"
)

// table finds entries by their labels. Lookups take no lock and write nothing;
// the caller lets one goroutine at a time insert or remove. Shards keep the
// pause of a resize short, and only a new key ever waits for one.
type table[B any] struct {
	hasher hasher
	arity  int
	shards [shardCount]atomic.Pointer[[]group[B]]
	counts [shardCount]int32
}

// A hash gives its low bits to the group, 6 bits to the shard and the top 7 to
// the tag.
const (
	shardCount = 64
	shardShift = 19
	tagShift   = 25

	groupSize = 7
	groupLoad = 6 // entries per group at which a shard doubles

	tagOnes     = 0x0001010101010101
	tagHighs    = 0x0080808080808080
	passedShift = 56
)

// group is one cache line. The low seven bytes of tags have a tag per occupied
// slot. The eighth counts the entries that passed this group because it was
// full, so a search can stop where it is zero and removal needs no tombstone.
type group[B any] struct {
	tags  atomic.Uint64
	slots [groupSize]atomic.Pointer[entry[B]]
}

func tagOf(hash uint32) uint64 { return uint64(hash>>tagShift) | 0x80 }

func shardOf(hash uint32) uint32 { return hash >> shardShift % shardCount }

// find returns the entry for labels, or nil. It may miss one that is being
// inserted, and return one that is being removed.
func (t *table[B]) find(labels []string) *entry[B] {
	if len(labels) != t.arity {
		return nil
	}
	hash := t.hasher.sum(labels)
	shard := t.shards[shardOf(hash)].Load()
	if shard == nil {
		return nil
	}
	groups, wanted := *shard, tagOf(hash)*tagOnes
	for step := range len(groups) {
		g := &groups[(int(hash)+step)&(len(groups)-1)]
		tags := g.tags.Load()
		diff := tags ^ wanted
		for hits := (diff - tagOnes) &^ diff & tagHighs; hits != 0; hits &= hits - 1 {
			e := g.slots[bits.TrailingZeros64(hits)>>3].Load()
			if e == nil || e.hash != hash {
				continue
			}
			if len(labels) == 1 {
				if e.raw() == labels[0] {
					return e
				}
			} else if e.matches(labels) {
				return e
			}
		}
		if tags>>passedShift == 0 {
			break
		}
	}
	return nil
}

func (t *table[B]) groups(shard uint32) []group[B] {
	if groups := t.shards[shard].Load(); groups != nil {
		return *groups
	}
	return nil
}

// insert adds an entry whose labels are not in the table.
func (t *table[B]) insert(e *entry[B]) {
	shard := shardOf(e.hash)
	groups := t.groups(shard)
	if t.counts[shard]++; int(t.counts[shard]) > groupLoad*len(groups) {
		groups = t.resize(shard, max(1, 2*len(groups)))
	}
	place(groups, e)
}

func place[B any](groups []group[B], e *entry[B]) {
	for at := int(e.hash); ; at++ {
		g := &groups[at&(len(groups)-1)]
		tags := g.tags.Load()
		if free := ^tags & tagHighs; free != 0 {
			i := bits.TrailingZeros64(free) >> 3
			g.slots[i].Store(e)
			g.tags.Store(tags | tagOf(e.hash)<<(8*i))
			return
		}
		if tags>>passedShift < 0xff {
			g.tags.Store(tags + 1<<passedShift)
		}
	}
}

// remove takes out an entry that is in the table.
func (t *table[B]) remove(e *entry[B]) {
	shard := shardOf(e.hash)
	groups := t.groups(shard)
	for at := int(e.hash); !groups[at&(len(groups)-1)].release(e); {
		at++
	}
	if t.counts[shard]--; int(t.counts[shard]) < len(groups) {
		t.resize(shard, len(groups)/2)
	}
}

// release empties e's slot if it is in g, and otherwise notes that e no longer
// passes g.
func (g *group[B]) release(e *entry[B]) bool {
	tags := g.tags.Load()
	for i := range g.slots {
		if g.slots[i].Load() == e {
			g.tags.Store(tags &^ (0xff << (8 * i)))
			g.slots[i].Store(nil)
			return true
		}
	}
	if tags>>passedShift < 0xff { // a saturated count stays until the next resize
		g.tags.Store(tags - 1<<passedShift)
	}
	return false
}

func (t *table[B]) resize(shard uint32, size int) []group[B] {
	groups := make([]group[B], size)
	eachIn(t.groups(shard), func(e *entry[B]) { place(groups, e) })
	t.shards[shard].Store(&groups)
	return groups
}

// each visits the entries without a lock, and sees every one that stays in the
// table throughout.
func (t *table[B]) each(visit func(*entry[B])) {
	for shard := range uint32(shardCount) {
		eachIn(t.groups(shard), visit)
	}
}

func eachIn[B any](groups []group[B], visit func(*entry[B])) {
	for g := range groups {
		for i := range groupSize {
			if e := groups[g].slots[i].Load(); e != nil {
				visit(e)
			}
		}
	}
}
