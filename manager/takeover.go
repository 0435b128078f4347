package manager

import (
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
)

// In an overlapping restart the old process still has the history file. The new one starts
// empty, and each prints what it has recorded itself. Once the file is free, the new one adds
// what the old one left unprinted to its own hour and day.

// longOverlap is longer than a server usually takes to drain.
const longOverlap = 5 * time.Minute

// awaitHistory has the saves' worker look whether the file is free. The caller holds m.mu.
func (m *Manager) awaitHistory(now timeline.Instant) {
	if !m.history.is(historyAwaited) {
		return
	}
	m.history.saveSoon()
	if now.Since(m.resumed) >= longOverlap {
		m.WarnOnce("another process still has the history file, so a crash of this one would lose its hour and day; two servers need a file each",
			"file", m.opts.HistoryFile)
	}
}

// takeOver takes the file if it is awaited and free. It must not run beside a save.
func (m *Manager) takeOver() {
	if !m.history.is(historyAwaited) {
		return
	}
	fault, err := m.loadHistory(m.join)
	if err != nil {
		fault = historyFault{"save", leftAlone, err}
	}
	m.count(fault)
}

// join is restore for a manager that has started.
func (m *Manager) join(version uint32, payloads [][]byte) error {
	earlier, t, err := m.decode(version, payloads)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step() // the other process may have seen an hour end that this one has yet to
	m.absent, m.replays = t.roster, t.replays
	for _, s := range m.subscribers(core.NoPeriod) {
		m.arrive(s)
	}
	m.declaring.Lock()
	ended := m.engine.Join(earlier, m.own.changed)
	m.declaring.Unlock()
	m.replayToAll(m.reports(ended))
	return nil
}
