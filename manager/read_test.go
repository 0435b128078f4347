package manager_test

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestGroupedGaugesAddAmountsAndGiveTheWorstTime(t *testing.T) {
	r := start(t, noon)
	for unit, want := range map[string][3]float64{"ms": {86, 80, 90}, "msgs": {162, 150, 176}} {
		lag := r.Gauge(unit, statsset.Options{Labels: []string{"group", "queue"}, Unit: unit})
		for queue, levels := range map[string][]int64{"0": {90, 70, 76}, "1": {80, 86}} {
			for _, level := range levels {
				lag.Set(level, "billing", queue)
			}
		}
		r.run(10 * time.Second)
		q := manager.Query{Window: statsitem.ThisHour, Stats: []string{unit}}
		keys := r.Read(q).Stats[0]
		q.By = []string{"group"}
		group := r.Read(q).Stats[0].Rows[0]
		require.Equal(t, want, [3]float64{group.Value(), group.Min(), group.Max()}, unit)
		require.Equal(t, group.Summary, keys.Merge(keys.Rows[0].Summary, keys.Rows[1].Summary))
	}
}

func TestAReadWithNoAnswerCannotPassForOne(t *testing.T) {
	r := start(t, noon)
	none, two := r.Counter("NONE", byTopic), r.Counter("TWO", keeping(2))
	r.Gauge("LEVEL", byClient(0)).Set(3, "t")
	for range 5 {
		none.Add(100, "t")
		two.Add(100, "t")
		r.run(time.Minute)
	}
	require.EqualValues(t, 100, readMinutes(t, &none.Table, 1, "t").Sum())
	for _, set := range []*statsset.Counter{none, two, none} {
		_, found := set.ReadMinutes(5, "t")
		require.False(t, found)
	}
	r.run(10 * time.Second)
	require.Len(t, r.warnings.lines("no answer", "KeepMinutes", "too few to read 5"), 2)

	for why, q := range map[string]manager.Query{
		`no label "topci", only ["topic"]`: {Stats: []string{"TWO"}, Match: map[string]string{"topci": "t"}},
		`no label "topci"`:                 {Stats: []string{"TWO"}, By: []string{"topic", "topci"}},
		`no label "tropic"`:                {By: []string{"tropic"}},
		`no label "topic"`:                 {Stats: []string{"LEVEL"}, By: []string{"topic"}},
		"0, too few to read 2":             {Stats: []string{"NONE"}, Minutes: 2, NoRows: true, Keys: []string{"t"}},
		"2, too few to read 3":             {Stats: []string{"TWO"}, Minutes: 3},
		"too few to read 61":               {Stats: []string{"NONE"}, Minutes: 61, NoRows: true},
		`no stat "TOO"`:                    {Stats: []string{"TOO"}},
	} {
		report := r.Read(q)
		require.ErrorContains(t, report.Err, why)
		require.Empty(t, report.Stats, why)
	}
	r.run(10 * time.Second)
	require.Len(t, r.warnings.lines("a read of LEVEL has no answer"), 1)

	report := r.Read(manager.Query{Match: map[string]string{"topic": "t"}})
	require.NoError(t, report.Err, "a query for every set is for those that have its labels")
	require.Len(t, report.Stats, 2)
}

func TestReadingThePeriodWindowGivesNothing(t *testing.T) {
	r := start(t, noon)
	ignore := func(context.Context, *statsset.Report) error { return nil }
	require.NoError(t, r.Subscribe("slow", ignore, manager.SubscribeOptions{Period: 10 * time.Minute}))
	puts := r.Counter("PUTS", byTopic)
	puts.Add(7, "t")
	r.run(time.Minute)

	stat := r.Read(manager.Query{Window: statsitem.Period}).Stat("PUTS")
	for _, s := range []statsitem.Summary{stat.Total, stat.Rows[0].Summary, puts.Total(statsitem.Period), read(t, &puts.Table, statsitem.Period, "t")} {
		require.Zero(t, s.Sum())
	}
}

func TestNilManagerReadsZeros(t *testing.T) {
	var m *manager.Manager
	requests := m.Counter("REQUESTS", statsset.Options{Labels: []string{"result"}, KeepMinutes: 5})
	requests.Inc("error")
	report := m.Read(manager.Query{Stats: []string{"REQUESTS", "PUTS"}, Minutes: 5, Match: map[string]string{"result": "error"}})
	require.NoError(t, report.Err)
	require.Zero(t, report.Stats[1].Total.Value())
	require.Empty(t, slices.Collect(report.Stat("PUTS").AllRows()))
	for _, n := range []int{5, 6} {
		_, found := requests.ReadMinutes(n, "error")
		require.False(t, found)
	}
}

