package manager

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/toprows"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// appendReport returns the report of one window and then another, as after a pause.
func appendReport(earlier, later *statsset.Report) *statsset.Report {
	r := *later
	if r.Start, r.Elapsed = earlier.Start, earlier.Elapsed+later.Elapsed; r.Start.After(r.End) {
		r.Start = r.End.Add(-r.Elapsed) // the clock was stepped back
	}
	r.Partial = (r.Elapsed - r.Length).Abs() > time.Second

	before := slices.Clone(earlier.Stats)
	for i := range before {
		// A restored set may have been declared anew, as something else.
		for next := later.Stat(before[i].Name); next != nil && !alike(&before[i], next); next = later.Stat(before[i].Name) {
			before[i].Name += core.RenamedSuffix
		}
	}
	all := slices.Concat(before, later.Stats)
	slices.SortStableFunc(all, byName)
	r.Stats = nil
	for i := 0; i < len(all); i++ {
		var first statsset.Stat
		if i+1 < len(all) && all[i].Name == all[i+1].Name {
			first, i = all[i], i+1
		}
		r.Stats = append(r.Stats, appendStat(first, all[i], r.Elapsed))
	}
	return &r
}

func byName(a, b statsset.Stat) int { return strings.Compare(a.Name, b.Name) }
func byKey(a, b statsset.Row) int   { return strings.Compare(a.Key, b.Key) }

// alike reports whether the rows of two stats can be added up.
func alike(a, b *statsset.Stat) bool {
	x, y := &a.Options, &b.Options
	return a.Kind == b.Kind && x.Decimals == y.Decimals && (x.Unit == y.Unit || x.Unit == "" || y.Unit == "") &&
		x.OpenLabels == y.OpenLabels && slices.Equal(x.Labels, y.Labels) && slices.Equal(x.Buckets, y.Buckets)
}

// withFaultsOf returns next with a dropped report's count of drops, or most would go unsaid.
func withFaultsOf(dropped, next *statsset.Report) *statsset.Report {
	const faults = ownPrefix + "CONSUMER_FAULTS"
	r := *next
	r.Stats = slices.Clone(r.Stats)
	if from, to := dropped.Stat(faults), r.Stat(faults); from != nil && to != nil {
		*to = appendStat(*from, *to, r.Elapsed)
	}
	return &r
}

// appendStat gives a gauge the later levels, and the range of both.
func appendStat(earlier, s statsset.Stat, elapsed time.Duration) statsset.Stat {
	if s.Kind == statsset.KindGauge {
		s.Retired = toprows.Append(earlier.Retired, toprows.Append(earlier.Rows, s.Retired, false), true)
		if len(s.Retired) > core.MaxRetiredRows {
			highest := slices.SortedStableFunc(slices.Values(s.Retired), func(a, b statsset.Row) int { return cmp.Compare(b.Max(), a.Max()) })
			s.Retired = slices.SortedFunc(slices.Values(highest[:core.MaxRetiredRows]), byKey)
		}
		s.Rows = toprows.Append(earlier.Rows, s.Rows, false)
		return s
	}
	overAll := func(figures statsitem.Summary) statsitem.Summary {
		return statsitem.Summary(summary.Summary(figures).WithElapsed(elapsed))
	}
	s.Total, s.Rows = overAll(earlier.Total.Append(s.Total)), slices.Clone(toprows.Append(earlier.Rows, s.Rows, true))
	for i, row := range s.Rows {
		s.Rows[i].Summary = overAll(row.Summary)
	}
	// Keys that come and go would add up without end.
	if limit := 2 * (cmp.Or(max(s.Options.MaxKeys, 0), uncappedRows) + max(s.Options.HotKeys, 0)); len(s.Rows) > limit {
		all := s
		all.Options.NoTotal = false // the set itself folds such keys too
		s.Rows = toprows.Fold(&all, limit)
	}
	s.Keys = withKeysOf(s.Rows, s.Keys)
	return s
}

// uncappedRows stands for the MaxKeys of a set that has no cap.
const uncappedRows = 100_000

// withKeysOf yields keys and those of rows, in order. Some rows are of keys that have left since.
func withKeysOf(rows []statsset.Row, keys iter.Seq[string]) iter.Seq[string] {
	if keys == nil {
		return nil
	}
	return func(yield func(string) bool) {
		rest := rows
		for key := range keys {
			for ; len(rest) > 0 && rest[0].Key <= key; rest = rest[1:] {
				if rest[0].Key < key && !yield(rest[0].Key) {
					return
				}
			}
			if !yield(key) {
				return
			}
		}
		for _, row := range rest {
			if !yield(row.Key) {
				return
			}
		}
	}
}
