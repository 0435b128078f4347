package core

import (
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// keptMinute is a finished minute, as its report had it. It never changes.
type keptMinute struct {
	start, end time.Time
	elapsed    time.Duration
	rows       []Row // sorted, and none is empty
	total      summary.Summary
}

// length returns how many minutes the window stands for: more than one after missed ticks.
func (m *keptMinute) length() int { return max(int(m.elapsed.Round(time.Minute)/time.Minute), 1) }

// latest returns the fewest of the newest minutes that stand for n, or else all.
func latest(minutes []keptMinute, n int) []keptMinute {
	first := len(minutes)
	for ; first > 0 && n > 0; first-- {
		n -= minutes[first-1].length()
	}
	return minutes[first:]
}

// active returns a new list of the rows that are not empty.
func active(rows []Row) []Row {
	return without(rows, func(r Row) bool { return r.Empty() })
}

// keepMinute adds a minute that has just ended. The caller holds the history lock.
func (s *Set) keepMinute(v *timeline.View, rows []Row) {
	minute := keptMinute{v.Start, v.End, v.Elapsed, active(rows), s.keys.total(v)}
	s.base.minutes = slices.Clone(latest(append(slices.Clip(s.base.minutes), minute), s.spec.KeepMinutes))
}

// lastMinutes returns the latest n. The rings of a set that keeps none still have the
// last one, whose rows it gets from rowsOf. The caller holds the history lock, for reading.
func (s *Set) lastMinutes(n int, rowsOf func(*timeline.View) []Row) []keptMinute {
	if s.spec.KeepMinutes > 0 || n <= 0 {
		return latest(s.base.minutes, n)
	}
	v := s.base.timeline.View(timeline.LastMinute, s.base.timeline.Last())
	if v.Elapsed == 0 {
		return nil
	}
	total := s.keys.total(&v)
	v.Point = true // for a gauge's levels as they were at the minute's end
	return []keptMinute{{v.Start, v.End, v.Elapsed, rowsOf(&v), total}}
}

func over(s summary.Summary, elapsed time.Duration) summary.Summary {
	if s.Kind() == summary.Gauge {
		return s // it has an age there
	}
	return s.WithElapsed(elapsed)
}

// zero returns the figures of a counter's or a distribution's key that recorded nothing.
func (s *Set) zero() summary.Summary { return summary.Zero(s.spec.Kind, s.spec.Decimals) }

// mergeMinutes makes the stat of some minutes as one window.
func (out *scanned) mergeMinutes(minutes []keptMinute, q Query) {
	v := &out.view
	v.Nominal, out.Total = time.Duration(q.Minutes)*time.Minute, out.Set.zero()
	at := map[string]int{}
	for i, m := range minutes {
		if v.End, v.Elapsed, out.Minutes = m.end, v.Elapsed+m.elapsed, out.Minutes+m.length(); i == 0 {
			v.Start = m.start
		}
		out.Total = summary.Append(out.Total, m.total)
		for j := 0; j < len(m.rows) && q.needsRows(); j++ {
			row := m.rows[j]
			if k, ok := at[row.Key]; ok {
				out.Rows[k].Summary = summary.Append(out.Rows[k].Summary, row.Summary)
			} else {
				at[row.Key], out.Rows = len(out.Rows), append(out.Rows, row)
			}
		}
	}
	if out.Set.gauges != nil && len(minutes) > 0 {
		out.Total = minutes[len(minutes)-1].total
	}
	for i := range out.Rows {
		out.Rows[i].Summary = over(out.Rows[i].Summary, v.Elapsed)
	}
	sortRows(out.Rows)
	out.Keys = keysOf(out.Rows)
}

// eachMinute visits the latest n minutes, oldest first, with a printed key's figures if
// it has any there. It reports whether the key has some, or else is in the set.
func (s *Set) eachMinute(n int, key []byte, ref keyRef, visit func(m *keptMinute, figures summary.Summary, found bool)) (known bool) {
	if s.spec.KeepMinutes == 0 {
		figures, v, known := s.lastMinuteOf(ref)
		if known && n > 0 && v.Elapsed > 0 {
			visit(&keptMinute{start: v.Start, end: v.End, elapsed: v.Elapsed}, figures, true)
		}
		return known
	}
	s.base.historyMu.RLock()
	minutes := latest(s.base.minutes, n)
	s.base.historyMu.RUnlock()
	for i := range minutes {
		var figures summary.Summary
		rows := minutes[i].rows
		// Comparing with string(key) in place makes no copy of it.
		at := 0
		for end := len(rows); at < end; {
			if middle := (at + end) / 2; rows[middle].Key < string(key) {
				at = middle + 1
			} else {
				end = middle
			}
		}
		found := at < len(rows) && rows[at].Key == string(key)
		if found {
			figures, known = rows[at].Summary, true
		}
		visit(&minutes[i], figures, found)
	}
	return known || !ref.overflow && s.Has(ref.labels)
}

func (s *Set) lastMinuteOf(ref keyRef) (figures summary.Summary, v timeline.View, found bool) {
	s.base.historyMu.RLock()
	defer s.base.historyMu.RUnlock()
	v = s.base.timeline.View(timeline.LastMinute, s.base.timeline.Last())
	// Through the interface, the caller's labels would have to be on the heap for every set.
	view := v
	view.Point = true
	figures, found = s.keys.read(&view, keyRef{cloneLabels(ref.labels), ref.overflow})
	return figures, v, found
}

// ReadMinutes returns a key's latest n finished minutes as one window. It returns false
// for an unknown key, and before any minute has finished.
func (s *Set) ReadMinutes(n int, labels []string) (summary.Summary, bool) {
	if labels = s.base.orEmptyKey(labels); len(labels) != s.spec.arity() || !keytable.Fits(labels) {
		return summary.Summary{}, false
	}
	var scratch [keytable.MaxBytes]byte
	var elapsed time.Duration
	sum, covered := s.zero(), false
	known := s.eachMinute(n, s.base.lookups.AppendText(scratch[:0], labels), keyRef{labels: labels}, func(m *keptMinute, figures summary.Summary, _ bool) {
		sum, elapsed, covered = summary.Append(sum, figures), elapsed+m.elapsed, true
	})
	if !known || !covered || sum.Kind() == 0 {
		return summary.Summary{}, false
	}
	return over(sum, elapsed), true
}

// MinuteHistory returns the latest n finished minutes, oldest first, for a printed key or,
// given nil, for all keys together. It leaves out the minutes in which a gauge had no level.
func (s *Set) MinuteHistory(n int, key *string) (points []Point) {
	add := func(m *keptMinute, figures summary.Summary, found bool) {
		if !found {
			figures = s.zero().WithElapsed(m.elapsed)
		}
		if figures.Kind() != 0 {
			points = append(points, Point{m.start, m.end, figures})
		}
	}
	if key != nil {
		if ref, ok := s.parse(*key); !ok || !s.eachMinute(n, []byte(*key), ref, add) {
			return nil
		}
		return points
	}
	s.base.historyMu.RLock()
	minutes := s.lastMinutes(n, func(v *timeline.View) []Row {
		if s.gauges == nil {
			return nil
		}
		return s.keys.rows(v, true)
	})
	s.base.historyMu.RUnlock()
	for _, m := range minutes {
		if s.gauges != nil {
			m.total = mergeRows(m.rows)
		}
		add(&m, m.total, true)
	}
	return points
}

func sortRows(rows []Row) {
	slices.SortFunc(rows, func(a, b Row) int { return strings.Compare(a.Key, b.Key) })
}
