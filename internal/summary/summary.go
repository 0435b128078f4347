// Package summary holds the figures of one window in the form that reports share.
package summary

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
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
	number int64 // a sum or a level: whole, in units of the last decimal, or a float's bits
	times  int64
	meta   int64 // the elapsed time or a gauge's age, above the form
	// histogram is a distribution's. For a gauge it has no values, and holds only Min and Max.
	// For a counter it is the head of a split.
	histogram *sketch.Histogram
}

// A form is a kind, and what its number means.
const (
	distributionForm = 1 + iota
	wholeLevelForm
	floatLevelForm
	floatSumForm // a counter whose sum has outgrown 64 bits
	counterForm  // plus the number of decimals

	formBits = 4
)

// MaxDecimals is the most decimals that a counter may have.
const MaxDecimals = 9

// steady stands for the range of a gauge whose Min and Max are its level.
var steady = new(sketch.Histogram)

func meta(form int, elapsed time.Duration) int64 { return int64(elapsed)<<formBits | int64(form) }

func (s Summary) form() int { return int(s.meta & (1<<formBits - 1)) }

// OfCounter returns the summary of a sum in units of its last decimal.
func OfCounter(d cell.Delta, decimals int, elapsed time.Duration) Summary {
	if d.Float != 0 {
		return OfFloatSum(d.Units()/float64(Scale(decimals)), d.Times, elapsed)
	}
	return Summary{number: d.Sum, times: d.Times, meta: meta(counterForm+decimals, elapsed)}
}

// OfFloatSum returns the summary of a counter whose sum is too large to be exact.
func OfFloatSum(sum float64, times int64, elapsed time.Duration) Summary {
	return Summary{number: floatBits(sum), times: times, meta: meta(floatSumForm, elapsed)}
}

// split is the two parts of a counter that has had negative amounts.
type split struct {
	head              sketch.Histogram // unused, and first, so that a Summary's one pointer can hold it
	added, subtracted Summary
}

// WithSplit returns a counter's figures, with the two whose difference they are.
func (s Summary) WithSplit(added, subtracted Summary) Summary {
	s.histogram = &(&split{added: added, subtracted: subtracted}).head
	return s
}

// Split returns what WithSplit was given, or else s and zeros.
func (s Summary) Split() (added, subtracted Summary) {
	if s.histogram == nil || s.Kind() != Counter {
		return s, Summary{}
	}
	parts := (*split)(unsafe.Pointer(s.histogram))
	return parts.added.WithElapsed(s.Elapsed()), parts.subtracted.WithElapsed(s.Elapsed())
}

// OfDistribution returns the summary of observed values.
func OfDistribution(d cell.Delta, elapsed time.Duration) Summary {
	return Summary{floatBits(d.Float), d.Times, meta(distributionForm, elapsed), d.Histogram}
}

// OfLevel returns the summary of a gauge, whose level is r.Last even if the range is not known.
func OfLevel(r cell.Range, age time.Duration) Summary {
	s := Summary{number: r.Last.Whole, meta: meta(wholeLevelForm, age)}
	if r.Last.Fraction {
		s.number, s.meta = floatBits(r.Last.Float), meta(floatLevelForm, age)
	}
	if r == cell.Steady(r.Last) {
		s.histogram = steady
	} else if r.Known {
		s.histogram = &sketch.Histogram{Min: saturate(r.Min), Max: saturate(r.Max)}
	}
	return s
}

// Zero returns the summary of a key that recorded nothing. A gauge has none.
func Zero(kind Kind, decimals int) Summary {
	switch kind {
	case Counter:
		return OfCounter(cell.Delta{}, decimals, 0)
	case Distribution:
		return OfDistribution(cell.Delta{}, 0)
	}
	return Summary{}
}

func floatBits(v float64) int64 { return int64(math.Float64bits(saturate(v))) }

// saturate makes a figure that has overflowed finite.
func saturate(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return min(max(v, -math.MaxFloat64), math.MaxFloat64)
}

// Empty reports whether nothing was recorded. A gauge always has a level.
func (s Summary) Empty() bool {
	return s.times == 0 && (s.form() == distributionForm || s.form() >= floatSumForm && s.number == 0)
}

// Kind returns the kind of the figures, or 0 for the zero Summary.
func (s Summary) Kind() Kind {
	switch s.form() {
	case 0:
		return 0
	case distributionForm:
		return Distribution
	case wholeLevelForm, floatLevelForm:
		return Gauge
	}
	return Counter
}

// Decimal returns the sum or the level in units of its last decimal, unless it is a float.
func (s Summary) Decimal() (units int64, decimals int, exact bool) {
	if s.form() == distributionForm || s.form() == floatLevelForm || s.form() == floatSumForm {
		return 0, 0, false
	}
	return s.number, max(s.form()-counterForm, 0), true
}

// Whole returns the sum or the level, if it is a whole number.
func (s Summary) Whole() (int64, bool) {
	units, decimals, exact := s.Decimal()
	return units, exact && decimals == 0
}

// Scale returns 10 to the power of decimals.
func Scale(decimals int) int64 { return scales[decimals] }

var scales = [MaxDecimals + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Value returns the sum or the level.
func (s Summary) Value() float64 {
	units, decimals, exact := s.Decimal()
	switch {
	case !exact:
		return math.Float64frombits(uint64(s.number))
	case decimals == 0:
		return float64(units)
	}
	return float64(units) / float64(Scale(decimals))
}

// Times returns the number of records.
func (s Summary) Times() int64 { return s.times }

// Elapsed returns the window's running time, or a gauge's age.
func (s Summary) Elapsed() time.Duration { return time.Duration(s.meta >> formBits) }

// WithElapsed returns the same figures over another running time.
func (s Summary) WithElapsed(elapsed time.Duration) Summary {
	s.meta = meta(s.form(), elapsed)
	return s
}

// Histogram returns a distribution's histogram, or nil.
func (s Summary) Histogram() *sketch.Histogram {
	if s.form() != distributionForm {
		return nil
	}
	return s.histogram
}

// Range returns the least and the greatest value or level, if they are known.
func (s Summary) Range() (low, high float64, known bool) {
	switch {
	case s.histogram == nil || s.form() >= floatSumForm || s.histogram.Bucketed():
		return 0, 0, false
	case s.histogram == steady:
		return s.Value(), s.Value(), true
	}
	return s.histogram.Min, s.histogram.Max, true
}

// CompareSize orders the rows of one stat by a counter's sum, a distribution's count or a
// gauge's level. Times decides between equal sums, so an idle key is below one that recorded zeros.
func CompareSize(a, b Summary) (order int) {
	switch {
	case a.form() == distributionForm || b.form() == distributionForm:
	case a.form() == b.form() && (a.form() >= counterForm || a.form() == wholeLevelForm):
		order = cmp.Compare(a.number, b.number)
	default:
		order = cmp.Compare(a.Value(), b.Value())
	}
	return cmp.Or(order, cmp.Compare(a.times, b.times))
}
