// Package sketch summarises a stream of float64 values: exact moments and
// extremes, and quantiles within 1.6% from log-scale bins.
//
// A [Recorder] is fast to write and a [Histogram] is its small, immutable form.
package sketch

import (
	"math"
	"slices"
	"strconv"
)

// A cell holds the values that round to one float with five mantissa bits. So its
// centre is off by at most 1/64, and whole numbers up to 64 are exact.
//
// A bin is a cell, except that a usual edge of a histogram cuts its cell in two: the
// values up to the edge, and those above it. That makes buckets with usual edges exact.
// Bins are numbered in the order of their values, with zero in bin 0 and a negative
// value in the negated bin of its magnitude. History files hold these numbers.
const (
	cellBits  = 5
	cellShift = 52 - cellBits
	halfCell  = 1 << (cellShift - 1)
	maxCell   = 0x7ff << cellBits
)

// usualEdges returns the edges that people choose, in ascending order.
func usualEdges() (edges []float64) {
	for power := -9; power <= 11; power++ {
		for _, digits := range [...]string{"1", "1.5", "2", "2.5", "3", "4", "5", "6", "7", "7.5", "8", "9"} {
			edge, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(power), 64) // multiplying would not round as a literal does
			edges = append(edges, edge)
		}
	}
	for power := range 31 {
		edges = append(edges, math.Ldexp(1, power), math.Ldexp(1.5, power))
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// The tables cover the positive values whose bits are from gridLow up to gridHigh, which
// is 2^-63 to 2^65. Outside them no cell is cut.
const (
	gridHalves = 128 << (cellBits + 1)
	gridLow    = (1023 - 63) << 52
	gridHigh   = gridLow + gridHalves*halfCell
	gridFirst  = gridLow >> cellShift // the bin of gridLow
)

// tables say which bin a value is in, and back.
type tables struct {
	// addends has, for each half of a cell, what to add to a value's bits so that the top
	// ones are its bin. Where the half has an edge, the sum carries just above that edge.
	addends *[gridHalves]uint64
	values  []float64 // that stand for the bins from gridFirst on
	cuts    uint64    // how many cells are cut
}

// grid never changes.
var grid = newTables()

func newTables() tables {
	var cuts uint64
	addends := new([gridHalves]uint64)
	edges := usualEdges()
	values := make([]float64, 0, gridHalves/2+1+len(edges))
	for start := uint64(gridLow); start < gridHigh; start += halfCell {
		cell := (start + halfCell) >> cellShift
		bin, centre := cell+cuts, cellCentre(cell)
		if int(bin-gridFirst) == len(values) {
			values = append(values, centre)
		}
		last := start + halfCell - 1 // the last bits of this half that are in bin
		if len(edges) > 0 && math.Float64bits(edges[0]) <= last {
			edge, top := edges[0], math.Float64frombits(cell<<cellShift+halfCell)
			last, edges, cuts = math.Float64bits(edge), edges[1:], cuts+1
			// The part that has the cell's centre keeps it as its value.
			if edge < centre {
				values = append(values[:len(values)-1], edge, centre)
			} else {
				values = append(values, (edge+top)/2)
			}
		}
		addends[start/halfCell%gridHalves] = (bin+1)<<cellShift - 1 - last
	}
	return tables{addends, values, cuts}
}

func cellCentre(cell uint64) float64 {
	return min(math.Float64frombits(cell<<cellShift), math.MaxFloat64)
}

// gridBin returns the bin of bits that the tables cover.
func gridBin(bits uint64, addends []uint64) uint64 {
	return (bits + addends[bits/halfCell%gridHalves]) >> cellShift
}

// BinOf returns the bin of a finite value.
func BinOf(v float64) int32 {
	bits := math.Float64bits(math.Abs(v))
	bin := (bits + halfCell) >> cellShift
	if bits >= gridHigh {
		bin += grid.cuts
	} else if bits >= gridLow {
		bin = gridBin(bits, grid.addends[:])
	}
	if v < 0 {
		return -int32(bin)
	}
	return int32(bin)
}

// ValueOf returns the value that stands for a bin, and lies in it.
func ValueOf(bin int32) float64 {
	switch i := int(bin - gridFirst); {
	case bin < 0:
		return -ValueOf(-bin)
	case i < 0:
		return cellCentre(uint64(bin))
	case i < len(grid.values):
		return grid.values[i]
	}
	return cellCentre(uint64(bin) - grid.cuts)
}

// LastBinUpTo returns the highest bin that holds no value above a finite edge. Zero's
// bin counts as holding only zero.
func LastBinUpTo(edge float64) int32 {
	bin := BinOf(edge)
	if bin == 0 && edge >= 0 || edge == math.MaxFloat64 || BinOf(math.Nextafter(edge, math.MaxFloat64)) > bin {
		return bin
	}
	return bin - 1
}
