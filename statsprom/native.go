package statsprom

import (
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/statsitem"
)

const (
	// nativeSchema gives buckets 1.1% wide. A value is within 1.6% of its bin's centre,
	// and Prometheus may answer with any point of the centre's bucket: 2.7% in all.
	// Schema 5 would make that 3.7%, for as many occupied buckets.
	nativeSchema = 6
	// zeroThreshold is above 0, by which Prometheus knows an empty histogram for native.
	zeroThreshold = prometheus.DefNativeHistogramZeroThreshold
	// maxGap is how many empty buckets are cheaper to list than to begin a span after.
	maxGap = 2
)

// addNative gives h native buckets. Each bin goes whole to the bucket of its centre,
// so that no bucket's count ever falls.
func addNative(h *dto.Histogram, s statsitem.Summary, u unit) {
	var (
		negative, positive []nativeBucket
		zeros              uint64
	)
	for value, count := range s.Histogram() {
		magnitude := u.toBase(min(centreOfBin(math.Abs(value)), math.MaxFloat64))
		switch {
		case magnitude <= zeroThreshold:
			zeros += uint64(count)
		case value < 0:
			negative = addToBucket(negative, nativeIndex(magnitude), count)
		default:
			positive = addToBucket(positive, nativeIndex(magnitude), count)
		}
	}
	slices.Reverse(negative) // they are indexed by magnitude
	schema, threshold := int32(nativeSchema), zeroThreshold
	h.Schema, h.ZeroThreshold, h.ZeroCount = &schema, &threshold, &zeros
	h.NegativeSpan, h.NegativeDelta = spans(negative)
	h.PositiveSpan, h.PositiveDelta = spans(positive)
}

type nativeBucket struct {
	index int32
	count int64
}

// nativeIndex returns the least i for which v is at most 2^(i/2^schema).
func nativeIndex(v float64) int32 {
	fraction, exponent := math.Frexp(v) // so that a power of two is exact
	return int32(exponent<<nativeSchema) + int32(math.Ceil(math.Log2(fraction)*(1<<nativeSchema)))
}

func addToBucket(buckets []nativeBucket, index int32, count int64) []nativeBucket {
	if n := len(buckets); n > 0 && buckets[n-1].index == index {
		buckets[n-1].count += count
		return buckets
	}
	return append(buckets, nativeBucket{index, count})
}

// spans encodes ascending buckets: runs of neighbours, each placed from the end of
// the last, and each count as its difference from the one before.
func spans(buckets []nativeBucket) (spans []*dto.BucketSpan, deltas []int64) {
	var (
		next int32 // the index after the last one listed
		last int64
	)
	list := func(count int64) {
		deltas, last = append(deltas, count-last), count
		*spans[len(spans)-1].Length++
	}
	for _, b := range buckets {
		if gap := b.index - next; spans == nil || gap > maxGap {
			spans = append(spans, &dto.BucketSpan{Offset: &gap, Length: new(uint32)})
		} else {
			for range gap {
				list(0)
			}
		}
		list(b.count)
		next = b.index + 1
	}
	return spans, deltas
}
