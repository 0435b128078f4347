package core

import (
	"iter"

	"github.com/statroll/statroll/internal/timeline"
)

// Snapshot is one window of the engine's sets, held still. It is valid only
// during the call that receives it, which must not call the host or the engine.
type Snapshot struct {
	timeline.View
	Sets []*Set // sorted by name
}

// RowSink receives a set's rows, sorted by key.
type RowSink interface {
	// Expect says how many rows may follow.
	Expect(most int)
	Row(key string, s Summary)
}

// Rows gives sink a set's rows. Without idle, which suits only a window that has
// just finished, a counter or distribution key has a row only if it recorded
// something in this window or the one before.
func (s *Snapshot) Rows(set *Set, idle bool, sink RowSink) { set.keys.rows(&s.View, idle, sink) }

// Total returns the figures of all of a set's keys.
func (s *Snapshot) Total(set *Set) Summary { return set.keys.total(&s.View) }

// Keys returns all of a set's printed keys, sorted. The result stays valid.
func (s *Snapshot) Keys(set *Set) iter.Seq[string] { return set.keys.keys() }
