// Package logsync puts a consumer's lines on disk. Once a consumer has returned
// from an hour or a day, the history file records it as delivered, so its lines
// must by then outlast a power failure.
package logsync

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Sync calls w's Sync method, if it has one. A pipe or a terminal has nothing to
// sync, which is no error.
func Sync(w io.Writer) error {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
			return nil
		}
	}
	syncer, ok := w.(interface{ Sync() error })
	if !ok {
		return nil
	}
	// A logger's wrapper around standard output passes the system's refusal on.
	if err := syncer.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// Folder puts the names in a folder on disk, if the system can.
func Folder(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}
