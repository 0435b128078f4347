package statslog

import (
	"iter"
	"slices"

	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/statsset"
)

// topRows yields the n largest of a stat's rows in the order of their keys, with the others
// folded. A gauge's others are left out.
func topRows(stat *statsset.Stat, rows iter.Seq[statsset.Row], n int) iter.Seq[statsset.Row] {
	all := *stat
	if all.Rows = slices.AppendSeq(make([]statsset.Row, 0, len(stat.Rows)), rows); stat.Kind == statsset.KindGauge {
		return slices.Values(toprows.Largest(&all, n))
	}
	return slices.Values(toprows.Fold(&all, n))
}
