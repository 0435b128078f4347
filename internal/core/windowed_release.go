package core

import (
	"math"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// What a counter's or a distribution's key stands to lose, and where its figures go when it does.

func (w *windowed[B]) atRest(*entry[B]) bool { return true }
func (w *windowed[B]) spare(*entry[B]) bool  { return false }
func (w *windowed[B]) linking(*entry[B])     {}
func (w *windowed[B]) deleting(*entry[B])    {}
func (w *windowed[B]) retiring(*entry[B])    {}
func (w *windowed[B]) evicted(*entry[B])     {}
func (w *windowed[B]) filled()               {}

// stakes gives an idle key the day that it has yet to print. A key in use has the last
// 24 hours, or at midnight any newcomer would be larger.
func (w *windowed[B]) stakes() func(*entry[B]) stake {
	today, trailing := w.timeline.View(timeline.ThisDay, w.timeline.Last()), w.timeline.View(timeline.TrailingDay, w.timeline.Last())
	today.Histogram, trailing.Live = false, true
	age := w.age()
	return func(e *entry[B]) stake {
		v := &trailing
		if e.born != 0 && age-min(age, e.lastActive) >= staleAfter {
			v = &today
		}
		d := w.delta(e, v)
		if w.spec.Kind == summary.Counter {
			return stake{math.Abs(d.Units()), float64(d.Times)}
		}
		return stake{float64(d.Times), float64(d.Times)}
	}
}

func (w *windowed[B]) quietThisMinute(e *entry[B]) bool {
	if !w.historyMu.TryRLock() {
		return false
	}
	defer w.historyMu.RUnlock()
	v := w.timeline.View(timeline.ThisMinute, w.timeline.Last())
	v.Histogram = false
	return w.delta(e, &v).Empty()
}

// release leaves the keys' last writes to the total, which keeps everything, and all the
// figures of evicted keys to their folded rows.
func (w *windowed[B]) release(removed []*entry[B]) (heirs []*entry[B]) {
	var total cell.Total
	byRow := map[*foldedRow[B]][]evictedKey[B]{}
	for _, e := range removed {
		last := w.take(e, true)
		if total.Add(last); !e.is(evicted) {
			delete(w.series.lingering, e.Text())
			continue
		}
		if w.addToPeriods(e, last); last.Empty() && w.isEmpty(e) {
			continue
		}
		w.tableMu.Lock()
		row := w.rowOfEvicted(e)
		w.tableMu.Unlock()
		w.endSeries(e, last, row)
		if byRow[row] == nil {
			heirs = append(heirs, &row.entry)
		}
		byRow[row] = append(byRow[row], evictedKey[B]{e, last})
	}
	w.addToTotal(&total)
	for _, row := range heirs {
		w.inherit(foldedRowOf(row), byRow[foldedRowOf(row)])
	}
	for _, e := range removed {
		w.rings(e).Clear()
		if *w.extra(e) = nil; e.folded() {
			row := foldedRowOf(e)
			row.moved, row.inherited, row.unread = cell.Delta{}, cell.Delta{}, cell.Delta{}
		}
	}
	return heirs
}

// evictedKey is a key with what its cell still held.
type evictedKey[B any] struct {
	*entry[B]
	last cell.Delta
}

// isEmpty reports whether a key has no figures in any window.
func (w *windowed[B]) isEmpty(e *entry[B]) bool {
	if w.extraOf(e) != nil || e.folded() && !foldedRowOf(e).inherited.Empty() {
		return false
	}
	for i := timeline.Slots; i >= 0; i-- { // the total since start comes first
		if !w.rings(e).Sum(w.timeline, 1<<i).Empty() {
			return false
		}
	}
	return true
}

// inherit adds the figures of evicted keys to a folded row.
func (w *windowed[B]) inherit(row *foldedRow[B], keys []evictedKey[B]) {
	sum := func(part func(*entry[B]) cell.Delta) cell.Delta {
		var total cell.Total
		for _, e := range keys {
			total.Add(part(e.entry))
		}
		return total.Delta()
	}
	w.wake(&row.entry)
	row.lastActive = w.age()
	for i := range timeline.AllSlots.Each() {
		if d := sum(func(e *entry[B]) cell.Delta { return w.rings(e).Sum(w.timeline, 1<<i) }); !d.Empty() {
			w.rings(&row.entry).Add(w.timeline, 1<<i, d)
		}
	}
	for i := range w.periods {
		if d := sum(func(e *entry[B]) cell.Delta { return w.periodOf(e, i).Delta }); !d.Empty() {
			w.ensureExtra(&row.entry).periods[i].Add(d)
		}
	}
	var moved, inherited cell.Total
	for _, key := range keys {
		e, untaken := key.entry, cell.Delta{}
		if x := w.extraOf(e); x != nil {
			untaken = x.pending
		}
		untaken.Add(key.last)
		moved.Add(untaken)
		inherited.Add(w.rings(e).Sum(w.timeline, timeline.Total))
		if inherited.Add(untaken); e.folded() {
			moved.Add(foldedRowOf(e).moved)
			inherited.Add(foldedRowOf(e).inherited)
		}
	}
	if row.moved.Empty() && !moved.Delta().Empty() {
		w.heirs = append(w.heirs, row)
	}
	row.moved.Add(moved.Delta())
	row.inherited.Add(inherited.Delta())
}

// settleHeirs gives a tick what folded rows have inherited since the one before.
func (w *windowed[B]) settleHeirs() {
	for _, row := range w.heirs {
		if !row.moved.Empty() {
			w.rings(&row.entry).Add(w.timeline, w.timeline.Heads(), row.moved)
		}
		row.moved = cell.Delta{}
	}
	w.heirs = nil
}
