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
	if units, ok := s.unitsOf(sum); ok {
		s.addUnits(units, times, labels)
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

// AddFloat records one amount, rounded to the set's decimals.
func (s *Set) AddFloat(v float64, labels []string) {
	if s == nil {
		return
	}
	if units, ok := s.unitsOfFloat(v); ok {
		s.addUnits(units, 1, labels)
	}
}

// AddDuration records one duration in the set's unit.
func (s *Set) AddDuration(d time.Duration, labels []string) {
	if s == nil {
		return
	}
	if e := s.counters.find(labels); e == nil || !s.addDuration(e, d) {
		s.counters.write(labels, s.durationVote(d), func(e *counterEntry) bool { return s.addDuration(e, d) })
	}
}

// unitsOf returns an amount in units of the set's last decimal, or counts that it has none.
func (s *Set) unitsOf(n int64) (int64, bool) {
	if s.scale != 1 && (n > math.MaxInt64/s.scale || n < math.MinInt64/s.scale) {
		s.base.refuse(OutOfRange)
		return 0, false
	}
	return n * s.scale, true
}

func (s *Set) unitsOfFloat(v float64) (int64, bool) {
	units := math.Round(v * float64(s.scale))
	if !finite(v) {
		s.base.refuse(NotFinite)
	} else if math.Abs(units) >= 1<<63 {
		s.base.refuse(OutOfRange)
	} else {
		return int64(units), true
	}
	return 0, false
}

// addDuration adds a duration rounded to the nearest unit, and carries what that rounds
// off to the key's next one. A negative duration counts as 0.
func (s *Set) addDuration(e *counterEntry, d time.Duration) bool {
	if d = max(d, 0); s.durationStep == 0 { // the last decimal is less than a nanosecond
		units, ok := s.unitsOfFloat(s.inUnit(d))
		return !ok || e.body.cell.Add(units, 1)
	}
	units, part := int64(d/s.durationStep), int32(d%s.durationStep)
	for step := int32(s.durationStep); part != 0; {
		old := e.remainder.Load()
		next, carry := old+part, int64(0)
		if next >= step-step/2 {
			next, carry = next-step, 1
		}
		if !e.remainder.CompareAndSwap(old, next) {
			continue
		}
		if e.body.cell.Add(units+carry, 1) {
			return true
		}
		e.remainder.Add(old - next) // the write will be repeated
		return false
	}
	return e.body.cell.Add(units, 1)
}

func (s *Set) durationVote(d time.Duration) int64 {
	return int64(min(math.Ceil(s.inUnit(d)*float64(s.scale)), 1<<62))
}

type counterOps struct{}

func (counterOps) open(e *counterEntry)                            { e.body.cell.Open() }
func (counterOps) close(e *counterEntry, force bool) bool          { return e.body.cell.Close(force) }
func (counterOps) take(e *counterEntry, _ bool) (cell.Delta, bool) { return e.body.cell.Take() }
func (counterOps) peek(e *counterEntry, _ bool) cell.Delta         { return e.body.cell.Peek() }
func (counterOps) rings(e *counterEntry) rings.Rings               { return &e.body.rings }
func (counterOps) extra(e *counterEntry) **extra                   { return &e.body.extra }

func (counterOps) prefetch(run []*counterEntry, t *timeline.Timeline) int64 {
	n, hour := prefetchEntries(run), t.Heads().Last()
	for _, e := range run {
		n += e.body.rings.Prefetch(hour)
	}
	return n
}
