package modeltest

import (
	"slices"
	"time"

	"github.com/statroll/statroll/statsitem"
)

const day = 24 * time.Hour

// cadence follows the boundaries of one window size. It suits sizes that divide
// an hour, and the day, in zones whose clocks change by whole hours.
type cadence struct {
	size        time.Duration
	due, passed time.Time
}

func (c *cadence) floor(t time.Time) time.Time {
	if c.size == day {
		return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, t.Location())
	}
	_, seconds := t.Zone()
	offset := time.Duration(seconds) * time.Second
	return t.Add(offset).Truncate(c.size).Add(-offset)
}

func (c *cadence) next(t time.Time) time.Time { return c.floor(c.floor(t).Add(c.size * 3 / 2)) }

// aim picks the boundary after now, but never the one passed last.
func (c *cadence) aim(now time.Time) {
	if c.due = c.next(now); c.due.Equal(c.passed) {
		c.due = c.next(c.due)
	}
}

// pass reports whether a boundary has come, and then makes it the one passed last.
func (c *cadence) pass(now time.Time) bool {
	if now.Before(c.due) {
		return false
	}
	c.passed = c.floor(now)
	c.aim(now)
	return true
}

// length returns the nominal length of the window that ends at end.
func (c *cadence) length(end time.Time) time.Duration {
	start := c.floor(end.Add(-1))
	return c.next(start).Sub(start)
}

type rowID struct{ stat, key string }

// totalKey stands for all of a set's keys. No key prints like it.
const totalKey = "all keys"

// window is everything that was recorded in one stretch of time.
type window struct {
	start, end time.Time
	elapsed    time.Duration
	born       time.Duration // the calendar's age at its start
	rows       map[rowID]figures
}

func newWindow(start time.Time) *window {
	return &window{start: start, end: start, rows: map[rowID]figures{}}
}

func (w *window) add(id rowID, f figures) {
	if !f.empty() {
		w.rows[id] = w.rows[id].plus(f)
	}
}

// extend adds a later window.
func (w *window) extend(later *window) *window {
	w.end, w.elapsed = later.end, w.elapsed+later.elapsed
	for id, f := range later.rows {
		w.add(id, f)
	}
	return w
}

// ring is the latest windows of one size, oldest first.
type ring struct {
	cadence
	prints statsitem.Window // what its finished windows are reported as, or SinceStart for none
	slots  []*window
	open   bool      // whether the newest is in progress
	from   time.Time // where the next one starts
}

// back returns the window n places before the newest, or an empty one.
func (r *ring) back(n int) *window {
	if n >= len(r.slots) {
		return newWindow(time.Time{})
	}
	return r.slots[len(r.slots)-1-n]
}

func (r *ring) push(w *window) { r.slots = append(r.slots[max(len(r.slots)-25, 0):], w) }

func (r *ring) finish(end time.Time) []view {
	r.back(0).end, r.open, r.from = end, false, end
	if r.prints == statsitem.SinceStart {
		return nil
	}
	return []view{{window: r.back(0), name: r.prints, before: r.back(1), length: r.length(end)}}
}

// period is the windows of a subscription with a period of its own.
type period struct {
	cadence
	current, before *window
}

func (p *period) finish(end time.Time) view {
	v := view{window: p.current, name: statsitem.Period, before: p.before, length: p.size}
	p.current.end = end
	p.before, p.current = p.current, newWindow(end)
	return v
}

// view is a window as a read or a report names it.
type view struct {
	*window
	name   statsitem.Window
	length time.Duration // nominal, for a finished window
	// before is set for a subscription's report: a key that was active in it has
	// a row of zeros.
	before  *window
	closing bool
}

// The rings of a calendar.
const (
	fine = iota
	minutes
	tenMinutes
	hours
	days
)

// calendar is the model's time, and every window that the engine keeps.
type calendar struct {
	now     time.Time
	age     time.Duration // running time and downtime, without steps of the clock
	tickAge time.Duration // at the latest tick
	ticks   cadence

	sinceStart, sinceTick *window
	rings                 [days + 1]*ring
	periods               []*period
}

func newCalendar(now time.Time, tick time.Duration) *calendar {
	c := &calendar{now: now, ticks: cadence{size: tick}}
	for i, size := range []time.Duration{max(tick, 10*time.Second), time.Minute, 10 * time.Minute, time.Hour, day} {
		c.rings[i] = &ring{cadence: cadence{size: size}}
	}
	c.rings[minutes].prints, c.rings[hours].prints, c.rings[days].prints = statsitem.LastMinute, statsitem.LastHour, statsitem.LastDay
	return c
}

