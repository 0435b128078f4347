package manager_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The search for busy keys draws random numbers of its own. A key needs four writes on
// average to be noticed, and each test here leaves it more than a hundred to spare.

const tickLength = 10 * time.Second

const largeFlood = "one goroutine's large flood shows the race detector nothing that a small one does not"

// flooded is a full counter or distribution set, among names that never repeat.
type flooded struct {
	*rig
	set   *statsset.Table
	write func(amount int64, key string)
	names int
	// What has been written, as the lines add it up: a counter's sum, a distribution's count.
	written int64
}

// sender is a key, and what it writes in each tick.
type sender struct {
	key    string
	writes int
	amount int64
}

func senders(prefix string, n, writes int, amount int64) (list []sender) {
	for i := range n {
		list = append(list, sender{prefix + strconv.Itoa(i), writes, amount})
	}
	return list
}

func keysOfSenders(list []sender) (keys []string) {
	for _, s := range list {
		keys = append(keys, s.key)
	}
	return keys
}

// newFlooded declares MSGS with room for two keys, and takes that room.
func newFlooded(r *rig, kind statsset.Kind, hotKeys int) *flooded {
	f, opts := &flooded{rig: r}, statsset.Options{Labels: []string{"topic"}, MaxKeys: 2, HotKeys: hotKeys}
	if kind == statsset.KindCounter {
		c := r.Counter("MSGS", opts)
		f.set, f.write = &c.Table, func(amount int64, key string) { c.Add(amount, key); f.written += amount }
	} else {
		d := r.Distribution("MSGS", opts)
		f.set, f.write = &d.Table, func(amount int64, key string) { d.Observe(float64(amount), key); f.written++ }
	}
	f.write(1, "first")
	f.write(1, "second")
	return f
}

// send writes amount to each of n new names, with the senders' writes spread evenly among them.
func (f *flooded) send(n int, amount int64, list ...sender) {
	steps, sent := n, make([]int, len(list))
	for _, s := range list {
		steps = max(steps, s.writes)
	}
	for step := range steps {
		for i, s := range list {
			if int64(sent[i])*int64(steps) <= int64(step)*int64(s.writes) && sent[i] < s.writes {
				sent[i]++
				f.write(s.amount, s.key)
			}
		}
		if step < n {
			f.names++
			f.write(amount, "device-"+strconv.Itoa(f.names))
		}
	}
}

// tick is send, and then a tick.
func (f *flooded) tick(n int, amount int64, list ...sender) {
	f.send(n, amount, list...)
	f.run(tickLength)
}

// takePlaces gives each key a place in a short burst, and has them go on as senders
// until that burst is more than two minutes ago.
func (f *flooded) takePlaces(amount int64, list []sender) {
	for _, s := range list {
		f.send(0, 0, sender{s.key, 400, amount})
	}
	for range 18 {
		f.tick(100, amount, list...)
	}
	require.ElementsMatch(f.t, keysOfSenders(list), f.set.HotKeys())
}

func (f *flooded) closeAndAddUp() {
	f.t.Helper()
	f.close()
	f.log.requireAddsUp(f.t, "MSGS", f.written)
}

func forCountersAndDistributions(t *testing.T, test func(*testing.T, statsset.Kind)) {
	for _, kind := range []statsset.Kind{statsset.KindCounter, statsset.KindDistribution} {
		t.Run(kind.String(), func(t *testing.T) { test(t, kind) })
	}
}

