package sketch

import (
	"bytes"
	"iter"
	"math"
	"slices"
)

// Histogram describes at least one value. It never changes once made, so windows
// and reports share it.
type Histogram struct {
	Count          int64
	Min, Max, Last float64
	// Exact counts the values per exact bucket, the last one having no upper
	// edge. It is nil without edges.
	Exact []int64

	mean, m2 float64 // m2 is the sum of squared distances from the mean
	bins     []byte
}

// Merge returns the histogram of the values of both. Either may be nil.
func Merge(older, newer *Histogram) *Histogram {
	if older == nil {
		return newer
	}
	if newer == nil {
		return older
	}
	s := *older
	s.Exact = slices.Clone(older.Exact)
	s.absorb(newer)

	var scratch [1024]byte
	w := binWriter{buf: scratch[:0]}
	a, b := binReader{rest: older.bins}, binReader{rest: newer.bins}
	for moreA, moreB := a.next(), b.next(); moreA || moreB; {
		switch {
		case !moreB || moreA && a.bin < b.bin:
			w.put(a.bin, a.count)
			moreA = a.next()
		case !moreA || b.bin < a.bin:
			w.put(b.bin, b.count)
			moreB = b.next()
		default:
			w.put(a.bin, a.count+b.count)
			moreA, moreB = a.next(), b.next()
		}
	}
	s.bins = bytes.Clone(w.buf)
	return &s
}

// absorb merges all but the bins into a histogram that is still being made.
func (s *Histogram) absorb(newer *Histogram) {
	gap, share := newer.mean-s.mean, float64(newer.Count)/float64(s.Count+newer.Count)
	s.m2 += newer.m2 + gap*gap*share*float64(s.Count)
	s.mean += gap * share
	s.Count += newer.Count
	s.Min, s.Max, s.Last = min(s.Min, newer.Min), max(s.Max, newer.Max), newer.Last
	for i, c := range newer.Exact {
		s.Exact[i] += c
	}
}

// StdDev returns the population deviation.
func (s *Histogram) StdDev() float64 {
	// Squares of values past 1e154 overflow; half the range bounds the answer.
	bound := s.Max/2 - s.Min/2
	if d := math.Sqrt(max(s.m2, 0) / float64(s.Count)); d <= bound {
		return d
	}
	return bound
}

// Quantile returns the nearest-rank value for q between 0 and 1.
func (s *Histogram) Quantile(q float64) float64 {
	// The factor keeps 0.07 of 100, which is 7.000000000000001, at rank 7.
	rank := math.Ceil(q * float64(s.Count) * (1 - 1e-15))
	if !(rank > 1) {
		return s.Min
	}
	if rank < float64(s.Count) {
		left := int64(rank)
		for value, count := range s.Bins() {
			if left -= count; left <= 0 {
				return value
			}
		}
	}
	return s.Max
}

// Bins yields each occupied bin's value and count, in ascending order.
func (s *Histogram) Bins() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		for r := (binReader{rest: s.bins}); r.next(); {
			if !yield(min(max(centre(r.bin), s.Min), s.Max), r.count) {
				return
			}
		}
	}
}

// Rebucket returns the histogram with exact buckets for other edges, estimated
// from the bins. Nil stays nil.
func (s *Histogram) Rebucket(edges []float64) *Histogram {
	if s == nil {
		return nil
	}
	out := *s
	out.Exact = nil
	if len(edges) > 0 {
		out.Exact = make([]int64, len(edges)+1)
		for value, count := range s.Bins() {
			out.Exact[bucketOf(value, edges)] += count
		}
	}
	return &out
}
