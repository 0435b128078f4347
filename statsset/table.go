// Package statsset is one stat: a [Counter], [Distribution] or [Gauge] with its
// table of keys, and the [Report] that every output renders. Sets come from a
// manager, and all their methods are safe for concurrent use.
//
// Recording never fails, panics, reads the clock or waits for a report. Label
// values are copied on first use, so they may point into a network buffer. A
// write with the wrong number of labels, with a key over 1 KiB or to a full set
// goes to the overflow row, and is counted in STATROLL_OVERFLOW. After the
// manager's Close, writes are harmless and printed nowhere, and reads still work.
//
// Recording to an existing key does not allocate, with two rare exceptions: a
// key that becomes contended is spread over several cache lines until it calms
// down, and a distribution makes room for a power of two that it has not seen.
package statsset

import (
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
)

// Table is what the three kinds of set share: reading and deleting. Reads reset nothing
// and create no key. Both may wait for a tick, so keep them off hot paths.
type Table core.Set

func (s *Table) core() *core.Set { return (*core.Set)(s) }

// Name returns the stat's name.
func (s *Table) Name() string { return s.core().Spec().Name }

// Kind returns the set's kind.
func (s *Table) Kind() Kind { return Kind(s.core().Spec().Kind) }

// Options returns a copy of the set's options, with the defaults filled in.
func (s *Table) Options() Options { return Options(s.core().Spec().Clone()) }

// Len returns the number of keys, not counting the overflow row.
func (s *Table) Len() int { return s.core().Len() }

// Read returns one key's figures for a window, and whether the set holds the
// key. A gauge gives its present level for any window.
func (s *Table) Read(w statsitem.Window, labels ...string) (statsitem.Summary, bool) {
	figures, found := s.core().Read(timeline.Window(w), labels)
	return statsitem.Summary(figures), found
}

// ReadKey is Read for a key in its printed form, as in [Row.Key]. It finds
// [OverflowKey] once something has gone there.
func (s *Table) ReadKey(w statsitem.Window, key string) (statsitem.Summary, bool) {
	figures, found := s.core().ReadKey(timeline.Window(w), key)
	return statsitem.Summary(figures), found
}

// Total returns the figures of all keys together, as in [Stat.Total].
func (s *Table) Total(w statsitem.Window) statsitem.Summary {
	return statsitem.Summary(s.core().Total(timeline.Window(w)))
}

// Point is one slot of a trailing window.
type Point struct {
	Start, End time.Time
	statsitem.Summary
}

// History returns the slots of a trailing window for a key in its printed form,
// oldest first. It is empty for any other window, an unknown key or a gauge.
func (s *Table) History(w statsitem.Window, key string) []Point { return s.history(w, &key) }

// TotalHistory is History for all keys together.
func (s *Table) TotalHistory(w statsitem.Window) []Point { return s.history(w, nil) }

func (s *Table) history(w statsitem.Window, key *string) (points []Point) {
	s.core().History(timeline.Window(w), key, func(start, end time.Time, figures summary.Summary) {
		points = append(points, Point{start, end, statsitem.Summary(figures)})
	})
	return points
}

// Delete removes one key and reports whether the set held it. The key's
// unprinted figures are discarded; the set's total keeps them.
func (s *Table) Delete(labels ...string) bool { return s.core().DeleteKey(labels) }

// DeleteFunc is Delete for every key whose labels match, and returns how many
// it removed. It calls match on the caller's goroutine, with no lock held.
func (s *Table) DeleteFunc(match func(labels []string) bool) int { return s.core().DeleteFunc(match) }
