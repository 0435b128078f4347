package manager_test

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func byClient(maxKeys int) statsset.Options {
	return statsset.Options{Labels: []string{"client"}, MaxKeys: maxKeys}
}

// windowsOf returns what a key's minute, hour and day lines add up to.
func (b *buffer) windowsOf(t testing.TB, stat, key string) (sums [3]int64) {
	t.Helper()
	for i, window := range []string{"One Minute", "One Hour", "One Day"} {
		sums[i] = b.sum(t, " - ["+stat+"] ["+key+"] ", window)
	}
	return sums
}

func TestARetiredKeyKeepsItsNameWhileThereIsRoom(t *testing.T) {
	r := start(t, noon.Add(11*time.Hour+58*time.Minute))
	msgs, rt := r.Counter("MSGS", byClient(2)), r.Distribution("RT", byClient(-1))
	msgs.Add(7, "brief")
	rt.Observe(3, "brief")
	assert.True(t, msgs.Retire("brief"))
	assert.True(t, msgs.Retire("brief"), "the set still holds it")
	assert.True(t, rt.Retire("brief"))
	assert.False(t, msgs.Retire("unknown"))
	assert.False(t, msgs.Retire("brief", "extra"))
	assert.False(t, msgs.Retire(statsset.OverflowKey))
	msgs.Add(1, "other")

	r.run(2 * time.Minute)
	assert.Equal(t, [3]int64{7, 7, 7}, r.log.windowsOf(t, "MSGS", "brief"))
	assert.Equal(t, [3]int64{1, 1, 1}, r.log.windowsOf(t, "RT", "brief"))
	assert.Empty(t, r.log.lines(statsset.OverflowKey))
}

func TestAFullSetGivesUpARetiredKeyAtOnce(t *testing.T) {
	r := start(t, noon)
	msgs := r.Counter("MSGS", byClient(1))
	msgs.Add(1, "gone")
	r.run(time.Minute)
	msgs.Add(10, "gone")
	r.run(tickLength)
	msgs.Add(100, "gone")
	msgs.Add(1000, "new") // turned away
	msgs.Retire("gone")
	msgs.Add(10_000, "new")
	assert.False(t, msgs.Has("gone"))
	assert.Equal(t, 1, msgs.Len())

	r.close()
	assert.Equal(t, [3]int64{1, 0, 0}, r.log.windowsOf(t, "MSGS", "gone"))
	assert.Equal(t, [3]int64{1110, 1111, 1111}, r.log.windowsOf(t, "MSGS", statsset.OverflowKey))
	assert.Equal(t, [3]int64{10_000, 10_000, 10_000}, r.log.windowsOf(t, "MSGS", "new"))
}

func TestRetiredKeysWhoseMinuteWasPrintedGoFirst(t *testing.T) {
	forCountersAndDistributions(t, func(t *testing.T, kind statsset.Kind) {
		r := start(t, noon)
		var set *statsset.Table
		var write func(string)
		if kind == statsset.KindCounter {
			c := r.Counter("MSGS", byClient(6))
			set, write = &c.Table, func(key string) { c.Inc(key) }
		} else {
			d := r.Distribution("MSGS", byClient(6))
			set, write = &d.Table, func(key string) { d.Observe(1, key) }
		}
		held := func(keys ...string) (n int) {
			for _, key := range keys {
				if set.Has(key) {
					n++
				}
			}
			return n
		}
		write("long quiet")
		write("connected")
		r.run(3 * time.Minute)
		write("retired before its line")
		write("retired after its line")
		set.Retire("retired before its line")
		r.run(time.Minute)
		write("sampled")
		r.run(tickLength)
		write("just written")
		// The unprinted keys retire first, so their age cannot explain the order.
		for _, key := range []string{"sampled", "just written", "retired after its line", "long quiet"} {
			require.True(t, set.Retire(key))
		}

		for i, want := range [][2]int{{2, 2}, {1, 2}, {0, 2}, {0, 1}, {0, 0}} {
			write("new" + strconv.Itoa(i))
			require.True(t, set.Has("new"+strconv.Itoa(i)))
			require.Equal(t, want, [2]int{
				held("retired before its line", "retired after its line", "long quiet"), held("sampled", "just written"),
			}, "printed and unprinted keys after %d new ones", i+1)
		}
		write("one too many")
		assert.False(t, set.Has("one too many"))
		assert.True(t, set.Has("connected"))
		r.close()
		r.log.requireAddsUp(t, "MSGS", 12)
	})
}

