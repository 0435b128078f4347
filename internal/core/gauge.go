package core

import (
	"math"
	"runtime"

	"github.com/statroll/statroll/internal/cell"
)

// SetWhole sets a key of a gauge set, which may be nil.
func (s *Set) SetWhole(v int64, labels []string) {
	if s == nil {
		return
	}
	if e := entryOf[gaugeBody](s.gauges.table.Quick()(labels)); e != nil && e.body.cell.ReadyToSet() {
		if e.body.cell.SetWhole(v); e.body.cell.Covers(v) {
			return
		}
	}
	s.SetLevel(cell.Level{Whole: v}, labels)
}

// AddWhole moves a key of a gauge set, which may be nil.
func (s *Set) AddWhole(n int64, labels []string) {
	if s == nil {
		return
	}
	if e := entryOf[gaugeBody](s.gauges.table.Quick()(labels)); e == nil || !e.body.cell.ReadyToAdd() {
		s.AddLevel(cell.Level{Whole: n}, labels)
	} else if v := e.body.cell.AddWhole(n); !e.body.cell.Covers(v) {
		s.gauges.finishAdd(e, cell.Level{Whole: v}, labels)
	}
}

// SetLevel sets a key of a gauge set, which may be nil.
func (s *Set) SetLevel(l cell.Level, labels []string) {
	if s != nil {
		s.gauges.set(s.gauges.find(labels), l, labels)
	}
}

// AddLevel moves a key of a gauge set, which may be nil.
func (s *Set) AddLevel(n cell.Level, labels []string) {
	if s != nil {
		s.gauges.add(s.gauges.find(labels), n, labels)
	}
}

// GaugeHandle is a statsitem.Gauge.
type GaugeHandle struct{ handle[gaugeBody] }

// GaugeHandle returns a handle on a key of a gauge set. A nil set gives a nil handle.
func (s *Set) GaugeHandle(labels []string) *GaugeHandle {
	if s == nil {
		return nil
	}
	h := new(GaugeHandle)
	h.bind(s, &s.gauges.keySet, labels)
	if e := h.entry.Load(); e != nil {
		e.body.hasHandle.Store(true)
	}
	return h
}

// Set sets the handle's key to a whole number.
func (h *GaugeHandle) Set(v int64) {
	if h == nil {
		return
	}
	if e := h.entry.Load(); e != nil && e.body.cell.ReadyToSet() {
		if e.body.cell.SetWhole(v); !e.body.cell.Covers(v) {
			h.finishSet(e, v)
		}
		return
	}
	h.SetLevel(cell.Level{Whole: v})
}

func (h *GaugeHandle) finishSet(e *gaugeEntry, v int64) {
	if l := (cell.Level{Whole: v}); !e.body.cell.Finish(l) {
		h.SetLevel(l)
	}
}

// SetLevel sets the handle's key.
func (h *GaugeHandle) SetLevel(l cell.Level) {
	if h != nil {
		h.remember(h.set.gauges.set(h.entry.Load(), l, h.labels))
	}
}

// Adder returns the function that moves the handle's key by a whole number. See [Inline].
func (h *GaugeHandle) Adder() func(n int64) {
	return func(n int64) {
		if h == nil {
			return
		}
		if e := h.entry.Load(); e == nil || !e.body.cell.ReadyToAdd() {
			h.AddLevel(cell.Level{Whole: n})
		} else if v := e.body.cell.AddWhole(n); !e.body.cell.Covers(v) {
			h.finishAdd(e, v)
		}
	}
}

//go:noinline
func (h *GaugeHandle) finishAdd(e *gaugeEntry, v int64) {
	h.set.gauges.finishAdd(e, cell.Level{Whole: v}, h.labels)
}

// AddLevel moves the handle's key.
//
//go:noinline
func (h *GaugeHandle) AddLevel(n cell.Level) {
	if h != nil {
		h.remember(h.set.gauges.add(h.entry.Load(), n, h.labels))
	}
}

// set and add write to e, the entry that the key last had if any, or else to its present
// one. They return the entry that they wrote to.
func (g *gauges) set(e *gaugeEntry, l cell.Level, labels []string) *gaugeEntry {
	if !finite(l.Float) {
		g.refuse(NotFinite)
		return e
	}
	try := func(e *gaugeEntry) bool {
		if e.body.cell.Diverted() {
			g.uncounted.forget(hashText(e.Text())) // a level that was set owes nothing to earlier adds
		}
		return e.body.cell.Set(l)
	}
	if e != nil && try(e) {
		return e
	}
	e, cause := g.writeOwn(labels, claimOf(math.Abs(l.Value())), try)
	if e == nil && cause == Full {
		g.noteDropped(labels)
	} else if e == nil && !g.discards {
		g.refuse(cause)
	}
	return e
}

// claimOf returns what a level or an add brings to a claim for a place.
func claimOf(v float64) int64 {
	if v < 0 {
		return -1
	}
	return int64(min(math.Ceil(v), 1<<62))
}

func (g *gauges) add(e *gaugeEntry, n cell.Level, labels []string) *gaugeEntry {
	if !finite(n.Float) {
		g.refuse(NotFinite)
		return e
	}
	// A decrement that only balances adds made elsewhere must not create a key.
	if n.Value() < 0 && (g.uncounted.any() || g.folded.Load() != nil) && (e == nil || !e.living()) && !g.has(labels) {
		if g.uncounted.any() {
			if n = g.uncounted.offsetAbsent(g.keyHash(labels), n); n.Value() == 0 {
				return nil
			}
		}
		if !g.full.Load() {
			e = g.holderOfAdds(labels, nil)
		}
	}
	var v cell.Level
	try := func(e *gaugeEntry) (open bool) {
		if e.folded() && n.Value() > 0 {
			g.noteFolded(g.table.Hash(g.orEmptyKey(labels)))
		} else if e.folded() && g.uncounted.any() { // the key may have been deleted since the check above
			n = g.uncounted.offsetAbsent(g.keyHash(labels), n)
		}
		if e.body.cell.Diverted() {
			v, open = g.uncounted.addTo(&e.body.cell, hashText(e.Text()), n)
		} else {
			v, open = e.body.cell.Add(n)
		}
		return open
	}
	if e == nil || !try(e) {
		e = g.write(labels, claimOf(n.Value()), try)
	}
	if e != nil {
		g.finishAdd(e, v, labels)
	}
	return e
}

// finishAdd completes an add that left e at v. Unlike a set, an add cannot be repeated if
// the cell has closed meanwhile, so it is carried over to wherever the key is now. Of all the
// writers that come too late, the first to drain the cell carries the adds of all.
func (g *gauges) finishAdd(e *gaugeEntry, v cell.Level, labels []string) {
	if v.Value() < 0 && (e.body.late || e.folded()) && g.holderOfAdds(labels, e) != nil {
		v = g.reclaimAdds(e, v, labels)
	}
	for !e.body.cell.Finish(v) {
		if g.wake(e) {
			continue
		}
		if e.folded() {
			g.tableMu.Lock()
			defer g.tableMu.Unlock()
			g.evicted(e)
		} else {
			g.carry(e, labels)
		}
		return
	}
}

// carry passes on the adds that came too late for a removed key. Their other writers wait here,
// or a decrement of theirs could overtake its increment, and be discarded by a delete.
func (g *gauges) carry(e *gaugeEntry, labels []string) {
	for !e.body.carrying.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
	defer e.body.carrying.Store(false)
	if rest := e.body.cell.Drain(); rest.Value() != 0 {
		g.add(nil, rest, labels)
	}
}
