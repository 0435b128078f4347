package statsprom_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

// The exporter reads "1.5 MiB" as 1.5.
func TestPitfallDefect18FlushBacklogKeepsItsUnit(t *testing.T) {
	opts := hostOf(statsprom.HostValues{WritePath: &statsprom.WritePath{UnflushedBytes: 3 << 19}})
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		assert.EqualValues(t, 1572864, b.only("brokeruntime_remain_howmanydata_toflush"))
	})
}

// The exporter loses all 63 runtime families of a broker that gives no version.
func TestPitfallDefect19NoVersionLosesNothing(t *testing.T) {
	opts := everyHostValue()
	opts.Version, opts.VersionDesc = 0, ""
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		const labels = `{boottime="946684800000",brokerHost="",brokerIP="broker:10911",broker_version="",cluster="c",des=""}`
		var runtime int
		for series := range b.scrape() {
			if series == familyOf(series)+labels {
				runtime++
			}
		}
		assert.Equal(t, 63, runtime)
	})
}

func TestPitfallSumIsNotPassedOffAsARate(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		pass(500 * time.Millisecond)
		for range 60 {
			b.Put(storestats.Put{Topic: "orders", Messages: 1})
			b.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 1})
			b.Broker.SendBack(ordersBilling)
			pass(time.Second)
		}
		for _, rate := range []string{"producer_tps", "consumer_tps", "broker_tps", "broker_qps", "brokeruntime_put_tps60"} {
			assert.EqualValues(t, 1, b.only(rate), rate)
		}
		assert.EqualValues(t, 60, b.only("send_back_nums"))
		scrape(t, statsprom.NewCollector(b.m, statsprom.Options{})).has(t, samples{`topic_put_nums_total{topic="orders"}`: 60})
	})
}

func TestPitfallFirstMinuteIsNotZero(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		pass(3 * time.Second)
		b.Put(storestats.Put{Topic: "orders", Messages: 100})
		pass(57 * time.Second)
		assert.Equal(t, 1.67, b.only("producer_tps"))
	})
}

func TestPitfallExporterP99IsTrue(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		for i := range 1000 {
			latency := 200 * time.Microsecond
			if i >= 980 {
				latency = 40 * time.Millisecond
			}
			b.Put(storestats.Put{Latency: latency})
		}
		pass(time.Minute)
		assert.InEpsilon(t, 40, b.only("brokeruntime_put_latency_99"), 0.02)
	})
}

func TestPitfallKitsStaleLagIsGone(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		c := statsprom.NewCollector(b.m, statsprom.Options{})
		b.Broker.SetLag(storestats.Lag{Topic: "orders", Group: "billing", Bytes: 500})
		assert.EqualValues(t, 500, scrape(t, c).family("group_get_fall_size_bytes").sum())
		pass(time.Hour)
		assert.Empty(t, scrape(t, c).family("group_get_fall_size_bytes"))
	})
}

func TestPitfallEitherSpellingOfTransferred(t *testing.T) {
	for _, v4 := range []bool{false, true} {
		running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
			kit, err := storestats.New(m, storestats.Options{V4: v4})
			require.NoError(t, err)
			c, err := statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{})
			require.NoError(t, err)
			pass(time.Second / 2)
			kit.Get(storestats.Get{Messages: 50})
			pass(10 * time.Second)
			assert.EqualValues(t, 5, scrape(t, c).family("rocketmq_brokeruntime_gettransfered_tps10").sum())
		})
	}
}

func TestPitfallEachClientStatHasItsOwnFamily(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
		client := storestats.NewClient(m, storestats.Options{})
		c, err := statsprom.NewRocketMQCollector(m, nil, statsprom.RocketMQOptions{Client: client, ClientAddr: "a:1", ClientID: "id"})
		require.NoError(t, err)
		client.Pull(ordersBilling, 600, 7*time.Millisecond)
		client.Consume(ordersBilling, 300, 10*time.Millisecond)
		client.Fail(ordersBilling, 20, 30*time.Millisecond)
		pass(time.Minute)
		const labels = `{clientAddr="a:1",clientId="id",group="billing",topic="orders"}`
		assert.Equal(t, samples{
			"rocketmq_client_consumer_pull_tps" + labels: 10, "rocketmq_client_consumer_pull_rt" + labels: 7,
			"rocketmq_client_consume_ok_msg_tps" + labels: 5, "rocketmq_client_consume_rt" + labels: 20,
			"rocketmq_client_consume_fail_msg_tps" + labels: 20.0 / 60, "rocketmq_client_consume_fail_msg_count" + labels: 20,
		}, scrape(t, c))
	})
}

func TestPitfallExporterTooManyTopics(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		b.Put(storestats.Put{Topic: "(other)", Messages: 60})
		for i := range 99 {
			b.Put(storestats.Put{Topic: strconv.Itoa(i), Messages: 60})
		}
		pass(time.Minute)
		got := b.scrape().family("rocketmq_producer_tps")
		assert.Len(t, got, 21)
		assert.EqualValues(t, 100, got.sum())
		got.has(t, samples{`{broker="b",cluster="c",topic="(other)"}`: 80})
	})
}

func TestPitfallExporterNamesForgeNothing(t *testing.T) {
	host := statsprom.HostValues{
		TopicOffsets: map[string]int64{}, Progress: map[storestats.TopicGroup]statsprom.Progress{},
		Groups: map[string]statsprom.Group{}, Producers: map[string]int{}, ReplicaLag: map[string]int64{},
	}
	for name := range hostileTopics {
		host.TopicOffsets[name], host.TopicOffsets["%DLQ%"+name], host.Producers[name], host.ReplicaLag[name] = 1, 1, 1, 1
		host.Progress[storestats.TopicGroup{Topic: name, Group: name}] = statsprom.Progress{}
		member := statsprom.Member{Addr: name, ID: name, Status: map[string]storestats.ConsumeStatus{name: {}}}
		host.Groups[name] = statsprom.Group{Members: []statsprom.Member{member, member}}
	}
	opts := hostOf(host)
	opts.Addr, opts.VersionDesc = "\xff", "\xfe"
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		for name := range hostileTopics {
			b.Get(storestats.Get{Topic: name, Group: name, Messages: 1})
		}
		got := b.scrape()
		for _, name := range []string{
			"consumer_tps", "producer_offset", "topic_dlq_offset", "producer_count", "broker_commitlog_diff",
			"group_diff", "group_count", "client_consume_rt",
		} {
			assert.Len(t, got.family("rocketmq_"+name), len(hostileTopics), name)
		}
	})
}
