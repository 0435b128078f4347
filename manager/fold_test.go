package manager_test

import (
	"fmt"
	"path/filepath"
	"regexp"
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

// tallied is a set of any kind, with fixed or open labels, in which each write adds 1.
type tallied struct {
	*statsset.Table
	m     *manager.Manager
	names []string
	add   func(labels ...string)
}

type shape struct {
	kind statsset.Kind
	open bool
}

func newTallied(m *manager.Manager, s shape, maxKeys int, names ...string) *tallied {
	f, opts := &tallied{m: m, names: names}, statsset.Options{Labels: names, MaxKeys: maxKeys}
	if s.open {
		opts.Labels, opts.OpenLabels = nil, true
	}
	switch s.kind {
	case statsset.KindCounter:
		c := m.Counter("CALLS", opts)
		f.Table, f.add = &c.Table, c.Inc
	case statsset.KindDistribution:
		d := m.Distribution("CALLS", opts)
		f.Table, f.add = &d.Table, func(labels ...string) { d.Observe(1, labels...) }
	case statsset.KindGauge:
		g := m.Gauge("CALLS", opts)
		f.Table, f.add = &g.Table, func(labels ...string) { g.Add(1, labels...) }
	}
	return f
}

func (f *tallied) inc(values ...string) {
	if !f.Options().OpenLabels {
		f.add(values...)
		return
	}
	f.add(f.key(values...))
}

// key returns the printed key, in which the value (other) stands for a folded label.
func (f *tallied) key(values ...string) string {
	var labels []statsset.Label
	for i, value := range values {
		if labels = append(labels, statsset.Label{Name: f.names[i], Value: value}); value == statsset.OverflowKey {
			labels[i].Type = statsset.LabelFolded
		}
	}
	if f.Options().OpenLabels {
		return statsset.Key(labels...)
	}
	return strings.Join(values, "@")
}

func (f *tallied) sums(w statsitem.Window, by ...string) map[string]int64 {
	return sumsOf(f.m, manager.Query{Window: w, Stats: []string{"CALLS"}, By: by})
}

func (f *tallied) foldedRows() (n int) {
	for key := range f.sums(statsitem.SinceStart) {
		if strings.Contains(key, statsset.OverflowKey) {
			n++
		}
	}
	return n
}

func sumsOf(m *manager.Manager, q manager.Query) map[string]int64 {
	sums := map[string]int64{}
	for _, row := range m.Read(q).Stats[0].Rows {
		if row.Sum() != 0 {
			sums[row.Key] = row.Sum()
		}
	}
	return sums
}

func forEveryShape(t *testing.T, test func(*testing.T, shape)) {
	for _, kind := range []statsset.Kind{statsset.KindCounter, statsset.KindDistribution, statsset.KindGauge} {
		for _, open := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ", open labels ", open), func(t *testing.T) { test(t, shape{kind, open}) })
		}
	}
}

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i) }

func resultOf(i int) string {
	if i%500 < 201 {
		return "error"
	}
	return "ok"
}

func TestOnlyTheLabelThatExplodedFolds(t *testing.T) {
	forEveryShape(t, func(t *testing.T, s shape) {
		for _, names := range [][]string{{"client", "result"}, {"result", "client"}} {
			r := start(t, noon)
			f, want := newTallied(r.Manager, s, 100, names...), map[string]int64{}
			inOrder := func(client, result string) []string {
				if names[0] == "client" {
					return []string{client, result}
				}
				return []string{result, client}
			}
			for i := range 2000 {
				result := resultOf(i * 7)
				if i == 1500 {
					result = "timeout"
				}
				f.inc(inOrder(numbered("c", i), result)...)
				if want[result]++; i == 100 || i%500 == 0 {
					require.Equal(t, want, f.sums(statsitem.ThisMinute, "result"), "after %d writes", i+1)
					r.run(time.Second)
				}
			}
			r.run(time.Minute)
			for _, w := range []statsitem.Window{statsitem.SinceStart, statsitem.LastMinute, statsitem.ThisDay, statsitem.TrailingHour} {
				assert.Equal(t, want, f.sums(w, "result"), w)
			}
			assert.Positive(t, f.sums(statsitem.SinceStart)[f.key(inOrder(statsset.OverflowKey, "error")...)])
			errors := r.Read(manager.Query{Stats: []string{"CALLS"}, Match: map[string]string{"result": "error"}, NoRows: true})
			assert.Equal(t, want["error"], errors.Stats[0].Total.Sum())
			assert.Equal(t, 100, f.Len())
		}
	})
}

