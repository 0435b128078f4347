package core

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestTableMatchesAMap(t *testing.T) {
	// With no secrets every key collides, which fills the counts of passers.
	for _, h := range []hasher{newHasher(), {}} {
		rng := rand.New(rand.NewPCG(5, 6))
		tab, model := table[int]{hasher: h, arity: 2}, map[int]*entry[int]{}
		for step := range 20_000 {
			n := rng.IntN(800)
			labels := []string{strconv.Itoa(n % 20), strings.Repeat("x", n/20)}
			e := tab.find(labels)
			require.True(t, model[n] == e)
			if growing := step/5000%2 == 0; e == nil && growing {
				model[n] = newEntry[int](labels, h.sum(labels))
				tab.insert(model[n])
			} else if e != nil && (!growing || rng.IntN(4) == 0) {
				tab.remove(e)
				delete(model, n)
			}
		}
		left := 0
		tab.each(func(*entry[int]) { left++ })
		require.Len(t, model, left)
	}
}

func TestSimilarKeysSpreadEvenly(t *testing.T) {
	const keys = 1 << 17
	for _, name := range []func(string) []string{
		func(n string) []string { return []string{n} },
		func(n string) []string { return []string{"orders-region-eu-" + n} },
		func(n string) []string { return []string{n + strings.Repeat("x", 40), "billing"} },
	} {
		h := newHasher()
		var shards [shardCount]int
		distinct := map[uint32]bool{}
		for i := range keys {
			hash := h.sum(name(strconv.Itoa(i)))
			shards[shardOf(hash)]++
			distinct[hash] = true
		}
		require.Greater(t, len(distinct), keys-100)
		for _, n := range shards {
			require.InEpsilon(t, keys/shardCount, n, 0.2)
		}
	}
}

// The memory per key, and which cache line a writer dirties, hang on these.
func TestCounterLayout(t *testing.T) {
	var e entry[counterBody]
	require.LessOrEqual(t, unsafe.Sizeof(e), uintptr(128))
	require.LessOrEqual(t, unsafe.Sizeof(counterBook{}), uintptr(352))
}
