package episode

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Finder finds the episodes in one pass through a log.
type Finder struct {
	log     *logindex.Log
	minutes *logindex.Minutes
	// keys holds what is kept for each track, by its ID.
	keys    []*key
	sources map[*logindex.Source]*source
	flows   flows
}

// NewFinder returns a Finder for the selected stats of a log, on all its sources.
func NewFinder(log *logindex.Log) *Finder {
	f := &Finder{log: log, sources: make(map[*logindex.Source]*source), flows: newFlows(log)}
	for _, s := range log.AllSources {
		f.sources[s] = newSource(log, s)
	}
	f.minutes = log.NewMinutes(true, f.minute)
	return f
}

// Add takes the records of Log.EachEverywhere.
func (f *Finder) Add(r *logindex.Record) {
	if r.Has&logline.HasSpan != 0 {
		f.sources[r.Source].addPartial(r)
	}
	f.minutes.Add(r)
}

// Finish returns the episodes in order of their starts.
func (f *Finder) Finish() []*Episode {
	f.minutes.Finish()
	var all []*Episode
	for _, k := range f.keys {
		if k != nil {
			all = append(all, k.episodes()...)
		}
	}
	all = append(all, f.flows.episodes()...)
	for _, s := range f.log.AllSources {
		all = append(all, f.sources[s].episodes(f.log)...)
	}
	return merge(all, func(s *logindex.Source, stat *logindex.Stat) int { return f.sources[s].stat(stat).keys })
}

func (f *Finder) minute(m *logindex.Minutes) {
	for _, from := range m.Sources {
		s := f.sources[from.Source]
		for _, t := range from.Recent {
			if !t.Printed() {
				continue
			}
			k := f.key(t, s, m.End)
			if totals, known := m.Read(t); known {
				k.add(m.End, totals, s)
			}
		}
		s.endMinute(m.End, from)
	}
	f.flows.minute(m)
}

// role is what a track's lines are used for, besides its baselines.
type role uint8

const (
	plain role = iota
	putBucket
	overflowRow
	overflowCount
)

// key is what is kept for one series on one source.
type key struct {
	track *logindex.Track
	role  role
	stat  *statTotal
	// Either baseline may be nil. The rate of a timing is that of its calls.
	rate, timing *baseline
	isTiming     bool
	// isFailure marks a key that counts failures, of which there are usually none.
	isFailure bool

	// born is the first minute of a key that came while the source was running,
	// and beside is the stat's total in the minute before.
	born   int64
	isNew  bool
	beside float64
}

func (f *Finder) key(t *logindex.Track, s *source, end int64) *key {
	if t.ID >= len(f.keys) {
		f.keys = append(f.keys, make([]*key, t.ID+1-len(f.keys))...)
	}
	if f.keys[t.ID] == nil {
		f.keys[t.ID] = f.newKey(t, s, end)
	}
	return f.keys[t.ID]
}

// newAfter is how many minutes a source must have run for a key to count as new.
const newAfter = 10

func (f *Finder) newKey(t *logindex.Track, s *source, end int64) *key {
	stat := t.Series.Stat
	k := &key{track: t, stat: s.stat(stat), isTiming: stat.Kind() == logline.Timing, born: end, isNew: s.running >= newAfter}
	k.beside, k.isFailure = k.stat.last, f.isFailure(t.Series)
	fromStart := end-s.began <= calmMinutes*60
	_, rocketMQ := catalog.Lookup(stat.Name)
	switch {
	case stat.Name == logline.PutLatency:
		k.role = putBucket
	case t.Series.IsOverflow():
		k.role = overflowRow
	case stat.Name == catalog.Overflow && !strings.HasSuffix(t.Series.Key, "@not_finite"): // Those are dropped.
		k.role = overflowCount
	case strings.HasPrefix(stat.Name, "STATROLL_"):
	case stat.Name == catalog.Gets && f.flows.add(t, f.minutes):
		k.stat.keys++
	case k.isTiming:
		k.stat.keys++
		// A pull that waits for messages looks slow, and a size is never slow.
		if stat.Name != "PULL_RT" && (stat.Unit == "" || stat.IsTime()) {
			k.timing = &baseline{measure: timing, least: 1e-9}
		}
		if !rocketMQ {
			k.rate = &baseline{measure: rate, least: 1, fromStart: fromStart}
		} else if k.timing != nil {
			k.timing.least = 2 // RocketMQ times each call in whole milliseconds.
		}
	default:
		k.stat.keys++
		k.rate = &baseline{measure: rate, least: 1, fromStart: fromStart}
	}
	return k
}