func TestAMillionClientsLeaveEachResultExactInTheLog(t *testing.T) {
	r, clients := start(t, noon.Add(11*time.Hour+59*time.Minute)), statstest.Size(1_000_000, 50_000)
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 1000, "client", "result")
	for i := range clients {
		if f.inc(numbered("c", i), resultOf(i)); i%(clients/5) == 0 {
			r.run(tickLength)
		}
	}
	r.run(time.Minute)
	for _, window := range []string{"One Minute", "One Hour", "One Day"} {
		assert.EqualValues(t, clients/500*201, r.log.sum(t, " - [CALLS] [", "@error] ", window), window)
		assert.EqualValues(t, clients/500*299, r.log.sum(t, " - [CALLS] [", "@ok] ", window), window)
	}
	assert.Equal(t, 2, f.foldedRows())
}

func TestTheOperatorIsToldWhichLabelExploded(t *testing.T) {
	const clients = 30_000
	r := start(t, noon)
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 1000, "result", "client")
	for i := range clients {
		if f.inc(resultOf(i), numbered("c", i)); i == 999 {
			require.Empty(t, f.FoldedLabels(), "every key has had a place")
		} else if i%5000 == 0 {
			r.run(tickLength)
		}
	}
	r.run(5 * time.Minute)
	require.Len(t, f.FoldedLabels(), 1)
	assert.Equal(t, "client", f.FoldedLabels()[0].Name)
	assert.InEpsilon(t, clients, f.FoldedLabels()[0].Values, 0.1)
	assert.InEpsilon(t, clients, r.log.Sum(t, regexp.MustCompile(`Value: (\d+)`), "[STATROLL_LABEL_VALUES] [CALLS@client]"), 0.1)
	told := r.warnings.lines("stat=CALLS label=client")
	require.Len(t, told, 2, "at the start of the flood and after it")
	values, err := strconv.Atoi(told[1][strings.LastIndexByte(told[1], '=')+1:])
	require.NoError(t, err)
	assert.InEpsilon(t, clients, values, 0.1)

	r.runBy(time.Hour, time.Minute)
	assert.Empty(t, f.FoldedLabels())
	assert.Empty(t, levels(r.Manager, "STATROLL_LABEL_VALUES"))
}

func TestThousandsOfTenantsStayExactWhileTheirQueuesExplode(t *testing.T) {
	statstest.OneWriter(t)
	r, want := start(t, noon), map[string]int64{}
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, statstest.Size(0, 20_000), "tenant", "queue")
	tenants := f.Options().MaxKeys / 20
	for i := range f.Options().MaxKeys * 3 / 2 {
		f.inc(numbered("t", i%tenants), numbered("q", i))
		want[numbered("t", i%tenants)]++
	}
	assert.Equal(t, want, f.sums(statsitem.ThisHour, "tenant"))
}

