package core

import (
	"time"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// NoPeriod stands for the minute, the hour and the day where a period's index could be.
const NoPeriod = -1

// Unwanted holds, for a period's index or NoPeriod, the sets that its windows leave out.
type Unwanted map[int]map[*Set]bool

// step is one pass over all sets.
type step struct {
	moved         bool   // the timeline has changed
	sample        bool   // the cells are emptied
	tick          bool   // what they held goes into the rings; otherwise it waits for a tick
	withHistogram bool   // distributions give up their values too, not only count and sum
	sweep         bool   // idle keys go to sleep or are evicted
	minute        bool   // one has ended
	hour          bool   // likewise
	age           uint32 // of the timeline at the sample, in seconds

	finished []timeline.View // the windows to report
	unwanted Unwanted
}

// run takes each set through a step in turn, and returns the finished windows.
// The caller holds stepMu.
func (e *Engine) run(st *step) []Window {
	if st.moved {
		e.current.Store(e.timeline.Clone())
	}
	windows := make([]Window, len(st.finished))
	for i, v := range st.finished {
		if windows[i].View = v; v.Window != timeline.Period {
			windows[i].Period = NoPeriod
		} else { // it may end between ticks, and its gauges' ages count to there
			windows[i].Untaken = max(time.Duration(st.age)*time.Second-e.timeline.Age(), 0)
		}
		st.minute = st.minute || v.Window == timeline.LastMinute
		st.hour = st.hour || v.Window == timeline.LastHour
	}
	periods := e.periodSizes()
	for _, s := range e.Sets() {
		s.step(st, e.current.Load(), periods, windows)
	}
	return windows
}

// step brings the set to the timeline t, and adds its part to each window.
func (s *Set) step(st *step, t *timeline.Timeline, periods []time.Duration, windows []Window) {
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	if st.moved {
		s.base.noteTime(t.Last().Wall)
	}
	s.keys.mergePending()
	s.keys.advance(t, st.sample)

	wanted := func(w *Window) bool {
		long := w.Window == timeline.LastHour || w.Window == timeline.LastDay
		return !st.unwanted[w.Period][s] && (!long || s.spec.Kind != summary.Gauge)
	}
	var minute, wantedMinute *timeline.View
	for i := range windows {
		if w := &windows[i]; w.Window == timeline.LastMinute {
			if minute = &w.View; wanted(w) || s.spec.KeepMinutes > 0 {
				wantedMinute = minute
			}
		}
	}
	var minuteRows []Row
	if st.sample {
		var made bool
		if minuteRows, made = s.keys.sample(st, wantedMinute); !made && wantedMinute != nil {
			minuteRows = s.keys.rows(minute, false)
		}
	}
	if minute != nil {
		s.keepMinute(minute, minuteRows)
	}
	for i, size := range s.base.periods {
		if size != 0 && (i >= len(periods) || periods[i] == 0) {
			s.keys.dropPeriod(i)
		}
	}
	s.base.periods = periods

	for i := range windows {
		w := &windows[i]
		var retired []Row
		if s.gauges != nil && (w.Window == timeline.Period || w.Window == timeline.LastMinute) {
			retired = s.gauges.departed.takeRows(w.Period)
		}
		if wanted(w) {
			stat := Stat{Set: s, Retired: retired, Total: s.keys.total(&w.View), Keys: keysOf(s.keys.list()), Rows: minuteRows}
			if &w.View != minute {
				stat.Rows = s.keys.rows(&w.View, false)
			}
			w.Stats = append(w.Stats, stat)
		}
		if w.Window == timeline.Period {
			s.keys.beginPeriod(&w.View)
		}
	}
	if st.sweep {
		if minute != nil {
			s.keys.endMinute(minute)
		}
		s.keys.reviewOverflow(st.hour)
		s.keys.sweep(minute != nil)
	}
}
