package storestats_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/storestats"
)

// writeAll makes every kind of write.
func writeAll(kit *storestats.Kit, b *storestats.Broker, s *storestats.Store, c *storestats.Client, bills *storestats.Billing) {
	put, get := storestats.Put{Topic: "orders", Messages: 1}, storestats.Get{Topic: "orders", Messages: 1, HasLag: true}
	kit.Put(put)
	kit.Put(storestats.Put{Failed: true})
	kit.Get(get)
	kit.TopicQueue("orders", 0).Put(1, 1, ms)
	kit.GroupQueue(billing, 0).Get(1, 1, ms)
	kit.GroupQueue(billing, 0).SetLag(1, ms)
	b.Put(put)
	b.Get(get)
	b.SetLag(storestats.Lag{})
	b.SendBack(billing)
	b.DeadLetter(billing, "")
	b.Ack(billing, 1)
	b.Checkpoint(billing, 1)
	b.RegisterConsumer(ms)
	b.RegisterProducer(ms)
	b.Channel(storestats.ChannelIdle)
	b.DeleteTopic("other")
	b.DeleteGroup("other")
	s.AddPuts(1, 1)
	s.AddFailures(1)
	s.AddFound(1)
	s.AddMisses(1)
	s.AddTransferred(1)
	s.ObservePut(ms)
	s.ObserveGet(ms)
	c.Pull(billing, 1, ms)
	c.Consume(billing, 1, ms)
	c.Fail(billing, 1, ms)
	bills.Add(storestats.BillSends, storestats.Account{}, 1)
}

func TestNilKitsIgnoreWrites(t *testing.T) {
	assert.NotPanics(t, func() { writeAll(nil, nil, nil, nil, nil) })
}
