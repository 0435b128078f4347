package manager

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// A restart has three steps:
//
//	restore  New decodes the engine. Hours and days that a subscription had not
//	         consumed, or that ended during the downtime, become replays.
//	declare  Each set that the host declares takes over its restored figures.
//	resume   Start begins the running time, and sends the replays.

// unacked is an hour or day that a subscription had not consumed when the file
// was saved. Without it, a crash just after that save would lose the whole line.
type unacked struct {
	subscription string
	window       statsitem.Window
}

// replay is a restored report that waits for Start.
type replay struct {
	report *statsset.Report
	only   *string // the name of the one subscription that gets it, if not all do
}

// restore replaces the new engine, unless the payload is corrupt.
func (m *Manager) restore(payload []byte) error {
	r := wire.NewReader(payload)
	engine := core.New(m.opts.Tick, m.opts.Location, m.now)
	engine.Restore(r)
	pending := make([]unacked, r.Len())
	for i := range pending {
		pending[i] = unacked{r.String(), statsitem.LastHour}
		if r.Bool() {
			pending[i].window = statsitem.LastDay
		}
	}
	if err := r.Done(); err != nil {
		return fmt.Errorf("%w: %w", checkpoint.ErrCorrupt, err)
	}

	m.engine = engine
	for _, u := range pending {
		for _, w := range m.gather(everything, func(p core.Publish) { engine.Republish(timeline.Window(u.window), p) }) {
			m.replays = append(m.replays, replay{w.report, &u.subscription})
		}
	}
	for _, w := range m.gather(everything, func(p core.Publish) { engine.Begin(m.now(), p) }) {
		m.replays = append(m.replays, replay{report: w.report})
	}
	return nil
}

// resume starts the running time, and returns when. The caller holds m.mu.
func (m *Manager) resume() timeline.Instant {
	for _, r := range m.replays {
		for _, s := range m.subscribers(noPeriod) {
			if r.only == nil || *r.only == s.name {
				s.send(r.report)
			}
		}
	}
	m.replays = nil
	now := m.now()
	m.publish(m.gather(m.subscribed, func(p core.Publish) { m.engine.Begin(now, p) }))
	return now
}

func (m *Manager) unacked() (all []unacked) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.subs {
		if s.caller == m.closer {
			continue // it is inside Close, and consumes the rest once that has returned
		}
		for window, n := range s.inFlight {
			if u := (unacked{s.name, window}); n.Load() > 0 && !slices.Contains(all, u) {
				all = append(all, u)
			}
		}
	}
	return all
}
