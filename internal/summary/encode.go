package summary

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/wire"
)

// The forms of stored figures.
const (
	storedNone = iota
	storedExact
	storedFloat
)

// Encode writes the figures of a counter or a distribution in a finished window, without the
// running time. docs/history-file.md gives the format.
func (s Summary) Encode(w *wire.Writer) {
	switch units, _, exact := s.Decimal(); {
	case s.Kind() == 0:
		w.Uint(storedNone)
	case exact:
		w.Uint(storedExact)
		w.Int(s.times)
		w.Int(units - s.times)
	default:
		w.Uint(storedFloat)
		w.Int(s.times)
		w.Float(s.Value())
	}
	if s.Kind() == Distribution {
		sketch.Encode(w, s.histogram)
	}
}

// Decode reads figures of a set with so many decimals and exact edges.
func Decode(r *wire.Reader, kind Kind, decimals, edges int, elapsed time.Duration) Summary {
	form := r.Uint()
	if form == storedNone || !r.Check(form == storedFloat || form == storedExact && kind == Counter, "figures have no form") {
		return Summary{}
	}
	times := r.Int()
	switch {
	case form == storedExact:
		return OfCounter(cell.Delta{Times: times, Sum: times + r.Int()}, decimals, elapsed)
	case kind == Counter:
		return OfFloatSum(r.Float(), times, elapsed)
	}
	return OfDistribution(cell.Delta{Times: times, Float: r.Float(), Histogram: sketch.Decode(r, edges)}, elapsed)
}
