package manager_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// rawValue is one write, as the test remembers it.
type rawValue struct {
	labels map[string]string
	key    string
	value  int64
	minute int // the index of its window among the finished ones
	// lostIn is the window in which it came to belong to a folded row: its own if its
	// key did not fit, and otherwise the one in which its key was evicted.
	lostIn int
}

const neverLost = math.MaxInt

// rawSets writes values to a counter or a distribution, and remembers each one. Only which
// keys it holds, and which label it folds, does it learn from the set.
type rawSets struct {
	*rig
	open   bool
	keep   int
	set    *statsset.Table
	add    func(value int64, labels ...string)
	folded string // the label
	values []rawValue
	held   map[string][]string // each key's arguments
	ends   []time.Time         // the start, and the end of each finished window
	lost   struct{ evicted, refused int }
}

func newRawSets(r *rig, kind statsset.Kind, open bool, keep int) *rawSets {
	opts := statsset.Options{OpenLabels: open, MaxKeys: 9, IdleAfter: 2 * time.Minute, KeepMinutes: keep}
	if !open {
		opts.Labels = []string{"route", "code", "zone"}
	}
	s := &rawSets{rig: r, open: open, keep: keep, held: map[string][]string{}, ends: []time.Time{r.Now()}}
	if kind == statsset.KindCounter {
		c := r.Counter("MSGS", opts)
		s.set, s.add = &c.Table, c.Add
	} else {
		d := r.Distribution("MSGS", opts)
		s.set, s.add = &d.Table, func(value int64, labels ...string) { d.Observe(float64(value), labels...) }
	}
	return s
}

// printedKey joins values that need no escapes but these.
func printedKey(values ...string) string {
	escaped := make([]string, len(values))
	for i, v := range values {
		if escaped[i] = strings.ReplaceAll(v, " ", `\x20`); len(values) > 1 {
			escaped[i] = strings.ReplaceAll(escaped[i], "@", `\x40`)
		}
	}
	return strings.Join(escaped, "@")
}

func (s *rawSets) keyOf(labels map[string]string) string {
	if !s.open {
		return printedKey(labels["route"], labels["code"], labels["zone"])
	}
	var pairs []statsset.Label
	for name, value := range labels {
		label := statsset.Label{Name: name, Value: value, Type: statsset.LabelInt} // a string unless it is a number
		if value == statsset.OverflowKey {
			label.Type = statsset.LabelFolded
		}
		pairs = append(pairs, label)
	}
	return statsset.Key(pairs...)
}

// fold returns the labels of a key's folded row.
func (s *rawSets) fold(labels map[string]string) map[string]string {
	if s.folded == "" {
		stat := s.Read(manager.Query{Stats: []string{"MSGS"}}).Stats[0]
		for _, row := range stat.Rows {
			pairs, _ := stat.Pairs(row.Key)
			if i := slices.IndexFunc(pairs, func(l statsset.Label) bool { return l.Type == statsset.LabelFolded }); i >= 0 {
				s.folded = pairs[i].Name
			}
		}
	}
	labels = maps.Clone(labels)
	labels[s.folded] = statsset.OverflowKey
	return labels
}

func (s *rawSets) write(labels map[string]string, value int64) {
	key := s.keyOf(labels)
	args := []string{labels["route"], labels["code"], labels["zone"]}
	if s.open {
		args = []string{key}
	}
	s.add(value, args...)
	raw := rawValue{labels, key, value, len(s.ends) - 1, neverLost}
	if s.set.Has(args...) {
		s.held[key] = args
	} else {
		raw.lostIn = raw.minute
		s.lost.refused++
	}
	s.values = append(s.values, raw)
	s.noteEvictions()
}

func (s *rawSets) noteEvictions() {
	for key, args := range s.held {
		if s.set.Has(args...) {
			continue
		}
		delete(s.held, key)
		s.lost.evicted++
		for i := range s.values {
			if v := &s.values[i]; v.key == key && v.lostIn == neverLost {
				v.lostIn = len(s.ends) - 1
			}
		}
	}
}

// wait lets time pass, with one tick at its end.
func (s *rawSets) wait(d time.Duration) {
	minute := s.Now().Truncate(time.Minute)
	s.pause(d)
	if s.Now().Truncate(time.Minute).After(minute) {
		s.ends = append(s.ends, s.Now())
	}
	s.noteEvictions()
}

