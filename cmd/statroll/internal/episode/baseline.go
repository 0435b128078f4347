package episode

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// measure is what a baseline's values are.
type measure uint8

const (
	// rate is an amount a minute. A sample's events is how many make up one unit.
	rate measure = iota
	// share is the part of a sample's events that were slow.
	share
	// failing is the part that failed.
	failing
	// timing is the mean time of a sample's events, and tail their typical P99.
	timing
	tail
)

const (
	// far is how many times the baseline, or what part of it, begins an excursion.
	far = 2.5
	// smoothing is how many minutes the baseline follows. A daily rhythm of ±70%
	// moves a rate by at most driftPerHour, so the baseline lags by under a tenth.
	smoothing    = 20
	driftPerHour = 0.26
	// warmUp is how many samples the first baseline is taken from, and leastSamples
	// how many it needs.
	warmUp, leastSamples = 120, 5
	// opening is how many samples at one level show what was usual before a change.
	opening = 10
	// calmMinutes is how many usual samples end an excursion.
	calmMinutes = 3
	// A rate's baseline is stale after so long with no sample.
	staleAfter = 45 * 60
	// A rate that stays at a new level for this long has a new baseline.
	settleAfter = 6 * 3600
)

type sample struct {
	// minute counts from 1970, which keeps a warm-up small.
	minute        int32
	value, events float32
}

func newSample(end int64, value, events float64) sample {
	const limit = math.MaxFloat32
	return sample{int32(end / 60), float32(min(max(value, -limit), limit)), float32(events)}
}

func (s sample) end() int64 { return int64(s.minute) * 60 }

// baseline follows one series of samples, and finds where it is far from itself.
// The level stands still during an excursion, which therefore cannot hide itself.
type baseline struct {
	measure measure
	// least is the lowest level by which a ratio is judged.
	least float64
	// leastPeak is how many times that a rate must reach in a spike.
	leastPeak float64
	// fromStart is true while its samples have run on since the log began.
	fromStart bool

	early []sample
	ready bool
	// first is where the warm-up began, and last where the latest sample ends.
	first, last int64
	// level is the moving mean, and noise the standard deviation around it.
	level, noise float64
	// judged counts the samples, and strays the far ones outside long unbroken excursions.
	judged, strays int
	// rises counts how often a tail has risen through each power of 2, and power is that of its last sample.
	rises map[int]int
	power int

	open  *excursion
	found []*excursion
	// change is the time after an excursion with which the log begins: see lastingChange.
	change *excursion
}

// excursion is a stretch of samples that are far from the baseline.
type excursion struct {
	when.Range
	up               bool
	ongoing, settled bool
	baseline         float64
	// recent follows its level, and peak is the furthest value.
	recent, peak float64
	// far counts the samples that were far from the baseline.
	far int
	tally
	// calm is the usual samples since its last one. They count if it goes on.
	calm tally
}

// tally adds samples up.
type tally struct {
	minutes int
	// sum and weight give the mean. For a share the weights are the events.
	sum, weight, events, variance float64
}

func (t *tally) add(more tally) {
	*t = tally{t.minutes + more.minutes, t.sum + more.sum, t.weight + more.weight, t.events + more.events, t.variance + more.variance}
}

func (b *baseline) tally(s sample) tally {
	weight := 1.0
	if b.measure == share || b.measure == failing {
		weight = float64(s.events)
	}
	return tally{1, float64(s.value) * weight, weight, float64(s.events), weight * weight * max(b.noise*b.noise, b.chance(s))}
}

func (t *tally) mean() float64       { return t.sum / t.weight }
func (e *excursion) excess() float64 { return math.Abs(e.sum - e.baseline*e.weight) }

// describe gives an episode the excursion's figures.
func (e *excursion) describe(out *Episode) *Episode {
	out.Ongoing, out.Settled, out.Level, out.Baseline, out.Size = e.ongoing, e.settled, e.mean(), e.baseline, e.excess()
	out.strength = e.excess() / math.Sqrt(e.variance)
	return out
}

func (b *baseline) add(s sample) {
	if s.end()-b.last > staleAfter && (b.ready || len(b.early) > 0) {
		if b.measure == rate && (!b.ready || b.level > b.least) {
			b.finish(false)
			b.ready, b.fromStart = false, false
		} else if b.open != nil {
			b.close()
		}
	}
	if b.last = s.end(); b.ready {
		b.judge(s)
		return
	}
	if len(b.early) == opening {
		b.early = slices.Grow(b.early, warmUp-opening) // It is no key that only comes and goes.
	}
	if b.early = append(b.early, s); len(b.early) == warmUp {
		b.begin()
	}
}

