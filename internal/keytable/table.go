// Package keytable finds a key by its labels, without a lock or an allocation.
// It holds pointers to [Key] values, which its user embeds in larger structs.
package keytable

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"unsafe"
)

// Table is a hash table of keys. Lookups take no lock and write nothing;
// the caller lets one goroutine at a time insert or remove. Shards keep the
// pause of a resize short, and only a new key ever waits for one.
type Table struct {
	// Arity is the number of labels in a key. It may change only while the table is empty.
	Arity int
	// Verbatim says that a key is a single label that is already in its printed form.
	Verbatim bool
	hasher   hasher
	shards   [shardCount]atomic.Pointer[[]group]
	counts   [shardCount]int32
}

// Init readies a zero table for keys of this many labels.
func (t *Table) Init(arity int) { t.Arity, t.hasher = arity, newHasher() }

// Hash returns the table's hash of a key, whether or not it holds the key.
func (t *Table) Hash(labels []string) uint32 { return t.hasher.sum(labels) }

// A hash gives its low bits to the group, 6 bits to the shard and the top 7 to
// the tag.
const (
	shardCount = 64
	shardShift = 19
	tagShift   = 25

	groupSize = 7
	groupLoad = 6 // keys per group at which a shard doubles

	tagOnes     = 0x0001010101010101
	tagHighs    = 0x0080808080808080
	passedShift = 56
)

// group is one cache line. The low seven bytes of tags have a tag per occupied
// slot. The eighth counts the keys that passed this group because it was
// full, so a search can stop where it is zero and removal needs no tombstone.
type group struct {
	tags  atomic.Uint64
	slots [groupSize]atomic.Pointer[Key]
}

func tagOf(hash uint32) uint64 { return uint64(hash>>tagShift) | 0x80 }

func shardOf(hash uint32) uint32 { return hash >> shardShift % shardCount }

// Quick returns the usual case of Find, with no loop and no call: one label of up to 32
// bytes, whose key is the first with its tag in its own group. In every other case the
// lookup returns nil, and Find must follow.
//
// It is a closure because the compiler inlines one that is called once, though it is far
// too large to inline as a function. A test checks that the hot paths have it inlined.
func (t *Table) Quick() func(labels []string) *Key {
	return func(labels []string) *Key {
		if len(labels) != 1 || t.Arity != 1 || len(labels[0]) > inlineBytes {
			return nil
		}
		n, w := len(labels[0]), wordsOf()(labels[0])
		acc := t.hasher.mix(t.hasher.seed+uint64(n)*t.hasher.length, w)
		hash := uint32(acc ^ acc>>32)
		shard := t.shards[shardOf(hash)].Load()
		if shard == nil {
			return nil
		}
		g := (*group)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(*shard)), uintptr(int(hash)&(len(*shard)-1))*unsafe.Sizeof(group{})))
		first := uint(bits.TrailingZeros64(hits(g.tags.Load(), hash))) >> 3
		if first >= groupSize {
			return nil
		}
		k := g.slots[first].Load()
		if k == nil || int(k.rawLen) != n {
			return nil
		}
		// A short key that is followed by its printed form has no zeros there, and is left to Find.
		p := &k.inline[0]
		if b, c, d := wordOffsets(n); load64(p, 0) != w.a || load64(p, b) != w.b || load64(p, c) != w.c || load64(p, d) != w.d {
			return nil
		}
		return k
	}
}

// hits has the top bit set in the byte of each slot that may have the hash's tag.
func hits(tags uint64, hash uint32) uint64 {
	diff := tags ^ tagOf(hash)*tagOnes
	return (diff - tagOnes) &^ diff & tagHighs
}

// Find returns the key for labels, or nil. It may miss one that is being
// inserted, and return one that is being removed.
func (t *Table) Find(labels []string) *Key {
	if len(labels) != t.Arity {
		return nil
	}
	return t.FindHashed(t.hasher.sum(labels), labels)
}

// FindHashed is Find for as many labels as the table has, given their Hash.
func (t *Table) FindHashed(hash uint32, labels []string) *Key {
	shard := t.shards[shardOf(hash)].Load()
	if shard == nil {
		return nil
	}
	groups := *shard
	for step := range len(groups) {
		g := &groups[(int(hash)+step)&(len(groups)-1)]
		tags := g.tags.Load()
		for hits := hits(tags, hash); hits != 0; hits &= hits - 1 {
			k := g.slots[bits.TrailingZeros64(hits)>>3].Load()
			if k == nil || k.hash != hash {
				continue
			}
			if len(labels) == 1 {
				if k.raw() == labels[0] {
					return k
				}
			} else if k.matches(labels) {
				return k
			}
		}
		if tags>>passedShift == 0 {
			break
		}
	}
	return nil
}

