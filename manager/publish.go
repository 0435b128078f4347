package manager

import (
	"slices"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The callers of everything in this file hold m.mu.

// finishedWindow is the report of a window, built once for all who get it.
type finishedWindow struct {
	report *statsset.Report
	period int // the engine's index, or noPeriod
}

// filter says whether anyone needs a stat in the reports of a period.
type filter func(period int, stat string) bool

func everything(int, string) bool { return true }

// subscribed is the filter of the present subscriptions.
func (m *Manager) subscribed(period int, stat string) bool {
	return slices.ContainsFunc(m.subs, func(s *subscription) bool { return s.period == period && s.wants(stat) })
}

// gather makes one call to an engine, and returns the windows that it finished.
func (m *Manager) gather(wanted filter, call func(core.Publish)) (windows []finishedWindow) {
	call(func(s *core.Snapshot) {
		period := noPeriod
		if statsitem.Window(s.Window) == statsitem.Period {
			period = s.Period
		}
		report := m.finished(s, func(stat string) bool { return wanted(period, stat) })
		windows = append(windows, finishedWindow{report, period})
	})
	return windows
}

// begin starts an engine's running time, and returns the restored hour and day
// that have ended by then.
func (m *Manager) begin(engine *core.Engine, now timeline.Instant) []finishedWindow {
	return m.gather(everything, func(p core.Publish) { engine.Begin(now, p) })
}

// republish returns a restored engine's last hour or day, if it has one.
func (m *Manager) republish(engine *core.Engine, window statsitem.Window) []finishedWindow {
	return m.gather(everything, func(p core.Publish) { engine.Republish(timeline.Window(window), p) })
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
