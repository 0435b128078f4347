package modeltest

import (
	"math"
	"slices"
	"time"

	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// figures is what a key recorded in one window.
type figures struct {
	sum, times int64     // a counter's sum is in units of its last decimal
	subtracted int64     // its negative amounts, negated
	values     []float64 // of a distribution, oldest first
	levels     levels    // of a gauge
}

func (f figures) plus(g figures) figures {
	return figures{f.sum + g.sum, f.times + g.times, f.subtracted + g.subtracted, slices.Concat(f.values, g.values), f.levels.then(g.levels)}
}

func (f figures) empty() bool { return f.sum == 0 && f.times == 0 && !f.levels.known }

// bounds is the range in which a figure must lie.
type bounds struct{ lo, hi float64 }

func exactly(v float64) bounds          { return bounds{v, v} }
func around(v, by float64) bounds       { return bounds{v - by, v + by} }
func (b bounds) holds(v float64) bool   { return b.lo <= v && v <= b.hi }
func (b bounds) over(by float64) bounds { return bounds{b.lo / by, b.hi / by}.widen(0) }

// widen adds a margin, and room for the rounding of one operation.
func (b bounds) widen(by float64) bounds {
	return bounds{b.lo - by - 1e-12*math.Abs(b.lo), b.hi + by + 1e-12*math.Abs(b.hi)}
}

// row is what every output must show for one key, or for a set's total.
type row struct {
	key        string
	optional   bool              // a row of zeros that the engine may leave out
	fields     map[string]bounds // by their names in JSON
	whole      bool
	units      int64 // a counter's exact sum
	subtracted int64
	values     []float64 // sorted; nil without a spread
	levels     levels
}

// expect works out a row's fields. In a mixed row, which holds several keys'
// values, any of them may pass for the last.
func (f figures) expect(d declaration, elapsed time.Duration, spread, mixed bool) row {
	r := row{whole: d.kind == statsset.KindCounter && d.Decimals == 0, units: f.sum, subtracted: f.subtracted}
	events := float64(f.sum) / math.Pow10(d.Decimals)
	sum := exactly(events)
	if d.Decimals > 0 {
		sum = sum.widen(0)
	} else if !r.whole {
		var total, size float64
		for _, v := range f.values {
			total, size = total+v, size+math.Abs(v)
		}
		sum, events = around(total, 1e-11*size), float64(f.times)
	}
	r.fields = map[string]bounds{"sum": sum, "times": exactly(float64(f.times)), "avg": {}, "tps": {}}
	if f.times > 0 {
		r.fields["avg"] = sum.over(float64(f.times))
	}
	if elapsed > 0 {
		r.fields["tps"] = exactly(events).over(elapsed.Seconds())
	}
	if !spread || len(f.values) == 0 {
		return r
	}

	r.values = slices.Sorted(slices.Values(f.values))
	n := len(r.values)
	least, most := r.values[0], r.values[n-1]
	r.fields["min"], r.fields["max"], r.fields["last"] = exactly(least), exactly(most), exactly(f.values[n-1])
	if mixed {
		r.fields["last"] = bounds{least, most}
	}
	for name, perMille := range quantiles {
		v := r.values[(perMille*n+999)/1000-1]
		r.fields[name] = around(v, 0.02*math.Abs(v))
	}
	var squares float64
	for _, v := range r.values {
		off := v - sum.lo/float64(n)
		squares += off * off
	}
	r.fields["stddev"] = around(math.Sqrt(squares/float64(n)), 1e-6*max(-least, most))
	return r
}

var quantiles = map[string]int{"p50": 500, "p99": 990, "p999": 999}

// atMost returns how many of the row's values are at most the edge.
func (r row) atMost(edge float64) (n int) {
	for n < len(r.values) && r.values[n] <= edge {
		n++
	}
	return n
}

// fieldsOf returns a summary's figures by their names in JSON.
func fieldsOf(s statsitem.Summary, level bool) map[string]float64 {
	if level {
		fields := map[string]float64{"value": s.Value(), "age_seconds": s.Age().Seconds()}
		if s.HasRange() {
			fields["min"], fields["max"] = s.Min(), s.Max()
		}
		return fields
	}
	fields := map[string]float64{"sum": s.Value(), "times": float64(s.Times()), "avg": s.Avg(), "tps": s.TPS()}
	if s.HasSpread() {
		fields["min"], fields["max"], fields["last"], fields["stddev"] = s.Min(), s.Max(), s.Last(), s.StdDev()
		for name, perMille := range quantiles {
			fields[name] = s.Quantile(float64(perMille) / 1000)
		}
	}
	return fields
}
