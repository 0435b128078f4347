package manager

import (
	"path/filepath"
	"slices"
)

// A host can come to one log by several ways, such as statroll.Open, the broker kit
// and a config file. Their subscriptions take turns: each gets the stats that those
// ahead of it do not want.

// resolve gives the paths that lead to one file the same spelling.
func resolve(path string) string {
	if path == "" {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

// shareFile puts a new subscription behind those that print its windows to its
// file. The caller holds m.mu.
func (m *Manager) shareFile(s *subscription) {
	if s.file == "" {
		return
	}
	s.ahead = slices.DeleteFunc(m.subscribers(s.period), func(other *subscription) bool { return other.file != s.file })
}

// leaveFiles passes the stats of removed subscriptions to those behind them. The
// caller holds m.mu.
func (m *Manager) leaveFiles(removed []*subscription) {
	for _, s := range m.subs {
		s.ahead = slices.DeleteFunc(s.ahead, func(other *subscription) bool { return slices.Contains(removed, other) })
	}
}

// wants reports whether a stat goes to s. The caller holds m.mu.
func (s *subscription) wants(stat string) bool {
	return s.allows(stat) && !slices.ContainsFunc(s.ahead, func(other *subscription) bool { return other.allows(stat) })
}
