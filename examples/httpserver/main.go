// Command httpserver counts and times the routes of an HTTP server, serves the live
// page and Prometheus beside them, and closes its stats on a signal. It makes a little
// traffic of its own, some of it slow and some failing, for the page to show.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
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
	quiet := flag.Bool("quiet", false, "make no traffic")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		fmt.Printf("Try http://%[1]s/hello, and then http://%[1]s/stats/\n", listener.Addr())
		if !*quiet {
			go visit(ctx, "http://"+listener.Addr().String())
		}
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
	mux.HandleFunc("GET /users/{id}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "a user") })
	mux.HandleFunc("GET /slow", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(200*time.Millisecond + rand.N(600*time.Millisecond)):
			fmt.Fprintln(w, "at last")
		case <-r.Context().Done():
		}
	})
	var tries atomic.Int64
	mux.HandleFunc("GET /fail", func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1)%5 != 0 {
			http.Error(w, "four in five fail", http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /panic", func(http.ResponseWriter, *http.Request) { panic("on purpose") })
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
	mux.Handle("GET /metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	return statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{})
}
