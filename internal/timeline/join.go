package timeline

import "time"

const roomTicks = 1 << 32

// MakeRoom lets a new timeline be joined with an earlier one later. That one's slots and idle
// keys must then count as older than any of its own, and neither ticks nor ages can be negative.
func (t *Timeline) MakeRoom() { t.tick, t.age = roomTicks, 7*day }

// Join adds the running time of a process that ran before this one, and until stopped beside it.
// Earlier has been resumed at this timeline's latest tick. Join returns the slot that now
// stands for each of earlier's. It leaves out those of a minute or less, which are soon gone.
func (t *Timeline) Join(earlier *Timeline, stopped time.Time) map[int]int {
	slots := map[int]int{}
	t.tick++ // so that keys see the slots which are begun here
	for l := TenMinutes; l < levels; l++ {
		r := &t.rings[l]
		if !r.open {
			t.push(l, slot{born: t.age, start: r.from, end: r.from})
			r.open = true
		}
		for n := range rings[l].size {
			from := earlier.back(l, n)
			s := earlier.slots[from]
			if s.opened == 0 {
				break
			}
			// The earlier ticks are numbered so that they end where this timeline's began.
			s.opened, s.born = max(s.opened-earlier.tick+roomTicks, 1), s.born-earlier.age+t.age
			to, found := r.head, true
			if n > 0 || !earlier.rings[l].open {
				to, found = t.finishedSlot(l, s.end)
			}
			if found {
				t.slots[to].join(s, stopped)
				slots[from] = to
			}
		}
	}
	t.index()
	return slots
}

// finishedSlot returns the slot with this end or, if all end later, the unused one before them.
func (t *Timeline) finishedSlot(l Level, end time.Time) (int, bool) {
	for n := 1; n < rings[l].size; n++ {
		i := t.back(l, n)
		if s := &t.slots[i]; s.opened == 0 || !s.end.After(end) {
			return i, s.opened == 0 || s.end.Equal(end)
		}
	}
	return 0, false
}

// join counts once the time in which both processes ran.
func (s *slot) join(earlier slot, stopped time.Time) {
	switch {
	case s.opened == 0:
		*s = earlier
	case earlier.elapsed > 0:
		s.elapsed += earlier.elapsed - Overlap(s.start, stopped, min(s.elapsed, earlier.elapsed))
		if earlier.start.Before(s.start) {
			s.start, s.born = earlier.start, earlier.born
		}
	}
}

// Overlap returns how long two processes both ran, up to a limit.
func Overlap(oneStarted, otherStopped time.Time, limit time.Duration) time.Duration {
	return min(max(otherStopped.Sub(oneStarted), 0), limit)
}
