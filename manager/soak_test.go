package manager_test

import (
	"flag"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

var long = flag.Bool("long", false, "run the soak tests at full size")

func pick(short, full int) int {
	if *long {
		return full
	}
	return short
}

func TestSoakInventedKeys(t *testing.T) {
	keys, limit := pick(200_000, 10_000_000), pick(2000, 100_000)
	r := newRig(t, noon, manager.Options{}, nil)
	sums := new(tally)
	require.NoError(t, r.Subscribe("tally", sums.consume, manager.SubscribeOptions{}))
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: limit})
	r.Start()
	before := heap()
	const rounds, writers = 50, 2
	for round := range rounds {
		var flood sync.WaitGroup
		for w := range writers {
			flood.Go(func() {
				for i := range keys / rounds / writers {
					puts.Inc("invented-" + strconv.Itoa((i*writers+w)*rounds+round))
				}
			})
		}
		flood.Wait()
		r.runBy(5*time.Minute, time.Minute) // long enough, in all, for stale keys to give way
	}
	r.close()
	used := heap() - before
	t.Logf("%d keys against a cap of %d left %d bytes, %d for each key held", keys, limit, used, used/int64(limit))
	require.Equal(t, limit, puts.Len())
	require.Less(t, used, int64(limit)*600)
	require.EqualValues(t, keys, puts.Total(statsitem.SinceStart).Sum())
	for _, window := range []string{"last_minute", "last_hour", "last_day"} {
		require.EqualValues(t, keys, sums.sum["PUTS "+window])
	}
}

func TestSoakWeekOfChurn(t *testing.T) {
	statstest.OneWriter(t)
	perStep, step := pick(10, 20), time.Duration(pick(20, 1))*time.Minute
	h := newHost(t)
	r := newRig(t, noon, manager.Options{HistoryFile: h.path}, nil)
	sums := new(tally)
	require.NoError(t, r.Subscribe("tally", sums.consume, manager.SubscribeOptions{}))
	opts := statsset.Options{Labels: []string{"client"}, IdleAfter: 6 * time.Hour}
	c, d, g := r.Counter("C", opts), r.Distribution("D", opts), r.Gauge("G", opts)
	r.Start()
	before := heap()
	var written int64
	var heaps []int64
	var goroutines []int
	for range 7 {
		for range 24 * time.Hour / step {
			for range perStep {
				written++
				key := strconv.FormatInt(written, 10)
				c.Inc(key)
				d.Observe(float64(written%1000), key)
				g.Set(written, key)
			}
			r.pause(step)
		}
		heaps, goroutines = append(heaps, heap()-before), append(goroutines, engineGoroutines())
	}
	t.Logf("heap by day: %v; goroutines: %v", heaps, goroutines)
	require.Less(t, heaps[6], heaps[1]*5/4)
	require.LessOrEqual(t, goroutines[6], goroutines[1])
	require.Equal(t, written, sums.sum["C last_minute"])
	require.Equal(t, written, sums.times["D last_hour"])
}
