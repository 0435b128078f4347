package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

type promRecorder func(n int64, labels ...string)

var promBenchLabels = []string{"topic", "group"}

// BenchmarkScrape times a text scrape of one large set beside client_golang's own
// vectors with the same series, through the same handler, and then the two
// requests with which the page refreshes that set's table. Every key is written
// in every tick of the last minute and again since.
func BenchmarkScrape(b *testing.B) {
	opts := statsset.Options{Labels: promBenchLabels}
	b.Run("counter_100k", func(b *testing.B) {
		sum := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "s_total"}, promBenchLabels)
		times := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "s_times_total"}, promBenchLabels)
		benchmarkScrape(b, 100_000, func(m *manager.Manager) promRecorder { return m.Counter("S", opts).Add },
			func(n int64, labels ...string) {
				sum.WithLabelValues(labels...).Add(float64(n))
				times.WithLabelValues(labels...).Inc()
			}, sum, times)
	})
	b.Run("gauge_100k", func(b *testing.B) {
		level := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "s"}, promBenchLabels)
		age := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "s_age_seconds"}, promBenchLabels)
		benchmarkScrape(b, 100_000, func(m *manager.Manager) promRecorder { return m.Gauge("S", opts).Set },
			func(n int64, labels ...string) {
				level.WithLabelValues(labels...).Set(float64(n))
				age.WithLabelValues(labels...).Set(0)
			}, level, age)
	})
	b.Run("distribution_10k", func(b *testing.B) {
		edges := []float64{0, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7}
		for power := 1.0; power < 1e6; power *= 10 {
			edges = append(edges, power, 1.5*power, 2*power, 3*power, 5*power, 7*power)
		}
		peer := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "s", Buckets: append(edges, 1e6)}, promBenchLabels)
		benchmarkScrape(b, 10_000, func(m *manager.Manager) promRecorder {
			d := m.Distribution("S", opts)
			return func(n int64, labels ...string) { d.Observe(float64(n), labels...) }
		}, func(n int64, labels ...string) { peer.WithLabelValues(labels...).Observe(float64(n)) }, peer)
	})
}

func benchmarkScrape(b *testing.B, keys int, declare func(*manager.Manager) promRecorder, recordPeer promRecorder, peers ...prometheus.Collector) {
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	require.NoError(b, err)
	m.Start()
	defer func() { require.NoError(b, m.Close(b.Context())) }()
	record, random := declare(m), rand.New(rand.NewPCG(1, 2))
	for tick := range 7 {
		if tick > 0 {
			mock.Add(10 * time.Second)
			require.NoError(b, m.Sync(b.Context()))
		}
		for i := range keys {
			n, topic, group := random.Int64N(1000), fmt.Sprint("topic-", i/100), fmt.Sprint("group-", i%100)
			record(n, topic, group)
			recordPeer(n, topic, group)
		}
	}
	ours, theirs := statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{})), statsprom.Handler(peers...)
	series := func(h http.Handler) int { return strings.Count(promAsk(b, h, "/").Body.String(), `topic="topic-`) }
	require.Equal(b, series(theirs), series(ours))

	// Each run reports its time as a share of the one before.
	var before float64
	run := func(name, ratio string, h http.Handler, targets ...string) {
		var took float64
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			runtime.GC()
			for b.Loop() {
				for _, target := range targets {
					reply := httptest.NewRecorder()
					reply.Body = nil // keeping it would be a cost that a server does not have
					h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
					require.Equal(b, http.StatusOK, reply.Code)
				}
			}
			if took = b.Elapsed().Seconds() / float64(b.N); before > 0 {
				b.ReportMetric(took/before, ratio)
			}
		})
		before = took
	}
	run("client_golang", "", theirs, "/metrics")
	run("statroll", "x-client_golang", ours, "/metrics")
	run("page", "x-statroll", statshttp.Handler(m, statshttp.Options{}),
		"/api/stats?window=trailing_minute", "/api/rows?stat=S&offset=0&limit=50&window=trailing_minute")
}