// covered returns the first of the finished windows that stand for the last n minutes,
// and how many minutes they are.
func (s *rawSets) covered(n int) (first, minutes int) {
	for first = len(s.ends) - 1; first > 0 && minutes < min(n, s.keep); first-- {
		minutes += int(s.ends[first].Sub(s.ends[first-1]) / time.Minute)
	}
	return first, minutes
}

// answer works a query out from the raw values: those of each row, and those of the total.
func (s *rawSets) answer(q manager.Query) (rows map[string][]int64, total []int64) {
	now, hour := len(s.ends)-1, s.Now().Truncate(time.Hour)
	first, _ := s.covered(q.Minutes)
	rows = map[string][]int64{}
	for _, v := range s.values {
		// A finished minute stays as it was printed. An open window follows an eviction.
		within, overflowed := v.minute >= first && v.minute < now, v.lostIn == v.minute
		switch {
		case q.Minutes > 0:
		case q.Window == statsitem.ThisMinute:
			within = v.minute == now
		default:
			within, overflowed = !s.ends[v.minute].Before(hour), v.lostIn != neverLost
		}
		if overflowed {
			v.labels = s.fold(v.labels)
		}
		for label, value := range q.Match {
			have, ok := v.labels[label]
			within = within && ok && have == value
		}
		if !within {
			continue
		}
		key := s.keyOf(v.labels)
		if len(q.By) > 0 {
			var values []string
			for _, label := range q.By {
				values = append(values, v.labels[label])
			}
			key = printedKey(values...)
		}
		rows[key], total = append(rows[key], v.value), append(total, v.value)
	}
	return rows, total
}

