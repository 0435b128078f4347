// Package statsset is one stat: a [Counter], [Distribution] or [Gauge] with its
// table of keys, and the [Report] that every output renders. Sets come from a
// manager, and all their methods are safe for concurrent use.
//
// Recording never fails, panics, reads the clock or waits for a report. Label
// values are copied on first use, so they may point into a network buffer. A
// write with the wrong number of labels, with a key over 1 KiB or to a full set
// goes to a folded row, and is counted in STATROLL_OVERFLOW. After the
// manager's Close, writes are harmless and printed nowhere, and reads still work.
// A nil set ignores writes, Retire and Delete, and its handles ignore writes.
//
// Recording to an existing key does not allocate, with three rare exceptions. A key that
// becomes contended is spread over several cache lines until it calms down, as is a set's
// rounding. A distribution makes room for more values, or for a power of two that it has
// not seen lately. A counter's key gets more room, once, for negative times, or if between
// two ticks it gets 2^63 units, 2^31 times or 2^31 negative units.
package statsset

import (
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
)

// Table is what the three kinds of set share: reading and deleting. Reads reset nothing
// and create no key. Read, ReadMinutes and Has suit a request's path. The other methods may
// wait for a tick.
type Table core.Set

func (s *Table) core() *core.Set { return (*core.Set)(s) }

// Name returns the stat's name.
func (s *Table) Name() string { return s.core().Spec().Name }

// Kind returns the set's kind.
func (s *Table) Kind() Kind { return Kind(s.core().Spec().Kind) }

// Options returns a copy of the set's options, with the defaults filled in.
func (s *Table) Options() Options { return Options(s.core().Spec().Clone()) }

// Len returns the number of keys, not counting folded rows.
func (s *Table) Len() int { return s.core().Len() }

// Has reports whether the set holds a key. It never waits.
func (s *Table) Has(labels ...string) bool { return s.core().Has(labels) }

// HotKeys returns the printed keys that hold one of the places for busy keys, busiest first.
func (s *Table) HotKeys() []string { return s.core().HotKeys() }

// Read returns one key's figures for a window, and whether the set holds the
// key. A gauge gives its level at the window's end, with that window's Min and Max.
func (s *Table) Read(w statsitem.Window, labels ...string) (statsitem.Summary, bool) {
	figures, found := s.core().Read(timeline.Window(w), labels)
	return statsitem.Summary(figures), found
}

// Total returns the figures of all keys together, as in [Stat.Total].
func (s *Table) Total(w statsitem.Window) statsitem.Summary {
	return statsitem.Summary(s.core().Total(timeline.Window(w)))
}

// ReadMinutes returns one key's latest n finished minutes as one window. It returns false
// for a key that is neither in the set nor in those minutes, and until a minute has
// finished. For a counter that keeps minutes it does not allocate.
//
// Every set has its keys' last minute. Asked for more than that and its KeepMinutes, it
// returns false for every key, and the manager's Logger says why.
func (s *Table) ReadMinutes(n int, labels ...string) (statsitem.Summary, bool) {
	figures, found := s.core().ReadMinutes(n, labels)
	return statsitem.Summary(figures), found
}

// Retire says that a key is no longer in use, as when a client disconnects, and reports
// whether the set held it. The key keeps its name in its minute, hour and day while there
// is room, and a write brings it back. A full set gives up retired keys at once, and moves
// their figures to folded rows. A gauge's key is deleted.
func (s *Table) Retire(labels ...string) bool { return s.core().EndKey(labels, core.Retire) }

// Delete removes one key and reports whether the set held it. The key's
// unprinted figures are discarded; the set's total keeps them.
func (s *Table) Delete(labels ...string) bool { return s.core().EndKey(labels, core.Delete) }

// DeleteFunc is Delete for every key whose labels match, and returns how many
// it removed. It calls match on the caller's goroutine, with no lock held.
func (s *Table) DeleteFunc(match func(labels []string) bool) int { return s.core().DeleteFunc(match) }
