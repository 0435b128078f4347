package core

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// Query says what to read of a set. manager.Query documents it.
type Query struct {
	Window  timeline.Window
	Minutes int
	NoRows  bool
	Match   map[string]string
	By      []string
	Top     int
	Starts  bool
}

func (q Query) needsRows() bool { return !q.NoRows || len(q.Match) > 0 }

// narrow applies Match, By and Top to a stat whose rows are its own.
func (q Query) narrow(stat *Stat) {
	if len(q.Match)+len(q.By) == 0 && q.Top <= 0 {
		return
	}
	spec := &stat.Set.spec
	lacks := func(label string) bool {
		_, ok := spec.field(label)
		return !ok
	}
	for label, value := range q.Match {
		f, ok := spec.field(label)
		printed := f.print(value)
		stat.Rows = slices.DeleteFunc(stat.Rows, func(r Row) bool { return !ok || r.Key == keytext.Overflow || !f.matches(r.Key, printed) })
	}
	if slices.ContainsFunc(q.By, lacks) {
		stat.Rows = nil
	}
	if len(q.Match) > 0 || slices.ContainsFunc(q.By, lacks) {
		stat.Total = stat.Set.totalOf(stat.Rows).WithElapsed(stat.Total.Elapsed())
	}
	if q.NoRows {
		stat.Rows = nil
	}
	if len(q.By) > 0 {
		stat.Rows = group(stat.Rows, spec, q.By)
	}
	if q.Top > 0 && q.Top < len(stat.Rows) {
		stat.Rows = top(stat.Rows, q.Top)
	}
	stat.Keys = keysOf(stat.Rows)
}

func (s *Set) totalOf(rows []Row) summary.Summary {
	if s.gauges == nil {
		return summary.Merge(s.zero(), mergeRows(rows))
	}
	return acrossKeys(func(yield func(float64) bool) {
		for _, row := range rows {
			if !yield(row.Value()) {
				return
			}
		}
	})
}

func mergeRows(rows []Row) (total summary.Summary) {
	for _, row := range rows {
		total = summary.Merge(total, row.Summary)
	}
	return total
}

// group merges the rows that agree on some labels. The overflow row stays as it is. An
// open label counts by its text, and one that a key lacks as empty.
func group(rows []Row, spec *Spec, by []string) (groups []Row) {
	fields := make([]field, len(by))
	for i, label := range by {
		fields[i], _ = spec.field(label)
	}
	at, rule := map[string]int{}, grouping.Of(spec.Name, spec.Unit)
	var key []byte
	for _, row := range rows {
		key = appendGroupKey(key[:0], row.Key, fields)
		if i, ok := at[string(key)]; ok {
			groups[i].Summary = summary.Group(rule, groups[i].Summary, row.Summary)
		} else {
			groups = append(groups, Row{string(key), row.Summary})
			at[groups[len(groups)-1].Key] = len(groups) - 1
		}
	}
	sortRows(groups)
	return groups
}

// compareSize orders by a counter's sum, a distribution's count or a gauge's level. Among
// equals, the first key is the larger.
func compareSize(a, b Row) int {
	x, _, xExact := a.Decimal()
	y, _, yExact := b.Decimal()
	order := cmp.Compare(x, y)
	if a.Kind() == summary.Distribution {
		order = cmp.Compare(a.Times(), b.Times())
	} else if !xExact || !yExact {
		order = cmp.Compare(a.Value(), b.Value())
	}
	if order != 0 {
		return order
	}
	return strings.Compare(b.Key, a.Key)
}

// smallestFirst is a heap of rows.
type smallestFirst []Row

func (h smallestFirst) Len() int           { return len(h) }
func (h smallestFirst) Less(i, j int) bool { return compareSize(h[i], h[j]) < 0 }
func (h smallestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *smallestFirst) Push(row any)      { *h = append(*h, row.(Row)) }

func (h *smallestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// top returns the n largest rows, sorted by key.
func top(rows []Row, n int) []Row {
	kept := smallestFirst(slices.Clone(rows[:n]))
	heap.Init(&kept)
	for _, row := range rows[n:] {
		if compareSize(row, kept[0]) > 0 {
			kept[0] = row
			heap.Fix(&kept, 0)
		}
	}
	sortRows(kept)
	return kept
}

func keysOf(rows []Row) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, row := range rows {
			if !yield(row.Key) {
				return
			}
		}
	}
}
