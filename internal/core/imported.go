package core

import (
	"math"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
)

// AddGain records the difference of two finite readings of a total. Each reading is rounded to
// the set's decimals, and not their difference, so the gains add up however small they are.
func (s *Set) AddGain(earlier, later float64, times int64, labels []string) {
	scale := float64(s.scale)
	from, fromFraction := math.Modf(earlier)
	to, toFraction := math.Modf(later)
	whole, fraction := to-from, int64(math.Round(toFraction*scale)-math.Round(fromFraction*scale))
	if math.Abs(whole*scale) >= 1<<62 {
		s.addLarge((later-earlier)*scale, times, labels)
	} else if units := int64(whole)*s.scale + fraction; units != 0 || times != 0 {
		s.addUnits(units, times, labels)
	}
}

// ObserveBuckets records values of which only the buckets and the sum are known. The buckets
// ascend, and each has values.
func (s *Set) ObserveBuckets(buckets []sketch.Bucket, sum float64, labels []string) {
	edges := s.spec.Buckets
	if h := sketch.OfBuckets(edges, buckets); h != nil {
		d := cell.Delta{Times: h.Count, Float: sum, Histogram: h}
		s.distributions.write(labels, h.Count, func(e *distributionEntry) bool { return e.body.cell.Add(d, edges) })
	}
}
