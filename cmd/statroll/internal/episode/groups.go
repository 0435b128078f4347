package episode

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

const (
	// leastFailing is the baseline of calls that never fail.
	leastFailing = 0.001
	// tailCalls is how many calls a minute needs for a P99 to be more than a maximum.
	tailCalls = 100
)

// groupID names some keys of a stat, or of an account of failures: all, those with
// one label value, or those of one key.
type groupID struct {
	stat    *logindex.Stat
	account *meaning.Failures
	label   catalog.Label
	key     string
}

// groupsOf returns the groups that a key is in. A change that is too slight to show in
// any key, or in the whole, may be plain in one tenant's keys together.
func groupsOf(whole groupID, key string, labels []catalog.Label) []groupID {
	ids := []groupID{whole}
	with := whole
	for _, with.label = range labels {
		ids = append(ids, with)
	}
	if whole.key = key; key != "" {
		ids = append(ids, whole)
	}
	return ids
}

// parts returns the labels by whose values a key's stat is worth dividing.
func parts(series *logindex.Series) []catalog.Label {
	if len(series.Stat.Labels(series.Key)) < 2 {
		return nil // A value is a key.
	}
	return meaning.Subject(series)
}

// group follows the timing, or the failures, of some keys together.
type group struct {
	account *meaning.Failures
	series  []*logindex.Series
	// main follows the mean or the failed share. tail is nil until there is a P99 to follow.
	main, tail *baseline

	// The rest is about the minute in hand.
	touched bool
	timed   totals.Totals
	counted failed
}

// failed is so many failures among so many calls.
type failed struct{ failures, calls float64 }

func (f *failed) add(side meaning.Side, n float64) {
	if side.Calls {
		f.calls += n
	}
	if side.Failed {
		f.failures += n
	}
}

func (f *failed) merge(more failed) {
	f.failures, f.calls = f.failures+more.failures, f.calls+more.calls
}

// share is at most 1, though a call may count several errors.
func (f failed) share() float64 {
	return f.failures / max(f.calls, f.failures, math.SmallestNonzeroFloat64)
}

// groups holds those of one source.
type groups struct {
	byID         map[groupID]*group
	all, touched []*group
}

func (gs *groups) join(ids []groupID, series *logindex.Series, first baseline) (joined []*group) {
	if gs.byID == nil {
		gs.byID = make(map[groupID]*group)
	}
	for _, id := range ids {
		g := gs.byID[id]
		if g == nil {
			main := first
			g = &group{account: id.account, main: &main}
			gs.byID[id], gs.all = g, append(gs.all, g)
		}
		g.series, joined = append(g.series, series), append(joined, g)
	}
	return joined
}

// timing returns the groups of a key that times calls.
func (gs *groups) timing(series *logindex.Series) []*group {
	first := baseline{measure: timing, least: 1e-9}
	ids := groupsOf(groupID{stat: series.Stat}, series.Key, parts(series))
	switch {
	case series.Stat.ByKey:
		// Whole milliseconds give no ratio below 2.
		first.least, ids = 2, ids[len(ids)-1:]
	case series.IsFolded():
		ids = ids[:len(ids)-1] // What the row holds changes from minute to minute.
	}
	return gs.join(ids, series, first)
}

// failing returns the groups of a key in an account of failures.
func (gs *groups) failing(account *meaning.Failures, series *logindex.Series) []*group {
	labels, key := account.Labels(series), ""
	if len(labels) > 1 {
		key = labelsText(labels)
	}
	return gs.join(groupsOf(groupID{account: account}, key, labels), series, baseline{measure: failing, least: leastFailing})
}

func labelsText(labels []catalog.Label) (text string) {
	for _, l := range labels {
		text += l.Name + "=" + l.Value + "\n"
	}
	return text
}

func (gs *groups) touch(g *group) *group {
	if !g.touched {
		g.touched, gs.touched = true, append(gs.touched, g)
	}
	return g
}

func (gs *groups) endMinute(end int64) {
	for _, g := range gs.touched {
		if c := g.counted; c.calls > 0 && c.failures >= 0 {
			g.main.add(newSample(end, c.share(), max(c.calls, c.failures)))
		}
		if t := &g.timed; t.Times.Float() > 0 {
			g.main.add(newSample(end, t.Mean(), t.Times.Float()))
		}
		if t := &g.timed; t.P99Times >= tailCalls {
			if g.tail == nil {
				g.tail = &baseline{measure: tail, least: g.main.least}
			}
			g.tail.add(newSample(end, t.TypicalP99(), t.P99Times))
		}
		g.touched, g.timed, g.counted = false, totals.Totals{}, failed{}
	}
	gs.touched = gs.touched[:0]
}

func (gs *groups) episodes(source *logindex.Source) (found []*Episode) {
	for _, g := range gs.all {
		for _, b := range []*baseline{g.main, g.tail} {
			if b != nil {
				found = append(found, g.episodes(source, b)...)
			}
		}
	}
	return found
}

func (g *group) episodes(source *logindex.Source, b *baseline) (found []*Episode) {
	b.finish(true)
	several := len(g.series) > 1
	if b.measure == tail || b.measure == timing && several {
		b.found = slices.DeleteFunc(b.found, func(e *excursion) bool { return e.far < calmMinutes || b.isChance(e) })
	}
	for _, x := range b.found {
		e := x.describe(newEpisode(Slow, source, g.series, x.Range))
		if e.Size, e.Tail, e.unconfirmed = x.events, b.measure == tail, several; g.account != nil {
			e.Kind, e.Stat, e.Failures = Failure, g.account.Stat(), g.account
		}
		found = append(found, e)
	}
	return found
}
