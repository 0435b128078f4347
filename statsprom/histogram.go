package statsprom

import (
	"slices"
	"strconv"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/internal/buckets"
	"github.com/statroll/statroll/statsitem"
)

// layout is a set's histogram edges. They depend on its declaration alone and
// never on its values, so that instances add up.
type layout struct {
	unit    unit
	native  bool
	buckets *buckets.Explicit
	edges   []float64 // in the base unit
	// last holds, for each of edges and then for all values, the last of buckets that it
	// covers. Two of a set's own edges may be too close to print differently. It is nil if
	// edges are those of buckets.
	last []int
}

func newLayout(s *exportedStat) *layout {
	// Prometheus drops the classic buckets of a histogram that has native ones, and
	// dashboards of an instrument need them.
	if s.instrument != nil {
		l := &layout{unit: s.unit, buckets: buckets.NewExplicit(s.Options, s.instrument.Edges)}
		l.edges = l.buckets.Edges
		return l
	}
	l := &layout{unit: s.unit, native: true, buckets: buckets.NewExplicit(s.Options, nil)}
	for i, edge := range l.buckets.Edges {
		if edge = roundEdge(s.unit.toBase(edge)); i > 0 && edge == l.edges[len(l.edges)-1] {
			l.last[len(l.last)-1] = i
		} else {
			l.edges, l.last = append(l.edges, edge), append(l.last, i)
		}
	}
	l.last = append(l.last, len(l.buckets.Edges))
	return l
}

// roundEdge drops the last digits' noise, which would end up in the le label.
func roundEdge(edge float64) float64 {
	if short, err := strconv.ParseFloat(strconv.FormatFloat(edge, 'e', 14, 64), 64); err == nil {
		return short
	}
	return edge // rounding took it past the largest float
}

// accumulate returns the number of values up to each edge, and then in all. It reuses buf.
func (l *layout) accumulate(buf []uint64, s statsitem.Summary) []uint64 {
	n := len(l.buckets.Edges) + 1
	counts := slices.Grow(buf[:0], n)[:n]
	l.buckets.Count(counts, s)
	for i := 1; i < n; i++ {
		counts[i] += counts[i-1]
	}
	for i, last := range l.last {
		counts[i] = counts[last]
	}
	return counts[:len(l.edges)+1]
}

func (l *layout) histogram(s statsitem.Summary) *dto.Histogram {
	n := len(l.edges)
	counts, slab, classic := l.accumulate(nil, s), make([]dto.Bucket, n), make([]*dto.Bucket, n)
	for i := range slab {
		slab[i].UpperBound, slab[i].CumulativeCount = &l.edges[i], &counts[i]
		classic[i] = &slab[i]
	}
	sum := l.unit.toBase(s.Value())
	h := &dto.Histogram{SampleCount: &counts[n], SampleSum: &sum, Bucket: classic}
	if l.native {
		addNative(h, s, l.unit)
	}
	return h
}
