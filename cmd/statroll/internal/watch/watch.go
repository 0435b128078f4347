// Package watch scrapes servers that have Prometheus metrics. It gives each a log and a page.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
)

// Options sets up a watch.
type Options struct {
	// Targets has each as URL or NAME=URL.
	Targets []string
	Dir     string
	// Listen is the page's address, or "off".
	Listen            string
	Interval, Timeout time.Duration
	Import            statsprom.ImportOptions
	Credentials       Credentials
	CAFile            string
	// Stdout gets the table if it is a terminal, and Stderr what happens.
	Stdout, Stderr io.Writer
}

// Run watches until ctx ends. Then it scrapes once more, and closes the logs.
func Run(ctx context.Context, opts Options) error {
	switch {
	case opts.Interval < 100*time.Millisecond || time.Minute%opts.Interval != 0:
		return fmt.Errorf("--interval is %v, but must divide a minute, as 1s, 15s and 1m do, and be at least 100ms", opts.Interval)
	case opts.Timeout <= 0 || opts.Timeout > longestSpan:
		return fmt.Errorf("--timeout is %v, but must be above 0 and at most 1m", opts.Timeout)
	}
	scrapers, err := newScrapers(&opts)
	if err != nil {
		return err
	}
	defer scrapers[0].client.CloseIdleConnections()
	listener, err := listen(opts.Listen)
	if err != nil {
		return err
	} else if listener != nil {
		defer func() { _ = listener.Close() }()
	}
	screen := &display{stdout: opts.Stdout, stderr: opts.Stderr}
	targets := make([]*target, len(scrapers))
	for i, s := range scrapers {
		if targets[i], err = newTarget(s, &opts, screen.say); err != nil {
			return err
		}
		defer func() { _ = targets[i].journal.lock.Close() }()
	}
	screen.say("logs are in " + opts.Dir)
	if listener != nil {
		server := &http.Server{Handler: pages(targets, listener.Addr().(*net.TCPAddr).IP.IsLoopback()), ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }() // it ends with Close
		defer func() { _ = server.Close() }()
		screen.say("the page is at http://" + listener.Addr().String() + "/")
	}
	defer screen.showTable(targets)()

	var running sync.WaitGroup
	errs := make([]error, len(targets))
	for i, t := range targets {
		running.Go(func() { errs[i] = t.run(ctx) })
	}
	running.Wait()
	return errors.Join(errs...)
}

func newScrapers(opts *Options) (all []scraper, err error) {
	addresses, err := parseAddresses(opts.Targets)
	if err != nil {
		return nil, err
	}
	if _, err := opts.Credentials.read(); err != nil {
		return nil, err
	}
	authorities, err := readAuthorities(opts.CAFile)
	client := newClient(authorities)
	for _, a := range addresses {
		all = append(all, scraper{a, opts.Credentials, client})
	}
	return all, err
}

// newTarget locks the target's folder.
func newTarget(s scraper, opts *Options, say func(string)) (*target, error) {
	t := &target{scraper: s, opts: opts, say: say}
	if err := statsprom.Import(nil, t, opts.Import); err != nil {
		return nil, err
	}
	dir := filepath.Join(opts.Dir, s.name)
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	t.journal = &journal{
		dir: dir, origin: s.origin(), lock: lock, importer: t.importer, faults: map[string]int64{},
		opts: manager.Options{Tick: opts.Interval, Logger: warnings(func(text string) { say(s.name + ": " + text) })},
	}
	t.read = t.journal.restore()
	return t, nil
}

// warnings returns a logger that says each record.
func warnings(say func(string)) *slog.Logger {
	return slog.New(slog.NewTextHandler(sayer(say), &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}}))
}

type sayer func(string)

func (say sayer) Write(line []byte) (int, error) {
	say(strings.TrimSpace(string(line)))
	return len(line), nil
}
