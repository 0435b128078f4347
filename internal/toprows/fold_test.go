package toprows_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

func read(m *manager.Manager) *statsset.Report {
	return m.Read(manager.Query{Stats: []string{"S"}, Starts: true})
}

func values(rows []statsset.Row) map[string]float64 {
	all := map[string]float64{}
	for _, row := range rows {
		all[row.Key] = row.Value()
	}
	return all
}

// foldedCounter returns the top n of what record writes to a counter.
func foldedCounter(t *testing.T, opts statsset.Options, n int, record func(*statsset.Counter)) map[string]float64 {
	m := statstest.NewManager(t, manager.Options{})
	record(m.Counter("S", opts))
	rows := toprows.Fold(read(m).Stat("S"), n)
	assert.IsIncreasing(t, keysOf(rows))
	return values(rows)
}

func keysOf(rows []statsset.Row) (keys []string) {
	for _, row := range rows {
		keys = append(keys, row.Key)
	}
	return keys
}

var clientAndResult = statsset.Options{Labels: []string{"client", "result"}}

func TestOnlyTheLabelWithMostValuesFolds(t *testing.T) {
	got := foldedCounter(t, clientAndResult, 2, func(c *statsset.Counter) {
		for i := range 100 {
			c.Inc(strconv.Itoa(i), []string{"ok", "a@b"}[i%2])
		}
		c.Add(500, "big", "ok")
		c.Add(400, "(other)", "ok")
		c.Inc("rare", "(other)")
		c.Item("idle", "unused")
	})
	assert.Equal(t, map[string]float64{
		"big@ok": 500, `\x28other)@ok`: 400, "(other)@ok": 50, `(other)@a\x40b`: 50, `(other)@\x28other)`: 1,
	}, got)
}

func TestRowsThatFitStayAsTheyAre(t *testing.T) {
	record := func(c *statsset.Counter) {
		c.Add(1, "a", "ok")
		c.Add(2, "b", "ok")
		c.Add(4, "one label")
	}
	want := map[string]float64{"a@ok": 1, "b@ok": 2, "(other)": 4}
	assert.Equal(t, want, foldedCounter(t, clientAndResult, 2, record))
	assert.Equal(t, want, foldedCounter(t, clientAndResult, 0, record))
	assert.Equal(t, want, foldedCounter(t, statsset.Options{Labels: clientAndResult.Labels, NoTotal: true}, 1, record))
}

func TestPastTheBoundMoreLabelsFoldAndABusyValueIsKept(t *testing.T) {
	opts := statsset.Options{Labels: []string{"tenant", "queue", "result"}, MaxKeys: 10_000}
	got := foldedCounter(t, opts, 1, func(c *statsset.Counter) {
		for i := range 3000 {
			c.Inc(fmt.Sprint("t", i), fmt.Sprint("q", i), []string{"ok", "error"}[i%2])
		}
		for i := range 100 {
			c.Inc("mallory", fmt.Sprint("m", i), "ok")
		}
		c.Add(9, "big", "q", "ok")
	})
	assert.Equal(t, map[string]float64{"big@q@ok": 9, "mallory@(other)@ok": 100, "(other)@(other)@ok": 1500, "(other)@(other)@error": 1500}, got)
}

func TestTheBoundGrowsWithMaxKeys(t *testing.T) {
	for maxKeys, rows := range map[int]int{10_000: 1, 20_000: 1500} {
		got := foldedCounter(t, statsset.Options{Labels: []string{"tenant", "queue"}, MaxKeys: maxKeys}, 1, func(c *statsset.Counter) {
			for i := range 3000 {
				c.Inc(fmt.Sprint("t", i/2), fmt.Sprint("q", i))
			}
		})
		assert.Len(t, got, 1+rows)
	}
}

func TestOpenLabelsFold(t *testing.T) {
	code := statsset.Label{Name: "code", Value: "500", Type: statsset.LabelInt}
	got := foldedCounter(t, statsset.Options{OpenLabels: true}, 1, func(c *statsset.Counter) {
		for i := range 10 {
			client := statsset.Label{Name: "client", Value: fmt.Sprint("c,", i)}
			c.Inc(statsset.Key(client, code))
			c.Inc(statsset.Key(client))
		}
		c.Add(2, statsset.Key(code, statsset.Label{Name: "zone", Value: "a"}))
		c.Add(99, statsset.Key(code))
	})
	assert.Equal(t, map[string]float64{"code=500": 99, "client=(other),code=500": 10, "(other)": 10, "code=500,other_labels=(other),zone=a": 2}, got)
}

func TestInventedLabelNamesStayBounded(t *testing.T) {
	var sum float64
	got := foldedCounter(t, statsset.Options{OpenLabels: true}, 1, func(c *statsset.Counter) {
		for i := range 3000 {
			c.Inc(statsset.Key(statsset.Label{Name: fmt.Sprint("n", i), Value: "x"}))
		}
	})
	for key, value := range got {
		require.True(t, key == statsset.OverflowKey || keytext.IsPairs(key), key)
		sum += value
	}
	assert.Less(t, len(got), 30)
	assert.EqualValues(t, 3000, sum)
}

func TestLevelsFoldByTheirStatsRule(t *testing.T) {
	for unit, rest := range map[string]float64{"bytes": 3, "ms": 2} {
		m := statstest.NewManager(t, manager.Options{})
		g := m.Gauge("S", statsset.Options{Labels: []string{"queue"}, Unit: unit})
		for i, queue := range []string{"a", "b", "c"} {
			g.Set(int64(i+1), queue)
		}
		stat := read(m).Stat("S")
		assert.Equal(t, map[string]float64{"c": 3, "(other)": rest}, values(toprows.Fold(stat, 1)))
		assert.Equal(t, []string{"b", "c"}, keysOf(toprows.Largest(stat, 2)))
	}
}

func TestFolderGivesTheRuleAlone(t *testing.T) {
	fold := toprows.Folder(&statsset.Stat{Options: clientAndResult}, []string{"a@ok", "b@ok", "c@error"})
	assert.Equal(t, "(other)@error", fold("c@error"))
}
