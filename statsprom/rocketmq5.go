package statsprom

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/storestats"
)

// RocketMQ5Collector exports the broker kit as the eight of RocketMQ 5's own
// metrics that rocketmq-dashboard reads: four counters of traffic and, from the
// host's values, two gauges of lag and the numbers of topics and groups. The label
// "node_id" is the option Broker, and "message_type" is always "normal".
//
// It is safe for concurrent use, and still reads after the manager's Close.
type RocketMQ5Collector struct{ exporter *RocketMQCollector }

// V5 returns a collector of the same broker under RocketMQ 5's names. The two
// share each call of Host, and c need not be registered. Without a kit it has no
// series.
func (c *RocketMQCollector) V5() *RocketMQ5Collector { return &RocketMQ5Collector{c} }

func newRocketMQ5Families() rocketMQFamilies {
	labels := func(own ...string) []string { return append([]string{"cluster", "node_type", "node_id"}, own...) }
	f := rocketMQFamilies{}
	f.declare(counter, "", labels("topic", "message_type", "is_system"), map[string]string{
		"messages_in_total":   "Messages stored, without retries and dead letters.",
		"throughput_in_total": "Bytes stored, without retries and dead letters.",
	})
	f.declare(counter, "", labels("topic", "consumer_group", "is_system"), map[string]string{
		"messages_out_total":   "Messages handed out.",
		"throughput_out_total": "Bytes handed out.",
	})
	f.declare(gauge, "", labels("topic", "consumer_group", "is_retry", "is_system"), map[string]string{
		"consumer_lag_messages":             "Messages that a group has yet to consume.",
		"consumer_lag_latency_milliseconds": "Age of the oldest message that a group has yet to consume.",
	})
	f.declare(gauge, "", labels(), map[string]string{"topic_number": "Topics.", "consumer_group_number": "Consumer groups."})
	return f
}

// Describe sends all eight families.
func (c *RocketMQ5Collector) Describe(ch chan<- *prometheus.Desc) { c.exporter.declared5.describe(ch) }

// Collect sends every series that has a value.
func (c *RocketMQ5Collector) Collect(ch chan<- prometheus.Metric) {
	c.families().collect(c.exporter.m, nil, ch)
}

func (c *RocketMQ5Collector) families() families {
	if c.exporter.kit == nil {
		return nil
	}
	e := c.exporter.newEmitter5()
	e.traffic(c.exporter.m)
	all := e.families()
	if batch := c.exporter.hostBatch(); batch != nil {
		all = append(all, batch.families5...)
	}
	return all
}

// emitter5 makes RocketMQ 5's series for one broker.
type emitter5 struct {
	*emitter
	kit *storestats.Broker
}

func (c *RocketMQCollector) newEmitter5() emitter5 {
	e := emitter5{newEmitter(c.declared5), c.kit.Broker}
	e.cluster, e.broker = labelValue(c.kit.Broker.Cluster()), labelValue(c.opts.Broker)
	return e
}

// labels puts the labels of every series before a series' own.
func (e emitter5) labels(dst []string, own ...string) []string {
	return append(append(dst[:0], e.cluster, "broker", e.broker), own...)
}

func (e emitter5) traffic(m *manager.Manager) {
	counters := []struct {
		family, stat string
		in           bool
	}{
		{"messages_in_total", "TOPIC_PUT_NUMS", true}, {"throughput_in_total", "TOPIC_PUT_SIZE", true},
		{"messages_out_total", "GROUP_GET_NUMS", false}, {"throughput_out_total", "GROUP_GET_SIZE", false},
	}
	query := manager.Query{Window: statsitem.SinceStart, Starts: true}
	for _, c := range counters {
		query.Stats = append(query.Stats, c.stat)
	}
	report := m.Read(query)

	var key, labels []string
	for _, c := range counters {
		stat, t := report.Stat(c.stat), e.table(c.family)
		if stat == nil {
			continue
		}
		for i, row := range stat.Rows {
			key = appendKeyLabels(key[:0], stat, row.Key)
			topic, second := key[0], "normal"
			if !c.in {
				second = key[1]
			} else if !isOrdinary(topic) {
				continue
			}
			labels = e.labels(labels, topic, second, e.isSystem(topic))
			t.add(added(row.Summary).Value(), labels...)
			t.starts = append(t.starts, stat.Starts[i])
		}
	}
}

func (e emitter5) hostValues(h *HostValues) {
	var labels []string
	for tg, p := range h.Progress {
		if h.Groups[tg.Group].Broadcast {
			continue
		}
		topic := labelValue(tg.Topic)
		labels = e.labels(labels, topic, labelValue(tg.Group), strconv.FormatBool(strings.HasPrefix(topic, retryPrefix)), e.isSystem(topic))
		e.gauge("consumer_lag_messages", float64(p.Backlog), labels...)
		if p.hasAge() && !strings.HasPrefix(topic, deadLetterPrefix) {
			e.gauge("consumer_lag_latency_milliseconds", wholeMillis(max(p.Age, 0)), labels...)
		}
	}
	if h.TopicOffsets != nil {
		e.gauge("topic_number", float64(len(h.TopicOffsets)), e.labels(labels)...)
	}
	if h.Groups != nil {
		e.gauge("consumer_group_number", float64(len(h.Groups)), e.labels(labels)...)
	}
}

// isSystem returns the label that says whether a topic, as a label, is a system
// topic. The kit does not know the broker's name, which is one.
func (e emitter5) isSystem(topic string) string {
	return strconv.FormatBool(topic == e.broker || e.kit.IsSystemTopic(keytext.Unescape(topic)))
}
