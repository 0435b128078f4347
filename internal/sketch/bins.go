package sketch

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// binWriter packs ascending bins. Each is a varint of the count's difference
// from the one before, which is small in a smooth distribution, with a low bit
// that says a jump in the bin number follows.
type binWriter struct {
	buf   []byte
	bin   int32
	count int64
	bins  int
}

// put returns the writer with a bin added. Passed by value, it keeps its buffer on the stack.
func (w binWriter) put(bin int32, count int64) binWriter {
	head := (count - w.count) << 1
	if bin == w.bin+1 {
		w.buf = binary.AppendVarint(w.buf, head)
	} else {
		w.buf = binary.AppendVarint(binary.AppendVarint(w.buf, head|1), int64(bin-w.bin))
	}
	w.bin, w.count, w.bins = bin, count, w.bins+1
	return w
}

// maxBins is the most bins that a histogram has: enough to fill 15 powers of ten.
const maxBins = 2048

// bounded returns the packed bins. If there are too many, those nearest to zero
// are added to zero's.
func (w binWriter) bounded() []byte {
	if w.bins <= maxBins {
		return w.buf
	}
	sizes := make([]int32, 0, w.bins)
	for r := (binReader{rest: w.buf}); r.next(); {
		sizes = append(sizes, max(r.bin, -r.bin))
	}
	slices.Sort(sizes)
	limit := sizes[len(sizes)-maxBins]
	var out binWriter
	var zeros int64
	for r := (binReader{rest: w.buf}); r.next(); {
		if max(r.bin, -r.bin) <= limit {
			zeros += r.count
			continue
		}
		if zeros > 0 {
			out, zeros = out.put(0, zeros), 0
		}
		out = out.put(r.bin, r.count)
	}
	if zeros > 0 {
		out = out.put(0, zeros)
	}
	return out.buf
}

func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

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
