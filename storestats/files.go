package storestats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// logFile is one of RocketMQ's logs.
type logFile struct {
	name     string
	limits   statslog.FileOptions
	consumer func(io.Writer) func(context.Context, *statsset.Report) error
	wants    manager.SubscribeOptions
	file     *statslog.File
}

// OpenLogs prints to three rolling files in dir, which it makes if need be: the
// keyed lines to stats.log, as opts says, the store's to store.log, and the
// "yesterday" lines to broker.log. The manager's Close closes them.
//
// A file that the manager already prints to, such as the stats.log of statroll.Open,
// keeps the options that it has, and gets each line once.
//
// If a file cannot be opened, the error names it and nothing is printed. After the
// manager's Close it fails with [manager.ErrClosed]. A nil kit, or one on a nil
// manager, opens nothing.
func (k *Kit) OpenLogs(dir string, opts statslog.Options) error {
	if k == nil || k.Store.m == nil {
		return nil
	}
	opts.RowsOnly = opts.RowsOnly || !opts.JSON // RocketMQ's stats.log has nothing else
	keyed := func(w io.Writer) func(context.Context, *statsset.Report) error { return statslog.Consumer(w, opts) }
	logs := []*logFile{
		{name: "stats.log", limits: statslog.FileOptions{NoArchive: true}, consumer: keyed},
		{
			name: "store.log", limits: statslog.FileOptions{MaxSize: 128 << 20, Backups: 10, NoArchive: true}, consumer: k.Store.Consumer,
			wants: only(storePutsStat, storeFoundStat, storeMissesStat, storeTransferredStat, storeLatencyStat),
		},
		{
			name: "broker.log", limits: statslog.FileOptions{MaxSize: 128 << 20, Backups: 20, NoArchive: true}, consumer: k.Daily.Consumer,
			wants: only(k.Daily.stats[:]...),
		},
	}
	for i, l := range logs {
		var err error
		l.wants.File = filepath.Join(dir, l.name)
		if l.file, err = statslog.OpenFile(l.wants.File, l.limits); err != nil {
			return abandon(err, logs[:i])
		}
	}
	for i, l := range logs {
		l.wants.Cleanup = l.file.Close
		if err := k.Store.m.Subscribe(l.name, l.consumer(l.file), l.wants); err != nil {
			return abandon(err, logs[i:])
		}
	}
	return nil
}

// abandon closes the logs that no subscription has taken over.
func abandon(err error, logs []*logFile) error {
	for _, l := range logs {
		err = errors.Join(err, l.file.Close())
	}
	return fmt.Errorf("storestats: opening the logs: %w", err)
}
