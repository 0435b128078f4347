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

func (h *hasher) sum(labels []string) uint32 {
	acc := h.seed
	for _, s := range labels {
		n := len(s)
		acc += uint64(n) * h.length
		var a, b uint64
		switch {
		case n > 16:
			for ; len(s) > 32; s = s[16:] {
				acc = fold(load64(s, 0)^h.lanes[0], load64(s, 8)^acc)
			}
			// Two multiplications that do not wait for each other.
			acc = fold(load64(s, 0)^h.lanes[0], load64(s, 8)^acc) ^ fold(load64(s, len(s)-16)^h.lanes[1], load64(s, len(s)-8)^h.lanes[2])
			continue
		case n >= 8:
			a, b = load64(s, 0), load64(s, n-8)
		case n >= 4:
			a, b = load32(s, 0), load32(s, n-4)
		case n > 0:
			a = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
		}
		acc = fold(a^h.lanes[0], b^acc)
	}
	return uint32(acc ^ acc>>32)
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// load64 and load32 read at an offset that the caller has checked. Slicing the
// string would put a bounds check and a masking step before each load.

func load64(s string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

func load32(s string, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:]))
}
