package storestats_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/storestats"
)

var billingStats = []storestats.BillingStat{
	storestats.BillSends, storestats.BillSendBytes, storestats.BillReceives, storestats.BillReceiveBytes,
	storestats.BillEmptyPolls, storestats.BillSendBacks, storestats.BillDenials,
}

// feedEverything makes every call of the kit, each with figures of its own.
func (r *rig) feedEverything(tg storestats.TopicGroup, opts storestats.Options) {
	r.Put(storestats.Put{Topic: tg.Topic, Queue: 3, Messages: 30, Bytes: 6000, Latency: 12 * ms})
	r.Put(storestats.Put{Topic: tg.Topic, Queue: 3, Messages: 15, Bytes: 3000, Latency: 300 * time.Microsecond})
	r.Put(storestats.Put{Topic: tg.Topic, Queue: 3, Messages: 1, Bytes: 1, Latency: 3 * time.Second, Failed: true})
	r.Get(storestats.Get{
		Topic: tg.Topic, Group: tg.Group, Queue: 128, Messages: 24, Bytes: 4800, Latency: 7 * ms,
		HasLag: true, LagBytes: 1 << 40, LagAge: 90 * time.Second,
	})
	r.Get(storestats.Get{Topic: tg.Topic, Group: tg.Group, Queue: 128, Latency: 50 * ms})
	r.Broker.SetLag(storestats.Lag{Topic: tg.Topic, Group: tg.Group, Queue: 1, Bytes: 512, Age: 250 * ms})
	r.Broker.SendBack(tg)
	r.Broker.SendBack(tg)
	r.Broker.DeadLetter(tg, "acme")
	r.Broker.Ack(tg, 21)
	r.Broker.Checkpoint(tg, 4)
	r.Broker.RegisterConsumer(5 * ms)
	r.Broker.RegisterProducer(8 * ms)
	for i, event := range []storestats.ChannelEvent{
		storestats.ChannelConnect, storestats.ChannelClose, storestats.ChannelIdle, storestats.ChannelException,
	} {
		for range i + 1 {
			r.Broker.Channel(event)
		}
	}
	bills := storestats.NewBilling(r.m, opts)
	for i, stat := range billingStats {
		bills.Add(stat, storestats.Account{Owner: "acme", Topic: tg.Topic, Group: tg.Group, Type: "SEND_SUCCESS"}, int64(101+i))
	}
	bills.Add("NO_SUCH_STAT", storestats.Account{}, 1)
	r.client.Pull(tg, 36, 9*ms)
	r.client.Consume(tg, 27, 40*ms)
	r.client.Fail(tg, 9, 60*ms)
}

func TestEveryStatPrintsRocketMQsLine(t *testing.T) {
	for file, opts := range map[string]storestats.Options{
		"lines.golden":           {},
		"lines-v4-coarse.golden": {V4: true, NoQueueDetail: true, Cluster: "east"},
	} {
		t.Run(file, func(t *testing.T) {
			r := start(t, midnight.Add(-time.Minute), opts)
			r.feedEverything(billing, opts)
			r.run(time.Minute)
			got := slices.DeleteFunc(r.log.lines(), func(line string) bool {
				return strings.Contains(line, "STATROLL_") || strings.Contains(line, "One Hour") || strings.Contains(line, "One Day")
			})
			slices.Sort(got)
			statstest.Golden(t, file, strings.Join(got, "\n")+"\n")
		})
	}
}

func TestDocsListEveryStat(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	storestats.NewBilling(r.m, storestats.Options{})
	page := readLines(t, "../docs", "broker-kit.md")
	for _, stat := range r.m.Read(manager.Query{NoRows: true}).Stats {
		if strings.HasPrefix(stat.Name, "STATROLL_") {
			continue
		}
		key, unit := strings.Join(stat.Options.Labels, "@"), stat.Options.Unit
		row := strings.Join(strings.Fields(fmt.Sprintf("| `%s` | %s | %s |", stat.Name, key, unit)), " ")
		assert.True(t, slices.ContainsFunc(page, func(line string) bool { return strings.HasPrefix(line, row) }), "no row %s", row)
		assert.NotEmpty(t, stat.Options.Help, stat.Name)
	}
}

