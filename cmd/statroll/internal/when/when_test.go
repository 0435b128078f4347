package when

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRange(t *testing.T) {
	zone, err := Zone("America/New_York")
	require.NoError(t, err)
	// The clocks went back on the day before.
	now := time.Date(2026, 11, 2, 9, 30, 0, 0, zone)
	show := func(instant int64) string {
		if instant == math.MinInt64 || instant == math.MaxInt64 {
			return "open"
		}
		return time.Unix(instant, 0).In(zone).Format("01-02 15:04:05")
	}
	for s, want := range map[Selection]string{
		{}:                                  "open open",
		{Since: "03:07"}:                    "11-02 03:07:00 open",
		{Since: "3:07:09"}:                  "11-02 03:07:09 open",
		{Since: "3 PM"}:                     "11-01 15:00:00 open",
		{Since: "1h30m"}:                    "11-02 08:00:00 open",
		{Since: "2 hours ago"}:              "11-02 07:30:00 open",
		{Since: "-10min", Until: "now"}:     "11-02 09:20:00 11-02 09:30:00",
		{Since: "Yesterday 23:00"}:          "11-01 23:00:00 open",
		{Since: "2026/10/5T08:00"}:          "10-05 08:00:00 open",
		{Until: "2026-11-02T12:00:00Z"}:     "open 11-02 07:00:00",
		{Until: "2026-10-31"}:               "open 10-31 00:00:00",
		{Until: "10:00"}:                    "open 11-01 10:00:00",
		{Since: "09:00", Until: "10:00"}:    "11-02 09:00:00 11-02 10:00:00",
		{Day: "yesterday"}:                  "11-01 00:00:00 11-02 00:00:00",
		{Day: "yesterday", Around: "03:07"}: "11-01 03:02:00 11-01 03:12:00",
		{Day: "today"}:                      "11-02 00:00:00 11-02 09:30:00",
		{Day: "2026-11-02", Until: "18:00"}: "11-02 00:00:00 11-02 18:00:00",
		{Around: "09:32"}:                   "11-02 09:27:00 11-02 09:37:00",
	} {
		r, err := s.Range(now.AddDate(0, 0, -40), now)
		require.NoError(t, err, s)
		assert.Equal(t, want, show(r.From)+" "+show(r.To), s)
	}

	day, _ := Selection{Day: "yesterday"}.Range(now, now)
	assert.EqualValues(t, 25*3600, day.Seconds())
	short, _ := Selection{Until: "10:00"}.Range(now.Add(-time.Hour), now)
	assert.Equal(t, "11-02 10:00:00", show(short.To), "not a day before the log")

	for _, typed := range []string{"25:00", "2026-02-30", "01/02/2026", "5", "2 fortnights", "99999999999d", "today 3"} {
		assert.ErrorContains(t, Selection{Since: typed}.Check(), typed)
	}
}

func TestADayThatHasNoMidnight(t *testing.T) {
	zone, err := Zone("America/Santiago")
	require.NoError(t, err)
	now := time.Date(2026, 9, 6, 12, 0, 0, 0, zone)
	day, err := Selection{Day: "2026-09-06"}.Range(now, now)
	require.NoError(t, err)
	assert.Equal(t, "2026-09-06 01:00:00", time.Unix(day.From, 0).In(zone).Format(time.DateTime))
	assert.EqualValues(t, 23*3600, day.Seconds())
}

func TestZone(t *testing.T) {
	for name, want := range map[string]int{"utc": 0, "GMT+8": 8 * 60, "+05:45": 345, "-0330": -210, "Asia/Shanghai": 480} {
		zone, err := Zone(name)
		require.NoError(t, err)
		_, offset := time.Date(2026, 1, 1, 0, 0, 0, 0, zone).Zone()
		assert.Equal(t, want*60, offset, name)
	}
	assert.Len(t, ChangingZones(), 24)
}
