package summary

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/sketch"
)

// Merge returns the figures of two keys or servers in one window.
func Merge(a, b Summary) Summary {
	if only, ok := alone(a, b); ok {
		return only
	}
	if a.Kind() != Gauge {
		return add(a, b, max(a.Elapsed(), b.Elapsed()))
	}
	// A key that had no level in the window adds nothing to its range, which must still hold the sum.
	x, y := a.levels(), b.levels()
	sum := cell.Range{Min: x.Min + y.Min, Max: x.Max + y.Max, Last: x.Last.Plus(y.Last), Known: x.Known || y.Known}
	sum.Min, sum.Max = min(sum.Min, sum.Last.Value()), max(sum.Max, sum.Last.Value())
	return OfLevel(sum, min(a.Elapsed(), b.Elapsed()))
}

// Group is Merge for two keys of one stat, whose levels combine by a rule.
func Group(rule grouping.Rule, a, b Summary) Summary {
	if rule == grouping.Sum || a.Kind() != Gauge || b.Kind() != Gauge {
		return Merge(a, b)
	}
	if b.Value() > a.Value() {
		a, b = b, a
	}
	// The largest level was never below any key's Min.
	r, other := a.levels(), b.levels()
	if r.Known && other.Known {
		r.Min, r.Max = max(r.Min, other.Min), max(r.Max, other.Max)
	}
	return OfLevel(r, a.Elapsed())
}

// Append returns the figures of one window and then another.
func Append(a, later Summary) Summary {
	if only, ok := alone(a, later); ok {
		return only
	}
	if a.Kind() != Gauge {
		return add(a, later, a.Elapsed()+later.Elapsed())
	}
	r := a.levels().Then(later.levels())
	r.Last = later.levels().Last
	return OfLevel(r, later.Elapsed())
}

// alone returns the result if the two are not of one kind.
func alone(a, b Summary) (Summary, bool) {
	if a.Kind() == 0 {
		return b, true
	}
	return a, a.Kind() != b.Kind()
}

func (s Summary) levels() (r cell.Range) {
	r.Min, r.Max, r.Known = s.Range()
	if r.Last = (cell.Level{Whole: s.number}); s.form() == floatLevelForm {
		r.Last = cell.Level{Float: s.Value(), Fraction: true}
	}
	return r
}

func add(a, b Summary, elapsed time.Duration) Summary {
	if a.Kind() == Counter {
		sum := addCounters(a, b, elapsed)
		if a.histogram == nil && b.histogram == nil {
			return sum
		}
		aAdded, aSubtracted := a.Split()
		bAdded, bSubtracted := b.Split()
		return sum.WithSplit(Merge(aAdded, bAdded), Merge(aSubtracted, bSubtracted))
	}
	d := cell.Delta{Times: a.times + b.times}
	// Quantiles of only some of the values would pass for those of all.
	if d.Float = a.Value() + b.Value(); (a.histogram != nil || a.times == 0) && (b.histogram != nil || b.times == 0) {
		d.Histogram = sketch.Merge(a.histogram, b.histogram)
	}
	return OfDistribution(d, elapsed)
}

// addCounters gives an exact sum with the finer decimals of the two, if that fits.
func addCounters(a, b Summary, elapsed time.Duration) Summary {
	if a.form() > b.form() {
		a, b = b, a
	}
	if a.form() >= counterForm {
		scale := Scale(b.form() - a.form())
		if units := a.number * scale; scale == 1 || units/scale == a.number {
			d := cell.Delta{Sum: units + b.number, Times: a.times + b.times, Float: cell.Carry(units, b.number)}
			return OfCounter(d, b.form()-counterForm, elapsed)
		}
	}
	return OfFloatSum(a.Value()+b.Value(), a.times+b.times, elapsed)
}
