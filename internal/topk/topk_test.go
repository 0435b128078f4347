package topk

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListKeepsTheLargestAndReturnsTheRest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		size := rng.IntN(20)
		list := New(size, cmp.Compare[int])
		var all, rest []int
		for range rng.IntN(60) {
			all = append(all, rng.IntN(40))
			if left, full := list.Offer(all[len(all)-1]); full {
				rest = append(rest, left)
			}
		}
		require.Len(t, list.Items(), min(size, len(all)))
		slices.Sort(all)
		slices.Sort(rest)
		require.Equal(t, all, append(rest, slices.Sorted(slices.Values(list.Items()))...))
	}
}
