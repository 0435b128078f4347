package cell

import (
	"math"

	"github.com/statroll/statroll/internal/sketch"
)

// Total adds up many deltas. Its zero value is empty.
//
// Keys are visited in a different order by a read and by a tick, and a float sum
// that depended on the order could fall from one to the other. So it is kept exactly,
// and rounded once.
type Total struct {
	sum, times int64
	float      exactSum
	histograms sketch.Sum
	fall       Delta
}

// Add adds a later delta.
func (t *Total) Add(d Delta) {
	d.Float += Carry(t.sum, d.Sum)
	t.sum, t.times = t.sum+d.Sum, t.times+d.Times
	if d.Float != 0 {
		t.float.add(d.Float)
	}
	if fall := d.Fall(); fall != nil {
		t.fall.Add(*fall)
	} else if d.Histogram != nil {
		t.histograms.Add(d.Histogram)
	}
}

// AddTotal adds a later total, and leaves it as it is.
func (t *Total) AddTotal(u *Total) {
	t.Add(Delta{u.sum, u.times, u.float.overflow, u.histograms.Histogram()})
	t.fall.Add(u.fall)
	for _, part := range u.float.parts {
		t.float.add(part)
	}
}

// Delta returns the total.
func (t *Total) Delta() Delta {
	d := Delta{t.sum, t.times, t.float.rounded(), t.histograms.Histogram()}
	if !t.fall.Empty() {
		return d.WithFall(t.fall)
	}
	return d
}

// exactSum is Shewchuk's sum without rounding: floats whose bits do not overlap,
// from the smallest to the largest.
type exactSum struct {
	parts    []float64
	overflow float64 // an infinity or NaN, once a sum has left the floats' range
}

// twoSum returns the rounded sum, and what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	if math.Abs(a) < math.Abs(b) {
		a, b = b, a
	}
	sum = a + b
	return sum, b - (sum - a)
}

func (s *exactSum) add(v float64) {
	parts := s.parts[:0]
	for _, part := range s.parts {
		var lost float64
		if v, lost = twoSum(v, part); lost != 0 {
			parts = append(parts, lost)
		}
	}
	if s.parts = append(parts, v); !(math.Abs(v) <= math.MaxFloat64) {
		s.parts, s.overflow = nil, s.overflow+v
	}
}

func (s *exactSum) rounded() (sum float64) {
	if s.overflow != 0 {
		return s.overflow
	}
	for i := len(s.parts) - 1; i >= 0; i-- {
		var lost float64
		if sum, lost = twoSum(sum, s.parts[i]); lost == 0 {
			continue
		}
		// If exactly half of the last place was lost, the parts below break the tie.
		if next := sum + 2*lost; i > 0 && (s.parts[i-1] < 0) == (lost < 0) && next-sum == 2*lost {
			return next
		}
		break
	}
	return sum
}
