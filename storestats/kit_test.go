package storestats_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

func TestRecordingDoesNotAllocate(t *testing.T) {
	opts := storestats.Options{SystemTopics: []string{"mine"}}
	r := start(t, noon, opts)
	bills := storestats.NewBilling(r.m, opts)
	tg := storestats.TopicGroup{Topic: strings.Repeat("topic", 25), Group: strings.Repeat("group", 50)}
	for _, queue := range []int{0, 100, -1, 1 << 30} {
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			r.Put(storestats.Put{Topic: tg.Topic, Queue: queue, Messages: 1, Bytes: 100, Latency: ms})
			r.Put(storestats.Put{Failed: true})
			r.Get(storestats.Get{Topic: tg.Topic, Group: tg.Group, Queue: queue, Messages: 1, Latency: ms, HasLag: true})
			r.Get(storestats.Get{})
			r.Broker.SetLag(storestats.Lag{Topic: tg.Topic, Group: tg.Group, Queue: queue})
			r.Broker.SendBack(tg)
			r.Broker.DeadLetter(tg, "acme")
			r.Broker.Ack(tg, 1)
			r.Broker.Checkpoint(tg, 1)
			r.Broker.Channel(storestats.ChannelIdle)
			r.client.Pull(tg, 1, ms)
			r.client.Consume(tg, 1, ms)
			r.client.Fail(tg, 1, ms)
			bills.Add(storestats.BillSends, storestats.Account{Topic: tg.Topic}, 1)
		}), "queue %d", queue)
	}
}

// The other tests drive the manager by hand. Here its own timer does.
func TestOnTheManagersOwnSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := manager.New(manager.Options{Location: time.UTC})
		require.NoError(t, err)
		kit, err := storestats.New(m, storestats.Options{})
		require.NoError(t, err)
		log := new(buffer)
		require.NoError(t, m.Subscribe("store", kit.Store.Consumer(log), manager.SubscribeOptions{}))
		m.Start()
		time.Sleep(time.Second / 2)
		for i := range 700 {
			kit.Put(storestats.Put{Topic: "orders", Messages: i})
			time.Sleep(time.Second)
		}
		rates := kit.Runtime().PutTPS
		assert.InDeltaSlice(t, []float64{694.5, 669.5, 399.5}, []float64{rates.Over10, rates.Over60, rates.Over600}, 1e-9)
		require.NoError(t, m.Close(t.Context()))
		assert.Len(t, log.lines("[STORETPS]"), 12)
		assert.EqualValues(t, 700, log.sum(t, "TotalPut"))
	})
}

// byHand makes the kit's records with the engine alone, as a careful host would:
// by key where clients choose the key, and through handles elsewhere.
type byHand struct {
	system map[string]bool

	topicNums, topicSize, topicLatency, queuePutNums, queuePutSize *statsset.Counter
	groupNums, groupSize, groupLatency, queueGetNums, queueGetSize *statsset.Counter
	fallSize, fallTime                                             *statsset.Gauge

	puts, userPuts, gets, userGets, stored, storedBytes, found, transferred *statsitem.Counter
	putLatency, getLatency                                                  *statsitem.Distribution
}

// newByHand writes to the sets that a kit has declared in m.
func newByHand(m *manager.Manager) *byHand {
	declared := func(name string) (string, statsset.Options) {
		set, _ := m.Lookup(name)
		return name, set.Options()
	}
	counter := func(name string) *statsset.Counter { return m.Counter(declared(name)) }
	wide := func(name string) *statsitem.Counter { return counter(name).Item("DefaultCluster") }
	return &byHand{
		system:    map[string]bool{"TBW102": true, "SCHEDULE_TOPIC_XXXX": true},
		topicNums: counter("TOPIC_PUT_NUMS"), topicSize: counter("TOPIC_PUT_SIZE"), topicLatency: counter("TOPIC_PUT_LATENCY"),
		groupNums: counter("GROUP_GET_NUMS"), groupSize: counter("GROUP_GET_SIZE"), groupLatency: counter("GROUP_GET_LATENCY"),
		queuePutNums: counter("QUEUE_PUT_NUMS"), queuePutSize: counter("QUEUE_PUT_SIZE"),
		queueGetNums: counter("QUEUE_GET_NUMS"), queueGetSize: counter("QUEUE_GET_SIZE"),
		fallSize: m.Gauge(declared("GROUP_GET_FALL_SIZE")), fallTime: m.Gauge(declared("GROUP_GET_FALL_TIME")),
		puts: wide("BROKER_PUT_NUMS"), userPuts: wide("BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC"),
		gets: wide("BROKER_GET_NUMS"), userGets: wide("BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC"),
		stored: counter("STORE_PUT_NUMS").Item(), storedBytes: counter("STORE_PUT_SIZE").Item(),
		found: counter("STORE_GET_FOUND").Item(), transferred: counter("STORE_GET_TRANSFERRED").Item(),
		putLatency: m.Distribution(declared("STORE_PUT_LATENCY")).Item(), getLatency: m.Distribution(declared("STORE_GET_LATENCY")).Item(),
	}
}

func (h *byHand) isUser(topic string) bool {
	return !h.system[topic] && !strings.HasPrefix(topic, "rmq_sys_")
}

