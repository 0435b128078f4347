// Package sketch summarises a stream of float64 values: exact moments and
// extremes, and quantiles within 1.6% from log-scale bins.
//
// A [Recorder] is fast to write and a [Histogram] is its small, immutable form.
package sketch

import (
	"encoding/binary"
	"math"
)

// A bin holds the values that round to one float with five mantissa bits, so
// its centre is off by at most 1/64 and whole numbers up to 64 are exact. Bins
// are numbered in the order of their values, with zero in bin 0.
const (
	binBits     = 5
	binsPerPage = 1 << binBits
	binShift    = 52 - binBits
	halfBin     = 1 << (binShift - 1)
	maxBin      = 0x7ff << binBits
)

// centre returns the value that stands for a bin.
func centre(bin int32) float64 {
	if bin < 0 {
		return -centre(-bin)
	}
	return min(math.Float64frombits(uint64(bin)<<binShift), math.MaxFloat64)
}

// binWriter packs ascending bins. Each is a varint of the count's difference
// from the one before, which is small in a smooth distribution, with a low bit
// that says a jump in the bin number follows.
type binWriter struct {
	buf   []byte
	bin   int32
	count int64
}

func (w *binWriter) put(bin int32, count int64) {
	head := (count - w.count) << 1
	if bin == w.bin+1 {
		w.buf = binary.AppendVarint(w.buf, head)
	} else {
		w.buf = binary.AppendVarint(binary.AppendVarint(w.buf, head|1), int64(bin-w.bin))
	}
	w.bin, w.count = bin, count
}

// binReader steps through what a binWriter packed.
type binReader struct {
	rest  []byte
	bin   int32
	count int64
}

func (r *binReader) next() bool {
	head, size := binary.Varint(r.rest)
	if size <= 0 {
		return false
	}
	jump, extra := int64(1), 0
	if head&1 != 0 {
		if jump, extra = binary.Varint(r.rest[size:]); extra <= 0 {
			return false
		}
	}
	r.rest = r.rest[size+extra:]
	r.bin += int32(jump)
	r.count += head >> 1
	return true
}
