package storestats_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsset"
	"github.com/statroll/statroll/storestats"
)

func TestAConflictIsAnError(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	for _, opts := range []storestats.Options{{MaxKeys: 5}, {NoQueueDetail: true}, {LagExpiry: -1}} {
		kit, err := storestats.New(r.m, opts)
		require.ErrorContains(t, err, "is declared as a", "%+v", opts)
		assert.Nil(t, kit)
	}

	m := newEngine(t, noon, "").m
	m.Gauge("STORE_GET_MISS", statsset.Options{})
	_, err := storestats.New(m, storestats.Options{})
	require.ErrorContains(t, err, `storestats: statroll: "STORE_GET_MISS" is declared as a gauge`)
}

func TestAClustersOwnTopicsAreSystemTopics(t *testing.T) {
	for cluster, name := range map[string]string{"east": "east", "": "DefaultCluster"} {
		r := start(t, noon, storestats.Options{Cluster: cluster})
		for i, topic := range []string{name, name + "_REPLY_TOPIC", "west_REPLY_TOPIC", name + "ern"} {
			r.put(topic, 1<<i)
			r.get(topic, 1<<i)
		}
		puts, gets := r.Daily.Marks()
		assert.EqualValues(t, 4+8, puts.TodayNow)
		assert.EqualValues(t, 4+8, gets.TodayNow)
	}
}

func TestABusyTopicGetsAHotPlace(t *testing.T) {
	for hotKeys, named := range map[int]bool{-1: false, 0: true, 4: true} {
		r := start(t, noon, storestats.Options{MaxKeys: 2, HotKeys: hotKeys})
		r.put("first", 1)
		r.put("second", 1)
		for range 4 {
			for range 2000 {
				r.put("noisy", 1)
			}
			r.run(tick)
		}
		r.close()
		assert.Equal(t, named, len(r.log.lines("[QUEUE_PUT_NUMS] [noisy@0]")) > 0)
		assert.EqualValues(t, 8002, r.log.sum(t, "SUM:", "[QUEUE_PUT_NUMS]", "One Minute"))
	}
}
