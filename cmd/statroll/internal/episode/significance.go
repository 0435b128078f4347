package episode

import "math"

// This file judges which of a baseline's excursions are worth telling.

// significant is by how many standard deviations an excursion must differ in all.
const significant = 8

// The least that matters, in events: a minute's at the peak of a spike or of errors and
// before a drop, and slow or failed ones in a lasting stretch and in a brief one.
const (
	leastSpike, leastErrors, leastDrop = 30, 5, 10
	leastLasting, leastBrief           = 10, 20
)

const fewCalls, manyCalls, lastingMinutes = 30, 1000, 5

func (b *baseline) matters(e *excursion) bool {
	brief := e.far < calmMinutes
	switch {
	case !e.isSignificant(), e.up && brief && e.peak < 2*far*max(e.baseline, b.least):
		return false
	case b.measure == share, b.measure == failing:
		return e.excess() > leastBrief || !brief && e.excess() >= leastLasting
	case b.measure == tail:
		return 3*e.far >= 2*e.minutes && (e.far >= lastingMinutes || e.events >= manyCalls*float64(e.minutes))
	case b.measure == timing:
		// One slow call can lift the mean of a few, so a few must be slow for longer.
		calls := e.events / float64(e.minutes)
		if e.events < fewCalls && e.mean() < 2*far*e.baseline {
			return false
		}
		return calls >= manyCalls || 3*e.far >= 2*e.minutes && (e.far >= lastingMinutes || !brief && calls >= manyCalls/10)
	// One odd minute began it, and the daily rhythm kept it going.
	case e.minutes > smoothing && e.mean() < 1.5*e.baseline && e.baseline < 1.5*e.mean():
		return false
	case e.up:
		return e.peak >= b.leastPeak*b.least
	}
	// In some logs the first minute after a start is short, and does not say so.
	return e.far > 1
}

func (e *excursion) isSignificant() bool { return e.excess() >= significant*math.Sqrt(e.variance) }

func (e *excursion) isUnbroken() bool { return e.far == e.minutes && e.far >= lastingMinutes }

// isFalseStart reports whether the open excursion is only a few stray samples, which one that
// goes much further would take for its start.
func (b *baseline) isFalseStart(s sample) bool {
	const farLarger = 5
	e, next := b.open, b.tally(s)
	isStray := e.up && e.far < e.minutes+e.calm.minutes && e.far < lastingMinutes
	// isChance judges a timing by the runs of its strays, which must stay whole.
	return isStray && b.measure != tail && b.measure != timing && next.sum-e.baseline*next.weight > farLarger*e.excess()
}

func (b *baseline) countRises(p99 float64) {
	power := math.Ilogb(max(p99, b.least))
	for b.rises != nil && b.power < power {
		b.power++
		b.rises[b.power]++
	}
	if b.power = power; b.rises == nil {
		b.rises = make(map[int]int)
	}
}

// isChance reports whether far samples are so common that some run of them was bound to
// be this long. A P99 flips from minute to minute if about 1% of the calls are slow.
func (b *baseline) isChance(e *excursion) bool {
	strays := b.strays
	if !e.isUnbroken() {
		strays -= e.far
	}
	// The level follows a P99 that flips, which then strays less often than it rises so high.
	strays = max(strays, b.rises[math.Ilogb(e.mean())]-(e.minutes-e.far+1))
	goesOn := 1 - math.Pow(1-float64(strays)/float64(max(1, b.judged-e.minutes)), calmMinutes)
	return float64(b.judged)*math.Pow(goesOn, float64(e.far)) > 1e-3
}