func sumOfValues(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func requireFiguresOf(t testing.TB, kind statsset.Kind, values []int64, elapsed time.Duration, got statsitem.Summary, what string) {
	t.Helper()
	require.Equal(t, [2]int64{sumOfValues(values), int64(len(values))}, [2]int64{got.Sum(), got.Times()}, what)
	require.Equal(t, elapsed, got.Elapsed(), what)
	if elapsed > 0 {
		require.InDelta(t, float64(sizeOfValues(kind, values))/elapsed.Seconds(), got.TPS(), 1e-6, what)
	}
	if kind == statsset.KindCounter || len(values) == 0 {
		return
	}
	sorted := slices.Sorted(slices.Values(values))
	require.Equal(t, [2]float64{float64(sorted[0]), float64(sorted[len(sorted)-1])}, [2]float64{got.Min(), got.Max()}, what)
	for _, q := range []float64{0.25, 0.5, 0.875, 0.99} {
		require.InEpsilon(t, sorted[int(math.Ceil(q*float64(len(sorted))))-1], got.Quantile(q), 0.02, "%s, quantile %v", what, q)
	}
}

// sizeOfValues is what Top ranks by.
func sizeOfValues(kind statsset.Kind, values []int64) int64 {
	if kind == statsset.KindCounter {
		return sumOfValues(values)
	}
	return int64(len(values))
}

func (s *rawSets) check(q manager.Query) {
	t := s.t
	q.Stats, q.History = []string{"MSGS"}, q.Minutes > 0
	report, now := s.Read(q), len(s.ends)-1
	want, total := s.answer(q)
	first, minutes := s.covered(q.Minutes)
	if q.Minutes > 0 && now > 0 {
		require.Equal(t, statsitem.Minutes, report.Window)
		require.WithinDuration(t, s.ends[first], report.Start, 0)
		require.WithinDuration(t, s.ends[now], report.End, 0)
		require.Equal(t, time.Duration(minutes)*time.Minute, report.Elapsed)
		require.Equal(t, minutes != q.Minutes, report.Partial)
	}
	require.Len(t, report.Stats, 1)
	for _, stat := range report.Stats {
		what := fmt.Sprintf("%s at %s, %+v", stat.Name, s.Now().Format(time.TimeOnly), q)
		require.Equal(t, minutes, stat.Minutes, what)
		requireFiguresOf(t, stat.Kind, total, report.Elapsed, stat.Total, what+", total")
		require.True(t, slices.IsSortedFunc(stat.Rows, func(a, b statsset.Row) int { return cmp.Compare(a.Key, b.Key) }), what)

		if q.History {
			s.checkHistory(stat.Kind, stat.History, q.Minutes, total, what+", total")
			require.Equal(t, len(stat.Rows) > 0 && len(q.By)+q.Top > 0, stat.Histories != nil, what)
			for i, points := range stat.Histories {
				s.checkHistory(stat.Kind, points, q.Minutes, want[stat.Rows[i].Key], what+", "+stat.Rows[i].Key)
			}
		}

		// Ties may go either way, so it is the sizes that must be the largest.
		var sizes, gotSizes []int64
		for values := range maps.Values(want) {
			sizes = append(sizes, -sizeOfValues(stat.Kind, values))
		}
		if slices.Sort(sizes); q.Top > 0 {
			sizes = sizes[:min(q.Top, len(sizes))]
			require.LessOrEqual(t, len(stat.Rows), q.Top, what)
		}
		for i, row := range stat.Rows {
			require.True(t, i == 0 || stat.Rows[i-1].Key != row.Key, what)
			requireFiguresOf(t, stat.Kind, want[row.Key], report.Elapsed, row.Summary, what+", "+row.Key)
			if row.Times() > 0 || q.Minutes > 0 { // only the kept minutes have no rows for idle keys
				gotSizes = append(gotSizes, -sizeOfValues(stat.Kind, want[row.Key]))
			}
		}
		slices.Sort(gotSizes)
		require.Equal(t, sizes, gotSizes, what)
	}
}

// checkKeys compares each key's own reads of the last n minutes.
func (s *rawSets) checkKeys(n int) {
	want, _ := s.answer(manager.Query{Minutes: n})
	_, minutes := s.covered(n)
	for key, args := range s.held {
		what := fmt.Sprintf("at %s, %d minutes of %s", s.Now().Format(time.TimeOnly), n, key)
		got, ok := s.set.ReadMinutes(n, args...)
		require.Equal(s.t, minutes > 0, ok, what)
		requireFiguresOf(s.t, s.set.Kind(), want[key], time.Duration(minutes)*time.Minute, got, what)

		stat := s.Read(manager.Query{Minutes: n, Stats: []string{"MSGS"}, Keys: []string{key}, History: true}).Stats[0]
		s.checkHistory(stat.Kind, stat.History, n, want[key], what)
	}
}

func (s *rawSets) checkHistory(kind statsset.Kind, points []statsset.Point, n int, values []int64, what string) {
	first, minutes := s.covered(n)
	require.Len(s.t, points, len(s.ends)-1-first, what)
	var appended statsitem.Summary
	for i, p := range points {
		require.True(s.t, p.Start.Equal(s.ends[first+i]) && p.End.Equal(s.ends[first+i+1]), what)
		appended = appended.Append(p.Summary)
	}
	requireFiguresOf(s.t, kind, values, time.Duration(minutes)*time.Minute, appended, what+", appended")
}

func TestQueriesAgreeWithTheRawValues(t *testing.T) {
	statstest.OneWriter(t)
	choices := map[string][]string{"route": {"/a", "/a@b", "/c d", "/e,zone=x"}, "code": {"200", "500", "none"}, "zone": {"x", "/a"}}
	names := slices.Sorted(maps.Keys(choices))
	for seed := range uint64(pick(statstest.Size(8, 4), 120)) {
		open, kind, keep := seed%2 == 1, []statsset.Kind{statsset.KindCounter, statsset.KindDistribution}[seed/2%2], []int{5, 12}[seed/4%2]
		t.Run(fmt.Sprintf("seed %d, open labels %t", seed, open), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(15, seed))
			s := newRawSets(start(t, noon.Add(52*time.Minute)), kind, open, keep)
			choose := func(label string) string { return choices[label][rng.IntN(len(choices[label]))] }
			someNames := func() (some []string) {
				for _, i := range rng.Perm(len(names))[:max(rng.IntN(5)-1, 0)] {
					some = append(some, names[i])
				}
				return some
			}
			active := make([]map[string]string, 7)
			for tick := range 100 {
				for i := range active {
					if active[i] == nil || rng.IntN(12) == 0 {
						active[i] = map[string]string{"route": choose("route"), "code": choose("code"), "zone": choose("zone")}
						if open && rng.IntN(4) == 0 {
							delete(active[i], "zone")
						}
					}
				}
				for range rng.IntN(20) {
					s.write(active[rng.IntN(len(active))], 1+int64(math.Exp(rng.Float64()*12)))
					if rng.IntN(40) == 0 {
						s.Retire("route", choose("route"))
					}
				}
				switch tick {
				case 20: // one tick is missed
					s.wait(2 * tickLength)
				case 64: // three minutes end as one
					s.wait(3*time.Minute - s.Now().Sub(s.ends[len(s.ends)-1]))
				default:
					s.wait(tickLength)
				}

				for _, q := range []manager.Query{
					{Minutes: 1 + rng.IntN(keep)}, {Minutes: 5}, {Window: statsitem.ThisHour}, {Window: statsitem.ThisMinute},
				} {
					q.By, q.Top, q.Match = someNames(), max(rng.IntN(8)-3, 0), map[string]string{}
					for _, label := range someNames() {
						if rng.IntN(2) == 0 {
							q.Match[label] = choose(label)
						}
					}
					s.check(q)
				}
				if tick%4 == 0 {
					s.checkKeys(1 + rng.IntN(keep))
				}
			}
			assert.Equal(t, 13, s.Now().Hour())
			assert.Positive(t, s.lost.evicted)
			assert.Positive(t, s.lost.refused)
		})
	}
}

