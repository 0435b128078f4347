package statsprom

import (
	"context"
	"errors"
	"maps"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/storestats"
)

// RocketMQOptions sets up a RocketMQCollector. The zero value gives the families
// that need nothing from the host. The label "cluster" is the kit's Cluster.
type RocketMQOptions struct {
	// Broker is the label "broker", by default the machine's host name.
	Broker string
	// Addr is the broker's host:port, the label "brokerIP".
	Addr string
	// Version and VersionDesc are the labels "broker_version" and "des". A Version
	// of 0 leaves its label empty.
	Version     int
	VersionDesc string

	// Host gives the values that only the broker knows. It runs as a poll of the
	// manager named "rocketmq_host", so no scrape waits for it, calls never overlap
	// and faults are counted in STATROLL_POLL_FAULTS. What it returns is copied
	// before the next call, and must not change until then.
	//
	// Values last for a minute from the start of their call, or for three periods
	// if that is longer. The call's context ends then too. So while Host fails or
	// hangs, its last values stay for that long and then have no series.
	Host func(context.Context) (HostValues, error)
	// Period is the whole number of seconds between calls of Host, by default 5.
	Period time.Duration

	// Client is the stats of a consumer in this process, for the rocketmq_client
	// families. ClientAddr and ClientID are its labels.
	Client               *storestats.Client
	ClientAddr, ClientID string
}

// RocketMQCollector exports the broker kit as rocketmq-exporter's 89 families,
// with the same names, labels and rounding. All are gauges, and rates are over
// the trailing minute. It is safe for concurrent use. After the manager's Close
// it still reads, but Host is no longer called.
type RocketMQCollector struct {
	m                   *manager.Manager
	kit                 *storestats.Kit
	opts                RocketMQOptions
	declared, declared5 rocketMQFamilies
	host                atomic.Pointer[hostBatch]
}

// hostBatch is one call of Host. It never changes once it is stored.
type hostBatch struct {
	expires             time.Time
	families, families5 families
	statuses            map[statusKey]storestats.ConsumeStatus
}

// NewRocketMQCollector returns a collector of a kit that was made in m. The kit
// may be nil in a process that only consumes. It fails if there is nothing to
// collect or an option is bad, and with Host if m is closed.
func NewRocketMQCollector(m *manager.Manager, kit *storestats.Kit, opts RocketMQOptions) (*RocketMQCollector, error) {
	if kit == nil && (opts.Client == nil || opts.Host != nil) {
		return nil, errors.New("statsprom: the kit is nil, which takes option Client and no Host")
	}
	if opts.Broker == "" {
		opts.Broker, _ = os.Hostname() // without one, Prometheus's instance label still tells brokers apart
	}
	c := &RocketMQCollector{m: m, kit: kit, opts: opts, declared: newRocketMQFamilies(), declared5: newRocketMQ5Families()}
	if opts.Host != nil {
		if err := m.Poll("rocketmq_host", c.poll, manager.PollOptions{Period: opts.Period}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Describe sends all 89 families.
func (c *RocketMQCollector) Describe(ch chan<- *prometheus.Desc) { c.declared.describe(ch) }

// Collect sends every series that has a value.
func (c *RocketMQCollector) Collect(ch chan<- prometheus.Metric) {
	c.families().collect(c.m, nil, ch)
}

func (c *RocketMQCollector) families() (all families) {
	e := newEmitter(c.declared)
	if c.kit != nil {
		runtime := c.kit.Runtime()
		c.identify(e, runtime.Boot)
		e.brokerStats(c.m)
		e.runtimeStats(&runtime)
	}
	statuses := map[statusKey]storestats.ConsumeStatus{}
	if batch := c.hostBatch(); batch != nil {
		all = append(all, batch.families...)
		maps.Copy(statuses, batch.statuses)
	}
	if c.opts.Client != nil {
		for tg, status := range c.opts.Client.Statuses() {
			statuses[statusKey{c.opts.ClientAddr, c.opts.ClientID, tg}] = status
		}
	}
	e.clientStats(statuses)
	return append(all, e.families()...)
}

// hostBatch returns the last call of Host, or nil if its values have expired.
func (c *RocketMQCollector) hostBatch() *hostBatch {
	if batch := c.host.Load(); batch != nil && c.m.Now().Before(batch.expires) {
		return batch
	}
	return nil
}

func (c *RocketMQCollector) poll(ctx context.Context, _ *manager.Batch) error {
	life := max(time.Minute, 3*c.opts.Period)
	batch := &hostBatch{expires: c.m.Now().Add(life)}
	ctx, cancel := context.WithTimeout(ctx, life)
	defer cancel()
	values, err := c.opts.Host(ctx)
	if err != nil {
		return err
	}
	e := newEmitter(c.declared)
	c.identify(e, c.kit.Runtime().Boot)
	e.hostValues(&values)
	batch.families, batch.statuses = e.families(), reportedStatuses(values.Groups)
	e5 := c.newEmitter5()
	e5.hostValues(&values)
	batch.families5 = e5.families()
	c.host.Store(batch)
	return nil
}

// identify gives e the labels that say which broker this is.
func (c *RocketMQCollector) identify(e *emitter, boot time.Time) {
	e.cluster = labelValue(c.kit.Broker.Cluster())
	e.broker, e.addr = labelValue(c.opts.Broker), labelValue(c.opts.Addr)
	var version string
	if c.opts.Version != 0 {
		version = strconv.Itoa(c.opts.Version)
	}
	const brokerHost = "" // the exporter never fills it
	e.runtimeLabels = []string{
		e.cluster, e.addr, brokerHost, labelValue(c.opts.VersionDesc), strconv.FormatInt(boot.UnixMilli(), 10), version,
	}
}
