package core

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/keytable"
)

func TestSortEntriesAgreesWithComparing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 63, 64, 200, 5000} {
		list := make([]*counterEntry, size)
		for i := range list {
			// Few letters and a shared start make keys that agree for whole words, or end inside one.
			text := []byte("orders_region_")[:rng.IntN(3)*7]
			for range rng.IntN(20) {
				text = append(text, "ab\xc3"[rng.IntN(3)])
			}
			list[i] = &counterEntry{Key: keytable.Printed(string(text), 0)}
		}
		want := slices.SortedFunc(slices.Values(list), compareEntries)
		sortEntries(list)
		require.True(t, slices.EqualFunc(want, list, func(a, b *counterEntry) bool { return a.Text() == b.Text() }), size)
	}
}
