package timeline

import "time"

const day = 24 * time.Hour

// Next returns the first boundary after t of windows of the given size, on
// loc's wall clock. Windows of 24 hours end when the date changes.
func Next(t time.Time, size time.Duration, loc *time.Location) time.Time {
	t = t.In(loc)
	first, _ := split(t, size)
	for {
		_, into := split(t, size)
		boundary := t.Add(size - into)
		_, change := t.ZoneBounds()
		if change.IsZero() || !change.After(t) || boundary.Before(change) {
			return boundary
		}
		// The offset changes first, and the wall clock jumps.
		index, into := split(change, size)
		if index > first || size != day && (into == 0 || boundary.Equal(change)) {
			return change
		}
		t = change
	}
}

// split numbers the window that t's wall clock is in, and says how far.
func split(t time.Time, size time.Duration) (index int64, into time.Duration) {
	_, offset := t.Zone()
	wall := time.Duration(t.UnixNano()) + time.Duration(offset)*time.Second
	into = (wall%size + size) % size
	return int64((wall - into) / size), into
}

// Floor returns the last boundary at or before t.
func Floor(t time.Time, size time.Duration, loc *time.Location) time.Time {
	boundary := Next(t.Add(-3*size), size, loc)
	for next := boundary; !next.After(t); next = Next(next, size, loc) {
		boundary = next
	}
	return boundary
}

// Length returns the nominal length of the window that ends at end: its size,
// except on a day when the clocks change.
func Length(end time.Time, size time.Duration, loc *time.Location) time.Duration {
	if size != day {
		return size
	}
	midnight := Floor(end.Add(-1), day, loc)
	return Next(midnight, day, loc).Sub(midnight)
}

// Cadence follows the boundaries of one window size through steps of the wall
// clock.
type Cadence struct {
	size        time.Duration
	loc         *time.Location
	due, passed time.Time
	seen        time.Time
}

// NewCadence returns a cadence that is due at the first boundary after wall.
func NewCadence(size time.Duration, loc *time.Location, wall time.Time) Cadence {
	c := Cadence{size: size, loc: loc}
	c.aim(wall)
	return c
}

// aim picks the next boundary after wall. It skips the one last passed, so that
// a small step back makes one longer window and not two with the same stamp.
func (c *Cadence) aim(wall time.Time) {
	c.seen = wall
	if c.due = Next(wall, c.size, c.loc); c.due.Equal(c.passed) {
		c.due = Next(c.due, c.size, c.loc)
	}
}

// Due returns the next boundary.
func (c *Cadence) Due() time.Time { return c.due }

// Reached reports whether the next boundary has come. It stays so until Pass.
func (c *Cadence) Reached(wall time.Time) bool {
	if wall.Before(c.seen) {
		c.aim(wall)
	}
	c.seen = wall
	return !wall.Before(c.due)
}

// Pass moves beyond wall, and returns the latest boundary that was reached.
func (c *Cadence) Pass(wall time.Time) time.Time {
	c.passed = Floor(wall, c.size, c.loc)
	c.aim(wall)
	return c.passed
}
