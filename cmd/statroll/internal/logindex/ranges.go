package logindex

import (
	"cmp"
	"slices"
	"sort"

	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Ranges are sorted, and neither overlap nor touch.
type Ranges []when.Range

// Union joins ranges in place. Holes of up to a second, which the rounding of
// stamps and spans leaves, are closed.
func Union(ranges []when.Range) Ranges {
	slices.SortFunc(ranges, func(a, b when.Range) int { return cmp.Compare(a.From, b.From) })
	joined := ranges[:0]
	for _, r := range ranges {
		if n := len(joined); n > 0 && r.From <= joined[n-1].To+1 {
			joined[n-1].To = max(joined[n-1].To, r.To)
		} else if !r.Empty() {
			joined = append(joined, r)
		}
	}
	return joined
}

// near returns the ranges that overlap span.
func (rs Ranges) near(span when.Range) Ranges {
	rs = rs[sort.Search(len(rs), func(i int) bool { return rs[i].To > span.From }):]
	return rs[:sort.Search(len(rs), func(i int) bool { return rs[i].From >= span.To })]
}

// Overlaps reports whether any of span is covered.
func (rs Ranges) Overlaps(span when.Range) bool { return len(rs.near(span)) > 0 }

// Seconds returns how much of span is covered.
func (rs Ranges) Seconds(span when.Range) (n int64) {
	for _, r := range rs.near(span) {
		n += r.Clip(span).Seconds()
	}
	return n
}

// Bounds returns the range from the first covered moment to the last.
func (rs Ranges) Bounds() when.Range {
	if len(rs) == 0 {
		return when.Range{}
	}
	return when.Range{From: rs[0].From, To: rs[len(rs)-1].To}
}

// without returns the time that other does not cover.
func (rs Ranges) without(other Ranges) (left Ranges) {
	for _, r := range rs {
		if other.Overlaps(r) {
			left = append(left, other.Holes(r)...)
		} else {
			left = append(left, r)
		}
	}
	return left
}

// Holes returns the parts of a bounded span that are not covered.
func (rs Ranges) Holes(span when.Range) (holes Ranges) {
	for _, r := range rs.near(span) {
		if r.From > span.From+1 {
			holes = append(holes, when.Range{From: span.From, To: r.From})
		}
		span.From = r.To
	}
	if span.To > span.From+1 {
		holes = append(holes, span)
	}
	return holes
}

// with adds a range that ends no earlier than those before, give or take a minute.
func (rs Ranges) with(r when.Range) Ranges {
	for len(rs) > 0 && r.From <= rs[len(rs)-1].To {
		last := rs[len(rs)-1]
		rs, r = rs[:len(rs)-1], when.Range{From: min(r.From, last.From), To: max(r.To, last.To)}
	}
	return append(rs, r)
}