func TestABusyKeyGetsAPlaceWithinTwoTicks(t *testing.T) {
	for _, c := range []struct {
		name   string
		kind   statsset.Kind
		flood  int
		amount int64
		busy   sender
	}{
		{"0.1% of a counter's writes and next to none of the sum", statsset.KindCounter, 199_000, 5000, sender{"busy", 200, 1}},
		{"0.1% of a distribution's writes", statsset.KindDistribution, 199_000, 7, sender{"busy", 200, 7}},
		{"every 512th write", statsset.KindCounter, 511 * 200, 1, sender{"busy", 200, 1}},
		{"0.2% of the writes, with amounts too large for a cell's word", statsset.KindCounter, 99_800, 1 << 31, sender{"busy", 200, 1 << 31}},
		{"1% of the sum in three writes", statsset.KindCounter, 99_000, 100, sender{"busy", 3, 33_400}},
		{"1% of the sum in a few hundred writes of a small flood", statsset.KindCounter, 5000, 100, sender{"busy", 300, 17}},
		{"nearly all of the sum in a few writes", statsset.KindCounter, 2000, 100, sender{"busy", 5, 1 << 30}},
		{"nearly all of the writes", statsset.KindCounter, 15, 1, sender{"busy", 350, 1}},
	} {
		for places, holders := range map[string][]sender{"free": nil, "taken": senders("slow", 4, 2, c.amount)} {
			t.Run(c.name+", places "+places, func(t *testing.T) {
				if statstest.Race && c.flood > 10_000 {
					t.Skip(largeFlood)
				}
				f := newFlooded(start(t, noon), c.kind, 4)
				f.takePlaces(c.amount, holders)
				f.tick(c.flood, c.amount, append(holders, c.busy)...)
				f.send(c.flood, c.amount, append(holders, c.busy)...)

				assert.True(t, f.set.Has("busy"))
				assert.Contains(t, f.set.HotKeys(), "busy")
				assert.Equal(t, 2+min(len(holders)+1, 4), f.set.Len(), "keys: %q", f.set.HotKeys())
				f.closeAndAddUp()
			})
		}
	}
}

// A fleet of devices is a flood too, and its names come again.
func TestBusyKeysGetPlacesAmongNamesThatRepeat(t *testing.T) {
	if statstest.Race {
		t.Skip(largeFlood)
	}
	f, rng := newFlooded(start(t, noon), statsset.KindCounter, 64), rand.New(rand.NewPCG(14, 2))
	devices := keysOfSenders(senders("device-", 10_000, 0, 0))
	send := func(rounds int, busy []sender) {
		for range rounds {
			f.send(0, 0, busy...)
			for range 1000 - len(busy) {
				f.write(1, devices[rng.IntN(len(devices))])
			}
		}
	}
	send(100, nil)
	f.run(tickLength)
	busy := senders("busy", 10, 1, 1) // 0.1% each
	send(300, busy)
	f.run(tickLength)
	send(300, busy)
	assert.Subset(t, f.set.HotKeys(), keysOfSenders(busy))
}

func TestAWaveReplacesSmallerKeys(t *testing.T) {
	f := newFlooded(start(t, noon), statsset.KindCounter, 2)
	for wave, writes := range []int{100, 400, 1600} {
		busy := senders(fmt.Sprint("wave", wave, "-"), 4, writes, 1)
		f.tick(1000, 1, busy...)
		f.tick(1000, 1, busy...)
		require.ElementsMatch(t, keysOfSenders(busy), f.set.HotKeys())
	}
	f.closeAndAddUp()
}

func TestASurgeOfAmountsDoesNotLockOutABusyKey(t *testing.T) {
	f := newFlooded(start(t, noon), statsset.KindCounter, 64)
	f.tick(20_000, 1)
	f.tick(20_000, 100_000)
	busy := sender{"busy", 2000, 100_000}
	f.tick(20_000, 100_000, busy)
	f.send(20_000, 100_000, busy)
	assert.True(t, f.set.Has("busy"))
}

func TestAClearLeadInTheSumOfASmallFloodWinsAPlace(t *testing.T) {
	for places, holders := range map[string][]sender{"free": nil, "taken": senders("slow", 4, 1, 100)} {
		t.Run(places, func(t *testing.T) {
			f := newFlooded(start(t, noon), statsset.KindCounter, 4)
			f.takePlaces(100, holders)
			all := append(holders, sender{"busy", 1, 12_500}) // 20% of the sum, 125 times any other key's
			f.tick(500, 100, all...)
			f.send(500, 100, all...)
			assert.True(t, f.set.Has("busy"))
		})
	}
}

func TestManyBusyKeysGetPlacesAtOnce(t *testing.T) {
	f, busy := newFlooded(start(t, noon), statsset.KindCounter, 256), senders("busy", 200, 300, 1)
	f.tick(3000, 1, busy...)
	f.send(3000, 1, busy...)
	assert.ElementsMatch(t, keysOfSenders(busy), f.set.HotKeys())
}

