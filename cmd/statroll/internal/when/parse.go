package when

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Range is the instants after From, up to and including To: a window that ends
// at To is inside, and one that ends at From is not.
type Range struct{ From, To int64 }

// Always is the range of all time.
func Always() Range { return Range{math.MinInt64, math.MaxInt64} }

// Clip returns the part of r that is inside other, which may be empty.
func (r Range) Clip(other Range) Range { return Range{max(r.From, other.From), min(r.To, other.To)} }

// Empty reports whether r has no length.
func (r Range) Empty() bool { return r.To <= r.From }

// Has reports whether a window that ends at an instant ends inside r.
func (r Range) Has(end int64) bool { return r.From < end && end <= r.To }

// Holds reports whether all of other is inside r.
func (r Range) Holds(other Range) bool { return r.From <= other.From && other.To <= r.To }

// Seconds returns the length of a bounded range.
func (r Range) Seconds() int64 { return max(0, r.To-r.From) }

// margin is how far Selection.Around reaches to either side.
const margin = 5 * time.Minute

// Selection is a range of time as typed. Any part may be empty.
type Selection struct{ Since, Until, Day, Around string }

// IsSet reports whether any part is given.
func (s Selection) IsSet() bool { return s != Selection{} }

// Check finds the mistakes in s that do not depend on the log.
func (s Selection) Check() error {
	if _, err := s.Range(time.Unix(0, 0), time.Unix(0, 0)); !errors.Is(err, errBackwards) {
		return err
	}
	return nil
}

var errBackwards = errors.New("the selected time ends before it begins")

// Range resolves s for a log that reaches from start to now. Relative times
// count back from now, in its zone.
func (s Selection) Range(start, now time.Time) (Range, error) {
	r := Always()
	// A time of day is the latest such up to a limit. An end may lie past the log,
	// rather than a day earlier and before all of it.
	last, lastStart, lastEnd := now.Add(margin), now.Add(-time.Second), now
	if dayLater := start.AddDate(0, 0, 1); dayLater.After(now) {
		lastEnd = dayLater
	}
	if s.Day != "" {
		day, ok := parseDay(normal(s.Day), now)
		if !ok {
			return r, fmt.Errorf("--day: cannot read %q: use today, yesterday or a date such as 2026-03-01", s.Day)
		}
		next := midnight(day, 1)
		r, lastEnd = Range{day.Unix(), next.Unix()}, next
		if normal(s.Day) == "today" && now.After(day) {
			r.To = now.Unix() // The rest of it is not missing from the log.
		}
		last, lastStart = next.Add(-time.Second), next.Add(-time.Second)
	}
	if s.Around != "" {
		t, err := parse("--around", s.Around, now, last)
		if err != nil {
			return r, err
		}
		r = r.Clip(Range{t.Add(-margin).Unix(), t.Add(margin).Unix()})
	}
	if s.Since != "" {
		t, err := parse("--since", s.Since, now, lastStart)
		if err != nil {
			return r, err
		}
		r.From = max(r.From, t.Unix())
		// "--since 23:50 --until 00:10" ends at the first 00:10 after its start.
		lastEnd = t.AddDate(0, 0, 1)
	}
	if s.Until != "" {
		t, err := parse("--until", s.Until, now, lastEnd)
		if err != nil {
			return r, err
		}
		r.To = min(r.To, t.Unix())
	}
	if r.Empty() {
		return r, errBackwards
	}
	return r, nil
}

func normal(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }

func parse(flag, typed string, now, last time.Time) (time.Time, error) {
	text := normal(typed)
	if t, ok := parseMoment(text, now); ok {
		return t, nil
	}
	if t, ok := atClock(last, text); ok {
		if t.After(last) {
			t, _ = atClock(midnight(last, -1), text)
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%s: cannot read %q: use a time such as 03:07, 2h, yesterday, \"yesterday 03:07\" or \"2026-03-01 08:00\"", flag, typed)
}

var dayAndClock = regexp.MustCompile(`^(\S+|\S+\d)[ t](\d.*)$`)

func parseMoment(text string, now time.Time) (time.Time, bool) {
	if text == "now" {
		return now, true
	}
	if d, err := Duration(strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")); err == nil {
		return now.Add(-d), true
	}
	if day, ok := parseDay(text, now); ok {
		return day, true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return t.In(now.Location()), true
		}
	}
	if m := dayAndClock.FindStringSubmatch(text); m != nil {
		if day, ok := parseDay(m[1], now); ok {
			return atClock(day, m[2])
		}
	}
	return time.Time{}, false
}

func parseDay(text string, now time.Time) (time.Time, bool) {
	switch text {
	case "today":
		return midnight(now, 0), true
	case "yesterday":
		return midnight(now, -1), true
	}
	t, err := time.Parse("2006-1-2", strings.ReplaceAll(text, "/", "-"))
	return atWall(t.Unix(), now.Location()), err == nil
}

// midnight returns the start of the day that is days after t's.
func midnight(t time.Time, days int) time.Time {
	y, m, d := t.Date()
	return atWall(time.Date(y, m, d+days, 0, 0, 0, 0, time.UTC).Unix(), t.Location())
}

// atWall differs from time.Date in being definite where clocks change, which
// some zones do at midnight.
func atWall(wall int64, loc *time.Location) time.Time {
	change, _ := ChangeNear(loc, wall)
	return time.Unix(change.Instant(wall, false), 0).In(loc)
}

func atClock(day time.Time, text string) (time.Time, bool) {
	for _, layout := range []string{"15:04", "15:04:05", "3:04pm", "3pm"} {
		if c, err := time.Parse(layout, strings.ReplaceAll(text, " ", "")); err == nil {
			y, m, d := day.Date()
			return atWall(time.Date(y, m, d, c.Hour(), c.Minute(), c.Second(), 0, time.UTC).Unix(), day.Location()), true
		}
	}
	return time.Time{}, false
}

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`)

// Duration reads a length of time such as 90s, 1h30m, 2d or "5 minutes".
func Duration(typed string) (time.Duration, error) {
	const longest = 200 * 365 * 24 * float64(time.Hour)
	var total float64
	for text := normal(typed); ; {
		m := durationPart.FindStringSubmatch(text)
		if m == nil {
			break
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		unit := unitOf(m[2])
		if total += n * float64(unit); unit == 0 || total > longest {
			break
		}
		if text = text[len(m[0]):]; text == "" {
			return time.Duration(total), nil
		}
	}
	return 0, fmt.Errorf("cannot read %q: use a length of time such as 90s, 5m, 2h or 1d", typed)
}

func unitOf(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
