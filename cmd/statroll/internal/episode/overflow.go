package episode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

// overflowPause is the longest pause within one episode of overflow.
const overflowPause = 5 * 60

// overflow finds when the writes of one source found no key, for each stat.
type overflow struct {
	log    *logindex.Log
	source *logindex.Source
	// counted is true if the log has the engine's own count. Folded rows then tell
	// nothing, since a log that prints only the top keys has them too.
	counted bool
	stats   map[string]*overflowing
}

// overflowing is one stat.
type overflowing struct {
	stat      *logindex.Stat
	found     []*Episode
	estimates []estimate
	// writes and dropped are of the minute in hand.
	writes, dropped float64
}

type estimate struct {
	at int64
	Exploded
}

func newOverflow(log *logindex.Log, source *logindex.Source) overflow {
	count := log.Stat(catalog.Overflow)
	return overflow{log, source, source.Engine && (count == nil || count.Selected), make(map[string]*overflowing)}
}

// of takes a stat's name as a key has it. The stat may have no lines.
func (o *overflow) of(printed string) *overflowing {
	name := keytext.Name(keytext.Unescape(printed))
	if o.stats[name] == nil {
		o.stats[name] = &overflowing{stat: cmp.Or(o.log.Stat(name), logindex.Filter{}.NewStat(name))}
	}
	return o.stats[name]
}

// follow returns what takes the minutes of a series, or nil if they tell of no overflow.
func (o *overflow) follow(series *logindex.Series) func(*totals.Totals) {
	if series.IsFolded() && !o.counted {
		s := o.of(series.Stat.Name)
		return func(t *totals.Totals) {
			if s.writes += t.Times.Float(); t.Times.IsZero() && !t.Sum.IsZero() {
				s.writes++
			}
		}
	}
	name, cause, _ := strings.Cut(series.Key, string(keytext.Separator))
	// The other causes are about values, not keys.
	if series.Stat.Name != catalog.Overflow || !o.counted || !slices.Contains([]string{"full", "labels", "long_key", "dropped"}, cause) {
		return nil
	}
	s := o.of(name)
	// A gauge's writes are in no row, unless it has folded ones.
	dropped := cause == "dropped" || s.stat.Kind() == logline.Gauge && len(foldedRows(s.stat)) == 0
	return func(t *totals.Totals) {
		if s.writes += t.Total(); dropped {
			s.dropped += t.Total()
		}
	}
}

func foldedRows(stat *logindex.Stat) (rows []*logindex.Series) {
	for _, key := range stat.Keys() {
		if series := stat.Series(key); series.IsFolded() {
			rows = append(rows, series)
		}
	}
	return rows
}

func (o *overflow) addEstimate(r *logindex.Record) {
	if name, label, ok := strings.Cut(r.Series.Key, string(keytext.Separator)); ok && r.Peak() > 0 {
		s := o.of(name)
		s.estimates = append(s.estimates, estimate{r.Stamp, Exploded{label, r.Peak()}})
	}
}

func (o *overflow) endMinute(end int64) {
	for _, s := range o.stats {
		if s.writes == 0 {
			continue
		}
		if n := len(s.found); n == 0 || end-60-s.found[n-1].To > overflowPause {
			s.found = append(s.found, &Episode{Kind: Overflow, Range: when.Range{From: end - 60}, Sources: []*logindex.Source{o.source}, Stat: s.stat})
		}
		e := s.found[len(s.found)-1]
		e.To, e.Size, e.Dropped = end, e.Size+s.writes, e.Dropped+s.dropped
		s.writes, s.dropped = 0, 0
	}
}

func (o *overflow) episodes() (found []*Episode) {
	for _, name := range slices.Sorted(maps.Keys(o.stats)) {
		s := o.stats[name]
		rows := foldedRows(s.stat)
		for _, e := range s.found {
			e.Series, e.Exploded, e.Ongoing = rows, s.exploded(e.Range), e.To >= o.source.Fine(logindex.Keyed).Bounds().To
		}
		found = append(found, s.found...)
	}
	return found
}

// exploded returns the labels that had estimates in a span, or in the gauge line after it.
func (s *overflowing) exploded(span when.Range) (labels []Exploded) {
	for _, e := range s.estimates {
		if e.at <= span.From || e.at > span.To+overflowPause {
			continue
		}
		if i := slices.IndexFunc(labels, func(l Exploded) bool { return l.Label == e.Label }); i >= 0 {
			labels[i].Values = max(labels[i].Values, e.Values)
		} else {
			labels = append(labels, e.Exploded)
		}
	}
	slices.SortStableFunc(labels, func(a, b Exploded) int { return cmp.Compare(b.Values, a.Values) })
	return labels
}
