package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// Everything in this file needs the history lock, for reading at least.

func (w *windowed[B]) delta(e *entry[B], v *timeline.View) cell.Delta {
	return w.deltaAt(w.timeline, e, v)
}

// deltaAt returns what a key recorded in a window. It groups a float sum's parts as the
// next tick will, or else rounding could make the sum fall at that tick.
func (w *windowed[B]) deltaAt(t *timeline.Timeline, e *entry[B], v *timeline.View) cell.Delta {
	if v.Window == timeline.Period {
		return w.periodOf(e, v.Period).Delta
	}
	d := w.rings(e).Sum(t, v.Slots)
	if !v.Live {
		return d
	}
	if e.folded() && v.Window != timeline.SinceStart {
		d.Add(foldedRowOf(e).moved)
	}
	var untaken cell.Delta
	if x := w.extraOf(e); x != nil {
		untaken = x.pending
	}
	untaken.Add(w.peek(e, v.Histogram))
	switch d.Add(untaken); {
	case v.Window != timeline.SinceStart || !e.folded():
	case v.Series:
		d.Add(foldedRowOf(e).unread)
	default:
		d.Add(foldedRowOf(e).inherited)
	}
	return d
}

func (w *windowed[B]) summarise(d cell.Delta, v *timeline.View) summary.Summary {
	if w.spec.Kind == summary.Counter {
		s, fall := summary.OfCounter(d, w.spec.Decimals, v.Elapsed), d.Fall()
		if fall == nil || v.Window != timeline.SinceStart {
			return s
		}
		d.Add(*fall)
		return s.WithSplit(summary.OfCounter(d, w.spec.Decimals, 0), summary.OfCounter(*fall, w.spec.Decimals, 0))
	}
	if !v.Histogram {
		d.Histogram = nil
	}
	return summary.OfDistribution(d, v.Elapsed)
}

// wasActive reports whether a key recorded anything in the window before v.
func (w *windowed[B]) wasActive(e *entry[B], v *timeline.View) bool {
	if v.Window == timeline.Period {
		return w.periodOf(e, v.Period).wasActive
	}
	return !w.rings(e).Sum(w.timeline, v.Before).Empty()
}

// rows without idle gives a key a row if it recorded something in this window or the one before.
func (w *windowed[B]) rows(v *timeline.View, idle bool) []Row {
	list := w.order
	if !idle {
		list = w.reportable(v)
	}
	var rows rowList
	for i, e := range list {
		w.prefetchAt(list, i)
		w.addRow(&rows, e, v, idle, len(list)-i)
	}
	return rows.rows
}

// addRow adds a key's row, if it has one. At most left calls are to come.
func (w *windowed[B]) addRow(rows *rowList, e *entry[B], v *timeline.View, idle bool, left int) {
	if e.is(deleted) {
		return
	}
	if s := w.summarise(w.delta(e, v), v); !s.Empty() || idle && !e.folded() || !idle && w.wasActive(e, v) {
		rows.add(e.Text(), s, left)
	}
}

func (w *windowed[B]) figuresAt(i int, v *timeline.View) (summary.Summary, bool) {
	e := w.order[i]
	s := w.summarise(w.delta(e, v), v)
	return s, !e.is(deleted) && (!e.folded() || !s.Empty())
}

func (w *windowed[B]) total(v *timeline.View) summary.Summary {
	if !v.Live {
		return w.summarise(w.delta(w.all, v), v)
	}
	var untaken cell.Total
	untaken.AddTotal(&w.untallied)
	for i, e := range w.sampled {
		w.prefetchAt(w.sampled, i)
		untaken.Add(w.peek(e, v.Histogram))
	}
	// Only mergePending unlinks the stack, and the history lock keeps it out.
	for e := w.woken.Load(); e != nil; e = e.next {
		untaken.Add(w.peek(e, v.Histogram))
	}
	d := w.rings(w.all).Sum(w.timeline, v.Slots)
	d.Add(untaken.Delta())
	return w.summarise(d, v)
}

func (w *windowed[B]) summary(t *timeline.Timeline, e *entry[B], v *timeline.View) (summary.Summary, bool) {
	return w.summarise(w.deltaAt(t, e, v), v), true
}
