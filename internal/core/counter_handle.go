package core

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
)

// CounterHandle is a statsitem.Counter.
type CounterHandle struct {
	// An amount below limit is added straight to word, the own word of a cell that the key
	// has or once had. Limit is 0 while that would be wrong or slow: the set has decimals,
	// the key does not fit, or its cell has stripes. Both are read with sync/atomic's
	// functions, which cost the compiler's budget for inlining less than its types do.
	word  unsafe.Pointer
	limit uint32
	handle[counterBody]
}

// CounterHandle returns a handle on a key of a counter set. A nil set gives a nil handle.
func (s *Set) CounterHandle(labels []string) *CounterHandle {
	if s == nil {
		return nil
	}
	h := new(CounterHandle)
	h.bind(s, &s.counters.keySet, labels)
	h.aim()
	return h
}

// aim brings word and limit up to date with the handle's entry. Whatever mixture racing
// calls leave is safe, since a cell that is not the key's any more is closed.
func (h *CounterHandle) aim() {
	var limit uint32
	if e := h.entry.Load(); e != nil && h.set.scale == 1 {
		word, only := e.body.cell.OwnWord()
		if atomic.LoadPointer(&h.word) != unsafe.Pointer(word) {
			atomic.StorePointer(&h.word, unsafe.Pointer(word))
		}
		if only {
			limit = cell.SmallSum
		}
	}
	if atomic.LoadUint32(&h.limit) != limit {
		atomic.StoreUint32(&h.limit, limit)
	}
}

// AddOnce records a whole amount, once, and inlines into the host's code. Rest must be
// [CounterHandle.AddRest]: the compiler charges less for calling a parameter than a function.
func (h *CounterHandle) AddOnce(n int64, rest func(h *CounterHandle, n int64, got uint64)) {
	var got uint64
	if h != nil { // with &&, the compiler would compute a boolean and then test it
		if uint64(n) < uint64(atomic.LoadUint32(&h.limit)) {
			if got = atomic.AddUint64((*uint64)(atomic.LoadPointer(&h.word)), uint64(n)+cell.Once); got&cell.GuardMask == 0 {
				return
			}
		}
	}
	rest(h, n, got)
}

// AddRest does what AddOnce has left: all of it if got is 0, as for a cell with stripes.
func (h *CounterHandle) AddRest(n int64, got uint64) {
	if got != 0 {
		h.finishOnce(n, got)
		return
	}
	h.addInline()(n, 1)
}

// finishOnce completes an add to h.word. If the handle has moved to another cell since, the
// old one is closed and needs nothing, and got still says whether the add came before that.
func (h *CounterHandle) finishOnce(n int64, got uint64) {
	if e := h.entry.Load(); e != nil {
		word, _ := e.body.cell.OwnWord()
		h.finish(e, word, got, n, 1)
	} else if cell.WasClosed(got) {
		h.addUnits(n, 1)
	}
}

// Add records whole amounts to the handle's key.
func (h *CounterHandle) Add(sum, times int64) { h.addInline()(sum, times) }

// addInline returns Add as a closure, which the compiler inlines where it is called.
func (h *CounterHandle) addInline() func(sum, times int64) {
	return func(sum, times int64) {
		if h == nil {
			return
		}
		e := h.entry.Load()
		if e == nil || h.set.scale != 1 || !cell.Small(sum, times) {
			h.addUnusual(sum, times)
			return
		}
		word := e.body.cell.Word()
		if got := word.Add(cell.Pack(sum, times)); got&cell.GuardMask != 0 {
			h.finish(e, word, got, sum, times)
		}
	}
}

func (h *CounterHandle) finish(e *counterEntry, word *atomic.Uint64, got uint64, sum, times int64) {
	if !e.body.cell.Finish(word, got, sum, times) {
		h.addUnits(sum, times)
	}
	h.aim()
}

func (h *CounterHandle) addUnusual(sum, times int64) {
	if units, fits := h.set.unitsOf(sum); fits {
		h.addUnits(units, times)
	} else {
		h.set.Add(sum, times, h.labels)
	}
}

func (h *CounterHandle) addUnits(units, times int64) {
	if e := h.entry.Load(); e == nil || !e.body.cell.Add(units, times) {
		h.remember(h.keys.write(h.labels, units, func(e *counterEntry) bool { return e.body.cell.Add(units, times) }))
		h.aim()
	}
}

// AddFloat records one amount.
func (h *CounterHandle) AddFloat(v float64) {
	if h == nil {
		return
	}
	if a, ok := h.set.amountOf(v); ok {
		h.addAmount()(a)
	} else {
		h.set.AddFloat(v, h.labels)
	}
}

// AddDuration records one duration in the set's unit.
func (h *CounterHandle) AddDuration(d time.Duration) {
	if h != nil && h.set.durationStep != 0 {
		h.addAmount()(h.set.amountOfDuration(d))
	} else if h != nil {
		h.AddFloat(h.set.inUnit(d))
	}
}

// addAmount returns a closure, which the compiler inlines where it is called.
func (h *CounterHandle) addAmount() func(amount) {
	return func(a amount) {
		// What rounding leaves must go to the successor of a key that has been removed.
		e := h.entry.Load()
		if e == nil || a.parts != 0 && !e.living() {
			h.remember(h.set.writeAmount(a, h.labels))
			h.aim()
			return
		}
		if a.parts != 0 {
			a.units += h.set.rounder.Round(&e.rest, a.parts)
		}
		if !cell.Small(a.units, 1) {
			h.addUnits(a.units, 1)
			return
		}
		word := e.body.cell.Word()
		if got := word.Add(cell.Pack(a.units, 1)); got&cell.GuardMask != 0 {
			h.finish(e, word, got, a.units, 1)
		}
	}
}
