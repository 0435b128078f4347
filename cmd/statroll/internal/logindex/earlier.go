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
func (s *Source) inferRuns() {
	declared := len(s.endings)
	for _, r := range s.stretches {
		for _, p := range r.cut {
			covers := r.covers(&p)
			length := max(1, p.shape.window.Seconds()+p.shape.length)
			if p.shape.span > float64(length+1) {
				if p.shape.window == logline.Minute && covers.Seconds() > LongestMinute {
					s.paused = append(s.paused, covers)
				}
				continue
			}
			if p.shape.window == logline.Period && p.shape.span >= float64(length-1) {
				length = 5 // JSON does not give the period, which is usually a multiple of this.
			}
			if p.last.Wall%length != 0 || p.shape.span < 1 {
				// A start at the end of a window leaves no trace, and so may follow a close near one.
				off := p.last.Wall % length
				s.endings = append(s.endings, ending{r.instant(p.last), Stopped, min(off, length-off) > roundingSeconds})
			}
			if p.walls.From%length != 0 {
				s.starts = append(s.starts, covers.From)
			}
		}
	}
	for i := declared; i < len(s.endings); i++ {
		s.endings[i].overlapped = s.endings[i].overlapped && !s.StartsAt(s.endings[i].at)
	}
	slices.SortFunc(s.endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	s.endings = slices.Compact(s.endings)
}

// Lacks says what a question would need to know of a stat and the log does not say, or is empty.
func (s *Stat) Lacks() string {
	switch _, known := catalog.Lookup(s.Name); {
	case s.Declared || known:
	case len(s.Layouts) == 0 && slices.ContainsFunc(s.Keys(), func(key string) bool { return key != "" && !s.series[key].overflow && s.Labels(key) == nil }):
		return "the names of its labels"
	case s.kinds[logline.Counter] && s.IsTime():
		return "whether it is a sum of time or a timing"
	}
	return ""
}