// resume begins a run after a downtime, and returns the hour and day that ended in it.
func (c *calendar) resume(down time.Duration) (finished []view) {
	c.now, c.age = c.now.Add(down), c.age+max(down, 0)
	c.tickAge, c.periods = c.age, nil
	c.sinceStart, c.sinceTick = newWindow(c.now), newWindow(c.now)
	c.ticks.passed = time.Time{}
	c.ticks.aim(c.now)
	for _, r := range c.rings {
		if r.open && !c.now.Before(r.due) {
			finished = append(finished, r.finish(r.due)...)
		}
		if newest := r.back(0); r.open {
			r.passed = r.floor(newest.start)
		} else {
			// The last window is the one that ended last, even if it passed in downtime, but
			// for an hour the last minute is the one that was printed last.
			end := r.floor(c.now)
			if printed := r == c.rings[ringOf[statsitem.LastMinute]] && end.Sub(newest.end) < time.Hour; len(r.slots) > 0 && end.After(newest.end) && !printed {
				gap := newWindow(slices.MaxFunc([]time.Time{r.floor(end.Add(-1)), newest.end}, time.Time.Compare))
				gap.end, gap.born = end, c.age-c.now.Sub(gap.start)
				r.push(gap)
			}
			r.passed, r.from = r.back(0).end, c.now
		}
		r.aim(c.now)
	}
	return finished
}

func (c *calendar) addPeriod(size time.Duration) {
	p := &period{cadence{size: size}, newWindow(c.now), newWindow(c.now)}
	p.aim(c.now)
	c.periods = append(c.periods, p)
}

// live returns the windows that a write reaches at once.
func (c *calendar) live() []*window {
	all := []*window{c.sinceStart, c.sinceTick}
	for _, p := range c.periods {
		all = append(all, p.current)
	}
	return all
}

// move moves both clocks, and returns the windows that this finishes.
func (c *calendar) move(wall, mono time.Duration) (finished []view, ticked bool) {
	c.now, c.age = c.now.Add(wall), c.age+mono
	for _, w := range c.live() {
		w.end, w.elapsed = c.now, w.elapsed+mono
	}
	if wall < 0 {
		c.ticks.aim(c.now)
		for _, r := range c.rings {
			r.aim(c.now)
		}
		for _, p := range c.periods {
			p.aim(c.now)
		}
	}
	for _, p := range c.periods {
		if p.pass(c.now) {
			finished = append(finished, p.finish(p.passed))
		}
	}
	if !c.ticks.pass(c.now) {
		return finished, false
	}
	c.tick(c.ticks.passed)
	for _, r := range c.rings {
		if r.pass(c.now) {
			finished = append(finished, r.finish(r.passed)...)
		}
	}
	return finished, true
}

func (c *calendar) tick(stamp time.Time) {
	for _, r := range c.rings {
		if !r.open {
			r.push(newWindow(r.from))
			r.open, r.back(0).born = true, c.tickAge
		}
		r.back(0).extend(c.sinceTick).end = stamp
	}
	c.sinceTick, c.tickAge = newWindow(c.now), c.age
}

// stop ends a run. With a history file the hour and day stay open.
func (c *calendar) stop(history bool) (finished []view) {
	c.tick(c.now)
	cut := c.rings[:]
	if history {
		cut = cut[:minutes+1]
	}
	for _, r := range cut {
		for _, v := range r.finish(c.now) {
			v.before, v.closing = newWindow(c.now), true
			finished = append(finished, v)
		}
	}
	for _, p := range c.periods {
		finished = append(finished, p.finish(c.now))
	}
	return finished
}

// windows returns every window that has figures of its own.
func (c *calendar) windows() []*window {
	all := c.live()
	for _, r := range c.rings {
		all = append(all, r.slots...)
	}
	for _, p := range c.periods {
		all = append(all, p.before)
	}
	return all
}

var ringOf = map[statsitem.Window]int{
	statsitem.ThisMinute: minutes, statsitem.ThisHour: hours, statsitem.ThisDay: days,
	statsitem.LastMinute: minutes, statsitem.LastHour: hours, statsitem.LastDay: days,
	statsitem.TrailingMinute: fine, statsitem.TrailingHour: tenMinutes, statsitem.TrailingDay: hours,
}

// view returns what a read of a window that does not trail must cover.
func (c *calendar) view(name statsitem.Window) view {
	v, r := view{name: name}, c.rings[ringOf[name]]
	switch name {
	case statsitem.SinceStart:
		v.window = c.sinceStart
	case statsitem.SinceTick:
		v.window = c.sinceTick
	case statsitem.ThisMinute, statsitem.ThisHour, statsitem.ThisDay:
		if v.window = newWindow(r.from); r.open {
			v.window = newWindow(r.back(0).start).extend(r.back(0))
		}
		v.extend(c.sinceTick)
	default:
		if v.window = r.back(0); r.open {
			v.window = r.back(1)
		}
		if v.end.IsZero() {
			v.window = newWindow(c.sinceStart.start)
		} else {
			v.length = r.length(v.end)
		}
	}
	return v
}

// leastTrailing returns how many slots a trailing window must have at least.
func (c *calendar) leastTrailing(name statsitem.Window) (n int) {
	r := c.rings[ringOf[name]]
	length, most := 6*r.size, 6
	switch name {
	case statsitem.TrailingMinute:
		length = time.Minute
	case statsitem.TrailingDay:
		length, most = 23*time.Hour, 24
	}
	for n < min(most, len(r.slots)) && (n == 0 || c.tickAge-r.back(n).born <= length) {
		n++
	}
	return n
}
