package statsprom_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

// createdSince returns a scrape's created timestamps by their names in OpenMetrics, in seconds after start.
func createdSince(t *testing.T, start time.Time, c prometheus.Collector) samples {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	require.NoError(t, err)
	all := samples{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, l := range m.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", l.GetName(), l.GetValue()))
			}
			series := strings.TrimSuffix(strings.TrimSuffix(family.GetName(), "_total")+"_created{"+strings.Join(labels, ",")+"}", "{}")
			if created := cmp.Or(m.GetCounter().GetCreatedTimestamp(), m.GetHistogram().GetCreatedTimestamp()); created != nil {
				all[series] = created.AsTime().Sub(start).Seconds()
			}
		}
	}
	return all
}

func TestAKeyThatReturnsHasALaterCreatedTimestamp(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, c *statsprom.Collector) {
		start := time.Now()
		opts := statsset.Options{Labels: byTopic, IdleAfter: 2 * time.Minute}
		puts, rt := m.Counter("PUTS", opts), m.Distribution("RT", opts)
		write := func(topic string) { puts.Inc(topic); rt.Observe(1, topic) }
		m.Counter("ONE", statsset.Options{})
		pass(time.Minute)
		write("returns")
		for range 10 {
			pass(time.Minute)
			write("stays")
		}
		write("returns")
		pass(30 * time.Second)

		got := createdSince(t, start, c)
		for _, family := range []string{"puts_created", "puts_times_created", "rt_created"} {
			got.has(t, samples{family + `{topic="stays"}`: 120, family + `{topic="returns"}`: 660})
		}
		got.has(t, samples{"puts_all_created": 0, "puts_all_times_created": 0, "rt_all_created": 0, "one_created": 0})
	})
}

func TestRocketMQ5CountersHaveCreatedTimestamps(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		start := time.Now()
		b.Put(storestats.Put{Topic: "%DLQ%g", Messages: 1})
		pass(time.Minute)
		b.Put(storestats.Put{Topic: "orders", Messages: 1})
		assert.EqualValues(t, 60, createdSince(t, start, b.collector.V5()).family("rocketmq_messages_in_created").sum())
	})
}
