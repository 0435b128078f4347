package manager_test

import (
	"path/filepath"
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

func byQueue(maxKeys int) statsset.Options {
	return statsset.Options{Labels: []string{"tenant", "queue"}, MaxKeys: maxKeys}
}

func TestASetFarFromItsCapKeepsIdleKeys(t *testing.T) {
	r := start(t, noon)
	errors, crowded := r.Counter("ERRORS", byTopic), r.Counter("CROWDED", byClient(10))
	errors.Inc("rare")
	errors.Item("by handle")
	errors.Add(0, "by zero")
	for i := range 6 {
		crowded.Inc(numbered("c", i))
	}
	for i := range int64(3) {
		r.runBy(30*time.Hour, 30*time.Minute)
		errors.Inc("rare")
		assert.Equal(t, i+2, read(t, &errors.Table, statsitem.SinceStart, "rare").Sum())
	}
	assert.Equal(t, 3, errors.Len())
	assert.Zero(t, crowded.Len(), "it had more than half its cap")
}

func TestABusyNewcomerIsNamedUnderAGivenCap(t *testing.T) {
	c := start(t, noon).Counter("MSGS", byClient(1000))
	for i := range 2000 {
		c.Inc(numbered("c", i))
	}
	for range 60_000 {
		c.Inc("newcomer")
	}
	assert.Greater(t, read(t, &c.Table, statsitem.ThisHour, "newcomer").Sum(), int64(59_800))
}

func TestAHotKeyKeepsItsNameUntilItsDayHasPrinted(t *testing.T) {
	for _, restart := range []bool{false, true} {
		opts, log := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, new(buffer)
		r := newRig(t, noon.Add(9*time.Hour), opts, log)
		r.Start()
		f := newFlooded(r, statsset.KindCounter, 64)
		f.tick(1000, 1, sender{"hot", 50_000, 1})
		own := read(t, f.set, statsitem.ThisDay, "hot").Sum()
		require.Greater(t, own, int64(49_000))
		if r.run(49 * time.Second); restart {
			r.close()
			r = newRig(t, r.Now().Add(time.Second), opts, log)
			f = newFlooded(r, statsset.KindCounter, 64)
			r.Start()
		}
		for range 20 {
			f.names += 1000
			f.send(100, 1)
			r.runBy(10*time.Minute, time.Minute)
		}
		assert.Equal(t, [3]int64{own, own, own}, log.windowsOf(t, "MSGS", "hot"))
	}
}

func TestAnIdleKeyDoesNotLoseItsNameToASmallerNewcomer(t *testing.T) {
	r := start(t, noon)
	bills := r.Counter("BILLS", byClient(10))
	bills.Add(5_000_000, "acme")
	bills.Add(3, "small")
	r.runBy(62*time.Minute, time.Minute)
	for i := range 5000 {
		if bills.Inc(numbered("c", i)); i%1000 == 0 {
			r.run(time.Minute)
		}
	}
	require.True(t, bills.Has("acme") && bills.Has("small"))
	bills.Add(3, "as large")
	assert.True(t, bills.Has("as large"))
	assert.False(t, bills.Has("small"))
	assert.EqualValues(t, 5_000_000, read(t, &bills.Table, statsitem.ThisDay, "acme").Sum())

	r.runBy(11*time.Hour, 10*time.Minute)
	for i := range 10 {
		bills.Inc(numbered("next day ", i))
		assert.True(t, bills.Has(numbered("next day ", i)), "no key has anything at stake")
	}
	assert.EqualValues(t, 5_000_000, r.log.windowsOf(t, "BILLS", "acme")[2])
}

func TestANewTenantGetsPlacesAtTheFloodersCost(t *testing.T) {
	statstest.OneWriter(t)
	for _, maxKeys := range []int{40, 1000} {
		for name, write := range map[string]func(r *rig, tenant, queue string){
			"levels": func(r *rig, tenant, queue string) { r.Gauge("Q", byQueue(maxKeys)).Set(5, tenant, queue) },
			"adds":   func(r *rig, tenant, queue string) { r.Gauge("Q", byQueue(maxKeys)).Add(5, tenant, queue) },
			"counts": func(r *rig, tenant, queue string) {
				opts := byQueue(maxKeys)
				opts.HotKeys = -1
				r.Counter("Q", opts).Inc(tenant, queue)
				r.Counter("Q", opts).Inc(tenant, queue)
			},
		} {
			t.Run(numbered(name+" among ", maxKeys), func(t *testing.T) {
				r, n := start(t, noon), 0
				flood := func() {
					for range 2 * maxKeys {
						n++
						write(r, "mallory", numbered("q", n))
					}
				}
				for i := range 8 {
					write(r, "old", numbered("orders", i))
				}
				r.runBy(2*time.Hour, time.Minute)
				flood()
				for i := range 8 {
					write(r, "new", numbered("orders", i))
				}
				for range 3 {
					r.runBy(time.Hour+time.Minute, time.Minute)
					flood()
				}
				set, _ := r.Lookup("Q")
				for i := range 8 {
					assert.True(t, set.Has("old", numbered("orders", i)))
					assert.True(t, set.Has("new", numbered("orders", i)))
				}
				assert.Equal(t, maxKeys, set.Len())
				if name == "adds" {
					byTenant := sumsOf(r.Manager, manager.Query{Stats: []string{"Q"}, By: []string{"tenant"}})
					assert.Equal(t, map[string]int64{"old": 40, "new": 40, "mallory": 5 * int64(n)}, byTenant)
				}
			})
		}
	}
}

func TestAFloodersBusyKeysDisplaceOnlyItsOwn(t *testing.T) {
	statstest.OneWriter(t)
	r, opts := start(t, noon), byQueue(20)
	opts.HotKeys = 2
	c := r.Counter("MSGS", opts)
	for i := range 3 {
		c.Inc("small", numbered("orders", i))
	}
	for i := range 200 {
		for range 100 + 20*i {
			c.Inc("mallory", numbered("q", i))
		}
		r.run(time.Second)
	}
	require.Positive(t, own(r.Manager, "STATROLL_EVICTED", "MSGS"))
	for i := range 3 {
		assert.True(t, c.Has("small", numbered("orders", i)))
	}
}

func TestAGaugeKeyAtRestAtZeroGivesUpItsPlace(t *testing.T) {
	for _, wait := range []time.Duration{0, tickLength, 3 * time.Minute} {
		r := newRig(t, noon, manager.Options{}, nil)
		r.Start()
		g := r.Gauge("G", byClient(statstest.Size(0, 5000)))
		for i := range g.Options().MaxKeys {
			g.Add(1, numbered("c", i))
			g.Add(-1, numbered("c", i))
		}
		r.run(wait)
		for i := range 500 {
			g.Add(1, numbered("new", i))
			require.True(t, g.Has(numbered("new", i)), "after %v", wait)
		}
		assert.EqualValues(t, 500, g.Total(statsitem.SinceStart).Sum())
	}
}

func TestAGaugesTotalIsTheSumOfItsAdds(t *testing.T) {
	r := newRig(t, noon, manager.Options{}, nil)
	r.Start()
	g := r.Gauge("G", byClient(statstest.Size(0, 5000)))
	half := g.Options().MaxKeys
	for i := range 2 * half {
		g.Add(1, numbered("c", i))
	}
	assert.EqualValues(t, 2*half, g.Total(statsitem.SinceStart).Sum())
	for i := range half {
		g.Add(-1, numbered("c", i))
		g.Retire(numbered("c", i))
	}
	assert.EqualValues(t, half, g.Total(statsitem.SinceStart).Sum())
	for i := half; i < 2*half; i++ {
		g.Add(-1, numbered("c", i))
	}
	assert.Equal(t, map[string]float64{statsset.OverflowKey: 0}, levels(r.Manager, "G"))
}

func TestADecrementFindsItsIncrementInTheFoldedRow(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byQueue(1))
	g.Add(1, "t", "first")
	g.Add(2, "t", "late")
	g.Add(-1, "t", "first")
	g.Retire("t", "first")
	late := g.Item("t", "late")
	late.Add(1)
	require.Equal(t, map[string]float64{"t@late": 1, "t@(other)": 2}, levels(r.Manager, "G"))
	late.Add(-2)
	assert.Equal(t, map[string]float64{"t@late": 0, "t@(other)": 1}, levels(r.Manager, "G"))
	assert.Zero(t, late.Read().Min())
	late.Add(-2)
	assert.Equal(t, map[string]float64{"t@late": -1, "t@(other)": 0}, levels(r.Manager, "G"))
}

