package episode

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/putbucket"
)

const (
	// longestRestart is how many seconds a server may be away and only have restarted.
	longestRestart = 120
	// copyTime is how much earlier than others a log may end because it was copied first.
	copyTime = 5 * 60
	// overflowPause is the longest pause within one episode of overflow.
	overflowPause = 5 * 60
	// leastSlowShare is the baseline of a broker with no slow puts.
	leastSlowShare = 0.001
)

// source finds what concerns a server as a whole.
type source struct {
	*logindex.Source
	// began is where its keyed minutes do.
	began int64
	// running counts its minutes since the last that was not covered.
	running int
	stats   map[*logindex.Stat]*statTotal
	// closes are the times of the engine's closing lines.
	closes []int64

	slowShare *baseline
	bucket    *logindex.Track
	overflows []*Episode
	// countsOverflow is true if any overflow would show in the engine's own count.
	countsOverflow bool

	// The rest is about the minute in hand.
	puts, slowPuts float64
	// overflowed is the (other) row with most writes, and counted the engine's own count.
	overflowed              *logindex.Track
	overflowWrites, counted float64
}

// statTotal is one stat on one source.
type statTotal struct {
	keys int
	// open is the amount of the minute in hand, and last that of the one before.
	open, last float64
}

func newSource(log *logindex.Log, from *logindex.Source) *source {
	count := log.Stat(catalog.Overflow)
	return &source{
		countsOverflow: from.Engine && (count == nil || count.Selected),
		Source:         from, began: from.Fine(logindex.Keyed).Bounds().From,
		stats: make(map[*logindex.Stat]*statTotal), slowShare: &baseline{measure: share, least: leastSlowShare},
	}
}

func (s *source) stat(stat *logindex.Stat) *statTotal {
	if s.stats[stat] == nil {
		s.stats[stat] = new(statTotal)
	}
	return s.stats[stat]
}

// addPartial notes a line with SPAN. Only a close stamps one off the minute, or
// prints one of no length.
func (s *source) addPartial(r *logindex.Record) {
	if r.Dated && r.Window == logline.Minute && (r.Stamp%60 != 0 || r.Span < 1) && !slices.Contains(s.closes[max(0, len(s.closes)-1):], r.Stamp) {
		s.closes = append(s.closes, r.Stamp)
	}
}

func (s *source) add(k *key, totals logindex.Totals) {
	switch k.role {
	case putBucket:
		s.bucket, s.puts = k.track, s.puts+totals.Sum
		if slices.ContainsFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.Key == k.track.Series.Key && b.From >= SlowPut }) {
			s.slowPuts += totals.Sum
		}
	case overflowRow:
		writes := totals.Times
		if writes == 0 && totals.Sum != 0 {
			writes = 1
		}
		if writes > s.overflowWrites {
			s.overflowed, s.overflowWrites = k.track, writes
		}
	case overflowCount:
		if totals.Sum > s.counted {
			if s.counted = totals.Sum; s.overflowWrites == 0 {
				s.overflowed = k.track
			}
		}
	}
}

func (s *source) endMinute(end int64, from *logindex.SourceMinute) {
	if s.running++; from.Seconds[logindex.Keyed] == 0 {
		s.running = 0
	}
	for _, total := range s.stats {
		total.last, total.open = total.open, 0
	}
	if s.puts > 0 {
		s.slowShare.add(newSample(end, s.slowPuts/s.puts, s.puts))
	}
	// A log that prints only the top keys folds the others into (other) too. Where the
	// engine's own lines are there, its count alone tells of overflow.
	if s.countsOverflow {
		s.overflowWrites = 0
	}
	if s.overflowed != nil && (s.counted > 0 || !s.countsOverflow) {
		n := len(s.overflows)
		if n == 0 || end-60-s.overflows[n-1].To > overflowPause {
			s.overflows, n = append(s.overflows, newEpisode(Overflow, s.overflowed, when.Range{From: end - 60})), n+1
		}
		e := s.overflows[n-1]
		e.To, e.Size = end, e.Size+max(s.overflowWrites, s.counted)
	}
	s.puts, s.slowPuts, s.overflowed, s.overflowWrites, s.counted = 0, 0, nil, 0, 0
}

func (s *source) episodes(log *logindex.Log) []*Episode {
	var found []*Episode
	s.slowShare.finish(true)
	for _, e := range s.slowShare.found {
		slow := e.episode(Slow, s.bucket)
		slow.Size, found = e.sum, append(found, slow)
	}
	for _, e := range s.overflows {
		e.Ongoing, found = e.To >= s.Fine(logindex.Keyed).Bounds().To, append(found, e)
	}
	for _, e := range found {
		e.Key = ""
	}
	return append(found, s.outages(log)...)
}

// outages returns the restarts and the gaps, as stats.log shows them or, without
// one, store.log.
func (s *source) outages(log *logindex.Log) (found []*Episode) {
	family := logindex.Keyed
	if len(s.Fine(family)) == 0 {
		family = logindex.Store
	}
	covered := s.Fine(family)
	if len(covered) == 0 {
		return nil
	}
	add := func(kind Kind, span when.Range) *Episode {
		found = append(found, &Episode{Kind: kind, Range: span, Sources: []*logindex.Source{s.Source}, Size: float64(span.Seconds())})
		return found[len(found)-1]
	}
	bounds, store := covered.Bounds(), s.Fine(logindex.Store)
	for _, hole := range covered.Holes(bounds) {
		switch {
		case hole.Seconds() > longestRestart:
			add(Gap, hole)
		// If RocketMQ's store.log ran on, only lines were lost.
		case s.Engine || len(store.Holes(hole)) > 0:
			add(Restart, hole)
		}
	}
	for _, at := range s.closes {
		// A server that was back within a second left no hole.
		if around := (when.Range{From: at - 2, To: at + 2}); covered.Seconds(around) == around.Seconds() {
			add(Restart, when.Range{From: at, To: at})
		}
	}
	after := when.Range{From: bounds.To, To: bounds.To}
	for _, other := range log.AllSources {
		if fine := other.Fine(family); len(fine) > 0 {
			after.To = max(after.To, fine.Bounds().To)
		}
	}
	if after.Seconds() > copyTime {
		add(Gap, after).Ongoing = true
	}
	return found
}
