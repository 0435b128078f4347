package sketch

import (
	"math"

	"github.com/statroll/statroll/internal/wire"
)

// Encode writes a histogram, which may be nil.
func Encode(w *wire.Writer, s *Histogram) {
	if s == nil {
		w.Uint(0)
		return
	}
	w.Uint(uint64(s.Count))
	for _, v := range [...]float64{s.Min, s.Max, s.Last, s.mean, s.m2} {
		w.Float(v)
	}
	w.String(string(s.bins))
	for _, n := range s.Exact {
		w.Uint(uint64(n))
	}
}

// Decode reads a histogram of a set with the given number of exact edges.
func Decode(r *wire.Reader, edges int) *Histogram {
	count := r.Uint()
	if count == 0 {
		return nil
	}
	s := &Histogram{
		Count: int64(count), Min: r.Float(), Max: r.Float(), Last: r.Float(),
		mean: r.Float(), m2: r.Float(), bins: []byte(r.String()),
	}
	if edges > 0 {
		s.Exact = make([]int64, edges+1)
		for i := range s.Exact {
			s.Exact[i] = int64(r.Uint())
		}
	}
	r.Check(count < 1<<60 && s.sound(), "a distribution does not add up")
	return s
}

func (s *Histogram) sound() bool {
	left, previous := s.Count, int32(-maxBin-1)
	for b := (binReader{rest: s.bins}); b.next(); previous = b.bin {
		if b.bin <= previous || b.bin > maxBin || b.count <= 0 || b.count > left {
			return false
		}
		left -= b.count
	}
	return left == 0 && -math.MaxFloat64 <= s.Min && s.Min <= s.Last && s.Last <= s.Max && s.Max <= math.MaxFloat64
}
