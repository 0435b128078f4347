package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

const declarationCure = `If grep cut the log down, keep the lines with "statroll" in them.`

// lossWarning says which sources lack lines, or is empty.
func (s *session) lossWarning(tally logindex.Tally) string {
	return strings.TrimSpace(s.shortWarning(tally.Short) + " " + s.inferredLossWarning(tally))
}

// shortWarning counts the rows that headers announce and the log lacks.
func (s *session) shortWarning(short []logindex.Short) string {
	if len(short) == 0 {
		return ""
	}
	var missing, rows int64
	var sources []*logindex.Source
	for _, report := range short {
		missing, rows, sources = missing+report.Missing, rows+report.Rows, append(sources, report.Source)
	}
	where := "the report of "
	if len(short) > 1 {
		where = count(int64(len(short)), "report") + ", the first of "
	}
	if where += render.Clock(s.Time(short[0].Stamp)); len(s.AllSources) > 1 {
		where += ", from " + sourceNames(slices.Compact(sources))
	}
	return fmt.Sprintf("%s of %s are missing from %s, so sums may be too low. The log was cut there, or its logger samples, as zap's production config does.",
		render.Int(missing), count(rows, "row"), where)
}

func (s *session) inferredLossWarning(tally logindex.Tally) string {
	var lines int64
	var sources []*logindex.Source
	for _, loss := range tally.Lost {
		lines, sources = lines+loss.Lines, append(sources, loss.Source)
	}
	if lines == 0 {
		return ""
	}
	warning := "lines are missing"
	if len(s.AllSources) > 1 {
		warning += " from " + sourceNames(sources)
	}
	warning += fmt.Sprintf(", at least %s of those selected, so sums are too low.", render.Int(lines))
	if slices.ContainsFunc(sources, func(s *logindex.Source) bool { return !s.Engine }) {
		return warning + " " + lossCure
	}
	return warning + " They were dropped on their way here, or their keys were deleted."
}

// endedCaveats is for an answer that takes a key with no more lines for idle.
func (s *session) endedCaveats() []string {
	if s.tally.Ended == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s ended with no line of zeros: deleted, or else lines are missing. %s", count(s.tally.Ended, "key"), lossCure)}
}

// noteUndeclared says what the answer lacks for want of declarations. Text lines never had
// their labels' names, which matters only where those tell of failures, or select.
func (s *session) noteUndeclared() {
	lacking := make(map[string][]string)
	for _, stat := range s.Stats() {
		if what := stat.Lacks(); stat.Selected && what != "" && (len(stat.Layouts) > 0 || stat.IsTime() || s.command == "report" || len(s.labels) > 0) {
			lacking[what] = append(lacking[what], stat.Name)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(lacking)) {
		s.note(fmt.Sprintf("the log has no declaration of %s, and so does not say %s. %s", some(lacking[what], 3), what, declarationCure))
	}
}

// member is one series on one source.
type member struct {
	source *logindex.Source
	series *logindex.Series
}

// members returns those that have a line at any time.
func (s *session) members() (all []member) {
	seen := make(map[member]bool)
	s.Each(when.Always(), func(r *logindex.Record) {
		if m := (member{r.Source, r.Series}); !seen[m] {
			seen[m], all = true, append(all, m)
		}
	})
	return all
}

// unknownMinutes calls unknown with the covered part of each minute in span for which
// every line of a group is lost. It does nothing unless a source is lossy.
func unknownMinutes[T any](s *session, groups *grouper[T], span when.Range, unknown func(*group[T], when.Range)) {
	if !slices.ContainsFunc(s.Sources, (*logindex.Source).Lossy) {
		return
	}
	members := make(map[*group[T]][]member)
	for _, m := range s.members() {
		if g := groups.find(m); g != nil && m.series.Stat.Family() == logindex.Keyed {
			members[g] = append(members[g], m)
		}
	}
	s.byMinute(func(m *logindex.Minutes) {
		for g, all := range members {
			lost, known := int64(0), false
			for _, one := range all {
				_, seconds, ok := m.Read(m.Track(one.source, one.series))
				lost, known = max(lost, seconds), known || ok
			}
			if !known && lost > 0 && span.Has(m.End) {
				unknown(g, when.Range{From: m.End - lost, To: m.End})
			}
		}
	})
}

// byMinute visits every minute of the log, after a pass that looked for lost lines.
func (s *session) byMinute(visit func(*logindex.Minutes)) {
	minutes := s.NewMinutes(false, visit)
	s.Each(when.Always(), minutes.Add)
	minutes.Finish()
}
