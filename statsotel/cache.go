package statsotel

import (
	"sync"

	"github.com/puzpuzpuz/xsync/v3"
	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/statsset"
)

// cache finds a key's handle by the hash that a set of attributes already has, which is
// also all that the SDK compares. Only keys that the table holds are put in.
type cache struct {
	byHash *xsync.MapOf[attribute.Distinct, handle]
	table  *statsset.Table

	mu      sync.Mutex // guards changes to byHash, and these:
	size    int
	refused int // since the cache was last emptied
}

// A filter can lead any number of hashes to one key, so the entries have a bound of their own.
const (
	entriesPerKey = 4
	spareEntries  = 1024
)

func newCache(table *statsset.Table) *cache {
	return &cache{byHash: xsync.NewMapOf[attribute.Distinct, handle](), table: table}
}

func (c *cache) put(hash attribute.Distinct, h handle) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size >= entriesPerKey*c.table.Len()+spareEntries {
		// What fills the cache may be out of use. Starting again is worth its cost once
		// there have been as many misses as there are entries.
		if c.refused++; c.refused < c.size {
			return
		}
		c.byHash.Clear()
		c.size, c.refused = 0, 0
	}
	if _, replaced := c.byHash.LoadAndStore(hash, h); !replaced {
		c.size++
	}
}

// sweep lets go of the keys that have left the table, whose memory their handles would keep.
func (c *cache) sweep() {
	c.byHash.Range(func(hash attribute.Distinct, h handle) bool {
		if !c.table.Has(h.key) {
			c.remove(hash)
		}
		return true
	})
}

func (c *cache) remove(hash attribute.Distinct) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.byHash.LoadAndDelete(hash); found {
		c.size--
	}
}
