package statsprom

import (
	"math"
	"strconv"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// layout is a set's histogram edges. They depend on its declaration alone and
// never on its values, so that instances add up.
type layout struct {
	unit  unit
	edges []float64 // in the base unit
	// limits holds, for fixed edges, the largest value of each bucket in the
	// set's unit. It is nil for a set with exact buckets of its own.
	limits []float64
}

func newLayout(opts statsset.Options, u unit) *layout {
	l := &layout{unit: u}
	if len(opts.Buckets) > 0 {
		for _, edge := range opts.Buckets {
			l.edges = append(l.edges, tidy(u.toBase(edge)))
		}
		return l
	}
	l.edges = fixedEdges(u)
	for _, edge := range l.edges {
		l.limits = append(l.limits, topOfBin(tidy(edge*u.perBase)))
	}
	return l
}

// fixedEdges spans seven powers of ten, with no edge more than two thirds above
// the one before.
func fixedEdges(u unit) (edges []float64) {
	if u.word == bytes {
		for size := 16.0; size < 64<<20; size *= 2 {
			edges = append(edges, size, 1.5*size)
		}
		return append(edges, 64<<20)
	}
	if u.word == "" {
		edges = append(edges, 0)
	}
	const powers = 7
	for power := u.lowest; power < u.lowest+powers; power++ {
		for _, step := range [...]float64{1, 1.5, 2, 3, 5, 7} {
			edges = append(edges, tidy(step*math.Pow10(power)))
		}
	}
	return append(edges, math.Pow10(u.lowest+powers))
}

// tidy drops the last digits' noise, which would end up in the le label.
func tidy(edge float64) float64 {
	if short, err := strconv.ParseFloat(strconv.FormatFloat(edge, 'e', 14, 64), 64); err == nil {
		return short
	}
	return edge // rounding took it past the largest float
}

// topOfBin returns the largest value that the sketch puts in one bin with v,
// which is not negative. The value that stands for a bin moves within it as the
// minimum and maximum change. An edge inside the bin would see its whole count
// change sides, and Prometheus would take that for a reset or a burst.
func topOfBin(v float64) float64 {
	const half = 1 << (52 - 5 - 1) // a bin is what rounds to five mantissa bits
	centre := (math.Float64bits(v) + half) &^ (2*half - 1)
	return math.Float64frombits(centre + half - 1)
}

// counts returns the number of values in each bucket, and then above the last.
func (l *layout) counts(s statsitem.Summary) []int64 {
	if exact := s.Buckets(); exact != nil {
		return exact
	}
	counts, i := make([]int64, len(l.edges)+1), 0
	for value, count := range s.Histogram() {
		for i < len(l.limits) && value > l.limits[i] {
			i++
		}
		counts[i] += count
	}
	return counts
}

type histogramSeries struct {
	identity
	layout  *layout
	summary statsitem.Summary
}

func (s *histogramSeries) Write(out *dto.Metric) error {
	edges, counts := s.layout.edges, s.layout.counts(s.summary)
	slots := make([]struct {
		bucket dto.Bucket
		count  uint64
	}, len(edges))
	buckets := make([]*dto.Bucket, 0, len(edges))
	var count uint64
	for i := range edges {
		count += uint64(counts[i])
		if i+1 < len(edges) && edges[i+1] == edges[i] {
			continue // too close to print differently
		}
		slot := &slots[i]
		slot.count = count
		slot.bucket.UpperBound, slot.bucket.CumulativeCount = &edges[i], &slot.count
		buckets = append(buckets, &slot.bucket)
	}
	count += uint64(counts[len(edges)])
	sum := s.layout.unit.toBase(s.summary.Value())
	out.Label, out.Histogram = s.labels, &dto.Histogram{SampleCount: &count, SampleSum: &sum, Bucket: buckets}
	return nil
}
