package statsprom

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/buckets"
	"github.com/statroll/statroll/statsitem"
)

const (
	// nativeSchema gives buckets 1.1% wide. A value goes to the bucket of its bin's top, up to
	// 3.2% above it, and Prometheus may answer with any point of that bucket: 4.3% in all.
	// Schema 5 would make that 5.4%, for as many occupied buckets.
	nativeSchema = 6
	// zeroThreshold is above 0, by which Prometheus knows an empty histogram for native.
	zeroThreshold = 0x1p-128
	// firstIndex is that of the first bucket above zeroThreshold.
	firstIndex = -128 << nativeSchema
	// maxGap is how many empty buckets are cheaper to list than to begin a span after.
	maxGap = 2
)

// addNative gives h native buckets.
func addNative(h *dto.Histogram, s statsitem.Summary, u unit) {
	x := buckets.Exponential(s, nativeSchema, u.perBase)
	for _, list := range []*buckets.List{&x.Negative, &x.Positive} {
		for len(*list) > 0 && (*list)[0].Index < firstIndex {
			x.Zeros, *list = x.Zeros+(*list)[0].Count, (*list)[1:]
		}
	}
	schema, threshold := int32(nativeSchema), zeroThreshold
	h.Schema, h.ZeroThreshold, h.ZeroCount = &schema, &threshold, &x.Zeros
	h.NegativeSpan, h.NegativeDelta = spans(x.Negative)
	h.PositiveSpan, h.PositiveDelta = spans(x.Positive)
}

// spans encodes ascending buckets: runs of neighbours, each placed from the end of
// the last, and each count as its difference from the one before.
func spans(filled buckets.List) (spans []*dto.BucketSpan, deltas []int64) {
	var (
		next int32 // the index after the last one listed
		last int64
	)
	list := func(count int64) {
		deltas, last = append(deltas, count-last), count
		*spans[len(spans)-1].Length++
	}
	for _, b := range filled {
		index := b.Index + 1 // Prometheus numbers a bucket by its upper edge
		if gap := index - next; spans == nil || gap > maxGap {
			spans = append(spans, &dto.BucketSpan{Offset: &gap, Length: new(uint32)})
		} else {
			for range gap {
				list(0)
			}
		}
		list(int64(b.Count))
		next = index + 1
	}
	return spans, deltas
}