func TestTimesThatPrintSumsKeepTheirUnit(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	for _, name := range []string{"TOPIC_PUT_LATENCY", "CONSUMER_REGISTER_TIME", "PRODUCER_REGISTER_TIME"} {
		set, found := r.m.Lookup(name)
		require.True(t, found, name)
		assert.Equal(t, ms, set.Options().TimeUnit(), name)
	}
}

func TestKeyedLatenciesRoundToMilliseconds(t *testing.T) {
	for took, want := range map[time.Duration]int64{
		math.MinInt64: 0, -ms: 0, ms/2 - 1: 0, ms / 2: 1, 1499 * time.Microsecond: 1, 2 * ms: 2, math.MaxInt64: 9223372036855,
	} {
		r := start(t, noon, storestats.Options{}) // a set carries what it rounds off to its next latency
		set, _ := r.m.Lookup("TOPIC_PUT_LATENCY")
		r.Put(storestats.Put{Topic: took.String(), Queue: -1, Latency: took})
		s, _ := set.Read(statsitem.SinceStart, "-1", took.String())
		assert.Equal(t, [2]int64{want, 1}, [2]int64{s.Sum(), s.Times()}, took)
	}
}

func TestSystemTopics(t *testing.T) {
	system := []string{
		"rmq_sys_", "rmq_sys_wheel_timer", "TBW102", "SCHEDULE_TOPIC_XXXX", "BenchmarkTest", "RMQ_SYS_TRANS_HALF_TOPIC",
		"RMQ_SYS_TRANS_OP_HALF_TOPIC", "RMQ_SYS_TRACE_TOPIC", "TRANS_CHECK_MAX_TIME_TOPIC", "SELF_TEST_TOPIC",
		"OFFSET_MOVED_EVENT", "CHECKPOINT_TOPIC", "mine",
	}
	ordinary := []string{"orders", "RMQ_SYS_OTHER", "%RETRY%billing", "%DLQ%billing", "mine2", "xrmq_sys_", ""}
	r := start(t, noon, storestats.Options{SystemTopics: []string{"mine"}})
	for i, topics := range [][]string{system, ordinary} {
		for _, topic := range topics {
			r.put(topic, 1+99*i)
			r.get(topic, 2+198*i)
		}
	}
	r.run(time.Minute)
	assert.EqualValues(t, 713, r.log.sum(t, "SUM:", "[BROKER_PUT_NUMS]"))
	assert.EqualValues(t, 700, r.log.sum(t, "SUM:", "[BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC]"))
	assert.EqualValues(t, 1426, r.log.sum(t, "SUM:", "[BROKER_GET_NUMS]"))
	assert.EqualValues(t, 1400, r.log.sum(t, "SUM:", "[BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC]"))
}

func TestPitfallDeleteMissesSomeStats(t *testing.T) {
	doomedTopic, doomedGroup := storestats.TopicGroup{Topic: "T", Group: "g"}, storestats.TopicGroup{Topic: "T2", Group: "G"}
	others := []storestats.TopicGroup{{Topic: "T2", Group: "T"}, {Topic: "G", Group: "g"}, {Topic: "x@T", Group: "G@x"}}
	for _, opts := range []storestats.Options{{}, {NoQueueDetail: true}} {
		got, want := start(t, noon, opts), start(t, noon, opts)
		for _, tg := range others {
			got.feedEverything(tg, opts)
			want.feedEverything(tg, opts)
		}
		got.feedEverything(doomedTopic, opts)
		got.feedEverything(doomedGroup, opts)
		got.Broker.DeleteTopic("T")
		got.Broker.DeleteGroup("G")
		assert.Equal(t, want.keys(), got.keys())

		got.run(time.Minute)
		assert.EqualValues(t, 5*45, got.log.sum(t, "SUM:", "[BROKER_PUT_NUMS]"))
		assert.EqualValues(t, 5*45, got.Runtime().PutMessages)
		assert.EqualValues(t, 5*45, got.Runtime().PutMarks.TodayNow)
	}
}

