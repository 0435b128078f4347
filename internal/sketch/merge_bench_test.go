package sketch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// BenchmarkMinute is a key's part of a minute's tick: its histogram, merged into three longer windows.
func BenchmarkMinute(b *testing.B) {
	for _, values := range []int{1, 20, 600} {
		b.Run(fmt.Sprint(values), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 2))
			minutes, days := make([]Recorder, 64), make([]*Histogram, 64)
			for i := range minutes {
				for range values {
					minutes[i].Add(nil, 0, 1000*math.Pow(1000, rng.Float64()))
				}
			}
			for i := range 64 * 200 {
				days[i%64] = Merge(days[i%64], minutes[rng.IntN(64)].Histogram())
			}
			for i := 0; b.Loop(); i++ {
				minute := minutes[i%64].Histogram()
				for window := range 3 {
					Merge(days[(i+window)%64], minute)
				}
			}
		})
	}
}
