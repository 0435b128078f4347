package totals

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// Sum is exact in 128 bits, since each line may use all of 64, and to nine decimals.
type Sum struct {
	hi int64
	lo uint64
	// nanos is the fraction above the whole number, from 0 up to a billion.
	nanos int64
}

const billion = 1_000_000_000

// AddInt adds a whole number.
func (s *Sum) AddInt(n int64) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, uint64(n), 0)
	s.hi += n>>63 + int64(carry)
}

// AddLine adds a line's SUM.
func (s *Sum) AddLine(f *logline.Figures) {
	if s.AddInt(f.Sum); f.Nanos != 0 {
		s.Add(Sum{nanos: f.Nanos})
	}
}

// Add adds another sum.
func (s *Sum) Add(t Sum) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, t.lo, 0)
	s.hi += t.hi + int64(carry)
	if s.nanos += t.nanos; s.nanos >= billion {
		s.nanos -= billion
		s.AddInt(1)
	} else if s.nanos < 0 {
		s.nanos += billion
		s.AddInt(-1)
	}
}

// Minus returns s less t.
func (s Sum) Minus(t Sum) Sum {
	s.Add(Sum{hi: ^t.hi, lo: ^t.lo, nanos: -t.nanos}) // ^n is -n-1.
	s.AddInt(1)
	return s
}

// Compare is cmp.Compare for sums.
func (s Sum) Compare(t Sum) int {
	return cmp.Or(cmp.Compare(s.hi, t.hi), cmp.Compare(s.lo, t.lo), cmp.Compare(s.nanos, t.nanos))
}

// IsZero reports whether the sum is 0.
func (s Sum) IsZero() bool { return s == Sum{} }

// IsWhole reports whether the sum has no fraction.
func (s Sum) IsWhole() bool { return s.nanos == 0 }

func (s Sum) fitsInt64() bool { return s.hi == int64(s.lo)>>63 }

// Float rounds the sum.
func (s Sum) Float() float64 {
	switch {
	case !s.fitsInt64():
		return float64(s.hi)*(1<<64) + float64(s.lo)
	case s.nanos == 0:
		return float64(int64(s.lo))
	}
	return float64(int64(s.lo)) + float64(s.nanos)/billion
}

// PerSecond is NaN, which prints as missing, where no time is covered.
func (s Sum) PerSecond(seconds int64) float64 {
	if seconds <= 0 {
		return math.NaN()
	}
	return s.Float() / float64(seconds)
}

// String returns all the digits.
func (s Sum) String() string {
	if s.fitsInt64() && s.nanos == 0 {
		return strconv.FormatInt(int64(s.lo), 10)
	}
	n := new(big.Int).Lsh(big.NewInt(s.hi), 64)
	exact := new(big.Rat).SetInt(n.Add(n, new(big.Int).SetUint64(s.lo)))
	digits := exact.Add(exact, big.NewRat(s.nanos, billion)).FloatString(9)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}
