package statsotel

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statsset"
)

func request(client int, result string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String("client", fmt.Sprint("c", client)), attribute.String("result", result))
}

// backend adds up what it is sent, by result: a level's latest points, and of any other
// metric the last point of each series, which is its attributes and its start.
type backend struct {
	t      *testing.T
	latest map[string]map[backendSeries]int64
	named  int // the most keys that a metric of one export has named
}

type backendSeries struct {
	key, result string
	start       time.Time
}

func (b *backend) receive(got sent) {
	if b.latest == nil {
		b.latest = map[string]map[backendSeries]int64{}
	}
	for name, metrics := range got {
		named := map[string]bool{}
		for i, m := range metrics {
			var sum metricdata.Sum[int64]
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				sum = data
			case metricdata.Histogram[int64]:
				sum.IsMonotonic = true
				for _, p := range data.DataPoints {
					sum.DataPoints = append(sum.DataPoints, metricdata.DataPoint[int64]{Attributes: p.Attributes, StartTime: p.StartTime, Value: int64(p.Count)})
				}
			}
			if b.latest[name] == nil || i == 0 && !sum.IsMonotonic && sum.Temporality == metricdata.CumulativeTemporality {
				b.latest[name] = map[backendSeries]int64{}
			}
			for _, p := range sum.DataPoints {
				result, _ := p.Attributes.Value("result")
				s := backendSeries{keyOf(p.Attributes), result.AsString(), p.StartTime}
				if sum.IsMonotonic {
					require.GreaterOrEqual(b.t, p.Value, b.latest[name][s], "%s %s", name, s.key)
				}
				client, _ := p.Attributes.Value("client")
				require.Equal(b.t, client.AsString() == statsset.OverflowKey, p.Attributes.HasValue(overflowAttribute) && s.key != overflowKey, s.key)
				if b.latest[name][s] = p.Value; !p.Attributes.HasValue(overflowAttribute) {
					named[s.key] = true
				}
			}
		}
		b.named = max(b.named, len(named))
	}
}

func (b *backend) byResult(name string) map[string]int64 {
	sums := map[string]int64{}
	for s, v := range b.latest[name] {
		if v != 0 {
			sums[s.result] += v
		}
	}
	return sums
}

// Clients are new each time, but for a few busy ones that change as the flood goes on.
func TestCountsByResultAreExactThroughAFlood(t *testing.T) {
	for _, c := range []struct {
		delta        bool
		top, clients int
	}{{false, 0, 1_000_000}, {true, 0, 20_000}, {false, 10, 20_000}, {true, 10, 20_000}} {
		if testing.Short() {
			c.clients = 20_000
		}
		c.clients = statstest.Size(c.clients, 4000)
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			r, b, rng := newRig(t, InstrumentOptions{MaxKeys: 1000}), backend{t: t}, rand.New(rand.NewPCG(1, 1))
			e := r.exportTo(&exporter{delta: c.delta}, ExportOptions{Top: c.top, Deny: []string{"^STATROLL_"}})
			counter, level, sizes := must(r.meter.Int64Counter("counter")), must(r.meter.Int64UpDownCounter("level")), must(r.meter.Int64Histogram("sizes"))
			want := map[string]int64{}
			const periods = 20
			for i := range c.clients {
				client, result := i, "ok"
				if roll := rng.IntN(1000); roll < 400 {
					result = "error"
				} else if roll == 400 && i > c.clients/2 {
					result = "timeout"
				}
				if i%4 == 0 {
					client = -1 - 5*(i/(c.clients/5)) - rng.IntN(5)
				}
				attrs := request(client, result)
				counter.Add(ctx, 1, attrs)
				level.Add(ctx, 1, attrs)
				sizes.Record(ctx, 1, attrs)
				if want[result]++; (i+1)%(c.clients/periods) == 0 {
					r.next()
					b.receive(e.take())
				}
			}
			require.NoError(t, r.Close(ctx))
			b.receive(e.take())
			for _, name := range []string{"counter", "level", "sizes"} {
				assert.Equal(t, want, b.byResult(name), name)
			}
			if c.top > 0 {
				assert.LessOrEqual(t, b.named, 2*c.top)
				assert.GreaterOrEqual(t, b.named, c.top)
			}
		})
	}
}

