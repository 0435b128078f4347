package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

// server is a manager with every kit and output. A file's extension tells the
// compare program how to read it.
type server struct {
	*manager.Manager
	dir        string
	clock      mockClock
	kit        *storestats.Kit
	client     *storestats.Client
	subscriber *subscriberstats.Subscriber
	page       http.Handler
	collectors []prometheus.Collector
	host       statsprom.HostValues
}

func newServer(dir string, at time.Duration) *server {
	s := &server{dir: dir, host: hostValues()}
	s.clock.sinceMidnight.Store(int64(at))
	s.Manager = must(manager.New(manager.Options{
		Clock: &s.clock, Location: midnight.Location(), HistoryFile: filepath.Join(dir, "stats.history"),
		Source: map[string]string{"host": "broker-a", "port": "6700", "cluster": "east"},
		Logger: slog.New(slog.DiscardHandler), // the traffic overflows on purpose
	}))
	opts := storestats.Options{Cluster: "east"}
	s.kit, s.client = must(storestats.New(s.Manager, opts)), storestats.NewClient(s.Manager, opts)
	s.subscriber = subscriberstats.New(s.Manager, subscriberstats.Options{})
	s.page = statshttp.Handler(s.Manager, statshttp.Options{
		Title: "shop", Broker: s.kit.Broker, Subscribers: []*subscriberstats.Subscriber{s.subscriber},
		Runtime:    func() map[string]string { return s.kit.Runtime().Map(nil) },
		Properties: func() map[string]string { return map[string]string{"version": "1.4.2"} },
	})
	s.collectors = []prometheus.Collector{
		statsprom.NewCollector(s.Manager, statsprom.Options{}),
		must(statsprom.NewRocketMQCollector(s.Manager, s.kit, statsprom.RocketMQOptions{
			Broker: "broker-a", Addr: "127.0.0.1:10911", Version: 453, VersionDesc: "V5_3_0", Client: s.client,
			Host: func(context.Context) (statsprom.HostValues, error) { return s.host, nil },
		})),
	}
	s.subscribe()
	return s
}

type consumer = func(context.Context, *statsset.Report) error

func (s *server) subscribe() {
	add := func(name string, opts manager.SubscribeOptions, to func(io.Writer) consumer) {
		file := s.open(name)
		opts.Cleanup = file.Close
		check(s.Subscribe(name, to(file), opts))
	}
	lines := func(opts statslog.Options) func(io.Writer) consumer {
		return func(w io.Writer) consumer { return statslog.Consumer(w, opts) }
	}
	storm := func(opts statslog.StormOptions) func(io.Writer) consumer {
		return func(w io.Writer) consumer { return statslog.StormConsumer(w, opts) }
	}
	forward := func(w io.Writer) consumer {
		return must(statshttp.Forward("http://127.0.0.1/", statshttp.ForwardOptions{Name: "east", Transport: receiver{w}}))
	}
	type sub = manager.SubscribeOptions
	own := []string{"^APP_"}
	check(s.kit.OpenLogs(filepath.Join(s.dir, "logs"), statslog.Options{}))
	add("json.jsonl", sub{}, lines(statslog.Options{JSON: true}))
	add("idle.log", sub{Allow: own}, lines(statslog.Options{PrintIdle: true}))
	add("period.log", sub{Period: 90 * time.Second, Allow: own}, lines(statslog.Options{}))
	add("period.jsonl", sub{Period: 7 * time.Minute, Deny: own}, lines(statslog.Options{JSON: true}))
	add("worker.metrics", sub{Period: 5 * time.Minute}, storm(statslog.StormOptions{}))
	add("expanded.metrics", sub{Allow: own}, storm(statslog.StormOptions{Expand: true}))
	add("nimbus.metrics", sub{Period: 5 * time.Minute}, storm(statslog.StormOptions{Cluster: true}))
	add("forwarded.jsonl", sub{Allow: own}, forward)
	add("forwarded-period.jsonl", sub{Period: 30 * time.Minute}, forward)
}

// receiver keeps forwarded bodies, so nothing is sent.
type receiver struct{ bodies io.Writer }

func (r receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	must(fmt.Fprintf(r.bodies, "%s\n", must(io.ReadAll(req.Body))))
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, req.Body.Close()
}

func (s *server) open(name string) *os.File {
	return must(os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
}

// snapshot keeps the page's replies and the scrapes of this instant.
func (s *server) snapshot() {
	at := s.Now().Format("02-150405")
	replies := map[string]any{}
	for _, route := range s.routes() {
		reply := get(s.page, "/api/"+route, "")
		replies[route] = map[string]any{"status": reply.Code, "body": json.RawMessage(reply.Body.Bytes())}
	}
	s.keep("page-"+at+".json", must(json.Marshal(replies)))

	s.scrape("text-"+at+".prom", "text/plain")
	s.scrape("open-"+at+".prom", "application/openmetrics-text")

	// The text formats leave out native histograms.
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.collectors...)
	histograms := map[string]any{}
	for _, family := range must(registry.Gather()) {
		for _, metric := range family.GetMetric() {
			if h := metric.GetHistogram(); h != nil {
				name := family.GetName()
				for _, label := range metric.GetLabel() {
					name += " " + label.GetValue()
				}
				histograms[name] = h
			}
		}
	}
	s.keep("histograms-"+at+".json", must(json.Marshal(histograms)))
}

func (s *server) scrape(name, accept string) {
	reply := get(statsprom.Handler(s.collectors...), "/", accept)
	if reply.Code != http.StatusOK {
		log.Fatalf("a scrape failed: %s", reply.Body)
	}
	s.keep(name, reply.Body.Bytes())
}

func (s *server) routes() []string {
	routes := []string{
		"stats", "runtime", "properties", "subscribers", "nothing", "rows", "rows?stat=NOTHING", "stats?window=week",
		"broker-stats?stat=TOPIC_PUT_NUMS&key=orders", "broker-stats?stat=TOPIC_PUT_NUMS&key=nothing",
		"rows?stat=GROUP_GET_NUMS&label.topic=orders", "rows?stat=GROUP_GET_NUMS&search=BILL",
		"rows?stat=APP_LATENCY&sort=p99&order=asc&offset=1&limit=2", "rows?stat=APP_CALLS&sort=key&window=minute",
	}
	for _, stat := range s.Read(manager.Query{Window: statsitem.SinceStart}).Stats {
		routes = append(routes, "rows?stat="+url.QueryEscape(stat.Name))
	}
	for _, window := range []string{
		"since_start", "since_tick", "this_minute", "this_hour", "this_day", "last_minute", "last_hour", "last_day",
		"trailing_minute", "trailing_hour", "trailing_day",
	} {
		routes = append(routes, "stats?window="+window)
		for _, stat := range []string{"APP_CALLS", "APP_LATENCY", "APP_DEPTH", "APP_FULL", "TOPIC_PUT_SIZE"} {
			query := "?window=" + window + "&stat=" + stat
			routes = append(routes, "rows"+query, "history"+query, "history"+query+"&key=orders")
		}
	}
	return routes
}

func get(h http.Handler, path, accept string) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.Header.Set("Accept", accept)
	h.ServeHTTP(reply, req)
	return reply
}

func (s *server) keep(name string, data []byte) {
	check(os.WriteFile(filepath.Join(s.dir, name), data, 0o644))
}

func (s *server) close() { check(s.Close(context.Background())) }
