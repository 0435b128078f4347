package statroll

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
)

// Options sets up [Open]. The zero value is ready to use.
type Options struct {
	// Manager sets up the engine. Its HistoryFile defaults to stats.history,
	// beside the log.
	Manager manager.Options
	// Lines says what the log's lines look like.
	Lines statslog.Options
	// File says when the log rolls, and what is kept.
	File statslog.FileOptions
}

// Open returns a started manager that prints to a rolling stats.log in dir, under
// the subscription name "log", and carries the hour and day in progress into the
// next run. It makes dir if need be. The manager's Close closes the log.
//
// A new process may open dir while the old one is still draining. Open fails as
// [manager.New] and [statslog.OpenFile] do, and then leaves nothing open.
func Open(dir string, opts Options) (*manager.Manager, error) {
	opts.Manager.HistoryFile = cmp.Or(opts.Manager.HistoryFile, filepath.Join(dir, "stats.history"))
	m, err := manager.New(opts.Manager)
	if err != nil {
		return nil, err
	}
	// A manager that never started leaves its history as it was when it closes.
	path := filepath.Join(dir, "stats.log")
	file, err := statslog.OpenFile(path, opts.File)
	if err != nil {
		return nil, errors.Join(err, m.Close(context.Background()))
	}
	err = m.Subscribe("log", statslog.Consumer(file, opts.Lines), manager.SubscribeOptions{Cleanup: file.Close, File: path})
	if err != nil {
		return nil, errors.Join(err, file.Close(), m.Close(context.Background()))
	}
	m.Start()
	return m, nil
}
