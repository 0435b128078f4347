// Command cluster simulates a Storm cluster in one process, and publishes its
// stats as storm.yaml says. The master, supervisors, tasks and subscriber are
// made up. The engine, the logs, the forwarding and the process's own figures
// are real.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
	"github.com/statroll/statroll/statsconfig"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/subscriberstats"
)

//go:embed storm.yaml
var stormYAML string

func main() {
	length := flag.Duration("for", 0, "how long to run (default: until interrupted)")
	dir := flag.String("dir", filepath.Join("logs", "cluster"), "the folder for the logs and the history file")
	listen := flag.String("listen", "127.0.0.1:0", "the HTTP address of /stats/ and /metrics")
	flag.Parse()
	if *length < 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "cluster: takes only flags, and -for cannot be negative")
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends it at once
	if err := run(ctx, *length, *dir, *listen, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, length time.Duration, dir, listen string, out io.Writer) error {
	mux, received := http.NewServeMux(), newReceiver()
	site, err := serve(listen, mux)
	if err != nil {
		return err
	}
	defer site.close()
	collector, err := serve("127.0.0.1:0", received)
	if err != nil {
		return err
	}
	defer collector.close()

	text := strings.ReplaceAll(stormYAML, "RECEIVER_URL", collector.url)
	config, err := statsconfig.Parse([]byte(text), statsconfig.Options{Dir: dir})
	if err != nil {
		return err
	}
	m, err := manager.New(manager.Options{
		Source:      map[string]string{"host": "nimbus-1", "port": "6627"},
		HistoryFile: filepath.Join(dir, "stats.history"),
	})
	if err != nil {
		return err
	}
	sim, err := newSimulation(m, out)
	if err = errors.Join(err, processstats.Poll(m, manager.PollOptions{}), config.Apply(m)); err != nil {
		return errors.Join(err, shutDown(m))
	}
	m.Start()

	mux.Handle("/stats/", statshttp.Handler(m, statshttp.Options{
		Title:       "Simulated cluster",
		Subscribers: []*subscriberstats.Subscriber{sim.subscriber},
		Properties:  sim.properties,
	}))
	mux.Handle("/metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	fmt.Fprintf(out, "This is a simulated cluster: its master, supervisors, tasks and subscriber are made up.\n\n%v\n\n", config)
	fmt.Fprintf(out, "Page:       %[1]s/stats/\nPrometheus: %[1]s/metrics\n\n", site.url)

	if length > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, length)
		defer cancel()
	}
	sim.run(ctx)
	err = shutDown(m) // while the receiver is there for the last report
	reports, emitted := received.totals()
	fmt.Fprintf(out, "The tasks emitted %d tuples. The receiver got %d reports, which add up to %d.\n", sim.emitted(), reports, emitted)
	return err
}

func shutDown(m *manager.Manager) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return m.Close(ctx)
}

type server struct {
	url   string
	close func()
}

func serve(address string, handler http.Handler) (server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return server{}, err
	}
	s := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.Serve(listener) }() // until Close
	return server{"http://" + listener.Addr().String(), func() { _ = s.Close() }}, nil
}
