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
	// edgeOf holds the index in edges of each exact bucket. Two may be too close to
	// print differently.
	edgeOf []int
}

func newLayout(opts statsset.Options, u unit) *layout {
	l := &layout{unit: u}
	if len(opts.Buckets) > 0 {
		for _, edge := range opts.Buckets {
			if edge = tidy(u.toBase(edge)); len(l.edges) == 0 || edge != l.edges[len(l.edges)-1] {
				l.edges = append(l.edges, edge)
			}
			l.edgeOf = append(l.edgeOf, len(l.edges)-1)
		}
		l.edgeOf = append(l.edgeOf, len(l.edges))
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
	if u.word == sizeInBytes {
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

// A bin of the sketch is what rounds to five mantissa bits.
const halfBin = 1 << (52 - 5 - 1)

// centreOfBin takes a value that is not negative. The value that stands for a bin
// moves within it as the minimum and maximum change. An edge inside the bin would see
// its whole count change sides, and Prometheus would take that for a reset or a burst.
// So buckets go by a bin's centre or its top.
func centreOfBin(v float64) float64 {
	return math.Float64frombits((math.Float64bits(v) + halfBin) &^ (2*halfBin - 1))
}

func topOfBin(v float64) float64 {
	return math.Float64frombits(math.Float64bits(centreOfBin(v)) + halfBin - 1)
}

// accumulate sets counts to the number of values up to each edge, and then in all.
func (l *layout) accumulate(counts []uint64, s statsitem.Summary) {
	clear(counts)
	if l.limits == nil {
		for i, count := range s.Buckets() {
			counts[l.edgeOf[i]] += uint64(count)
		}
	} else {
		i := 0
		for value, count := range s.Histogram() {
			for i < len(l.limits) && value > l.limits[i] {
				i++
			}
			counts[i] += uint64(count)
		}
	}
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}

func (l *layout) histogram(s statsitem.Summary) *dto.Histogram {
	n := len(l.edges)
	counts, slab, buckets := make([]uint64, n+1), make([]dto.Bucket, n), make([]*dto.Bucket, n)
	l.accumulate(counts, s)
	for i := range slab {
		slab[i].UpperBound, slab[i].CumulativeCount = &l.edges[i], &counts[i]
		buckets[i] = &slab[i]
	}
	sum := l.unit.toBase(s.Value())
	h := &dto.Histogram{SampleCount: &counts[n], SampleSum: &sum, Bucket: buckets}
	addNative(h, s, l.unit)
	return h
}
