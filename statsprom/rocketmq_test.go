package statsprom_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/storestats"
)

// broker is a kit on fake time with the exporter's collector.
type broker struct {
	*storestats.Kit
	t         *testing.T
	m         *manager.Manager
	collector *statsprom.RocketMQCollector
	clock     *skippingClock
}

func runningBroker(t *testing.T, opts statsprom.RocketMQOptions, test func(*testing.T, *broker)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		clock := new(skippingClock)
		m := statstest.NewManager(t, manager.Options{Clock: clock})
		m.Start()
		kit, err := storestats.New(m, storestats.Options{Cluster: "c", MaxKeys: 20})
		require.NoError(t, err)
		opts.Broker = "b"
		collector, err := statsprom.NewRocketMQCollector(m, kit, opts)
		require.NoError(t, err)
		synctest.Wait()
		test(t, &broker{kit, t, m, collector, clock})
	})
}

// skippingClock is fake time, plus what has been skipped.
type skippingClock struct{ skipped atomic.Int64 }

func (c *skippingClock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

func (*skippingClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// skipHours lets them pass with one tick each. The store polls every second, which makes pass slow.
func (b *broker) skipHours(n int) {
	for range n {
		b.clock.skipped.Add(int64(time.Hour))
		require.NoError(b.t, b.m.Sync(b.t.Context()))
	}
}

func (b *broker) scrape() samples { return scrape(b.t, b.collector) }

// only returns the value of a family that must have one series.
func (b *broker) only(name string) float64 {
	b.t.Helper()
	series := b.scrape().family("rocketmq_" + name)
	require.Len(b.t, series, 1, name)
	return series.sum()
}

func hostOf(values statsprom.HostValues) statsprom.RocketMQOptions {
	return statsprom.RocketMQOptions{Host: func(context.Context) (statsprom.HostValues, error) { return values, nil }}
}

var ordersBilling = storestats.TopicGroup{Topic: "orders", Group: "billing"}

// everyHostValue has a different figure in every field.
func everyHostValue() statsprom.RocketMQOptions {
	opts := hostOf(statsprom.HostValues{
		TopicOffsets: map[string]int64{"orders": 101, "%RETRY%billing": 102, "%DLQ%billing": 103},
		Progress: map[storestats.TopicGroup]statsprom.Progress{
			ordersBilling: {Offset: 111, Backlog: 112, Age: 113 * time.Millisecond},
			{Topic: "%RETRY%billing", Group: "billing"}: {Offset: 114, Backlog: 115, Age: 116 * time.Millisecond},
			{Topic: "%DLQ%billing", Group: "billing"}:   {Offset: 117, Backlog: 118, Age: 119 * time.Millisecond},
		},
		Groups: map[string]statsprom.Group{"billing": {Members: []statsprom.Member{
			{Addr: "two:2", ID: "id2"},
			{Addr: "one:1", ID: "id1", Status: map[string]storestats.ConsumeStatus{"orders": {
				PullRT: 121.125, PullTPS: 122.125, ConsumeRT: 123.125, ConsumeOKTPS: 124.125, ConsumeFailedTPS: 125.125, ConsumeFailedMsgs: 126,
			}}},
		}}},
		Producers:  map[string]int{"shop": 131},
		ReplicaLag: map[string]int64{"replica:10911": 132},
		SendPool:   &statsprom.Pool{Size: 141, Capacity: 142, HeadWait: 143 * time.Millisecond},
		PullPool:   &statsprom.Pool{Size: 144, Capacity: 145, HeadWait: 146 * time.Millisecond},
		QueryPool:  &statsprom.Pool{Size: 147, Capacity: 148, HeadWait: 149 * time.Millisecond},
		CommitLog:  &statsprom.CommitLog{MinOffset: 151, MaxOffset: 152, Earliest: time.UnixMilli(153)},
		Disk:       &statsprom.Disk{TotalBytes: 161, FreeBytes: 162, CommitLogRatio: 0.163, ConsumeQueueRatio: 0.164},
		WritePath: &statsprom.WritePath{
			UnflushedBytes: 171, UndispatchedBytes: 172, FreeBuffers: 173, LockHeld: 174 * time.Millisecond, AcceptFrom: time.UnixMilli(175),
		},
	})
	opts.Addr, opts.Version, opts.VersionDesc = "broker:10911", 475, "V5_3_3"
	return opts
}

// busyMinutes makes traffic in which neighbouring figures differ, up to the end
// of a minute.
func (b *broker) busyMinutes(minutes int) {
	pass(500 * time.Millisecond)
	for second := range 60 * minutes {
		for i := range 1 + second/7 {
			latency := time.Duration(i*i*i*i)*150*time.Microsecond + 5*time.Microsecond
			b.Put(storestats.Put{Topic: "orders", Messages: 2, Bytes: 101, Latency: latency})
			b.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: i % 4, Bytes: 33, Latency: 7 * time.Millisecond})
		}
		b.Broker.SendBack(ordersBilling)
		pass(time.Second)
	}
}

