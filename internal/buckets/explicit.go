// Package buckets puts a distribution's values into the buckets that exports have.
//
// A value's bucket depends only on its bin in the sketch. So of two readings of one
// distribution, the later never has less in a bucket, and servers' buckets add up.
package buckets

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Explicit counts a set's values between edges. A bucket never holds a value above its edge.
//
// The counts are exact for the set's own Buckets, and for usual edges: the default ones,
// 0, and any other of one digit such as 0.04 or 600. At another edge, a value up to 3.2%
// below it may count as above it.
type Explicit struct {
	// Edges is the buckets' upper edges, ascending, in the set's unit. It must not be changed.
	Edges []float64

	own      bool    // the set counts between these very edges
	lastBins []int32 // for each edge
}

// NewExplicit takes finite, ascending edges. Nil stands for the set's own Buckets, or
// else for edges that suit its unit.
func NewExplicit(opts statsset.Options, edges []float64) *Explicit {
	if edges == nil {
		if edges = opts.Buckets; len(edges) == 0 {
			edges = defaultEdges(opts)
		}
	}
	e := &Explicit{Edges: edges, own: slices.Equal(edges, opts.Buckets)}
	for _, edge := range edges {
		e.lastBins = append(e.lastBins, sketch.LastBinUpTo(edge))
	}
	return e
}

// defaultEdges spans about seven powers of ten, with no edge more than two thirds above
// the one before.
func defaultEdges(opts statsset.Options) (edges []float64) {
	if opts.Unit == "bytes" {
		for size := 16.0; size < 64<<20; size *= 2 {
			edges = append(edges, size, 1.5*size)
		}
		return append(edges, 64<<20)
	}
	lowest := -1 // the first power of ten
	switch opts.TimeUnit() {
	case time.Nanosecond:
		lowest = 2
	case time.Microsecond:
		lowest = 0
	case time.Millisecond:
		lowest = -2
	case time.Second:
		lowest = -4
	default:
		edges = append(edges, 0)
	}
	const powers = 7
	for power := lowest; power < lowest+powers; power++ {
		for _, digits := range [...]string{"1", "1.5", "2", "3", "5", "7"} {
			edge, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(power), 64) // multiplying would not round as a literal does
			edges = append(edges, edge)
		}
	}
	return append(edges, math.Pow10(lowest+powers))
}

// Count sets counts, which has one more element than Edges, to the number of values in
// each bucket. They are not cumulative.
func (e *Explicit) Count(counts []uint64, s statsitem.Summary) {
	clear(counts)
	h := summary.Summary(s).Histogram()
	if h == nil {
		return
	}
	if e.own {
		var scratch [32]int64
		if exact := h.AppendExact(scratch[:0]); len(exact) == len(counts) {
			for i, count := range exact {
				counts[i] = uint64(count)
			}
			return
		}
	}
	i := 0
	for bin, count := range h.NumberedBins() {
		for i < len(e.lastBins) && bin > e.lastBins[i] {
			i++
		}
		counts[i] += uint64(count)
	}
}
