package main

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

var (
	topics = []string{"orders", "clicks", "%RETRY%billing", "a b[é]@\\\xff"}
	groups = []string{"billing", "search"}
)

// declare returns a function that records one tick's traffic. That depends only on
// the time, so a run can go on where another stopped.
func declare(s *server) func(at time.Duration) {
	type opts = statsset.Options
	topic := []string{"topic"}
	calls := s.Counter("APP_CALLS", opts{Labels: topic, Help: "Calls served."})
	waits := s.Counter("APP_WAITS", opts{Labels: []string{"topic", "group"}, Unit: "ms"})
	full := s.Counter("APP_FULL", opts{Labels: topic, MaxKeys: 3})
	brief := s.Counter("APP_BRIEF", opts{Labels: topic, IdleAfter: 10 * time.Minute})
	hidden := s.Counter("APP_HIDDEN", opts{NoLines: true})
	acks := s.Counter("APP_ACKS", opts{Labels: []string{"task", "component", "stream"}, DisplayName: "__ack-count"})
	latency := s.Distribution("APP_LATENCY", opts{Labels: topic, Unit: "ms", Buckets: []float64{5, 50, 500}})
	sizes := s.Distribution("APP_SIZES", opts{Labels: topic, Unit: "bytes", MaxKeys: 2})
	depth := s.Gauge("APP_DEPTH", opts{Labels: topic})
	open := s.Gauge("APP_OPEN", opts{})
	load := s.Gauge("APP_LOAD", opts{Labels: topic, MaxKeys: 2})
	slots := s.Gauge("APP_SLOTS", opts{Labels: []string{"supervisor"}, Cluster: true})
	nodes := s.Gauge("APP_NODES", opts{Cluster: true})
	check(s.Poll("cluster", func(_ context.Context, b *manager.Batch) error {
		b.Set(slots, int64(b.Time().Hour()), "node-1")
		b.SetFloat(nodes, 2.5)
		return nil
	}, manager.PollOptions{Period: time.Minute}))
	billing := storestats.NewBilling(s.Manager, storestats.Options{})
	s.subscriber.AddTopic("catalog")
	s.subscriber.Registered("r1", "s1")

	return func(at time.Duration) {
		random := rand.New(rand.NewPCG(uint64(at), 0))
		calls.Inc("orders")
		// Traffic comes in bursts, around midnight, noon and a few other hours' ends.
		if phase := (at + 3*time.Minute) % (3 * time.Hour); phase >= 8*time.Minute && at/(10*time.Minute) != 75 {
			return
		}
		for i, name := range topics {
			group, n := groups[random.IntN(2)], 1+random.IntN(40)
			took := time.Duration(1000+random.IntN(1000<<random.IntN(11))) * time.Microsecond
			calls.Item(name).AddN(int64(n), 2)
			waits.Add(took.Milliseconds(), name, group)
			full.Add(int64(n), name)
			acks.Add(int64(n), strconv.Itoa(i%2), "split", group)
			latency.ObserveDuration(took, name)
			sizes.Observe(float64(n)*102.5, name)
			depth.Set(int64(n-5), name)
			load.SetFloat(1+float64(n)/8, name)
			// Fractions of a millisecond in the kits are left to playCorrected.
			recordKits(s, storestats.TopicGroup{Topic: name, Group: group}, n, took.Round(time.Millisecond))
			billing.Add(storestats.BillSends, storestats.Account{Owner: "shop", Topic: name, Group: group, Type: "SEND_SUCCESS"}, int64(n))
		}
		full.Inc("client-" + at.String())
		calls.Inc("one label", "too many")
		calls.Inc(strings.Repeat("long", 300))
		brief.Inc("hour-" + strconv.Itoa(int(at.Hours())))
		hidden.Inc()
		open.Add(int64(random.IntN(7) - 3))
		if at < 12*time.Hour+32*time.Minute { // an interval cannot span the restart
			s.subscriber.Heartbeat("r1")
			update := s.subscriber.BeginUpdate("catalog")
			update.Process("catalog", func() {})
			update.End()
		}
		if at == 6*time.Hour {
			s.kit.Broker.DeleteTopic("clicks")
		}
	}
}

func recordKits(s *server, tg storestats.TopicGroup, n int, took time.Duration) {
	s.kit.Put(storestats.Put{Topic: tg.Topic, Queue: n % 2, Messages: n, Bytes: n * 211, Latency: took, Failed: n == 13})
	s.kit.Get(storestats.Get{
		Topic: tg.Topic, Group: tg.Group, Queue: n % 2, Messages: n / 2, Bytes: n / 2 * 211, Latency: took,
		HasLag: true, LagBytes: int64(n) * 1000, LagAge: took,
	})
	s.client.Pull(tg, n, took)
	s.client.Consume(tg, n, took)
	s.kit.Broker.Ack(tg, n)
	if n%8 == 0 {
		s.client.Fail(tg, 1, took)
		s.kit.Broker.SendBack(tg)
		s.kit.Broker.DeadLetter(tg, "shop")
		s.kit.Broker.Checkpoint(tg, n)
		s.kit.Broker.Channel(storestats.ChannelConnect)
		s.kit.Broker.RegisterProducer(took)
		s.kit.Broker.RegisterConsumer(took)
	}
}

func hostValues() statsprom.HostValues {
	pool := &statsprom.Pool{Size: 3, Capacity: 100, HeadWait: time.Second}
	return statsprom.HostValues{
		TopicOffsets: map[string]int64{"orders": 500, "%RETRY%billing": 20, "%DLQ%billing": 2},
		Progress: map[storestats.TopicGroup]statsprom.Progress{
			{Topic: "orders", Group: "billing"}:         {Offset: 480, Backlog: 20, Age: time.Second},
			{Topic: "%RETRY%billing", Group: "billing"}: {Offset: 15, Backlog: 5, Age: time.Minute},
		},
		Groups: map[string]statsprom.Group{"billing": {Members: []statsprom.Member{{
			Addr: "127.0.0.1:5000", ID: "c1", Status: map[string]storestats.ConsumeStatus{"orders": {PullTPS: 2, ConsumeRT: 3}},
		}}}},
		Producers: map[string]int{"shop": 2}, ReplicaLag: map[string]int64{"127.0.0.1:10921": 64},
		SendPool: pool, PullPool: pool, QueryPool: pool,
		CommitLog: &statsprom.CommitLog{MinOffset: 1, MaxOffset: 9000, Earliest: midnight},
		Disk:      &statsprom.Disk{TotalBytes: 1000, FreeBytes: 400, CommitLogRatio: 0.6, ConsumeQueueRatio: 0.1},
		WritePath: &statsprom.WritePath{UnflushedBytes: 5, UndispatchedBytes: 6, FreeBuffers: 7, LockHeld: time.Millisecond, AcceptFrom: midnight},
	}
}