// begin takes the first baseline from the early samples, and then judges them.
func (b *baseline) begin() {
	early := b.early
	if len(early) < leastSamples {
		b.early = nil
		return
	}
	values, steps := make([]float64, warmUp)[:len(early)], make([]float64, warmUp)[:len(early)-1]
	for i, s := range early {
		if values[i] = float64(s.value); i > 0 {
			steps[i-1] = math.Abs(values[i] - values[i-1])
		}
	}
	// Slow puts are rare, so their usual share is a low one even if most of these have many.
	usual := 0.5
	if b.measure == share {
		usual = 0.25
	}
	before := slices.Clone(values[:min(max(len(values)/4, calmMinutes), opening)])
	some := min(max(len(values)/4, calmMinutes), smoothing)
	first, last := quantile(values[:some], usual), quantile(values[len(values)-some:], usual)
	// The first few are nearest in time, unless they are an excursion themselves.
	if b.level = quantile(values, usual); alike(first, b.level) || alike(first, last) {
		b.level = first
	} else if b.measure != rate && 2*slices.Max(before) < b.level {
		// What is slow can only be far above its baseline.
		b.level = quantile(before, usual)
	}
	if b.measure == failing {
		b.level = b.usualFailing()
	}
	// In a very short log, half of the steps may be the way into one failure and out of it.
	typical := 0.5
	if b.measure == failing && len(early) < opening {
		typical = 0.25
	}
	b.first, b.noise = early[0].end()-60, quantile(steps, typical)
	b.beginAt(b.level)
}

// beginAt ends the warm-up with a level, and judges the early samples by it.
func (b *baseline) beginAt(level float64) {
	early := b.early
	b.early, b.ready, b.level = nil, true, level
	for _, s := range early {
		b.judge(s)
	}
}

// usualFailing pools the early samples, less the stretches that are far above the best.
// A quantile would be 0 wherever most minutes have no failure.
func (b *baseline) usualFailing() float64 {
	var stretches []failed
	best := 1.0
	for samples := range slices.Chunk(b.early, min(opening, len(b.early)/4+1)) {
		var f failed
		for _, s := range samples {
			f.merge(failed{float64(s.value * s.events), float64(s.events)})
		}
		// The best of several was also lucky.
		stretches, best = append(stretches, f), min(best, failed{f.failures + 2, f.calls}.share())
	}
	var usual failed
	for _, f := range stretches {
		if f.share() <= farFailing(max(best, b.least), f.calls) {
			usual.merge(f)
		}
	}
	return usual.share()
}

// oddsTimes returns the share whose odds are so many times those of another. Unlike a
// multiple of the share itself, it can always be reached.
func oddsTimes(factor, share float64) float64 { return factor * share / (1 + (factor-1)*share) }

// farFailing returns the share of so many calls that is far above a level, and no accident.
func farFailing(level, calls float64) float64 {
	return min(max(oddsTimes(far, level), level+3*math.Sqrt(level*(1-level)/calls)+1/calls), max(0.999, level*1.001))
}

// threshold returns from where a sample is far above a level.
func (b *baseline) threshold(level float64, s sample) float64 {
	if level = max(level, b.least); b.measure == failing {
		return farFailing(level, float64(s.events))
	}
	return far * level
}

func alike(a, b float64) bool { return a <= 2*b && b <= 2*a }

// quantile reorders values. It sorts only as far as it must, since each key's warm-up calls it.
func quantile(values []float64, q float64) float64 {
	rank := int(q * float64(len(values)))
	for len(values) > 4 {
		pivot, below := values[len(values)/2], 0
		for i, v := range values {
			if values[i], values[below] = values[below], v; v < pivot {
				below++
			}
		}
		if below == 0 {
			break
		} else if rank < below {
			values = values[:below]
		} else {
			values, rank = values[below:], rank-below
		}
	}
	slices.Sort(values)
	return values[rank]
}