func TestNamesThatNeverRepeatWinNoPlace(t *testing.T) {
	for name, amounts := range map[string][]int64{
		"ones":              {1, 1, 1},
		"large amounts":     {1 << 20, 1 << 20, 1 << 20},
		"amounts that fall": {1 << 20, 1000, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlooded(start(t, noon), statsset.KindCounter, 64)
			for _, amount := range amounts {
				f.tick(20_000, amount)
			}
			assert.Empty(t, f.set.HotKeys())
			f.closeAndAddUp()
		})
	}
}

func TestAnAdmittedKeyIsExactFromThenOn(t *testing.T) {
	r := start(t, noon)
	f := newFlooded(r, statsset.KindCounter, 1)
	msgs := r.Counter("MSGS", f.set.Options())
	early := msgs.Item("busy")
	require.False(t, msgs.Has("busy"), "a handle wins no place")
	var before int64
	for ; !msgs.Has("busy"); before++ {
		require.Less(t, before, int64(500), "writes through a handle must count towards a place")
		early.Add(1)
	}
	own := read(t, f.set, statsitem.SinceStart, "busy").Sum()
	require.LessOrEqual(t, own, int64(1), "only the write that won the place may be the key's")

	early.Add(10)
	msgs.Add(100, "busy")
	msgs.Item("busy").Add(1000)
	assert.Equal(t, own+1110, early.Read(statsitem.ThisMinute).Sum())
	r.run(time.Minute)
	r.close()
	for _, window := range []string{"One Minute", "One Hour", "One Day"} {
		assert.Equal(t, own+1110, r.log.sum(t, "[MSGS] [busy]", window), window)
		assert.Equal(t, before-own, r.log.sum(t, "[MSGS] [(other)]", window), window)
	}
}

func TestADistributionsHandleWinsAPlace(t *testing.T) {
	r := start(t, noon)
	rt := r.Distribution("MSGS", newFlooded(r, statsset.KindDistribution, 1).set.Options())
	early := rt.Item("busy")
	for range 400 {
		early.Observe(5)
	}
	before := read(t, &rt.Table, statsitem.SinceStart, "busy").Times()
	early.Observe(900)
	after := early.Read(statsitem.ThisMinute)
	assert.Equal(t, before+1, after.Times())
	assert.Equal(t, 900.0, after.Max())
	assert.EqualValues(t, 403, rt.Total(statsitem.ThisMinute).Times())
}

func TestTheSmallestKeyGivesItsPlaceToAClearlyLargerOne(t *testing.T) {
	forCountersAndDistributions(t, func(t *testing.T, kind statsset.Kind) {
		f := newFlooded(start(t, noon), kind, 1)
		holders := []sender{{"strong", 900, 1}, {"weak", 10, 1}, {"middling", 300, 1}}
		f.takePlaces(1, holders)
		require.False(t, f.set.Has("first") || f.set.Has("second"))
		f.tick(1000, 1, append(holders, sender{"newcomer", 700, 1})...)
		require.True(t, f.set.Has("weak"), "it has over 500 writes")
		f.tick(1000, 1, append(holders, sender{"newcomer", 2000, 1})...)
		assert.Equal(t, []string{"strong", "middling", "newcomer"}, f.set.HotKeys())
		assert.False(t, f.set.Has("weak"))
		f.closeAndAddUp()
	})
}

func TestEqualKeysDoNotTakeTurns(t *testing.T) {
	statstest.OneWriter(t)
	for _, c := range []struct {
		name   string
		writes int
		amount int64
		every  int // ticks
	}{
		{"busy", 400, 1, 1},
		{"slow", 20, 1, 1},
		{"large amounts", 20, 1 << 20, 1},
		{"in bursts", 400, 1, 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, rng := newFlooded(start(t, noon), statsset.KindCounter, 4), rand.New(rand.NewPCG(14, 1))
			var winners []string
			for tick := range 60 {
				var due []sender
				for i, s := range senders("equal", 10, c.writes, c.amount) {
					if s.writes += rng.IntN(c.writes/5) - c.writes/10; (tick+i)%c.every == 0 {
						due = append(due, s)
					}
				}
				f.tick(500, 1, due...)
				if winners != nil {
					require.ElementsMatch(t, winners, f.set.HotKeys(), "tick %d", tick)
				} else if hot := f.set.HotKeys(); len(hot) == 6 { // the two keys that filled the set are far smaller
					winners = hot
				}
			}
			require.Len(t, winners, 6)
			f.closeAndAddUp()
		})
	}
}

