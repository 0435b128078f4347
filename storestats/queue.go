package storestats

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/statsitem"
)

// TopicQueue is a handle on one queue of a topic, which a broker can keep beside
// the queue itself. It always counts: a put after the topic was deleted, retired
// or evicted brings it back.
type TopicQueue struct {
	kit     *Kit
	handles queueHandles
}

// TopicQueue returns a new handle. It creates no key before its first put.
func (k *Kit) TopicQueue(topic string, queue int) *TopicQueue {
	if k == nil {
		return nil
	}
	return &TopicQueue{k, queueHandles{topic: strings.Clone(topic), queue: queue}}
}

// Put is [Kit.Put] for a write that succeeded, without the lookup.
func (q *TopicQueue) Put(messages, bytes int, latency time.Duration) {
	if q == nil {
		return
	}
	q.handles.put(q.kit.Broker, int64(messages), int64(bytes), latency)
	q.kit.Store.put(int64(messages), int64(bytes), latency)
}

// GroupQueue is like [TopicQueue], for a group's reads of one queue.
type GroupQueue struct {
	kit     *Kit
	handles queueHandles
}

// GroupQueue returns a new handle. It creates no key before that key's first write.
func (k *Kit) GroupQueue(tg TopicGroup, queue int) *GroupQueue {
	if k == nil {
		return nil
	}
	return &GroupQueue{k, queueHandles{topic: strings.Clone(tg.Topic), group: strings.Clone(tg.Group), queue: queue}}
}

// Get is [Kit.Get] without the lookup, and without a lag.
func (q *GroupQueue) Get(messages, bytes int, latency time.Duration) {
	if q == nil {
		return
	}
	if messages > 0 {
		q.handles.get(q.kit.Broker, int64(messages), int64(bytes), latency)
	}
	q.kit.Store.get(int64(messages), latency)
}

// SetLag is [Broker.SetLag] without the lookup.
func (q *GroupQueue) SetLag(bytes int64, age time.Duration) {
	if q != nil {
		q.handles.setLag(q.kit.Broker, bytes, age)
	}
}

// queueHandles holds the handles on one queue's keys, for its puts or for one
// group's gets. Making a handle creates its key, so each is made by the first
// write to that key. Writers that race to do so make equal handles.
type queueHandles struct {
	hash         uint64 // in a queueCache
	topic, group string
	queue        int

	traffic atomic.Pointer[trafficHandles]
	lag     atomic.Pointer[lagHandles]
}

type trafficHandles struct {
	nums, size, latency, broker *statsitem.Counter
	queueNums, queueSize        *statsitem.Counter // nil without detail
	user                        *statsitem.Counter // nil for a system topic
}

type lagHandles struct{ size, age *statsitem.Gauge }

func (t *trafficHandles) add(messages, bytes int64, latency time.Duration) {
	t.nums.Add(messages)
	t.size.Add(bytes)
	t.latency.AddDuration(latency)
	if t.queueNums != nil {
		t.queueNums.Add(messages)
		t.queueSize.Add(bytes)
	}
	t.broker.Add(messages)
	if t.user != nil {
		t.user.Add(messages)
	}
}

func (h *queueHandles) put(b *Broker, messages, bytes int64, latency time.Duration) {
	t := h.traffic.Load()
	if t == nil {
		t = b.putHandles(h.topic, h.queue)
		h.traffic.Store(t)
	}
	t.add(messages, bytes, latency)
}

func (h *queueHandles) get(b *Broker, messages, bytes int64, latency time.Duration) {
	t := h.traffic.Load()
	if t == nil {
		t = b.getHandles(h.topic, h.group, h.queue)
		h.traffic.Store(t)
	}
	t.add(messages, bytes, latency)
}

func (h *queueHandles) setLag(b *Broker, bytes int64, age time.Duration) {
	if l := h.lag.Load(); l != nil {
		l.size.Set(bytes)
		l.age.Set(millis(age))
		return
	}
	// A gauge's handle starts a new key at level 0, which a tick could report.
	// So the first level is set by name.
	queue := new(digits).of(h.queue)
	b.setLagByName(bytes, age, queue, h.topic, h.group)
	h.lag.Store(&lagHandles{b.fallSize.Item(queue, h.topic, h.group), b.fallTime.Item(queue, h.topic, h.group)})
}

// putHandles makes handles on the keys that putByName writes.
func (b *Broker) putHandles(topic string, number int) *trafficHandles {
	queue := new(digits).of(number)
	t := &trafficHandles{
		nums: b.topicPutNums.Item(topic), size: b.topicPutSize.Item(topic), latency: b.topicPutLatency.Item(queue, topic), broker: b.puts,
	}
	if b.detail {
		t.queueNums, t.queueSize = b.queuePutNums.Item(topic, queue), b.queuePutSize.Item(topic, queue)
	}
	if !b.IsSystemTopic(topic) {
		t.user = b.userPuts
	}
	return t
}

// getHandles makes handles on the keys that getByName writes.
func (b *Broker) getHandles(topic, group string, number int) *trafficHandles {
	t := &trafficHandles{nums: b.groupGetNums.Item(topic, group), size: b.groupGetSize.Item(topic, group), broker: b.gets}
	if queue := new(digits).of(number); b.detail {
		t.latency = b.groupGetLatency.Item(queue, topic, group)
		t.queueNums, t.queueSize = b.queueGetNums.Item(topic, queue, group), b.queueGetSize.Item(topic, queue, group)
	} else {
		t.latency = b.groupGetLatency.Item(topic, group)
	}
	if !b.IsSystemTopic(topic) {
		t.user = b.userGets
	}
	return t
}
