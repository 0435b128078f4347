package storestats_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/storestats"
)

func TestPitfallGetterReadsItsNeighboursTable(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.client.Pull(billing, 600, 7*ms)
	r.client.Consume(billing, 300, 20*ms)
	r.client.Fail(billing, 120, 40*ms)
	r.client.Pull(storestats.TopicGroup{Topic: "billing", Group: "orders"}, 1, time.Second)
	r.run(time.Minute)

	status := r.client.Status(billing)
	assert.Equal(t, storestats.ConsumeStatus{
		PullRT: 7, PullTPS: 10, ConsumeRT: 30, ConsumeOKTPS: 5, ConsumeFailedTPS: 2, ConsumeFailedMsgs: 120,
	}, status)
	text, err := json.Marshal(status)
	require.NoError(t, err)
	assert.JSONEq(t, `{"pullRT":7,"pullTPS":10,"consumeRT":30,"consumeOKTPS":5,"consumeFailedTPS":2,"consumeFailedMsgs":120}`, string(text))
}

func TestQuietClientKeepsTheHoursFigures(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.client.Pull(billing, 1, 7*ms)
	r.client.Fail(billing, 1, 800*ms)
	r.run(12 * time.Minute)
	assert.Equal(t, storestats.ConsumeStatus{ConsumeRT: 800, ConsumeFailedMsgs: 1}, r.client.Status(billing))
	r.run(time.Hour)
	assert.Zero(t, r.client.Status(billing))
}

func TestStatusesCoverEveryKey(t *testing.T) {
	r := start(t, noon, storestats.Options{MaxKeys: 2})
	pulls, fails := storestats.TopicGroup{Topic: "a@b c", Group: "\xff"}, storestats.TopicGroup{Topic: "orders", Group: "fails"}
	r.client.Pull(pulls, 60, 0)
	r.client.Pull(billing, 120, 0)
	r.client.Pull(storestats.TopicGroup{Topic: "over", Group: "the cap"}, 1, 0)
	r.client.Consume(billing, 120, 0)
	r.run(time.Minute)
	r.client.Fail(fails, 3, 0)
	assert.Equal(t, map[storestats.TopicGroup]storestats.ConsumeStatus{
		pulls: {PullTPS: 1}, billing: {PullTPS: 2, ConsumeOKTPS: 2}, fails: {ConsumeFailedMsgs: 3},
	}, r.client.Statuses())
}
