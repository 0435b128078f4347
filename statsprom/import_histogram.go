package statsprom

import (
	"cmp"
	"math"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/bridge"
)

// edge is a bucket that has values, classic or native.
type edge struct {
	Lower, Upper float64
	Count        float64 // of the values up to Upper
}

// isNative follows Prometheus, which then reads no classic buckets.
func isNative(h *dto.Histogram) bool {
	return len(h.GetPositiveSpan())+len(h.GetNegativeSpan()) > 0 || h.GetZeroThreshold() > 0 || h.GetZeroCount() > 0 || h.GetZeroCountFloat() > 0
}

// wholeCount takes a count that may be given as a float.
func wholeCount(n uint64, float float64) float64 {
	if float != 0 {
		return math.Round(float)
	}
	return float64(n)
}

func countOf(h *dto.Histogram) (count float64) {
	if h != nil && (h.SampleCount != nil || h.SampleCountFloat != nil) {
		return wholeCount(h.GetSampleCount(), h.GetSampleCountFloat())
	}
	for _, b := range h.GetBucket() {
		count = max(count, wholeCount(b.GetCumulativeCount(), b.GetCumulativeCountFloat()))
	}
	return count
}

// edgeList collects ascending edges whose counts rise, up to a total. A client that reads its
// buckets one by one may give counts that do neither.
type edgeList struct {
	edges          []edge
	reached, total float64
}

func (l *edgeList) add(lower, upper, count float64) {
	if count = min(count, l.total); count > l.reached {
		l.edges, l.reached = append(l.edges, edge{lower, upper, count}), count
	}
}

// appendEdges appends the buckets of a histogram of count values.
func appendEdges(dst []edge, h *dto.Histogram, count float64) []edge {
	l := edgeList{edges: dst, total: count}
	var top float64
	if isNative(h) {
		top = l.addNative(h)
	} else {
		top = l.addClassic(h.GetBucket())
	}
	if math.IsInf(top, -1) { // there are no buckets, so the mean is all that is known
		if mean := h.GetSampleSum() / count; isFinite(mean) {
			l.add(mean, mean, count)
		}
		top = 0
	}
	l.add(top, math.Inf(1), count) // the last bucket is implicit
	return l.edges
}

// addClassic returns the highest finite edge.
func (l *edgeList) addClassic(buckets []*dto.Bucket) (top float64) {
	ascending := func(a, b *dto.Bucket) int { return cmp.Compare(a.GetUpperBound(), b.GetUpperBound()) }
	if !slices.IsSortedFunc(buckets, ascending) {
		buckets = slices.SortedFunc(slices.Values(buckets), ascending)
	}
	top = math.Inf(-1)
	for _, b := range buckets {
		upper := b.GetUpperBound()
		if !isFinite(upper) {
			continue
		}
		if math.IsInf(top, -1) && upper > 0 {
			top = 0 // where Prometheus takes the first bucket to begin
		}
		l.add(top, upper, wholeCount(b.GetCumulativeCount(), b.GetCumulativeCountFloat()))
		top = upper
	}
	return top
}

// addNative returns the highest edge that has values below it.
func (l *edgeList) addNative(h *dto.Histogram) (top float64) {
	top = math.Inf(-1)
	add := func(lower, upper, count float64) {
		if count > 0 && upper > top {
			l.add(lower, upper, l.reached+count)
			top = upper
		}
	}
	var negative []edge
	eachNative(h.GetSchema(), h.NegativeSpan, h.NegativeDelta, h.NegativeCount, func(lower, upper, count float64) {
		negative = append(negative, edge{-upper, -lower, count})
	})
	for _, b := range slices.Backward(negative) {
		add(b.Lower, b.Upper, b.Count)
	}
	if zero := h.GetZeroThreshold(); isFinite(zero) {
		add(-zero, zero, wholeCount(h.GetZeroCount(), h.GetZeroCountFloat()))
	}
	eachNative(h.GetSchema(), h.PositiveSpan, h.PositiveDelta, h.PositiveCount, add)
	return top
}

// eachNative yields one sign's buckets that have values, by ascending magnitude.
func eachNative(schema int32, spans []*dto.BucketSpan, deltas []int64, floats []float64, yield func(lower, upper, count float64)) {
	bound := func(index int64) float64 {
		return min(math.Exp2(math.Ldexp(float64(index), -int(schema))), math.MaxFloat64)
	}
	var index int64
	var count float64
	i, n := 0, max(len(deltas), len(floats))
	for _, span := range spans {
		index += int64(span.GetOffset())
		for left := span.GetLength(); left > 0 && i < n; left, i, index = left-1, i+1, index+1 {
			if i < len(floats) {
				count = math.Round(floats[i])
			} else {
				count += float64(deltas[i])
			}
			if count > 0 {
				yield(bound(index-1), bound(index), count)
			}
		}
	}
}

// appendGains appends the buckets of the values that came between two readings, so many in all.
// It compares counts up to an edge, which holds too if buckets have merged meanwhile.
func appendGains(dst []bridge.Bucket, earlier, later []edge, values float64) []bridge.Bucket {
	var had, placed float64
	for _, e := range later {
		for ; len(earlier) > 0 && earlier[0].Upper <= e.Upper; earlier = earlier[1:] {
			had = earlier[0].Count
		}
		if gained := min(e.Count-had, values); gained > placed {
			dst, placed = append(dst, bridge.Bucket{Lower: e.Lower, Upper: e.Upper, Count: int64(gained - placed)}), gained
		}
	}
	return dst
}

// sumOf returns the gain of a sum. One NaN spoils a source's sum for good, so the buckets then stand in.
func sumOf(buckets []bridge.Bucket, gain float64) (sum float64) {
	if isFinite(gain) {
		return gain
	}
	for _, b := range buckets {
		sum += b.Middle() * float64(b.Count)
	}
	return sum
}
