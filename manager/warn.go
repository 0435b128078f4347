package manager

// WarnOnce gives the manager's Logger a warning, for a kit that finds itself set up
// wrongly. A message that has been given before is passed over, so it must not vary with
// the input. The args are slog's. It never waits for the logger.
func (m *Manager) WarnOnce(message string, args ...any) {
	if m == nil {
		return
	}
	if _, before := m.own.warned.LoadOrStore([3]string{message}, struct{}{}); !before {
		m.own.warn(message, args...)
	}
}
