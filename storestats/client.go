package storestats

import (
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Client is RocketMQ's consumer stats, for the process that consumes.
type Client struct {
	m                                      *manager.Manager
	names                                  []string
	pullRT, pulled, consumeRT, ok, failing *statsset.Counter
}

// ConsumeStatus is how a group is doing on a topic, with RocketMQ's names in
// JSON. Rates are messages a second and times are means in milliseconds, over
// the trailing minute.
type ConsumeStatus struct {
	PullRT  float64 `json:"pullRT"`
	PullTPS float64 `json:"pullTPS"`
	// ConsumeRT is the trailing hour's if the minute had no call.
	ConsumeRT        float64 `json:"consumeRT"`
	ConsumeOKTPS     float64 `json:"consumeOKTPS"`
	ConsumeFailedTPS float64 `json:"consumeFailedTPS"`
	// ConsumeFailedMsgs covers the trailing hour, up to this instant.
	ConsumeFailedMsgs int64 `json:"consumeFailedMsgs"`
}

// NewClient declares the consumer stats in m.
func NewClient(m *manager.Manager, opts Options) *Client {
	c := &Client{m: m}
	declare := func(name, unit, help string) *statsset.Counter {
		c.names = append(c.names, name)
		return m.Counter(name, opts.keyed(unit, help, topicLabel, groupLabel))
	}
	c.pullRT = declare("PULL_RT", unitMillis, "Time that a consumer's pulls took.")
	c.pulled = declare("PULL_TPS", unitMessages, "Messages that a consumer pulled.")
	c.consumeRT = declare("CONSUME_RT", unitMillis, "Time that a consumer spent on handling messages.")
	c.ok = declare("CONSUME_OK_TPS", unitMessages, "Messages that a consumer handled.")
	c.failing = declare("CONSUME_FAILED_TPS", unitMessages, "Messages that a consumer failed to handle.")
	return c
}

// Pull records one pull in PULL_TPS and PULL_RT.
func (c *Client) Pull(tg TopicGroup, messages int, took time.Duration) {
	if c != nil {
		c.pulled.Add(int64(messages), tg.Topic, tg.Group)
		c.pullRT.AddDuration(took, tg.Topic, tg.Group)
	}
}

// Consume records one call of the message handler that succeeded, in
// CONSUME_OK_TPS and CONSUME_RT.
func (c *Client) Consume(tg TopicGroup, messages int, took time.Duration) {
	if c != nil {
		c.ok.Add(int64(messages), tg.Topic, tg.Group)
		c.consumeRT.AddDuration(took, tg.Topic, tg.Group)
	}
}

// Fail records one call of the message handler that failed, in
// CONSUME_FAILED_TPS and CONSUME_RT.
func (c *Client) Fail(tg TopicGroup, messages int, took time.Duration) {
	if c != nil {
		c.failing.Add(int64(messages), tg.Topic, tg.Group)
		c.consumeRT.AddDuration(took, tg.Topic, tg.Group)
	}
}

// Status returns a group's status, which is all zeros if it is unknown.
func (c *Client) Status(tg TopicGroup) ConsumeStatus {
	consumeRT := tg.read(c.consumeRT, statsitem.TrailingMinute)
	if consumeRT.Times() == 0 {
		consumeRT = tg.read(c.consumeRT, statsitem.TrailingHour)
	}
	return ConsumeStatus{
		PullRT:            tg.read(c.pullRT, statsitem.TrailingMinute).Avg(),
		PullTPS:           tg.read(c.pulled, statsitem.TrailingMinute).TPS(),
		ConsumeRT:         consumeRT.Avg(),
		ConsumeOKTPS:      tg.read(c.ok, statsitem.TrailingMinute).TPS(),
		ConsumeFailedTPS:  tg.read(c.failing, statsitem.TrailingMinute).TPS(),
		ConsumeFailedMsgs: c.failures(tg),
	}
}

// failures reads again if a tick moves figures from one window to the other.
func (c *Client) failures(tg TopicGroup) int64 {
	for {
		hour := tg.read(c.failing, statsitem.TrailingHour).Sum()
		fresh := tg.read(c.failing, statsitem.SinceTick).Sum()
		if hour == tg.read(c.failing, statsitem.TrailingHour).Sum() {
			return hour + fresh
		}
	}
}

// Statuses returns the status of every key that any of the stats holds.
func (c *Client) Statuses() map[TopicGroup]ConsumeStatus {
	all := make(map[TopicGroup]ConsumeStatus)
	for _, stat := range c.m.Read(manager.Query{Stats: c.names, NoRows: true}).Stats {
		for key := range stat.Keys {
			labels, isKey := stat.Labels(key)
			if !isKey {
				continue
			}
			tg := TopicGroup{Topic: labels[0], Group: labels[1]}
			if _, done := all[tg]; !done {
				all[tg] = c.Status(tg)
			}
		}
	}
	return all
}

func (tg TopicGroup) read(set *statsset.Counter, w statsitem.Window) statsitem.Summary {
	s, _ := set.Read(w, tg.Topic, tg.Group)
	return s
}
