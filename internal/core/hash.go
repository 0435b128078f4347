package core

import (
	"math/bits"
	"math/rand/v2"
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
				acc = fold(load64(s)^h.lanes[0], load64(s[8:])^acc)
			}
			// Two multiplications that do not wait for each other.
			tail := s[len(s)-16:]
			acc = fold(load64(s)^h.lanes[0], load64(s[8:])^acc) ^ fold(load64(tail)^h.lanes[1], load64(tail[8:])^h.lanes[2])
			continue
		case n >= 8:
			a, b = load64(s), load64(s[n-8:])
		case n >= 4:
			a, b = load32(s), load32(s[n-4:])
		case n > 0:
			a = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
		}
		acc = fold(a^h.lanes[0], b^acc)
	}
	return uint32(acc * 0x9e3779b97f4a7c15 >> 32)
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// The compiler turns each of these into one load.

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func load32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}
