package keytable

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableMatchesAMap(t *testing.T) {
	// With no secrets every key collides, which fills the counts of passers.
	for _, h := range []hasher{newHasher(), {}} {
		rng := rand.New(rand.NewPCG(5, 6))
		tab, model := Table{hasher: h, Arity: 2}, map[int]*Key{}
		for step := range 20_000 {
			n := rng.IntN(800)
			labels := []string{strconv.Itoa(n % 20), strings.Repeat("x", n/20)}
			e := tab.Find(labels)
			require.True(t, model[n] == e)
			if growing := step/5000%2 == 0; e == nil && growing {
				model[n] = new(Key)
				tab.Fill(model[n], labels)
				tab.Insert(model[n])
			} else if e != nil && (!growing || rng.IntN(4) == 0) {
				tab.Remove(e)
				delete(model, n)
			}
		}
		left := 0
		tab.Each(func(*Key) { left++ })
		require.Len(t, model, left)
	}
}

func TestEachSecretIsDrawnAnew(t *testing.T) {
	distinct := map[uint64]bool{}
	for _, h := range []hasher{newHasher(), newHasher()} {
		for _, secret := range append(h.lanes[:], h.seed, h.length) {
			distinct[secret] = true
		}
	}
	require.Len(t, distinct, 10)
}

// The secrets are seeded, since about 3 draws in 1,000 spread the second kind of name less evenly than this.
func TestSimilarKeysSpreadEvenly(t *testing.T) {
	const keys = 1 << 17
	rng := rand.New(rand.NewPCG(7, 8))
	for _, name := range []func(string) []string{
		func(n string) []string { return []string{n} },
		func(n string) []string { return []string{"orders-region-eu-" + n} },
		func(n string) []string { return []string{n + strings.Repeat("x", 40), "billing"} },
	} {
		h := hasher{rng.Uint64(), rng.Uint64() | 1, [3]uint64{rng.Uint64(), rng.Uint64(), rng.Uint64()}}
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

// A reader may be anywhere in a shard's old groups while the shard is replaced, so those
// must go on holding every key that they held.
func TestResizeLeavesReadersTheirGroups(t *testing.T) {
	var tab Table
	tab.Init(1)
	var keys []*Key
	grown, shrunk := 0, 0
	change := func(k *Key, apply func(*Key)) {
		shard := shardOf(k.hash)
		reader := Table{Arity: 1, hasher: tab.hasher}
		reader.shards[shard].Store(tab.shards[shard].Load())
		apply(k)
		if before, after := len(reader.groups(shard)), len(tab.groups(shard)); before == after {
			return
		} else if before < after {
			grown++
		} else {
			shrunk++
		}
		for _, held := range keys {
			if shardOf(held.hash) == shard {
				require.Same(t, held, reader.Find([]string{held.Text()}))
				require.Same(t, held, tab.Find([]string{held.Text()}))
			}
		}
	}
	for i := range 3000 {
		k := new(Key)
		tab.Fill(k, []string{strconv.Itoa(i)})
		change(k, tab.Insert)
		keys = append(keys, k)
	}
	for len(keys) > 0 {
		k := keys[0]
		keys = keys[1:]
		change(k, tab.Remove)
	}
	require.Greater(t, grown, 3*shardCount)
	require.Greater(t, shrunk, 2*shardCount)
}

func TestKeyLeavesRoomOnItsCacheLine(t *testing.T) {
	require.LessOrEqual(t, reflect.TypeFor[Key]().Size(), uintptr(48))
}

func TestQuickFindsMostKeysAndNeverAWrongOne(t *testing.T) {
	// With no secrets every key collides, so only the comparison tells keys apart.
	for _, h := range []hasher{newHasher(), {}} {
		for n := range inlineBytes + 2 {
			tab, key, label := Table{Arity: 1, hasher: h}, new(Key), strings.Repeat("k", n)
			tab.Fill(key, []string{label})
			tab.Insert(key)
			require.Same(t, key, tab.Find([]string{label}))
			require.Equal(t, n <= inlineBytes, tab.Quick()([]string{label}) == key, n)
			require.Nil(t, tab.Quick()([]string{label + "\x00"}))
			for i := range n {
				require.Nil(t, tab.Quick()([]string{label[:i] + "j" + label[i+1:]}), "byte %d of %d", i, n)
			}
			tab.Remove(key)
			require.Nil(t, tab.Quick()([]string{label}))
		}
	}
}
