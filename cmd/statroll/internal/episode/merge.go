package episode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

// merge leaves one episode for each cause: for its parts, for the other stats and
// the other ways in which it showed, and for all its sources.
func merge(all []*Episode) []*Episode {
	slices.SortStableFunc(all, func(a, b *Episode) int { return cmp.Compare(b.extent(), a.extent()) })
	all = absorb(all, func(whole, e *Episode) bool { return whole.includes(e) })

	slices.SortStableFunc(all, func(a, b *Episode) int {
		return cmp.Or(cmp.Compare(precedence(a), precedence(b)), cmp.Compare(causeDistance(a), causeDistance(b)))
	})
	all = absorb(all, func(cause, e *Episode) bool {
		if !explains(cause, e) {
			return false
		}
		cause.Effects = append(cause.Effects, e)
		return true
	})

	all = join(all, func(e *Episode) (identity, bool) {
		id := identity{kind: e.Kind, stat: e.Stat, key: e.Key}
		if len(e.Culprit.Labels) > 0 && (e.Key == "" || !e.addsUp()) {
			id.label, id.key = e.Culprit.Labels[0], ""
		}
		return id, e.Stat != nil
	}, nil)

	slices.SortStableFunc(all, func(a, b *Episode) int {
		return cmp.Or(byTime(a, b), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Sources[0].Name, b.Sources[0].Name), strings.Compare(a.Key, b.Key))
	})
	return all
}

// extent is greater for an episode than for its parts. That is its size, since a small key's
// part may seem to last longer than the whole, where chance prolongs it.
func (e *Episode) extent() float64 {
	switch {
	case e.Stat == nil || e.Stat.ByKey && !e.HasShare():
		return float64(e.Seconds())
	// What a sum of keys showed of one of them has the others' noise at its ends.
	case e.Kind == Slow && e.unconfirmed && e.Key != "":
		return e.Size / 2
	}
	return e.Size
}

// absorb leaves out each episode that an earlier one on its source takes.
func absorb(all []*Episode, takes func(earlier, e *Episode) bool) (kept []*Episode) {
	type hour struct {
		source *logindex.Source
		hour   int64
	}
	earlier := make(map[hour][]*Episode)
	for _, e := range all {
		if e.Stat != nil {
			// What takes an episode covers one of its ends or its middle.
			taken := func(at int64) bool {
				return slices.ContainsFunc(earlier[hour{e.Sources[0], at / 3600}], func(other *Episode) bool { return takes(other, e) })
			}
			if taken((e.From+e.To)/2) || taken(e.From) || taken(e.To) {
				continue
			}
			for h := (e.From - 2*gaugeLines) / 3600; h <= e.To/3600; h++ {
				earlier[hour{e.Sources[0], h}] = append(earlier[hour{e.Sources[0], h}], e)
			}
		}
		kept = append(kept, e)
	}
	return kept
}

func (e *Episode) mostlyWithin(other *Episode) bool {
	return 2*other.Clip(e.Range).Seconds() >= e.Seconds()
}

// includes reports whether another episode of the stat is only a part of this one, as a
// small tenant shows a failure of all in some minutes and not in others.
func (e *Episode) includes(part *Episode) bool {
	if part.identity() != e.identity() || !part.mostlyWithin(e) && !e.mostlyWithin(part) || e.addsUp() && e.Stat.ByKey {
		return false
	}
	var own, all float64
	for series, change := range part.changes {
		if all += change; series.Key == e.Key || (e.Key == "" || len(e.Culprit.Labels) > 0) && e.Culprit.Matches(meaning.Subject(series)) {
			own += change
		}
	}
	return own > all/2
}

// precedence ranks episodes by which of them tells a cause that they share.
func precedence(e *Episode) int {
	switch {
	case e.Stat == nil, e.Kind == Failure:
		return 0
	case e.Kind == Slow:
		return 1
	case e.Kind == Climb:
		return 3
	case e.Stat.ByKey, e.Kind == Overflow:
		return 2
	}
	return 4
}

// causeDistance ranks stats by how far they are from telling the cause.
func causeDistance(e *Episode) int {
	switch {
	case e.Stat == nil, e.IsOfStore(), e.Stat.Default:
		return 0
	case e.Kind == Failure && !e.HasShare(), e.Key == "" && len(e.Series) <= 1 && e.Kind != Overflow:
		return 400
	case meaning.IsSize(e.Stat), e.Kind == Overflow && e.Dropped > 0:
		return 300
	case meaning.IsTiming(e.Stat), e.Kind == Failure && e.Failures.Errors != nil:
		return 200 + len(subjects(e))
	}
	return 100 + len(subjects(e))
}

// explains reports whether an episode is an effect of one that has precedence.
func explains(cause, e *Episode) bool {
	switch {
	case e.Kind == Overflow || cause.Kind == Overflow:
		return cause.Kind == e.Kind && cause.Stat != e.Stat && (e.mostlyWithin(cause) || cause.mostlyWithin(e))
	case (e.Kind == Climb) != (cause.Kind == Climb):
		// A gauge stays where its cause left it, so only their starts agree.
		return near(cause.From, e.From, 2*gaugeLines) && related(cause, e)
	case !e.mostlyWithin(cause):
		return false
	case cause.IsOfStore() || e.IsOfGroup() && cause.Kind != e.Kind:
		return brokerExplains(cause, e)
	case cause.Kind == e.Kind:
		// Stats with other labels, such as client and topic, share only their times.
		return cause.Stat != e.Stat && (related(cause, e) || near(cause.From, e.From, 60) && near(cause.To, e.To, 60))
	case cause.Kind != Failure && cause.Kind != Slow || e.Stat.ByKey:
		return false
	}
	// Calls that fail are missing from the keys that count success.
	return related(cause, e) && (coincide(cause, e) || cause.Kind == Failure && e.Kind == Drop)
}

// subjects returns the values of the labels that say whom an episode is about.
func subjects(e *Episode) (values []string) {
	if len(e.Culprit.Labels) == 0 && e.Key != "" && e.Stat.Labels(e.Key) == nil || e.IsOfGroup() {
		return strings.FieldsFunc(catalog.Subject(e.Key), func(r rune) bool { return r == '@' })
	}
	for _, label := range e.Culprit.Labels {
		values = append(values, catalog.Subject(label.Value))
	}
	return values
}

// related reports whether one's subject is a part of the other's, as a tenant is of
// tenant@queue, or they have a label's value in common and differ in none.
func related(a, b *Episode) bool {
	x, y := subjects(a), subjects(b)
	if len(x) > len(y) {
		x, y = y, x
	}
	if !slices.ContainsFunc(x, func(value string) bool { return !slices.Contains(y, value) }) {
		return true
	}
	common := Culprit{Labels: slices.DeleteFunc(slices.Clone(a.Culprit.Labels), func(l catalog.Label) bool { return !b.Culprit.names(l.Name) })}
	return len(common.Labels) > 0 && common.Matches(b.Culprit.Labels)
}
