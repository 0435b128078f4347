package manager_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// seriesRig has a counter with one place, which a retired key gives up at once.
type seriesRig struct {
	*statstest.Rig
	calls *statsset.Counter
}

func newSeriesRig(t *testing.T) seriesRig {
	r := statstest.New(t, statstest.NewClock(time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)), manager.Options{})
	r.Start()
	return seriesRig{r, r.Counter("CALLS", statsset.Options{Labels: []string{"client"}, MaxKeys: 1, HotKeys: -1})}
}

func (r seriesRig) series() map[string]int64 {
	all := map[string]int64{}
	for _, row := range r.Read(manager.Query{Stats: []string{"CALLS"}, Starts: true}).Stat("CALLS").Rows {
		all[row.Key] += row.Sum()
	}
	return all
}

func (r seriesRig) replace(old, next string, n int64) {
	r.calls.Retire(old)
	r.calls.Add(n, next)
}

func TestAnEvictedKeyThatNoReaderHadMovesToItsFoldedSeries(t *testing.T) {
	r := newSeriesRig(t)
	r.calls.Add(5, "a")
	r.Run(time.Minute)
	r.replace("a", "b", 1)
	assert.Equal(t, map[string]int64{"(other)": 5, "b": 1}, r.series())
}

func TestAnEvictedKeyThatAReaderHadLingersWithItsLastTotal(t *testing.T) {
	r := newSeriesRig(t)
	r.calls.Add(5, "a")
	r.series()
	r.calls.Add(2, "a")
	r.replace("a", "b", 1)
	r.Run(14 * time.Minute)
	assert.Equal(t, map[string]int64{"a": 7, "b": 1}, r.series())
	r.Run(2 * time.Minute)
	assert.Equal(t, map[string]int64{"b": 1}, r.series())
}

func TestALingeringKeyGoesOnWhenItIsBackUntilItIsDeleted(t *testing.T) {
	r := newSeriesRig(t)
	r.calls.Add(5, "a")
	r.series()
	r.replace("a", "b", 1)
	r.replace("b", "a", 10)
	r.Run(time.Hour)
	assert.Equal(t, map[string]int64{"(other)": 1, "a": 15}, r.series())
	r.calls.Delete("a")
	r.calls.Add(3, "a")
	assert.Equal(t, map[string]int64{"(other)": 1, "a": 3}, r.series())
}

func TestLingeringKeysAreBounded(t *testing.T) {
	r := newSeriesRig(t)
	for i := range 1100 {
		r.replace(strconv.Itoa(i-1), strconv.Itoa(i), 1)
		r.Read(manager.Query{Stats: []string{"CALLS"}, Starts: true, Top: 1})
	}
	r.Run(10 * time.Second)
	got := r.series()
	assert.Len(t, got, 1000+1)
	assert.Contains(t, got, "99", "the latest stay")
}
