package storestats

import (
	"time"

	"github.com/statroll/statroll/statsset"
)

// Options sets up the kit, a [Client] or a [Billing]. The zero value is RocketMQ 5.x.
type Options struct {
	// Cluster is the key of the broker-wide stats, by default "DefaultCluster".
	Cluster string
	// SystemTopics are left out of the WITHOUT_SYSTEM_TOPIC stats, and so of the
	// daily totals, as RocketMQ's own system topics always are, and those named
	// Cluster and Cluster_REPLY_TOPIC. RocketMQ also leaves out the broker's name.
	SystemTopics []string
	// NoQueueDetail drops the four QUEUE_ stats, and the queue from the key of
	// GROUP_GET_LATENCY.
	NoQueueDetail bool
	// LagExpiry is how long a fall-behind gauge lasts once nothing sets it. The
	// default is 5 minutes, in which it prints at least once. Negative means for
	// ever.
	LagExpiry time.Duration
	// MaxKeys and IdleAfter bound each stat that has a topic in its key, as in
	// [statsset.Options]. Broker-wide and store totals are exact regardless.
	MaxKeys   int
	IdleAfter time.Duration
	// V4 gives RocketMQ 4.x's ways: the daily totals are the store's, system
	// topics included, and the line and the map use the spelling of getTransferedTps.
	V4 bool
	// HotKeys gives each counter that MaxKeys bounds more places, for busy keys,
	// as in [statsset.Options].
	HotKeys int
}

// The names of labels. The manager's Delete finds keys by them.
const (
	topicLabel = "topic"
	groupLabel = "group"
	queueLabel = "queue"
	ownerLabel = "owner"
	typeLabel  = "type"
)

const (
	unitMessages = "messages"
	unitBytes    = "bytes"
	unitMillis   = "ms"
)

// keyed declares a stat whose keys come from clients.
func (o Options) keyed(unit, help string, labels ...string) statsset.Options {
	return statsset.Options{Labels: labels, Unit: unit, Help: help, MaxKeys: o.MaxKeys, HotKeys: o.HotKeys, IdleAfter: o.IdleAfter}
}

// fixed declares a stat with a few keys of the kit's own, which must never be
// evicted: their totals since start would begin again.
func fixed(unit, help string, labels ...string) statsset.Options {
	return statsset.Options{Labels: labels, Unit: unit, Help: help, IdleAfter: -1}
}
