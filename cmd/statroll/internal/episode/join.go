package episode

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

// A cause is common to several keys if it hit manyKeys, or someKeys that are at
// least half of all or belong to one group.
const someKeys, manyKeys = 3, 10

// joinKeys makes one episode of what a stat's keys showed at the same time.
func joinKeys(all []*Episode, keysOf func(*logindex.Source, *logindex.Stat) int) []*Episode {
	all = join(joinGroups(all), func(e *Episode) (identity, bool) {
		return e.identity(), e.Kind != Overflow && !e.IsOfStore() && (e.Key != "" || !e.addsUp())
	}, func(together []*Episode) bool {
		e, n := together[0], len(together)
		return n >= manyKeys || n >= someKeys && 2*n >= keysOf(e.Sources[0], e.Stat) || !e.addsUp()
	})

	// Fewer keys are enough if they have a label's value in common.
	for place := 0; slices.ContainsFunc(all, func(e *Episode) bool { return len(lonePartsOf(e)) > place }); place++ {
		all = join(all, func(e *Episode) (identity, bool) {
			id, labels := e.identity(), lonePartsOf(e)
			if place < len(labels) {
				id.label = labels[place]
			}
			return id, place < len(labels)
		}, nil)
	}
	return all
}

// lonePartsOf returns the labels of an episode of one key of a host's own.
func lonePartsOf(e *Episode) []catalog.Label {
	if len(e.Series) != 1 || !e.addsUp() || e.Kind == Overflow || e.Stat.ByKey {
		return nil
	}
	return meaning.Subject(e.Series[0])
}

// addsUp reports whether the figures of several such episodes do. Shares, timings and
// the levels of groups that overlap do not.
func (e *Episode) addsUp() bool { return e.Kind != Slow && e.Kind != Climb && !e.HasShare() }

func byTime(a, b *Episode) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }

// identity is what episodes must share to be joined. The result has its key.
type identity struct {
	kind   Kind
	stat   *logindex.Stat
	source *logindex.Source
	label  catalog.Label
	key    string
}

func (e *Episode) identity() identity {
	return identity{kind: e.Kind, stat: e.Stat, source: e.Sources[0]}
}

// leeway returns by how much the ends of an episode may differ from those of
// another with the same cause.
func leeway(e *Episode) int64 { return min(max(3*60, e.Seconds()/5), 30*60) }

func coincide(a, b *Episode) bool {
	return near(a.From, b.From, leeway(a)) && near(a.To, b.To, leeway(a)) && !a.Clip(b.Range).Empty()
}

// join makes one episode of those that have one identity and coincide, if enough
// is nil or says so.
func join(all []*Episode, identify func(*Episode) (identity, bool), enough func([]*Episode) bool) (joined []*Episode) {
	slices.SortStableFunc(all, byTime)
	var clusters [][]*Episode
	open := make(map[identity][]int)
	for _, e := range all {
		id, ok := identify(e)
		if !ok {
			joined = append(joined, e)
			continue
		}
		open[id] = slices.DeleteFunc(open[id], func(i int) bool { return !near(clusters[i][0].From, e.From, leeway(clusters[i][0])) })
		if at := slices.IndexFunc(open[id], func(i int) bool { return coincide(clusters[i][0], e) }); at >= 0 {
			clusters[open[id][at]] = append(clusters[open[id][at]], e)
		} else {
			open[id], clusters = append(open[id], len(clusters)), append(clusters, []*Episode{e})
		}
	}
	for _, together := range clusters {
		if len(together) == 1 || enough != nil && !enough(together) {
			joined = append(joined, together...)
			continue
		}
		id, _ := identify(together[0])
		joined = append(joined, combine(together, id))
	}
	return joined
}

func combine(together []*Episode, id identity) *Episode {
	// The findings of one source's groups are views of the same calls, and the clearest stands for all.
	views := id.source != nil && !together[0].addsUp()
	slices.SortStableFunc(together, func(a, b *Episode) int {
		switch {
		case !views:
			return cmp.Compare(b.Size, a.Size)
		case a.Tail == b.Tail:
			return cmp.Compare(b.strength, a.strength)
		case a.Tail:
			return 1
		}
		return -1
	})
	one := *together[0]
	one.Series = nil
	seen := make(map[*logindex.Series]bool)
	for i, e := range together {
		for _, series := range e.Series {
			if !seen[series] {
				seen[series], one.Series = true, append(one.Series, series)
			}
		}
		if one.unconfirmed = one.unconfirmed && e.unconfirmed; e.Key != one.Key {
			one.Key = id.key
		}
		if before := one.Range; i > 0 && !views {
			// A small key's ends are less sure than those of one that has nearly all of the change.
			if one.addFigures(e); id.source != nil && !e.Stat.ByKey && e.Size < together[0].Size/20 {
				one.Range = before
			}
		} else if e.Kind == Slow {
			// Each view of a slow tail shows it only in some minutes.
			one.From, one.To, one.Ongoing = min(one.From, e.From), max(one.To, e.To), one.Ongoing || e.Ongoing
		}
	}
	return &one
}

// addFigures adds those of other keys, or of another source. Of timings and levels,
// the worst affected one's stay.
func (e *Episode) addFigures(more *Episode) {
	e.From, e.To, e.Ongoing = min(e.From, more.From), max(e.To, more.To), e.Ongoing || more.Ongoing
	switch calls := e.Calls + more.Calls; {
	case e.addsUp():
		e.Level, e.Baseline = e.Level+more.Level, e.Baseline+more.Baseline
	case calls > 0:
		e.Level, e.Baseline = (e.Level*e.Calls+more.Level*more.Calls)/calls, (e.Baseline*e.Calls+more.Baseline*more.Calls)/calls
		e.Calls = calls
	}
	if e.Kind != Climb {
		e.Size, e.Dropped = e.Size+more.Size, e.Dropped+more.Dropped
	}
	if e.Effects = append(e.Effects, more.Effects...); !slices.Contains(e.Sources, more.Sources[0]) {
		e.Sources = append(e.Sources, more.Sources[0])
	}
}