func TestPastTheBoundTheNextLabelFoldsAndABusyValueIsNamed(t *testing.T) {
	statstest.OneWriter(t)
	forEveryShape(t, func(t *testing.T, s shape) {
		r, n, want := start(t, noon), 0, map[string]int64{}
		f := newTallied(r.Manager, s, 100, "tenant", "queue", "result")
		flood := func(writes int, mallory bool) (hers int64) {
			for range writes {
				tenant := numbered("t", n)
				if n++; mallory && n%100 == 0 {
					tenant = "mallory"
					hers++
				}
				f.inc(tenant, numbered("q", n), resultOf(n))
				want[resultOf(n)]++
			}
			require.LessOrEqual(t, f.foldedRows(), 1000)
			r.run(tickLength)
			return hers
		}
		flood(3000, false)
		require.Equal(t, 2, f.foldedRows(), "one for each result")
		for _, writes := range []int{statstest.Size(40_000, 10_000), 2000} {
			flood(writes, true)
			flood(writes, true)
			before := f.sums(statsitem.SinceStart, "tenant")["mallory"]
			assert.Positive(t, before)
			hers := flood(writes, true)
			assert.Equal(t, before+hers, f.sums(statsitem.SinceStart, "tenant")["mallory"], "she is exact from then on")
		}
		assert.Contains(t, f.sums(statsitem.ThisHour), f.key("mallory", statsset.OverflowKey, "ok"))
		assert.LessOrEqual(t, f.foldedRows(), 4)
		assert.Equal(t, want, f.sums(statsitem.ThisHour, "result"))
		assert.Equal(t, want, f.sums(statsitem.SinceStart, "result"))
	})
}

func TestAFloodInEveryLabelStaysSmall(t *testing.T) {
	statstest.OneWriter(t)
	r := newRig(t, noon, manager.Options{}, nil)
	r.Start()
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 1000, "a", "b", "c")
	flood := func(from, to int) {
		for i := from; i < to; i++ {
			if f.inc(numbered("a", i), numbered("b", i), numbered("c", i)); i%100 == 0 && i < 5000 {
				require.LessOrEqual(t, f.foldedRows(), 1000)
			}
		}
		r.run(tickLength)
	}
	flood(0, 1000)
	before := heap()
	flood(1000, 50_000)
	assert.Less(t, heap()-before, int64(200_000))
	assert.Equal(t, 1, f.foldedRows())
	assert.EqualValues(t, 49_000, f.sums(statsitem.ThisHour)[statsset.OverflowKey])
	assert.Len(t, f.FoldedLabels(), 3)
}

func TestWavesOfBusyValuesStayWithinTheBound(t *testing.T) {
	statstest.OneWriter(t)
	r, n := start(t, noon), 0
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 10, "tenant", "queue")
	for ; n < 2000; n++ {
		f.inc(numbered("t", n), numbered("q", n))
	}
	for wave := range 30 {
		for range 2 {
			for range 40 * 50 {
				n++
				f.inc(fmt.Sprint("wave", wave, "-", n%40), numbered("q", n))
			}
			r.run(tickLength)
		}
		require.LessOrEqual(t, f.foldedRows(), 251)
		for i := range 40 {
			require.Contains(t, f.sums(statsitem.ThisHour), fmt.Sprint("wave", wave, "-", i, "@(other)"))
		}
	}
	r.close()
	r.log.requireAddsUp(t, "CALLS", int64(n))
}

// The set fills with many tenants and one queue name, so at first the tenant has the most values.
func TestALabelThatOvertakesTheFoldedOneTakesItsPlace(t *testing.T) {
	r := start(t, noon)
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 100, "tenant", "queue")
	for i := range 100 {
		f.inc(numbered("t", i), "default")
	}
	for i := range 300 {
		f.inc("mallory", numbered("q", i))
	}
	f.inc("new", "q-new")
	assert.Equal(t, "queue", f.FoldedLabels()[0].Name)
	assert.EqualValues(t, 1, f.sums(statsitem.ThisHour)["new@(other)"])
	assert.Equal(t, 3, f.foldedRows())
	r.close()
	r.log.requireAddsUp(t, "CALLS", 401)
}

