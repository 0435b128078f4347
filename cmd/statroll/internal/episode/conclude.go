package episode

import (
	"cmp"
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const (
	// oneKey is the part of the change from which an episode is that of one key.
	oneKey = 0.9
	// A key is slower from one factor, and an episode of several borne out from another.
	slower, muchSlower = 1.5, 2
)

// blame finds the culprit, where portionOf says what each key added.
func (q *attribution) blame(portionOf func(*keyFigures) portion) {
	all := make([]contribution, len(q.keys))
	for i, k := range q.keys {
		all[i] = contribution{meaning.Subject(k.series), portionOf(k)}
		if !q.members[k.series] {
			all[i].change = 0
		} else if all[i].change > 0 {
			q.changes[k.series] = all[i].change
		}
	}
	q.Culprit = findCulprit(all, math.Inf(1))
}

// narrow leaves the episode with the culprit's keys, the most changed first, or with
// the one key that has nearly all of the change.
func (q *attribution) narrow() {
	var changed []*logindex.Series
	var all float64
	for _, k := range q.keys {
		if all += q.changes[k.series]; q.changes[k.series] > 0 && q.Culprit.Matches(meaning.Subject(k.series)) {
			changed = append(changed, k.series)
		}
	}
	if len(changed) == 0 {
		return
	}
	slices.SortStableFunc(changed, func(a, b *logindex.Series) int { return cmp.Compare(q.changes[b], q.changes[a]) })
	if q.Key, q.Series = "", changed; q.changes[changed[0]] >= oneKey*all {
		q.Key, q.Series = changed[0].Key, changed[:1]
	}
}

// affected returns the keys of which a narrowed episode gives its figures.
func (q *attribution) affected() []*keyFigures {
	return slices.DeleteFunc(slices.Clone(q.keys), func(k *keyFigures) bool {
		if q.Key != "" {
			return k.series.Key != q.Key
		}
		return !q.members[k.series] || !q.Culprit.Matches(meaning.Subject(k.series))
	})
}

// subjectCalls is the calls of the keys that differ only in how their calls ended.
type subjectCalls struct {
	labels        []catalog.Label
	inside, usual failed
	member        bool
	failing       []*keyFigures
}

func (q *attribution) subjects() (all []*subjectCalls) {
	byLabels := make(map[string]*subjectCalls)
	for _, k := range q.keys {
		labels, side, timing := q.Failures.Labels(k.series), q.Failures.Side(k.series), meaning.IsTiming(k.series.Stat)
		s := byLabels[labelsText(labels)]
		if s == nil {
			s = &subjectCalls{labels: labels}
			byLabels[labelsText(labels)], all = s, append(all, s)
		}
		s.inside.add(side, callsOf(&k.inside, timing))
		s.usual.add(side, callsOf(&k.usual, timing))
		if s.member = s.member || q.members[k.series]; side.Failed {
			s.failing = append(s.failing, k)
		}
	}
	return all
}

func (q *attribution) concludeFailure() bool {
	subjects := q.subjects()
	var inside, usual, own, expected, past failed
	for _, s := range subjects {
		inside.merge(s.inside)
		usual.merge(s.usual)
	}
	if usual.calls > 0 {
		q.Baseline = usual.share()
	}
	all := make([]contribution, len(subjects))
	for i, s := range subjects {
		// Calls with no past are expected to fail as the others do.
		due := s.inside.calls * failed{s.usual.failures + q.Baseline, s.usual.calls + 1}.share()
		if all[i] = (contribution{s.labels, portion{due: [2]float64{s.inside.calls}}}); !s.member {
			continue
		}
		all[i].change = s.inside.failures - due
		for _, k := range s.failing {
			if n := callsOf(&k.inside, meaning.IsTiming(k.series.Stat)); n > 0 && all[i].change > 0 {
				q.changes[k.series] = all[i].change * n / s.inside.failures
			}
		}
	}
	q.Level, q.Calls, q.Size = inside.share(), inside.calls, total(all).change
	q.Culprit = findCulprit(all, q.Size)
	for i, s := range subjects {
		if s.member && q.Culprit.Matches(s.labels) {
			own.merge(s.inside)
			past.merge(s.usual)
			expected.merge(failed{s.inside.failures - all[i].change, s.inside.calls})
		}
	}
	q.Culprit.Level = own.share()
	q.narrow()
	// Calls that used to fail less often than the others may only have been lucky.
	unlucky := min(q.Baseline, failed{past.failures + 2*math.Sqrt(past.failures) + 1, past.calls}.share())
	return isBeyondChance(own.failures, max(expected.failures+1, unlucky*own.calls)) && own.share() >= oddsTimes(2, expected.share())
}

// isBeyondChance reports whether a count is too far above its mean to be an accident. A small
// count's tail is longer than a normal one, so its Poisson deviance must say so too.
func isBeyondChance(count, mean float64) bool {
	const deviations, byDeviance = 6, 5
	return count-mean+1 >= deviations*math.Sqrt(mean) && 2*(count*math.Log(count/mean)-count+mean) >= byDeviance*byDeviance
}

func (q *attribution) concludeSlow() bool {
	var whole totals.Totals
	for _, k := range q.keys {
		whole.Merge(&k.usual)
	}
	if whole.Times.IsZero() {
		return !q.unconfirmed
	}
	// expected returns the time and the P99 that a key's calls would have had at their usual speed.
	expected := func(k *keyFigures) (time, p99 float64) {
		usual := &k.usual
		if usual.Times.IsZero() {
			usual = &whole
		}
		if p99 = usual.TypicalP99(); usual.P99Times == 0 {
			p99 = k.inside.TypicalP99()
		}
		return k.inside.Times.Float() * usual.Total() / usual.Times.Float(), p99
	}
	q.blame(func(k *keyFigures) portion {
		time, p99 := expected(k)
		p := portion{due: [2]float64{k.inside.Times.Float(), time}}
		// The fewer its calls, the more a key differs by chance.
		if factor := max(slower, 1+4/math.Sqrt(p.due[0])); k.inside.Total() >= factor*time || k.inside.TypicalP99() >= factor*p99 {
			p.change = max(0, k.inside.Total()-time)
		}
		return p
	})
	q.narrow()

	var inside totals.Totals
	var dueTime, dueLogP99, usualCalls float64
	for _, k := range q.affected() {
		time, p99 := expected(k)
		inside.Merge(&k.inside)
		if dueTime, usualCalls = dueTime+time, usualCalls+k.usual.Times.Float(); k.inside.P99Times > 0 {
			dueLogP99 += k.inside.P99Times * math.Log(p99)
		}
	}
	calls, dueP99 := inside.Times.Float(), math.Exp(dueLogP99/inside.P99Times)
	// The slowest of more calls is slower, and a small key's P99 is its slowest.
	onlyMore := calls > 2*usualCalls*q.usualToInside() && inside.Total() < 1.25*dueTime
	switch {
	case calls < fewCalls:
		return !q.unconfirmed
	case inside.Total() >= muchSlower*dueTime:
		q.Tail, q.Level, q.Baseline = false, inside.Total()/calls, dueTime/calls
	case inside.TypicalP99() >= muchSlower*dueP99 && !onlyMore:
		q.Tail, q.Level, q.Baseline = true, inside.TypicalP99(), dueP99
	default:
		return !q.unconfirmed
	}
	q.Size = calls
	return true
}

// usualToInside returns the factor that makes a usual amount one for the episode's time.
func (q *attribution) usualToInside() float64 {
	covered, reach := q.Sources[0].Fine(q.Stat.Family()), when.Range{From: q.From - usualReach, To: q.To + usualReach}
	var usual int64
	for _, calm := range q.unusual.Holes(reach) {
		usual += covered.Seconds(calm)
	}
	return float64(covered.Seconds(q.Range)) / float64(max(1, usual))
}

func (q *attribution) concludeClimb() {
	q.blame(func(k *keyFigures) portion { return portion{k.to - k.from, [2]float64{1, k.from}} })
	q.narrow()
	rule := meaning.RuleOf(q.Stat)
	q.Level, q.Baseline = 0, 0
	for _, k := range q.affected() {
		q.Level, q.Baseline = rule.Combine(q.Level, k.to), rule.Combine(q.Baseline, k.from)
	}
	q.Size = q.Level - q.Baseline
}

func (q *attribution) concludeRate() {
	scale, ofCalls := q.usualToInside(), q.IsOfCalls()
	q.blame(func(k *keyFigures) portion {
		due := scale * callsOf(&k.usual, ofCalls)
		change := callsOf(&k.inside, ofCalls) - due
		if q.Kind == Drop {
			change = -change
		}
		return portion{change, [2]float64{due}}
	})
}

// IsOfCalls reports whether an episode is in the rate of a timing's calls.
func (e *Episode) IsOfCalls() bool {
	return (e.Kind == Spike || e.Kind == Drop) && meaning.IsTiming(e.Stat) && !meaning.IsTimeSpent(e.Stat)
}

// concludeOverflow blames the values that the folded rows kept.
func (q *attribution) concludeOverflow() {
	var all []contribution
	folded := make(map[string]float64)
	for _, k := range q.keys {
		p := contribution{meaning.Subject(k.series), portion{due: [2]float64{k.usual.Times.Float()}}}
		if q.members[k.series] {
			p.change = k.inside.Times.Float()
			for _, label := range k.series.Stat.Labels(k.series.Key) {
				if label.Folded() {
					folded[label.Name] += p.change
				}
			}
		}
		p.labels = slices.DeleteFunc(p.labels, catalog.Label.Folded)
		all = append(all, p)
	}
	if total(all).due[0] > 0 {
		q.Culprit = findCulprit(all, math.Inf(1))
	}
	if len(q.Exploded) == 0 {
		for _, name := range q.Stat.LabelNames() {
			if folded[name] > total(all).change/2 {
				q.Exploded = append(q.Exploded, Exploded{Label: name})
			}
		}
	}
}
