package logindex

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// A stat that records nothing prints no row. This file tells such a stat from a misspelt name.

// setIdleAside leaves Log.stats with those that have rows.
func (l *Log) setIdleAside() {
	l.idle = make(map[string]*Stat)
	for name, stat := range l.stats {
		if stat.Lines != [logline.Day + 1]int64{} {
			continue
		}
		if delete(l.stats, name); stat.Declared {
			stat.kinds[stat.declaredKind], l.idle[name] = true, stat
		}
	}
}

// Idle returns a stat that has no rows, if the log shows that it exists: it is declared, or is
// a count that the engine or its HTTP middleware always keeps. Otherwise it returns nil.
func (l *Log) Idle(name string) *Stat {
	if l.stats[name] != nil || l.idle[name] != nil {
		return l.idle[name]
	}
	stat := l.query.Filter.NewStat(name)
	stat.kinds[logline.Counter] = true
	if catalog.IsEnginesCount(name) && slices.ContainsFunc(l.Sources, func(s *Source) bool { return s.Engine }) {
		return stat
	}
	role := catalog.MiddlewareRole(name, func(name string) bool { return l.stats[name] != nil })
	requests := l.stats[strings.TrimSuffix(name, string(role))+string(catalog.Requests)]
	if known, ok := role.Describe(logline.Counter, nil); ok && requests != nil && slices.Equal(requests.LabelNames(), []string{"route", "status"}) {
		stat.Stat = known
		return stat
	}
	return nil
}
