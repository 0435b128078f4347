package statslog_test

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestTopOfEachKind(t *testing.T) {
	byTopic := []string{"topic"}
	record := func(m *manager.Manager) {
		puts := m.Counter("PUTS", statsset.Options{Labels: byTopic})
		rt := m.Distribution("RT", statsset.Options{Labels: byTopic})
		lag := m.Gauge("LAG", statsset.Options{Labels: byTopic})
		unlike := m.Counter("GC", statsset.Options{Labels: []string{"figure"}, NoTotal: true})
		for i, topic := range []string{"a", "%DLQ%b", "c"} {
			n := []int64{1<<60 + 1, 1<<60 + 2, 3}[i] // equal as floats
			puts.Add(n, topic)
			lag.Set(n, topic)
			rt.Observe(float64(1000-400*i), topic)
		}
		puts.Add(40, "too", "many")
		rt.Observe(1, "c")
		unlike.Add(1, "count")
		unlike.Add(2, "timeMs")
		time.Sleep(time.Minute - time.Millisecond)
	}
	lines := printed(t, statslog.Options{Top: 1}, "Minute", record)
	want := []string{
		"[GC] [count] ", "[GC] [timeMs] ",
		"[LAG] [%DLQ%b] Stats Every 5 Minutes, Value: 1152921504606846978",
		"[PUTS] [%DLQ%b] Stats In One Minute, SUM: 1152921504606846978 ",
		"[PUTS] [(other)] Stats In One Minute, SUM: 1152921504606847020 ",
		"[RT] [(other)] Stats In One Minute, TIMES: 2 AVGRT: 800.00 P50: 600.00 P99: 1000.00 P999: 1000.00 MAX: 1000.00",
		"[RT] [c] Stats In One Minute, TIMES: 2 ",
	}
	require.Len(t, lines, len(want))
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
	all := printed(t, statslog.Options{}, "", record)
	for _, top := range []int{-1, 3, math.MaxInt} {
		assert.Equal(t, all, printed(t, statslog.Options{Top: top}, "", record), "top %d", top)
	}
}

func TestTopLinesAreTheLargestAndAddUp(t *testing.T) {
	type line struct {
		Time, Window, Key string
		Sum, Times        int64
		TPS               float64
	}
	for seed := range uint64(12) {
		opts := statslog.Options{JSON: true, PrintIdle: seed%2 == 0}
		windows := func(top int) map[string][]line {
			opts.Top = top
			all := map[string][]line{}
			for _, text := range printed(t, opts, "", func(m *manager.Manager) {
				rng := rand.New(rand.NewPCG(seed, 1))
				puts := m.Counter("PUTS", statsset.Options{Labels: []string{"topic"}, MaxKeys: 20 + 10*int(seed)})
				for range 4 {
					for range rng.IntN(100) {
						puts.Add(rng.Int64N(6)-1, strconv.Itoa(rng.IntN(50)))
					}
					time.Sleep(61 * time.Second)
				}
			}) {
				var l line
				require.NoError(t, json.Unmarshal([]byte(text), &l))
				all[l.Time+l.Window] = append(all[l.Time+l.Window], l)
			}
			return all
		}
		top := 1 + int(seed)
		got := windows(top)
		require.NotEmpty(t, got)
		for window, want := range windows(0) {
			var total, printed line
			for _, l := range want {
				total.Sum, total.Times, total.TPS = total.Sum+l.Sum, total.Times+l.Times, total.TPS+l.TPS
			}
			for _, l := range got[window] {
				printed.Sum, printed.Times, printed.TPS = printed.Sum+l.Sum, printed.Times+l.Times, printed.TPS+l.TPS
			}
			require.Equal(t, [2]int64{total.Sum, total.Times}, [2]int64{printed.Sum, printed.Times}, "seed %d, %s", seed, window)
			require.InDelta(t, total.TPS, printed.TPS, 1e-9)

			byKey := func(a, b line) int { return cmp.Compare(a.Key, b.Key) }
			isOther := func(l line) bool { return l.Key == statsset.OverflowKey }
			require.True(t, slices.IsSortedFunc(got[window], byKey))
			want = slices.DeleteFunc(want, isOther)
			slices.SortStableFunc(want, func(a, b line) int { return cmp.Or(cmp.Compare(b.Sum, a.Sum), cmp.Compare(b.Times, a.Times)) })
			want = want[:min(top, len(want))]
			slices.SortFunc(want, byKey)
			require.Equal(t, want, slices.DeleteFunc(got[window], isOther), "seed %d, %s", seed, window)
		}
	}
}

func TestTopKeepsTheLabelsWithFewValues(t *testing.T) {
	lines := printed(t, statslog.Options{Top: 1}, "Minute", func(m *manager.Manager) {
		calls := m.Counter("CALLS", statsset.Options{Labels: []string{"client", "result"}})
		calls.Add(1000, "big", "ok")
		for i := range 100 {
			calls.Inc(strconv.Itoa(i), []string{"ok", "ok", "ok", "error"}[i%4])
		}
		time.Sleep(time.Minute - time.Millisecond)
	})
	want := []string{"[(other)@error] Stats In One Minute, SUM: 25 ", "[(other)@ok] Stats In One Minute, SUM: 75 ", "[big@ok] Stats In One Minute, SUM: 1000 "}
	require.Len(t, lines, len(want))
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
}
