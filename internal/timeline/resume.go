package timeline

import "time"

// Resume starts the running time at now, after a stretch in which the engine
// did not run. It finishes the windows that ended meanwhile, under their own
// stamps, and passes the hour and the day among them to publish.
func (t *Timeline) Resume(now Instant, publish func(View)) {
	for l := range levels {
		r := &t.rings[l]
		if !r.open {
			continue
		}
		end := r.cadence.due
		switch {
		case l <= Minute:
			// These lines were printed by Close or are lost with a crash.
			t.finish(l, t.last.Wall)
			continue
		case !Floor(end, r.cadence.size, t.loc).Equal(end):
			end = t.last.Wall // the zone has changed
		case now.Wall.Before(end):
			continue
		}
		for _, v := range t.finish(l, end) {
			publish(v)
		}
	}

	if t.tick > 0 {
		t.age += plausible(now.Wall.Sub(t.last.Wall))
		t.tick++
	}
	t.last, t.began = now, now.Wall
	t.ticks = NewCadence(t.every, t.loc, now.Wall)
	for l := range levels {
		t.resumeRing(l, now.Wall)
	}
	t.index()
}

func (t *Timeline) resumeRing(l Level, wall time.Time) {
	r := &t.rings[l]
	head, size := t.slots[r.head], r.cadence.size
	if r.open {
		r.cadence.passed = Floor(head.start, size, t.loc)
	} else {
		r.cadence.passed, r.from = head.end, wall
		// An empty slot keeps a window of long ago from passing as the last one. Most restarts
		// cross a minute, and the last minute is then still the one that was printed last.
		if end := Floor(wall, size, t.loc); head.opened > 0 && end.After(head.end) && (l != Minute || end.Sub(head.end) >= time.Hour) {
			start := Floor(end.Add(-1), size, t.loc)
			if start.Before(head.end) {
				start = head.end
			}
			t.push(l, slot{born: t.age - wall.Sub(start), start: start, end: end})
		}
	}
	r.cadence.aim(wall)
}
