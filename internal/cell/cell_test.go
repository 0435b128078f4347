package cell

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestWordCannotOverflowBehindAHeldLock plays a sampler that was descheduled
// with the lock held, while writers go on at the largest packed amounts.
func TestWordCannotOverflowBehindAHeldLock(t *testing.T) {
	const writers, each, sum, times = 64, 200, 1<<fastSumBits - 1, 1<<fastTimesBits - 1
	var c Counter
	c.mu.Lock()
	var started atomic.Int32
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			started.Add(1)
			for range each {
				c.Add(sum, times)
			}
		})
	}
	for started.Load() < writers {
		runtime.Gosched()
	}
	c.mu.Unlock()
	group.Wait()
	require.Equal(t, Delta{Sum: writers * each * sum, Times: writers * each * times}, c.Take())
}

// TestClosingLosesNoAcceptedWrite races writers against stripes that come and go.
func TestClosingLosesNoAcceptedWrite(t *testing.T) {
	var c Counter
	var d Distribution
	var added, observed atomic.Int64
	var stop atomic.Bool
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if c.Add(7, 500) {
					added.Add(1)
				}
				if d.Observe(2, nil) {
					observed.Add(1)
				}
				if i%64 == 0 {
					runtime.Gosched()
				}
			}
		})
	}
	var fromCounter, fromDistribution Delta
	collect := func(force bool) {
		if c.Close(force) {
			defer c.Open()
		}
		if d.Close(force, nil) {
			defer d.Open()
		}
		fromCounter.Add(c.Take())
		fromDistribution.Add(d.Take(true, nil))
	}
	for i := range 3000 {
		if i%2 == 0 {
			c.mu.Lock()
			c.contended()
			c.mu.Unlock()
			d.base.mu.lock()
			d.stripes.CompareAndSwap(nil, newStriped[paddedStripe]())
			d.base.mu.unlock()
		}
		runtime.Gosched()
		collect(i%3 == 0)
	}
	stop.Store(true)
	group.Wait()
	collect(true)
	require.Equal(t, Delta{Sum: 7 * added.Load(), Times: 500 * added.Load()}, fromCounter)
	require.Equal(t, observed.Load(), fromDistribution.Times)
	require.Equal(t, observed.Load(), fromDistribution.Histogram.Count)
}

func TestCalmDistributionShedsItsStripes(t *testing.T) {
	var d Distribution
	d.stripes.Store(newStriped[paddedStripe]())
	for _, values := range []int{calmCount, calmCount - 1} {
		for range values {
			d.Observe(1, nil)
		}
		require.EqualValues(t, values, d.Take(true, nil).Times)
		require.Equal(t, values < calmCount, d.stripes.Load() == nil)
	}
}