func TestAValueThatIsTooLongFoldsAlone(t *testing.T) {
	forEveryShape(t, func(t *testing.T, s shape) {
		f := newTallied(start(t, noon).Manager, s, 0, "client", "result")
		f.inc(strings.Repeat("x", 2000), "error")
		assert.Equal(t, map[string]int64{f.key(statsset.OverflowKey, "error"): 1}, f.sums(statsitem.ThisHour))
	})
}

func TestAFloodOfLabelNamesKeepsTheOthers(t *testing.T) {
	r := start(t, noon)
	c := r.Counter("CALLS", statsset.Options{OpenLabels: true, MaxKeys: 100})
	for i := range 5000 {
		c.Inc(statsset.Key(statsset.Label{Name: numbered("n", i), Value: "1"}, statsset.Label{Name: "result", Value: resultOf(i)}))
	}
	q := manager.Query{Stats: []string{"CALLS"}}
	assert.Len(t, sumsOf(r.Manager, q), 102)
	assert.Contains(t, sumsOf(r.Manager, q), "other_labels=(other),result=error")
	q.By = []string{"result"}
	assert.Equal(t, map[string]int64{"error": 2010, "ok": 2990}, sumsOf(r.Manager, q))
}

func TestARealValueOtherIsNotAFoldedOne(t *testing.T) {
	r := start(t, noon)
	c := r.Counter("CALLS", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 2})
	c.Add(1, statsset.OverflowKey, "ok")
	c.Add(10, "b", "ok")
	c.Add(100, "c", "ok")
	q := manager.Query{Stats: []string{"CALLS"}}
	assert.Equal(t, map[string]int64{`\x28other)@ok`: 1, "b@ok": 10, "(other)@ok": 100}, sumsOf(r.Manager, q))
	q.By = []string{"client"}
	assert.Equal(t, map[string]int64{`\x28other)`: 1, "b": 10, "(other)": 100}, sumsOf(r.Manager, q))
	q.By, q.Match = nil, map[string]string{"client": statsset.OverflowKey}
	assert.Equal(t, map[string]int64{`\x28other)@ok`: 1}, sumsOf(r.Manager, q))

	open := r.Counter("OPEN", statsset.Options{OpenLabels: true})
	open.Inc("client=(other),result=ok")
	assert.Zero(t, open.Len(), "a host cannot write a folded row")
}

func TestEvictedKeysKeepTheirLabelsInEveryWindow(t *testing.T) {
	r, want := start(t, noon), map[string]int64{}
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 20, "client", "result")
	for i := range 300 {
		f.inc(numbered("c", i), resultOf(i*7))
		want[resultOf(i*7)]++
		if r.Retire("client", numbered("c", i)); i%10 == 0 {
			r.run(tickLength)
		}
	}
	require.Zero(t, own(r.Manager, "STATROLL_OVERFLOW", "CALLS@full"))
	for w := statsitem.SinceStart; w <= statsitem.LastDay; w++ {
		var sum int64
		for _, n := range f.sums(w) {
			sum += n
		}
		assert.Equal(t, f.Total(w).Sum(), sum, w)
	}
	assert.Equal(t, want, f.sums(statsitem.SinceStart, "result"))
	assert.Equal(t, want, f.sums(statsitem.ThisDay, "result"))
	r.close()
	assert.Equal(t, want["error"], r.log.sum(t, " - [CALLS] [", "@error] ", "One Day"))
}