func TestAWriteBringsARetiredKeyBack(t *testing.T) {
	for _, wait := range []time.Duration{0, tickLength, 3 * time.Minute} {
		for _, way := range []string{"labels", "handle"} {
			t.Run(way+" after "+wait.String(), func(t *testing.T) {
				r := start(t, noon)
				msgs, rt := r.Counter("MSGS", byClient(1)), r.Distribution("RT", byClient(1))
				write := func() { msgs.Add(5, "back"); rt.Observe(5, "back") }
				if way == "handle" {
					msg, took := msgs.Item("back"), rt.Item("back")
					write = func() { msg.Add(5); took.Observe(5) }
				}
				write()
				assert.Equal(t, 2, r.Retire("client", "back"))
				r.run(wait)
				write()
				msgs.Add(1, "new")
				rt.Observe(1, "new")

				assert.False(t, msgs.Has("new") || rt.Has("new"), "the key is in use again")
				assert.EqualValues(t, 10, read(t, &msgs.Table, statsitem.SinceStart, "back").Sum())
				r.close()
				assert.Equal(t, [3]int64{10, 10, 10}, r.log.windowsOf(t, "MSGS", "back"))
				assert.Equal(t, [3]int64{2, 2, 2}, r.log.windowsOf(t, "RT", "back"))
			})
		}
	}
}

func TestAHandleOutlivesItsRetiredKey(t *testing.T) {
	r := start(t, noon)
	msgs := r.Counter("MSGS", byClient(1))
	handle := msgs.Item("gone")
	handle.Add(1)
	msgs.Retire("gone")
	msgs.Add(10, "new")
	handle.Add(100) // the set is full
	msgs.Retire("new")
	handle.Add(1000)
	assert.EqualValues(t, 1000, handle.Read(statsitem.SinceStart).Sum())
	r.close()
	assert.Equal(t, [3]int64{1000, 1000, 1000}, r.log.windowsOf(t, "MSGS", "gone"))
	assert.Equal(t, [3]int64{111, 111, 111}, r.log.windowsOf(t, "MSGS", statsset.OverflowKey))
}

func TestARetiredKeysHotPlaceGoesToTheNextBusyKey(t *testing.T) {
	f := newFlooded(start(t, noon), statsset.KindCounter, 1)
	f.tick(100, 1, sender{"gone", 4000, 1})
	require.True(t, f.set.Retire("gone"))
	f.send(100, 1, sender{"next", 400, 1})
	assert.Equal(t, []string{"next"}, f.set.HotKeys())
	assert.Equal(t, 3, f.set.Len())
	f.closeAndAddUp()
}

func TestARetiredGaugeKeyIsDeleted(t *testing.T) {
	r := start(t, noon)
	inFlight := r.Gauge("IN_FLIGHT", byClient(0))
	for _, client := range []string{"a", "b", "c"} {
		inFlight.Add(3, client)
	}
	assert.True(t, inFlight.Retire("a"))
	assert.False(t, inFlight.Retire("a"))
	assert.Equal(t, 1, r.Retire("client", "b"))
	assert.Equal(t, map[string]float64{"c": 3}, levels(r.Manager, "IN_FLIGHT"))
	r.run(5 * time.Minute)
	assert.Len(t, r.log.lines("[IN_FLIGHT]"), 1)
}

func TestRetireFindsTheLabelInEverySet(t *testing.T) {
	for _, client := range []string{"c1", "", "a@b", "two words", `x,client="y"`, "200", statsset.OverflowKey} {
		t.Run(client, func(t *testing.T) {
			r := start(t, noon)
			declare := func(name string, labels ...string) *statsset.Counter {
				return r.Counter(name, statsset.Options{Labels: labels, OpenLabels: labels == nil, MaxKeys: 3})
			}
			keys := map[*statsset.Counter]func(client, topic string) []string{
				declare("FIRST", "client", "topic"): func(c, t string) []string { return []string{c, t} },
				declare("LAST", "topic", "client"):  func(c, t string) []string { return []string{t, c} },
				declare("OPEN"): func(c, t string) []string {
					return []string{statsset.Key(statsset.Label{Name: "topic", Value: t}, statsset.Label{Name: "client", Value: c})}
				},
			}
			alone, without := declare("ALONE", "client"), declare("WITHOUT", "topic")
			alone.Inc(client)
			without.Inc(client)
			require.Zero(t, r.Retire("client", "nobody"), "keys made after a first call must be found too")
			for set, key := range keys {
				set.Inc(key(client, "t1")...)
				set.Inc(key(client, "t2")...)
				set.Inc(key(client+"0", client)...)
			}

			assert.Equal(t, 7, r.Retire("client", client))
			assert.Zero(t, r.Retire("no such label", client))
			for set, key := range keys {
				for i := range 3 {
					set.Inc(key("new", strconv.Itoa(i))...)
				}
				assert.False(t, set.Has(key(client, "t1")...) || set.Has(key(client, "t2")...), set.Name())
				assert.True(t, set.Has(key(client+"0", client)...), set.Name())
			}
			assert.Equal(t, 1, r.Retire("client", client), "only the key of ALONE is left")
		})
	}
}

