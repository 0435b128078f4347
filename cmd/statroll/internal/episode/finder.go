package episode

import (
	"runtime"
	"slices"
	"sync"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

// Finder finds the episodes of a log.
type Finder struct {
	log      *logindex.Log
	minutes  *logindex.Minutes
	failures []*meaning.Failures
	// keys holds what is kept for each track.
	keys    logindex.ByID[*key]
	sources []*source
	flows   flows
}

// NewFinder returns a Finder for the selected stats of a log, on all its sources.
func NewFinder(log *logindex.Log, failures []*meaning.Failures) *Finder {
	f := &Finder{log: log, failures: failures, flows: newFlows(log)}
	for _, s := range log.AllSources {
		f.sources = append(f.sources, newSource(log, s))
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
	case r.Series.Stat.Name == catalog.LabelValues:
		f.sources[r.Source.ID].overflow.addEstimate(r)
	default:
		f.sources[r.Source.ID].gauges.add(r)
	}
}

// Finish returns the episodes in order of their starts.
func (f *Finder) Finish() []*Episode {
	f.minutes.Finish()
	// In a log shorter than a warm-up, all of a key's minutes are judged only now.
	rated := slices.DeleteFunc(f.keys, func(k *key) bool { return k == nil || k.rate == nil })
	var wg sync.WaitGroup
	for keys := range slices.Chunk(rated, len(rated)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, k := range keys {
				k.rate.finish(true)
			}
		})
	}
	wg.Wait()
	var all []*Episode
	for _, k := range rated {
		all = append(all, k.rate.episodes()...)
	}
	all = append(all, f.flows.episodes()...)
	outages := f.log.Outages()
	for _, s := range f.log.AllSources {
		all = append(all, f.sources[s.ID].episodes(outages)...)
	}
	all = joinKeys(all, func(s *logindex.Source, stat *logindex.Stat) int { return f.sources[s.ID].stat(stat).keys })
	return merge(append(attribute(f.log, all), outageEpisodes(outages)...))
}

func (f *Finder) minute(m *logindex.Minutes) {
	for _, from := range m.Sources {
		s := f.sources[from.ID]
		for _, t := range from.Recent {
			if !t.Printed() {
				continue
			}
			k := f.key(t, s, m.End)
			if lines, seconds, known := m.Read(t); known {
				k.add(m.End, lines, seconds, s)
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
	other func(*totals.Totals)
	// isTraffic says that its calls are the host's work.
	isTraffic, isTiming bool
}

type membership struct {
	*group
	meaning.Side
}

func (f *Finder) key(t *logindex.Track, s *source, end int64) *key {
	k := f.keys.At(t.ID)
	if *k == nil {
		*k = f.newKey(t, s, end)
	}
	return *k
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

	k.isTraffic = k.isTiming || !s.stat(stat).isSize
	if meaning.MeasuresTime(stat) && !stat.Waits {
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
	if !f.flows.add(t, f.minutes) && (!k.isTiming || !stat.ByKey) {
		k.rate = newKeyRate(t, s, end, alone)
	}
	return k
}

func (k *key) add(end int64, lines *totals.Totals, seconds int64, s *source) {
	if k.other != nil {
		k.other(lines)
	}
	if k.rate != nil {
		k.rate.add(end, lines, seconds)
	}
	if lines.IsZero() {
		return
	}
	calls := callsOf(lines, k.isTiming)
	if k.isTraffic {
		s.gauges.traffic.open += calls
	}
	for _, g := range k.timed {
		s.groups.touch(g).timed.Merge(lines)
	}
	for _, m := range k.counted {
		s.groups.touch(m.group).counted.add(m.Side, calls)
	}
}

// callsOf returns a timing's calls, or else all that the lines add up to.
func callsOf(lines *totals.Totals, isTiming bool) float64 {
	if isTiming {
		return lines.Times.Float()
	}
	return lines.Total()
}
