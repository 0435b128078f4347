package distinct

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEstimateIsWithinATenthAtEverySize(t *testing.T) {
	for seed := range uint64(10) {
		var c Counter
		require.Zero(t, c.Estimate())
		rng := rand.New(rand.NewPCG(seed, 1))
		for n, check := 1, 1; n <= 1<<20; n++ {
			hash := rng.Uint64()
			c.Add(hash)
			c.Add(hash)
			if n == check {
				require.InEpsilon(t, n, c.Estimate(), 0.1, "seed %d", seed)
				check += 1 + check/2
			}
		}
	}
}
