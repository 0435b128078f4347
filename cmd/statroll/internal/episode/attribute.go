package episode

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const (
	// usualReach is how far to either side of an episode its keys' usual figures are taken from.
	usualReach = 3600
	// gaugeLines is how many seconds lie between a gauge's lines.
	gaugeLines = 5 * 60
)

// attribution sets each key's figures in an episode beside its usual ones.
type attribution struct {
	*Episode
	// unusual has the times of the episodes of its kind and stat, its own included.
	unusual logindex.Ranges
	members map[*logindex.Series]bool
	keys    []*keyFigures
	byKey   map[*logindex.Series]*keyFigures
}

// keyFigures is one key's figures.
type keyFigures struct {
	series        *logindex.Series
	inside, usual totals.Totals
	// from and to are a gauge's levels at the start and at the end.
	from, to float64
}

// attribute reads the log again, to find the culprit of each episode that has several
// keys. It leaves out those that their keys do not bear out.
func attribute(log *logindex.Log, all []*Episode) []*Episode {
	waiting := newAttributions(all)
	if len(waiting) == 0 {
		return all
	}
	refuted := make(map[*Episode]bool)
	open := make(map[*logindex.Stat][]*attribution)
	finish := func(by int64) {
		for stat, attributions := range open {
			open[stat] = slices.DeleteFunc(attributions, func(q *attribution) bool {
				// An account of failures waits under both its stats.
				if q.To+usualReach < by && q.byKey != nil {
					refuted[q.Episode] = !q.conclude()
					q.keys, q.byKey = nil, nil
				}
				return q.byKey == nil
			})
		}
	}
	var now int64
	log.EachEverywhere(when.Always(), func(r *logindex.Record) {
		if r.Stamp != now {
			for now = r.Stamp; len(waiting) > 0 && waiting[0].From-usualReach < now; waiting = waiting[1:] {
				for _, stat := range waiting[0].stats() {
					open[stat] = append(open[stat], waiting[0])
				}
			}
			finish(now)
		}
		for _, q := range open[r.Series.Stat] {
			q.add(r)
		}
	})
	finish(when.Always().To)
	return slices.DeleteFunc(all, func(e *Episode) bool { return refuted[e] })
}

// newAttributions returns them in order of time, and settles the episodes that need none.
func newAttributions(all []*Episode) (attributions []*attribution) {
	unusual := make(map[identity]logindex.Ranges)
	for _, e := range all {
		unusual[e.identity()] = append(unusual[e.identity()], e.Range)
	}
	for id, ranges := range unusual {
		unusual[id] = logindex.Union(ranges)
	}
	for _, e := range all {
		switch {
		case e.IsOfStore() || e.IsOfGroup() || len(e.Series) == 0:
		case len(e.Series) == 1 && e.Kind != Overflow && !e.HasShare():
			e.Key, e.Culprit = e.Series[0].Key, Culprit{Labels: meaning.Subject(e.Series[0]), Share: 1}
			e.changes = map[*logindex.Series]float64{e.Series[0]: 1}
		default:
			q := &attribution{Episode: e, unusual: unusual[e.identity()], members: make(map[*logindex.Series]bool), byKey: make(map[*logindex.Series]*keyFigures)}
			for _, series := range e.Series {
				q.members[series] = true
			}
			attributions = append(attributions, q)
		}
	}
	slices.SortStableFunc(attributions, func(a, b *attribution) int { return cmp.Compare(a.From, b.From) })
	return attributions
}

// HasShare reports whether an episode is a failure of a known share of the calls.
func (e *Episode) HasShare() bool { return e.Failures != nil && e.Failures.Calls != nil }

func (q *attribution) stats() []*logindex.Stat {
	if q.Failures != nil {
		return q.Failures.Stats()
	}
	return []*logindex.Stat{q.Stat}
}

func (q *attribution) add(r *logindex.Record) {
	if r.Source != q.Sources[0] || !r.Dated || r.Kind != logline.Gauge && !r.IsOneMinute() {
		return
	}
	k := q.byKey[r.Series]
	if k == nil {
		k = &keyFigures{series: r.Series}
		q.byKey[r.Series], q.keys = k, append(q.keys, k)
	}
	switch minute := (when.Range{From: r.Minute() - 60, To: r.Minute()}); {
	case r.Kind == logline.Gauge:
		if q.From-gaugeLines < r.Stamp && r.Stamp <= q.From {
			k.from = r.Value
		} else if q.To-gaugeLines < r.Stamp && r.Stamp <= q.To {
			k.to = r.Value
		}
	case q.Holds(minute):
		k.inside.Add(&r.Figures)
	case !q.unusual.Overlaps(minute):
		k.usual.Add(&r.Figures)
	}
}

// conclude describes the episode anew, and reports whether it is borne out.
func (q *attribution) conclude() bool {
	q.changes = make(map[*logindex.Series]float64)
	switch {
	case q.HasShare():
		return q.concludeFailure()
	case q.Kind == Slow:
		return q.concludeSlow()
	case q.Kind == Climb:
		q.concludeClimb()
	case q.Kind == Overflow:
		q.concludeOverflow()
	default:
		q.concludeRate()
	}
	return true
}
