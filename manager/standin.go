package manager

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/statsset"
)

// A host changes a subscription by ending it and making another of the same name. A window can
// end between the two calls, and keys are written meanwhile. So for a while a stand-in, which
// consumes nothing, collects what the old one would have got.
//
// The callers of everything in this file hold m.mu.

const standInLife = time.Minute

func (m *Manager) addStandIn(s *subscription) {
	if m.phase == running {
		m.standIns = append(m.standIns, &subscription{
			m: m, caller: s.caller, period: s.period, patterns: s.patterns, allow: s.allow, wanted: s.wanted,
			standsUntil: m.now().Mono + standInLife,
		})
	}
}

// collect keeps a stand-in's periods as one, since a minute can have sixty.
func (s *subscription) collect(r *statsset.Report) {
	if s.period == core.NoPeriod {
		s.collected = append(s.collected, r)
	} else {
		s.beforeCut = r
	}
}

// relieveStandIn gives a new subscription what was collected for its name.
func (m *Manager) relieveStandIn(s *subscription) {
	i := slices.IndexFunc(m.standIns, func(old *subscription) bool {
		return old.name == s.name && (old.period == core.NoPeriod) == (s.period == core.NoPeriod)
	})
	if i < 0 {
		return
	}
	old := m.standIns[i]
	if old.period != s.period { // both are cut at one instant, so that nothing is in both or in neither
		m.cut(func(*subscription) bool { return false }, old.period, s.period)
	}
	for _, r := range old.collected {
		s.send(r, false)
	}
	s.beforeCut = old.beforeCut
	m.standIns = slices.Delete(m.standIns, i, i+1)
	m.releasePeriods([]*subscription{old})
}

func (m *Manager) expireStandIns(now time.Duration) {
	var expired []*subscription
	m.standIns, expired = split(m.standIns, func(s *subscription) bool { return now > s.standsUntil })
	m.releasePeriods(expired)
}

// releasePeriods releases each period that only removed subscriptions used.
func (m *Manager) releasePeriods(removed []*subscription) {
	for _, s := range removed {
		if s.period != core.NoPeriod && len(m.receivers(s.period)) == 0 {
			m.engine.RemovePeriod(s.period)
		}
	}
}