// rowValues returns each row's Value.
func rowValues(stat *statsset.Stat) map[string]float64 {
	values := map[string]float64{}
	for _, row := range stat.Rows {
		values[row.Key] = row.Value()
	}
	return values
}

func TestQueriesWorkForEveryWindow(t *testing.T) {
	r := start(t, noon.Add(11*time.Hour+59*time.Minute))
	opts := statsset.Options{Labels: []string{"route", "code"}}
	msgs, rt, lag := r.Counter("MSGS", opts), r.Distribution("RT", opts), r.Gauge("LAG", opts)
	for range 2 { // once for the finished windows, and once for the open ones
		r.run(r.Now().Sub(r.Now().Truncate(time.Minute)))
		for i, key := range [][]string{{"/a", "200"}, {"/b", "200"}, {"/a", "500"}, {"/a", "404"}} {
			n := []int64{5, 50, 20, 1}[i]
			msgs.Add(n, key...)
			lag.Set(n, key...)
			for range n {
				rt.Observe(1/float64(n), key...) // the sums are equal, so only counts can rank
			}
		}
		if r.Now().Hour() == 23 {
			r.run(time.Minute)
		}
	}
	for w := statsitem.SinceStart; w <= statsitem.LastDay; w++ {
		for _, name := range []string{"MSGS", "RT", "LAG"} {
			all := r.Read(manager.Query{Window: w, Stats: []string{name}}).Stat(name)
			got := r.Read(manager.Query{Window: w, Stats: []string{name}, Match: map[string]string{"route": "/a"}, By: []string{"code"}, Top: 2}).Stat(name)
			values := rowValues(all)
			require.Positive(t, values["/a@404"], "%s, %s", name, w)
			assert.Equal(t, map[string]float64{"200": values["/a@200"], "500": values["/a@500"]}, rowValues(got), "%s, %s", name, w)
			assert.InDelta(t, values["/a@200"]+values["/a@500"]+values["/a@404"], got.Total.Value(), 1e-9, "%s, %s", name, w)
			assert.Equal(t, []string{"code"}, got.Options.Labels)
			assert.Equal(t, []string{"200", "500"}, slices.Collect(got.Keys))
		}
	}
	assert.Equal(t, opts.Labels, msgs.Options().Labels)
}

func TestByAddsUpLevels(t *testing.T) {
	r := start(t, noon)
	lag := r.Gauge("LAG", statsset.Options{Labels: []string{"topic", "group"}})
	lag.Set(10, "a", "slow")
	lag.SetFloat(0.5, "b", "slow")
	lag.Set(-20, "a", "ahead")
	lag.Set(7, "a", "quick")
	got := r.Read(manager.Query{By: []string{"group"}, Top: 2}).Stat("LAG")
	assert.Equal(t, map[string]float64{"slow": 10.5, "quick": 7}, rowValues(got))
}

func TestTopTellsLargeSumsApart(t *testing.T) {
	r := start(t, noon)
	msgs := r.Counter("MSGS", byTopic)
	for i, key := range []string{"a", "c", "b"} {
		msgs.Add(1<<60+int64(i), key) // as floats they are equal
	}
	rows := r.Read(manager.Query{Top: 1}).Stat("MSGS").Rows
	require.Len(t, rows, 1)
	assert.Equal(t, "b", rows[0].Key)
}

func TestAMatchWithoutRowsHasItsTotal(t *testing.T) {
	r := start(t, noon)
	msgs := r.Counter("MSGS", statsset.Options{Labels: []string{"route", "code"}, KeepMinutes: 5})
	for i := range 4 {
		msgs.Add(1<<i, strconv.Itoa(i), strconv.Itoa(200+i%2*300))
	}
	r.run(time.Minute)
	for _, minutes := range []int{0, 5} {
		got := r.Read(manager.Query{Minutes: minutes, NoRows: true, Match: map[string]string{"code": "500"}}).Stat("MSGS")
		assert.Empty(t, got.Rows)
		assert.EqualValues(t, 2+8, got.Total.Sum())
	}
}
