package statsprom_test

import (
	"regexp"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	registry.MustRegister(c, statsprom.NewCollector(next, statsprom.Options{}))
	require.True(t, registry.Unregister(c))
	require.False(t, registry.Unregister(c))
	got := scrape(t, registry)
	assert.Contains(t, got, "next_total")
	assert.NotContains(t, got, "old_total")
}

func TestAPedanticRegistryTakesSetsDeclaredLater(t *testing.T) {
	m, registry := newManager(t), prometheus.NewPedanticRegistry()
	registry.MustRegister(statsprom.NewCollector(m, statsprom.Options{}))
	m.Counter("LATE", statsset.Options{Labels: byTopic}).Inc("a")
	gathered, err := registry.Gather()
	require.NoError(t, err)
	assert.Equal(t, "late_all_times_total", gathered[0].GetName())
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