func TestEveryTotalHasItsLastHour(t *testing.T) {
	r := start(t, noon)
	msgs, rt, lag := r.Counter("MSGS", keeping(2)), r.Distribution("RT", byTopic), r.Gauge("LAG", byTopic)
	for minute := range int64(70) {
		for _, key := range []string{"a", "b"} {
			msgs.Add(minute, key)
			rt.Observe(float64(minute), key)
			lag.Set(minute, key)
		}
		r.pause(time.Minute)
	}
	r.Counter("LATE", byTopic)
	for _, n := range []int{5, 60} {
		report := r.Read(manager.Query{Minutes: n, NoRows: true, History: true})
		require.NoError(t, report.Err)
		require.Equal(t, time.Duration(n)*time.Minute, report.Elapsed)
		var want []float64
		for minute := 70 - n; minute < 70; minute++ {
			want = append(want, float64(2*minute))
		}
		for _, name := range []string{"MSGS", "RT", "LAG"} {
			require.Equal(t, want, pointValues(report.Stat(name).History), name)
		}
		require.EqualValues(t, n*(139-n), report.Stat("MSGS").Total.Sum())
		require.Equal(t, []float64{float64(70 - n), 69}, []float64{report.Stat("RT").Total.Min(), report.Stat("RT").Total.Max()})
	}
}

func TestGroupsHaveHistories(t *testing.T) {
	r := start(t, noon)
	opts := statsset.Options{Labels: []string{"tenant", "queue"}, Unit: "ms", KeepMinutes: 3}
	msgs, lag := r.Counter("MSGS", opts), r.Gauge("LAG", opts)
	for slot := range int64(3) {
		for key, n := range map[[2]string]int64{{"a", "0"}: 1, {"a", "1"}: 2, {"b", "0"}: 10 * slot, {"c", "0"}: 1} {
			if n > 0 {
				msgs.Add(n, key[:]...)
				lag.Set(n, key[:]...)
			}
		}
		r.pause(time.Minute)
	}
	for _, q := range []manager.Query{{Minutes: 3}, {Window: statsitem.TrailingMinute}} {
		q.Stats, q.History = []string{"LAG", "MSGS"}, true
		tail := func(values ...float64) []float64 { return values[len(values)-min(len(values), max(q.Minutes, 1)):] }
		top, one, where := q, q, q
		top.By, top.Top = []string{"tenant"}, 2
		one.Match, one.NoRows = map[string]string{"queue": "0"}, true
		where.Keys, where.Where = []string{"c@0", "a@1", "a@1", "b@0", "unknown"}, func(key string) bool {
			msgs.Total(statsitem.SinceStart) // no lock is held
			r.Read(q)
			return key != "b@0"
		}
		reports := r.ReadAll(top, one, where)
		for i, want := range [][2][][]float64{
			{{nil, tail(2, 2, 2), tail(10, 20)}, {tail(4, 14, 24), tail(3, 3, 3), tail(0, 10, 20)}},
			{{tail(1, 10, 20)}, {tail(2, 12, 22)}},
			{{tail(2, 2, 2), tail(2, 2, 2), tail(1, 1, 1)}, {tail(3, 3, 3), tail(2, 2, 2), tail(1, 1, 1)}},
		} {
			for j, stat := range reports[i].Stats {
				got := [][]float64{pointValues(stat.History)}
				for _, points := range stat.Histories {
					got = append(got, pointValues(points))
				}
				if want[j][0] == nil {
					got[0] = nil
				}
				require.Equal(t, want[j], got, "%s, query %d, %d minutes", stat.Name, i, q.Minutes)
			}
		}
	}
}

func TestKeptMinutesCarryOverARestart(t *testing.T) {
	opts := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
	options := statsset.Options{Labels: []string{"tenant"}, KeepMinutes: 10}
	var r *rig
	var cost *statsset.Counter
	var rt *statsset.Distribution
	open := func(at time.Time) {
		r = newRig(t, at, opts, nil)
		r.Start()
		cost, rt = r.Counter("COST", options), r.Distribution("RT", options)
	}
	spend := func(n int64, d time.Duration) {
		cost.Add(n, "acme")
		cost.AddFloat(1e20, "acme, large")
		rt.Observe(float64(n), "acme")
		r.pause(d)
	}
	spent := func(n int) int64 {
		sum := readMinutes(t, &cost.Table, n, "acme").Sum()
		require.Equal(t, sum, readMinutes(t, &rt.Table, n, "acme").Sum())
		return sum
	}
	open(noon)
	spend(1, time.Minute)
	spend(10, time.Minute)
	spend(100, 20*time.Second)
	r.close()
	before := r.Read(manager.Query{Minutes: 10, Stats: []string{"COST", "RT"}}).Stats

	open(r.Now().Add(10 * time.Second))
	for i, stat := range r.Read(manager.Query{Minutes: 10, Stats: []string{"COST", "RT"}}).Stats {
		require.Equal(t, []any{before[i].Total, before[i].Rows}, []any{stat.Total, stat.Rows})
	}
	require.EqualValues(t, 110, spent(1), "the last whole minute, and what the last run had of this one")
	spend(1000, 30*time.Second)
	require.Equal(t, []int64{1100, 1110, 1111}, []int64{spent(1), spent(2), spent(3)})
	r.close()

	open(noon.Add(11*time.Minute + 30*time.Second))
	require.Equal(t, []int64{0, 1100, 1110}, []int64{spent(8), spent(9), spent(10)}, "the downtime counts as minutes")
	stat := r.Read(manager.Query{Minutes: 60, Stats: []string{"RT"}, NoRows: true, History: true}).Stats[0]
	require.Equal(t, []float64{1, 10, 100, 1000}, pointValues(stat.History))
	r.close()

	options.Labels = []string{"client"}
	open(r.Now())
	stat = r.Read(manager.Query{Minutes: 10, Stats: []string{"RT"}}).Stats[0]
	require.Equal(t, map[string]float64{statsset.OverflowKey: 1110}, rowValues(&stat))
}

