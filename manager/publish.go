package manager

import (
	"slices"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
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
	for _, s := range slices.Concat(m.subs, m.standIns) {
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
		r := m.startReport(w.View)
		r.Stats = m.newReport(w).Stats
		finished = append(finished, finishedWindow{r, w.Period})
	}
	return finished
}

// startReport returns a report for subscriptions, without its stats.
func (m *Manager) startReport(v timeline.View) *statsset.Report {
	r := m.newReport(core.Window{View: v})
	r.Run, r.RunStart, r.Origin = m.run, m.began, m.run
	return r
}

// publish queues each window for the subscriptions to its period.
func (m *Manager) publish(windows []finishedWindow) {
	for _, w := range windows {
		for _, s := range m.receivers(w.period) {
			s.send(s.afterCut(w.report), false)
		}
	}
}

// cut ends the windows in progress of some periods, for those of their subscriptions that
// takes picks. The others get their part later, with the rest of the window.
func (m *Manager) cut(takes func(*subscription) bool, periods ...int) {
	periods = slices.DeleteFunc(periods, func(period int) bool { return period == core.NoPeriod })
	if m.phase != running || len(periods) == 0 {
		return
	}
	m.own.collect()
	for _, w := range m.reports(m.engine.CutPeriods(periods, m.now(), m.unwanted())) {
		for _, s := range m.receivers(w.period) {
			if r := s.afterCut(w.report); takes(s) {
				s.send(r, false)
			} else {
				s.beforeCut = r
			}
		}
	}
}

// afterCut returns r with the part of its window that a cut has kept back.
func (s *subscription) afterCut(r *statsset.Report) *statsset.Report {
	if s.beforeCut != nil {
		r, s.beforeCut = appendReport(s.beforeCut, r), nil
	}
	return r
}

func (m *Manager) subscribers(period int) []*subscription {
	return slices.DeleteFunc(slices.Clone(m.subs), func(s *subscription) bool { return s.period != period })
}

// receivers returns the subscribers and the stand-ins.
func (m *Manager) receivers(period int) []*subscription {
	return slices.DeleteFunc(slices.Concat(m.subs, m.standIns), func(s *subscription) bool { return s.period != period })
}

func periodsOf(subs []*subscription) (periods []int) {
	for _, s := range subs {
		periods = append(periods, s.period)
	}
	return periods
}
