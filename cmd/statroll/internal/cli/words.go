package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// heading names what an answer is about: the subject, the time and the sources.
func (s *session) heading(subject string, f logindex.Family) string {
	return s.headingOver(subject, s.CoveredByAny(f).Bounds(), s.sourcesOf(f))
}

func (s *session) headingOver(subject string, bounds when.Range, sources []*logindex.Source) string {
	if !bounds.Empty() {
		subject += ", " + s.period(s.bounded(bounds))
	}
	if len(s.AllSources) > 1 {
		subject += ", from " + sourceNames(sources)
	}
	return subject
}

// sourcesOf returns the sources that have stamped lines of a family, or all if
// none has.
func (s *session) sourcesOf(f logindex.Family) []*logindex.Source {
	if found := slices.DeleteFunc(slices.Clone(s.Sources), func(source *logindex.Source) bool { return !source.Has(f) }); len(found) > 0 {
		return found
	}
	return s.Sources
}

// period puts a bounded range into words.
func (s *session) period(r when.Range) string {
	from, to := render.Clock(s.Time(r.From)), render.Clock(s.Time(r.To))
	if day, _, _ := strings.Cut(from, " "); strings.HasPrefix(to, day) {
		to = to[len(day)+1:]
	}
	if s.ZoneKnown {
		to += s.Time(r.To).Format(" MST")
	}
	return from + " to " + to
}

// about puts a source's name before a sentence, unless it is the only one.
func (s *session) about(source *logindex.Source, sentence string) string {
	if len(s.Sources) > 1 {
		return source.Name + ": " + sentence
	}
	return sentence
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return render.Int(n).String() + " " + noun
}

func sourceName(s *logindex.Source) string { return s.Name }

func sourceNames(sources []*logindex.Source) string {
	return some(names(sources, sourceName), 6)
}

func names[T any](items []T, name func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = name(item)
	}
	return out
}

// some lists at most n names.
func some(names []string, n int) string {
	if len(names) > n {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
	}
	return strings.Join(names, ", ")
}
