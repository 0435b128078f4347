package storestats_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/storestats"
)

// Three kits get the same requests: one that caches nothing, one as it comes, and
// one through handles that are all made at the start.
func TestHandlesWriteWhatCallsByNameWrite(t *testing.T) {
	topics := []string{"a", "b", "c", "", "a@0", "rmq_sys_x", strings.Repeat("t", 400), strings.Repeat("t", 2000)}
	type place struct {
		storestats.TopicGroup
		queue int
	}
	var places []place
	for i := range 4 * len(topics) {
		places = append(places, place{storestats.TopicGroup{Topic: topics[i/4], Group: []string{"", "g"}[i%2]}, i / 2 % 2 * 100})
	}
	for seed, opts := range []storestats.Options{{}, {MaxKeys: 3}, {MaxKeys: 9, IdleAfter: time.Minute, LagExpiry: time.Minute}, {NoQueueDetail: true}} {
		byName, cached, held := start(t, noon, opts), start(t, noon, opts), start(t, noon, opts)
		byName.Broker.DisableCache()
		puts, gets := map[place]*storestats.TopicQueue{}, map[place]*storestats.GroupQueue{}
		for _, p := range places {
			puts[p], gets[p] = held.TopicQueue(p.Topic, p.queue), held.GroupQueue(p.TopicGroup, p.queue)
		}
		each := func(do func(*rig)) { do(byName); do(cached); do(held) }
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		for step := range statstest.Size(400, 80) {
			p, n, took := places[rng.IntN(len(places))], rng.IntN(3), time.Duration(rng.IntN(3000)-100)*time.Microsecond
			switch lot := rng.IntN(20); {
			case lot == 0:
				each(func(r *rig) { r.run(40 * time.Second) })
			case lot == 1:
				each(func(r *rig) { r.Broker.DeleteTopic(p.Topic) })
			case lot == 2:
				each(func(r *rig) { r.Broker.RetireTopic(p.Topic) })
			case lot == 3:
				each(func(r *rig) { r.Broker.RetireGroup(p.Group) })
			case lot < 12:
				put := storestats.Put{Topic: p.Topic, Queue: p.queue, Messages: n, Bytes: 7 * n, Latency: took}
				byName.Put(put)
				cached.Put(put)
				puts[p].Put(n, 7*n, took)
			default:
				get := storestats.Get{
					Topic: p.Topic, Group: p.Group, Queue: p.queue, Messages: n, Bytes: 7 * n, Latency: took,
					HasLag: lot%2 == 0, LagBytes: int64(step + 1), LagAge: time.Second + took,
				}
				byName.Get(get)
				cached.Get(get)
				if gets[p].Get(n, 7*n, took); get.HasLag {
					gets[p].SetLag(get.LagBytes, get.LagAge)
				}
			}
			if step%10 == 0 {
				want := byName.figures()
				require.Equal(t, want, cached.figures(), "%+v, step %d", opts, step)
				require.Equal(t, want, held.figures(), "%+v, step %d", opts, step)
			}
		}
		each((*rig).close)
		require.NotEmpty(t, byName.log.lines("] Stats "))
		assert.Equal(t, byName.log.lines("] Stats "), cached.log.lines("] Stats "))
		assert.Equal(t, byName.log.lines("] Stats "), held.log.lines("] Stats "))
	}
}

func TestRacingFirstWritesAllCount(t *testing.T) {
	r := start(t, noon, storestats.Options{MaxKeys: 10, HotKeys: -1})
	const writers, queues = 4, 200
	var handles [queues]*storestats.TopicQueue
	for i := range handles {
		handles[i] = r.TopicQueue(fmt.Sprint(i), 0)
	}
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for i, h := range handles {
				h.Put(1, 1, 0)
				r.put(fmt.Sprint(i), 1)
			}
		})
	}
	wg.Wait()
	set, _ := r.m.Lookup("QUEUE_PUT_NUMS")
	assert.EqualValues(t, 2*writers*queues, set.Total(statsitem.SinceStart).Sum())
	assert.Equal(t, 10, set.Len())
}
