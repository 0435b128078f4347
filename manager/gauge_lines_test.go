package manager_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

func TestAGaugeAtRestAtZeroPrintsOnce(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byTopic)
	g.Add(1, "rested")
	g.Add(-1, "rested")
	g.Set(7, "steady")
	for range 12 {
		g.Set(0, "written")
		r.run(5 * time.Minute)
	}
	assert.Len(t, r.log.lines("[G] [rested]"), 1)
	assert.Len(t, r.log.lines("[G] [steady]"), 12)
	assert.Len(t, r.log.lines("[G] [written]"), 12)
	g.Add(2, "rested")
	r.run(5 * time.Minute)
	g.Add(-2, "rested")
	r.run(20 * time.Minute)
	assert.Len(t, r.log.lines("[G] [rested]"), 3)
}

func TestTheLogShrinksAgainAfterAFloodOfGaugeKeys(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", byQueue(0))
	g.Set(1000, "good", "orders")
	for i := range 3000 {
		g.Set(int64(i%3), "mallory", numbered("q", i))
	}
	r.runBy(time.Hour, 5*time.Minute)
	g.Set(1, "good", "small")
	r.runBy(10*time.Minute, 5*time.Minute)
	last := "13:10:00 INFO - [G] ["
	assert.Len(t, r.log.lines(last), 102)
	assert.Len(t, r.log.lines(last+"good@"), 2)
	assert.EqualValues(t, 3000, r.log.Sum(t, regexp.MustCompile(`Value: (\d+)`), last+"mallory@"))
}

func TestARetiredGaugeKeysLastLineHasItsPeak(t *testing.T) {
	for _, period := range []time.Duration{0, 5 * time.Minute} {
		r, log := start(t, noon), new(buffer)
		require.NoError(t, r.Subscribe("peaks", statslog.Consumer(log, statslog.Options{Peaks: true}), manager.SubscribeOptions{Period: period}))
		g := r.Gauge("G", byTopic)
		g.Set(9000, "long")
		g.Set(5, "deleted")
		r.run(4 * time.Minute)
		g.Set(70, "brief")
		g.Set(3, "brief")
		g.Set(50, "back")
		r.Retire("topic", "long")
		r.Retire("topic", "brief")
		r.Retire("topic", "back")
		g.Delete("deleted")
		g.Set(1, "back")
		r.run(11 * time.Minute)
		assert.Len(t, log.lines("[G] [long]", "Value: 9000 MIN: 9000 MAX: 9000"), 1)
		assert.Len(t, log.lines("[G] [brief]", "Value: 3 MIN: 3 MAX: 70"), 1)
		assert.Len(t, log.lines("[G] [back]", "Value: 1 MIN: 1 MAX: 50"), 1)
		assert.Len(t, log.lines("INFO - [G] ["), 5)
		assert.Len(t, r.log.lines("INFO - [G] ["), 3, "without Peaks only keys that have a level print")
	}
}

func TestAGaugesPastStaysWhenAKeyLeaves(t *testing.T) {
	r := start(t, noon)
	g := r.Gauge("G", statsset.Options{Labels: []string{"topic"}})
	g.Set(10, "stays")
	g.Set(5, "leaves")
	r.run(25 * time.Minute)
	g.Retire("leaves")
	r.run(15 * time.Minute)
	var totals []float64
	for _, p := range statstest.History(r.Manager, "G", manager.Query{Window: statsitem.TrailingHour}) {
		totals = append(totals, p.Value())
	}
	assert.Equal(t, []float64{15, 15, 10, 10}, totals)
}
