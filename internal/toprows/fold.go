// Package toprows cuts a stat down to its largest rows. It folds the others as a full set
// does its keys, so the rows still add up, and so do sums by the labels that have few values.
package toprows

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/topk"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Fold returns a stat's n largest keys, and folded rows for the others, sorted by key. It
// leaves the rows as they are if n is not positive, or if they are unlike things.
func Fold(stat *statsset.Stat, n int) []statsset.Row {
	if !limits(stat, n) {
		return stat.Rows
	}
	rows, _ := foldOthers(stat, largest(stat, n, bySize(stat.Rows)), nil)
	return rows
}

// Largest is like Fold, but leaves the other keys out. The set's own folded rows stay.
func Largest(stat *statsset.Stat, n int) (rows []statsset.Row) {
	if !limits(stat, n) {
		return stat.Rows
	}
	kept := slices.Sorted(slices.Values(largest(stat, n, bySize(stat.Rows))))
	for i, row := range stat.Rows {
		if _, isKept := slices.BinarySearch(kept, i); isKept || isFolded(stat, row.Key) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Folder returns what gives the folded row of each of a stat's keys. That is not safe for
// concurrent use.
func Folder(stat *statsset.Stat, keys []string) func(key string) string {
	rows := make([]statsset.Row, len(keys))
	for i, key := range keys {
		rows[i].Key = key
	}
	r := newRule(&stat.Options, rows, nil, nil)
	return func(key string) string { return string(r.fold(key, nil)) }
}

func limits(stat *statsset.Stat, n int) bool {
	return n > 0 && !stat.Options.NoTotal && (len(stat.Options.Labels) > 0 || stat.Options.OpenLabels)
}

func isFolded(stat *statsset.Stat, key string) bool {
	return keytext.IsFolded(key, stat.Options.Labels)
}

func bySize(rows []statsset.Row) func(i, j int) int {
	return func(i, j int) int {
		return summary.CompareSize(summary.Summary(rows[i].Summary), summary.Summary(rows[j].Summary))
	}
}

// largest returns the indexes of the n largest rows that are not folded, the largest first.
// Of equal ones the first key is the larger.
func largest(stat *statsset.Stat, n int, compare func(i, j int) int) []int {
	order := func(i, j int) int { return cmp.Or(compare(i, j), cmp.Compare(j, i)) }
	list := topk.New(n, order)
	for i := range stat.Rows {
		if !isFolded(stat, stat.Rows[i].Key) {
			list.Offer(i)
		}
	}
	return slices.SortedFunc(slices.Values(list.Items()), func(i, j int) int { return order(j, i) })
}

// weight is how much a row has in it: a distribution's count, a level, or all that a counter has moved.
func weight(kind statsset.Kind, s statsitem.Summary) float64 {
	if kind == statsset.KindDistribution {
		return float64(s.Times())
	}
	added, subtracted := s.Split()
	return math.Abs(added.Value()) + subtracted.Value()
}

// foldOthers returns the rows with these indexes, and folded rows for the others. It takes and
// returns the labels that are folded.
func foldOthers(stat *statsset.Stat, kept []int, earlier []string) (rows []statsset.Row, folded []string) {
	isKept, weights, leavesKeys := make([]bool, len(stat.Rows)), make([]float64, len(stat.Rows)), false
	for _, i := range kept {
		isKept[i], rows = true, append(rows, stat.Rows[i])
	}
	for i, row := range stat.Rows {
		if !isKept[i] {
			weights[i], leavesKeys = weight(stat.Kind, row.Summary), leavesKeys || !isFolded(stat, row.Key)
		}
	}
	if !leavesKeys {
		return stat.Rows, earlier
	}
	r, at := newRule(&stat.Options, stat.Rows, weights, earlier), map[string]int{}
	for i, row := range stat.Rows {
		idle := stat.Kind != statsset.KindGauge && row.Times() == 0 && row.Value() == 0
		if isKept[i] || idle && !isFolded(stat, row.Key) {
			continue
		}
		key := r.fold(row.Key, r.busy)
		if j, known := at[string(key)]; known {
			rows[j].Summary = stat.Merge(rows[j].Summary, row.Summary)
		} else {
			row.Key = string(key)
			at[row.Key], rows = len(rows), append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b statsset.Row) int { return strings.Compare(a.Key, b.Key) })
	return rows, r.folded
}
