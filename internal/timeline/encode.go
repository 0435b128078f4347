package timeline

import (
	"time"

	"github.com/statroll/statroll/internal/wire"
)

// Encode writes the timeline as of its latest tick.
func (t *Timeline) Encode(w *wire.Writer) {
	w.Int(t.tick)
	w.Time(t.last.Wall)
	w.Int(int64(t.age))
	for l, r := range t.rings {
		w.Uint(uint64(r.head - rings[l].first))
		w.Bool(r.open)
		w.Time(r.cadence.due)
	}
	for _, s := range t.slots {
		if w.Int(s.opened); s.opened > 0 {
			w.Int(int64(s.born))
			w.Time(s.start)
			w.Time(s.end)
			w.Int(int64(s.elapsed))
		}
	}
}

// Decode replaces the timeline's slots with encoded ones. Resume must follow.
func (t *Timeline) Decode(r *wire.Reader) {
	const longest = 50 * 365 * day
	moment := func() time.Time {
		at := r.Time()
		// Further out, the arithmetic of boundaries would overflow.
		r.Check(at.Year() > 1900 && at.Year() < 2200, "a time is out of range")
		return at
	}
	t.tick, t.last.Wall, t.age = r.Int(), moment(), time.Duration(r.Int())
	r.Check(t.tick >= 0 && t.tick < 1<<60 && t.age >= 0 && t.age < longest, "the clock is out of range")
	for l := range t.rings {
		head := r.Uint()
		if !r.Check(head < uint64(rings[l].size), "a ring's head is outside it") {
			return
		}
		ring := &t.rings[l]
		ring.head, ring.open, ring.cadence.due = rings[l].first+int(head), r.Bool(), moment()
	}
	for i := range t.slots {
		t.slots[i] = slot{}
		if opened := r.Int(); opened != 0 {
			s := slot{opened, time.Duration(r.Int()), moment(), moment(), time.Duration(r.Int())}
			r.Check(opened > 0 && opened <= t.tick && s.elapsed >= 0 && s.elapsed < longest, "a slot is out of range")
			t.slots[i] = s
		}
	}
	for _, ring := range t.rings {
		r.Check(!ring.open || t.slots[ring.head].opened > 0, "an open slot was never begun")
	}
	if r.Err() == nil {
		t.index()
	}
}