// On the real clock, a slow machine would make this callback miss its round.
func TestObservedSumsByResultAreExactPastTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			delta bool
			top   int
		}{{false, 0}, {true, 0}, {false, 3}, {true, 3}} {
			r, b := newRig(t, InstrumentOptions{MaxKeys: 50}), backend{t: t}
			e := r.exportTo(&exporter{delta: c.delta}, ExportOptions{Top: c.top, Deny: []string{"^STATROLL_"}})
			total, level := must(r.meter.Int64ObservableCounter("total")), must(r.meter.Int64ObservableUpDownCounter("level"))
			round, gained, levels := 0, map[string]int64{}, map[string]int64{}
			// Each round, 100 clients go and 100 come. A client's total starts at 0, and gains 1 a round.
			must(r.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
				clear(levels)
				for client := 100 * round; client < 100*round+3000; client++ {
					result, age := []string{"ok", "ok", "error"}[client%3], int64(min(round, round+29-client/100))
					o.ObserveInt64(total, age, request(client, result))
					o.ObserveInt64(level, int64(client%7+round), request(client, result))
					gained[result] += min(age, 1)
					levels[result] += int64(client%7 + round)
				}
				round++
				return nil
			}, total, level))
			for range 4 {
				r.next()
				b.receive(e.take())
			}
			require.NoError(t, r.Close(ctx))
			b.receive(e.take())
			assert.Equal(t, gained, b.byResult("total"), c)
			if !c.delta { // as in the SDK, a key that is no longer observed has no last delta
				assert.Equal(t, levels, b.byResult("level"), c)
			}
			assert.LessOrEqual(t, b.named, 50)

			for name, want := range map[string]map[string]int64{"total": gained, "level": levels} {
				inEngine := map[string]int64{}
				for key, v := range r.rows(name) {
					if _, result, _ := strings.Cut(key, "result="); v != 0 {
						inEngine[result] += int64(v)
					}
				}
				assert.Equal(t, want, inEngine, "%s %+v", name, c)
			}
		}
	})
}

func TestAFoldedPointHasTheAttributesThatItKept(t *testing.T) {
	open, fixed := &statsset.Stat{Options: statsset.Options{OpenLabels: true}}, &statsset.Stat{Options: statsset.Options{Labels: []string{"client", "code"}}}
	folded, overflow := attribute.String("client", "(other)"), overflowAttribute.Bool(true)
	assert.Equal(t, attribute.NewSet(folded, attribute.Int("code", 500), overflow), attributesOf(open, "client=(other),code=500"))
	assert.Equal(t, attribute.NewSet(folded, attribute.String("code", "500"), overflow), attributesOf(fixed, "(other)@500"))
	assert.Equal(t, attribute.NewSet(overflow), attributesOf(fixed, "(other)"))
	assert.Equal(t, attribute.NewSet(attribute.String("client", `\x28other)`)), attributesOf(open, keyOf(attribute.NewSet(folded))))
}

// floodOptions returns ready options for more clients than a set of 1,000 has places for.
func floodOptions() (opts []metric.AddOption) {
	for i := range 20_000 {
		opts = append(opts, metric.WithAttributes(attribute.String("client", fmt.Sprintf("10.0.%d.%d", i/256, i%256)),
			attribute.Int("code", 200+300*(i%2)), attribute.String("tenant", "tenant1")))
	}
	return opts
}

func TestAFloodsWritesDoNotAllocate(t *testing.T) {
	r, opts := newRig(t, InstrumentOptions{MaxKeys: 1000}), floodOptions()
	c, u, i := must(r.meter.Int64Counter("c")), must(r.meter.Int64UpDownCounter("u")), 0
	write := func() {
		c.Add(ctx, 1, opts[i:i+1]...)
		u.Add(ctx, 1, opts[i:i+1]...)
		i++
	}
	for range 10_000 {
		write()
	}
	assert.Zero(t, testing.AllocsPerRun(5000, write))
}

func BenchmarkFloodWrite(b *testing.B) {
	r, opts := newRig(b, InstrumentOptions{MaxKeys: 1000}), floodOptions()
	c := must(r.meter.Int64Counter("c"))
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(opts) {
		c.Add(ctx, 1, opts[i:i+1]...)
	}
}

