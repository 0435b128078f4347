//go:build !linux

package rollfile

func readACL(string) []byte { return nil }

func writeACL(string, []byte) {}
