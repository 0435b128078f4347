//go:build !linux

package fileaccess

func readACL(string) []byte { return nil }

func writeACL(string, []byte) {}
