package core

import (
	"iter"
	"strings"

	"github.com/statroll/statroll/internal/timeline"
)

// Snapshot is one window of the engine's sets, held still. It is valid only
// during the call that receives it, which must not call the host or the engine.
type Snapshot struct {
	timeline.View
	Sets []*Set // sorted by name
}

// Rows returns a set's rows, sorted by key. Without idle, which suits only a
// window that has just finished, a counter or distribution key has a row only if
// it recorded something in this window or the one before.
func (s *Snapshot) Rows(set *Set, idle bool) []Row { return set.keys.rows(&s.View, idle) }

// Total returns the figures of all of a set's keys.
func (s *Snapshot) Total(set *Set) Summary { return set.keys.total(&s.View) }

// Keys returns all of a set's printed keys, sorted. The result stays valid.
func (s *Snapshot) Keys(set *Set) iter.Seq[string] { return set.keys.keys() }

// Row has the layout of a statsset.Row.
type Row struct {
	Key string
	Summary
}

// rowList lays the keys of its rows side by side, so that consumers read them in
// the order of memory.
type rowList struct {
	rows []Row
	keys strings.Builder
}

// add appends a row. At most left calls are to come, this one included.
func (l *rowList) add(key string, s Summary, left int) {
	if l.rows == nil {
		l.rows = make([]Row, 0, left)
	}
	if l.keys.Cap()-l.keys.Len() < len(key) {
		l.keys = strings.Builder{}
		l.keys.Grow(len(key) * min(left, 1+16<<10/len(key)))
	}
	l.keys.WriteString(key)
	l.rows = append(l.rows, Row{l.keys.String()[l.keys.Len()-len(key):], s})
}