// FindFunc returns a key with this hash that match accepts, or nil.
func (t *Table) FindFunc(hash uint32, match func(*Key) bool) *Key {
	groups := t.groups(shardOf(hash))
	for step := range len(groups) {
		g := &groups[(int(hash)+step)&(len(groups)-1)]
		tags := g.tags.Load()
		for hits := hits(tags, hash); hits != 0; hits &= hits - 1 {
			if k := g.slots[bits.TrailingZeros64(hits)>>3].Load(); k != nil && k.hash == hash && match(k) {
				return k
			}
		}
		if tags>>passedShift == 0 {
			break
		}
	}
	return nil
}

func (t *Table) groups(shard uint32) []group {
	if groups := t.shards[shard].Load(); groups != nil {
		return *groups
	}
	return nil
}

// Reserve spares an empty table most of the resizing on its way to n keys.
func (t *Table) Reserve(n int) {
	if groups := n / shardCount / groupLoad * 15 / 16; groups > 1 {
		for shard := range uint32(shardCount) {
			t.resize(shard, 1<<bits.Len(uint(groups-1)))
		}
	}
}

// Insert adds a key whose labels are not in the table.
func (t *Table) Insert(k *Key) {
	shard := shardOf(k.hash)
	groups := t.groups(shard)
	if t.counts[shard]++; int(t.counts[shard]) > groupLoad*len(groups) {
		groups = t.resize(shard, max(1, 2*len(groups)))
	}
	place(groups, k)
}

func place(groups []group, k *Key) {
	for at := int(k.hash); ; at++ {
		g := &groups[at&(len(groups)-1)]
		tags := g.tags.Load()
		if free := ^tags & tagHighs; free != 0 {
			i := bits.TrailingZeros64(free) >> 3
			g.slots[i].Store(k)
			g.tags.Store(tags | tagOf(k.hash)<<(8*i))
			return
		}
		if tags>>passedShift < 0xff {
			g.tags.Store(tags + 1<<passedShift)
		}
	}
}

// placeUnshared is place, without the locked stores, for groups that no lookup can see yet.
func placeUnshared(groups []group, k *Key, hash uint32) {
	for at := int(hash); ; at++ {
		g := (*struct {
			tags  uint64
			slots [groupSize]*Key
		})(unsafe.Pointer(&groups[at&(len(groups)-1)]))
		if free := ^g.tags & tagHighs; free != 0 {
			i := bits.TrailingZeros64(free) >> 3
			g.slots[i], g.tags = k, g.tags|tagOf(hash)<<(8*i)
			return
		}
		if g.tags>>passedShift < 0xff {
			g.tags += 1 << passedShift
		}
	}
}

// Remove takes out a key that is in the table.
func (t *Table) Remove(k *Key) {
	shard := shardOf(k.hash)
	groups := t.groups(shard)
	for at := int(k.hash); !groups[at&(len(groups)-1)].release(k); {
		at++
	}
	if t.counts[shard]--; int(t.counts[shard]) < len(groups) {
		t.resize(shard, len(groups)/2)
	}
}

// release empties k's slot if it is in g, and otherwise notes that k no longer
// passes g.
func (g *group) release(k *Key) bool {
	tags := g.tags.Load()
	for i := range g.slots {
		if g.slots[i].Load() == k {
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

func (t *Table) resize(shard uint32, size int) []group {
	if size == 0 {
		t.shards[shard].Store(nil) // lookups rely on a shard having a group
		return nil
	}
	groups := make([]group, size)
	var keys [8 * groupSize]*Key
	var hashes [len(keys)]uint32
	for old := range slices.Chunk(t.groups(shard), len(keys)/groupSize) {
		// Each hash is a wait for memory, and in a loop of their own the waits overlap.
		n := 0
		eachIn(old, func(k *Key) { keys[n], n = k, n+1 })
		for i, k := range keys[:n] {
			hashes[i] = k.hash
		}
		for i, k := range keys[:n] {
			placeUnshared(groups, k, hashes[i])
		}
	}
	t.shards[shard].Store(&groups)
	return groups
}

// Each visits the keys without a lock, and sees every one that stays in the
// table throughout.
func (t *Table) Each(visit func(*Key)) {
	for shard := range uint32(shardCount) {
		eachIn(t.groups(shard), visit)
	}
}

// Sample visits at least n keys from a random place on, or all if there are fewer.
func (t *Table) Sample(n int, visit func(*Key)) {
	start := rand.Uint32()
	for i := uint32(0); i < shardCount && n > 0; i++ {
		groups := t.groups((start + i) % shardCount)
		for g := 0; g < len(groups) && n > 0; g++ {
			at := (int(start>>6) + g) & (len(groups) - 1)
			eachIn(groups[at:at+1], func(k *Key) { n--; visit(k) })
		}
	}
}

func eachIn(groups []group, visit func(*Key)) {
	for g := range groups {
		for i := range groupSize {
			if k := groups[g].slots[i].Load(); k != nil {
				visit(k)
			}
		}
	}
}