func TestARestartKeepsTheRetiredKeys(t *testing.T) {
	opts, log := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, new(buffer)
	at := noon.Add(11*time.Hour + 58*time.Minute)
	r := newRig(t, at, opts, log)
	msgs := r.Counter("MSGS", byClient(3))
	r.Start()
	msgs.Add(1, "connected")
	msgs.Add(10, "back")
	msgs.Add(100, "gone")
	msgs.Retire("back")
	msgs.Retire("gone")
	r.close()

	// A run that does not declare the set must pass the keys on as they are.
	r = newRig(t, at.Add(time.Second), opts, log)
	r.Start()
	r.close()

	r = newRig(t, at.Add(2*time.Second), opts, log)
	msgs = r.Counter("MSGS", byClient(3))
	r.Start()
	assert.EqualValues(t, 100, read(t, &msgs.Table, statsitem.ThisHour, "gone").Sum())
	msgs.Add(10, "back")
	msgs.Add(1000, "new")
	msgs.Add(10_000, "one too many")
	r.run(2 * time.Minute)
	for key, want := range map[string][3]int64{
		"connected": {1, 1, 1}, "back": {20, 20, 20}, "gone": {100, 0, 0}, "new": {1000, 1000, 1000},
		statsset.OverflowKey: {10_000, 10_100, 10_100},
	} {
		assert.Equal(t, want, log.windowsOf(t, "MSGS", key), key)
	}
}

func TestRetiringWithoutATickStaysSmall(t *testing.T) {
	clients := statstest.Size(8000, 800)
	opts := statsset.Options{Labels: []string{"client", "topic"}, MaxKeys: 100}
	for name, visit := range map[string]func(m *manager.Manager, msgs *statsset.Counter, rt *statsset.Distribution, lag *statsset.Gauge, client string){
		"by key": func(_ *manager.Manager, msgs *statsset.Counter, rt *statsset.Distribution, lag *statsset.Gauge, client string) {
			msgs.Retire(client, "t")
			rt.Retire(client, "t")
			lag.Retire(client, "t")
		},
		"by label": func(m *manager.Manager, _ *statsset.Counter, _ *statsset.Distribution, _ *statsset.Gauge, client string) {
			m.Retire("client", client)
		},
	} {
		for names, distinct := range map[string]int{"new names": clients, "one name": 1} {
			t.Run(name+", "+names, func(t *testing.T) {
				r := start(t, noon)
				msgs, rt, lag := r.Counter("MSGS", opts), r.Distribution("RT", opts), r.Gauge("LAG", opts)
				before := heap()
				for i := range clients {
					client := strconv.Itoa(i % distinct)
					msgs.Inc(client, "t")
					rt.Observe(1, client, "t")
					lag.Add(1, client, "t")
					visit(r.Manager, msgs, rt, lag, client)
				}
				assert.Less(t, heap()-before, int64(2<<20), "keeping every key would take over 6 MB")
				r.close()
				r.log.requireAddsUp(t, "MSGS", int64(clients))
				r.log.requireAddsUp(t, "RT", int64(clients))
			})
		}
	}
}

// BenchmarkRetire is one client's disconnect and return, among 100,000 keys with two labels.
func BenchmarkRetire(b *testing.B) {
	const keys = 100_000
	for _, topics := range []int{1, 10} {
		b.Run("topics="+strconv.Itoa(topics), func(b *testing.B) {
			r := newRig(b, noon, manager.Options{}, nil)
			msgs := r.Counter("MSGS", statsset.Options{Labels: []string{"client", "topic"}})
			names := make([]string, keys/topics)
			for i := range names {
				names[i] = "name-" + strconv.Itoa(i)
			}
			connect := func(client string) {
				for _, topic := range names[:topics] {
					msgs.Inc(client, topic)
				}
			}
			for _, client := range names {
				connect(client)
			}
			r.Retire("client", "nobody") // builds the index
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				client := names[i%len(names)]
				if retired := r.Retire("client", client); retired != topics {
					b.Fatalf("retired %d keys", retired)
				}
				connect(client)
			}
		})
	}
}
