package statsprom_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

func Example() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	gets := m.Counter("GROUP_GET_NUMS", statsset.Options{Labels: []string{"topic", "group"}})
	gets.Add(32, "orders", "billing")

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))

	show(mux, "/metrics", "group_get_nums")
	// Output:
	// group_get_nums_all_times_total 1
	// group_get_nums_all_total 32
	// group_get_nums_times_total{group="billing",topic="orders"} 1
	// group_get_nums_total{group="billing",topic="orders"} 32
}

func ExampleHandler() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m.Gauge("QUEUE_DEPTH", statsset.Options{}).Set(7)
	registry, own := prometheus.NewRegistry(), prometheus.NewGauge(prometheus.GaugeOpts{Name: "queue_limit"})
	registry.MustRegister(own)
	own.Set(100)

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", statsprom.Handler(registry, statsprom.NewCollector(m, statsprom.Options{})))

	show(mux, "/metrics", "queue_depth ")
	show(mux, "/metrics", "queue_limit")
	// Output:
	// queue_depth 7
	// queue_limit 100
}

func ExampleNewCollector() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m.Distribution("putRT", statsset.Options{Unit: "ms", Buckets: []float64{1, 10}}).Observe(2.5)

	registry := prometheus.NewRegistry() // or the one that the host has
	registry.MustRegister(statsprom.NewCollector(m, statsprom.Options{Namespace: "broker"}))

	show(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/metrics", "broker_put")
	// Output:
	// broker_put_rt_seconds_bucket{le="0.001"} 0
	// broker_put_rt_seconds_bucket{le="0.01"} 1
	// broker_put_rt_seconds_bucket{le="+Inf"} 1
	// broker_put_rt_seconds_sum 0.0025
	// broker_put_rt_seconds_count 1
}

func ExampleOptions() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"TOPIC_PUT_NUMS", "CLIENT_PUT_NUMS", "QUEUE_PUT_NUMS"} {
		m.Counter(name, statsset.Options{Labels: []string{"name"}}).Add(3, "a")
	}

	opts := statsprom.Options{Omit: regexp.MustCompile("^QUEUE_"), TotalsOnly: regexp.MustCompile("^CLIENT_")}

	handler := statsprom.Handler(statsprom.NewCollector(m, opts))
	for _, prefix := range []string{"topic_put_nums_total", "client_", "queue_"} {
		show(handler, "/metrics", prefix)
	}
	// Output:
	// topic_put_nums_total{name="a"} 3
	// client_put_nums_all_times_total 1
	// client_put_nums_all_total 3
}

// With Top, a flood of clients takes few series, and sums by result stay exact.
func ExampleOptions_top() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"client", "result"}})
	requests.Add(5000, "alice", "ok")
	requests.Add(3000, "bob", "ok")
	for i := range 1000 {
		requests.Inc(fmt.Sprint("client-", i), []string{"ok", "ok", "ok", "error", "error"}[i%5])
	}

	collector := statsprom.NewCollector(m, statsprom.Options{Top: 2})

	show(statsprom.Handler(collector), "/metrics", "requests_total")
	// Output:
	// requests_total{client="(other)",result="error"} 400
	// requests_total{client="(other)",result="ok"} 600
	// requests_total{client="alice",result="ok"} 5000
	// requests_total{client="bob",result="ok"} 3000
}

// A negative amount counts in a family of its own, so that no series falls.
func ExampleCollector_refund() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	charges := m.Counter("CHARGES", statsset.Options{})
	charges.Add(1000)
	charges.Add(-1)

	handler := statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{}))
	show(handler, "/metrics", "charges_total")
	show(handler, "/metrics", "charges_subtracted_total")
	// Output:
	// charges_total 1000
	// charges_subtracted_total 1
}

func ExampleNewRocketMQCollector() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	kit, err := storestats.New(m, storestats.Options{Cluster: "east"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()

	exporter, err := statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{
		Broker: "broker-a",
		Host: func(context.Context) (statsprom.HostValues, error) {
			return statsprom.HostValues{
				TopicOffsets: map[string]int64{"orders": 500},
				Progress: map[storestats.TopicGroup]statsprom.Progress{
					{Topic: "orders", Group: "billing"}: {Offset: 480, Backlog: 20},
				},
			}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("GET /metrics/rocketmq", statsprom.Handler(exporter))

	m.Start()
	if err := m.Sync(context.Background()); err != nil { // wait for the first call of Host
		log.Fatal(err)
	}
	show(mux, "/metrics/rocketmq", "rocketmq_producer_offset")
	show(mux, "/metrics/rocketmq", "rocketmq_group_diff")
	if err := m.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// rocketmq_producer_offset{broker="broker-a",cluster="east",topic="orders"} 500
	// rocketmq_group_diff{countOfOnlineConsumers="0",group="billing",msgModel="1",topic="orders"} 20
}

func ExampleRocketMQCollector_V5() {
	m, err := manager.New(manager.Options{})
	if err != nil {
		log.Fatal(err)
	}
	kit, err := storestats.New(m, storestats.Options{Cluster: "east"})
	if err != nil {
		log.Fatal(err)
	}
	exporter, err := statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{Broker: "broker-a"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics/rocketmq5", statsprom.Handler(exporter.V5()))

	kit.Put(storestats.Put{Topic: "orders", Messages: 32, Bytes: 4096})
	show(mux, "/metrics/rocketmq5", "rocketmq_messages_in_total")
	// Output:
	// rocketmq_messages_in_total{cluster="east",is_system="false",message_type="normal",node_id="broker-a",node_type="broker",topic="orders"} 32
}

// show prints the lines of a scrape that begin with prefix.
func show(h http.Handler, path, prefix string) {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	for line := range strings.Lines(reply.Body.String()) {
		if strings.HasPrefix(line, prefix) {
			fmt.Print(line)
		}
	}
}
