package buckets

import (
	"math"
	"slices"

	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
)

// coarsestScale holds every float in two or three buckets.
const coarsestScale = -10

// Scaled is an exponential histogram, as in OpenTelemetry and Prometheus's native one.
// The bucket with index i has the magnitudes above 2^(i/2^Scale), up to the next such edge.
type Scaled struct {
	Scale              int32
	Zeros              uint64
	Positive, Negative List
}

// List is the buckets of one sign that have values, by ascending index.
type List []Bucket

// Bucket is one of a List.
type Bucket struct {
	Index int32
	Count uint64
}

// Exponential returns the histogram of s's values divided by perUnit. As with [Explicit], a bucket
// never holds a value above its upper edge, and one up to 3.2% below an edge may count as above it.
func Exponential(s statsitem.Summary, scale int32, perUnit float64) Scaled {
	x := Scaled{Scale: max(scale, coarsestScale)}
	h := summary.Summary(s).Histogram()
	if h == nil {
		return x
	}
	edge := func(index int32) float64 {
		return min(math.Exp2(math.Ldexp(float64(index), -int(x.Scale)))*perUnit, math.MaxFloat64)
	}
	for bin, count := range h.NumberedBins() {
		switch v := sketch.ValueOf(bin) / perUnit; {
		case v > 0:
			index := indexOf(v, x.Scale)
			for bin > sketch.LastBinUpTo(edge(index+1)) {
				index++
			}
			x.Positive = x.Positive.add(index, uint64(count))
		case v < 0:
			index := indexOf(-v, x.Scale)
			for bin > sketch.LastBinUpTo(-edge(index)) {
				index--
			}
			x.Negative = x.Negative.add(index, uint64(count))
		default:
			x.Zeros += uint64(count)
		}
	}
	slices.Reverse(x.Negative)
	return x
}

func indexOf(magnitude float64, scale int32) int32 {
	fraction, exponent := math.Frexp(magnitude) // which keeps a power of two on its edge
	fine := max(scale, 0)
	index := int32(exponent<<fine) + int32(math.Ceil(math.Ldexp(math.Log2(fraction), int(fine)))) - 1
	return index >> (fine - scale)
}

// add takes indexes in order.
func (l List) add(index int32, count uint64) List {
	if n := len(l); n > 0 && l[n-1].Index == index {
		l[n-1].Count += count
		return l
	}
	return append(l, Bucket{index, count})
}

// Fit lowers the scale until each sign spans at most maxSize buckets.
func (x *Scaled) Fit(maxSize int) {
	for x.Scale > coarsestScale && max(x.Positive.span(), x.Negative.span()) > maxSize {
		x.Scale, x.Positive, x.Negative = x.Scale-1, x.Positive.halved(), x.Negative.halved()
	}
}

func (l List) span() int {
	if len(l) == 0 {
		return 0
	}
	return int(l[len(l)-1].Index-l[0].Index) + 1
}

// halved merges pairs of buckets in place, which is exact.
func (l List) halved() List {
	coarser := l[:0]
	for _, b := range l {
		coarser = coarser.add(b.Index>>1, b.Count)
	}
	return coarser
}

// Dense returns the first index, and the counts of all buckets from there to the last.
func (l List) Dense() (offset int32, counts []uint64) {
	if len(l) == 0 {
		return 0, nil
	}
	counts = make([]uint64, l.span())
	for _, b := range l {
		counts[b.Index-l[0].Index] = b.Count
	}
	return l[0].Index, counts
}
