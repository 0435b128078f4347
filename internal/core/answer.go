package core

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/topk"
)

// keyFigures is the keys of a set in one window: its rings, or its kept minutes.
type keyFigures interface {
	sortedKeys
	// figures returns a key's figures for the whole window, if it has a row.
	figures(i int) (summary.Summary, bool)
	// left reports whether a gauge's key had gone by the window's end, so that its last level
	// is no part of a group's.
	left(i int) bool
	// point returns them for one of the window's slots or minutes, if it has any.
	point(i, slot int) (summary.Summary, bool)
}

// left is never true of rings, which have only the keys that are in the set.
func (ringFigures) left(int) bool { return false }

// answer narrows, groups and ranks the keys that it is given, in one pass, so that no
// row is made for a key that the answer does not show.
type answer struct {
	*Query
	stat   *Stat
	source keyFigures
	rule   grouping.Rule

	total  summary.Summary
	levels []float64 // in place of total, for a gauge

	rows   []indexedRow // of the groups, or of the keys unless top has them
	top    *topk.List[indexedRow]
	by     []field
	groups map[string]int // the index in rows
	key    []byte         // scratch for a group's

	members []member // the keys so far, if the query wants histories
}

// indexedRow is a row, and its index among the groups or else among the source's keys.
type indexedRow struct {
	Row
	index int
}

type member struct{ key, row int }

// fill gives a stat its rows and their histories. If the query narrows the total, it does
// that too. The slots are those of the window, with no figures but their running time.
func (q *Query) fill(stat *Stat, source keyFigures, keys iter.Seq[int], slots []Point) {
	spec := stat.Set.Spec()
	a := answer{Query: q, stat: stat, source: source, total: stat.Set.zero(), groups: map[string]int{}}
	if spec.Kind == summary.Gauge {
		a.rule = grouping.Of(spec.Name, spec.Unit)
	}
	for _, label := range q.By {
		f, _ := spec.field(label)
		a.by = append(a.by, f)
	}
	if q.Top > 0 {
		a.top = topk.New(q.Top, func(a, b indexedRow) int {
			if order := summary.CompareSize(a.Summary, b.Summary); order != 0 {
				return order
			}
			return strings.Compare(b.Key, a.Key)
		})
	}
	for i := range keys {
		if s, ok := source.figures(i); ok {
			a.add(i, s)
		}
	}
	if q.narrows() && spec.Kind == summary.Gauge {
		stat.Total = acrossKeys(slices.Values(a.levels))
	} else if q.narrows() {
		stat.Total = a.total.WithElapsed(stat.Total.Elapsed())
	}
	if a.rank(); q.History {
		a.addHistories(slots)
	}
}

func (a *answer) add(i int, s summary.Summary) {
	switch {
	case s.Kind() == summary.Gauge && a.source.left(i):
		if a.by != nil {
			s = summary.Summary{}
		}
	case a.narrows() && s.Kind() == summary.Gauge:
		a.levels = append(a.levels, s.Value())
	case a.narrows():
		a.total = summary.Merge(a.total, s)
	}
	row := indexedRow{Row{a.source.key(i), s}, i}
	switch {
	case a.NoRows:
	case a.by != nil:
		row.index = a.addToGroup(row.Row)
	case a.top != nil:
		a.top.Offer(row)
	default:
		a.rows = append(a.rows, row)
	}
	if a.History {
		a.members = append(a.members, member{i, row.index})
	}
}

func (a *answer) addToGroup(row Row) (index int) {
	a.key = appendGroupKey(a.key[:0], row.Key, a.by)
	index, known := a.groups[string(a.key)]
	if !known {
		index, a.rows = len(a.rows), append(a.rows, indexedRow{Row{Key: string(a.key)}, len(a.rows)})
		a.groups[a.rows[index].Key] = index
	}
	a.rows[index].Summary = summary.Group(a.rule, a.rows[index].Summary, row.Summary)
	return index
}

// rank gives the stat the rows that stay, in the order of their keys.
func (a *answer) rank() {
	a.rows = slices.DeleteFunc(a.rows, func(group indexedRow) bool { return group.Kind() == 0 })
	if a.top != nil {
		for _, group := range a.rows {
			a.top.Offer(group)
		}
		a.rows = a.top.Items()
	}
	slices.SortFunc(a.rows, func(a, b indexedRow) int { return cmp.Compare(a.Key, b.Key) })
	a.stat.Rows = slices.Grow(a.stat.Rows, len(a.rows))
	for _, row := range a.rows {
		a.stat.Rows = append(a.stat.Rows, row.Row)
	}
	a.stat.Keys = keysOf(rowSlice(a.stat.Rows))
}

// wantsRowHistories leaves out the query for every key, which only wants the total's.
func (q *Query) wantsRowHistories() bool {
	return q.History && (q.Top > 0 || q.Keys != nil || len(q.By) > 0)
}

func (a *answer) addHistories(slots []Point) {
	var total []Point
	if a.narrows() {
		total = slices.Clone(slots)
	}
	histories := map[int][]Point{}
	for i := 0; a.wantsRowHistories() && i < len(a.rows); i++ {
		histories[a.rows[i].index] = slices.Clone(slots)
	}
	for _, m := range a.members {
		own := histories[m.row]
		for slot := range max(len(total), len(own)) {
			s, ok := a.source.point(m.key, slot)
			for _, points := range [...][]Point{total, own} {
				if ok && points != nil {
					points[slot].Summary = summary.Group(a.rule, points[slot].Summary, s)
				}
			}
		}
	}
	if a.narrows() {
		a.stat.History = withFigures(total)
	}
	for i := 0; a.wantsRowHistories() && i < len(a.rows); i++ {
		a.stat.Histories = append(a.stat.Histories, withFigures(histories[a.rows[i].index]))
	}
}

// withFigures leaves out the points at which a gauge had no level.
func withFigures(points []Point) []Point {
	return slices.DeleteFunc(points, func(p Point) bool { return p.Kind() == 0 })
}
