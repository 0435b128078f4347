// Command pubsub is a publish and subscribe server that speaks Redis's protocol on
// loopback, and records inside its publish path, by channel and by client.
//
// Its own traffic floods it with channel names, and then adds one noisy client,
// whose channel gets a line of its own although the set is full.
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
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsprom"
)

// patience limits each write to a client, and each step of stopping.
const patience = 10 * time.Second

type config struct {
	duration    time.Duration
	dir, listen string
}

func main() {
	var c config
	flag.DurationVar(&c.duration, "for", 0, "how long to run (default until interrupted)")
	flag.StringVar(&c.dir, "dir", "logs/pubsub", "`folder` for stats.log and stats.history")
	flag.StringVar(&c.listen, "listen", "127.0.0.1:0", "HTTP `address` of the page and the metrics; port 0 picks a free one")
	flag.Parse()
	if flag.NArg() > 0 || c.duration < 0 {
		fmt.Fprintln(os.Stderr, "pubsub takes no arguments, and -for cannot be negative")
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	if err := run(ctx, c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "pubsub:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c config, out io.Writer) (err error) {
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("-listen: %w", err)
	}
	defer listener.Close() //nolint:errcheck // the HTTP server has usually closed it

	m, err := manager.New(manager.Options{HistoryFile: filepath.Join(c.dir, "stats.history")})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = errors.Join(err, m.Close(ctx))
	}()
	logPath := filepath.Join(c.dir, "stats.log")
	if err := logTo(m, logPath); err != nil {
		return err
	}
	s, err := startServer(m, patience)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	m.Start()

	mux := http.NewServeMux()
	mux.Handle("/stats/", statshttp.Handler(m, statshttp.Options{Title: "pubsub"}))
	mux.Handle("/metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	mux.Handle("/{$}", http.RedirectHandler("/stats/", http.StatusFound))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: patience}
	go web.Serve(listener) //nolint:errcheck // it ends with the listener
	defer func() { err = errors.Join(err, web.Close()) }()
	fmt.Fprintf(out, "Server   redis-cli -p %d\n", s.addr.Port)
	fmt.Fprintf(out, "Page     http://%s/stats/\n", listener.Addr())
	fmt.Fprintf(out, "Metrics  /metrics\n")
	fmt.Fprintf(out, "Logs     %s, each minute and on Ctrl-C\n", logPath)

	if c.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.duration)
		defer cancel()
	}
	return runTraffic(ctx, s, out)
}

// logTo prints the 20 busiest keys of each stat, and the rest as (other).
func logTo(m *manager.Manager, path string) error {
	file, err := statslog.OpenFile(path, statslog.FileOptions{})
	if err != nil {
		return err
	}
	return m.Subscribe("log", statslog.Consumer(file, statslog.Options{Top: 20}), manager.SubscribeOptions{Cleanup: file.Close})
}
