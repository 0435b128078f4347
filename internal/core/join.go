package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// ExpectPredecessor lets a new engine, which has no sets yet, Join another later.
func (e *Engine) ExpectPredecessor() {
	e.timeline.MakeRoom()
	e.current.Store(e.timeline.Clone())
}

// Join adds the figures of a restored engine whose process ran before this one, and for a
// while beside it. It returns that one's windows that have ended, and tells changed how
// any of its sets had to change to fit. Earlier is of no use afterwards.
func (e *Engine) Join(earlier *Engine, changed func(stat, change string)) (finished []Window) {
	e.stepMu.Lock()
	defer e.stepMu.Unlock()
	stopped := earlier.timeline.Last().Wall
	finished = earlier.Begin(e.timeline.Last())
	for _, s := range e.Sets() {
		if spec := s.Spec(); earlier.Lookup(spec.Name) != nil {
			if change := earlier.Declare(new(Set), *spec); change != "" {
				changed(spec.Name, change)
			}
		}
	}
	slots := e.timeline.Join(earlier.timeline, stopped)
	e.run(&step{moved: true})
	for _, from := range earlier.Sets() {
		s := e.Lookup(from.spec.Name)
		if s == nil { // it stands as a restored set, until it is declared
			s = new(Set)
			s.init(from.spec, e)
			e.register(s)
		}
		s.base.historyMu.Lock()
		if s.counters != nil {
			s.counters.join(from.counters, slots)
		} else if s.distributions != nil {
			s.distributions.join(from.distributions, slots)
		}
		s.joinMinutes(from.base.minutes, stopped)
		s.base.historyMu.Unlock()
	}
	return finished
}

// join adds each of from's slots to the one that stands for it. The caller holds the history lock.
func (w *windowed[B]) join(from *windowed[B], slots map[int]int) {
	add := func(to, e *entry[B]) {
		w.keyReads.mu.Lock()
		defer w.keyReads.mu.Unlock()
		for old, slot := range slots {
			if d := from.rings(e).Sum(from.timeline, 1<<old); !d.Empty() {
				w.rings(to).Add(w.timeline, 1<<slot, d)
			}
		}
	}
	add(w.all, from.all)
	w.mergePending()

	// If there are too few places for all, the largest keys get them.
	keys := from.withStakes()
	slices.SortStableFunc(keys, func(a, b idleKey[B]) int { return compareStakes(b, a) })
	created := map[*entry[B]]*entry[B]{}
	for _, key := range keys {
		to := w.entryFor(key.e.Text())
		if add(to, key.e); to.born == 0 && !to.folded() {
			created[to] = key.e
		}
	}
	w.mergePending()
	w.tableMu.Lock()
	defer w.tableMu.Unlock()
	for e, old := range created {
		e.lastActive = w.age() - min(w.age(), from.age()-min(from.age(), old.lastActive))
		if old.is(retired) && w.peek(e, false).Empty() {
			w.retire(e)
		}
	}
	w.nextSweep = 0
}

// entryFor finds or creates a printed key or folded row. Without a place, a key gets its folded row.
func (k *keySet[B]) entryFor(text string) *entry[B] {
	e := &k.other.entry
	if labels, isKey := k.spec.Split(text); isKey {
		own, cause := k.writeOwn(labels, 0, func(*entry[B]) bool { return true })
		if own != nil {
			return own
		}
		e = k.foldedRow(labels, cause, 0)
	} else if text != keytext.Overflow {
		k.tableMu.Lock()
		o := k.countedOverflow()
		if v, lost, ok := o.parseRow(text); ok {
			e = &o.ensureRow(&v, lost).entry
		}
		k.tableMu.Unlock()
	}
	k.wake(e) // if it has been evicted meanwhile, its release passes the figures on
	return e
}

// joinMinutes adds an earlier process's kept minutes. The caller holds the history lock.
func (s *Set) joinMinutes(earlier []keptMinute, stopped time.Time) {
	t := s.base.timeline
	clockEnd := func(m keptMinute) time.Time {
		return timeline.Next(time.Unix(0, max(m.end-1, m.start)), time.Minute, t.Location())
	}
	thisMinute := t.View(timeline.ThisMinute, t.Last()).Start
	own := slices.Clone(s.base.minutes)
	var others []keptMinute
	for _, old := range earlier {
		end := clockEnd(old)
		i := slices.IndexFunc(own, func(m keptMinute) bool { return end.UnixNano() > m.start && !end.After(clockEnd(m)) })
		if i < 0 {
			if end.After(t.Last().Wall) { // the rest of this minute is still to come
				old.elapsed -= timeline.Overlap(thisMinute, stopped, old.elapsed)
			}
			others = append(others, old)
		} else if m := &own[i]; !old.down() {
			m.elapsed += old.elapsed - timeline.Overlap(time.Unix(0, m.start), stopped, min(m.elapsed, old.elapsed))
			both := minuteFigures{minutes: []rowSlice{old.rows, m.rows}}
			both.merge(new(filter), m.elapsed)
			m.start, m.rows, m.total = min(m.start, old.start), both.rowSlice, over(summary.Append(old.total, m.total), m.elapsed)
		}
	}
	all := slices.Concat(others, own)
	slices.SortStableFunc(all, func(a, b keptMinute) int { return cmp.Compare(a.end, b.end) })
	s.setMinutes(all)
}