func TestRocketMQHasAll89Families(t *testing.T) {
	list, err := os.ReadFile(filepath.Join("testdata", "exporter-families.txt"))
	require.NoError(t, err)
	want := map[string][]string{}
	for line := range strings.Lines(string(list)) {
		fields := strings.Fields(line)
		want[fields[0]] = slices.Sorted(slices.Values(fields[1:]))
	}
	require.Len(t, want, 89)

	runningBroker(t, everyHostValue(), func(t *testing.T, b *broker) {
		b.busyMinutes(2)
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(b.collector)
		gathered, err := registry.Gather()
		require.NoError(t, err)
		got := map[string][]string{}
		for _, family := range gathered {
			assert.Equal(t, dto.MetricType_GAUGE, family.GetType())
			for _, label := range family.GetMetric()[0].GetLabel() {
				got[family.GetName()] = append(got[family.GetName()], label.GetName())
			}
		}
		assert.Equal(t, want, got)
		golden(t, "rocketmq.txt", regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(scrapeText(t, b.collector), ""))
	})
}

func countFamilies(s samples) int {
	names := map[string]bool{}
	for series := range s {
		names[familyOf(series)] = true
	}
	return len(names)
}

func TestRocketMQWithoutHostValues(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		atStart := b.scrape()
		assert.Equal(t, 44, countFamilies(atStart), "the 42 runtime families and the broker's two rates")
		for series, value := range atStart {
			assert.Zero(t, value, series)
		}
		b.Put(storestats.Put{Topic: "orders", Messages: 1, Bytes: 1})
		pass(13 * time.Second)
		assert.Equal(t, 46, countFamilies(b.scrape()))
	})
}

// The exporter reads these families from the runtime map.
func TestRocketMQRuntimeAgreesWithTheMap(t *testing.T) {
	keys := map[string]string{
		"putTps": "put_tps10 put_tps60 put_tps600", "getFoundTps": "getfound_tps10 getfound_tps60 getfound_tps600",
		"getMissTps": "getmiss_tps10 getmiss_tps60 getmiss_tps600", "getTotalTps": "gettotal_tps10 gettotal_tps60 gettotal_tps600",
		"getTransferredTps": "gettransfered_tps10 gettransfered_tps60 gettransfered_tps600",
		"putMessageDistributeTime": "pmdt_0ms pmdt_0to10ms pmdt_10to50ms pmdt_50to100ms pmdt_100to200ms pmdt_200to500ms " +
			"pmdt_500to1s pmdt_1to2s pmdt_2to3s pmdt_3to4s pmdt_4to5s pmdt_5to10s pmdt_10stomore",
		"putLatency99": "put_latency_99", "putLatency999": "put_latency_999", "dispatchMaxBuffer": "dispatch_maxbuffer",
		"putMessageTimesTotal": "putmessage_times_total", "putMessageSizeTotal": "put_message_size_total",
		"putMessageAverageSize":   "put_message_average_size",
		"putMessageEntireTimeMax": "putmessage_entire_time_max", "getMessageEntireTimeMax": "getmessage_entire_time_max",
		"msgPutTotalTodayNow": "msg_put_total_today_now", "msgGetTotalTodayNow": "msg_gettotal_today_now",
		"msgPutTotalTodayMorning": "msg_puttotal_todaymorning", "msgGetTotalTodayMorning": "msg_gettotal_todaymorning",
		"msgPutTotalYesterdayMorning": "msg_puttotal_yesterdaymorning", "msgGetTotalYesterdayMorning": "msg_gettotal_yesterdaymorning",
	}
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		for day := range 2 {
			b.Put(storestats.Put{Topic: "orders", Messages: 1000 + day})
			b.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 300 + day})
			b.skipHours(24)
		}
		b.busyMinutes(2)
		runtime := b.Runtime().Map(nil)
		for key, names := range keys {
			figures := strings.Fields(regexp.MustCompile(`\[.*?]:`).ReplaceAllString(runtime[key], ""))
			require.Len(t, figures, len(strings.Fields(names)), key)
			for i, name := range strings.Fields(names) {
				want, err := strconv.ParseFloat(figures[i], 64)
				require.NoError(t, err)
				assert.Equal(t, want, b.only("brokeruntime_"+name), name)
			}
		}
		assert.EqualValues(t, 1000, b.only("brokeruntime_msg_puttotal_yesterdaymorning"))
		assert.EqualValues(t, 601, b.only("brokeruntime_msg_gettotal_todaymorning"))
	})
}

