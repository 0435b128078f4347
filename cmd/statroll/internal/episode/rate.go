package episode

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const (
	// newAfter is how many minutes a source must have run for a key to count as new.
	newAfter = 10
	// leastSeconds is how much of a minute gives a rate.
	leastSeconds = 30
	// someBytes stands for one event of a size whose lines do not count their events.
	someBytes = 1000
	// leastShare is how much of its stat a key that comes and goes must have to matter,
	// and leastChange by how much of its stat any other must change.
	leastShare, leastChange = 0.1, 0.001
)

// keyRate finds the spikes and drops of one key. The rate of a timing is that of its calls.
type keyRate struct {
	baseline
	track           *logindex.Track
	stat            *statTotal
	ofCalls, isSize bool
	// errors is set for an errors stat that has no calls beside it.
	errors *meaning.Failures
	// isFailure marks a key that counts failures, of which there are usually none.
	isFailure bool

	// born is the key's first minute, and beside the stat's total in the minute before.
	born int64
	// isLate says that the source was running by then, and isNew that it had been for long.
	isLate, isNew bool
	beside        float64
	// sized counts the minutes that showed how much an event adds.
	sized float64
}

func newKeyRate(t *logindex.Track, s *source, end int64, errors *meaning.Failures) *keyRate {
	stat := t.Series.Stat
	k := &keyRate{
		baseline: baseline{measure: rate, least: 1, leastPeak: leastSpike, fromStart: end-s.began <= calmMinutes*60},
		track:    t, stat: s.stat(stat), errors: errors, born: end, isLate: s.running > 0, isNew: s.running >= newAfter, beside: s.stat(stat).last,
		ofCalls:   meaning.IsTiming(stat) && !meaning.IsTimeSpent(stat),
		isFailure: errors != nil || stat.Retries || catalog.Subject(t.Series.Key) != t.Series.Key,
	}
	if k.isSize = !k.ofCalls && k.stat.isSize; k.isSize {
		k.least = someBytes
	} else if errors != nil {
		k.leastPeak = leastErrors
	}
	return k
}

func (k *keyRate) add(end int64, lines *totals.Totals, seconds int64) {
	if seconds < leastSeconds {
		return
	}
	amount, times := callsOf(lines, k.ofCalls), lines.Times.Float()
	// An event may add only a fraction, or many bytes.
	if amount > 0 && times > 0 && (amount < times || k.isSize) {
		k.sized++
		k.least += (amount/times - k.least) / min(k.sized, smoothing)
	}
	amount *= 60 / float64(seconds)
	k.stat.open += amount
	// A new key has no baseline to go by. But failures are usually none, and one key is
	// not usually more than all the others. Its first minute may have caught only a moment.
	if k.isNew && !k.ready && end-k.born <= 60 && (amount > k.beside || k.isFailure) {
		k.beginAt(0)
	}
	// A large key that came late and went again at once was a burst, however short the log is.
	if k.isLate && !k.ready && amount == 0 && end-k.born <= calmMinutes*60 && slices.ContainsFunc(k.early, func(s sample) bool { return float64(s.value) > k.beside }) {
		k.beginAt(0)
	}
	events := 1 / k.least
	if k.isSize {
		events /= 2 // Sizes vary too, which about doubles the variance of their sum.
	}
	k.baseline.add(newSample(end, amount, events))
	k.track.Keep = k.open != nil && !k.endsShortLife(k.open) || k.change.isOpen()
}

// endsShortLife reports whether a drop is only the end of a key that came and went,
// as a client does. The key's whole life is then its excursion.
func (k *keyRate) endsShortLife(e *excursion) bool {
	return k.isNew && !e.up && e.From-k.born < settleAfter && e.recent < k.least && e.calm.minutes == 0 && (e.ongoing || e == k.open)
}

func (k *keyRate) episodes() (found []*Episode) {
	for _, e := range k.found {
		if k.endsShortLife(e) {
			minutes := float64(e.From-k.born)/60 + 1
			e = &excursion{Range: when.Range{From: k.born - 60, To: e.From}, up: true, tally: tally{sum: e.baseline * minutes, weight: minutes}}
		}
		switch first := k.isNew && e.up && e.From <= k.born; {
		case k.isFailure:
		// A key that came to stay is no spike.
		case first && (e.settled || e.mean() < leastShare*k.beside), e.excess() < leastChange*k.stat.mean()*e.weight:
			continue
		}
		found = append(found, k.episode(e))
	}
	// A daily job may be running as the log begins, so routine is ruled out first.
	found = withoutRoutine(found)
	if change := k.lastingChange(); change != nil && (change.up || !k.isFailure) {
		if i := slices.IndexFunc(found, func(e *Episode) bool { return e.To == change.From }); i >= 0 {
			if found = slices.Delete(found, i, i+1); !change.up || change.mean() >= k.leastPeak*k.least {
				found = append(found, k.episode(change))
			}
		}
	}
	if k.errors != nil {
		found = slices.DeleteFunc(found, func(e *Episode) bool { return e.Kind == Drop })
		for _, e := range found {
			e.Kind, e.Failures = Failure, k.errors
		}
	}
	return found
}

func (k *keyRate) episode(e *excursion) *Episode {
	out := e.describe(newTrackEpisode(Drop, k.track, e.Range))
	if out.Level, out.Baseline = out.Level/60, out.Baseline/60; e.up {
		out.Kind = Spike
	}
	return out
}