func TestPitfallStaleLagLooksCurrent(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.Broker.SetLag(storestats.Lag{Topic: "orders", Group: "stopped", Bytes: 500, Age: 500 * ms})
	for range 60 {
		r.Get(storestats.Get{Topic: "orders", Group: "busy", HasLag: true})
		r.run(time.Minute)
	}
	lags := slices.DeleteFunc(r.keys(), func(key string) bool { return !strings.HasPrefix(key, "GROUP_GET_FALL_") })
	assert.Equal(t, []string{"GROUP_GET_FALL_SIZE 0@orders@busy", "GROUP_GET_FALL_TIME 0@orders@busy"}, lags)
}

func TestLagExpiry(t *testing.T) {
	for expiry, prints := range map[time.Duration]int{0: 1, 12 * time.Minute: 2, -1: 12} {
		r := start(t, noon, storestats.Options{LagExpiry: expiry, IdleAfter: time.Minute})
		r.run(time.Second)
		r.Broker.SetLag(storestats.Lag{Topic: "orders", Group: "billing", Bytes: 500})
		r.run(time.Hour)
		assert.Len(t, r.log.lines("[GROUP_GET_FALL_SIZE] [0@orders@billing]", "Value: 500"), prints, expiry)
	}
}

func TestInventedTopicsLeaveTotalsExact(t *testing.T) {
	opts := storestats.Options{MaxKeys: 50, IdleAfter: 2 * time.Minute}
	r := start(t, noon, opts)
	for i := range 2000 {
		r.put(fmt.Sprint("invented-", i), 1)
		r.get(fmt.Sprint("invented-", i), 2)
	}
	r.put(strings.Repeat("long", 1000), 1)
	for _, stat := range r.m.Read(manager.Query{}).Stats {
		assert.LessOrEqual(t, len(stat.Rows), opts.MaxKeys+1, stat.Name)
	}
	r.runBy(30*time.Hour, 10*time.Minute) // past any idle time
	topics, _ := r.m.Lookup("TOPIC_PUT_NUMS")
	assert.Zero(t, topics.Len())

	for _, stat := range []string{"[TOPIC_PUT_NUMS]", "[QUEUE_PUT_NUMS]", "[BROKER_PUT_NUMS] [DefaultCluster]"} {
		assert.EqualValues(t, 2001, r.log.sum(t, "SUM:", "- "+stat, "One Minute"), stat)
	}
	wide, _ := r.m.Lookup("BROKER_GET_NUMS")
	gets, _ := wide.Read(statsitem.SinceStart, "DefaultCluster")
	assert.EqualValues(t, 4000, gets.Sum())
	assert.EqualValues(t, 2001, r.Runtime().PutMessages)
	assert.EqualValues(t, 4000, r.Runtime().GetMarks.TodayNow)
}

func TestViewEncodesAsViewBrokerStatsData(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.get("orders", 7200-900)
	r.run(time.Hour + 10*time.Minute)
	r.get("orders", 780)
	r.run(49 * time.Minute)
	for i := range 80 {
		r.get("orders", 1+i%2)
	}
	r.run(time.Minute)

	view, found := r.Broker.View("GROUP_GET_NUMS", "orders@billing")
	require.True(t, found)
	text, err := json.Marshal(view)
	require.NoError(t, err)
	assert.Equal(t, `{"statsDay":{"avgpt":87.8048780487805,"sum":7200,"tps":1.0},`+
		`"statsHour":{"avgpt":11.11111111111111,"sum":900,"tps":0.25},"statsMinute":{"avgpt":1.5,"sum":120,"tps":2.0}}`, string(text))
	var back storestats.View
	require.NoError(t, json.Unmarshal(text, &back))
	assert.Equal(t, view, back)
}

