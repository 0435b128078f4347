package sketch

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBinsOfEveryWidthComeBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for width := range 63 {
		for _, longestStep := range []int32{1, 3, 300} {
			var w binWriter
			var want, got [][2]int64
			for bin := int32(-400); len(want) < 300; bin += 1 + rng.Int32N(longestStep) {
				count := 1 + rng.Int64N(1<<width)
				w.put(bin, count)
				want = append(want, [2]int64{int64(bin), count})
			}
			packed := w.packed()
			for r := (binReader{rest: packed}); r.next(); {
				got = append(got, [2]int64{int64(r.bin), r.count})
			}
			require.Equal(t, want, got, "%d bits", width)

			read := 0
			for r := (binReader{rest: packed[:len(packed)-1]}); r.next(); {
				read++
			}
			require.Less(t, read, len(want), "the last group is cut off")
		}
	}
}
