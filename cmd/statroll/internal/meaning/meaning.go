// Package meaning says what a stat is good for: whether it measures time or size,
// and whether it tells of failures. It goes by the kind and the unit, and by the
// name only where the host gave no unit.
package meaning

import (
	"regexp"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/internal/grouping"
)

var (
	sizeName  = regexp.MustCompile(`(?i)(^|[._])(size|sizes|bytes|length)(_total)?$`)
	countName = regexp.MustCompile(`(?i)(^|[._])(batch|batches|count|rows|items|messages|depth|attempts)$`)
	timeName  = regexp.MustCompile(`(?i)latency|duration|(^|[._])(time|rt|seconds|ms|wait|delay)$`)
	spentName = regexp.MustCompile(`(?i)cpu|_total$`)
)

// IsOwn reports whether a stat is one of the engine's own.
func IsOwn(s *logindex.Stat) bool { return strings.HasPrefix(s.Name, "STATROLL_") }

// IsTiming is true of every distribution and of a counter of time, since their lines are alike.
func IsTiming(s *logindex.Stat) bool { return s.Kind() == logline.Timing }

// IsSize reports whether a stat is in bytes.
func IsSize(s *logindex.Stat) bool {
	return s.Unit == "bytes" || s.Unit == "By" || s.Unit == "" && sizeName.MatchString(s.Name)
}

// SaysTime reports whether a stat's unit is a time or, if it has none, its name.
func SaysTime(s *logindex.Stat) bool {
	return s.IsTime() || s.Unit == "" && timeName.MatchString(s.Name)
}

// IsTimeSpent reports whether a stat counts time that belongs to no calls, as a
// processor's does. Its mean is that of its readings, and says nothing.
func IsTimeSpent(s *logindex.Stat) bool {
	return IsTiming(s) && s.Declared && !s.Distribution && spentName.MatchString(s.Name)
}

// MeasuresTime reports whether a stat has the times that calls took. Lines with no
// declaration may have lost their unit, so they do unless the name says otherwise.
func MeasuresTime(s *logindex.Stat) bool {
	mayBeTime := !s.Declared && s.Unit == "" && !IsSize(s) && !countName.MatchString(s.Name)
	return IsTiming(s) && !IsTimeSpent(s) && (SaysTime(s) || mayBeTime)
}

// RuleOf returns how the levels of a gauge's keys combine. Unlike things never add up.
func RuleOf(s *logindex.Stat) grouping.Rule {
	if s.NoTotal {
		return grouping.Max
	}
	return grouping.Of(s.Name, s.Unit)
}
