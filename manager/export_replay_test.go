package manager

// RestoreVersion2 gives an unused manager the payload of a version 2 file.
func RestoreVersion2(m *Manager, payload []byte) error { return m.restore(2, payload) }
