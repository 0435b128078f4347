package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/statroll/statroll"
	"github.com/statroll/statroll/statshttp"
)

func withHealthCheck(m *statroll.Manager, app *http.ServeMux) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", statshttp.Middleware(m, app, statshttp.MiddlewareOptions{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		stats := []string{"HTTP_ERRORS", "HTTP_REQUESTS"}
		var failed, all int64
		for _, report := range m.ReadAll(
			statroll.Query{Stats: stats, NoRows: true, Minutes: 2},
			statroll.Query{Stats: stats, NoRows: true, Window: statroll.ThisMinute},
		) {
			failed += report.Stat("HTTP_ERRORS").Total.Sum()
			all += report.Stat("HTTP_REQUESTS").Total.Sum()
		}
		if failed >= 5 && failed*20 > all { // one failure on an idle server is no outage
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "%d of %d requests failed\n", failed, all)
	})
	return mux
}

// health has the database go down for the second of four minutes.
func health() {
	s := newSimulation()
	s.start()
	defer s.close()

	down := false
	app := http.NewServeMux()
	app.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		if down {
			http.Error(w, "the database is down", http.StatusInternalServerError)
		}
	})
	server := withHealthCheck(s.m, app)
	get := func(path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w
	}

	for minute := range 4 {
		down = minute == 1
		s.minute(func() {
			for range 10 {
				get("/orders")
			}
		})
		reply := get("/healthz")
		fmt.Print(s.now(), "  ", reply.Code, "  ", reply.Body)
	}
}
