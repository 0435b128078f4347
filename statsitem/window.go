package statsitem

import (
	"strconv"

	"github.com/statroll/statroll/internal/timeline"
)

// Window names a stretch of time. Minutes, hours and days end on the wall clock
// of the manager's zone.
type Window int

const (
	// SinceStart is everything that this process has recorded, up to this
	// instant. A key's total restarts from zero if the key is evicted or deleted.
	SinceStart = Window(timeline.SinceStart)
	// SinceTick is what was recorded after the latest tick. Added to a trailing
	// window, it brings that window up to this instant.
	SinceTick = Window(timeline.SinceTick)

	// ThisMinute is the minute in progress, up to this instant.
	ThisMinute = Window(timeline.ThisMinute)
	// ThisHour is the hour in progress, up to this instant.
	ThisHour = Window(timeline.ThisHour)
	// ThisDay is the day in progress, up to this instant.
	ThisDay = Window(timeline.ThisDay)

	// TrailingMinute is the minute up to the latest tick: six 10-second slots,
	// or fewer and longer ones if the tick does not divide 10 seconds.
	TrailingMinute = Window(timeline.TrailingMinute)
	// TrailingHour is the six 10-minute slots up to the latest tick, the newest
	// of which may be unfinished: 50 to 60 minutes.
	TrailingHour = Window(timeline.TrailingHour)
	// TrailingDay is a day of one-hour slots up to the latest tick, the newest
	// of which may be unfinished: 23 to 24 hours on an ordinary day.
	TrailingDay = Window(timeline.TrailingDay)

	// LastMinute is the last finished minute, as its line printed it. Like the next two,
	// it has no row for a key that has been removed since, though the total covers that key.
	LastMinute = Window(timeline.LastMinute)
	// LastHour is the last finished hour, as its line printed it.
	LastHour = Window(timeline.LastHour)
	// LastDay is the last finished day, as its line printed it.
	LastDay = Window(timeline.LastDay)

	// Period marks the reports of a subscription with a period of its own.
	// Reading it gives nothing.
	Period = Window(timeline.Period)
	// Minutes marks a report of the last minutes, which a query asks for by their number.
	Minutes = Window(timeline.Minutes)
)

var windowNames = [...]string{
	SinceStart: "since_start", SinceTick: "since_tick",
	ThisMinute: "this_minute", ThisHour: "this_hour", ThisDay: "this_day",
	TrailingMinute: "trailing_minute", TrailingHour: "trailing_hour", TrailingDay: "trailing_day",
	LastMinute: "last_minute", LastHour: "last_hour", LastDay: "last_day",
	Period: "period", Minutes: "minutes",
}

// String returns the window's name in snake case, such as "last_minute".
func (w Window) String() string {
	if w < 0 || int(w) >= len(windowNames) {
		return "window(" + strconv.Itoa(int(w)) + ")"
	}
	return windowNames[w]
}
