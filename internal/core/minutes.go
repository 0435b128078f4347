package core

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// totalMinutes is how many minutes of its total every set keeps.
const totalMinutes = 60

// keyMinutes returns how many minutes of its keys the set can give. Rings have the last one.
func (s *Set) keyMinutes() int { return max(s.spec.KeepMinutes, 1) }

// keptMinute is a finished minute, as its report had it. It never changes.
type keptMinute struct {
	start, end int64 // in Unix nanoseconds
	elapsed    time.Duration
	// length is how many minutes of the clock it stands for: more than one after missed ticks,
	// and none if a restart cut it short and the rest of that minute follows.
	length int
	rows   []Row           // sorted, and none is empty; nil beyond KeepMinutes
	total  summary.Summary // for a gauge, its keys as one group
}

// down reports whether the engine did not run in the minute.
func (m *keptMinute) down() bool { return m.elapsed == 0 && (m.total.Kind() == 0 || m.total.Empty()) }

// latest returns the fewest of the newest minutes that stand for n, or else all.
func latest(minutes []keptMinute, n int) []keptMinute {
	first := len(minutes)
	for ; first > 0 && (n > 0 || minutes[first-1].length == 0); first-- {
		n -= minutes[first-1].length
	}
	return minutes[first:]
}

// minuteOf returns the minute of a view. The caller holds the history lock, for reading.
func (s *Set) minuteOf(v timeline.View, rows []Row) keptMinute {
	v.Point = true
	return keptMinute{
		v.Start.UnixNano(), v.End.UnixNano(), v.Elapsed, max(int(v.Elapsed.Round(time.Minute)/time.Minute), 1),
		without(rows, func(r Row) bool { return r.Empty() }), s.keys.total(&v),
	}
}

// keepMinute adds a minute that has just ended. The caller holds the history lock.
func (s *Set) keepMinute(v *timeline.View, rows []Row) {
	if s.spec.KeepMinutes == 0 {
		rows = nil
	}
	s.setMinutes(append(s.base.minutes, s.minuteOf(*v, rows)))
}

// setMinutes keeps what the set's options ask for. The caller holds the history lock.
func (s *Set) setMinutes(minutes []keptMinute) {
	minutes = latest(minutes, max(s.spec.KeepMinutes, totalMinutes))
	if s.spec.KeepMinutes > 0 {
		minutes = slices.Clone(minutes) // readers have the old list, which must also let go of its rows
		for i := range len(minutes) - len(latest(minutes, s.spec.KeepMinutes)) {
			minutes[i].rows = nil
		}
	}
	s.base.keyReads.exclusively(func() { s.base.minutes = minutes })
}

// resumeMinutes lets the restored minutes age by the time that the engine was down.
func (s *Set) resumeMinutes(now time.Time) {
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	minutes, loc := slices.Clone(s.base.minutes), s.base.timeline.Location()
	if len(minutes) == 0 {
		return
	}
	last, thisMinute := &minutes[len(minutes)-1], timeline.Floor(now, time.Minute, loc)
	end := timeline.Next(time.Unix(0, max(last.end-1, last.start)), time.Minute, loc) // of the minute that last is part of
	if last.length = max(last.length, 1); end.Equal(thisMinute.Add(time.Minute)) {
		last.length--
	}
	for down := min(thisMinute.Sub(end)/time.Minute, time.Duration(max(s.spec.KeepMinutes, totalMinutes))); down > 0; down-- {
		start := thisMinute.Add(-down * time.Minute)
		minutes = append(minutes, keptMinute{start: start.UnixNano(), end: start.Add(time.Minute).UnixNano(), length: 1})
	}
	s.setMinutes(minutes)
}

// lastMinutes returns the minutes that a query asks for. The caller holds the history lock, for reading.
func (s *Set) lastMinutes(q *Query) []keptMinute {
	if s.spec.KeepMinutes > 0 || !q.needsKeys() || s.base.wasDown() {
		return latest(s.base.minutes, q.Minutes)
	}
	v := s.base.timeline.View(timeline.LastMinute, s.base.timeline.Last())
	if v.Point = true; v.Elapsed == 0 {
		return nil
	}
	return []keptMinute{s.minuteOf(v, s.keys.rows(&v, true))}
}

// wasDown reports whether the engine did not run in the last minute, so that the rings' last
// one is older. The caller holds the history lock or that of keyReads, for reading.
func (b *base) wasDown() bool {
	minutes := latest(b.minutes, 1)
	return len(minutes) == 1 && minutes[0].down()
}

func over(s summary.Summary, elapsed time.Duration) summary.Summary {
	if s.Kind() == summary.Gauge || s.Kind() == 0 {
		return s // a gauge has an age there
	}
	return s.WithElapsed(elapsed)
}

