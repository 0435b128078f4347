package statsset

import (
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
)

// History returns a printed key's slots.
//
// Deprecated: use a query's History.
func (s *Table) History(w statsitem.Window, key string) (all []Point) {
	q := core.Query{Sets: []*core.Set{s.core()}, Window: timeline.Window(w), Keys: []string{key}, History: true}
	for _, p := range s.core().Query(q).History {
		all = append(all, Point{p.Start, p.End, statsitem.Summary(p.Summary)})
	}
	return all
}
