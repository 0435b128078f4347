package manager_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
)

// live returns a started manager on the system's clock, for a synctest bubble.
func live(t *testing.T, opts manager.Options) (*manager.Manager, *buffer) {
	t.Helper()
	if opts.Location == nil {
		opts.Location = time.UTC
	}
	opts.Logger = discard
	m, err := manager.New(opts)
	require.NoError(t, err)
	log := new(buffer)
	require.NoError(t, m.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{}))
	m.Start()
	t.Cleanup(func() { _ = m.Close(context.Background()) })
	return m, log
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestDayEndsAtLocalMidnight(t *testing.T) {
	for _, c := range []struct {
		zone, day, stamp string
		hours            float64
		hourLines        int
	}{
		{"America/New_York", "2026-03-08 00:00", "2026-03-09 00:00", 23, 23},
		{"America/New_York", "2026-11-01 00:00", "2026-11-02 00:00", 25, 25},
		{"Australia/Lord_Howe", "2026-10-04 00:00", "2026-10-05 00:00", 23.5, 24},
		{"Australia/Lord_Howe", "2026-04-05 00:00", "2026-04-06 00:00", 24.5, 25},
		{"Asia/Kathmandu", "2026-03-01 00:00", "2026-03-02 00:00", 24, 24},
		{"America/Santiago", "2026-09-05 00:00", "2026-09-06 01:00", 24, 24}, // no midnight follows
		{"America/Santiago", "2026-04-04 00:00", "2026-04-05 00:00", 25, 25}, // 24:00 turns into 23:00
		{"America/Havana", "2026-11-01 00:00", "2026-11-02 00:00", 25, 25},   // midnight comes twice
	} {
		t.Run(c.zone+" "+c.day, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				loc := zone(t, c.zone)
				midnight, err := time.ParseInLocation("2006-01-02 15:04", c.day, loc)
				require.NoError(t, err)
				time.Sleep(time.Until(midnight))
				m, log := live(t, manager.Options{Location: loc, Tick: time.Duration(statstest.Size(10, 60)) * time.Second})
				puts := m.Counter("PUTS", byTopic)
				minutes := int64(c.hours * 60)
				for range minutes {
					puts.Add(120, "orders")
					sleep(time.Minute)
				}
				require.Equal(t, []string{fmt.Sprintf(
					"%s:00 INFO - [PUTS] [orders] Stats In One Day, SUM: %d TPS: 2.00 AVGPT: 120.00", c.stamp, 120*minutes,
				)}, log.lines("[PUTS]", "One Day"))
				require.Len(t, log.lines("[PUTS]", "One Hour", "TPS: 2.00"), c.hourLines)
				log.requireAddsUp(t, "PUTS", 120*minutes)
				require.Equal(t, 120*minutes, read(t, &puts.Table, statsitem.TrailingDay, "orders").Sum())
				require.Len(t, statstest.History(m, puts.Name(), manager.Query{Window: statsitem.TrailingDay}, "orders"), c.hourLines)
			})
		})
	}
}

func TestClockSteps(t *testing.T) {
	for _, step := range []time.Duration{2 * time.Second, 90 * time.Second, 5 * time.Hour, 49 * time.Hour} {
		for _, step := range []time.Duration{step, -step} {
			t.Run(step.String(), func(t *testing.T) {
				r := start(t, noon.Add(11*time.Hour+57*time.Minute))
				puts := r.Counter("PUTS", byTopic)
				seconds := func(n int) {
					for range n {
						puts.Add(100, "orders")
						r.pause(time.Second)
					}
				}
				seconds(181) // to just after midnight
				r.clock.move(step, 0)
				seconds(299)
				require.GreaterOrEqual(t, len(r.log.lines("[PUTS]", "One Minute")), 6, "the lines went on")
				r.close()
				r.log.requireAddsUp(t, "PUTS", 48000)
				require.Equal(t, r.log.lines("[PUTS]"), r.log.lines("[PUTS]", "TPS: 100.00"), "rates follow the monotonic clock")
				require.Len(t, r.log.lines("2026-03-02 00:00:00", "[PUTS]", "One Day"), 1)
			})
		}
	}
}

