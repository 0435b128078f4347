package storestats

import (
	"cmp"
	"strings"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The stats that the daily totals read.
const (
	userPutsStat = "BROKER_PUT_NUMS_WITHOUT_SYSTEM_TOPIC"
	userGetsStat = "BROKER_GET_NUMS_WITHOUT_SYSTEM_TOPIC"
)

// Broker is RocketMQ's broker stats: the lines of stats.log. Their labels are
// named "topic", "group", "queue", "cluster", "owner", "type" and "event".
type Broker struct {
	m            *manager.Manager
	cluster      string
	detail       bool
	systemTopics map[string]bool // the host's and the cluster's

	topicPutNums, topicPutSize, topicPutLatency *statsset.Counter
	groupGetNums, groupGetSize, groupGetLatency *statsset.Counter
	queuePutNums, queuePutSize                  *statsset.Counter // nil without detail
	queueGetNums, queueGetSize                  *statsset.Counter // nil without detail
	sendBacks, deadLetters, channels            *statsset.Counter
	groupAcks, groupCheckpoints                 *statsset.Counter
	fallSize, fallTime                          *statsset.Gauge

	puts, userPuts, gets, userGets, acks, checkpoints *statsitem.Counter
	consumerRegister, producerRegister                *statsitem.Counter

	putCache, getCache queueCache
}

func newBroker(m *manager.Manager, opts Options) *Broker {
	b := &Broker{m: m, cluster: cmp.Or(opts.Cluster, "DefaultCluster"), detail: !opts.NoQueueDetail, systemTopics: make(map[string]bool)}
	for _, topic := range opts.SystemTopics {
		b.systemTopics[topic] = true
	}
	b.systemTopics[b.cluster], b.systemTopics[b.cluster+"_REPLY_TOPIC"] = true, true
	b.declareKeyed(opts)
	b.declareWide()
	if m != nil { // without a manager there are no keys to find
		keys := b.topicPutNums.Options()
		b.putCache, b.getCache = newQueueCache(keys.MaxKeys, keys.HotKeys), newQueueCache(keys.MaxKeys, keys.HotKeys)
	}
	return b
}

// Cluster returns the key of the broker-wide stats.
func (b *Broker) Cluster() string { return b.cluster }

func (b *Broker) declareKeyed(opts Options) {
	const t, g, q = topicLabel, groupLabel, queueLabel
	counter := func(name, unit, help string, labels ...string) *statsset.Counter {
		return b.m.Counter(name, opts.keyed(unit, help, labels...))
	}
	b.topicPutNums = counter("TOPIC_PUT_NUMS", unitMessages, "Messages put to a topic.", t)
	b.topicPutSize = counter("TOPIC_PUT_SIZE", unitBytes, "Bytes put to a topic.", t)
	putLatency := opts.keyed(unitMillis, "Time spent on puts to a queue.", q, t)
	putLatency.SumLine = true // as in RocketMQ
	b.topicPutLatency = b.m.Counter("TOPIC_PUT_LATENCY", putLatency)
	b.groupGetNums = counter("GROUP_GET_NUMS", unitMessages, "Messages that a group read from a topic.", t, g)
	b.groupGetSize = counter("GROUP_GET_SIZE", unitBytes, "Bytes that a group read from a topic.", t, g)
	b.sendBacks = counter("SNDBCK_PUT_NUMS", unitMessages, "Messages that a group sent back for another try.", t, g)
	b.deadLetters = counter("SNDBCK2DLQ_TIMES", unitMessages, "Messages that a group gave up as dead letters.", ownerLabel, t, g, typeLabel)
	b.groupAcks = counter("GROUP_ACK_NUMS", unitMessages, "Messages that a group acknowledged.", t, g)
	b.groupCheckpoints = counter("GROUP_CK_NUMS", "", "Checkpoints written for the messages that a group popped.", t, g)

	latencyLabels := []string{t, g}
	if b.detail {
		latencyLabels = []string{q, t, g}
		b.queuePutNums = counter("QUEUE_PUT_NUMS", unitMessages, "Messages put to a queue.", t, q)
		b.queuePutSize = counter("QUEUE_PUT_SIZE", unitBytes, "Bytes put to a queue.", t, q)
		b.queueGetNums = counter("QUEUE_GET_NUMS", unitMessages, "Messages that a group read from a queue.", t, q, g)
		b.queueGetSize = counter("QUEUE_GET_SIZE", unitBytes, "Bytes that a group read from a queue.", t, q, g)
	}
	b.groupGetLatency = counter("GROUP_GET_LATENCY", unitMillis, "Time that the broker spent on a group's reads.", latencyLabels...)

	opts.IdleAfter = cmp.Or(opts.LagExpiry, 5*time.Minute)
	b.fallSize = b.m.Gauge("GROUP_GET_FALL_SIZE", opts.keyed(unitBytes, "Lag: bytes stored past a group's read position.", q, t, g))
	b.fallTime = b.m.Gauge("GROUP_GET_FALL_TIME", opts.keyed(unitMillis, "Lag: age of the message at a group's read position.", q, t, g))
}

func (b *Broker) declareWide() {
	wide := func(name, unit, help string) *statsitem.Counter {
		opts := fixed(unit, help, "cluster")
		opts.SumLine = unit == unitMillis
		return b.m.Counter(name, opts).Item(b.cluster)
	}
	b.puts = wide("BROKER_PUT_NUMS", unitMessages, "Messages put to all topics.")
	b.gets = wide("BROKER_GET_NUMS", unitMessages, "Messages read from all topics.")
	b.userPuts = wide(userPutsStat, unitMessages, "Messages put to all but the system topics.")
	b.userGets = wide(userGetsStat, unitMessages, "Messages read from all but the system topics.")
	b.acks = wide("BROKER_ACK_NUMS", unitMessages, "Messages acknowledged by all groups.")
	b.checkpoints = wide("BROKER_CK_NUMS", "", "Checkpoints written for all groups.")
	b.consumerRegister = wide("CONSUMER_REGISTER_TIME", unitMillis, "Time spent on registering consumers.")
	b.producerRegister = wide("PRODUCER_REGISTER_TIME", unitMillis, "Time spent on registering producers.")
	b.channels = b.m.Counter("CHANNEL_ACTIVITY", fixed("", "Events on clients' connections.", "event"))
}

// Put records a write in the TOPIC_PUT, QUEUE_PUT and BROKER_PUT stats.
func (b *Broker) Put(p Put) { b.put(&p) }

func (b *Broker) put(p *Put) {
	if b == nil || p.Failed {
		return
	}
	if h := b.putCache.find(p.Topic, "", p.Queue); h != nil {
		h.put(b, int64(p.Messages), int64(p.Bytes), p.Latency)
	} else {
		b.putByName(p)
	}
}

func (b *Broker) putByName(p *Put) {
	queue := new(digits).of(p.Queue)
	messages, bytes := int64(p.Messages), int64(p.Bytes)
	b.topicPutNums.Add(messages, p.Topic)
	b.topicPutSize.Add(bytes, p.Topic)
	b.topicPutLatency.AddDuration(p.Latency, queue, p.Topic)
	if b.detail {
		b.queuePutNums.Add(messages, p.Topic, queue)
		b.queuePutSize.Add(bytes, p.Topic, queue)
	}
	b.puts.Add(messages)
	if !b.IsSystemTopic(p.Topic) {
		b.userPuts.Add(messages)
	}
}

// Get records a read in the GROUP_GET, QUEUE_GET and BROKER_GET stats.
func (b *Broker) Get(g Get) { b.get(&g) }

func (b *Broker) get(g *Get) {
	if b == nil || g.Messages <= 0 && !g.HasLag {
		return
	}
	h := b.getCache.find(g.Topic, g.Group, g.Queue)
	if h == nil {
		b.getByName(g)
		return
	}
	if g.HasLag {
		h.setLag(b, g.LagBytes, g.LagAge)
	}
	if g.Messages > 0 {
		h.get(b, int64(g.Messages), int64(g.Bytes), g.Latency)
	}
}

func (b *Broker) getByName(g *Get) {
	queue := new(digits).of(g.Queue)
	if g.HasLag {
		b.setLagByName(g.LagBytes, g.LagAge, queue, g.Topic, g.Group)
	}
	if g.Messages <= 0 {
		return
	}
	messages, bytes := int64(g.Messages), int64(g.Bytes)
	b.groupGetNums.Add(messages, g.Topic, g.Group)
	b.groupGetSize.Add(bytes, g.Topic, g.Group)
	if b.detail {
		b.groupGetLatency.AddDuration(g.Latency, queue, g.Topic, g.Group)
		b.queueGetNums.Add(messages, g.Topic, queue, g.Group)
		b.queueGetSize.Add(bytes, g.Topic, queue, g.Group)
	} else {
		b.groupGetLatency.AddDuration(g.Latency, g.Topic, g.Group)
	}
	b.gets.Add(messages)
	if !b.IsSystemTopic(g.Topic) {
		b.userGets.Add(messages)
	}
}

// SetLag sets GROUP_GET_FALL_SIZE and GROUP_GET_FALL_TIME, for a host that
// measures lag apart from its reads.
func (b *Broker) SetLag(l Lag) {
	b.get(&Get{Topic: l.Topic, Group: l.Group, Queue: l.Queue, HasLag: true, LagBytes: l.Bytes, LagAge: l.Age})
}

func (b *Broker) setLagByName(bytes int64, age time.Duration, labels ...string) {
	b.fallSize.Set(bytes, labels...)
	b.fallTime.Set(millis(age), labels...)
}

// SendBack records in SNDBCK_PUT_NUMS one message that a group returned for
// another try. Give the original topic, not the retry topic.
func (b *Broker) SendBack(tg TopicGroup) {
	if b != nil {
		b.sendBacks.Inc(tg.Topic, tg.Group)
	}
}

// DeadLetter records in SNDBCK2DLQ_TIMES one message that a group gave up. The
// owner is the account that pays for it, and may be empty.
func (b *Broker) DeadLetter(tg TopicGroup, owner string) {
	if b != nil {
		b.deadLetters.Inc(owner, tg.Topic, tg.Group, "SEND_BACK_TO_DLQ")
	}
}

// Ack records acknowledged messages in GROUP_ACK_NUMS and BROKER_ACK_NUMS.
func (b *Broker) Ack(tg TopicGroup, messages int) {
	if b != nil {
		b.groupAcks.Add(int64(messages), tg.Topic, tg.Group)
		b.acks.Add(int64(messages))
	}
}

// Checkpoint records n checkpoints of popped messages in GROUP_CK_NUMS and
// BROKER_CK_NUMS.
func (b *Broker) Checkpoint(tg TopicGroup, n int) {
	if b != nil {
		b.groupCheckpoints.Add(int64(n), tg.Topic, tg.Group)
		b.checkpoints.Add(int64(n))
	}
}

// RegisterConsumer records in CONSUMER_REGISTER_TIME how long one took.
func (b *Broker) RegisterConsumer(took time.Duration) {
	if b != nil {
		b.consumerRegister.AddDuration(took)
	}
}

// RegisterProducer records in PRODUCER_REGISTER_TIME how long one took.
func (b *Broker) RegisterProducer(took time.Duration) {
	if b != nil {
		b.producerRegister.AddDuration(took)
	}
}

// Channel records an event in CHANNEL_ACTIVITY.
func (b *Broker) Channel(event ChannelEvent) {
	if b != nil {
		b.channels.Inc(string(event))
	}
}

// RetireTopic says that a topic is gone, to every stat of the manager that has a
// label "topic". Its figures still print, under its name while there is room, as
// [manager.Manager.Retire] says. Its lags are deleted.
func (b *Broker) RetireTopic(topic string) {
	if b != nil {
		b.m.Retire(topicLabel, topic)
	}
}

// RetireGroup is like [Broker.RetireTopic], for the label "group".
func (b *Broker) RetireGroup(group string) {
	if b != nil {
		b.m.Retire(groupLabel, group)
	}
}

// DeleteTopic removes a topic from every stat of the manager that has a label
// "topic", and discards its unprinted figures. The broker-wide, store and daily
// totals keep them.
func (b *Broker) DeleteTopic(topic string) {
	if b != nil {
		b.m.Delete(topicLabel, topic)
	}
}

// DeleteGroup is like [Broker.DeleteTopic], for the label "group".
func (b *Broker) DeleteGroup(group string) {
	if b != nil {
		b.m.Delete(groupLabel, group)
	}
}

// IsSystemTopic reports whether the WITHOUT_SYSTEM_TOPIC stats leave a topic out: one
// of RocketMQ's own, of the cluster's, or of the option SystemTopics.
func (b *Broker) IsSystemTopic(topic string) bool {
	switch topic {
	case "TBW102", "SCHEDULE_TOPIC_XXXX", "BenchmarkTest", "RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRANS_OP_HALF_TOPIC",
		"RMQ_SYS_TRACE_TOPIC", "TRANS_CHECK_MAX_TIME_TOPIC", "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "CHECKPOINT_TOPIC":
		return true
	}
	return strings.HasPrefix(topic, "rmq_sys_") || b.systemTopics[topic]
}
