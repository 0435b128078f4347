package statsprom

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

// Handler serves the collectors from a registry of their own, for a host that
// has none. It takes GET and HEAD, and has no authentication: mount it behind
// the host's. A series that the registry refuses is left out and counted in
// promhttp_metric_handler_errors_total, and the rest is served.
//
// Scrapes take turns to collect, and one whose client has given up does not
// collect, so a slow host is not buried under retries.
//
// It panics if a collector cannot be registered, as a second RocketMQCollector
// cannot.
func Handler(collectors ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	opts := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: registry}
	turn := make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "metrics can only be read, with GET or HEAD", http.StatusMethodNotAllowed)
			return
		}
		// The turn ends before the reply is written, so a slow reader holds up nobody.
		gather := func() ([]*dto.MetricFamily, error) {
			select {
			case turn <- struct{}{}:
				defer func() { <-turn }()
				return registry.Gather()
			case <-r.Context().Done():
				return nil, r.Context().Err()
			}
		}
		promhttp.HandlerFor(prometheus.GathererFunc(gather), opts).ServeHTTP(w, r)
	})
}
