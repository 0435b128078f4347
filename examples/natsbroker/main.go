// Command natsbroker runs the broker kit beside a real broker: an embedded NATS
// server with JetStream, on loopback, with producers and consumer groups.
//
// NATS has no hook for a publish or a delivery, so the figures are recorded by
// those clients, and latencies are round trips. A broker of your own would make
// the same calls from its request handlers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

// patience limits each request, and each step of starting and stopping.
const patience = 10 * time.Second

type config struct {
	duration    time.Duration
	dir, listen string
}

func (c *config) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("natsbroker", flag.ExitOnError)
	flags.DurationVar(&c.duration, "for", 0, "how long to run (default until interrupted)")
	flags.StringVar(&c.dir, "dir", "logs/natsbroker", "`folder` for stats.log, store.log, broker.log and stats.history")
	flags.StringVar(&c.listen, "listen", "127.0.0.1:0", "HTTP `address` of the page and the metrics; port 0 picks a free one")
	return flags
}

func main() {
	var c config
	flags := c.flags()
	_ = flags.Parse(os.Args[1:]) // it exits on an error
	if flags.NArg() > 0 || c.duration < 0 {
		fmt.Fprintln(os.Stderr, "natsbroker takes no arguments, and -for cannot be negative")
		flags.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	if err := run(ctx, c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "natsbroker:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c config, out io.Writer) (err error) {
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("-listen: %w", err)
	}
	defer listener.Close() //nolint:errcheck // the HTTP server has usually closed it

	b, err := startBroker()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.stop()) }()

	m, err := manager.New(manager.Options{HistoryFile: filepath.Join(c.dir, "stats.history")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, patiently(m.Close)) }()
	kit, err := storestats.New(m, storestats.Options{})
	if err != nil {
		return err
	}
	if err := kit.OpenLogs(c.dir, statslog.Options{}); err != nil {
		return err
	}
	w := &workload{broker: b, kit: kit, client: storestats.NewClient(m, storestats.Options{})}
	handler, err := routes(m, w)
	if err != nil {
		return err
	}
	m.Start()

	web := &http.Server{Handler: handler, ReadHeaderTimeout: patience}
	go web.Serve(listener) //nolint:errcheck // it ends with the listener
	defer func() { err = errors.Join(err, web.Close()) }()
	fmt.Fprintf(out, "NATS %s. It has no hooks, so its clients record beside it.\n", b.server.Addr())
	fmt.Fprintf(out, "Page     http://%s/stats/\n", listener.Addr())
	fmt.Fprintf(out, "Metrics  /metrics and /metrics/rocketmq\n")
	fmt.Fprintf(out, "Logs     %s, each minute and on Ctrl-C\n", filepath.Join(c.dir, "stats.log"))

	if c.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.duration)
		defer cancel()
	}
	if err := w.run(ctx, func(ctx context.Context) error { return showLive(ctx, out, m, kit) }); err != nil {
		return err
	}
	return b.printCounts(out)
}

// patiently gives f a context of its own, which Ctrl-C does not end.
func patiently(f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return f(ctx)
}