func TestLastMinuteAfterARestartIsTheLastLine(t *testing.T) {
	for down, want := range map[time.Duration][2]int64{20 * time.Second: {7, 7}, 5 * time.Minute: {7, 0}, 2 * time.Hour: {0, 0}} {
		opts := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
		r := newRig(t, noon, opts, nil)
		r.Start()
		r.Counter("PUTS", byTopic).Add(7, "t")
		r.run(50 * time.Second)
		r.close()
		r = newRig(t, r.Now().Add(down), opts, nil)
		r.Start()
		puts := r.Counter("PUTS", byTopic)
		last := r.Read(manager.Query{Window: statsitem.LastMinute})
		require.Equal(t, want[0], last.Stat("PUTS").Total.Sum(), down)
		require.Equal(t, want[0] > 0, last.End.Equal(noon.Add(50*time.Second)), down)

		key, _ := puts.ReadMinutes(1, "t")
		minute := r.Read(manager.Query{Minutes: 1}).Stat("PUTS")
		require.Equal(t, []int64{want[1], want[1]}, []int64{key.Sum(), minute.Total.Sum()}, down)
	}
}

// slots returns the history of a trailing window, for printed keys or else the total.
func (r *rig) slots(stat string, w statsitem.Window, keys ...string) []statsset.Point {
	return statstest.History(r.Manager, stat, manager.Query{Window: w}, keys...)
}

// minutes is slots for the last minutes.
func (r *rig) minutes(stat string, n int, keys ...string) []statsset.Point {
	return statstest.History(r.Manager, stat, manager.Query{Minutes: n}, keys...)
}

func TestALevelThatHasMovedCountsOnceInItsGroup(t *testing.T) {
	r := start(t, noon)
	depth := r.Gauge("DEPTH", statsset.Options{Labels: []string{"topic", "leader"}, KeepMinutes: 5})
	depth.Set(100, "orders", "a")
	depth.Set(1, "gone", "a")
	r.run(time.Minute)
	r.Delete("leader", "a")
	depth.Set(90, "orders", "b")
	r.run(time.Minute)
	q := manager.Query{Stats: []string{"DEPTH"}, Minutes: 5, By: []string{"topic"}, History: true}
	groups := r.Read(q).Stat("DEPTH")
	require.Equal(t, map[string]float64{"orders": 90}, rowValues(groups))
	require.Equal(t, []float64{100, 90}, pointValues(groups.Histories[0]))
	q.By, q.Match = nil, map[string]string{"topic": "orders"}
	keys := r.Read(q).Stat("DEPTH")
	require.Equal(t, map[string]float64{"orders@a": 100, "orders@b": 90}, rowValues(keys))
	require.EqualValues(t, 90, keys.Total.Value())
}

func TestKeptMinutesOfEveryKindOfKeyComeBack(t *testing.T) {
	opts := manager.Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
	r := newRig(t, noon, opts, nil)
	r.Start()
	bare := r.Counter("BARE", statsset.Options{KeepMinutes: 3})
	fixed := r.Distribution("FIXED", statsset.Options{Labels: []string{"client", "result"}, MaxKeys: 8, KeepMinutes: 3, Buckets: []float64{1}})
	open := r.Counter("OPEN", statsset.Options{OpenLabels: true, MaxKeys: 8, KeepMinutes: 3, Decimals: 3})
	clients := []string{"", "(other)", "a@b c\xff", strings.Repeat("\x00", 1020), strings.Repeat("x", 2000)}
	for i := range 300 {
		client := strconv.Itoa(i)
		if i < len(clients) {
			client = clients[i]
		}
		bare.Inc()
		fixed.Observe(float64(i), client, "ok")
		open.AddFloat(0.25, statsset.Key(statsset.Label{Name: "client", Value: client}, statsset.Label{Name: "result", Value: "ok"}))
		open.Inc()
	}
	r.run(90 * time.Second)
	r.close()
	q := manager.Query{Stats: []string{"BARE", "FIXED", "OPEN"}, Minutes: 3}
	before := r.Read(q)
	require.Contains(t, rowValues(before.Stat("FIXED")), "(other)@ok")

	r = newRig(t, r.Now(), opts, nil)
	r.Start()
	after := r.Read(q)
	require.NoError(t, after.Err)
	for i, stat := range after.Stats {
		require.Equal(t, before.Stats[i].Rows, stat.Rows, stat.Name)
	}
}
