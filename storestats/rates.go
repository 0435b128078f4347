package storestats

import (
	"sync"
	"time"
)

// Rates is a count per second over the last 10, 60 and 600 seconds, up to the
// latest whole second. A younger store gives the rate over its life so far.
type Rates struct{ Over10, Over60, Over600 float64 }

// The counts that have rates.
const (
	putCount = iota
	foundCount
	missCount
	transferredCount
	ratedCounts
)

type counts [ratedCounts]int64

const (
	keptSamples = 601
	// jitter is how far a sample may be off its second.
	jitter = time.Second / 2
)

// recentCounts keeps the totals of each of the last 600 seconds.
type recentCounts struct {
	mu      sync.Mutex // guards these:
	last    time.Time  // when the newest sample was taken
	samples []sample   // oldest first
}

type sample struct {
	age    time.Duration // since the first sample, on the monotonic clock
	totals counts
}

func (r *recentCounts) add(now time.Time, totals counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var age time.Duration
	if n := len(r.samples); n > 0 {
		gap := now.Sub(r.last)
		switch {
		case gap < 0: // a clock without a monotonic reading was set back
			gap = time.Second
		case gap < jitter: // too short a time to take a rate over
			return
		}
		age = r.samples[n-1].age + gap
	}
	r.last = now
	r.samples = append(r.samples[max(len(r.samples)+1-keptSamples, 0):], sample{age, totals})
}

func (r *recentCounts) rates() (all [ratedCounts]Rates) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for count := range all {
		all[count] = Rates{r.rate(count, 10*time.Second), r.rate(count, time.Minute), r.rate(count, 10*time.Minute)}
	}
	return all
}

// rate goes back by time and not by places, so that missed polls do not stretch
// the span. The caller holds the mutex.
func (r *recentCounts) rate(count int, span time.Duration) float64 {
	i := len(r.samples) - 1
	newest := r.samples[i]
	for i > 0 && newest.age-r.samples[i].age < span-jitter {
		i--
	}
	return perSecond(newest.totals[count]-r.samples[i].totals[count], newest.age-r.samples[i].age)
}

// perSecond divides before it multiplies, as RocketMQ's store does and its keyed
// stats do not. That decides the last digit.
func perSecond(n int64, elapsed time.Duration) float64 {
	if elapsed <= 0 {
		return 0
	}
	// The conversion stops a caller's sum from being fused with the product.
	return float64(float64(n) / inMillis(elapsed) * 1000)
}

func inMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
