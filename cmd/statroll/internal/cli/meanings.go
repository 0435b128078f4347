package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// describeMiddleware gives the middleware's stats the labels and units that text
// lines lack.
func (s *session) describeMiddleware() {
	for _, stat := range s.Stats() {
		if role := s.role(stat); role != "" {
			describe(stat, role, stat.Kind(), stat.Keys())
		}
	}
}

// describe leaves a stat be if JSON Lines have said what it is.
func describe(stat *logindex.Stat, role catalog.Role, kind logline.Kind, keys []string) {
	if known, ok := role.Describe(kind, keys); ok && stat.Unit == "" && len(stat.Layouts) == 0 {
		stat.Stat = known
	}
}

func (s *session) role(stat *logindex.Stat) catalog.Role {
	return catalog.MiddlewareRole(stat.Name, func(name string) bool { return s.Stat(name) != nil })
}

// isTiming is true of every distribution, since their lines are alike.
func isTiming(s *logindex.Stat) bool { return s.Kind() == logline.Timing }

func isEngines(s *logindex.Stat) bool { return strings.HasPrefix(s.Name, "STATROLL_") }

// Text lines have no unit, which leaves the last word of the name to go by.
var (
	sizeName = regexp.MustCompile(`(?i)(^|[._])(size|bytes|length)$`)
	timeName = regexp.MustCompile(`(?i)(^|[._])(latency|duration|time|rt|seconds|ms)$`)
)

func isSize(s *logindex.Stat) bool {
	return s.Unit == "bytes" || s.Unit == "" && sizeName.MatchString(s.Name)
}

// measuresTime reports whether a stat is a distribution of times, for all that is known.
func measuresTime(s *logindex.Stat) bool {
	return isTiming(s) && (s.IsTime() || s.Unit == "" && !isSize(s))
}

// kindName is a stat's kind for people. To scripts, every distribution is a timing.
func kindName(s *logindex.Stat) string {
	if isTiming(s) && !measuresTime(s) {
		return "distribution"
	}
	return s.Kind().String()
}

// prominence is higher for the stats that people ask about first.
func (s *session) prominence(stat *logindex.Stat) int {
	switch role := s.role(stat); {
	case stat.Name == catalog.Puts:
		return 5
	case stat.Name == catalog.Gets:
		return 4
	case role == catalog.Requests:
		return 3
	case role == catalog.Errors, role == catalog.Latency:
		return 2
	case isTiming(stat) && (stat.IsTime() || timeName.MatchString(stat.Name)):
		return 1
	case isSize(stat):
		return -1
	}
	return 0
}

// foremost returns the stat to suggest among those that fit, or nil.
func (s *session) foremost(fits func(*logindex.Stat) bool) *logindex.Stat {
	stats := slices.DeleteFunc(s.Stats(), func(stat *logindex.Stat) bool { return isEngines(stat) || !fits(stat) })
	if len(stats) == 0 {
		return nil
	}
	return slices.MaxFunc(stats, func(a, b *logindex.Stat) int {
		return cmp.Or(s.prominence(a)-s.prominence(b), cmp.Compare(total(a.Lines), total(b.Lines)))
	})
}