func TestAFloodGrowsNoCache(t *testing.T) {
	const flood = 5000
	for name, c := range map[string]struct {
		opts InstrumentOptions
		most int
	}{
		"capped":   {InstrumentOptions{MaxKeys: 10}, 10},
		"filtered": {InstrumentOptions{Filter: attribute.NewDenyKeysFilter("id")}, entriesPerKey + spareEntries},
	} {
		r := newRig(t, c.opts)
		counter, level := must(r.meter.Int64Counter("c")), must(r.meter.Int64UpDownCounter("u"))
		for i := range flood {
			counter.Add(ctx, 1, id(i))
			level.Add(ctx, 1, id(i))
			for _, cache := range r.provider.caches {
				require.LessOrEqual(t, int(cache.size.Load()), c.most, name)
			}
		}
		for _, stat := range []string{"c", "u"} {
			sum := 0.0
			for _, v := range r.rows(stat) {
				sum += v
			}
			assert.EqualValues(t, flood, sum, name)
		}
	}
}

func TestEvictedKeysLeaveTheCache(t *testing.T) {
	r := newRig(t, InstrumentOptions{IdleAfter: time.Minute})
	c := must(r.meter.Int64Counter("c"))
	c.Add(ctx, 1, id(1))
	require.EqualValues(t, 1, r.provider.caches[0].size.Load())
	r.Run(4 * time.Minute)
	assert.Zero(t, r.provider.caches[0].size.Load())
}

// Deleting a key closes its cell, to which the cache still leads. So does a quiet minute.
func TestTheCacheFollowsKeysThatSleepOrAreDeleted(t *testing.T) {
	const keys, each = 300, 70 // the index grows, and a distribution's buffer fills
	r := newRig(t, InstrumentOptions{})
	c, h := must(r.meter.Int64Counter("c")), must(r.meter.Int64Histogram("h"))
	write := func(want float64) {
		var writers sync.WaitGroup
		for range 2 {
			writers.Go(func() {
				for i := range keys * each / 2 {
					c.Add(ctx, 1, id(i%keys))
					h.Record(ctx, 1, id(i%keys))
				}
			})
		}
		writers.Wait()
		for _, stat := range []string{"c", "h"} {
			require.Equal(t, slices.Repeat([]float64{want}, keys), slices.Collect(maps.Values(r.rows(stat))), stat)
		}
	}
	write(each)
	r.Run(3 * time.Minute)
	write(2 * each)
	for _, cache := range r.provider.caches {
		for key := range r.rows(cache.table.Name()) {
			cache.table.Delete(key)
		}
	}
	write(each)

	c.Add(ctx, 1, id(0))
	h.Record(ctx, 1, id(0))
	hash := new(attribute.NewSet(attribute.Int("id", 0))).Equivalent()
	shortcut := func(c *cache) *bridge.Shortcut {
		i, found := c.index.Load().find(hash)
		require.True(t, found)
		return &c.index.Load().slots[i].shortcut
	}
	assert.True(t, shortcut(r.provider.caches[0]).TryAdd(1), "it leads to the new cell")
	assert.False(t, shortcut(r.provider.caches[1]).TryObserve(math.NaN()))
	assert.True(t, shortcut(r.provider.caches[1]).TryObserve(1))
}

func (c *cache) has(attrs ...attribute.KeyValue) bool {
	_, found := c.index.Load().find(new(attribute.NewSet(attrs...)).Equivalent())
	return found
}

func TestKeysInUseStayCachedAsTheCacheGrowsAndIsSwept(t *testing.T) {
	const keys = 100
	r := newRig(t, InstrumentOptions{})
	counter, c := must(r.meter.Int64Counter("c")), r.provider.caches[0]
	for i := range keys {
		counter.Add(ctx, 1, id(i))
	}
	require.True(t, c.table.Delete("id=0"))
	r.Run(time.Minute)
	for i := range keys {
		assert.Equal(t, i > 0, c.has(attribute.Int("id", i)), i)
	}
}

func TestAFullCacheMakesRoomForAttributesThatKeepComing(t *testing.T) {
	const room = entriesPerKey + spareEntries
	r := newRig(t, InstrumentOptions{Filter: attribute.NewDenyKeysFilter("id")})
	counter, c := must(r.meter.Int64Counter("c")), r.provider.caches[0]
	for i := range room {
		counter.Add(ctx, 1, id(i))
	}
	require.True(t, c.has(attribute.Int("id", 0)), "attributes are cached as they come, before the filter")
	counter.Add(ctx, 1, id(-1))
	require.False(t, c.has(attribute.Int("id", -1)), "one miss empties no cache")
	for range room {
		counter.Add(ctx, 1, id(-1))
	}
	assert.True(t, c.has(attribute.Int("id", -1)))
	assert.Equal(t, map[string]float64{"": 2*room + 1}, r.rows("c"))
}
