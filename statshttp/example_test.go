package statshttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

func ExampleHandler() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m.Start()
	defer func() { _ = m.Close(context.Background()) }()
	requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"route"}})
	requests.Add(3, "/cart")
	requests.Add(8, "/search")

	mux := http.NewServeMux()
	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{Title: "shop"}))
	mux.Handle("GET /", http.NotFoundHandler()) // ServeMux would refuse this beside a plain "/stats/".

	var top struct {
		Rows []struct {
			Key string
			Sum int64
		}
	}
	if err := json.NewDecoder(fetch(mux, "/stats/api/rows?stat=REQUESTS&limit=1").Body).Decode(&top); err != nil {
		log.Fatal(err)
	}
	fmt.Println(top.Rows)
	// Output: [{/search 8}]
}

func ExampleHandler_kits() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	kit, err := storestats.New(m, storestats.Options{})
	if err != nil {
		log.Fatal(err)
	}
	subscriber := subscriberstats.New(m, subscriberstats.Options{})
	m.Start()
	defer func() { _ = m.Close(context.Background()) }()

	page := statshttp.Handler(m, statshttp.Options{
		Broker:      kit.Broker,
		Runtime:     func() map[string]string { return kit.Runtime().Map(nil) },
		Subscribers: []*subscriberstats.Subscriber{subscriber},
		Properties:  func() map[string]string { return map[string]string{"version": "1.4.2"} },
	})

	fmt.Print(fetch(page, "/api/properties").Body)
	// Output: {"version":"1.4.2"}
}

func ExampleHandler_authentication() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	isOperator := func(*http.Request) bool { return false } // the host's own check
	mux := http.NewServeMux()

	page := statshttp.Handler(m, statshttp.Options{})
	mux.HandleFunc("GET /stats/", func(w http.ResponseWriter, r *http.Request) {
		if !isOperator(r) {
			http.Error(w, "operators only", http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})

	fmt.Println(fetch(mux, "/stats/api/stats").Code)
	// Output: 403
}

func ExampleMiddleware() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/users/{id}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.PathValue("id")) })
	handler := statshttp.Middleware(m, http.TimeoutHandler(mux, 5*time.Second, ""), statshttp.MiddlewareOptions{Mux: mux})

	for _, path := range []string{"/users/1", "/users/2", "/admin"} {
		fetch(handler, path)
	}
	for _, row := range m.Read(manager.Query{}).Stat("HTTP_REQUESTS").Rows {
		fmt.Println(row.Key, row.Sum())
	}
	// Output:
	// (unmatched)@404 1
	// /users/{id}@200 2
}

func ExampleForward_histograms() {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		type figures struct{ Histogram [][2]float64 } // values, and how many lay within 2% of each
		var report struct {
			Stats []struct {
				Total figures
				Rows  []figures
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&report); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.0f\n", report.Stats[0])
	}))
	defer receiver.Close()

	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	latency := m.Distribution("LATENCY", statsset.Options{Labels: []string{"route"}})
	latency.Observe(4, "/a")
	latency.Observe(4, "/a")
	latency.Observe(9, "/b")
	forward, err := statshttp.Forward(receiver.URL, statshttp.ForwardOptions{Histograms: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := forward(context.Background(), m.Read(manager.Query{Stats: []string{"LATENCY"}})); err != nil {
		log.Fatal(err)
	}
	// Output: {{[[4 2] [9 1]]} [{[[4 2]]} {[[9 1]]}]}
}

func fetch(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}
