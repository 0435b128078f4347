package statsotel

import (
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"
	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/statsset"
)

// cache finds a key's handle by the hash that a set of attributes already has, which is
// also all that the SDK compares. Only keys that the table holds are put in.
type cache struct {
	byHash  *xsync.MapOf[attribute.Distinct, handle]
	table   *statsset.Table
	refused atomic.Int64 // since the cache was last emptied
}

// A filter can lead any number of hashes to one key, so the entries have a bound of their own.
const (
	entriesPerKey = 4
	spareEntries  = 1024
)

func newCache(table *statsset.Table) *cache {
	return &cache{byHash: xsync.NewMapOf[attribute.Distinct, handle](), table: table}
}

// put takes no lock of its own, so racing calls may each pass the bound by one.
func (c *cache) put(hash attribute.Distinct, h handle) {
	if size := c.byHash.Size(); size >= entriesPerKey*c.table.Len()+spareEntries {
		// What fills the cache may be out of use. Starting again is worth its cost once
		// there have been as many misses as there are entries.
		if c.refused.Add(1) < int64(size) {
			return
		}
		c.refused.Store(0)
		c.byHash.Clear()
	}
	c.byHash.Store(hash, h)
}

// sweep lets go of the keys that have left the table, whose memory their handles would keep.
func (c *cache) sweep() {
	c.byHash.Range(func(hash attribute.Distinct, h handle) bool {
		if !c.table.Has(*h.key) {
			c.byHash.Delete(hash)
		}
		return true
	})
}
