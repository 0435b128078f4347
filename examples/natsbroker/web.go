package main

import (
	"net/http"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
)

const version = "NATS " + server.VERSION

// routes returns the page and both sets of Prometheus metrics.
func routes(m *manager.Manager, w *workload) (http.Handler, error) {
	addr := w.broker.server.Addr().String()
	exporter, err := statsprom.NewRocketMQCollector(m, w.kit, statsprom.RocketMQOptions{
		Broker: brokerName, Addr: addr, VersionDesc: version, Host: w.broker.hostValues,
		Client: w.client, ClientAddr: loopback, ClientID: "natsbroker",
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/stats/", statshttp.Handler(m, statshttp.Options{
		Title:      "natsbroker",
		Properties: func() map[string]string { return map[string]string{"broker": version, "address": addr} },
		Broker:     w.kit.Broker,
		Runtime:    func() map[string]string { return w.kit.Runtime().Map(map[string]string{"brokerVersionDesc": version}) },
	}))
	mux.Handle("/metrics", statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})))
	mux.Handle("/metrics/rocketmq", statsprom.Handler(exporter))
	mux.Handle("/{$}", http.RedirectHandler("/stats/", http.StatusFound))
	return mux, nil
}
