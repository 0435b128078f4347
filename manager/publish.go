package manager

import (
	"slices"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/statsset"
)

// The callers of everything in this file hold m.mu.

// finishedWindow is the report of a window, built once for all who get it.
type finishedWindow struct {
	report *statsset.Report
	period int // the engine's index, or core.NoPeriod
}

// unwanted returns the sets that no subscription needs in the reports of each period.
func (m *Manager) unwanted() core.Unwanted {
	byPeriod := map[int][]*subscription{core.NoPeriod: nil}
	for _, s := range m.subs {
		byPeriod[s.period] = append(byPeriod[s.period], s)
	}
	unwanted := core.Unwanted{}
	for period, subs := range byPeriod {
		unwanted[period] = map[*core.Set]bool{}
		for _, set := range m.engine.Sets() {
			if !slices.ContainsFunc(subs, func(s *subscription) bool { return s.wants(set.Spec().Name) }) {
				unwanted[period][set] = true
			}
		}
	}
	return unwanted
}

func (m *Manager) reports(windows []core.Window) (finished []finishedWindow) {
	for _, w := range windows {
		r := m.newReport(w)
		r.Run, r.RunStart, r.Origin = m.run, m.began, m.run
		finished = append(finished, finishedWindow{r, w.Period})
	}
	return finished
}

// publish queues each window for the subscriptions to its period.
func (m *Manager) publish(windows []finishedWindow) {
	for _, w := range windows {
		for _, s := range m.subscribers(w.period) {
			s.send(w.report, nil)
		}
	}
}

func (m *Manager) subscribers(period int) []*subscription {
	return slices.DeleteFunc(slices.Clone(m.subs), func(s *subscription) bool { return s.period != period })
}