func TestPausedForAnHour(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	puts.Add(60, "orders")
	r.run(90 * time.Second)
	puts.Add(7260, "orders")
	r.pause(time.Hour)
	puts.Add(30, "orders")
	r.run(30 * time.Second)
	require.Equal(t, []string{
		"2026-03-01 12:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 60 TPS: 1.00 AVGPT: 60.00",
		"2026-03-01 13:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 7260 TPS: 2.00 AVGPT: 7260.00 SPAN: 3630s",
		"2026-03-01 13:00:00 INFO - [PUTS] [orders] Stats In One Hour, SUM: 7320 TPS: 1.98 AVGPT: 3660.00 SPAN: 3690s",
		"2026-03-01 13:02:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 30 TPS: 1.00 AVGPT: 30.00 SPAN: 30s",
	}, r.log.lines("[PUTS]"))
}

// TestWindowsMatchTheEvents compares every window with a count of the
// events between its bounds, through missed ticks and long silences.
func TestWindowsMatchTheEvents(t *testing.T) {
	for _, tick := range []time.Duration{2 * time.Second, 10 * time.Second, 30 * time.Second} {
		rng := rand.New(rand.NewPCG(7, uint64(tick)))
		r := newRig(t, noon.In(zone(t, "Asia/Kathmandu")), manager.Options{Tick: tick}, nil)
		puts := r.Counter("PUTS", byTopic)
		puts.Item("orders")
		r.Start()
		var events []time.Time
		for range statstest.Size(1500, 200) {
			if rng.IntN(3) > 0 {
				puts.Inc("orders")
				events = append(events, r.Now())
			}
			r.runBy(tick*time.Duration(1+rng.IntN(4)), tick)
			if rng.IntN(20) == 0 {
				r.runBy(time.Duration(60*(1+rng.IntN(120))-r.Now().Second())*time.Second, time.Minute)
			}
			sums := map[statsitem.Window]int64{}
			for w := range statsitem.Period {
				report := r.Read(manager.Query{Window: w, Stats: []string{"PUTS"}})
				var want int64
				for _, at := range events {
					if !at.Before(report.Start) && at.Before(report.End) {
						want++
					}
				}
				stat := report.Stats[0]
				require.Equal(t, []int64{want, want}, []int64{stat.Rows[0].Sum(), stat.Total.Sum()}, "%v at %v", w, r.Now())
				require.Equal(t, report.End.Sub(report.Start), report.Elapsed, w)
				sums[w] = want
			}
			require.GreaterOrEqual(t, sums[statsitem.TrailingDay], sums[statsitem.TrailingHour])
			require.GreaterOrEqual(t, sums[statsitem.TrailingHour], sums[statsitem.TrailingMinute])
		}
	}
}

func TestTrailingWindowsSlide(t *testing.T) {
	r := start(t, noon)
	puts := r.Counter("PUTS", byTopic)
	for range 26 * 360 {
		puts.Add(10, "orders")
		r.run(10 * time.Second)
	}
	for w, want := range map[statsitem.Window][2]int{
		statsitem.TrailingMinute: {60, 6}, statsitem.TrailingHour: {3600, 6}, statsitem.TrailingDay: {86400, 24},
	} {
		s := read(t, &puts.Table, w, "orders")
		require.EqualValues(t, want[0], s.Sum(), w)
		require.Equal(t, 1.0, s.TPS())
		points := r.slots(puts.Name(), w, "orders")
		require.Len(t, points, want[1])
		require.Equal(t, points, r.slots(puts.Name(), w))
		require.Equal(t, r.Now(), points[len(points)-1].End)
		require.EqualValues(t, want[0]/want[1], points[0].Sum())
	}
}

func TestMockClock(t *testing.T) {
	mock := clock.NewMock()
	m, log := live(t, manager.Options{Clock: mock})
	m.Counter("PUTS", byTopic).Add(600, "orders")
	mock.Add(time.Minute)
	require.NoError(t, m.Sync(t.Context()))
	require.Equal(t,
		[]string{"1970-01-01 00:01:00 INFO - [PUTS] [orders] Stats In One Minute, SUM: 600 TPS: 10.00 AVGPT: 600.00"},
		log.lines("[PUTS]"))
}
