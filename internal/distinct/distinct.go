// Package distinct estimates how many different values there were, in 2 KB and without a
// lock or an allocation. It is a HyperLogLog, whose standard error is 2.3%.
package distinct

import (
	"math"
	"math/bits"
	"sync/atomic"
)

const (
	precision = 11
	registers = 1 << precision
)

// Counter is safe for concurrent use. Its zero value has seen nothing.
type Counter struct {
	words [registers / 4]atomic.Uint32 // a byte for each register
}

// Add notes a value by its hash, all of whose bits must be well mixed.
func (c *Counter) Add(hash uint64) {
	register, rank := hash>>(64-precision), uint32(bits.LeadingZeros64(hash<<precision))+1
	word, shift := &c.words[register/4], register%4*8
	for old := word.Load(); old>>shift&0xff < rank; old = word.Load() {
		word.CompareAndSwap(old, old&^(0xff<<shift)|rank<<shift)
	}
}

// Estimate returns the number of values. It uses Ertl's correction for empty registers,
// which needs no other formula for small numbers.
func (c *Counter) Estimate() int {
	var ranks [66]int
	for i := range c.words {
		word := c.words[i].Load()
		ranks[word&0xff]++
		ranks[word>>8&0xff]++
		ranks[word>>16&0xff]++
		ranks[word>>24]++
	}
	if ranks[0] == registers {
		return 0
	}
	sum := 0.0
	for rank := len(ranks) - 1; rank > 0; rank-- {
		sum = (sum + float64(ranks[rank])) / 2
	}
	empty := float64(ranks[0]) / registers
	sum += registers * empty
	for factor := 1.0; empty > 1e-20; factor *= 2 {
		empty *= empty
		sum += registers * empty * factor
	}
	return int(min(math.Round(registers*registers/(2*math.Ln2*sum)), math.MaxInt32))
}
