package episode

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
)

// contribution is what some calls, all with the same labels, add to an episode.
type contribution struct {
	labels []catalog.Label
	portion
}

type portion struct {
	change float64
	// due has two measures of what the calls would add if all had changed alike, such
	// as their number and their usual time. A culprit stands out by both.
	due [2]float64
}

func (p *portion) add(more portion) {
	p.change, p.due[0], p.due[1] = p.change+more.change, p.due[0]+more.due[0], p.due[1]+more.due[1]
}

// of returns a portion's share of the change, and the larger of its due shares.
func (p portion) of(all portion) (share, due float64) {
	for i, total := range all.due {
		if total > 0 {
			due = max(due, p.due[i]/total)
		}
	}
	return min(1, p.change/all.change), due
}

const (
	// A culprit has at least mostOfIt of the change. Further values join the largest
	// until they have nearlyAll, if each has aPartOfIt and there are at most maxValues.
	aPartOfIt, mostOfIt, nearlyAll = 0.15, 0.6, 0.85
	maxValues                      = 3
)

// findCulprit returns the label values that have most of the change, and clearly more
// than their due. events is the number of independent events that the change is made of.
func findCulprit(all []contribution, events float64) (c Culprit) {
	whole := total(all)
	if !(whole.change > 0) {
		return c
	}
	for among := all; ; {
		labels := standOut(among, c, events)
		next := Culprit{Labels: slices.Concat(c.Labels, labels)}
		among = slices.DeleteFunc(slices.Clone(among), func(p contribution) bool { return !next.Matches(p.labels) })
		// A further label must narrow it down without losing much.
		if next.Share, _ = total(among).of(whole); len(labels) == 0 || next.Share < max(mostOfIt, nearlyAll*c.Share) {
			return withOwners(c, all)
		}
		c = next
	}
}

func total(all []contribution) (sum portion) {
	for _, p := range all {
		sum.add(p.portion)
	}
	return sum
}

func byValue(all []contribution) map[catalog.Label]portion {
	values := make(map[catalog.Label]portion)
	for _, p := range all {
		for _, label := range p.labels {
			sum := values[label]
			sum.add(p.portion)
			values[label] = sum
		}
	}
	return values
}

func (c Culprit) names(label string) bool {
	return slices.ContainsFunc(c.Labels, func(l catalog.Label) bool { return l.Name == label })
}

// standOut returns the values of the one label, besides those known, that stand out most.
func standOut(all []contribution, known Culprit, events float64) (best []catalog.Label) {
	whole, values := total(all), byValue(all)
	maps.DeleteFunc(values, func(l catalog.Label, p portion) bool {
		share, due := p.of(whole)
		return known.names(l.Name) || share < aPartOfIt || share <= due
	})
	ranked := slices.SortedFunc(maps.Keys(values), func(a, b catalog.Label) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(values[b].change, values[a].change), strings.Compare(a.Value, b.Value))
	})
	var furthest float64
	for len(ranked) > 0 {
		var chosen []catalog.Label
		var sum portion
		var share, due float64
		for name := ranked[0].Name; len(ranked) > 0 && ranked[0].Name == name; ranked = ranked[1:] {
			if share < nearlyAll && len(chosen) < maxValues {
				chosen = append(chosen, ranked[0])
				sum.add(values[ranked[0]])
				share, due = sum.of(whole)
			}
		}
		lead, chance := share-due, math.Sqrt(max(0, due*(1-due))/events)
		// One value says more than several.
		if score := lead / math.Sqrt(float64(len(chosen))); share >= mostOfIt && 1-share <= (1-due)/2 && lead >= max(0.05, 4*chance) && score > furthest {
			best, furthest = chosen, score
		}
	}
	return best
}

// withOwners adds the values that all of a culprit's keys have and few others, as a
// queue has its tenant.
func withOwners(c Culprit, all []contribution) Culprit {
	own := slices.DeleteFunc(slices.Clone(all), func(p contribution) bool { return !c.Matches(p.labels) })
	if len(c.Labels) == 0 {
		return c
	}
	whole, values := total(all), byValue(all)
	for _, label := range own[0].labels {
		_, due := values[label].of(whole)
		if !c.names(label.Name) && due < 0.9 && !slices.ContainsFunc(own, func(p contribution) bool { return !slices.Contains(p.labels, label) }) {
			c.Labels = append(c.Labels, label)
		}
	}
	place := func(l catalog.Label) int {
		return slices.IndexFunc(own[0].labels, func(other catalog.Label) bool { return other.Name == l.Name })
	}
	slices.SortStableFunc(c.Labels, func(a, b catalog.Label) int { return place(a) - place(b) })
	return c
}
