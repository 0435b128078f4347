package core

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// An estimate of 63 values is off for six in ten draws of the hash's secrets.
func TestFewValuesOfAFoldedLabelAreCountedExactly(t *testing.T) {
	for range 20 {
		r := newRig(Options{MaxKeys: 2, HotKeys: -1})
		for i := range 2 * (exactValues - 1) {
			r.add(1, strconv.Itoa(i/2))
		}
		require.Equal(t, []FoldedLabel{{"topic", exactValues - 1}}, r.set.FoldedLabels())
	}
}
