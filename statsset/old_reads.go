package statsset

import (
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
)

// ReadKey is Read for a printed key.
//
// Deprecated: use a query's Keys.
func (s *Table) ReadKey(w statsitem.Window, key string) (statsitem.Summary, bool) {
	for _, row := range s.core().Query(core.Query{Window: timeline.Window(w), Keys: []string{key}}).Rows {
		return statsitem.Summary(row.Summary), true
	}
	return statsitem.Summary{}, false
}

// History returns a printed key's slots.
//
// Deprecated: use a query's History.
func (s *Table) History(w statsitem.Window, key string) []Point {
	return s.history(core.Query{Window: timeline.Window(w), Keys: []string{key}})
}

// TotalHistory returns the total's slots.
//
// Deprecated: use a query's History.
func (s *Table) TotalHistory(w statsitem.Window) []Point {
	return s.history(core.Query{Window: timeline.Window(w)})
}

// MinuteHistory returns a printed key's minutes.
//
// Deprecated: use a query's History.
func (s *Table) MinuteHistory(n int, key string) []Point {
	return s.history(core.Query{Minutes: min(n, max(s.Options().KeepMinutes, 1)), Keys: []string{key}})
}

// TotalMinuteHistory returns the total's minutes.
//
// Deprecated: use a query's History.
func (s *Table) TotalMinuteHistory(n int) []Point { return s.history(core.Query{Minutes: n}) }

func (s *Table) history(q core.Query) (all []Point) {
	q.History, q.NoRows = true, q.Keys == nil
	stat := s.core().Query(q)
	if _, held := s.ReadKey(statsitem.SinceTick, append(q.Keys, "")[0]); q.Keys != nil && stat.Rows == nil && !held {
		return nil
	}
	for _, p := range stat.History {
		all = append(all, Point{p.Start, p.End, statsitem.Summary(p.Summary)})
	}
	return all
}
