package timeline_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/timeline"
)

func TestBoundariesFollowTheWallClock(t *testing.T) {
	for name, c := range map[string]struct {
		zone            string
		size            time.Duration
		floor, at, next string
	}{
		"on a boundary":        {"UTC", time.Minute, "2026-03-01T12:00:00Z", "2026-03-01T12:00:00Z", "2026-03-01T12:01:00Z"},
		"just before one":      {"UTC", time.Minute, "2026-03-01T11:59:00Z", "2026-03-01T11:59:59.999999999Z", "2026-03-01T12:00:00Z"},
		"before 1970":          {"UTC", time.Hour, "1969-12-31T22:00:00Z", "1969-12-31T22:10:00Z", "1969-12-31T23:00:00Z"},
		"a size of 7 seconds":  {"UTC", 7 * time.Second, "1970-01-01T00:00:56Z", "1970-01-01T00:01:00Z", "1970-01-01T00:01:03Z"},
		"an offset of 5:45":    {"Asia/Kathmandu", time.Hour, "2026-03-01T12:00:00+05:45", "2026-03-01T12:50:00+05:45", "2026-03-01T13:00:00+05:45"},
		"its ten minutes":      {"Asia/Kathmandu", 10 * time.Minute, "2026-03-01T12:00:00+05:45", "2026-03-01T12:07:00+05:45", "2026-03-01T12:10:00+05:45"},
		"a skipped hour":       {"America/New_York", time.Hour, "2026-03-08T01:00:00-05:00", "2026-03-08T01:30:00-05:00", "2026-03-08T03:00:00-04:00"},
		"a repeated hour":      {"America/New_York", time.Hour, "2026-11-01T01:00:00-04:00", "2026-11-01T01:30:00-04:00", "2026-11-01T01:00:00-05:00"},
		"its second time":      {"America/New_York", time.Hour, "2026-11-01T01:00:00-05:00", "2026-11-01T01:30:00-05:00", "2026-11-01T02:00:00-05:00"},
		"a day of 23 hours":    {"America/New_York", day, "2026-03-08T00:00:00-05:00", "2026-03-08T01:00:00-05:00", "2026-03-09T00:00:00-04:00"},
		"a day of 25 hours":    {"America/New_York", day, "2026-11-01T00:00:00-04:00", "2026-11-01T23:30:00-05:00", "2026-11-02T00:00:00-05:00"},
		"half an hour skipped": {"Australia/Lord_Howe", time.Hour, "2026-10-04T02:30:00+11:00", "2026-10-04T02:45:00+11:00", "2026-10-04T03:00:00+11:00"},
		"half an hour again":   {"Australia/Lord_Howe", time.Hour, "2026-04-05T01:30:00+10:30", "2026-04-05T01:45:00+10:30", "2026-04-05T02:00:00+10:30"},
		"midnight is skipped":  {"America/Sao_Paulo", day, "2018-11-03T00:00:00-03:00", "2018-11-03T23:30:00-03:00", "2018-11-04T01:00:00-02:00"},
		"midnight is put off":  {"America/Sao_Paulo", day, "2019-02-16T00:00:00-02:00", "2019-02-16T23:30:00-02:00", "2019-02-17T00:00:00-03:00"},
		"midnight comes twice": {"America/Havana", day, "2024-11-03T00:00:00-04:00", "2024-11-03T00:30:00-04:00", "2024-11-04T00:00:00-05:00"},
		"a date is skipped":    {"Pacific/Apia", day, "2011-12-29T00:00:00-10:00", "2011-12-29T12:00:00-10:00", "2011-12-31T00:00:00+14:00"},
	} {
		t.Run(name, func(t *testing.T) {
			loc, at := zone(t, c.zone), parse(t, c.at).UTC()
			assert.Equal(t, c.floor, timeline.Floor(at, c.size, loc).Format(time.RFC3339Nano))
			assert.Equal(t, c.next, timeline.Next(at, c.size, loc).Format(time.RFC3339Nano))
			length := c.size
			if c.size == day {
				length = parse(t, c.next).Sub(parse(t, c.floor))
			}
			assert.Equal(t, length, timeline.Length(parse(t, c.next), c.size, loc))
		})
	}
}

func TestWindowsTileTimeAroundChangesOfOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, name := range []string{
		"America/New_York", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll",
	} {
		loc := zone(t, name)
		for range 300 {
			_, change := time.Date(2012+random.IntN(6), 1, random.IntN(365), 0, 0, 0, 0, loc).ZoneBounds()
			size := []time.Duration{7 * time.Second, tick, time.Minute, 10 * time.Minute, time.Hour, day}[random.IntN(6)]
			at := change.Add(time.Duration(random.Int64N(int64(4*size))) - 2*size)
			floor, next := timeline.Floor(at, size, loc), timeline.Next(at, size, loc)

			where := []any{"%v at %v in %s: %v to %v", size, at, name, floor, next}
			require.True(t, !floor.After(at) && next.After(at), where...)
			require.Less(t, next.Sub(floor), 2*size, where...)
			require.True(t, timeline.Next(floor, size, loc).Equal(next) && timeline.Next(next.Add(-1), size, loc).Equal(next), where...)
			require.True(t, timeline.Floor(next, size, loc).Equal(next), where...)
			if size == day {
				require.True(t, floor.Add(-1).Day() != at.Day() && floor.Day() == at.Day(), where...)
				require.True(t, next.Add(-1).Day() == at.Day() && next.Day() != at.Day(), where...)
			} else if time.Hour%size == 0 && !next.Equal(change) {
				intoHour := time.Duration(next.Minute()*60+next.Second())*time.Second + time.Duration(next.Nanosecond())
				require.Zero(t, intoHour%size, where...)
			}
		}
	}
}

func TestCadenceThroughSteps(t *testing.T) {
	for name, c := range map[string]struct{ readings, passed []int }{ // in seconds after noon
		"on time":                        {[]int{59, 60, 61, 120}, []int{60, 120}},
		"late, so only the latest":       {[]int{200, 239, 240}, []int{180, 240}},
		"back within the window":         {[]int{50, 10, 60}, []int{60}},
		"back over the boundary passed":  {[]int{60, 55, 60, 119, 120}, []int{60, 120}},
		"back over two, and one recurs":  {[]int{60, 120, 50, 60, 120}, []int{60, 120, 60, 120}},
		"back to before the start":       {[]int{-3600, -3540}, []int{-3540}},
		"forward, and then back as much": {[]int{3600, 10, 60}, []int{3600, 60}},
	} {
		t.Run(name, func(t *testing.T) {
			cadence := timeline.NewCadence(time.Minute, time.UTC, noon)
			var passed []int
			for _, seconds := range c.readings {
				wall := noon.Add(time.Duration(seconds) * time.Second)
				if cadence.Reached(wall) {
					require.True(t, cadence.Reached(wall), "it stays so until Pass")
					passed = append(passed, int(cadence.Pass(wall).Sub(noon).Seconds()))
				}
				require.True(t, cadence.Due().After(wall))
			}
			assert.Equal(t, c.passed, passed)
		})
	}
}
