package logindex

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// This file is the adapter for the engine's lines that come without declarations: those
// of earlier releases, of the broker kit, and of a log that grep has cut down.

// describeMiddleware gives the middleware's stats the labels and units that text lines lack.
func (l *Log) describeMiddleware() {
	for _, stat := range l.stats {
		stat.Guess(stat.Kind(), stat.Keys(), func(name string) bool { return l.stats[name] != nil })
	}
}

// Guess takes a stat of which nothing is known for the middleware's, if its name, its
// kind and its keys fit. has reports whether the log has another stat.
func (s *Stat) Guess(kind logline.Kind, keys []string, has func(name string) bool) {
	if s.Declared || s.Unit != "" || len(s.Layouts) > 0 {
		return
	}
	if known, ok := catalog.MiddlewareRole(s.Name, has).Describe(kind, keys); ok {
		s.Stat = known
	}
}

// inferRuns finds where a source's runs began and closed. Only there is a window
// short, and only a close stamps one off its boundary, or prints one of no length.
func (l *Log) inferRuns(s *Source) {
	for _, r := range s.runs {
		for _, p := range r.cut {
			covers := l.instants(r, p.shape.window, p.first, p.last, p.walls)
			length := max(1, p.shape.window.Seconds()+p.shape.length)
			if p.shape.span > float64(length+1) {
				continue
			}
			if p.shape.window == logline.Period && p.shape.span >= float64(length-1) {
				length = 5 // JSON does not give the period, which is usually a multiple of this.
			}
			if p.last.Wall%length != 0 || p.shape.span < 1 {
				s.endings = append(s.endings, ending{p.last.Wall - l.offset(r, p.last), Stopped})
			}
			if p.walls.From%length != 0 {
				s.starts = append(s.starts, covers.From)
			}
		}
	}
	slices.SortFunc(s.endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	s.endings = slices.Compact(s.endings)
}
