package core

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSampledVotesWeighAsMuchAsAllWritesAtAnyInterval(t *testing.T) {
	r := newRig(Options{MaxKeys: 2, HotKeys: -1})
	for i := range 2 * sampledAbove {
		r.add(1, strconv.Itoa(i))
	}
	o := r.keys.overflow.Load()
	for _, interval := range []int{1, 2, sampleEvery, 7, 16} {
		const writes = 4000
		var weight, votes uint32
		for i := range writes * interval {
			if vote := o.drawVote(1); i%interval == 0 {
				weight, votes = weight+vote, votes+min(vote, 1)
			}
			r.keys.turnedAway.Add(1, 1)
		}
		require.InEpsilon(t, writes, weight, 0.1, interval)
		require.InEpsilon(t, writes/sampleEvery, votes, 0.1, interval)
	}
}