func TestHotKeysDefaults(t *testing.T) {
	statstest.OneWriter(t)
	for _, c := range []struct{ maxKeys, hotKeys, places int }{
		{0, 0, 256},
		{0, 3, 3},
		{0, -1, 0},
		{1000, 0, 256},
		{5, 0, 5},
		{5, 3, 3},
		{5, -1, 0},
	} {
		t.Run(fmt.Sprintf("MaxKeys %d, HotKeys %d", c.maxKeys, c.hotKeys), func(t *testing.T) {
			r := newRig(t, noon, manager.Options{}, nil)
			opts := statsset.Options{Labels: []string{"topic"}, MaxKeys: c.maxKeys, HotKeys: c.hotKeys}
			assert.Equal(t, c.places, max(r.Counter("MSGS", opts).Options().HotKeys, 0))
			rt := r.Distribution("RT", opts)
			for i := range rt.Options().MaxKeys {
				rt.Observe(1, strconv.Itoa(i))
			}
			for _, key := range keysOfSenders(senders("busy", c.places+4, 0, 0)) {
				for range 300 {
					rt.Observe(1, key)
				}
			}
			assert.Equal(t, rt.Options().MaxKeys+c.places, rt.Len())
			assert.GreaterOrEqual(t, len(rt.HotKeys()), c.places)
			assert.Equal(t, c.places == 0, len(rt.HotKeys()) == 0)
		})
	}
}

func TestDeclarationsThatLeaveOutHotKeysAgree(t *testing.T) {
	for _, c := range []struct {
		first, second statsset.Options
		places        int
	}{
		{statsset.Options{}, statsset.Options{MaxKeys: 100_000}, 256},
		{statsset.Options{MaxKeys: 100_000}, statsset.Options{}, 256},
		{statsset.Options{MaxKeys: 5, HotKeys: 3}, statsset.Options{MaxKeys: 5}, 3},
		{statsset.Options{MaxKeys: 5}, statsset.Options{MaxKeys: 5, HotKeys: 3}, 5},
		{statsset.Options{HotKeys: -1}, statsset.Options{}, 0},
		{statsset.Options{HotKeys: -1}, statsset.Options{HotKeys: -2}, 0},
		{statsset.Options{}, statsset.Options{HotKeys: 256}, 256},
	} {
		r := newRig(t, noon, manager.Options{}, nil)
		first := r.Counter("MSGS", c.first)
		for _, again := range []statsset.Options{c.second, c.first, first.Options()} {
			assert.NotPanics(t, func() { assert.Same(t, first, r.Counter("MSGS", again)) }, "%+v, then %+v", c.first, again)
		}
		assert.Equal(t, c.places, max(first.Options().HotKeys, 0), "%+v", c.first)
	}
	r := newRig(t, noon, manager.Options{}, nil)
	r.Counter("MSGS", statsset.Options{HotKeys: 3})
	assert.Panics(t, func() { r.Counter("MSGS", statsset.Options{HotKeys: 4}) })
}

func TestAGaugeHasNoHotPlaces(t *testing.T) {
	r := start(t, noon)
	lag := r.Gauge("LAG", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1, HotKeys: 4})
	lag.Set(1, "first")
	for range 3 {
		for range 400 {
			lag.Set(1000, "busy")
			lag.Add(1000, "busy")
		}
		r.run(tickLength)
	}
	assert.Equal(t, 1, lag.Len())
	assert.Empty(t, lag.HotKeys())
}

