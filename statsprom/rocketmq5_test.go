package statsprom_test

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

func TestRocketMQ5HasItsEightMetrics(t *testing.T) {
	opts := hostOf(statsprom.HostValues{
		TopicOffsets: map[string]int64{"orders": 1, "mail": 1, "%RETRY%billing": 1},
		Groups:       map[string]statsprom.Group{"billing": {}, "all": {Broadcast: true}},
		Progress: map[storestats.TopicGroup]statsprom.Progress{
			ordersBilling: {Backlog: 20, Age: 1500 * time.Millisecond},
			{Topic: "%RETRY%billing", Group: "billing"}: {Backlog: 2, Age: time.Second},
			{Topic: "%DLQ%billing", Group: "billing"}:   {Backlog: 9, Age: time.Hour},
			{Topic: "TBW102", Group: "ageless"}:         {Backlog: 4},
			{Topic: "orders", Group: "all"}:             {Backlog: 7, Age: time.Hour},
		},
	})
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		for _, topic := range []string{"orders", "orders", "%RETRY%billing", "%DLQ%billing", "rmq_sys_x"} {
			b.Put(storestats.Put{Topic: topic, Messages: 3, Bytes: 100})
			b.skipHours(1)
		}
		b.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 5, Bytes: 170})
		b.Get(storestats.Get{Topic: "c", Group: "billing", Messages: 1, Bytes: 2})
		text := scrapeText(t, b.collector.V5())
		assert.Equal(t, strings.TrimPrefix(`
# TYPE rocketmq_consumer_group_number gauge
rocketmq_consumer_group_number{cluster="c",node_id="b",node_type="broker"} 2
# TYPE rocketmq_consumer_lag_latency_milliseconds gauge
rocketmq_consumer_lag_latency_milliseconds{cluster="c",consumer_group="billing",is_retry="false",is_system="false",node_id="b",node_type="broker",topic="orders"} 1500
rocketmq_consumer_lag_latency_milliseconds{cluster="c",consumer_group="billing",is_retry="true",is_system="false",node_id="b",node_type="broker",topic="%RETRY%billing"} 1000
# TYPE rocketmq_consumer_lag_messages gauge
rocketmq_consumer_lag_messages{cluster="c",consumer_group="ageless",is_retry="false",is_system="true",node_id="b",node_type="broker",topic="TBW102"} 4
rocketmq_consumer_lag_messages{cluster="c",consumer_group="billing",is_retry="false",is_system="false",node_id="b",node_type="broker",topic="%DLQ%billing"} 9
rocketmq_consumer_lag_messages{cluster="c",consumer_group="billing",is_retry="false",is_system="false",node_id="b",node_type="broker",topic="orders"} 20
rocketmq_consumer_lag_messages{cluster="c",consumer_group="billing",is_retry="true",is_system="false",node_id="b",node_type="broker",topic="%RETRY%billing"} 2
# TYPE rocketmq_messages_in_total counter
rocketmq_messages_in_total{cluster="c",is_system="false",message_type="normal",node_id="b",node_type="broker",topic="orders"} 6
rocketmq_messages_in_total{cluster="c",is_system="true",message_type="normal",node_id="b",node_type="broker",topic="rmq_sys_x"} 3
# TYPE rocketmq_messages_out_total counter
rocketmq_messages_out_total{cluster="c",consumer_group="billing",is_system="false",node_id="b",node_type="broker",topic="orders"} 5
rocketmq_messages_out_total{cluster="c",consumer_group="billing",is_system="true",node_id="b",node_type="broker",topic="c"} 1
# TYPE rocketmq_throughput_in_total counter
rocketmq_throughput_in_total{cluster="c",is_system="false",message_type="normal",node_id="b",node_type="broker",topic="orders"} 200
rocketmq_throughput_in_total{cluster="c",is_system="true",message_type="normal",node_id="b",node_type="broker",topic="rmq_sys_x"} 100
# TYPE rocketmq_throughput_out_total counter
rocketmq_throughput_out_total{cluster="c",consumer_group="billing",is_system="false",node_id="b",node_type="broker",topic="orders"} 170
rocketmq_throughput_out_total{cluster="c",consumer_group="billing",is_system="true",node_id="b",node_type="broker",topic="c"} 2
# TYPE rocketmq_topic_number gauge
rocketmq_topic_number{cluster="c",node_id="b",node_type="broker"} 3
`, "\n"), regexp.MustCompile(`# HELP .*\n`).ReplaceAllString(text, ""))
	})
}

func TestRocketMQ5SharesTheHostsCallsAndTheirExpiry(t *testing.T) {
	var calls atomic.Int32
	opts := statsprom.RocketMQOptions{Host: func(context.Context) (statsprom.HostValues, error) {
		if calls.Add(1) > 1 {
			return statsprom.HostValues{}, assert.AnError
		}
		return statsprom.HostValues{TopicOffsets: map[string]int64{}}, nil
	}}
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		v5 := b.collector.V5()
		assert.Equal(t, samples{`rocketmq_topic_number{cluster="c",node_id="b",node_type="broker"}`: 0}, scrape(t, v5))
		assert.EqualValues(t, 1, calls.Load())
		pass(time.Minute)
		assert.Empty(t, scrape(t, v5))
	})
}

func TestRocketMQAddsUpByTopicPastTheKeyCap(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		for group := range 120 {
			for _, topic := range []string{"orders", "a@b", "(other)"} {
				b.Get(storestats.Get{Topic: topic, Group: strconv.Itoa(group), Messages: 60})
			}
		}
		pass(time.Minute)
		got := scrape(t, b.collector.V5(), b.collector)
		for family, each := range map[string]float64{"rocketmq_messages_out_total": 7200, "rocketmq_consumer_tps": 120} {
			assert.Len(t, got.family(family), 20+3)
			assert.Equal(t, samples{"orders": each, "a@b": each, `\\x28other)`: each}, got.family(family).sumBy("topic"))
		}
	})
}

func TestRocketMQ5TakesTheKitsSystemTopics(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
		kit, err := storestats.New(m, storestats.Options{SystemTopics: []string{`mine\`}})
		require.NoError(t, err)
		c, err := statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{Broker: "b"})
		require.NoError(t, err)
		for _, topic := range []string{`mine\`, "b", "orders"} {
			kit.Put(storestats.Put{Topic: topic, Messages: 1})
		}
		require.Len(t, scrape(t, c.V5()).family("rocketmq_messages_in_total"), 3)
		for series := range scrape(t, c.V5()) {
			assert.Equal(t, strings.Contains(series, `topic="orders"`), strings.Contains(series, `is_system="false"`), series)
		}
	})
}

func TestRocketMQ5WithoutAKit(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
		c, err := statsprom.NewRocketMQCollector(m, nil, statsprom.RocketMQOptions{Client: storestats.NewClient(m, storestats.Options{})})
		require.NoError(t, err)
		assert.Empty(t, scrape(t, c.V5()))
	})
}
