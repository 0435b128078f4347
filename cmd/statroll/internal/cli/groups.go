package cli

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/keytext"
)

// The values of --by that are not labels.
const (
	byKey    = "key"
	bySource = "source"
)

// group is the records that agree in what --by names.
type group[T any] struct {
	// names has one entry for each of --by.
	names []string
	stat  *logindex.Stat
	// source is nil unless sources are apart.
	source *logindex.Source
	value  T
}

func (g *group[T]) cells(more ...render.Cell) []render.Cell {
	cells := make([]render.Cell, 0, len(g.names)+len(more))
	for _, name := range g.names {
		if g.source != nil && name == g.source.Name { // A path may have backslashes of its own.
			cells = append(cells, render.Text(name))
		} else {
			cells = append(cells, render.Key(name))
		}
	}
	return append(cells, more...)
}

// grouper keeps a T for each group. Different stats never share one.
type grouper[T any] struct {
	by     []string
	apart  bool
	all    []*group[T]
	byName map[string]*group[T]
	// bySeries saves working out names, by source and series ID.
	bySeries map[*logindex.Source]*[]*group[T]
	last     *[]*group[T]
	lastFrom *logindex.Source
}

func newGrouper[T any](by ...string) *grouper[T] {
	return &grouper[T]{
		by: by, apart: slices.Contains(by, bySource),
		byName: make(map[string]*group[T]), bySeries: make(map[*logindex.Source]*[]*group[T]),
	}
}

func (g *grouper[T]) of(r *logindex.Record) *group[T] {
	var source *logindex.Source
	if g.apart {
		source = r.Source
	}
	if g.last == nil || source != g.lastFrom {
		if g.bySeries[source] == nil {
			g.bySeries[source] = new([]*group[T])
		}
		g.last, g.lastFrom = g.bySeries[source], source
	}
	if missing := r.Series.ID + 1 - len(*g.last); missing > 0 {
		*g.last = append(*g.last, make([]*group[T], missing)...)
	}
	found := &(*g.last)[r.Series.ID]
	if *found == nil {
		*found = g.named(r.Series, source)
	}
	return *found
}

// find is like of, and returns nil where of would make a group.
func (g *grouper[T]) find(r *logindex.Record) *group[T] {
	var source *logindex.Source
	if g.apart {
		source = r.Source
	}
	if known := g.bySeries[source]; known != nil && r.Series.ID < len(*known) {
		return (*known)[r.Series.ID]
	}
	return nil
}

func (g *grouper[T]) named(series *logindex.Series, source *logindex.Source) *group[T] {
	parts := names(g.by, func(by string) string {
		switch {
		case by == bySource:
			return source.Name
		case by == byKey || series.Key == keytext.Overflow:
			return series.Key
		}
		if value, ok := series.Stat.Label(series.Key, by); ok {
			return value
		}
		return "(unknown)"
	})
	made := &group[T]{names: parts, stat: series.Stat, source: source}
	// By key, no two series share a group.
	if !slices.Contains(g.by, byKey) {
		id := series.Stat.Name + "\n" + strings.Join(parts, "\n")
		if found := g.byName[id]; found != nil {
			return found
		}
		g.byName[id] = made
	}
	g.all = append(g.all, made)
	return made
}

// sorted returns the groups in the order of compare, and then of their names.
func (g *grouper[T]) sorted(compare func(a, b *T) int) []*group[T] {
	slices.SortFunc(g.all, func(a, b *group[T]) int {
		if c := compare(&a.value, &b.value); c != 0 {
			return c
		}
		if a.stat != b.stat {
			return strings.Compare(a.stat.Name, b.stat.Name)
		}
		return slices.Compare(a.names, b.names)
	})
	return g.all
}

func (g *grouper[T]) columns(more ...render.Column) (columns []render.Column) {
	for _, by := range g.by {
		columns = append(columns, textColumn(by))
	}
	return append(columns, more...)
}

// coverage returns what the log covers of a family, for each source and, under
// nil, for all together.
func (s *session) coverage(f logindex.Family) map[*logindex.Source]logindex.Ranges {
	covered := map[*logindex.Source]logindex.Ranges{nil: s.CoveredByAny(f)}
	for _, source := range s.AllSources {
		covered[source] = s.Covered(source, f)
	}
	return covered
}
