package manager_test

import (
	"context"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestDecimalsAreExact(t *testing.T) {
	r := start(t, noon)
	cost := r.Counter("COST", statsset.Options{Labels: []string{"tenant"}, Decimals: 6})
	h := cost.Item("b")
	for range 1000 {
		cost.AddFloat(0.004, "a")
		h.AddFloat(0.004)
	}
	h.Inc()
	h.AddN(2, 2)
	cost.Add(3, "c")
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		cost.AddFloat(bad, "a")
	}
	require.Equal(t, map[string]float64{"a": 4, "b": 7, "c": 3}, levels(r.Manager, "COST"))
	require.Equal(t, map[string]float64{"COST@not_finite": 2}, levels(r.Manager, "STATROLL_OVERFLOW"))
	r.run(time.Minute)
	s := h.Read(statsitem.LastMinute)
	units, decimals := s.Decimal()
	require.Equal(t, []int64{7_000_000, 6, 1003, 7}, []int64{units, int64(decimals), s.Times(), s.Sum()})
	require.InDelta(t, 7.0/60, s.TPS(), 1e-12)
	require.False(t, s.Whole())
}

func TestOptionsOutOfRangeFailAtTheDeclaration(t *testing.T) {
	r := start(t, noon)
	for _, opts := range []statsset.Options{{Decimals: -1}, {Decimals: 10}, {KeepMinutes: -1}, {KeepMinutes: 1441}, {OpenLabels: true, Labels: []string{"a"}}} {
		require.Panics(t, func() { r.Counter("C", opts) }, "%+v", opts)
	}
	require.Panics(t, func() { r.Gauge("G", statsset.Options{Decimals: 1}) })
	r.Counter("C", statsset.Options{Decimals: 9, KeepMinutes: 1440})
}

func TestDurationsCarryTheirRemainder(t *testing.T) {
	r := start(t, noon)
	ms := r.Counter("MS", statsset.Options{Labels: []string{"topic"}, Unit: "ms"})
	fine := r.Counter("FINE", statsset.Options{Unit: "us", Decimals: 6})
	h := ms.Item("b")
	for i := range 1000 {
		ms.AddDuration(400*time.Microsecond, "a")
		h.AddDuration(600 * time.Microsecond)
		fine.AddDuration(3)
		if i%333 == 0 {
			r.run(3 * time.Minute) // the keys sleep
		}
	}
	ms.AddDuration(1500*time.Microsecond, "c")
	ms.AddDuration(-time.Hour, "c")
	require.Equal(t, map[string]float64{"a": 400, "b": 600, "c": 2}, levels(r.Manager, "MS"))
	require.Equal(t, map[string]float64{"": 3}, levels(r.Manager, "FINE"))
}

func TestOpenLabels(t *testing.T) {
	r := start(t, noon)
	calls := r.Counter("CALLS", statsset.Options{OpenLabels: true, MaxKeys: 4})
	code, text := statsset.Label{Name: "code", Value: "200", Type: statsset.LabelInt}, statsset.Label{Name: "code", Value: "200"}
	route := statsset.Label{Name: "route", Value: "/a b"}
	calls.Add(1, "not a key")
	calls.Add(1, "route", "/a")
	calls.Add(2, statsset.Key(route, code))
	calls.Item(statsset.Key(code, route)).Add(3)
	calls.Add(7, statsset.Key(text))
	calls.Add(4)
	calls.Item().Add(4)
	calls.Add(9, statsset.Key(route))
	calls.Add(1, statsset.Key(code))
	require.Equal(t, map[string]float64{`code=200,route=/a\x20b`: 5, `code="200"`: 7, "": 8, `route=/a\x20b`: 9, "(other)": 3}, levels(r.Manager, "CALLS"))
	require.Equal(t, map[string]float64{"CALLS@labels": 2, "CALLS@full": 1}, levels(r.Manager, "STATROLL_OVERFLOW"))
	pairs, _ := r.Read(manager.Query{}).Stat("CALLS").Pairs(statsset.Key(route, code))
	require.Equal(t, []statsset.Label{code, route}, pairs)

	require.Equal(t, 2, r.Retire("route", "/a b"))
	require.Equal(t, 2, r.Delete("code", "200"))
	require.Equal(t, map[string]float64{"": 8, `route=/a\x20b`: 9, "(other)": 3}, levels(r.Manager, "CALLS"))
}