func TestViewOfUnknownCreatesAndLogsNothing(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.feedEverything(billing, storestats.Options{})
	r.run(tick)
	before := r.keys()
	for _, query := range [][2]string{
		{"NO_SUCH_STAT", "orders"}, {"TOPIC_PUT_NUMS", "nowhere"}, {"GROUP_GET_NUMS", "orders"}, {"GROUP_GET_NUMS", "billing@orders"},
		{"GROUP_GET_FALL_SIZE", "1@orders@billing"}, {"TOPIC_PUT_NUMS", "(other)"}, {"", ""},
	} {
		view, found := r.Broker.View(query[0], query[1])
		assert.False(t, found, query)
		assert.Zero(t, view, query)
	}
	assert.Zero(t, r.client.Status(storestats.TopicGroup{Topic: "nowhere", Group: "nobody"}))
	r.run(tick)
	assert.Equal(t, before, r.keys())
	assert.Empty(t, r.warnings.lines())
}

func TestWhatIsRetiredStillPrintsAndGivesUpItsPlace(t *testing.T) {
	for name, retire := range map[string]func(*storestats.Broker){
		"topic": func(b *storestats.Broker) { b.RetireTopic("orders") }, "group": func(b *storestats.Broker) { b.RetireGroup("billing") },
	} {
		r := start(t, noon, storestats.Options{MaxKeys: 1})
		r.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 7, HasLag: true})
		retire(r.Broker)
		r.run(time.Minute)
		r.Get(storestats.Get{Topic: "mail", Group: "audit", Messages: 2})
		r.close()
		assert.EqualValues(t, 7, r.log.sum(t, "SUM:", "[GROUP_GET_NUMS] [orders@billing]", "One Minute"), name)
		assert.EqualValues(t, 2, r.log.sum(t, "SUM:", "[GROUP_GET_NUMS] [mail@audit]", "One Minute"), name)
		assert.EqualValues(t, 9, r.log.sum(t, "SUM:", "[GROUP_GET_NUMS]", "One Day"), name)
		assert.Empty(t, r.log.lines("[GROUP_GET_FALL_SIZE]"), name)
	}
}

func TestShortLatenciesAreKept(t *testing.T) {
	for took, mean := range map[time.Duration]string{400 * time.Microsecond: "0.40", 600 * time.Microsecond: "0.60"} {
		r := start(t, noon, storestats.Options{})
		for i := range 1000 {
			r.Put(storestats.Put{Topic: "orders", Messages: 1, Latency: took})
			r.Get(storestats.Get{Topic: "orders", Group: "billing", Messages: 1, Latency: took})
			r.Broker.RegisterConsumer(took)
			r.Broker.RegisterProducer(took)
			r.client.Pull(billing, 1, took)
			[]func(storestats.TopicGroup, int, time.Duration){r.client.Consume, r.client.Fail}[i%2](billing, 1, took)
			if i%333 == 1 {
				r.run(time.Minute)
			}
			if i == 500 {
				r.Broker.DisableCache()
			}
		}
		r.close()
		for _, stat := range []string{"TOPIC_PUT_LATENCY", "GROUP_GET_LATENCY", "CONSUMER_REGISTER_TIME", "PRODUCER_REGISTER_TIME", "PULL_RT", "CONSUME_RT"} {
			assert.Len(t, r.log.lines("["+stat+"]", "One Hour", "T: "+mean+" "), 1, stat)
		}
		assert.Equal(t, (1000 * took).Milliseconds(), r.log.sum(t, "SUM:", "[TOPIC_PUT_LATENCY]", "One Minute"))
	}
}