func TestTheOverflowWarningNamesTheAdmittedKeys(t *testing.T) {
	f := newFlooded(start(t, noon), statsset.KindCounter, 4)
	f.tick(1000, 1) // the first warning comes before there is a key to name
	busy := []sender{{"noisy", 900, 1}, {"loud", 400, 1}}
	for range 30 {
		f.tick(1000, 1, busy...)
	}
	for range 2 {
		f.tick(1000, 1, append(busy, sender{"late", 400, 1})...)
	}
	f.close()
	named := f.warnings.lines("stat=MSGS", "noisy")
	require.Len(t, named, 2, "one for each change:\n%s", f.warnings)
	assert.Contains(t, named[0], "noisy loud")
	assert.Contains(t, named[1], "late")
	assert.NotContains(t, f.warnings.String(), "device-")
}

func TestBadWritesWinNoPlace(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"topic"}, MaxKeys: 1, HotKeys: 8}
	msgs, rt := r.Counter("MSGS", opts), r.Distribution("RT", opts)
	msgs.Inc("first")
	rt.Observe(1, "first")
	long, handle := strings.Repeat("x", 1025), msgs.Item("handle")
	for range 3 {
		for range 400 {
			msgs.Add(0, "zero")
			msgs.Add(-1000, "negative")
			msgs.AddN(0, 1000, "only times")
			msgs.AddFloat(-2, "negative float")
			msgs.AddFloat(math.NaN(), "not a number")
			msgs.AddDuration(-time.Second, "negative duration")
			handle.Add(0)
			handle.Add(-5)
			msgs.Add(1000, long)
			msgs.Add(1000)
			msgs.Add(1000, "two", "labels")
			rt.Observe(math.Inf(1), "infinite")
			rt.Observe(1, long)
			rt.Observe(1, "two", "labels")
		}
		r.run(tickLength)
	}
	assert.Equal(t, 1, msgs.Len(), "%q", msgs.HotKeys())
	assert.Equal(t, 1, rt.Len(), "%q", rt.HotKeys())
	r.close()
	r.log.requireAddsUp(t, "MSGS", 1+1200*(3000-1007))
	r.log.requireAddsUp(t, "RT", 1+1200*2)
}

func TestADistributionKeyFedEveryPowerOfTwoStaysSmall(t *testing.T) {
	statstest.OneWriter(t)
	const keys = 20
	r := newRig(t, noon, manager.Options{}, nil)
	r.Start()
	rt := r.Distribution("RT", byTopic)
	before := heap()
	for key := range keys {
		for exponent := -1000; exponent < 1000; exponent++ {
			rt.Observe(math.Ldexp(1, exponent), strconv.Itoa(key))
		}
	}
	r.run(time.Minute)
	assert.Less(t, (heap()-before)/keys, int64(100<<10))
	minute := read(t, &rt.Table, statsitem.LastMinute, "0")
	assert.EqualValues(t, 2000, minute.Times())
	assert.Equal(t, math.Ldexp(1, -1000), minute.Min())
	assert.Equal(t, math.Ldexp(1, 999), minute.Max())
}

func TestARestartKeepsTheHotKeys(t *testing.T) {
	forCountersAndDistributions(t, func(t *testing.T, kind statsset.Kind) {
		opts, log := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, new(buffer)
		restart := func(before *flooded, at time.Time, hotKeys int) *flooded {
			if before != nil {
				before.close()
			}
			f := newFlooded(newRig(t, at, opts, log), kind, hotKeys)
			if f.Start(); before != nil {
				f.written += before.written
			}
			return f
		}
		f := restart(nil, noon.Add(11*time.Hour+55*time.Minute), 2)
		f.tick(100, 1, senders("busy", 2, 400, 1)...)
		hour := read(t, f.set, statsitem.ThisHour, "busy0").Times()

		f = restart(f, f.Now().Add(5*time.Second), 2)
		assert.ElementsMatch(t, []string{"busy0", "busy1"}, f.set.HotKeys())
		assert.Equal(t, 4, f.set.Len())
		assert.Equal(t, hour, read(t, f.set, statsitem.ThisHour, "busy0").Times())
		for range 6 {
			f.tick(100, 1, senders("busy", 2, 400, 1)...)
		}
		assert.ElementsMatch(t, []string{"busy0", "busy1"}, f.set.HotKeys())

		f = restart(f, f.Now(), 1)
		assert.Equal(t, 3, f.set.Len(), "the new declaration has one place less")
		f.run(5 * time.Minute) // past midnight
		f.closeAndAddUp()
	})
}

