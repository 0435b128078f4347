package manager

import (
	"context"
	_ "time/tzdata" // the tests name zones that a machine may lack
)

// Restore gives an unused manager the payloads of a file.
func Restore(m *Manager, version uint32, payloads ...[]byte) error {
	return m.restore(version, payloads)
}

// StepAndWaitFor is Sync, waiting only for one subscription and the history file.
func StepAndWaitFor(m *Manager, subscription string) {
	m.mu.Lock()
	m.step()
	m.mu.Unlock()
	for _, s := range m.subs {
		if s.name == subscription {
			_ = s.turns.Wait(context.Background())
		}
	}
	_ = m.history.saves.Wait(context.Background())
}
