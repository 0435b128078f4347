package episode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// A cause is common to several keys if it hit manyKeys, or someKeys that are at
// least half of all or belong to one group.
const someKeys, manyKeys = 3, 10

// merge leaves one episode for each cause: for many keys at once, for the stats
// that count the same events, and for all the sources on which it showed.
func merge(all []*Episode, keysOf func(*logindex.Source, *logindex.Stat) int) []*Episode {
	all = join(all, func(e *Episode) (identity, bool) {
		if e.Kind != Stall && e.Kind != FallingBehind {
			return identity{}, false
		}
		group, _ := e.Stat.Label(e.Key, "group")
		return identity{e.Kind, e.Stat, e.Sources[0], "*@" + group}, true
	}, func(together []*Episode) bool { return len(together) >= someKeys })

	all = join(all, func(e *Episode) (identity, bool) {
		return identity{e.Kind, e.Stat, e.Sources[0], ""}, e.Key != ""
	}, func(together []*Episode) bool {
		e, n := together[0], len(together)
		return n >= manyKeys || n >= someKeys && 2*n >= keysOf(e.Sources[0], e.Stat) || n > 1 && e.Kind == Slow && isBrokerTiming(e.Stat)
	})

	all = join(absorbEffects(all), func(e *Episode) (identity, bool) {
		if e.Kind == Overflow {
			return identity{kind: Overflow}, true
		}
		return identity{e.Kind, e.Stat, nil, e.Key}, e.Stat != nil
	}, func(together []*Episode) bool { return len(together) > 1 })

	slices.SortStableFunc(all, func(a, b *Episode) int {
		return cmp.Or(byTime(a, b), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Sources[0].Name, b.Sources[0].Name), strings.Compare(a.Key, b.Key))
	})
	return all
}

func byTime(a, b *Episode) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }

// identity is what episodes must share to be joined. The result has its key.
type identity struct {
	kind   Kind
	stat   *logindex.Stat
	source *logindex.Source
	key    string
}

// leeway returns by how much the ends of an episode may differ from those of
// another with the same cause.
func leeway(e *Episode) int64 { return min(max(3*60, e.Seconds()/5), 30*60) }

func coincide(a, b *Episode) bool {
	return near(a.From, b.From, leeway(a)) && near(a.To, b.To, leeway(a)) && !a.Clip(b.Range).Empty()
}

// join makes one episode of those that have one identity and coincide, if enough
// says so.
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
		if !enough(together) {
			joined = append(joined, together...)
			continue
		}
		id, _ := identify(together[0])
		joined = append(joined, combine(together, id.key))
	}
	return joined
}

func combine(together []*Episode, key string) *Episode {
	slices.SortStableFunc(together, func(a, b *Episode) int { return cmp.Compare(b.Size, a.Size) })
	one := *together[0]
	one.Key, one.Series = key, nil
	seen := make(map[*logindex.Series]bool)
	for i, e := range together {
		for _, series := range e.Series {
			if !seen[series] {
				seen[series], one.Series = true, append(one.Series, series)
			}
		}
		if i == 0 {
			continue
		}
		one.From, one.To, one.Ongoing, one.Size = min(one.From, e.From), max(one.To, e.To), one.Ongoing || e.Ongoing, one.Size+e.Size
		// Rates add up. Of shares and timings, the worst affected one's stay.
		if e.Kind != Slow {
			one.Level, one.Baseline = one.Level+e.Level, one.Baseline+e.Baseline
		}
		if one.Effects = append(one.Effects, e.Effects...); !slices.Contains(one.Sources, e.Sources[0]) {
			one.Sources = append(one.Sources, e.Sources[0])
		}
	}
	return &one
}

// absorbEffects moves each episode that another on its source explains into that
// one's Effects.
func absorbEffects(all []*Episode) (kept []*Episode) {
	slices.SortStableFunc(all, func(a, b *Episode) int { return cmp.Compare(remoteness(a), remoteness(b)) })
	// An effect lies mostly within its cause, so the cause covers its middle hour.
	type hour struct {
		source *logindex.Source
		hour   int64
	}
	causes := make(map[hour][]*Episode)
	for _, e := range all {
		if e.Stat != nil && e.Kind != Overflow {
			candidates := causes[hour{e.Sources[0], (e.From + e.To) / 2 / 3600}]
			if at := slices.IndexFunc(candidates, func(cause *Episode) bool { return explains(cause, e) }); at >= 0 {
				candidates[at].Effects = append(candidates[at].Effects, e)
				continue
			}
			for h := e.From / 3600; h <= e.To/3600; h++ {
				causes[hour{e.Sources[0], h}] = append(causes[hour{e.Sources[0], h}], e)
			}
		}
		kept = append(kept, e)
	}
	return kept
}

var sizeName = regexp.MustCompile(`(?i)bytes|size`)

// remoteness ranks stats by how far they are from telling the cause.
func remoteness(e *Episode) int {
	switch {
	case e.Stat == nil, e.Stat.Name == catalog.Puts, e.Stat.Name == logline.PutLatency:
		return 0
	case e.Key == "" && len(e.Series) == 1:
		return 400
	case e.Stat.Unit == "bytes" || sizeName.MatchString(e.Stat.Name):
		return 300
	case e.Stat.Kind() == logline.Timing:
		return 200 + len(subjects(e))
	}
	return 100 + len(subjects(e))
}

func isBrokerTiming(stat *logindex.Stat) bool {
	return stat.Name == "TOPIC_PUT_LATENCY" || stat.Name == "GROUP_GET_LATENCY"
}

func explains(cause, e *Episode) bool {
	if cause.Stat == e.Stat || 2*cause.Clip(e.Range).Seconds() < e.Seconds() {
		return false
	}
	switch {
	case cause.Kind == Spike && e.Kind == FallingBehind:
		return cause.Stat.Name == catalog.Puts && e.From >= cause.From-leeway(cause) && (cause.Key == "" || related(cause, e) || len(e.Series) > 1)
	case cause.Kind != e.Kind:
		return false
	case cause.Stat.Name == logline.PutLatency && e.Kind == Slow:
		return isBrokerTiming(e.Stat)
	}
	// Stats with other labels, such as client and topic, share only their times.
	return related(cause, e) || near(cause.From, e.From, 60) && near(cause.To, e.To, 60)
}

// subjects returns the values of a key's labels. A retry topic stands for its group.
func subjects(e *Episode) []string {
	if e.Key == "" {
		return nil
	}
	values := strings.FieldsFunc(strings.TrimPrefix(strings.TrimPrefix(e.Key, "%RETRY%"), "%DLQ%"), func(r rune) bool { return r == '@' || r == ',' })
	for i, value := range values {
		values[i] = value[strings.IndexByte(value, '=')+1:]
	}
	return values
}

// related reports whether one key is a part of the other, as a topic is of topic@group.
func related(a, b *Episode) bool {
	x, y := subjects(a), subjects(b)
	if len(x) > len(y) {
		x, y = y, x
	}
	return !slices.ContainsFunc(x, func(value string) bool { return !slices.Contains(y, value) })
}