// waveWriter is one goroutine's share of a flood, with its own count of what it wrote.
type waveWriter struct {
	rng        *rand.Rand
	m          *manager.Manager
	msgs       *statsset.Counter
	sizes      *statsset.Distribution
	handles    []func(int64) // kept for a whole run, so that they outlive their keys
	sum, times int64
	mostKeys   int
}

// write mixes the busy clients of a wave with names that never repeat, and disconnects a few.
func (w *waveWriter) write(wave int) {
	busy := func() string { return fmt.Sprint("wave", wave, "-", w.rng.IntN(4)) }
	client := busy()
	msg, size := w.msgs.Item(client, "t"), w.sizes.Item(client, "t")
	w.handles = append(w.handles, func(n int64) { msg.Add(n); size.Observe(float64(n)) })
	for range 500 {
		n, luck := 1+w.rng.Int64N(100), w.rng.IntN(10)
		w.sum, w.times = w.sum+n, w.times+1
		if luck == 0 {
			w.handles[w.rng.IntN(len(w.handles))](n)
			continue
		}
		if client = busy(); luck < 5 {
			client = fmt.Sprint("device", w.rng.Uint64())
		}
		w.msgs.Add(n, client, "t")
		w.sizes.Observe(float64(n), client, "t")
		if luck < 5 && w.rng.IntN(2) == 0 || w.rng.IntN(500) == 0 {
			w.m.Retire("client", client)
		}
		w.mostKeys = max(w.mostKeys, w.msgs.Len(), w.sizes.Len())
	}
}

// Writers race each other, the ticks and a reader, through restarts and over midnight.
func TestWavesOfBusyNewcomersAddUp(t *testing.T) {
	const maxKeys, hotKeys, runs, ticksPerRun, ticksPerWave = 20, 6, 4, 15, 5
	opts := statsset.Options{Labels: []string{"client", "topic"}, MaxKeys: maxKeys, HotKeys: hotKeys}
	for seed := range uint64(pick(1, 20)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			history, log := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, new(buffer)
			at, admitted := noon.Add(11*time.Hour+54*time.Minute), map[string]bool{}
			writers := make([]waveWriter, 4)
			for run := range runs {
				r := newRig(t, at, history, log)
				msgs, sizes := r.Counter("MSGS", opts), r.Distribution("SIZES", opts)
				r.Start()
				for i := range writers {
					w := &writers[i]
					w.rng, w.m, w.msgs, w.sizes, w.handles = rand.New(rand.NewPCG(seed, uint64(run<<8|i))), r.Manager, msgs, sizes, nil
				}
				for tick := range ticksPerRun {
					var wg sync.WaitGroup
					for i := range writers {
						wg.Go(func() { writers[i].write((run*ticksPerRun + tick) / ticksPerWave) })
					}
					wg.Go(func() {
						for _, stat := range r.Read(manager.Query{Stats: []string{"MSGS", "SIZES"}}).Stats {
							assert.LessOrEqual(t, len(stat.Rows), maxKeys+hotKeys+1, "with the overflow row")
						}
					})
					r.run(tickLength)
					wg.Wait()
					for _, key := range msgs.HotKeys() {
						admitted[key] = true
					}
				}
				if run == runs-1 {
					r.runBy(24*time.Hour, time.Hour) // or the last hour and day would stay in the history file
				}
				r.close()
				at = r.Now().Add(time.Duration(run) * 7 * time.Second)
			}
			var sum, times int64
			mostKeys := 0
			for _, w := range writers {
				sum, times, mostKeys = sum+w.sum, times+w.times, max(mostKeys, w.mostKeys)
			}
			log.requireAddsUp(t, "MSGS", sum)
			log.requireAddsUp(t, "SIZES", times)
			assert.Equal(t, maxKeys+hotKeys, mostKeys)
			assert.Greater(t, len(admitted), 2*hotKeys, "the places must have changed hands")
		})
	}
}