func TestFoldedRowsGoOnAfterARestart(t *testing.T) {
	for _, open := range []bool{false, true} {
		opts, at, n, want := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}, noon, 0, map[string]int64{}
		var hers int64
		for run := range 3 {
			r := newRig(t, at, opts, nil)
			f := newTallied(r.Manager, shape{statsset.KindDistribution, open}, 50, "tenant", "queue", "result")
			r.Start()
			for i := range 3000 {
				tenant := numbered("t", n)
				if n++; i%10 == 0 {
					tenant = "mal lory"
					hers++
				}
				f.inc(tenant, numbered("q", n), resultOf(n))
				if want[resultOf(n)]++; run > 0 && i%100 == 0 {
					require.LessOrEqual(t, f.foldedRows(), 4, "both labels are still folded")
				}
			}
			assert.Equal(t, want, f.sums(statsitem.ThisHour, "result"))
			if got := f.sums(statsitem.ThisHour, "tenant")[`mal\x20lory`]; run == 0 {
				hers = got
			} else {
				assert.Equal(t, hers, got)
			}
			r.close()
			at = r.Now().Add(time.Second)
		}
		r := newRig(t, at, opts, nil)
		f := newTallied(r.Manager, shape{kind: statsset.KindDistribution}, 50, "region", "zone")
		assert.Equal(t, map[string]int64{statsset.OverflowKey: int64(n)}, f.sums(statsitem.ThisHour), "under other labels")
	}
}

func TestFoldedRowsExpireAfterAFlood(t *testing.T) {
	r := start(t, noon)
	f := newTallied(r.Manager, shape{kind: statsset.KindCounter}, 10, "client", "result")
	for i := range 1000 {
		f.inc(numbered("c", i), resultOf(i))
	}
	r.runBy(24*time.Hour, 10*time.Minute)
	require.Equal(t, 2, f.foldedRows())
	r.runBy(30*time.Hour, 10*time.Minute)
	assert.Equal(t, map[string]int64{statsset.OverflowKey: 1000}, f.sums(statsitem.SinceStart))
	assert.EqualValues(t, 402, r.log.sum(t, " - [CALLS] [", "@error] ", "One Day"))
}

func TestAWriteToAFoldedRowDoesNotAllocate(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 10, HotKeys: -1}
	c, d, g := r.Counter("C", opts), r.Distribution("D", opts), r.Gauge("G", opts)
	open := r.Counter("OPEN", statsset.Options{OpenLabels: true, MaxKeys: 10})
	var names, keys []string
	for i := range 2000 {
		names, keys = append(names, numbered("c", i)), append(keys, numbered("client=c", i)+",result=ok")
	}
	i := 0
	write := func() {
		c.Inc(names[i], "ok")
		d.Observe(1, names[i], "ok")
		g.Add(1, names[i], "ok")
		g.Set(1, names[i], "ok")
		open.Inc(keys[i])
		i++
	}
	for range 500 {
		write()
	}
	assert.Zero(t, testing.AllocsPerRun(1000, write))
}

// Writers race each other and the ticks while labels fold one after another, values are named, and keys are retired.
func TestSumsByAKeptLabelAreExactUnderRaces(t *testing.T) {
	forEveryShape(t, func(t *testing.T, s shape) {
		const writers, writes = 4, 3000
		r := start(t, noon)
		f := newTallied(r.Manager, s, 50, "tenant", "queue", "result")
		var wg sync.WaitGroup
		for w := range writers {
			wg.Go(func() {
				for i := w * writes; i < (w+1)*writes; i++ {
					tenant := numbered("t", i)
					if i%4 == 0 {
						tenant = numbered("busy", i/100)
					}
					if f.inc(tenant, numbered("q", i), resultOf(i)); i%7 == 0 && s.kind != statsset.KindGauge {
						r.Retire("tenant", tenant)
					}
				}
			})
		}
		for range 12 {
			r.run(tickLength)
			f.sums(statsitem.ThisHour)
		}
		wg.Wait()
		want := map[string]int64{"error": writers * writes / 500 * 201, "ok": writers * writes / 500 * 299}
		assert.Equal(t, want, f.sums(statsitem.ThisHour, "result"))
		assert.Equal(t, want, f.sums(statsitem.SinceStart, "result"))
		if r.close(); s.kind != statsset.KindGauge {
			r.log.requireAddsUp(t, "CALLS", writers*writes)
		}
	})
}
