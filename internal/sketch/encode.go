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
	w.Buf = append(w.Buf, s.data...) // the file has the same form
}

// Decode reads a histogram of a set with the given number of exact edges.
func Decode(r *wire.Reader, edges int) *Histogram {
	count := r.Uint()
	if count == 0 {
		return nil
	}
	figures := Histogram{Count: int64(count), Min: r.Float(), Max: r.Float(), Last: r.Float(), mean: r.Float(), m2: r.Float()}
	bins := r.Bytes(r.Len())
	var exact []int64
	for i := 0; edges > 0 && i <= edges; i++ {
		exact = append(exact, int64(r.Uint()))
	}
	if r.Before3() {
		bins = figures.cellsAsBins(r, bins)
	}
	s := figures.withData(bins, exact)
	r.Check(count < 1<<60 && s.sound(), "a distribution does not add up")
	return s
}

// cellsAsBins converts the bins of versions 1 and 2, which are whole cells, packed as
// differences. Each count keeps the value that stood for it.
func (s *Histogram) cellsAsBins(r *wire.Reader, cells []byte) []byte {
	var w binWriter
	var cell, count int64
	for in := wire.NewReader(cells); in.More(); {
		head, jump := in.Int(), int64(1)
		if head&1 != 0 {
			jump = in.Int()
		}
		cell, count = cell+jump, count+head>>1
		if !r.Check(in.Err() == nil && count > 0 && cell >= -maxCell && cell <= maxCell, "a distribution does not add up") {
			return nil
		}
		value := math.Copysign(cellCentre(uint64(max(cell, -cell))), float64(cell))
		w.put(BinOf(min(max(value, s.Min), s.Max)), count)
	}
	return w.packed()
}

func (s *Histogram) sound() bool {
	maxBin := int32(maxCell + grid.cuts)
	left, previous := s.Count, -maxBin-1
	for b := s.bins(); b.next(); previous = b.bin {
		if b.bin <= previous || b.bin > maxBin || b.count <= 0 || b.count > left {
			return false
		}
		left -= b.count
	}
	return left == 0 && -math.MaxFloat64 <= s.Min && s.Min <= s.Max && s.Max <= math.MaxFloat64 &&
		(s.Bucketed() || s.Min <= s.Last && s.Last <= s.Max)
}
