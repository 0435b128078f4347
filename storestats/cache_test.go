package storestats

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABusyQueueGetsIntoAFullCache(t *testing.T) {
	c := newQueueCache(2, 0)
	require.Len(t, c.slots, 8)
	const flood = 100 * replaceOneIn
	admitted := 0
	for i := range flood {
		if c.find(strconv.Itoa(i), "", 0) != nil {
			admitted++
		}
	}
	assert.Less(t, admitted, 300, "about 100 of a flood's names")

	// The odds of failing this are e^-100.
	var busy *queueHandles
	for i := 0; i < flood && busy == nil; i++ {
		busy = c.find("busy", "", 0)
	}
	require.NotNil(t, busy)
	assert.Same(t, busy, c.find("busy", "", 0))
}

func TestTheCacheComparesMoreThanTheHash(t *testing.T) {
	for _, change := range []func(*queueHandles){
		func(h *queueHandles) { h.topic = "other" }, func(h *queueHandles) { h.group = "other" }, func(h *queueHandles) { h.queue++ },
	} {
		c := newQueueCache(-1, 0)
		collides := c.find("orders", "billing", 3)
		change(collides)
		assert.NotSame(t, collides, c.find("orders", "billing", 3))
	}
}

func TestTheCacheIsBoundedAndCopiesNames(t *testing.T) {
	for _, maxKeys := range []int{-1, 2047, 2048, math.MaxInt} {
		assert.Len(t, newQueueCache(maxKeys, maxKeys).slots, maxCached)
	}
	c := newQueueCache(-1, 0)
	assert.Nil(t, c.find(strings.Repeat("t", maxCachedName), "g", 0))

	network := []byte("orders")
	name := unsafe.String(&network[0], len(network))
	h := c.find(name, name, 0)
	clear(network)
	assert.Same(t, h, c.find("orders", "orders", 0))
}
