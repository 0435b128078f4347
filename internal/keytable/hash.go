package keytable

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// hasher is a multiply-and-fold hash over a key's labels. Its secrets are drawn
// for each set, so clients cannot invent names that collide.
type hasher struct {
	seed, length uint64
	lanes        [3]uint64
}

func newHasher() hasher {
	return hasher{rand.Uint64(), rand.Uint64() | 1, [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}}
}

// value returns the hash of one label's value. A key's hash is made of the sum of those, so that
// a full set, which needs both, reads each label once.
func (h *hasher) value() func(label int, s string) uint64 {
	return func(label int, s string) uint64 {
		acc := h.seed + uint64(len(s)+label<<16)*h.length
		for ; len(s) > inlineBytes; s = s[16:] {
			p := unsafe.StringData(s)
			acc = fold(load64(p, 0)^h.lanes[0], load64(p, 8)^acc)
		}
		return h.mix(acc, wordsOf()(s))
	}
}

func (h *hasher) sum(labels []string) uint32 {
	var acc uint64
	for i, s := range labels {
		acc += h.value()(i, s)
	}
	return uint32(acc ^ acc>>32)
}

// HashValue returns a well mixed hash of the value of one label, by the table's secrets.
func (t *Table) HashValue(label int, s string) uint64 { return remix(t.hasher.value()(label, s)) }

// HashEach is [Table.Hash], and puts each label's HashValue into values.
func (t *Table) HashEach(labels []string, values []uint64) uint32 {
	var acc uint64
	for i, s := range labels {
		value := t.hasher.value()(i, s)
		acc, values[i] = acc+value, remix(value)
	}
	return uint32(acc ^ acc>>32)
}

func remix(hash uint64) uint64 { return fold(hash, 0x9e3779b97f4a7c15) }

// words is a string of up to 32 bytes: those at 0 and at the three offsets of wordOffsets,
// or four times all of a string under 8 bytes, padded with zeros.
type words struct{ a, b, c, d uint64 }

func wordOffsets(n int) (b, c, d int) { return min(max(n-8, 0), 8), max(n-16, 0), max(n-8, 0) }

// wordsOf returns a closure, so that it is inlined; see [Table.Quick].
func wordsOf() func(s string) words {
	return func(s string) words {
		var w uint64
		switch p, n := unsafe.StringData(s), len(s); {
		case n >= 8:
			return words{load64(p, 0), load64(p, min(n-8, 8)), load64(p, max(n-16, 0)), load64(p, n-8)}
		case n >= 4:
			w = load32(p, 0) | load32(p, n-4)<<((n-4)*8&63)
		case n > 0:
			w = load8(p, 0) | load8(p, n>>1)<<(n>>1*8&63) | load8(p, n-1)<<((n-1)*8&63)
		}
		return words{w, w, w, w}
	}
}

// mix has two multiplications that do not wait for each other.
func (h *hasher) mix(acc uint64, w words) uint64 {
	hi, lo := bits.Mul64(w.a^h.lanes[0], w.b^acc)
	hi2, lo2 := bits.Mul64(w.c^h.lanes[1], w.d^h.lanes[2])
	return hi ^ lo ^ hi2 ^ lo2
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// These read at an offset that the caller has checked. Slicing a string would put a
// bounds check and a masking step before each load.

func load64(p *byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(p), at))[:])
}

func load32(p *byte, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(p), at))[:]))
}

func load8(p *byte, at int) uint64 { return uint64(*(*byte)(unsafe.Add(unsafe.Pointer(p), at))) }
