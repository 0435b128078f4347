package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/timeline"
)

type counterBody struct {
	cell  cell.Counter
	rings rings.Counter
	extra *extra
}

type counterEntry = entry[counterBody]

// Add records to a counter set.
func (s *Set) Add(sum, times int64, labels []string) {
	if e := s.counters.find(labels); e == nil || !e.body.cell.Add(sum, times) {
		s.counters.write(labels, func(e *counterEntry) bool { return e.body.cell.Add(sum, times) })
	}
}

// CounterHandle is a statsitem.Counter.
type CounterHandle struct{ handle[counterBody] }

// CounterHandle returns a handle on a key of a counter set.
func (s *Set) CounterHandle(labels []string) *CounterHandle {
	h := new(CounterHandle)
	h.bind(s, &s.counters.keySet, labels)
	return h
}

// Add records to the handle's key.
func (h *CounterHandle) Add(sum, times int64) {
	if e := h.entry.Load(); e == nil || !e.body.cell.Add(sum, times) {
		h.write(func(e *counterEntry) bool { return e.body.cell.Add(sum, times) })
	}
}

type counterOps struct{}

func (counterOps) open(e *counterEntry)                    { e.body.cell.Open() }
func (counterOps) close(e *counterEntry, force bool) bool  { return e.body.cell.Close(force) }
func (counterOps) take(e *counterEntry, _ bool) cell.Delta { return e.body.cell.Take() }
func (counterOps) peek(e *counterEntry, _ bool) cell.Delta { return e.body.cell.Peek() }
func (counterOps) rings(e *counterEntry) rings.Rings       { return &e.body.rings }
func (counterOps) extra(e *counterEntry) **extra           { return &e.body.extra }

func (counterOps) prefetch(run []*counterEntry, t *timeline.Timeline) int64 {
	n, hour := prefetchEntries(run), t.Heads().Last()
	for _, e := range run {
		n += e.body.rings.Prefetch(hour)
	}
	return n
}