// Requests begin and end on keys that gain and lose places meanwhile.
func TestBalancedAddsLeaveEveryRowAtZeroUnderRaces(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byQueue(16))
	var wg sync.WaitGroup
	for w := range 4 {
		wg.Go(func() {
			key := func(i int) []string { return []string{numbered("t", i/500%8), numbered("q", (i*(w+1))%97)} }
			for i := range 10_000 + 20 {
				if i < 10_000 {
					g.Add(1, key(i)...)
				}
				if i >= 20 {
					g.Add(-1, key(i-20)...)
				}
			}
		})
	}
	for range 30 {
		r.run(time.Minute)
	}
	wg.Wait()
	assert.Empty(t, sumsOf(r.Manager, manager.Query{Stats: []string{"G"}, By: []string{"tenant"}}))
	assert.Zero(t, g.Total(statsitem.SinceStart).Sum())
}

func TestAFullGaugeCountsTheLevelsThatItDrops(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byClient(1))
	g.Set(5, "first")
	g.Set(5, "dropped")
	g.Add(5, "folded")
	assert.Equal(t, map[string]float64{"first": 5, statsset.OverflowKey: 5}, levels(r.Manager, "G"))
	assert.EqualValues(t, 1, own(r.Manager, "STATROLL_OVERFLOW", "G@dropped"))
	assert.EqualValues(t, 1, own(r.Manager, "STATROLL_OVERFLOW", "G@full"))
}
