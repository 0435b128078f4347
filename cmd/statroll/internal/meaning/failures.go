package meaning

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/internal/failure"
)

// Failures is one account of how many calls failed, by the rule of package failure.
type Failures struct {
	// Errors is nil if the labels of Calls tell, and Calls if the errors stand alone.
	Calls, Errors *logindex.Stat

	apart bool
	// shared names the labels that both stats of a pair have.
	shared []string
	// outcomes saves judging a key's labels for each of its lines.
	outcomes map[*logindex.Series]failure.Outcome
}

// FindFailures returns the accounts in the selected stats, first those by labels.
func FindFailures(log *logindex.Log) []*Failures {
	stats := slices.DeleteFunc(log.Stats(), func(s *logindex.Stat) bool {
		return !s.Selected || s.Kind() > logline.Timing || IsOwn(s) || IsSize(s) || IsTimeSpent(s)
	})
	var counters []string
	for _, s := range stats {
		if !IsTiming(s) {
			counters = append(counters, s.Name)
		}
	}
	var labelled, pairs []*Failures
	for _, p := range failure.Pairs(counters) {
		f := &Failures{Errors: log.Stat(p.Errors), apart: p.Apart}
		if pairs = append(pairs, f); p.Calls != "" {
			f.Calls = log.Stat(p.Calls)
			theirs := f.Calls.LabelNames()
			f.shared = slices.DeleteFunc(f.Errors.LabelNames(), func(name string) bool { return !slices.Contains(theirs, name) })
		}
	}
	for _, s := range stats {
		// All that an errors stat counts has failed, so its labels give no share.
		if !slices.ContainsFunc(pairs, func(f *Failures) bool { return f.Errors == s }) && tells(s) {
			labelled = append(labelled, &Failures{Calls: s, outcomes: make(map[*logindex.Series]failure.Outcome)})
		}
	}
	return append(labelled, pairs...)
}

func tells(s *logindex.Stat) bool {
	return slices.ContainsFunc(s.LabelNames(), failure.IsLabel) && slices.ContainsFunc(s.Keys(), func(key string) bool {
		outcome := outcomeOf(s.Series(key))
		return outcome == failure.OK || outcome == failure.Failed
	})
}

func outcomeOf(s *logindex.Series) (outcome failure.Outcome) {
	if s.IsOverflow() {
		return failure.Unknown
	}
	for _, label := range s.Stat.Labels(s.Key) {
		outcome = max(outcome, failure.Of(label.Name, label.Value))
	}
	return outcome
}

// Stat returns the stat whose keys count the failures.
func (f *Failures) Stat() *logindex.Stat { return cmp.Or(f.Errors, f.Calls) }

// Stats returns the one or two that are part of the account.
func (f *Failures) Stats() []*logindex.Stat {
	return slices.DeleteFunc([]*logindex.Stat{f.Calls, f.Errors}, func(s *logindex.Stat) bool { return s == nil })
}

// Has reports whether a stat is part of the account.
func (f *Failures) Has(s *logindex.Stat) bool { return s == f.Calls || s == f.Errors }

// Side says on which sides of the share a series counts. One whose outcome was
// folded away is on neither.
type Side struct{ Calls, Failed bool }

// Side returns that of a series of one of the account's stats. It is not safe for concurrent use.
func (f *Failures) Side(s *logindex.Series) Side {
	if f.Errors != nil {
		return Side{Calls: s.Stat == f.Calls || f.apart, Failed: s.Stat == f.Errors}
	}
	outcome, known := f.outcomes[s]
	if !known {
		outcome = outcomeOf(s)
		f.outcomes[s] = outcome
	}
	return Side{Calls: outcome != failure.Unknown, Failed: outcome == failure.Failed}
}

// Divides reports whether both sides of the share have a label.
func (f *Failures) Divides(label string) bool {
	return f.Errors == nil || f.Calls == nil || slices.Contains(f.shared, label)
}

// Labels returns those labels of a series by which the share can be told apart.
func (f *Failures) Labels(s *logindex.Series) []catalog.Label {
	return slices.DeleteFunc(Subject(s), func(l catalog.Label) bool { return !f.Divides(l.Name) })
}

// Subject returns the labels that say whose calls a series counts, and not how they ended.
func Subject(s *logindex.Series) []catalog.Label {
	return slices.DeleteFunc(slices.Clone(s.Stat.Labels(s.Key)), func(l catalog.Label) bool { return failure.IsLabel(l.Name) })
}