func TestRocketMQRoundsAsTheExporter(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		b.Put(storestats.Put{Topic: "orders", Messages: 5, Bytes: 107})
		pass(40 * time.Second)
		assert.Equal(t, 0.12, b.only("producer_tps"), "0.125 ties to even")
		assert.Equal(t, 2.67, b.only("producer_message_size"), "2.675 is just under the tie")
		assert.Equal(t, 0.12, b.only("broker_tps"))
	})
}

func TestRocketMQRatesAreOverTheTrailingMinute(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		pass(65 * time.Second)
		b.Put(storestats.Put{Topic: "orders", Messages: 600})
		pass(6 * time.Second)
		assert.EqualValues(t, 10, b.only("producer_tps"), "at 1:11, before its minute has ended")
		pass(time.Minute)
		assert.Zero(t, b.only("producer_tps"), "at 2:11, when the last finished minute still has it")
	})
}

func TestRocketMQSkipsRetryAndDeadLetterTopics(t *testing.T) {
	runningBroker(t, statsprom.RocketMQOptions{}, func(t *testing.T, b *broker) {
		for _, topic := range []string{"%RETRY%g", "%DLQ%g"} {
			b.Put(storestats.Put{Topic: topic, Messages: 60, Bytes: 60})
			b.Get(storestats.Get{Topic: topic, Group: "g", Messages: 120, Bytes: 60})
			b.Broker.SendBack(storestats.TopicGroup{Topic: topic, Group: "g"})
		}
		pass(time.Minute)
		got := b.scrape()
		for _, name := range []string{"producer_tps", "producer_message_size", "consumer_tps", "consumer_message_size", "send_back_nums"} {
			assert.Empty(t, got.family("rocketmq_"+name), name)
		}
		assert.EqualValues(t, 4, got.family("rocketmq_group_consume_tps").sum())
		assert.EqualValues(t, 2, b.only("broker_tps"))
		assert.EqualValues(t, 4, b.only("broker_qps"))
	})
}

func TestRocketMQHostValuesThatAreMissingGiveNoSeries(t *testing.T) {
	opts := hostOf(statsprom.HostValues{
		Progress: map[storestats.TopicGroup]statsprom.Progress{
			{Topic: "t", Group: "ageless"}: {Backlog: 5}, {Topic: "t", Group: "done"}: {}, {Topic: "t", Group: "all"}: {Backlog: 7},
		},
		Groups:    map[string]statsprom.Group{"all": {Broadcast: true}},
		CommitLog: &statsprom.CommitLog{},
		Disk:      &statsprom.Disk{CommitLogRatio: math.NaN()},
		WritePath: &statsprom.WritePath{},
	})
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		got := b.scrape()
		assert.Equal(t, samples{
			`{countOfOnlineConsumers="0",group="ageless",msgModel="1",topic="t"}`: 5,
			`{countOfOnlineConsumers="0",group="done",msgModel="1",topic="t"}`:    0,
		}, got.family("rocketmq_group_diff"))
		assert.Equal(t, samples{`{broker="b",cluster="c",group="done",topic="t"}`: 0}, got.family("rocketmq_group_get_latency_by_storetime"))
		for _, name := range []string{"earliest_message_timestamp", "commitlog_disk_ratio", "send_threadpool_queue_size"} {
			assert.Empty(t, got.family("rocketmq_brokeruntime_"+name), name)
		}
		assert.Zero(t, b.only("brokeruntime_start_accept_sendrequest_time"))
	})
}

func TestRocketMQHostMayReuseItsMaps(t *testing.T) {
	offsets := map[string]int64{"orders": 1}
	runningBroker(t, hostOf(statsprom.HostValues{TopicOffsets: offsets}), func(t *testing.T, b *broker) {
		offsets["orders"] = 2
		assert.EqualValues(t, 1, b.only("producer_offset"))
		pass(5 * time.Second)
		assert.EqualValues(t, 2, b.only("producer_offset"))
	})
}

