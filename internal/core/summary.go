package core

import (
	"math"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
)

// Summary is the data of a statsitem.Summary. A report holds one for every key,
// and at four words the compiler keeps it in registers.
type Summary struct {
	number int64 // a sum or a level: whole, or a float's bits
	times  int64
	meta   int64 // the elapsed time or a gauge's age, above fractionBit and the kind
	spread *sketch.Spread
}

const (
	kindMask     = 3
	fractionBit  = 4
	elapsedShift = 3
)

func summarise(kind Kind, a cell.Amount, v *timeline.View) Summary {
	s := Summary{number: a.Sum, times: a.Times, meta: int64(v.Elapsed)<<elapsedShift | int64(kind)}
	if kind != Distribution {
		return s
	}
	if v.Spread {
		s.spread = a.Spread
	}
	return s.withFloat(a.Float)
}

func summariseLevel(l cell.Level, age time.Duration) Summary {
	s := Summary{number: l.Whole, meta: int64(age)<<elapsedShift | int64(Gauge)}
	if l.Fraction {
		return s.withFloat(l.Float)
	}
	return s
}

func (s Summary) withFloat(v float64) Summary {
	s.number, s.meta = int64(math.Float64bits(saturate(v))), s.meta|fractionBit
	return s
}

// saturate makes a figure that has overflowed finite.
func saturate(v float64) float64 {
	switch {
	case finite(v):
		return v
	case math.IsNaN(v):
		return 0
	}
	return math.Copysign(math.MaxFloat64, v)
}

// empty reports whether nothing was recorded. A gauge always has a level.
func (s Summary) empty() bool {
	return s.times == 0 && (s.Kind() == Distribution || s.Kind() == Counter && s.number == 0)
}

// Kind returns the kind of the figures, or 0 for the zero Summary.
func (s Summary) Kind() Kind { return Kind(s.meta & kindMask) }

// Whole returns the sum or the level, if it is a whole number.
func (s Summary) Whole() (int64, bool) { return s.number, s.meta&fractionBit == 0 }

// Value returns the sum or the level.
func (s Summary) Value() float64 {
	if s.meta&fractionBit != 0 {
		return math.Float64frombits(uint64(s.number))
	}
	return float64(s.number)
}

// Times returns the number of records.
func (s Summary) Times() int64 { return s.times }

// Elapsed returns the window's running time, or a gauge's age.
func (s Summary) Elapsed() time.Duration { return time.Duration(s.meta >> elapsedShift) }

// Spread returns a distribution's spread, or nil.
func (s Summary) Spread() *sketch.Spread { return s.spread }
