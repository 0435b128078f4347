package statsprom_test

import (
	"context"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

func TestAManagerCanBeReplacedInTheHostsRegistry(t *testing.T) {
	for _, wrapper := range []prometheus.Labels{nil, {"az": "1"}} {
		registry := prometheus.NewRegistry()
		var host prometheus.Registerer = registry
		if wrapper != nil {
			host = prometheus.WrapRegistererWith(wrapper, registry)
		}
		for i, help := range []string{"The first.", "The second.", "The third."} {
			m := newManager(t)
			m.Counter("EARLY", statsset.Options{Help: help, Labels: byTopic[:i%2]})
			c := statsprom.NewCollector(m, statsprom.Options{})
			require.NoError(t, host.Register(c))
			m.Counter("LATE", statsset.Options{}).Add(int64(i + 1))
			if i != 1 {
				require.NoError(t, m.Close(t.Context()))
			}
			gathered, err := registry.Gather()
			require.NoError(t, err)
			values := map[string]float64{}
			for _, family := range gathered {
				values[family.GetName()] = family.GetMetric()[0].GetCounter().GetValue()
			}
			assert.EqualValues(t, i+1, values["late_total"])

			require.True(t, host.Unregister(c))
			gathered, err = registry.Gather()
			require.NoError(t, err)
			assert.Empty(t, gathered)
		}
	}
}

func TestUnregisterRemovesOnlyItsOwnCollector(t *testing.T) {
	registry := prometheus.NewRegistry()
	old, next := newManager(t), newManager(t)
	old.Counter("OLD", statsset.Options{})
	next.Counter("NEXT", statsset.Options{})
	c := statsprom.NewCollector(old, statsprom.Options{})
	registry.MustRegister(c, statsprom.NewCollector(next, statsprom.Options{Omit: regexp.MustCompile("^STATROLL_")}))
	require.False(t, registry.Unregister(statsprom.NewCollector(old, statsprom.Options{})))
	require.True(t, registry.Unregister(c))
	require.False(t, registry.Unregister(c))
	got := scrape(t, registry)
	assert.Contains(t, got, "next_total")
	assert.NotContains(t, got, "old_total")
}

func TestAPedanticRegistryTakesEarlyAndLateSets(t *testing.T) {
	for seed := range uint64(5) {
		m, registry := newManager(t), prometheus.NewPedanticRegistry()
		flooded := m.Counter("FLOODED", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 1})
		registry.MustRegister(statsprom.NewCollector(m, statsprom.Options{}))
		recordOddStats(rand.New(rand.NewPCG(seed, 0)), m)
		flooded.Add(-1, "a", "ok")
		flooded.Inc("b", "ok")
		_, err := registry.Gather()
		require.NoError(t, err)
	}
}

func TestAWrappedPedanticRegistryTakesTheEnginesLateStats(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		flooded, registry := m.Counter("FLOODED", statsset.Options{Labels: clientAndResult, MaxKeys: 1}), prometheus.NewPedanticRegistry()
		prometheus.WrapRegistererWith(prometheus.Labels{"az": "1"}, registry).MustRegister(c)
		release := make(chan struct{})
		defer close(release)
		require.NoError(t, m.Subscribe("stuck", func(context.Context, *statsset.Report) error { <-release; return nil }, manager.SubscribeOptions{}))
		pass(100 * time.Minute)
		flooded.Inc("a", "ok")
		flooded.Inc("b", "ok")
		pass(time.Minute)
		_, text := ask(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/", "", "")
		assert.Contains(t, text, "statroll_consumer_delays_total{")
		assert.Contains(t, text, "statroll_label_values{")
	})
}

func hostsRequests() prometheus.Collector {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "http_requests_total", Help: "The host's own."}, []string{"code"})
	requests.WithLabelValues("200").Add(7)
	return requests
}

const hostsSeries = `http_requests_total{code="200"}`

func TestRegisteringFailsAndNamesAClash(t *testing.T) {
	m := newManager(t)
	m.Counter("HTTP_REQUESTS", statsset.Options{Labels: []string{"route"}}).Inc("/")
	registry := prometheus.NewRegistry()
	registry.MustRegister(hostsRequests())
	err := registry.Register(statsprom.NewCollector(m, statsprom.Options{}))
	require.ErrorContains(t, err, "http_requests_total")
	require.ErrorContains(t, err, "Namespace")
	registry.MustRegister(statsprom.NewCollector(m, statsprom.Options{Namespace: "app"}))
	scrape(t, registry).has(t, samples{hostsSeries: 7, `app_http_requests_total{route="/"}`: 1})

	registry = prometheus.NewRegistry()
	registry.MustRegister(statsprom.NewCollector(m, statsprom.Options{}))
	require.ErrorContains(t, registry.Register(hostsRequests()), "http_requests_total")
}

func TestASetDeclaredAfterRegisteringLeavesAUsualNameToTheHost(t *testing.T) {
	var log statstest.Log
	m, registry := statstest.NewManager(t, manager.Options{Logger: log.Logger()}), prometheus.NewRegistry()
	c := statsprom.NewCollector(m, statsprom.Options{})
	registry.MustRegister(hostsRequests(), c)
	m.Counter("HTTP_REQUESTS", statsset.Options{Labels: []string{"route"}}).Inc("/")
	m.Counter("JOBS", statsset.Options{}).Inc()

	_, text := ask(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/", "", "")
	parse(t, text).has(t, samples{
		hostsSeries: 7, `statroll_http_requests_total{route="/"}`: 1, "jobs_total": 1,
		`statroll_name_collisions{renamed="statroll_http_requests",stat="HTTP_REQUESTS"}`: 1,
	})
	_, text = ask(t, statsprom.Handler(c), "/", "", "")
	parse(t, text).has(t, samples{`http_requests_total{route="/"}`: 1})
	require.NoError(t, m.Close(t.Context()))
	assert.Len(t, log.Lines("declare it first", "HTTP_REQUESTS"), 1)
}

func TestHandlerGivesAnyNameToTheHostsRegistry(t *testing.T) {
	m, registry := newManager(t), prometheus.NewRegistry()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{Registry: registry}) // it registers its count of errors
	handler := statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{}), registry)
	registry.MustRegister(hostsRequests())
	m.Counter("HTTP_REQUESTS", statsset.Options{Labels: []string{"route"}}).Inc("/")
	for _, target := range []string{"/", "/?name[]=http_requests_total&name[]=http_requests_all_total"} {
		_, text := ask(t, handler, target, "", "")
		assert.Equal(t, samples{`{code="200"}`: 7}, parse(t, text).family("http_requests_total"))
		parse(t, text).has(t, samples{"http_requests_all_total": 1})
	}
}

func TestAnOmittedStatLeavesItsNameToTheHost(t *testing.T) {
	m := newManager(t)
	m.Counter("JOBS", statsset.Options{}).Inc()
	registry := prometheus.NewRegistry()
	host := prometheus.WrapRegistererWith(prometheus.Labels{"az": "1"}, registry)
	host.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "jobs_total", Help: "The host's own."}))
	require.NoError(t, host.Register(statsprom.NewCollector(m, statsprom.Options{Omit: regexp.MustCompile("JOBS")})))
	_, err := registry.Gather()
	require.NoError(t, err)
}
