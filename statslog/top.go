package statslog

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/statroll/statroll/statsset"
)

// topRows yields the n largest rows in the order of their keys, with the others
// folded into the overflow row. A gauge's others are left out.
func topRows(rows iter.Seq[statsset.Row], kind statsset.Kind, n int) iter.Seq[statsset.Row] {
	var kept []statsset.Row
	other, hasOther := statsset.Row{Key: statsset.OverflowKey}, false
	fold := func(row statsset.Row) {
		if kind != statsset.KindGauge && (row.Times() != 0 || row.Value() != 0 || row.Key == other.Key) {
			other.Summary, hasOther = other.Merge(row.Summary), true
		}
	}
	trim := func() {
		slices.SortFunc(kept, func(a, b statsset.Row) int { return cmp.Or(compareSize(kind, b, a), byKey(a, b)) })
		for _, row := range kept[n:] {
			fold(row)
		}
		kept = kept[:n]
	}
	// Trimming at twice n bounds the memory. After it, kept[n-1] is the row to beat.
	trimmed := false
	for row := range rows {
		if row.Key == other.Key || trimmed && compareSize(kind, row, kept[n-1]) <= 0 {
			fold(row)
		} else if kept = append(kept, row); len(kept)/2 >= n {
			trim()
			trimmed = true
		}
	}
	if len(kept) > n {
		trim()
	}
	if hasOther {
		kept = append(kept, other)
	}
	slices.SortFunc(kept, byKey)
	return slices.Values(kept)
}

func byKey(a, b statsset.Row) int { return strings.Compare(a.Key, b.Key) }

// compareSize orders rows by a counter's sum, a distribution's count or a gauge's
// level. Times decides between equal sums, so that an idle key never beats one
// that recorded zeros.
func compareSize(kind statsset.Kind, a, b statsset.Row) int {
	switch {
	case kind == statsset.KindDistribution:
		return cmp.Compare(a.Times(), b.Times())
	case kind == statsset.KindCounter:
		x, _ := a.Decimal()
		y, _ := b.Decimal()
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.Times(), b.Times()))
	case a.Whole() && b.Whole():
		return cmp.Compare(a.Sum(), b.Sum())
	}
	return cmp.Compare(a.Value(), b.Value())
}