func TestPitfallBrokenHostDoesNotStallAScrape(t *testing.T) {
	for cause, fault := range map[string]func(release <-chan struct{}) error{
		"slow":  func(release <-chan struct{}) error { <-release; return errors.New("at last") },
		"error": func(<-chan struct{}) error { return errors.New("no offsets") },
		"panic": func(<-chan struct{}) error { panic("no offsets") },
	} {
		var (
			broken  atomic.Bool
			release chan struct{}
		)
		opts := statsprom.RocketMQOptions{Host: func(context.Context) (statsprom.HostValues, error) {
			if broken.Load() {
				return statsprom.HostValues{}, fault(release)
			}
			return statsprom.HostValues{TopicOffsets: map[string]int64{"orders": 7}}, nil
		}}
		runningBroker(t, opts, func(t *testing.T, b *broker) {
			release = make(chan struct{})
			broken.Store(true)
			pass(59 * time.Second)
			start := time.Now()
			assert.EqualValues(t, 7, b.only("producer_offset"), cause)
			assert.Zero(t, time.Since(start))

			pass(time.Second)
			assert.Equal(t, 44, countFamilies(b.scrape()), "a stale offset must not look current")
			faults := scrape(t, statsprom.NewCollector(b.m, statsprom.Options{}))
			assert.Positive(t, faults[`statroll_poll_faults_total{cause="`+cause+`",poll="rocketmq_host"}`], cause)

			broken.Store(false)
			close(release)
			pass(5 * time.Second)
			assert.EqualValues(t, 7, b.only("producer_offset"), cause)
		})
	}
}

func TestRocketMQHostsContextEnds(t *testing.T) {
	var waited []time.Duration
	opts := statsprom.RocketMQOptions{Period: 30 * time.Second, Host: func(ctx context.Context) (statsprom.HostValues, error) {
		start := time.Now()
		<-ctx.Done()
		waited = append(waited, time.Since(start))
		return statsprom.HostValues{}, ctx.Err()
	}}
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		pass(130 * time.Second)
		require.NoError(t, b.m.Close(t.Context()))
		require.Len(t, waited, 2)
		assert.Equal(t, 90*time.Second, waited[0], "three periods")
		assert.Less(t, waited[1], time.Minute, "Close")
	})
}

func TestRocketMQBadOptions(t *testing.T) {
	m := newManager(t)
	m.Start()
	kit, err := storestats.New(m, storestats.Options{})
	require.NoError(t, err)
	_, err = statsprom.NewRocketMQCollector(m, nil, statsprom.RocketMQOptions{})
	require.ErrorContains(t, err, "kit is nil")
	opts := everyHostValue()
	opts.Period = time.Millisecond
	_, err = statsprom.NewRocketMQCollector(m, kit, opts)
	require.ErrorContains(t, err, "Period")
	require.NoError(t, m.Close(t.Context()))
	_, err = statsprom.NewRocketMQCollector(m, kit, everyHostValue())
	require.ErrorIs(t, err, manager.ErrClosed)
}

func TestRocketMQClusterAfterARename(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	synctest.Test(t, func(t *testing.T) {
		for _, cluster := range []string{"a-former", "z-present"} {
			m, err := manager.New(manager.Options{HistoryFile: path})
			require.NoError(t, err)
			kit, err := storestats.New(m, storestats.Options{Cluster: cluster})
			require.NoError(t, err)
			c, err := statsprom.NewRocketMQCollector(m, kit, statsprom.RocketMQOptions{Broker: "b"})
			require.NoError(t, err)
			m.Start()
			kit.Put(storestats.Put{Topic: "orders", Messages: 1})
			assert.Equal(t, []string{`{broker="b",brokerIP="",cluster="` + cluster + `"}`},
				slices.Collect(maps.Keys(scrape(t, c).family("rocketmq_broker_tps"))))
			require.NoError(t, m.Close(t.Context()))
		}
	})
}

// The exporter's stock alert fires on the age of messages that nobody is to consume.
func TestRocketMQGivesNoLatencyForDeadLettersOrBroadcasts(t *testing.T) {
	old := statsprom.Progress{Offset: 3, Backlog: 5, Age: time.Hour}
	opts := hostOf(statsprom.HostValues{
		Progress: map[storestats.TopicGroup]statsprom.Progress{
			{Topic: "%DLQ%g", Group: "g"}: old, {Topic: "%RETRY%g", Group: "g"}: old, {Topic: "t", Group: "all"}: old,
			{Topic: "%DLQ%done", Group: "done"}: {}, {Topic: "done", Group: "all"}: {},
		},
		Groups: map[string]statsprom.Group{"all": {Broadcast: true}},
	})
	runningBroker(t, opts, func(t *testing.T, b *broker) {
		const retry = `{broker="b",cluster="c",group="g",topic="%RETRY%g"}`
		got := b.scrape()
		assert.Equal(t, samples{retry: 3_600_000}, got.family("rocketmq_group_get_latency_by_storetime"))
		assert.Equal(t, samples{
			retry: 3, `{broker="b",cluster="c",group="all",topic="t"}`: 3, `{broker="b",cluster="c",group="all",topic="done"}`: 0,
		}, got.family("rocketmq_consumer_offset"))
	})
}
