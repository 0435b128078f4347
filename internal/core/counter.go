package core

import (
	"math"
	"sync/atomic"
	"time"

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

// Add records whole amounts to a counter set, which may be nil. Its usual path makes
// no call, and each other case ends in one, so that nothing is saved for them.
func (s *Set) Add(sum, times int64, labels []string) {
	if s == nil || s.scale != 1 || !cell.Small(sum, times) {
		s.addUnusual(sum, times, labels)
		return
	}
	e := entryOf[counterBody](s.counters.table.Quick()(labels))
	if e == nil {
		s.addUnits(sum, times, labels)
		return
	}
	word := e.body.cell.Word()
	if got := word.Add(cell.Pack(sum, times)); got&cell.GuardMask != 0 {
		s.finishAdd(e, word, got, sum, times, labels)
	}
}

func (s *Set) addUnusual(sum, times int64, labels []string) {
	if s == nil {
		return
	}
	if units, fits := s.unitsOf(sum); fits {
		s.addUnits(units, times, labels)
	} else {
		s.addLarge(float64(sum)*float64(s.scale), times, labels)
	}
}

//go:noinline
func (s *Set) finishAdd(e *counterEntry, word *atomic.Uint64, got uint64, sum, times int64, labels []string) {
	if !e.body.cell.Finish(word, got, sum, times) {
		s.addRetrying(sum, times, labels)
	}
}

//go:noinline
func (s *Set) addRetrying(units, times int64, labels []string) {
	s.counters.write(labels, units, func(e *counterEntry) bool { return e.body.cell.Add(units, times) })
}

// addUnits is Add for any key. Since a key that does not fit is looked up anyway in the
// retry loop, a full set goes straight there.
func (s *Set) addUnits(units, times int64, labels []string) {
	if w := s.counters; !w.full.Load() && cell.Small(units, times) && len(labels) == w.table.Arity {
		if e := entryOf[counterBody](w.table.FindHashed(w.table.Hash(labels), labels)); e != nil {
			word := e.body.cell.Word()
			if got := word.Add(cell.Pack(units, times)); got&cell.GuardMask != 0 {
				s.finishAdd(e, word, got, units, times, labels)
			}
			return
		}
	}
	s.addRetrying(units, times, labels)
}

// addLarge records a whole number of units that an int64 cannot hold.
func (s *Set) addLarge(units float64, times int64, labels []string) {
	d := cell.OfUnits(units, times)
	s.counters.write(labels, int64(min(max(units, 0), 1<<62)), func(e *counterEntry) bool { return e.body.cell.AddLocked(d) })
}

// AddFloat records one amount.
func (s *Set) AddFloat(v float64, labels []string) {
	if s == nil {
		return
	}
	if a, ok := s.amountOf(v); ok {
		s.addAmount(a, labels)
	} else if finite(v) {
		s.addLarge(v*float64(s.scale), 1, labels)
	} else {
		s.base.refuse(NotFinite)
	}
}

// AddDuration records one duration in the set's unit.
func (s *Set) AddDuration(d time.Duration, labels []string) {
	if s != nil && s.durationStep != 0 {
		s.addAmount(s.amountOfDuration(d), labels)
	} else if s != nil { // the last decimal is less than a nanosecond
		s.AddFloat(s.inUnit(d), labels)
	}
}

func (s *Set) addAmount(a amount, labels []string) {
	e := entryOf[counterBody](s.counters.table.Quick()(labels))
	if e == nil && !s.counters.full.Load() {
		e = s.counters.find(labels)
	}
	if e != nil {
		if a.parts != 0 {
			a = amount{units: a.units + s.rounder.Round(&e.rest, a.parts)}
		}
		if e.body.cell.Add(a.units, 1) {
			return
		}
	}
	s.writeAmount(a, labels)
}

// writeAmount goes the way of a write by name, and rounds for the first entry that it meets.
func (s *Set) writeAmount(a amount, labels []string) *counterEntry {
	return s.counters.write(labels, a.units+int64(min(a.parts, 1)), func(e *counterEntry) bool {
		if a.parts != 0 {
			a = amount{units: a.units + s.rounder.Round(&e.rest, a.parts)}
		}
		return e.body.cell.Add(a.units, 1)
	})
}

// amount is whole units of a set's last decimal, and a fraction of one more.
type amount struct {
	units int64
	parts int32 // from 0, and below cell.Parts
}

// unitsOf returns a whole number in units of the set's last decimal, if they fit.
func (s *Set) unitsOf(n int64) (units int64, fits bool) {
	return n * s.scale, s.scale == 1 || n <= math.MaxInt64/s.scale && n >= math.MinInt64/s.scale
}

// amountOf returns false for a number that is too large, or not finite.
func (s *Set) amountOf(v float64) (amount, bool) {
	units := v * float64(s.scale)
	a := amount{units: int64(units)}
	if fraction := units - float64(a.units); fraction != 0 {
		if fraction < 0 {
			a.units, fraction = a.units-1, fraction+1
		}
		// Few decimal fractions are floats, so a fraction within the float's own error is none.
		if noise := math.Abs(units)*0x1p-51 + 0.5/cell.Parts; fraction > noise && fraction < 1-noise {
			a.parts = int32(fraction*cell.Parts + 0.5)
		} else if fraction >= 0.5 {
			a.units++
		}
	}
	return a, math.Abs(units) < 1<<63
}

// amountOfDuration counts a negative duration as 0.
func (s *Set) amountOfDuration(d time.Duration) amount {
	d = max(d, 0)
	return amount{int64(d / s.durationStep), int32(d%s.durationStep) * s.partsPerNano}
}

type counterOps struct{}

func (counterOps) open(e *counterEntry)                    { e.body.cell.Open() }
func (counterOps) close(e *counterEntry, force bool) bool  { return e.body.cell.Close(force) }
func (counterOps) take(e *counterEntry, _ bool) cell.Delta { return e.body.cell.Take() }
func (counterOps) peek(e *counterEntry, _ bool) cell.Delta { return e.body.cell.Peek() }
func (counterOps) rings(e *counterEntry) rings.Rings       { return &e.body.rings }
func (counterOps) extra(e *counterEntry) **extra           { return &e.body.extra }

func (counterOps) prefetch(run []*counterEntry, t *timeline.Timeline) int64 {
	n, hour := prefetchEntries(run), 0
	if t.BeganMinute() {
		hour = t.Heads().Last()
	}
	for _, e := range run {
		n += e.body.rings.Prefetch(hour)
	}
	return n
}
