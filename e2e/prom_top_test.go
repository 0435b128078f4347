package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

// The host's clock moves a minute only once Prometheus has stored the minute before. So
// Prometheus scrapes as seldom as Top allows, however slow the machine is.
func TestPrometheusAddsUpTopThroughAFlood(t *testing.T) {
	t.Parallel()
	const top, floodMinutes = 3, 12
	var log statstest.Log
	host := statstest.New(t, statstest.NewClock(time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)), manager.Options{})
	require.NoError(t, host.Subscribe("log", statslog.Consumer(&log, statslog.Options{}), manager.SubscribeOptions{}))
	requests := host.Counter("REQUESTS", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 1000})
	minutes := host.Gauge("MINUTE", statsset.Options{})
	host.Start()

	mux := http.NewServeMux()
	mux.Handle("/metrics", statsprom.Handler(statsprom.NewCollector(host.Manager, statsprom.Options{Top: top})))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	prometheus := startPrometheus(t, []string{server.Listener.Addr().String()})

	for minute := range floodMinutes + 3 {
		minutes.Set(int64(minute))
		prometheus.await(t, `sum(minute{})`, promResult{"": float64(minute)}, 0)
		for i := 0; minute < floodMinutes && i < 5000; i++ {
			requests.Inc(fmt.Sprint("c", minute, "-", i), []string{"ok", "error"}[i%5/3])
			requests.Inc(fmt.Sprint("leader", minute/4, "-", i%top), "ok")
		}
		if minute == 7 {
			requests.Inc("one client", "timeout")
		}
		host.Run(time.Minute)
	}

	logged := promResult{}
	for _, result := range []string{"ok", "error", "timeout"} {
		logged[result] = float64(log.Sum(t, regexp.MustCompile(`SUM: (\d+)`), "[REQUESTS]", "@"+result+"]", "One Minute"))
	}
	require.Equal(t, promResult{"ok": 8000 * floodMinutes, "error": 2000 * floodMinutes, "timeout": 1}, logged)
	// This is increase, without its guesses at the ends of a series.
	const gained = `max_over_time(requests_total[1h]) - min_over_time(requests_total[1h])`
	prometheus.await(t, `sum by (result) (`+gained+`)`, logged, 0)
	assert.Equal(t, promResult{"": 0}, prometheus.query(t, `sum(resets(requests_total[1h]))`))
	most := prometheus.query(t, `max_over_time(count(requests_total{client!="(other)"})[10m:500ms])`)[""]
	assert.True(t, top <= most && most <= 2*top, "%v keys were named at a time", most)
	named := prometheus.query(t, `sum by (client) (`+gained+`) > 0`)
	for era := range floodMinutes / 4 {
		assert.Contains(t, named, fmt.Sprint("leader", era, "-0"))
	}
}
