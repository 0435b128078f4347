package logindex

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (l *Log) splitSources(split func(*Source) []*Source) {
	var sources []*Source
	for _, s := range l.Sources {
		if l.query.OneSource {
			sources = append(sources, s)
		} else {
			sources = append(sources, split(s)...)
		}
	}
	l.Sources = sources
	l.linkSources()
}

// partName names the part of a source whose files have a stem.
func (s *Source) partName(stem string) string {
	if s.ownName {
		return strings.TrimSpace(s.Name + " " + stem)
	}
	return cmp.Or(stem, s.Name)
}

func stemPair(a, b *writer) [2]string { return [2]string{min(a.stem, b.stem), max(a.stem, b.stem)} }

// splitByStems makes several sources of one whose files have different names and
// disagree about the same minutes. A name alone proves nothing, since a copy may
// have any.
func (l *Log) splitByStems(s *Source) []*Source {
	byStem := make(map[string][]*writer)
	for _, w := range s.writers {
		byStem[w.stem] = append(byStem[w.stem], w)
	}
	if len(byStem) == 1 || !slices.ContainsFunc(s.writers, func(w *writer) bool { return w.run == "" }) {
		return []*Source{s}
	}
	differ, agree := l.compareStems(s)
	if len(differ) == 0 {
		return []*Source{s}
	}

	// Each stem is a source, unless it is a copy of an earlier one.
	var parts []*Source
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		at := slices.IndexFunc(parts, func(part *Source) bool {
			with := func(pairs map[[2]string]bool) bool {
				return slices.ContainsFunc(part.writers, func(w *writer) bool { return pairs[stemPair(w, byStem[stem][0])] })
			}
			return with(agree) && !with(differ)
		})
		if at < 0 {
			at, parts = len(parts), append(parts, &Source{Name: s.partName(stem), zone: s.zone})
		}
		parts[at].writers = append(parts[at].writers, byStem[stem]...)
	}
	return parts
}

// compareStems returns the pairs of a source's stems that cannot be one log, and
// those that have an equal row.
func (l *Log) compareStems(s *Source) (differ, agree map[[2]string]bool) {
	differ, agree = make(map[[2]string]bool), make(map[[2]string]bool)
	for runs := range l.agreements {
		if a, b := runs[0], runs[1]; a.source == s {
			agree[stemPair(a.writer, b.writer)] = true
		}
	}
	for runs := range l.conflicts {
		if a, b := runs[0], runs[1]; a.source == s && a.writer.stem != b.writer.stem && !l.copiesStep(a, b) && !l.copiesStep(b, a) {
			differ[stemPair(a.writer, b.writer)] = true
		}
	}

	// Brokers may have no key in common, or stamp a minute at different seconds.
	// Then no rows are compared, but a copy of those minutes would have an equal one.
	minutes := make([]Ranges, len(s.writers))
	for i, a := range s.writers {
		minutes[i] = a.minutes()
		for j, b := range s.writers[:i] {
			var shared int64
			for _, r := range minutes[i] {
				shared += minutes[j].Seconds(r)
			}
			if shared > 2*60 && (a.run == "" || b.run == "") && a.stem != b.stem && !agree[stemPair(a, b)] && a.sharesStat(b) {
				differ[stemPair(a, b)] = true
			}
		}
	}
	return differ, agree
}

// copiesStep reports whether b conflicts with a only as a copy of the other side
// of a step of a's clock.
func (l *Log) copiesStep(a, b *stretch) bool {
	return slices.ContainsFunc(a.writer.stretches, func(other *stretch) bool {
		return l.conflicts[pair(a, other)] && l.agreements[pair(other, b)] && !l.conflicts[pair(other, b)]
	})
}

// minutes returns the time for which a writer has minute lines.
func (w *writer) minutes() Ranges {
	var covered []when.Range
	for _, r := range w.stretches {
		for _, p := range r.segments {
			if p.shape.window == logline.Minute && p.family != Gauges {
				covered = append(covered, r.covers(&p))
			}
		}
	}
	return Union(covered)
}
