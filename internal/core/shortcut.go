package core

import (
	"sync/atomic"
	"unsafe"
)

// Shortcut is the entry that a handle had when it was last asked. A table of many handles keeps one
// beside each, which spares a record the handle's cache miss. A stale one is safe, since a cell that
// is not its key's any more is closed. A record that it does not take must go through the handle.
type Shortcut struct{ entry unsafe.Pointer }

// noEntry is where a shortcut leads while its handle has no entry that a record may go straight to.
var noEntry = unsafe.Pointer(new(byte))

// IsSet reports whether the shortcut has ever been aimed.
func (s *Shortcut) IsSet() bool { return atomic.LoadPointer(&s.entry) != nil }

// Aim points the shortcut at the entry of the handle that is not nil, if there is one.
func (s *Shortcut) Aim(counter *CounterHandle, distribution *DistributionHandle) {
	var e unsafe.Pointer
	if counter != nil && counter.set.scale == 1 {
		e = unsafe.Pointer(counter.entry.Load())
	} else if distribution != nil {
		e = unsafe.Pointer(distribution.entry.Load())
	}
	if e == nil {
		e = noEntry
	}
	if atomic.LoadPointer(&s.entry) != e {
		atomic.StorePointer(&s.entry, e)
	}
}

// TryAdd is for a shortcut that was aimed with a counter's handle.
func (s *Shortcut) TryAdd(n int64) bool {
	e := atomic.LoadPointer(&s.entry)
	return e != noEntry && (*counterEntry)(e).body.cell.Add(n, 1)
}

// TryObserve is for a shortcut that was aimed with a distribution's handle.
func (s *Shortcut) TryObserve(v float64) bool {
	e := atomic.LoadPointer(&s.entry)
	return e != noEntry && finite(v) && (*distributionEntry)(e).body.cell.Stripe().TryObserve(v)
}
