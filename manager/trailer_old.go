package manager

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// decodeOldTrailer reads the trailer of versions 1 and 2, which hold no reports. They name
// the last hour or day of the file's engine, or a window of a copy of an earlier one.
func (m *Manager) decodeOldTrailer(r *wire.Reader, engine *core.Engine) (t trailer) {
	unacked := map[statsitem.Window][]string{}
	for range r.Len() {
		name, window := r.String(), decodeWindow(r)
		if !slices.Contains(unacked[window], name) {
			unacked[window] = append(unacked[window], name)
		}
	}
	if t.roster = []subscriber{{name: anyone}}; r.Version == 2 {
		r.Uint() // the size of the engine
		t.roster, t.replays = decodeRoster(r), m.decodeCopies(r)
	}
	for _, window := range []statsitem.Window{statsitem.LastHour, statsitem.LastDay} {
		if len(unacked[window]) > 0 && r.Err() == nil {
			for _, w := range m.reports(engine.Replay(timeline.Window(window))) {
				t.replays = append(t.replays, &replay{report: w.report, waiting: unacked[window]})
			}
		}
	}
	return t
}

func (m *Manager) decodeCopies(r *wire.Reader) (replays []*replay) {
	var version uint32
	var engine []byte
	for range r.Len() {
		if r.Bool() {
			version, engine = uint32(r.Uint()), []byte(r.String())
		}
		window, inProgress, next := decodeWindow(r), r.Bool(), decodeWait(r)
		if r.Err() != nil {
			break
		}
		next.report = m.reportOfCopy(engine, version, window, inProgress)
		if r.Check(next.report != nil, "a waiting report cannot be read") {
			replays = append(replays, next)
		}
	}
	return replays
}

// reportOfCopy returns nil if the copy is corrupt.
func (m *Manager) reportOfCopy(payload []byte, version uint32, window statsitem.Window, inProgress bool) *statsset.Report {
	engine, readers := m.decodeEngine(version, payload)
	var windows []core.Window
	switch {
	case readers[0].Err() != nil:
	case inProgress:
		// No saved window ends as late as this, so all that are open finish.
		windows = engine.Begin(timeline.Instant{Wall: time.Date(2200, 1, 2, 0, 0, 0, 0, time.UTC)})
	default:
		windows = engine.Replay(timeline.Window(window))
	}
	for _, w := range m.reports(windows) {
		if w.report.Window == window {
			return w.report
		}
	}
	return nil
}
