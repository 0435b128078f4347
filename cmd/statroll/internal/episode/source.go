package episode

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

// source is what is kept of a server as a whole.
type source struct {
	*logindex.Source
	// began is where its keyed minutes do.
	began int64
	// running counts its minutes since the last that was not covered.
	running int
	stats   map[*logindex.Stat]*statTotal

	groups   groups
	gauges   gauges
	overflow overflow
	slowPuts slowPuts
}

// statTotal is one stat on one source.
type statTotal struct {
	keys   int
	isSize bool
	// open is the amount of the minute in hand, and last that of the one before.
	open, last float64
	// sum is that of all its minutes.
	sum, minutes float64
}

func (t *statTotal) mean() float64 { return t.sum / t.minutes }

func newSource(log *logindex.Log, from *logindex.Source) *source {
	return &source{
		Source: from, began: from.Fine(logindex.Keyed).Bounds().From, stats: make(map[*logindex.Stat]*statTotal),
		overflow: newOverflow(log, from), slowPuts: newSlowPuts(),
	}
}

func (s *source) stat(stat *logindex.Stat) *statTotal {
	if s.stats[stat] == nil {
		s.stats[stat] = &statTotal{isSize: meaning.IsSize(stat)}
	}
	return s.stats[stat]
}

func (s *source) endMinute(end int64, from *logindex.SourceMinute) {
	if s.running++; from.Seconds[logindex.Keyed] == 0 {
		s.running = 0
	}
	for _, total := range s.stats {
		total.sum, total.minutes, total.last, total.open = total.sum+total.open, total.minutes+1, total.open, 0
	}
	s.groups.endMinute(end)
	s.gauges.traffic.endMinute(end)
	s.overflow.endMinute(end)
	s.slowPuts.endMinute(end)
}

func (s *source) episodes(outages []logindex.Outage) []*Episode {
	own := slices.DeleteFunc(slices.Clone(outages), func(o logindex.Outage) bool { return o.Source != s.Source })
	return slices.Concat(s.groups.episodes(s.Source), s.gauges.episodes(s.Source, own), s.overflow.episodes(), s.slowPuts.episodes())
}

// longestRestart is how many seconds a server may be away and only have restarted.
const longestRestart = 120

// outageEpisodes returns the restarts and the gaps.
func outageEpisodes(outages []logindex.Outage) (found []*Episode) {
	for _, o := range outages {
		kind := Gap
		if o.Seconds() <= longestRestart {
			if o.Cause == logindex.LinesLost {
				continue
			}
			kind = Restart
		}
		found = append(found, &Episode{
			Kind: kind, Range: o.Range, Ongoing: o.Ongoing, Cause: o.Cause, Sources: []*logindex.Source{o.Source}, Size: float64(o.Seconds()),
		})
	}
	return found
}
