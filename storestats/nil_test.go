package storestats_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

// writeAll makes every kind of write.
func writeAll(kit *storestats.Kit, b *storestats.Broker, c *storestats.Client, bills *storestats.Billing) {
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
	b.RetireTopic("other")
	b.RetireGroup("other")
	b.DeleteTopic("other")
	b.DeleteGroup("other")
	c.Pull(billing, 1, ms)
	c.Consume(billing, 1, ms)
	c.Fail(billing, 1, ms)
	bills.Add(storestats.BillSends, storestats.Account{}, 1)
}

func TestNilKitsIgnoreWrites(t *testing.T) {
	assert.NotPanics(t, func() { writeAll(nil, nil, nil, nil) })
	assert.NoError(t, (*storestats.Kit)(nil).OpenLogs(t.TempDir(), statslog.Options{}))
}

func TestKitsOnANilManagerKeepNothing(t *testing.T) {
	var opts storestats.Options
	kit, err := storestats.New(nil, opts)
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "logs")
	require.NoError(t, kit.OpenLogs(dir, statslog.Options{}))
	assert.NoDirExists(t, dir)
	client := storestats.NewClient(nil, opts)
	writeAll(kit, kit.Broker, client, storestats.NewBilling(nil, opts))

	assert.Equal(t, "0", kit.Runtime().Map(nil)["putMessageTimesTotal"])
	_, found := kit.Broker.View("TOPIC_PUT_NUMS", "orders")
	assert.False(t, found)
	assert.Zero(t, client.Status(billing))
	assert.Empty(t, client.Statuses())
	assert.Zero(t, testing.AllocsPerRun(10, func() { kit.Put(storestats.Put{Topic: "new", Messages: 1}) }))
}
