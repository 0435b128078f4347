package storestats_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/storestats"
)

const day = 24 * time.Hour

func marks(yesterdayMorning, todayMorning, todayNow int64) storestats.Marks {
	return storestats.Marks{YesterdayMorning: yesterdayMorning, TodayMorning: todayMorning, TodayNow: todayNow}
}

func TestMarksAreCumulative(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	for _, n := range []int{1, 20, 300} { // with no read in between
		r.put("orders", n)
		r.get("orders", 2*n)
		r.runBy(day, time.Hour)
	}
	r.put("orders", 4000)
	puts, gets := r.Daily.Marks()
	assert.Equal(t, marks(21, 321, 4321), puts)
	assert.Equal(t, marks(42, 642, 642), gets)

	r.runBy(2*day, time.Hour)
	assert.Equal(t, marks(4321, 4321, 4321), r.Runtime().PutMarks)
	assert.Equal(t, []string{
		"yesterday put message total: 1", "yesterday put message total: 20", "yesterday put message total: 300",
		"yesterday put message total: 4000", "yesterday put message total: 0",
	}, messages(r.log.lines("yesterday put")))
}

func TestV4TotalsIncludeSystemTopics(t *testing.T) {
	for v4, want := range map[bool][2]int64{false: {1, 2}, true: {11, 22}} {
		r := start(t, midnight.Add(-time.Minute), storestats.Options{V4: v4})
		r.put("orders", 1)
		r.get("orders", 2)
		r.put("SCHEDULE_TOPIC_XXXX", 10)
		r.get("SCHEDULE_TOPIC_XXXX", 20)
		r.run(time.Minute)
		puts, gets := r.Daily.Marks()
		assert.Equal(t, want, [2]int64{puts.TodayMorning, gets.TodayMorning})
		assert.Equal(t, want, [2]int64{r.log.sum(t, "put message total:"), r.log.sum(t, "get message total:")})
	}
}

func TestCloseIsNotMidnight(t *testing.T) {
	for _, sinceMidnight := range []time.Duration{0, time.Hour} {
		r := start(t, noon, storestats.Options{})
		r.put("orders", 5)
		r.runBy(12*time.Hour+sinceMidnight, time.Hour)
		r.put("orders", 2)
		r.close()
		assert.Equal(t, marks(0, 5, 7), r.Runtime().PutMarks)
		assert.Equal(t, []string{"yesterday put message total: 5"}, messages(r.log.lines("yesterday put")))
	}
}

func TestMarksSurviveAClockSetBackByDays(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	r.put("orders", 1)
	r.runBy(day, time.Hour)
	r.pause(-10 * day)
	for _, n := range []int{20, 300, 4000} {
		r.put("orders", n)
		r.runBy(day, time.Hour)
	}
	assert.Equal(t, marks(321, 4321, 4321), r.Runtime().PutMarks)
}

func TestMarksHoldStillUnderWritersAndMidnights(t *testing.T) {
	r := start(t, noon, storestats.Options{})
	stop, puts := make(chan struct{}), 0
	var wg sync.WaitGroup
	wg.Go(func() {
		var last storestats.Marks
		for {
			r.put("orders", 1)
			puts++
			now, _ := r.Daily.Marks()
			if !assert.EqualValues(t, puts, now.TodayNow) || !assert.GreaterOrEqual(t, now.TodayMorning, last.TodayMorning) {
				return
			}
			last = now
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	r.runBy(time.Duration(statstest.Size(300, 60))*day, day)
	close(stop)
	wg.Wait()
	assert.Equal(t, r.Runtime().PutMarks.TodayMorning, r.log.sum(t, "put message total:"))
}
