package manager_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestGaugeHasOnlyLevelsThatWereSet(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{}).Item()
	g.Set(7)
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for range 50_000 {
				g.SetFloat(1.5)
				g.Set(7)
			}
		})
	}
	for range 5000 {
		require.Contains(t, []float64{1.5, 7}, g.Read().Value())
	}
	writers.Wait()
	require.Equal(t, []float64{1.5, 7}, []float64{g.Read().Min(), g.Read().Max()})
}

func TestGaugeMixesWholeAndFloatAdds(t *testing.T) {
	g := start(t, noon).Gauge("G", statsset.Options{}).Item()
	var got []float64
	for _, write := range []func(){
		func() { g.Add(2) }, func() { g.AddFloat(0.5) }, func() { g.Add(1) }, func() { g.SetFloat(10.25) },
		func() { g.Add(1) }, func() { g.Set(4) }, func() { g.AddFloat(0.25) },
	} {
		write()
		got = append(got, g.Read().Value())
	}
	require.Equal(t, []float64{2, 2.5, 3.5, 10.25, 11.25, 4, 4.25}, got)
}

func TestBalancedFloatAddsLetAKeyExpire(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}, MaxKeys: 1, IdleAfter: time.Minute})
	for _, n := range []float64{0.1, 0.2, -0.1, -0.2} {
		g.AddFloat(n, "held")
		g.AddFloat(n, "dropped")
	}
	r.run(3 * time.Minute)
	require.Zero(t, g.Len())
	g.AddFloat(-0.5, "dropped")
	require.Equal(t, map[string]float64{"dropped": -0.5, statsset.OverflowKey: 0}, levels(r.Manager, "G"))
}

func TestRememberedAddCostsOtherKeysNothing(t *testing.T) {
	g, long := start(t, noon).Gauge("G", byTopic), strings.Repeat("k", 300)
	g.Add(1, "gone")
	g.Retire("gone")
	g.SetFloat(1, long)
	require.Zero(t, testing.AllocsPerRun(10, func() { g.SetFloat(1, long); g.AddFloat(-1, long) }))
}

func TestGaugesLastMinuteIsAsItEnded(t *testing.T) {
	for _, keep := range []int{0, 5} {
		r := start(t, noon)
		g := r.Gauge("G"+strconv.Itoa(keep), statsset.Options{Labels: []string{"topic"}, KeepMinutes: keep})
		g.Set(5, "a")
		r.run(time.Minute)
		g.Set(900, "a")
		g.Set(1, "later")
		require.EqualValues(t, 5, r.minutes(g.Name(), 1, "a")[0].Value())
		require.EqualValues(t, 5, r.minutes(g.Name(), 1)[0].Value())
		require.Empty(t, r.minutes(g.Name(), 1, "later"))
		require.EqualValues(t, 5, read(t, &g.Table, statsitem.LastMinute, "a").Value())
	}
}
