package cell

import (
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/sketch"
)

// TestWordCannotOverflowBehindAHeldLock plays a sampler that was descheduled
// with the lock held, while writers go on at the largest packed amounts.
func TestWordCannotOverflowBehindAHeldLock(t *testing.T) {
	const writers, each, sum, times = 64, 200, 1<<fastSumBits - 1, 1<<fastTimesBits - 1
	var c Counter
	c.lock()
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
	c.unlock()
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
			c.lock()
			c.contended()
			c.unlock()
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

// A writer may pick its word, and be descheduled until the cell has closed and opened again.
func TestCloseRefusesAWriterThatHasPickedItsStripe(t *testing.T) {
	for _, force := range []bool{false, true} {
		var c Counter
		stripes := newStriped[counterStripe]()
		c.stripes.Store(stripes)
		require.True(t, c.Close(force))
		c.Open()
		for i := range stripes.list {
			word := &stripes.list[i].word
			got := word.Add(Pack(3, 1))
			require.NotZero(t, got&GuardMask)
			require.False(t, c.Finish(word, got, 3, 1))
		}
		require.Zero(t, c.Take())
	}
}

func TestClosedCounterRefusesAnyNumberOfAdds(t *testing.T) {
	const times = 1<<fastTimesBits - 1
	var c Counter
	require.True(t, c.Close(false))
	for range 1 << (64 - timesShift) / times { // enough to carry out of the word
		require.False(t, c.Add(1, times))
	}
	require.Zero(t, c.Take())
}

func TestRounderKeepsWhatItOwesWhenItGetsStripes(t *testing.T) {
	var r Rounder
	var rests [1000]int32
	var total int64
	for i := range rests {
		if i == 1 {
			r.stripe()
			r.mu.unlock()
		}
		total += r.Round(&rests[i], Parts/5*2)
	}
	owed := int64(0)
	for i := range r.stripes.Load().list {
		owed += int64(r.stripes.Load().list[i].word.Load())
	}
	require.Equal(t, int64(400*Parts), total*Parts+owed)
	require.InDelta(t, 400, total, 2)
}

func TestRounderLosesNoPartToRacingWriters(t *testing.T) {
	var r Rounder
	var rests [3]int32
	var sums [3]atomic.Int64
	var group sync.WaitGroup
	for w := range 4 {
		group.Go(func() {
			for i := range 30_000 {
				if w == 0 && i == 1000 { // one processor may never make writers meet
					r.stripe()
					r.mu.unlock()
				}
				sums[i%3].Add(r.Round(&rests[i%3], Parts/10))
			}
		})
	}
	group.Wait()
	for i := range sums {
		require.EqualValues(t, 4000, sums[i].Load())
	}
}

func TestCounterReadsEveryStripe(t *testing.T) {
	for _, closing := range []bool{false, true} {
		var c Counter
		c.Add(1, 1)
		stripes := newStriped[counterStripe]()
		c.stripes.Store(stripes)
		want := Delta{Sum: 1, Times: 1}
		for slices.ContainsFunc(indices(stripes.list), func(i int) bool { return stripes.list[i].word.Load() == 0 }) {
			stripes.resalt()
			require.True(t, c.Add(3, 1))
			want.Add(Delta{Sum: 3, Times: 1})
		}
		if closing {
			require.False(t, c.Close(false))
		}
		require.Equal(t, want, c.Peek())
		require.Equal(t, want, c.Take())
		require.Zero(t, c.Peek())
	}
}

func indices[T any](list []T) (all []int) {
	for i := range list {
		all = append(all, i)
	}
	return all
}

func TestCounterWhoseWordMovesUnderASpillGetsStripes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var c Counter
	got := c.word.Add(1 << 36)
	c.Add(0, 0) // spills it, alone
	require.Nil(t, c.stripes.Load())
	got = c.word.Add(got)
	c.word.Add(5) // another writer's
	require.True(t, c.Finish(&c.word, got, 1<<36, 0))
	require.NotNil(t, c.stripes.Load())
	require.Equal(t, Delta{Sum: 2<<36 + 5}, c.Take())
}

