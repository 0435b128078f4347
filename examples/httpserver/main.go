// Command httpserver counts and times the routes of an HTTP server, serves the live
// page and Prometheus beside them, and closes its stats on a signal.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
)

func main() {
	dir := flag.String("dir", "logs/httpserver", "where stats.log and stats.history go")
	listen := flag.String("listen", "127.0.0.1:0", "the HTTP address")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		fmt.Printf("Try http://%[1]s/hello, and then http://%[1]s/stats/\n", listener.Addr())
		err = serve(ctx, listener, *dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers requests until ctx ends.
func serve(ctx context.Context, listener net.Listener, dir string) (err error) {
	m, err := statroll.Open(dir, statroll.Options{})
	if err != nil {
		return err
	}
	defer func() {
		// By now ctx has ended, and the last lines need a moment.
		closing, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		err = errors.Join(err, m.Close(closing))
	}()

	server := &http.Server{Handler: routes(m), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}

func routes(m *manager.Manager) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
	mux.Handle("GET /metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	return statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{})
}
