// Package timeline keeps the time of every window, once for all keys. A key
// stores only a figure per slot and the number of the tick that last wrote it;
// the timeline says which slots make up a window and which have been reused
// since.
package timeline

import (
	"iter"
	"math/bits"
	"slices"
	"time"
)

// Instant is one reading of both clocks. Wall has no monotonic part.
type Instant struct {
	Wall time.Time
	Mono time.Duration
}

// Since returns the monotonic time from an earlier instant.
func (i Instant) Since(earlier Instant) time.Duration { return plausible(i.Mono - earlier.Mono) }

// plausible keeps a wildly wrong clock from overflowing any figure.
func plausible(d time.Duration) time.Duration { return min(max(d, 0), 366*day) }

// Level is one ring of slots.
type Level int

// The rings, finest first.
const (
	Fine Level = iota
	Minute
	TenMinutes
	Hour
	Day
	levels
)

// The number of rings, and of the slots in all of them.
const (
	Rings = int(levels)
	Slots = FineSlots + 2 + 6 + 25 + 2
)

// FineSlots is the size of the finest ring, whose slots come first.
const FineSlots = 6

// rings places each level's slots. The hours go last, so that the slots which
// every tick writes lie close together.
var rings = [levels]struct{ first, size int }{
	Fine: {0, FineSlots}, Minute: {6, 2}, Day: {8, 2}, TenMinutes: {10, 6}, Hour: {16, 25},
}

// RingStarts returns the first slot of each ring in ascending order, and then Slots.
func RingStarts() (starts [Rings + 1]int) {
	for l, r := range rings {
		starts[l] = r.first
	}
	starts[Rings] = Slots
	slices.Sort(starts[:])
	return starts
}

// Mask is a set of slots.
type Mask uint64

const (
	// AllSlots holds every slot of the rings.
	AllSlots Mask = 1<<Slots - 1
	// AllFine holds those of the finest ring.
	AllFine Mask = 1<<FineSlots - 1
	// Total stands for the figure since start, which no tick reuses.
	Total Mask = 1 << Slots
)

// First returns the lowest slot of a mask that is not empty.
func (m Mask) First() int { return bits.TrailingZeros64(uint64(m)) }

// Last returns the highest slot of a mask that is not empty.
func (m Mask) Last() int { return bits.Len64(uint64(m)) - 1 }

// Each yields the slots of the mask in ascending order.
func (m Mask) Each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := m; rest != 0; rest &= rest - 1 {
			if !yield(rest.First()) {
				return
			}
		}
	}
}

// slot is the time that one position of a ring covers.
type slot struct {
	opened     int64 // the tick that began it; 0 if never used
	born       time.Duration
	start, end time.Time
	elapsed    time.Duration
}

type ring struct {
	cadence Cadence
	head    int       // the slot that holds the latest tick
	open    bool      // whether the next tick belongs to the head too
	from    time.Time // where the next slot will start
}

// Timeline is not safe for concurrent use, except for reading.
type Timeline struct {
	loc   *time.Location
	every time.Duration
	ticks Cadence

	tick    int64
	last    Instant       // of the latest tick
	age     time.Duration // time since the first run began, downtime included
	began   time.Time
	ran     time.Duration // in this run, up to the latest tick
	stopped bool

	slots [Slots]slot
	rings [levels]ring

	heads, fresh, histograms Mask
	trailing                 [levels]Mask
}

// New returns a timeline that ticks every given time, which divides a minute.
func New(every time.Duration, loc *time.Location, now Instant) *Timeline {
	t := &Timeline{loc: loc, every: every, last: now}
	// A fine slot is a whole number of ticks, and a minute holds at most six.
	fine := every
	for fine < 10*time.Second || time.Minute%fine != 0 {
		fine += every
	}
	for l, size := range [levels]time.Duration{fine, time.Minute, 10 * time.Minute, time.Hour, day} {
		t.rings[l] = ring{cadence: NewCadence(size, loc, now.Wall), head: rings[l].first}
	}
	t.Resume(now, nil)
	return t
}

// Clone returns a copy that later ticks leave alone.
func (t *Timeline) Clone() *Timeline {
	clone := *t
	return &clone
}

// Location returns the zone of the windows.
func (t *Timeline) Location() *time.Location { return t.loc }

// Tick returns the number of the latest tick.
func (t *Timeline) Tick() int64 { return t.tick }

// Last returns the time of the latest tick.
func (t *Timeline) Last() Instant { return t.last }

// Age returns a clock for idleness, as of the latest tick. It ignores steps of
// the wall clock and goes on across restarts.
func (t *Timeline) Age() time.Duration { return t.age }

// Since returns the running time from the latest tick to now.
func (t *Timeline) Since(now Instant) time.Duration {
	if t.stopped {
		return 0
	}
	return now.Since(t.last)
}

// Due returns the wall time of the next tick.
func (t *Timeline) Due() time.Time { return t.ticks.Due() }