// leastSeconds is how much of a minute gives a rate.
const leastSeconds = 30

func (k *key) add(end int64, totals logindex.Totals, s *source) {
	if k.role != plain {
		s.add(k, totals)
		return
	}
	if k.timing != nil && totals.Times > 0 {
		k.timing.add(newSample(end, totals.Sum/totals.Times, totals.Times))
	}
	if k.rate == nil || totals.Seconds < leastSeconds {
		return
	}
	amount := totals.Sum
	if k.isTiming {
		amount = totals.Times
	} else if 0 < amount && amount < totals.Times {
		k.rate.least = amount / totals.Times // Each event adds only a fraction.
	}
	amount *= 60 / float64(totals.Seconds)
	k.stat.open += amount
	// A new key has no baseline to go by. But failures are usually none, and one
	// key is not usually more than all the others.
	if k.isNew && end == k.born && (amount > k.beside || k.isFailure) {
		k.rate.ready, k.rate.last = true, end
	}
	k.rate.add(newSample(end, amount, 1/k.rate.least))
	k.track.Keep = k.rate.open != nil && !k.endsVisit(k.rate.open) || k.rate.change.isOpen()
}

func (f *Finder) isFailure(s *logindex.Series) bool {
	role := catalog.MiddlewareRole(s.Stat.Name, func(name string) bool { return f.log.Stat(name) != nil })
	return role == catalog.Errors || s.Stat.IsFailure(s.Key) ||
		strings.HasPrefix(s.Key, "%RETRY%") || strings.HasPrefix(s.Key, "%DLQ%") ||
		slices.Contains([]string{"SNDBCK_PUT_NUMS", "SNDBCK2DLQ_TIMES", "DLQ_PUT_NUMS", "CONSUME_FAILED_TPS"}, s.Stat.Name)
}

// endsVisit reports whether a drop is only the end of a key that came and went,
// as a client does. The key's whole life is then its excursion.
func (k *key) endsVisit(e *excursion) bool {
	return k.isNew && !e.up && e.From-k.born < settleAfter && e.recent < k.rate.least && e.calm.minutes == 0 && (e.ongoing || e == k.rate.open)
}

// leastShare is how much of its stat a key that comes and goes must have to matter.
const leastShare = 0.1

func (k *key) episodes() (found []*Episode) {
	if k.timing != nil {
		k.timing.finish(true)
		for _, e := range k.timing.found {
			slow := e.episode(Slow, k.track)
			slow.Size, found = e.events, append(found, slow)
		}
	}
	if k.rate == nil {
		return found
	}
	k.rate.finish(true)
	var rates []*Episode
	for _, e := range k.rate.found {
		if k.endsVisit(e) {
			minutes := float64(e.From-k.born)/60 + 1
			e = &excursion{Range: when.Range{From: k.born - 60, To: e.From}, up: true, tally: tally{sum: e.baseline * minutes, weight: minutes}}
		}
		// A key that came to stay is no spike.
		if first := k.isNew && e.up && e.From < k.born; !first || k.isFailure || !e.settled && e.mean() >= leastShare*k.beside {
			rates = append(rates, e.rateEpisode(k.track))
		}
	}
	// A daily job may be running as the log begins, so routine is ruled out first.
	rates = withoutRoutine(rates)
	if change := k.rate.lastingChange(); change != nil && (change.up || !k.isFailure) {
		if i := slices.IndexFunc(rates, func(e *Episode) bool { return e.To == change.From }); i >= 0 {
			if rates = slices.Delete(rates, i, i+1); !change.up || change.mean() >= leastSpike*k.rate.least {
				rates = append(rates, change.rateEpisode(k.track))
			}
		}
	}
	return append(found, rates...)
}

func (e *excursion) episode(kind Kind, t *logindex.Track) *Episode {
	out := newEpisode(kind, t, e.Range)
	out.Ongoing, out.Settled, out.Level, out.Baseline, out.Size = e.ongoing, e.settled, e.mean(), e.baseline, e.excess()
	return out
}

func (e *excursion) rateEpisode(t *logindex.Track) *Episode {
	out := e.episode(Drop, t)
	if out.Level, out.Baseline = out.Level/60, out.Baseline/60; e.up {
		out.Kind = Spike
	}
	return out
}
