package sketch

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// Histogram describes at least one value. It never changes once made, so windows
// and reports share it.
type Histogram struct {
	Count          int64
	Min, Max, Last float64

	mean, m2 float64 // m2 is the sum of squared distances from the mean
	// data is the length of the packed bins, those, and a varint for each exact
	// bucket. As one string they leave the struct at 64 bytes.
	data string
}

// MaxEdges is the most edges that exact buckets may have.
const MaxEdges = 256

// withData returns a copy of h that has these bins and exact counts.
func (h Histogram) withData(bins []byte, exact []int64) *Histogram {
	var scratch [1024]byte
	data := append(binary.AppendUvarint(scratch[:0], uint64(len(bins))), bins...)
	for _, count := range exact {
		data = binary.AppendUvarint(data, uint64(count))
	}
	h.data = string(data)
	return &h
}

func (h *Histogram) split() (bins, exact []byte) {
	data := readOnlyBytes(h.data)
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size:][length:]
}

func (h *Histogram) bins() binReader {
	bins, _ := h.split()
	return binReader{rest: bins}
}

// AppendExact appends the number of values in each exact bucket, the last one
// having no upper edge. Without edges it appends nothing.
func (h *Histogram) AppendExact(dst []int64) []int64 {
	for _, exact := h.split(); len(exact) > 0; {
		count, size := binary.Uvarint(exact)
		dst, exact = append(dst, int64(count)), exact[size:]
	}
	return dst
}

// addExact adds h's exact counts to sums. Counts for another number of edges do
// not add up, and leave none.
func (h *Histogram) addExact(sums []int64) []int64 {
	_, exact := h.split()
	for i := range sums {
		count, size := binary.Uvarint(exact)
		if size <= 0 {
			return nil
		}
		sums[i], exact = sums[i]+int64(count), exact[size:]
	}
	if len(exact) > 0 {
		return nil
	}
	return sums
}

// Of returns the histogram of a few finite values, or nil for none. It reorders them.
func Of(edges, values []float64) *Histogram {
	if len(values) == 0 {
		return nil
	}
	h := Histogram{Count: int64(len(values)), Last: values[len(values)-1]}
	var m moments
	m.origin = values[0]
	slices.Sort(values)
	h.Min, h.Max = values[0], values[len(values)-1]

	var w binWriter
	var counts [32]int64
	exact := counts[:0]
	if len(edges) > 0 {
		exact = append(exact, make([]int64, len(edges)+1)...)
	}
	for _, v := range values {
		if m.add(v); len(edges) > 0 {
			exact[bucketOf(v, edges)]++
		}
		w.put(BinOf(v), 1)
	}
	h.mean, h.m2 = m.central(h.Count)
	return h.withData(w.bounded(), exact)
}

// Merge returns the histogram of the values of both. Either may be nil.
func Merge(older, newer *Histogram) *Histogram {
	if older == nil {
		return newer
	}
	if newer == nil {
		return older
	}
	h := *older
	h.absorb(newer)

	var w binWriter
	var counts [32]int64
	a, b := older.bins(), newer.bins()
	for moreA, moreB := a.nextGroup(), b.nextGroup(); moreA || moreB; {
		switch {
		case !moreB || moreA && a.first < b.first:
			w.putGroup(&a.group)
			moreA = a.nextGroup()
		case !moreA || b.first < a.first:
			w.putGroup(&b.group)
			moreB = b.nextGroup()
		default:
			for i, count := range &b.counts {
				a.counts[i] += count
			}
			w.putGroup(&a.group)
			moreA, moreB = a.nextGroup(), b.nextGroup()
		}
	}
	return h.withData(w.bounded(), newer.addExact(older.AppendExact(counts[:0])))
}

// absorb merges all but the data into a histogram that is still being made.
func (h *Histogram) absorb(newer *Histogram) {
	gap, share := newer.mean-h.mean, float64(newer.Count)/float64(h.Count+newer.Count)
	h.m2 += newer.m2 + gap*gap*share*float64(h.Count)
	h.mean += gap * share
	h.Count += newer.Count
	if h.Min, h.Max = min(h.Min, newer.Min), max(h.Max, newer.Max); !h.Bucketed() {
		h.Last = newer.Last
	}
}

// StdDev returns the population deviation.
func (h *Histogram) StdDev() float64 {
	// Squares of values past 1e154 overflow; half the range bounds the answer.
	bound := h.Max/2 - h.Min/2
	if d := math.Sqrt(max(h.m2, 0) / float64(h.Count)); d <= bound {
		return d
	}
	return bound
}

// Quantile returns the nearest-rank value for q between 0 and 1.
func (h *Histogram) Quantile(q float64) float64 {
	// The factor keeps 0.07 of 100, which is 7.000000000000001, at rank 7.
	rank := math.Ceil(q * float64(h.Count) * (1 - 1e-15))
	if !(rank > 1) {
		return h.Min
	}
	if rank < float64(h.Count) {
		left := int64(rank)
		for value, count := range h.Bins() {
			if left -= count; left <= 0 {
				return value
			}
		}
	}
	return h.Max
}

// Bins yields each occupied bin's value and count, in ascending order.
func (h *Histogram) Bins() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		for r := h.bins(); r.next(); {
			if !yield(min(max(ValueOf(r.bin), h.Min), h.Max), r.count) {
				return
			}
		}
	}
}

// NumberedBins is Bins with each bin's number. Bins narrows the outer values to Min
// and Max, so they move as those do, while a number never changes.
func (h *Histogram) NumberedBins() iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for r := h.bins(); r.next(); {
			if !yield(r.bin, r.count) {
				return
			}
		}
	}
}

// Rebucket returns the histogram with exact buckets for other edges, estimated
// from the bins. Nil stays nil.
func (h *Histogram) Rebucket(edges []float64) *Histogram {
	if h == nil {
		return nil
	}
	var exact []int64
	if len(edges) > 0 {
		exact = make([]int64, len(edges)+1)
		for value, count := range h.Bins() {
			exact[bucketOf(value, edges)] += count
		}
	}
	return h.withData(h.bins().rest, exact)
}
