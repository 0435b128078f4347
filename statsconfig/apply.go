package statsconfig

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"sync/atomic"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

// Apply makes every consumer and then subscribes them all to m, whose Close
// cleans them up and closes their logs. If a class fails or a log cannot be
// opened, it cleans up what it has made and subscribes nothing.
//
// Call it before m's Start, so that the consumers get every window. After m's
// Close, subscribing fails with [manager.ErrClosed]. For a nil m it makes nothing.
func (c *Config) Apply(m *manager.Manager) error {
	if m == nil { // nothing would clean the consumers up
		return nil
	}
	for _, notice := range c.notices {
		cmp.Or(c.logger, slog.Default()).Warn(notice)
	}
	logs := openLogs{}
	consumers := make([]Consumer, 0, len(c.entries))
	for _, e := range c.entries {
		consumer, err := e.make(logs, c.logger)
		consumers = append(consumers, consumer)
		if err != nil {
			err = errors.Join(locate(c.file, e.line, "class "+e.name, err), cleanUp(consumers))
			logs.removeNew()
			return err
		}
	}
	for i, e := range c.entries {
		// The options have been checked, so this fails only once m is closing.
		if err := e.subscribe(m, consumers[i]); err != nil {
			err = errors.Join(err, cleanUp(consumers[i:]))
			if i == 0 {
				logs.removeNew()
			}
			return err
		}
	}
	return nil
}

func cleanUp(consumers []Consumer) error {
	var errs []error
	for _, c := range consumers {
		if c.Cleanup != nil {
			errs = append(errs, c.Cleanup())
		}
	}
	return errors.Join(errs...)
}

// make returns whatever needs cleaning up, even with an error.
func (e *entry) make(logs openLogs, logger *slog.Logger) (Consumer, error) {
	switch {
	case e.slog != nil:
		return Consumer{Consume: statslog.SlogConsumer(logger, *e.slog)}, nil
	case e.forward != nil:
		consume, err := statshttp.Forward(e.forward.url, e.forward.opts)
		return Consumer{Consume: consume}, err
	case e.log != nil:
		return e.makeLog(logs)
	}
	c, err := e.class(Entry{Name: e.name, Workers: e.workers, Argument: func(into any) error {
		if e.argument == nil {
			return nil
		}
		return e.argument.Decode(into)
	}})
	switch {
	case err != nil:
		return Consumer{}, err
	case c.Consume == nil:
		return c, errors.New("the class gave no Consume")
	}
	return c, nil
}

func (e *entry) makeLog(logs openLogs) (Consumer, error) {
	log, err := logs.open(e.log.logFile)
	if err != nil {
		return Consumer{}, err
	}
	if e.log.format == stormLines {
		points := e.points
		points.Allow, points.Deny = nil, nil // subscribe applies them
		return Consumer{Consume: statslog.StormConsumer(log.File, points), Cleanup: log.release}, nil
	}
	return Consumer{Consume: statslog.Consumer(log.File, e.log.lines), Cleanup: log.release}, nil
}

func (e *entry) subscribe(m *manager.Manager, c Consumer) error {
	opts := manager.SubscribeOptions{Period: e.period, QueueSize: e.queue, Workers: e.workers, Cleanup: c.Cleanup}
	if e.scope == ownScope {
		opts.Allow, opts.Deny = sources(e.points.Allow), sources(e.points.Deny)
		if e.log != nil {
			opts.File = e.log.path
		}
		if c.Subscribe != nil {
			return c.Subscribe(m, opts)
		}
		return m.Subscribe(e.name, c.Consume, opts)
	}
	opts.DropOldest = true // a Storm line does not say how long its window was
	return m.Subscribe(e.name, func(ctx context.Context, r *statsset.Report) error {
		if r = e.points.Select(r); len(r.Stats) == 0 {
			return nil // a follower publishes nothing
		}
		return c.Consume(ctx, r)
	}, opts)
}

func sources(patterns []*regexp.Regexp) (texts []string) {
	for _, re := range patterns {
		texts = append(texts, re.String())
	}
	return texts
}

// openLogs has one file for each path, however many entries write it.
type openLogs map[string]*sharedLog

type sharedLog struct {
	*statslog.File
	users   atomic.Int32
	created bool
}

func (logs openLogs) open(f logFile) (*sharedLog, error) {
	if logs[f.path] == nil {
		_, missing := os.Lstat(f.path)
		file, err := statslog.OpenFile(f.path, f.opts)
		if err != nil {
			return nil, err
		}
		logs[f.path] = &sharedLog{File: file, created: errors.Is(missing, fs.ErrNotExist)}
	}
	logs[f.path].users.Add(1)
	return logs[f.path], nil
}

// removeNew removes the logs that open created, which are closed and empty.
func (logs openLogs) removeNew() {
	for path, log := range logs {
		if log.created {
			_ = os.Remove(path) // an empty log does no harm
		}
	}
}

func (l *sharedLog) release() error {
	if l.users.Add(-1) > 0 {
		return nil
	}
	return l.Close()
}
