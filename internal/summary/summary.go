// Package summary holds the figures of one window in the form that reports share.
package summary

import (
	"fmt"
	"math"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
)

// Kind is what a set records.
type Kind uint8

// The kinds. History files hold these numbers.
const (
	Counter Kind = iota + 1
	Distribution
	Gauge
)

func (k Kind) String() string {
	switch k {
	case Counter:
		return "counter"
	case Distribution:
		return "distribution"
	case Gauge:
		return "gauge"
	}
	return fmt.Sprintf("kind(%d)", uint8(k))
}

// Summary is the data of a statsitem.Summary. A report holds one for every key,
// and at four words the compiler keeps it in registers.
type Summary struct {
	number    int64 // a sum or a level: whole, or a float's bits
	times     int64
	meta      int64 // the elapsed time or a gauge's age, above fractionBit and the kind
	histogram *sketch.Histogram
}

const (
	kindMask     = 3
	fractionBit  = 4
	elapsedShift = 3
)

// Of returns the summary of a counter's or a distribution's window.
func Of(kind Kind, d cell.Delta, v *timeline.View) Summary {
	s := Summary{number: d.Sum, times: d.Times, meta: int64(v.Elapsed)<<elapsedShift | int64(kind)}
	if kind != Distribution {
		return s
	}
	if v.Histogram {
		s.histogram = d.Histogram
	}
	return s.withFloat(d.Float)
}

// OfLevel returns the summary of a gauge.
func OfLevel(l cell.Level, age time.Duration) Summary {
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
	case math.Abs(v) <= math.MaxFloat64:
		return v
	case math.IsNaN(v):
		return 0
	}
	return math.Copysign(math.MaxFloat64, v)
}

// Empty reports whether nothing was recorded. A gauge always has a level.
func (s Summary) Empty() bool {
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

// Histogram returns a distribution's histogram, or nil.
func (s Summary) Histogram() *sketch.Histogram { return s.histogram }