func (h *byHand) Put(p storestats.Put) {
	queue, messages, bytes := strconv.Itoa(p.Queue), int64(p.Messages), int64(p.Bytes)
	h.topicNums.Add(messages, p.Topic)
	h.topicSize.Add(bytes, p.Topic)
	h.topicLatency.AddDuration(p.Latency, queue, p.Topic)
	h.queuePutNums.Add(messages, p.Topic, queue)
	h.queuePutSize.Add(bytes, p.Topic, queue)
	h.puts.Add(messages)
	if h.isUser(p.Topic) {
		h.userPuts.Add(messages)
	}
	h.stored.Add(messages)
	h.storedBytes.Add(bytes)
	h.putLatency.ObserveDuration(p.Latency)
}

func (h *byHand) Get(g storestats.Get) {
	queue, messages, bytes := strconv.Itoa(g.Queue), int64(g.Messages), int64(g.Bytes)
	h.groupNums.Add(messages, g.Topic, g.Group)
	h.groupSize.Add(bytes, g.Topic, g.Group)
	h.groupLatency.AddDuration(g.Latency, queue, g.Topic, g.Group)
	h.queueGetNums.Add(messages, g.Topic, queue, g.Group)
	h.queueGetSize.Add(bytes, g.Topic, queue, g.Group)
	h.fallSize.Set(g.LagBytes, queue, g.Topic, g.Group)
	h.fallTime.Set(g.LagAge.Milliseconds(), queue, g.Topic, g.Group)
	h.gets.Add(messages)
	if h.isUser(g.Topic) {
		h.userGets.Add(messages)
	}
	h.found.Inc()
	h.transferred.Add(messages)
	h.getLatency.ObserveDuration(g.Latency)
}

// A recorder returns the functions that make request i's put and its get.
type recorder func(r *rig, puts []storestats.Put, gets []storestats.Get) (put, get func(i int))

var recorders = []struct {
	name string
	on   recorder
}{
	{"hand", func(r *rig, puts []storestats.Put, gets []storestats.Get) (put, get func(int)) {
		h := newByHand(r.m)
		return func(i int) { h.Put(puts[i]) }, func(i int) { h.Get(gets[i]) }
	}},
	{"kit", func(r *rig, puts []storestats.Put, gets []storestats.Get) (put, get func(int)) {
		return func(i int) { r.Put(puts[i]) }, func(i int) { r.Get(gets[i]) }
	}},
	{"handle", func(r *rig, puts []storestats.Put, gets []storestats.Get) (put, get func(int)) {
		topics, groups := make([]*storestats.TopicQueue, len(puts)), make([]*storestats.GroupQueue, len(gets))
		for i, g := range gets {
			topics[i] = r.TopicQueue(puts[i].Topic, puts[i].Queue)
			groups[i] = r.GroupQueue(storestats.TopicGroup{Topic: g.Topic, Group: g.Group}, g.Queue)
		}
		put = func(i int) { topics[i].Put(puts[i].Messages, puts[i].Bytes, puts[i].Latency) }
		return put, func(i int) {
			groups[i].Get(gets[i].Messages, gets[i].Bytes, gets[i].Latency)
			groups[i].SetLag(gets[i].LagBytes, gets[i].LagAge)
		}
	}},
}

const requestCount = 256

// requests returns puts and gets over 32 topics of 8 queues.
func requests() ([]storestats.Put, []storestats.Get) {
	puts, gets := make([]storestats.Put, requestCount), make([]storestats.Get, requestCount)
	for i := range requestCount {
		topic, took := fmt.Sprint("order-events-", i%32), time.Duration(i%5)*400*time.Microsecond
		puts[i] = storestats.Put{Topic: topic, Queue: i / 32, Messages: 1, Bytes: 1024, Latency: took}
		gets[i] = storestats.Get{
			Topic: topic, Group: "billing", Queue: i / 32, Messages: 16, Bytes: 16384, Latency: took,
			HasLag: true, LagBytes: int64(i), LagAge: took.Round(ms),
		}
	}
	return puts, gets
}

func TestBenchmarksCompareTheSameRecords(t *testing.T) {
	puts, gets := requests()
	var figures [3][]string
	for i, how := range recorders {
		r := start(t, noon, storestats.Options{})
		put, get := how.on(r, puts, gets)
		for i := range requestCount {
			put(i)
			get(i)
		}
		figures[i] = r.figures()
		assert.Equal(t, figures[0], figures[i], how.name)
		assert.Zero(t, testing.AllocsPerRun(10, func() { put(1); get(1) }), how.name)
	}
	assert.Greater(t, len(figures[0]), 8*requestCount)
}

// figures returns every key of the manager with its figures since the start.
func (r *rig) figures() (all []string) {
	for _, stat := range r.m.Read(manager.Query{}).Stats {
		for _, row := range stat.Rows {
			all = append(all, fmt.Sprint(stat.Name, " ", row.Key, " ", row.Value(), row.Times(), row.Min(), row.Max()))
		}
	}
	return all
}

func benchmark(b *testing.B, choose func(put, get func(int)) func(int)) {
	puts, gets := requests()
	for _, how := range recorders {
		b.Run("by="+how.name, func(b *testing.B) {
			request := choose(how.on(start(b, noon, storestats.Options{}), puts, gets))
			for i := range requestCount {
				request(i)
			}
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i = (i + 1) % requestCount {
					request(i)
				}
			})
		})
	}
}

func BenchmarkPut(b *testing.B) { benchmark(b, func(put, _ func(int)) func(int) { return put }) }

func BenchmarkGet(b *testing.B) { benchmark(b, func(_, get func(int)) func(int) { return get }) }
