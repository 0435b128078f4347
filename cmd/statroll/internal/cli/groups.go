package cli

import (
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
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
	// lacksLabel says that its keys name their own labels, and not all of --by.
	lacksLabel bool
	value      T
}

// unknownLabel stands for a label that a key does not have.
const unknownLabel = "(unknown)"

func (g *group[T]) cells(more ...render.Cell) []render.Cell {
	cells := make([]render.Cell, 0, len(g.names)+len(more))
	for _, name := range g.names {
		switch {
		case g.source != nil && name == g.source.Name: // A path may have backslashes of its own.
			cells = append(cells, render.Text(name))
		case name == unknownLabel && g.lacksLabel:
			cells = append(cells, render.Text(name).As("(none)"))
		default:
			cells = append(cells, keyCell(name))
		}
	}
	return append(cells, more...)
}

// keyCell is render.Key for a row that would otherwise have no name.
func keyCell(printed string) render.Cell {
	if printed == "" {
		return render.Text("").As("(empty)")
	}
	return render.Key(printed)
}

// grouper keeps a T for each group.
type grouper[T any] struct {
	by    []string
	apart bool
	// acrossStats lets the keys of different stats share a group.
	acrossStats bool
	all         []*group[T]
	byName      map[string]*group[T]
	// known saves working out names, by source if they are apart, and by series.
	known logindex.ByID[logindex.ByID[*group[T]]]
}

func newGrouper[T any](by ...string) *grouper[T] {
	return &grouper[T]{by: by, apart: slices.Contains(by, bySource), byName: make(map[string]*group[T])}
}

// place returns where a member's group is kept, and its source if they are apart.
func (g *grouper[T]) place(m member) (**group[T], *logindex.Source) {
	if g.apart {
		return g.known.At(m.source.ID).At(m.series.ID), m.source
	}
	return g.known.At(0).At(m.series.ID), nil
}

func (g *grouper[T]) of(r *logindex.Record) *group[T] {
	found, source := g.place(member{r.Source, r.Series})
	if *found == nil {
		*found = g.named(r.Series, source)
	}
	return *found
}

// find returns a member's group, or nil if of has not made it.
func (g *grouper[T]) find(m member) *group[T] {
	found, _ := g.place(m)
	return *found
}

func (g *grouper[T]) named(series *logindex.Series, source *logindex.Source) *group[T] {
	lacksLabel := false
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
		lacksLabel = len(series.Stat.Layouts) == 0
		return unknownLabel
	})
	made := &group[T]{names: parts, stat: series.Stat, source: source, lacksLabel: lacksLabel}
	// By key, no two series share a group.
	if !slices.Contains(g.by, byKey) {
		id := strings.Join(parts, "\n")
		if !g.acrossStats {
			id += "\n" + series.Stat.Name
		}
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
		if a.stat != b.stat && !g.acrossStats {
			return strings.Compare(a.stat.Name, b.stat.Name)
		}
		return slices.Compare(a.names, b.names)
	})
	return g.all
}

func (g *grouper[T]) columns(more ...render.Column) (columns []render.Column) {
	for _, by := range g.by {
		column, last := textColumn(by), lastPart(by)
		if !slices.ContainsFunc(g.by, func(other string) bool { return other != by && lastPart(other) == last }) {
			column.Short = textColumn(last).Title
		}
		columns = append(columns, column)
	}
	return append(columns, more...)
}

// lastPart returns the end of a label such as rpc.response.status_code.
func lastPart(label string) string { return label[strings.LastIndex(label, ".")+1:] }

// coverage returns Log.Counted for each source and, under nil, for the selected ones together.
func (s *session) coverage(f logindex.Family, span when.Range) map[*logindex.Source]logindex.Ranges {
	covered := make(map[*logindex.Source]logindex.Ranges)
	for _, source := range s.AllSources {
		if covered[source] = s.Counted(source, f, span); source.Selected {
			covered[nil] = append(covered[nil], covered[source]...)
		}
	}
	covered[nil] = logindex.Union(covered[nil])
	return covered
}

// seconds returns the length of each coverage.
func (s *session) seconds(f logindex.Family, span when.Range) map[*logindex.Source]int64 {
	seconds := make(map[*logindex.Source]int64)
	for source, covered := range s.coverage(f, span) {
		seconds[source] = covered.Seconds(when.Always())
	}
	return seconds
}

// apartByKey keeps the store's four rates, which measure different things, from
// being added together.
func apartByKey(by []string) []string {
	if slices.Contains(by, byKey) {
		return by
	}
	return append([]string{byKey}, by...)
}