// chance returns the variance that chance alone gives a sample at the baseline.
func (b *baseline) chance(s sample) float64 {
	level, events := max(b.level, b.least), float64(s.events)
	switch b.measure {
	case tail:
		return level * level / 4 * min(1, tailCalls/events)
	case timing:
		const rounding = 0.005 // Of a mean with two decimals.
		if v := float64(s.value) * 100; math.Abs(v-math.Round(v)) < 1e-3 {
			return level*level/4/events + rounding*rounding
		}
		return level * level / 4 / events
	}
	return level / events
}

func (b *baseline) judge(s sample) {
	b.followChange(s)
	if b.judged++; b.measure == tail {
		b.countRises(float64(s.value))
	}
	if b.open != nil && b.isFalseStart(s) {
		b.close()
	}
	v, e := float64(s.value), b.open
	if e == nil {
		up, down := v >= b.threshold(b.level, s), b.measure == rate && v <= b.level/far && b.level >= leastDrop*b.least
		// A sum that may be negative has no ratio to its baseline.
		if !up && !down || b.level < 0 {
			b.learn(s)
			return
		}
		e = &excursion{Range: when.Range{From: s.end() - 60}, up: up, baseline: b.level, recent: v, peak: v}
		b.open = e
	} else if !b.continues(e, s) {
		if e.calm.add(b.tally(s)); e.calm.minutes == calmMinutes {
			b.close()
		}
		return
	}

	e.calm.add(b.tally(s))
	e.add(e.calm)
	e.To, e.far, e.calm = s.end(), e.far+1, tally{}
	if e.recent += (v - e.recent) / 4; e.up == (v > e.peak) {
		e.peak = v
	}
	switch {
	case b.measure != rate:
	// One odd minute of a small key began it, and the daily rhythm would keep it going.
	case e.minutes >= opening && e.minutes <= smoothing && alike(e.mean(), e.baseline):
		b.close()
	case e.Seconds() >= settleAfter && e.recent > b.least:
		e.settled = true
		b.close()
		b.level = e.recent
	}
}

// continues reports whether a sample is nearer to the excursion than to the
// baseline, or else still far from wherever the rhythm may have taken that.
func (b *baseline) continues(e *excursion, s sample) bool {
	v, level, limit := float64(s.value), max(e.baseline, b.least), far
	if b.measure == rate {
		limit *= math.Exp(driftPerHour * min(float64(s.end()-e.From), settleAfter) / 3600)
	}
	between := math.Sqrt(max(0, e.recent) * level)
	if b.measure == failing {
		return v >= min(max(between, 2*level), b.threshold(level, s))
	} else if e.up {
		return v >= min(between, level*limit)
	}
	return v <= max(between, level/limit)
}

// learn moves the baseline towards a sample, by no more than an outlier should.
func (b *baseline) learn(s sample) {
	off := float64(s.value) - b.level
	if variance := max(b.noise*b.noise, b.chance(s), b.level*b.level/400); off*off > 9*variance {
		off = math.Copysign(3*math.Sqrt(variance), off)
	}
	const deviations = 1.25 // Standard ones in a mean absolute one.
	b.level += off / smoothing
	b.noise += (deviations*math.Abs(off) - b.noise) / smoothing
}

func (b *baseline) close() {
	e := b.open
	if !e.isUnbroken() {
		b.strays += e.far
	}
	if b.open = nil; b.matters(e) {
		b.keep(e)
		b.beginChange(e)
	} else {
		// It was noise, which the baseline has to know of. But a burst that was only too
		// small to tell is no part of the usual level.
		for range min(e.minutes, smoothing) {
			b.learn(newSample(e.To, e.mean(), e.events/float64(e.minutes)))
		}
		if b.measure == rate && e.calm.minutes > 0 && e.far >= lastingMinutes && e.isSignificant() {
			b.level = e.baseline
		}
	}
	if b.measure == rate && e.calm.minutes > 0 && e.minutes > smoothing {
		// The rhythm has moved on meanwhile. But a small key's calm minutes may be so by chance.
		events := math.Abs(e.calm.sum) / b.least
		b.level += (e.calm.mean() - b.level) * (events + 1) / (events + leastSpike)
	}
}

// finish judges what is left, at the end of the log or before a long gap.
func (b *baseline) finish(atEnd bool) {
	if !b.ready {
		b.begin()
	}
	if b.open != nil {
		b.open.ongoing = atEnd && b.open.calm.minutes == 0
		b.close()
	}
	if b.change.isOpen() {
		b.change.ongoing = atEnd
	}
}
