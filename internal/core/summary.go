package core

import (
	"math"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
)

// Summary is the data of a statsitem.Summary. It is small because a report
// holds one for every key.
type Summary struct {
	number   int64 // a sum or a level: whole, or a float's bits if fraction is set
	times    int64
	elapsed  time.Duration // or a gauge's age
	spread   *sketch.Spread
	kind     Kind
	fraction bool
}

func summarise(kind Kind, a cell.Amount, v *timeline.View) Summary {
	s := Summary{kind: kind, number: a.Sum, times: a.Times, elapsed: v.Elapsed}
	if kind == Distribution {
		s.setFloat(a.Float)
		if v.Spread {
			s.spread = a.Spread
		}
	}
	return s
}

func summariseLevel(l cell.Level, age time.Duration) Summary {
	s := Summary{kind: Gauge, number: l.Whole, elapsed: age}
	if l.Fraction {
		s.setFloat(l.Float)
	}
	return s
}

func (s *Summary) setFloat(v float64) {
	s.number, s.fraction = int64(math.Float64bits(Finite(v))), true
}

// Finite saturates a figure that has overflowed.
func Finite(v float64) float64 {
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
	return s.kind != Gauge && s.times == 0 && (s.fraction || s.number == 0)
}

// Kind returns the kind of the figures, or 0 for the zero Summary.
func (s Summary) Kind() Kind { return s.kind }

// Whole returns the sum or the level, if it is a whole number.
func (s Summary) Whole() (int64, bool) { return s.number, !s.fraction }

// Value returns the sum or the level.
func (s Summary) Value() float64 {
	if s.fraction {
		return math.Float64frombits(uint64(s.number))
	}
	return float64(s.number)
}

// Times returns the number of records.
func (s Summary) Times() int64 { return s.times }

// Elapsed returns the window's running time, or a gauge's age.
func (s Summary) Elapsed() time.Duration { return s.elapsed }

// Spread returns a distribution's spread, or nil.
func (s Summary) Spread() *sketch.Spread { return s.spread }
