package rings

import (
	"testing"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

// BenchmarkCounterTick is one key's part of a tick, while it is in the cache.
func BenchmarkCounterTick(b *testing.B) {
	line, counters := newClock(), make([]Counter, 2000)
	for i := 0; b.Loop(); i++ {
		if i%len(counters) == 0 {
			line.pass(10 * time.Second)
		}
		counters[i%len(counters)].Add(line.Timeline, line.Heads()|timeline.Total, cell.Delta{Sum: 1000, Times: 10})
	}
}
