package sketch

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// Bins are packed in groups of eight neighbours, whose counts all take as many bits as the
// largest needs. History files hold the same bytes, and docs/history-file.md describes them.
const (
	groupSize = 8

	// A group's first byte has the width of its counts, and these flags.
	widthMask  = 63 // as a width it stands for 64
	hasJump    = 1 << 6
	hasGaps    = 1 << 7
	widestPart = 56 // a wider count could lie in nine bytes, so it takes eight whole ones

	// groupRoom is the most that a group takes, with room to read or write eight bytes at any count.
	groupRoom = 1 + binary.MaxVarintLen32 + 1 + 8*groupSize + 8
)

// group is the counts of the bins from first on, which is a multiple of groupSize.
type group struct {
	first  int32
	counts [groupSize]int64
}

// binWriter packs ascending bins. Its zero value is empty, and it allocates only for very many.
type binWriter struct {
	open    group
	next    int32 // the first bin of a group that needs no jump
	bins    int
	size    int // of what is in scratch
	scratch [1024]byte
	earlier []byte // what scratch had no room for
}

func (w *binWriter) put(bin int32, count int64) {
	if first := bin &^ (groupSize - 1); first != w.open.first {
		w.putGroup(&w.open)
		w.open = group{first: first}
	}
	w.open.counts[bin&(groupSize-1)] += count
}

// putGroup is for a writer with no open group, or for that one.
func (w *binWriter) putGroup(g *group) {
	var used uint8
	var all uint64
	for i, count := range &g.counts {
		if count != 0 {
			used, all = used|1<<i, all|uint64(count-1)
		}
	}
	if used == 0 {
		return
	}
	if w.size > len(w.scratch)-groupRoom {
		w.earlier, w.size = append(w.earlier, w.scratch[:w.size]...), 0
	}
	out, width := w.scratch[w.size:], uint(bits.Len64(all))
	if out[0] = byte(width); width > widestPart {
		out[0], width = widthMask, 64
	}
	size := 1
	if g.first != w.next {
		out[0] |= hasJump
		size += binary.PutVarint(out[size:], int64((g.first-w.next)/groupSize))
	}
	if used != 1<<groupSize-1 {
		out[0] |= hasGaps
		out[size], size = used, size+1
	}
	var word uint64
	var filled uint // bits of word
	for rest := used; rest != 0; rest &= rest - 1 {
		word |= uint64(g.counts[bits.TrailingZeros8(rest)%groupSize]-1) << (filled & 7)
		binary.LittleEndian.PutUint64(out[size:], word)
		filled += width
		size, word, filled = size+int(filled/8), word>>(filled&^7), filled&7
	}
	w.size += size + int(filled+7)/8
	w.next, w.bins = g.first+groupSize, w.bins+bits.OnesCount8(used)
}

// packed returns the bins so far. No more may be put.
func (w *binWriter) packed() []byte {
	w.putGroup(&w.open)
	if w.open = (group{}); w.earlier == nil {
		return w.scratch[:w.size]
	}
	return append(w.earlier, w.scratch[:w.size]...)
}

// maxBins is the most bins that a histogram has: enough to fill 15 powers of ten.
const maxBins = 2048

// bounded is packed, except that if there are too many bins, those nearest to zero are added to zero's.
func (w *binWriter) bounded() []byte {
	packed := w.packed()
	if w.bins <= maxBins {
		return packed
	}
	return withFewerBins(slices.Clone(packed))
}

func withFewerBins(packed []byte) []byte {
	var sizes []int32
	for r := (binReader{rest: packed}); r.next(); {
		sizes = append(sizes, max(r.bin, -r.bin))
	}
	slices.Sort(sizes)
	limit := sizes[len(sizes)-maxBins]
	var out binWriter
	for r := (binReader{rest: packed}); r.next(); {
		if max(r.bin, -r.bin) <= limit {
			out.put(0, r.count)
		} else {
			out.put(r.bin, r.count)
		}
	}
	return out.packed()
}

func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// binReader steps through what a binWriter packed, by bin or by group. It stops at what is cut off.
type binReader struct {
	rest []byte
	group
	end    int32 // the bin after the group
	unread uint8 // the group's bins that next has yet to give

	bin   int32
	count int64
}

func (r *binReader) next() bool {
	if r.unread == 0 && !r.nextGroup() {
		return false
	}
	i := bits.TrailingZeros8(r.unread) % groupSize
	r.bin, r.count, r.unread = r.first+int32(i), r.counts[i], r.unread&(r.unread-1)
	return true
}

func (r *binReader) nextGroup() bool {
	in := r.rest
	if len(in) == 0 {
		return false
	}
	if len(in) < groupRoom {
		var padded [groupRoom]byte
		copy(padded[:], in)
		in = padded[:]
	}
	head, size := in[0], 1
	r.group, r.unread = group{first: r.end}, 1<<groupSize-1
	if head&hasJump != 0 {
		jump, n := binary.Varint(in[size:][:binary.MaxVarintLen32])
		r.first, size = r.first+int32(jump)*groupSize, size+max(n, 0)
	}
	if head&hasGaps != 0 {
		r.unread, size = in[size], size+1
	}
	width := uint(head & widthMask)
	if width > widestPart {
		width = 64
	}
	at, mask := uint(size)*8, uint64(1)<<width-1
	for rest := r.unread; rest != 0; rest &= rest - 1 {
		r.counts[bits.TrailingZeros8(rest)%groupSize] = int64(binary.LittleEndian.Uint64(in[at/8:])>>(at&7)&mask) + 1
		at += width
	}
	if size = int(at+7) / 8; size > len(r.rest) || r.unread == 0 {
		r.rest, r.unread = nil, 0
		return false
	}
	r.rest, r.end = r.rest[size:], r.first+groupSize
	return true
}
