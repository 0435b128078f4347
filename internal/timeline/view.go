package timeline

import (
	"math"
	"time"
)

// Window names a stretch of time that can be read.
type Window int

// The windows. Package statsitem documents them.
const (
	SinceStart Window = iota
	SinceTick
	ThisMinute
	ThisHour
	ThisDay
	TrailingMinute
	TrailingHour
	TrailingDay
	LastMinute
	LastHour
	LastDay
	Period
	Minutes
)

var windowLevels = map[Window]Level{
	ThisMinute: Minute, ThisHour: Hour, ThisDay: Day,
	TrailingMinute: Fine, TrailingHour: TenMinutes, TrailingDay: Hour,
	LastMinute: Minute, LastHour: Hour, LastDay: Day,
}

// View says how to read one window from any key. It holds until the next tick.
type View struct {
	Window     Window
	Start, End time.Time
	// Elapsed is the running time within the window, and Nominal its full
	// length if it is a finished one.
	Elapsed, Nominal time.Duration
	// Untaken is the running time since the latest tick.
	Untaken time.Duration

	// Slots make up the window, and Before the one before a finished one.
	Slots, Before Mask
	// Live adds what no tick has taken yet.
	Live bool
	// Histogram says that distributions have their quantiles for this window.
	Histogram bool
	// Point says that the view is one slot of a trailing window.
	Point bool
	// Series says that the figures since start are for cumulative series. A folded row then
	// leaves out those of the evicted keys that have had series of their own.
	Series bool
	// Period is the index of the subscription period, for that window.
	Period int
}

// Partial reports whether a finished window is more than a second off its
// nominal length.
func (v *View) Partial() bool {
	return v.Nominal > 0 && (v.Elapsed-v.Nominal).Abs() > time.Second
}

// View returns how to read a window at the given time. Unknown windows are empty.
func (t *Timeline) View(w Window, now Instant) View {
	v := View{Window: w, Start: now.Wall, End: now.Wall, Untaken: t.Since(now)}
	l := windowLevels[w]
	r := &t.rings[l]
	switch w {
	case SinceStart:
		v.Start, v.Elapsed, v.Slots = t.began, t.ran, Total
		v.Live, v.Histogram = true, true
	case SinceTick:
		v.Start, v.Live = t.last.Wall, true
	case ThisMinute, ThisHour, ThisDay:
		v.Start, v.Live, v.Histogram = r.from, true, true
		if r.open {
			head := &t.slots[r.head]
			v.Start, v.Elapsed, v.Slots = head.start, head.elapsed, 1<<r.head
		}
	case TrailingMinute, TrailingHour, TrailingDay:
		t.cover(&v, t.trailing[l])
	case LastMinute, LastHour, LastDay:
		t.coverLast(&v, l)
	case Period: // only its subscription's reports have one
		v.Period = math.MaxInt
	}
	if v.Live {
		v.Elapsed += v.Untaken
	}
	v.Normalize(t.loc)
	return v
}

// Normalize puts the view's bounds in loc. If the wall clock was stepped back, Start
// may lie after End, and is then worked out from the running time.
func (v *View) Normalize(loc *time.Location) {
	if v.Start.After(v.End) {
		v.Start = v.End.Add(-v.Elapsed)
	}
	v.Start, v.End = v.Start.In(loc), v.End.In(loc)
}

func (t *Timeline) coverLast(v *View, l Level) {
	r := &t.rings[l]
	v.Histogram = true
	last := r.head
	if r.open {
		last = t.back(l, 1)
	} else {
		v.Before = 1 << t.back(l, 1)
	}
	if t.slots[last].opened == 0 {
		v.Start, v.End = t.began, t.began
		return
	}
	t.cover(v, 1<<last)
	v.Nominal = Length(v.End, r.cadence.size, t.loc)
}

// cover makes v the view of some slots of one ring.
func (t *Timeline) cover(v *View, slots Mask) {
	v.Slots = slots
	var oldest, newest int64
	for i := range slots.Each() {
		s := &t.slots[i]
		v.Elapsed += s.elapsed
		if oldest == 0 || s.opened < oldest {
			oldest, v.Start = s.opened, s.start
		}
		if s.opened > newest {
			newest, v.End = s.opened, s.end
		}
	}
}

// indexTrailing picks for each trailing window the newest slots that fit into
// its length, and at least those that cover the next shorter window.
func (t *Timeline) indexTrailing() {
	wall := t.last.Wall.In(t.loc)
	lengths := [levels]time.Duration{Fine: time.Minute, TenMinutes: time.Hour, Hour: wall.Sub(wall.AddDate(0, 0, -1))}
	lateness := min(t.every/2, 5*time.Second)
	reach := t.tick
	for _, l := range []Level{Fine, TenMinutes, Hour} {
		t.trailing[l] = 0
		if today := t.slots[t.rings[Day].head].opened; l == Hour && today > 0 {
			reach = min(reach, today) // a day that began or ended with a jump of the clock
		}
		covered := t.tick + 1
		for n := range rings[l].size {
			i := t.back(l, n)
			s := &t.slots[i]
			if s.opened == 0 || n > 0 && covered <= reach && t.age-s.born > lengths[l]+lateness {
				break
			}
			t.trailing[l] |= 1 << i
			covered = s.opened
		}
		reach = covered
	}
}

// History returns a view of each slot of a trailing window, oldest first.
func (t *Timeline) History(w Window) (views []View) {
	if w < TrailingMinute || w > TrailingDay {
		return nil
	}
	l := windowLevels[w]
	for n := rings[l].size - 1; n >= 0; n-- {
		if slot := t.trailing[l] & (1 << t.back(l, n)); slot != 0 {
			v := View{Window: w, Point: true}
			t.cover(&v, slot)
			v.Normalize(t.loc)
			views = append(views, v)
		}
	}
	return views
}
