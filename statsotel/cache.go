package statsotel

import (
	"hash/maphash"
	"math/bits"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/statsset"
)

// cache finds a key's handle by the hash that a set of attributes already has, which is
// also all that the SDK compares. Only keys that the table holds are put in.
//
// With many keys a record mostly waits for memory. A general map would lead it through a bucket,
// an entry and the handle, so this is an open-addressed table whose slots lead straight to the cells.
type cache struct {
	index   atomic.Pointer[index]
	table   *statsset.Table
	size    atomic.Int64
	refused atomic.Int64 // since the cache was last emptied
	mu      sync.Mutex   // guards adding to the index, and replacing it
}

// index is only ever added to, and is at most two thirds full.
type index struct {
	seed    maphash.Seed // clients may choose attributes, and so their hashes
	slots   []slot       // a power of two of them
	handles []*handle    // of each slot
}

// slot is taken once its shortcut is set, which publishes its hash and its handle.
type slot struct {
	hash     attribute.Distinct
	shortcut bridge.Shortcut
}

// A filter can lead any number of hashes to one key, so the entries have a bound of their own.
const (
	entriesPerKey = 4
	spareEntries  = 1024
)

func newCache(table *statsset.Table) *cache {
	c := &cache{table: table}
	c.index.Store(newIndex(0))
	return c
}

func newIndex(entries int64) *index {
	n := 4 << bits.Len64(uint64(entries*3/8))
	return &index{maphash.MakeSeed(), make([]slot, n), make([]*handle, n)}
}

// find returns the slot that has a hash, or else the free one for it. It takes no lock.
func (x *index) find(hash attribute.Distinct) (i int, found bool) {
	for i = int(maphash.Comparable(x.seed, hash)); ; i++ {
		i &= len(x.slots) - 1
		if s := &x.slots[i]; !s.shortcut.IsSet() {
			return i, false
		} else if s.hash == hash {
			return i, true
		}
	}
}

func (x *index) add(hash attribute.Distinct, h *handle) (added bool) {
	i, found := x.find(hash)
	if !found {
		x.slots[i].hash, x.handles[i] = hash, h
		h.aim(&x.slots[i].shortcut)
	}
	return !found
}

// put never waits. If it finds the cache busy, the key's next record tries again.
func (c *cache) put(hash attribute.Distinct, h *handle) {
	size := c.size.Load()
	// What fills the cache may be out of use. Starting again is worth its cost once
	// there have been as many misses as there are entries.
	full := size >= int64(entriesPerKey*c.table.Len()+spareEntries)
	if full && c.refused.Add(1) < size || !c.mu.TryLock() {
		return
	}
	defer c.mu.Unlock()
	if full {
		c.refused.Store(0)
		c.rebuild(0, func(*handle) bool { return false })
	} else if size = c.size.Load() + 1; 3*size > 2*int64(len(c.index.Load().slots)) {
		c.rebuild(size, func(*handle) bool { return true })
	}
	if c.index.Load().add(hash, h) {
		c.size.Add(1)
	}
}

// rebuild replaces the index with one that has room for so many entries. The caller holds c.mu.
func (c *cache) rebuild(entries int64, keep func(*handle) bool) {
	old, next, size := c.index.Load(), newIndex(entries), int64(0)
	for i, h := range old.handles {
		if h != nil && keep(h) && next.add(old.slots[i].hash, h) {
			size++
		}
	}
	c.index.Store(next)
	c.size.Store(size)
}

// sweep lets go of the keys that have left the table, whose memory their handles would keep.
func (c *cache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone, left := map[*handle]bool{}, c.size.Load()
	for _, h := range c.index.Load().handles {
		if h != nil && !c.table.Has(h.key) {
			gone[h], left = true, left-1
		}
	}
	if len(gone) > 0 {
		c.rebuild(left, func(h *handle) bool { return !gone[h] })
	}
}
