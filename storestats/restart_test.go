package storestats_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/storestats"
)

// restarter returns a function that starts one run after another, all with the
// same history file and log.
func restarter(t *testing.T, opts storestats.Options) func(at time.Time) *rig {
	history, log := filepath.Join(t.TempDir(), "stats.history"), new(buffer)
	return func(at time.Time) *rig { return startOn(newEngine(t, at, history), opts, log) }
}

// days returns yesterday's total and today's.
func days(m storestats.Marks) [2]int64 {
	return [2]int64{m.TodayMorning - m.YesterdayMorning, m.TodayNow - m.TodayMorning}
}

func yesterdayLine(stamp time.Time, what string, total int64) string {
	return fmt.Sprintf("%s INFO BrokerControllerScheduledThread1 - yesterday %s message total: %d", stamp.Format(time.DateTime), what, total)
}

func TestPitfallRestartZeroesTheDay(t *testing.T) {
	for _, opts := range []storestats.Options{{}, {V4: true}} {
		restart := restarter(t, opts)
		r := restart(noon.Add(-day))
		r.put("orders", 7)
		r.runBy(day-time.Minute, time.Hour)
		r.put("orders", 1000)
		r.get("orders", 500)
		r.close()

		r = restart(noon)
		r.put("orders", 42)
		info := r.Runtime()
		assert.Equal(t, marks(0, 7, 1049), info.PutMarks)
		assert.Equal(t, marks(0, 0, 500), info.GetMarks)
		assert.EqualValues(t, 42, info.PutMessages, "the store's total is this run's")
		assert.Zero(t, info.PutTPS)

		r.runBy(13*time.Hour, time.Hour)
		assert.Equal(t, marks(7, 1049, 1049), r.Runtime().PutMarks)
		assert.Equal(t, []string{
			yesterdayLine(midnight, "put", 7), yesterdayLine(midnight, "get", 0),
			yesterdayLine(midnight.Add(day), "put", 1042), yesterdayLine(midnight.Add(day), "get", 500),
		}, r.log.lines("yesterday"))
	}
}

func TestMidnightPassesWhileDown(t *testing.T) {
	for down, yesterday := range map[time.Duration]int64{12 * time.Hour: 1000, day: 1000, 2 * day: 0, 40 * day: 0} {
		restart := restarter(t, storestats.Options{})
		r := restart(noon)
		r.put("orders", 1000)
		r.close()
		assert.Empty(t, r.log.lines("yesterday"))

		for run := range int64(3) {
			r = restart(noon.Add(down + time.Duration(run)*time.Minute))
			r.put("orders", 1)
			assert.Equal(t, [2]int64{yesterday, run + 1}, days(r.Runtime().PutMarks), "down for %v, run %d", down, run)
			r.close()
		}
		assert.Equal(t, []string{yesterdayLine(midnight.Add(day), "put", 1000)}, r.log.lines("yesterday put"), down)
	}
}

func TestRandomRestartsKeepEveryDayWhole(t *testing.T) {
	// Some spans are whole hours, so that runs also begin and end on midnight.
	spans := []time.Duration{0, 20 * time.Second, 40 * time.Second, time.Hour, 3 * time.Hour, 12 * time.Hour, day}
	for seed := range uint64(statstest.Size(8, 2)) {
		random := rand.New(rand.NewPCG(seed, 1))
		span := func() time.Duration { return spans[random.IntN(len(spans))] }
		restart, now := restarter(t, storestats.Options{V4: seed%2 == 1}), noon
		want := make(map[time.Time]int64) // by the end of the day
		var all int64
		for range 12 {
			r := restart(now)
			for range 3 {
				n, end := 1+random.IntN(1000), r.clock.Now().Truncate(day).Add(day)
				r.put("orders", n)
				want[end] += int64(n)
				all += int64(n)
				got := r.Runtime().PutMarks
				require.Equal(t, [2]int64{want[end.Add(-day)], want[end]}, days(got), "seed %d at %v", seed, r.clock.Now())
				require.GreaterOrEqual(t, got.YesterdayMorning, int64(0))
				r.runBy(span(), 6*time.Hour)
			}
			r.close()
			now = r.clock.Now().Add(span())
		}

		log := restart(now.Add(day)).log
		for end, total := range want {
			assert.Equal(t, []string{yesterdayLine(end, "put", total)}, log.lines(end.Format(time.DateTime), "yesterday put"), "seed %d", seed)
		}
		assert.Equal(t, all, log.sum(t, "put message total:"), "seed %d", seed)
		assert.EqualValues(t, 12*3, log.sum(t, "TotalPut"), "seed %d", seed)
	}
}
