package manager

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// A restart has four steps:
//
//	restore  New decodes the engine and the trailer. Hours and days that were not
//	         consumed, or that ended during the downtime, become replays.
//	declare  Each set that the host declares takes over its restored figures.
//	resume   Start begins the running time, and sends the replays.
//	claim    A subscription that comes later gets those that waited for its name.

// restore replaces the new engine, unless a payload is corrupt.
func (m *Manager) restore(version uint32, payloads [][]byte) error {
	engine, t, err := m.decode(version, payloads)
	if err != nil {
		return err
	}
	m.engine, m.absent, m.replays = engine, t.roster, t.replays
	m.endedWhileDown = m.reports(engine.Begin(m.now()))
	return nil
}

func (m *Manager) decode(version uint32, payloads [][]byte) (engine *core.Engine, t trailer, err error) {
	engine, readers := m.decodeEngine(version, payloads...)
	if i := slices.IndexFunc(readers, func(r *wire.Reader) bool { return r.Err() != nil }); i >= 0 {
		return nil, t, fmt.Errorf("%w: %w", checkpoint.ErrCorrupt, readers[i].Err())
	}
	for _, r := range readers {
		if r.Before3() {
			t = m.decodeOldTrailer(r, engine)
		} else {
			t = m.decodeTrailer(r, t.reports())
		}
		if err := r.Done(); err != nil {
			return nil, t, fmt.Errorf("%w: %w", checkpoint.ErrCorrupt, err)
		}
	}
	return engine, t, nil
}

// decodeEngine also returns a reader of the rest of each payload. If any has a fault, the engine is of no use.
func (m *Manager) decodeEngine(version uint32, payloads ...[]byte) (engine *core.Engine, readers []*wire.Reader) {
	for _, payload := range payloads {
		r := wire.NewReader(payload)
		r.Version, readers = version, append(readers, r)
	}
	engine = core.New(m.opts.Tick, m.opts.Location, m.now)
	engine.Restore(readers...)
	return engine, readers
}

// resume starts the running time, and returns when. The caller holds m.mu.
func (m *Manager) resume() timeline.Instant {
	now := m.now()
	m.resumed, m.aged = now, now
	m.replayToAll(slices.Concat(m.endedWhileDown, m.reports(m.engine.Begin(now)))) // nothing has run since New either
	m.endedWhileDown = nil
	return now
}

// replayToAll owes the whole roster windows that ended after the history file was
// saved, and sends what is owed to those who are present. The caller holds m.mu.
func (m *Manager) replayToAll(ended []finishedWindow) {
	for _, w := range ended {
		m.replays = append(m.replays, &replay{report: w.report, waiting: names(m.roster())})
	}
	m.claim(m.subscribers(core.NoPeriod)...)
}
