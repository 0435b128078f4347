package statshttp

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/failure"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// tally counts calls by their outcome. Those of an unknown one are not among calls.
type tally struct{ calls, failed, unknown float64 }

// count is the part of a tally that some figures go to.
type count func(t *tally, figures statsitem.Summary)

func countAs(kind statsset.Kind, outcome failure.Outcome) count {
	return func(t *tally, figures statsitem.Summary) {
		n := figures.Value()
		if kind == statsset.KindDistribution {
			n = float64(figures.Times())
		}
		switch outcome {
		case failure.Unknown:
			t.unknown += n
		case failure.Failed:
			t.calls, t.failed = t.calls+n, t.failed+n
		default:
			t.calls += n
		}
	}
}

// tallies is what a source says of one window.
type tallies struct {
	answer
	told   bool // some label has told an outcome, or the set counts errors
	total  tally
	groups map[string]*tally
	slots  []statsset.Point // for their bounds
	points []tally
}

func (t *tallies) addGroup(key string, figures statsitem.Summary, add count) {
	if figures.Times() == 0 && figures.Value() == 0 {
		return
	}
	if t.groups[key] == nil {
		t.groups[key] = new(tally)
	}
	add(t.groups[key], figures)
}

// addPoints counts the slots of one row or total.
func (t *tallies) addPoints(points []statsset.Point, add count) {
	for _, p := range points {
		if i := slices.IndexFunc(t.slots, func(slot statsset.Point) bool { return slot.End.Equal(p.End) }); i >= 0 {
			add(&t.points[i], p.Summary)
		}
	}
}

func newTallies(a answer) *tallies {
	return &tallies{answer: a, groups: map[string]*tally{}, slots: a.History, points: make([]tally, len(a.History))}
}

// tally reads a source: its total, its groups if q has By, and its slots if q has History.
func (h *handler) tally(source failureSource, q manager.Query) (*tallies, error) {
	if source.labels != nil {
		return h.tallyLabels(source, q)
	}
	q.NoRows = len(q.By) == 0
	queries := []manager.Query{keptOf(source.table, q)}
	if source.calls != nil {
		queries = append(queries, keptOf(source.calls, queries[0]))
		queries[0].Minutes = queries[1].Minutes
	}
	answers, err := h.read(queries...)
	if err != nil {
		return nil, err
	}
	counts := []count{countAs(statsset.KindCounter, failure.Failed), countAs(statsset.KindCounter, failure.OK)}
	if source.calls != nil && !source.apart {
		counts[0] = func(t *tally, figures statsitem.Summary) { t.failed += figures.Value() }
	}
	t := newTallies(answers[0])
	t.told = true
	for i, a := range answers {
		counts[i](&t.total, a.Total)
		t.addPoints(a.History, counts[i])
		for _, row := range a.Rows {
			t.addGroup(row.Key, row.Summary, counts[i])
		}
	}
	return t, nil
}

// tallyLabels has the engine merge a set's keys by outcome, so that only the few rows which
// that leaves are judged.
func (h *handler) tallyLabels(source failureSource, q manager.Query) (*tallies, error) {
	q = keptOf(source.table, q)
	byOutcome, byBoth := q, q
	byOutcome.By = source.labels
	byBoth.By, byBoth.History = slices.Clone(q.By), false
	for _, label := range source.labels {
		if !slices.Contains(q.By, label) {
			byBoth.By = append(byBoth.By, label)
		}
	}
	queries := []manager.Query{byOutcome}
	if len(q.By) > 0 && q.History {
		queries = append(queries, byBoth)
	} else if len(q.By) > 0 {
		queries[0] = byBoth
	}
	answers, err := h.read(queries...)
	if err != nil {
		return nil, err
	}

	t := newTallies(answers[0])
	known := map[keytext.Pair]failure.Outcome{}
	for i, a := range answers {
		for j, row := range a.Rows {
			pairs, named := keytext.Labels(row.Key, a.Options.Labels)
			outcome := failure.Unknown
			if named {
				outcome = outcomeOf(pairs, source.labels, known)
			}
			add := countAs(a.Kind, outcome)
			if i == 0 {
				t.told = t.told || outcome == failure.OK || outcome == failure.Failed
				if add(&t.total, row.Summary); q.History {
					t.addPoints(a.Histories[j], add)
				}
			}
			if i == len(answers)-1 && len(q.By) > 0 {
				t.addGroup(groupKey(row.Key, a.Options.Labels, len(q.By)), row.Summary, add)
			}
		}
	}
	return t, nil
}

// outcomeOf judges a row by those of its labels that are named, and remembers each verdict.
func outcomeOf(pairs []keytext.Pair, names []string, known map[keytext.Pair]failure.Outcome) (outcome failure.Outcome) {
	for _, pair := range pairs {
		if !slices.Contains(names, pair.Name) {
			continue
		}
		verdict, found := known[pair]
		if !found {
			verdict = failure.Of(pair.Name, pair.Exported())
			known[pair] = verdict
		}
		outcome = max(outcome, verdict)
	}
	return outcome
}

// groupKey cuts a printed key down to its first n labels.
func groupKey(key string, labels []string, n int) string {
	parts, named := keytext.Parts(key, len(labels))
	switch {
	case !named || !slices.ContainsFunc(parts[:n], func(part string) bool { return part != keytext.Overflow }):
		return keytext.Overflow
	case n == 1: // alone, a label does not escape the separator
		return keytext.Join(keytext.Unescape(parts[0]))
	}
	return strings.Join(parts[:n], string(keytext.Separator))
}