func TestDistributionReadsEveryStripe(t *testing.T) {
	for _, closing := range []bool{false, true} {
		var d Distribution
		d.Observe(100, nil)
		for range collisionLimit {
			d.collided(&d.base)
		}
		stripes := d.stripes.Load()
		require.NotNil(t, stripes)
		count := int64(1)
		for ; slices.ContainsFunc(indices(stripes.list), func(i int) bool { return stripes.list[i].recorder == nil }); count++ {
			stripes.resalt()
			require.True(t, d.Observe(2, nil))
		}
		if closing {
			require.False(t, d.Close(false, nil))
		}
		for _, got := range []Delta{d.Peek(true, nil), d.Take(true, nil)} {
			require.Equal(t, []int64{count, count}, []int64{got.Times, got.Histogram.Count})
			require.EqualValues(t, 98+2*count, got.Float)
		}
		require.Zero(t, d.Peek(true, nil))
	}
}

// The plain store that releases the lock is compiled out under -race, so CI runs this without it too.
func TestSpinLockExcludes(t *testing.T) {
	const writers, each = 8, 100_000
	var d Distribution
	var taken Delta
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for range each {
				// The base alone, so that all share one lock.
				for !d.base.TryObserve(float64(w)) {
					d.base.mu.lock()
					d.base.flush(nil)
					d.base.mu.unlock()
				}
			}
		})
	}
	for range 1000 {
		taken.Add(d.Take(true, nil))
	}
	group.Wait()
	taken.Add(d.Take(true, nil))
	require.EqualValues(t, writers*each, taken.Times)
	for value, count := range taken.Histogram.Bins() {
		require.EqualValues(t, each, count, value)
	}
}

func TestReadOfADistributionAllocatesOutsideItsLock(t *testing.T) {
	var d Distribution
	for i := range 1000 {
		d.Observe(float64(i), []float64{10, 100})
	}
	var c sketch.Copy
	require.Zero(t, testing.AllocsPerRun(10, func() { c.Of(&d.base.recorder.Recorder) }))
	buffered := d.base.buffered
	require.EqualValues(t, 1000, d.Peek(true, []float64{10, 100}).Histogram.Count)
	require.Equal(t, buffered, d.base.buffered, "a read bins nothing for the writers")
}

func TestQuietDistributionGivesItsRecorderBack(t *testing.T) {
	var d Distribution
	for _, values := range []int{smallBufferSize, 1000, 1} {
		for range values {
			d.Observe(1, nil)
		}
		require.EqualValues(t, values, d.Take(true, nil).Histogram.Count)
		require.Equal(t, values > smallBufferSize, d.base.recorder != nil)
	}
}

func TestOnlyABusyDistributionGetsTheLargeBuffer(t *testing.T) {
	var d Distribution
	for _, c := range []struct{ values, buffer int }{{busyCount, smallBufferSize}, {2 * busyCount, bufferSize}, {100, bufferSize}, {100, smallBufferSize}} {
		for range c.values {
			d.Observe(1, nil)
		}
		require.Len(t, d.base.buffer, c.buffer)
		require.EqualValues(t, c.values, d.Take(true, nil).Histogram.Count)
	}
}

func TestTotalIsTheExactSumRoundedOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var first, second Total
		exact := new(big.Float).SetPrec(4096)
		for range 1 + rng.IntN(8) {
			// Few bits far apart make ties.
			v := math.Ldexp(float64(rng.IntN(7)-2), 53*rng.IntN(4)-rng.IntN(3))
			[]*Total{&first, &second}[rng.IntN(2)].Add(Delta{Float: v})
			exact.Add(exact, big.NewFloat(v))
		}
		first.AddTotal(&second)
		want, _ := exact.Float64()
		require.Equal(t, want, first.Delta().Float)
	}
}
