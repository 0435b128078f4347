package cli

import (
	"cmp"
	"math"
	"slices"
)

// histogram holds values in bins a sixteenth of an octave wide, sorted, so that it
// does not grow with their number.
type histogram []bin

type bin struct {
	from, total float64
	n           int64
}

func (s *histogram) bin(v float64) *bin {
	from := math.Float64frombits(math.Float64bits(v) >> 48 << 48)
	i, found := slices.BinarySearchFunc(*s, from, func(b bin, from float64) int { return cmp.Compare(b.from, from) })
	if !found {
		*s = slices.Insert(*s, i, bin{from: from})
	}
	return &(*s)[i]
}

func (s *histogram) add(v float64) {
	b := s.bin(v)
	b.total, b.n = b.total+v, b.n+1
}

// median returns the mean of the bin with the lower median of n values. Those
// that were not added are 0. It is NaN if there are none.
func (s *histogram) median(n int64) float64 {
	var added int64
	for _, b := range *s {
		added += b.n
	}
	s.bin(0).n += max(0, n-added)
	rank := (max(n, added) + 1) / 2
	for _, b := range *s {
		if rank -= b.n; rank <= 0 && b.n > 0 {
			return b.total / float64(b.n)
		}
	}
	return math.NaN()
}