// zero returns the figures of a counter's or a distribution's key that recorded nothing.
func (s *Set) zero() summary.Summary { return summary.Zero(s.spec.Kind, s.spec.Decimals) }

// answerMinutes answers a query from the minutes that were read for it. It takes no lock.
func (r *setRead) answerMinutes() {
	s, q, v, loc := r.Set, r.query, &r.view, r.timeline.Location()
	v.Nominal = time.Duration(q.Minutes) * time.Minute
	total := s.zero()
	var slots []Point
	var figures minuteFigures
	for i, m := range r.minutes {
		start, end := time.Unix(0, m.start).In(loc), time.Unix(0, m.end).In(loc)
		if v.End, v.Elapsed, r.Minutes = end, v.Elapsed+m.elapsed, r.Minutes+m.length; i == 0 {
			v.Start = start
		}
		if total = summary.Append(total, m.total); m.down() {
			continue
		}
		slots, figures.minutes = append(slots, Point{start, end, over(s.zero(), m.elapsed)}), append(figures.minutes, m.rows)
		if q.History && m.total.Kind() != 0 {
			r.History = append(r.History, Point{start, end, m.total})
		}
	}
	if s.gauges == nil {
		r.Total = total
	}
	if r.Keys = keysOf(rowSlice(nil)); !q.needsKeys() {
		return
	}
	if figures.merge(r.filter, v.Elapsed); r.filter.where != nil {
		r.filter.resolve(figures)
	}
	q.fill(&r.Stat, figures, r.filter.each(figures), slots)
}

// minuteFigures is the keys of some kept minutes.
type minuteFigures struct {
	rowSlice // over all the minutes
	minutes  []rowSlice
}

// merge makes the rows of the keys that pass a filter.
func (f *minuteFigures) merge(keep *filter, elapsed time.Duration) {
	var spare []Row
	for _, minute := range f.minutes {
		earlier, rows := f.rowSlice, spare[:0]
		for i := range keep.each(minute) {
			row := minute[i]
			for ; len(earlier) > 0 && earlier[0].Key <= row.Key; earlier = earlier[1:] {
				if earlier[0].Key == row.Key {
					row.Summary = summary.Append(earlier[0].Summary, row.Summary)
				} else {
					rows = append(rows, earlier[0])
				}
			}
			rows = append(rows, row)
		}
		f.rowSlice, spare = append(rows, earlier...), f.rowSlice
	}
	for i, row := range f.rowSlice {
		f.rowSlice[i].Summary = over(row.Summary, elapsed)
	}
}

func (f minuteFigures) figures(i int) (summary.Summary, bool) { return f.rowSlice[i].Summary, true }

func (f minuteFigures) left(i int) bool {
	_, found := f.point(i, len(f.minutes)-1)
	return !found
}

func (f minuteFigures) point(i, slot int) (summary.Summary, bool) {
	return figuresOf(f.minutes[slot], f.key(i))
}

// figuresOf finds a printed key among sorted rows. Comparing with string(key) in place
// makes no copy of it, so the caller's bytes can stay on the stack.
func figuresOf[K string | []byte](rows []Row, key K) (s summary.Summary, found bool) {
	for len(rows) > 0 {
		switch middle := len(rows) / 2; {
		case rows[middle].Key < string(key):
			rows = rows[middle+1:]
		case rows[middle].Key == string(key):
			return rows[middle].Summary, true
		default:
			rows = rows[:middle]
		}
	}
	return s, false
}

// ReadMinutes returns a key's latest n finished minutes as one window. It returns false
// for an unknown key, before any minute has finished, and if the set keeps fewer.
func (s *Set) ReadMinutes(n int, labels []string) (none summary.Summary, found bool) {
	if n > s.keyMinutes() {
		if s.warn != nil {
			s.warn(s.Spec().Name, s.tooFewMinutes(n))
		}
		return none, false
	}
	if labels = s.base.orEmptyKey(labels); n <= 0 || len(labels) != s.spec.arity() || !keytable.Fits(labels) {
		return none, false
	}
	if s.spec.KeepMinutes == 0 {
		return s.readKey(timeline.LastMinute, true, labels)
	}
	s.base.keyReads.mu.RLock()
	minutes := latest(s.base.minutes, n)
	s.base.keyReads.mu.RUnlock()

	var scratch [keytable.MaxBytes]byte
	var elapsed time.Duration
	sum, key := s.zero(), s.base.lookups.AppendText(scratch[:0], labels)
	for i := range minutes {
		figures, ok := figuresOf(minutes[i].rows, key)
		sum, elapsed, found = summary.Append(sum, figures), elapsed+minutes[i].elapsed, found || ok
	}
	if len(minutes) == 0 || sum.Kind() == 0 || !found && !s.Has(labels) {
		return none, false
	}
	return over(sum, elapsed), true
}