// Reached reports whether a tick is due. It must see every reading of the
// sampler, to notice steps of the wall clock.
func (t *Timeline) Reached(wall time.Time) bool {
	for l := range t.rings {
		t.rings[l].cadence.Reached(wall)
	}
	return t.ticks.Reached(wall)
}

// Advance makes a tick, however late, and returns the minute, hour and day that
// it finished, finest first.
func (t *Timeline) Advance(now Instant) (finished []View) {
	t.extend(now, t.ticks.Pass(now.Wall))
	for l := range levels {
		if c := &t.rings[l].cadence; c.Reached(now.Wall) {
			finished = append(finished, t.finish(l, c.Pass(now.Wall))...)
		}
	}
	t.index()
	return finished
}

// Stop makes the last tick, and returns the partial minute.
func (t *Timeline) Stop(now Instant) []View {
	t.extend(now, now.Wall)
	t.stopped = true
	return t.cut(Fine, Minute)
}

// Abandon finishes and returns the partial hour and day, after Stop.
func (t *Timeline) Abandon() []View { return t.cut(TenMinutes, Hour, Day) }

// cut finishes windows early, at the latest tick.
func (t *Timeline) cut(which ...Level) (finished []View) {
	for _, l := range which {
		finished = append(finished, t.finish(l, t.last.Wall)...)
	}
	for i := range finished {
		finished[i].Before = 0 // a stub of a window cannot show that a key went quiet
	}
	t.index()
	return finished
}

// extend adds the time since the latest tick to the head of each ring.
func (t *Timeline) extend(now Instant, stamp time.Time) {
	elapsed := t.Since(now)
	t.tick++
	for l := range levels {
		r := &t.rings[l]
		if !r.open {
			t.push(l, slot{born: t.age, start: r.from})
			r.open = true
		}
		t.slots[r.head].elapsed += elapsed
		t.slots[r.head].end = stamp
	}
	t.age += elapsed
	t.ran += elapsed
	t.last = now
}

func (t *Timeline) push(l Level, s slot) {
	s.opened = t.tick
	t.rings[l].head = t.back(l, rings[l].size-1)
	t.slots[t.rings[l].head] = s
}

// back returns the slot n places before a ring's head.
func (t *Timeline) back(l Level, n int) int {
	first, size := rings[l].first, rings[l].size
	return first + (t.rings[l].head-first+size-n)%size
}

// finish ends a ring's open head, and returns its view if it is one that prints.
func (t *Timeline) finish(l Level, end time.Time) []View {
	r := &t.rings[l]
	r.open, r.from = false, end
	t.slots[r.head].end = end
	if w, prints := lastWindows[l]; prints {
		return []View{t.View(w, t.last)}
	}
	return nil
}

var lastWindows = map[Level]Window{Minute: LastMinute, Hour: LastHour, Day: LastDay}

// index works out the masks that stay the same until the next tick.
func (t *Timeline) index() {
	t.heads, t.fresh, t.histograms = 0, 0, Total
	for l, r := range t.rings {
		t.heads |= 1 << r.head
		if t.slots[r.head].opened == t.tick {
			t.fresh |= 1 << r.head
		}
		if _, prints := lastWindows[Level(l)]; prints {
			t.histograms |= 1<<r.head | 1<<t.back(Level(l), 1)
		}
	}
	t.indexTrailing()
}

// Heads returns the slots that hold the latest tick, one per ring.
func (t *Timeline) Heads() Mask { return t.heads }

// BeganMinute reports whether the latest tick is the first of its minute.
func (t *Timeline) BeganMinute() bool { return t.fresh&(1<<t.rings[Minute].head) != 0 }

// Open returns the slots that the next tick will add to.
func (t *Timeline) Open() (m Mask) {
	for _, r := range t.rings {
		if r.open {
			m |= 1 << r.head
		}
	}
	return m
}

// HistogramSlots is how many slots Histograms returns.
const HistogramSlots = 2 + 2 + 2 + 1

// Histograms returns the slots for which distributions keep quantiles: the present and
// the last minute, hour and day, and the total.
func (t *Timeline) Histograms() Mask { return t.histograms }

// Opened returns the tick that began a slot, or 0 if none has.
func (t *Timeline) Opened(slot int) int64 { return t.slots[slot].opened }

// Newest returns the slot of m that was begun last, if there is any.
func (t *Timeline) Newest(m Mask) (newest Mask) {
	for i := range (m & AllSlots).Each() {
		if newest == 0 || t.slots[i].opened > t.slots[newest.First()].opened {
			newest = 1 << i
		}
	}
	return newest
}

// Reused returns the slots of m that were begun after the given tick. A key
// last written at that tick holds nothing for them.
func (t *Timeline) Reused(m Mask, tick int64) (reused Mask) {
	switch tick {
	case t.tick:
		return 0
	case t.tick - 1:
		return m & t.fresh
	}
	for m &= AllSlots; m != 0; m &= m - 1 {
		if i := m.First(); t.slots[i].opened > tick {
			reused |= 1 << i
		}
	}
	return reused
}
