package logindex

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// splitSources makes several sources of one whose files have different names and
// disagree about the same minutes. A name alone proves nothing, since a copy may
// have any.
func (l *Log) splitSources() {
	var sources []*Source
	for _, s := range l.Sources {
		sources = append(sources, l.split(s)...)
	}
	l.Sources = sources
	l.linkSources()
}

func stemPair(a, b *writer) [2]string { return [2]string{min(a.stem, b.stem), max(a.stem, b.stem)} }

func (l *Log) split(s *Source) []*Source {
	byStem := make(map[string][]*writer)
	for _, w := range s.writers {
		byStem[w.stem] = append(byStem[w.stem], w)
	}
	if len(byStem) == 1 {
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
			part := &Source{Name: cmp.Or(stem, s.Name), zone: s.zone, useOffsets: s.useOffsets}
			if s.ownName {
				part.Name = strings.TrimSpace(s.Name + " " + stem)
			}
			at, parts = len(parts), append(parts, part)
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
			if shared > 2*60 && a.stem != b.stem && !agree[stemPair(a, b)] && a.sharesStat(b) {
				differ[stemPair(a, b)] = true
			}
		}
	}
	return differ, agree
}

// copiesStep reports whether b conflicts with a only as a copy of the other side
// of a step of a's clock.
func (l *Log) copiesStep(a, b *run) bool {
	return slices.ContainsFunc(a.writer.runs, func(other *run) bool {
		return l.conflicts[pair(a, other)] && l.agreements[pair(other, b)] && !l.conflicts[pair(other, b)]
	})
}

// minutes returns the wall times for which a writer has minute lines.
func (w *writer) minutes() Ranges {
	var walls []when.Range
	for _, r := range w.runs {
		for _, p := range r.segments {
			if p.shape.window == logline.Minute && p.family != Gauges {
				walls = append(walls, p.walls)
			}
		}
	}
	return Union(walls)
}
