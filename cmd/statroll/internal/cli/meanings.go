package cli

import (
	"cmp"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

// kindName is a stat's kind for people. To scripts, every distribution is a timing.
func kindName(s *logindex.Stat) string {
	if meaning.IsTiming(s) && !meaning.MeasuresTime(s) && !s.IsTime() {
		return "distribution"
	}
	return s.Kind().String()
}

// prominence is higher for the stats that people ask about first.
func (s *session) prominence(stat *logindex.Stat) int {
	switch role := catalog.MiddlewareRole(stat.Name, func(name string) bool { return s.Stat(name) != nil }); {
	case stat.Rank > 0:
		return 3 + stat.Rank
	case role == catalog.Requests:
		return 3
	case role == catalog.Errors, role == catalog.Latency:
		return 2
	case meaning.MeasuresTime(stat) && meaning.SaysTime(stat):
		return 1
	case meaning.IsSize(stat):
		return -1
	}
	return 0
}

// foremost returns the stat to suggest among those that fit, or nil.
func (s *session) foremost(fits func(*logindex.Stat) bool) *logindex.Stat {
	stats := slices.DeleteFunc(s.Stats(), func(stat *logindex.Stat) bool { return meaning.IsOwn(stat) || !fits(stat) })
	if len(stats) == 0 {
		return nil
	}
	return slices.MaxFunc(stats, func(a, b *logindex.Stat) int {
		return cmp.Or(s.prominence(a)-s.prominence(b), cmp.Compare(total(a.Lines), total(b.Lines)))
	})
}