func TestDecimalsAndOpenLabelsSurviveARestart(t *testing.T) {
	opts, log := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, new(buffer)
	open, key := statsset.Options{OpenLabels: true, Decimals: 2}, statsset.Key(statsset.Label{Name: "a b", Value: "1"})
	r := newRig(t, noon, opts, log)
	r.Start()
	for _, name := range []string{"SAME", "UNDECLARED", "FINER", "FIXED"} {
		r.Counter(name, open).AddFloat(0.25, key)
	}
	r.close()

	r = newRig(t, noon.Add(time.Minute), opts, log)
	r.Start()
	r.Counter("SAME", open).AddFloat(0.5, key)
	r.Counter("FINER", statsset.Options{OpenLabels: true, Decimals: 3})
	r.Counter("FIXED", statsset.Options{Labels: []string{"a"}, Decimals: 2})
	got := map[string]float64{}
	for _, stat := range r.Read(manager.Query{Window: statsitem.ThisDay, Stats: []string{"SAME", "UNDECLARED", "FINER", "FINER_BEFORE_RESTART", "FIXED"}}).Stats {
		for _, row := range stat.Rows {
			got[stat.Name+" "+row.Key] = row.Value()
		}
	}
	require.Equal(t, map[string]float64{"SAME " + key: 0.75, "UNDECLARED " + key: 0.25, "FINER_BEFORE_RESTART " + key: 0.25, "FIXED (other)": 0.25}, got)
}

func TestKeyThatReturnsHasALaterStart(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, IdleAfter: time.Minute})
	starts := func() (unix []int64) {
		for _, at := range r.Read(manager.Query{Stats: []string{"PUTS"}, Match: map[string]string{"topic": "a"}, Starts: true}).Stats[0].Starts {
			unix = append(unix, at.Unix()-noon.Unix())
		}
		return unix
	}
	r.run(25 * time.Second)
	puts.Inc("a")
	require.Equal(t, []int64{20}, starts())
	r.run(35 * time.Second)
	require.Equal(t, []int64{20}, starts())
	r.run(5 * time.Minute)
	puts.Inc("a")
	r.run(3 * time.Second)
	require.Equal(t, []int64{360}, starts())
	puts.Delete("a")
	puts.Inc("a")
	require.Equal(t, []int64{363}, starts())
	puts.Delete("a")
	r.run(3 * time.Second)
	puts.Inc("a")
	require.Equal(t, []int64{364}, starts(), "its predecessor was born in the second of the last read")
}

func TestRemovedPeriodLeavesNothingToItsSuccessor(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	require.NoError(t, r.Subscribe("old", new(tally).consume, manager.SubscribeOptions{Period: time.Hour}))
	puts.Add(100, "a")
	r.run(5 * time.Minute)
	require.NoError(t, r.Unsubscribe(context.Background(), "old"))
	puts.Add(10, "a")
	r.run(10 * time.Second)
	successor := new(tally)
	require.NoError(t, r.Subscribe("new", successor.consume, manager.SubscribeOptions{Period: 20 * time.Second}))
	puts.Add(1, "a")
	r.close()
	require.EqualValues(t, 1, successor.sum["PUTS period"])
	r.log.requireAddsUp(t, "PUTS", 111)
}

func TestNilManagerAndSetsKeepNothing(t *testing.T) {
	var m *manager.Manager
	ctx := context.Background()
	m.Start()
	require.NoError(t, m.Subscribe("s", nil, manager.SubscribeOptions{}))
	require.NoError(t, m.Poll("p", nil, manager.PollOptions{}))
	c, d, g := m.Counter("C", byTopic), m.Distribution("D", byTopic), m.Gauge("G", byTopic)
	for _, sets := range []struct {
		c *statsset.Counter
		d *statsset.Distribution
		g *statsset.Gauge
	}{{c, d, g}, {}} {
		hc, hd, hg := sets.c.Item("a"), sets.d.Item("a"), sets.g.Item("a")
		require.Zero(t, testing.AllocsPerRun(3, func() {
			sets.c.Inc("a")
			sets.c.AddN(-1, 2)
			sets.c.AddFloat(1, "a")
			sets.c.AddDuration(1, "a")
			sets.d.Observe(1, "a")
			sets.d.ObserveDuration(1, "a")
			sets.g.Set(1, "a")
			sets.g.SetFloat(1, "a")
			sets.g.Add(1, "a")
			sets.g.AddFloat(1, "a")
			hc.Inc()
			hc.AddN(-1, 2)
			hc.AddFloat(1)
			hc.AddDuration(1)
			hd.Observe(1)
			hd.ObserveDuration(1)
			hg.Set(1)
			hg.SetFloat(1)
			hg.Add(1)
			hg.AddFloat(1)
		}))
		require.False(t, sets.c.Retire("a") || sets.d.Delete("a") || sets.g.Retire("a"))
		require.Equal(t, make([]statsitem.Summary, 3), []statsitem.Summary{hc.Read(statsitem.SinceStart), hd.Read(statsitem.SinceStart), hg.Read()})
	}
	require.Equal(t, "C", c.Name())
	require.Zero(t, c.Len()+d.Len()+g.Len()+m.Delete("topic", "a")+m.Retire("topic", "a"))
	require.Zero(t, c.Total(statsitem.SinceStart).Times()+d.Total(statsitem.ThisDay).Times())
	require.Empty(t, m.Read(manager.Query{}).Stats)
	_, found := m.Lookup("C")
	require.False(t, found || m.Now().IsZero())
	for _, err := range []error{m.Sync(ctx), m.Unsubscribe(ctx, "s"), m.RemovePoll(ctx, "p"), m.Close(ctx)} {
		require.NoError(t, err)
	}
}
