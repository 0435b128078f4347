package episode

import (
	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

// Finder finds the episodes of a log.
type Finder struct {
	log      *logindex.Log
	minutes  *logindex.Minutes
	failures []*meaning.Failures
	// keys holds what is kept for each track, by its ID.
	keys    []*key
	sources map[*logindex.Source]*source
	flows   flows
}

// NewFinder returns a Finder for the selected stats of a log, on all its sources.
func NewFinder(log *logindex.Log, failures []*meaning.Failures) *Finder {
	f := &Finder{log: log, failures: failures, sources: make(map[*logindex.Source]*source), flows: newFlows(log)}
	for _, s := range log.AllSources {
		f.sources[s] = newSource(log, s)
	}
	f.minutes = log.NewMinutes(true, f.minute)
	return f
}

// Add takes the records of Log.EachEverywhere.
func (f *Finder) Add(r *logindex.Record) {
	switch {
	case r.Kind != logline.Gauge:
		f.minutes.Add(r)
	case !r.Dated:
	case r.Series.Stat.Name == labelValues:
		f.sources[r.Source].overflow.addEstimate(r)
	default:
		f.sources[r.Source].gauges.add(r)
	}
}

// Finish returns the episodes in order of their starts.
func (f *Finder) Finish() ([]*Episode, error) {
	f.minutes.Finish()
	var all []*Episode
	for _, k := range f.keys {
		if k != nil && k.rate != nil {
			all = append(all, k.rate.episodes()...)
		}
	}
	all = append(all, f.flows.episodes()...)
	outages := f.log.Outages()
	for _, s := range f.log.AllSources {
		all = append(all, f.sources[s].episodes(outages)...)
	}
	all = joinKeys(all, func(s *logindex.Source, stat *logindex.Stat) int { return f.sources[s].stat(stat).keys })
	all, err := attribute(f.log, all)
	return merge(append(all, outageEpisodes(outages)...)), err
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

// key is where the minutes of one series on one source go.
type key struct {
	// rate is nil if the key's rate is not followed.
	rate *keyRate
	// timed and counted are the groups whose timing, and whose failures, it is part of.
	timed   []*group
	counted []membership
	// other takes the minutes that concern the source as a whole.
	other func(logindex.Totals)
	// isTraffic says that its calls are the host's work.
	isTraffic, isTiming bool
}

type membership struct {
	*group
	meaning.Side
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

func (f *Finder) newKey(t *logindex.Track, s *source, end int64) *key {
	series, stat := t.Series, t.Series.Stat
	k := &key{isTiming: meaning.IsTiming(stat)}
	if k.other = s.slowPuts.follow(t); k.other != nil {
		return k
	}
	if k.other = s.overflow.follow(series); meaning.IsOwn(stat) {
		return k
	}

	k.isTraffic = k.isTiming || !meaning.IsSize(stat)
	if meaning.MeasuresTime(stat) && !catalog.IncludesWaiting(stat.Name) {
		k.timed = s.groups.timing(series)
	}
	// Failures that have a share are judged by it, and not by their rate.
	hasShare, alone := false, (*meaning.Failures)(nil)
	for _, account := range f.failures {
		switch {
		case !account.Has(stat):
		case account.Calls == nil:
			alone = account
		default:
			side := account.Side(series)
			hasShare = hasShare || side.Failed
			for _, g := range s.groups.failing(account, series) {
				k.counted = append(k.counted, membership{g, side})
			}
		}
	}
	if hasShare || series.IsFolded() {
		return k
	}
	s.stat(stat).keys++
	// A broker counts the calls that it times in other stats.
	if !f.flows.add(t, f.minutes) && (!k.isTiming || !catalog.IsBrokers(stat.Name)) {
		k.rate = newKeyRate(t, s, end, alone)
	}
	return k
}

func (k *key) add(end int64, totals logindex.Totals, s *source) {
	if k.other != nil {
		k.other(totals)
	}
	if k.rate != nil {
		k.rate.add(end, &totals)
	}
	if totals.Times == 0 && totals.Sum == 0 {
		return
	}
	if k.isTraffic {
		s.gauges.traffic.open += callsOf(&totals, k.isTiming)
	}
	for _, g := range k.timed {
		s.groups.touch(g).timed.Merge(&totals)
	}
	for _, m := range k.counted {
		s.groups.touch(m.group).counted.add(m.Side, callsOf(&totals, k.isTiming))
	}
}

// callsOf returns a timing's calls, or a count's sum.
func callsOf(totals *logindex.Totals, isTiming bool) float64 {
	if isTiming {
		return totals.Times
	}
	return totals.Sum
}
