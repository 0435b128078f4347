package manager

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
)

// A restart has four steps:
//
//	restore  New decodes the engine and the trailer. Hours and days that were
//	         unacked, or that ended during the downtime, become replays.
//	declare  Each set that the host declares takes over its restored figures.
//	resume   Start begins the running time, and sends the replays.
//	claim    A subscription that comes later gets those that waited for its name.

// restored is what restore leaves for resume.
type restored struct {
	source *savedEngine
	ended  []*replay // during the downtime
}

// restore replaces the new engine, unless the payload is corrupt.
func (m *Manager) restore(version uint32, payload []byte) error {
	r := wire.NewReader(payload)
	engine := m.decodeEngine(version, r)
	t := decodeTrailer(r, version, len(payload))
	if err := r.Done(); err != nil {
		return fmt.Errorf("%w: %w", checkpoint.ErrCorrupt, err)
	}

	m.engine, m.absent, m.replays = engine, t.roster, t.replays
	m.restored.source = &savedEngine{version, payload[:t.engineSize]}
	for _, window := range []statsitem.Window{statsitem.LastHour, statsitem.LastDay} {
		if names := t.unackedBy(window); len(names) > 0 {
			for _, w := range m.reports(engine.Replay(timeline.Window(window))) {
				m.replays = append(m.replays, &replay{source: m.restored.source, window: window, report: w.report, waiting: names})
			}
		}
	}
	m.endDowntime(m.now())
	return nil
}

// decodeEngine returns an engine that is of no use if the reader then has a
// fault.
func (m *Manager) decodeEngine(version uint32, r *wire.Reader) *core.Engine {
	engine := core.New(m.opts.Tick, m.opts.Location, m.now)
	engine.Restore(r, version)
	return engine
}

// endDowntime finishes the restored hour and day, if they have ended by now.
func (m *Manager) endDowntime(now timeline.Instant) {
	for _, w := range m.reports(m.engine.Begin(now)) {
		m.restored.ended = append(m.restored.ended, &replay{source: m.restored.source, window: w.report.Window, open: true, report: w.report})
	}
}

// resume starts the running time, and returns when. The caller holds m.mu.
func (m *Manager) resume() timeline.Instant {
	now := m.now()
	m.endDowntime(now) // nothing has run since New either
	for _, r := range m.restored.ended {
		r.waiting = names(m.roster())
	}
	m.replays, m.restored = slices.Concat(m.replays, m.restored.ended), restored{}
	m.resumed, m.aged = now, now
	m.claim(m.subscribers(core.NoPeriod)...)
	m.boundReplays()
	return now
}
