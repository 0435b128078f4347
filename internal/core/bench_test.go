package core

import (
	"strconv"
	"testing"
	"time"

	"github.com/statroll/statroll/internal/timeline"
)

// BenchmarkTick is the sampler's own work, on few enough keys that they stay in the cache.
func BenchmarkTick(b *testing.B) {
	r := newRig(Options{})
	handles := make([]*CounterHandle, 1000)
	for i := range handles {
		handles[i] = r.set.CounterHandle([]string{strconv.Itoa(i)})
	}
	for b.Loop() {
		for _, h := range handles {
			h.Add(1, 1)
		}
		r.now = timeline.Instant{Wall: r.now.Wall.Add(10 * time.Second), Mono: r.now.Mono + 10*time.Second}
		r.Step(r.now, nil)
	}
}
