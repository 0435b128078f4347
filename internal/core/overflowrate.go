package core

import (
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
)

const (
	// maxWeight is the limit on one vote.
	maxWeight = 1 << 20
	// The mean amount is trusted after this many writes. At each tick, all before it count as that many.
	meanWrites = 64
	// With more writes than this in a tick, only one light write in sampleEvery votes, with that many times its weight.
	sampledAbove = 8192
	sampleEvery  = 4
)

// overflowRate is how much a full set has been turning away, against which a key or a value is
// found busy. A write weighs 1 or, if that is more, a counter's amount over the mean amount.
type overflowRate struct {
	turnedAway *cell.Counter
	weighed    bool // the set is a counter

	perUnit atomic.Uint64 // a float: the weight of an amount of 1
	// thisTick is the number of writes as of the last refresh, and lastTick that of the tick before.
	thisTick, lastTick atomic.Int64

	atTick                    cell.Delta // turnedAway then
	carriedSum, carriedWrites float64    // what earlier ticks count towards the mean
	sum                       float64    // of this tick, as of the last refresh
}

func (r *overflowRate) init(b *base) {
	r.turnedAway, r.atTick = &b.turnedAway, b.turnedAway.Peek()
	if r.weighed = b.spec.Kind == summary.Counter; r.weighed {
		r.perUnit.Store(math.Float64bits(1))
	}
}

func (r *overflowRate) weightOf(amount float64) float64 {
	return amount * math.Float64frombits(r.perUnit.Load())
}

// vote returns the weight of one write.
func (r *overflowRate) vote(amount int64) uint32 {
	if weight := r.weightOf(float64(amount)); weight >= 2 {
		return uint32(min(weight, maxWeight))
	}
	return 1
}

// recentWrites returns the number of writes that a busy value's are a share of.
func (r *overflowRate) recentWrites() int64 { return max(r.thisTick.Load(), r.lastTick.Load()) }

// drawVote returns the weight that a write votes with, which is 0 if it is not in the sample.
func (o *overflow[B]) drawVote(amount int64) uint32 {
	// The count of writes is cheaper than a random number, but large amounts do not move it.
	n, weight := o.rate.turnedAway.Recent(), o.rate.vote(amount)
	if amount >= cell.SmallSum {
		n = rand.Uint32()
	}
	if n%1024 == 1023 && o.keys.tableMu.TryLock() { // writers cannot afford to count themselves
		o.rate.refresh()
		o.keys.tableMu.Unlock()
	}
	// Multiples of the golden ratio give each key its share of the sample, at whatever interval it comes.
	lot := (n + uint32(o.rate.thisTick.Load())) * 0x9e3779b9
	switch {
	case amount < 0:
		return 0
	case weight >= sampleEvery || o.rate.recentWrites() <= sampledAbove:
		return weight
	case lot <= math.MaxUint32/sampleEvery:
		return weight * sampleEvery
	}
	return 0
}

// refresh returns the number of writes since the last tick.
func (r *overflowRate) refresh() int64 {
	now := r.turnedAway.Peek()
	r.sum = now.Units() - r.atTick.Units()
	r.thisTick.Store(now.Times - r.atTick.Times)
	return now.Times - r.atTick.Times
}

// confirm takes the mean amount anew, with a write that has not been counted yet, and reports
// whether a count of at least enough can be trusted. If amounts have grown, every vote so far
// weighed too much, and only that write can be weighed again.
func (r *overflowRate) confirm(amount int64, enough float64) bool {
	writes := float64(r.refresh()) + r.carriedWrites
	if !r.weighed {
		return true
	}
	if writes < meanWrites {
		return false
	}
	before := r.weightOf(1)
	r.setMean(writes, r.sum+r.carriedSum+float64(amount))
	if r.weightOf(1) >= before/2 {
		return true
	}
	// The write may now go to a key, but without it in the mean each of many such would stand out alone.
	r.carriedSum += float64(amount)
	return r.weightOf(float64(amount)) >= enough
}

func (r *overflowRate) setMean(writes, sum float64) {
	if sum > 0 {
		r.perUnit.Store(math.Float64bits(writes / sum))
	}
}

// endTick returns the number of writes in the tick.
func (r *overflowRate) endTick() int64 {
	now := r.turnedAway.Peek()
	n := now.Times - r.atTick.Times
	writes, sum := r.carriedWrites+float64(n), r.carriedSum+now.Units()-r.atTick.Units()
	if r.weighed && writes >= meanWrites {
		r.setMean(writes, sum)
		writes, sum = meanWrites, sum*meanWrites/writes
	}
	r.atTick, r.carriedWrites, r.carriedSum = now, writes, sum
	r.thisTick.Store(0)
	r.lastTick.Store(n)
	return n
}
