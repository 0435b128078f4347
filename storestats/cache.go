package storestats

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"strings"
	"sync/atomic"
)

const (
	maxCached = 8192
	// maxCachedName bounds the topic and the group together, since every handle
	// keeps a copy of them. RocketMQ allows 127 and 255 bytes.
	maxCachedName = 127 + 255
	// A queue may lie in any of this many slots, from the one that its hash picks.
	probes = 4
	// A miss that finds those slots taken replaces one of them once in this many
	// times. So a busy queue soon gets in, and a flood of names seldom allocates.
	replaceOneIn = 1024
)

// queueCache finds a queue's handles with one lookup, in place of one for each
// stat. It takes no lock. A handle outlives its key and writes as a call by name
// would, so nothing here ever needs to be invalidated. The zero value caches
// nothing.
type queueCache struct {
	seed  maphash.Seed
	slots []atomic.Pointer[queueHandles] // a power of two of them
}

// newQueueCache sizes the cache for stats with these options.
func newQueueCache(maxKeys, hotKeys int) queueCache {
	size := maxCached
	if maxKeys > 0 && max(maxKeys, hotKeys) < maxCached/4 {
		size = 2 << bits.Len(uint(maxKeys+max(hotKeys, 0)))
	}
	return queueCache{maphash.MakeSeed(), make([]atomic.Pointer[queueHandles], size)}
}

// find returns a queue's handles, or nil if the cache has no room for them.
func (c *queueCache) find(topic, group string, queue int) *queueHandles {
	if len(c.slots) == 0 {
		return nil
	}
	hash := maphash.String(c.seed, topic)
	if group != "" {
		hash += 3 * maphash.String(c.seed, group)
	}
	// Queues are numbered in a row, and an odd multiplier keeps them apart.
	hash += uint64(queue) * 0x9e3779b97f4a7c15
	for i := range uint64(probes) {
		slot := c.slot(hash + i)
		switch h := slot.Load(); {
		case h == nil:
			return admit(slot, hash, topic, group, queue)
		case h.hash == hash && h.queue == queue && h.topic == topic && h.group == group:
			return h
		}
	}
	if lot := rand.Uint64() % (probes * replaceOneIn); lot < probes {
		return admit(c.slot(hash+lot), hash, topic, group, queue)
	}
	return nil
}

func (c *queueCache) slot(hash uint64) *atomic.Pointer[queueHandles] {
	return &c.slots[hash&uint64(len(c.slots)-1)]
}

func admit(slot *atomic.Pointer[queueHandles], hash uint64, topic, group string, queue int) *queueHandles {
	if len(topic)+len(group) > maxCachedName {
		return nil
	}
	h := &queueHandles{hash: hash, topic: strings.Clone(topic), group: strings.Clone(group), queue: queue}
	slot.Store(h)
	return h
}
