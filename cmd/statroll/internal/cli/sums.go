package cli

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// sum is exact in 128 bits, since each line may use all of 64, and to nine decimals.
type sum struct {
	hi int64
	lo uint64
	// nanos is the fraction above the whole number, from 0 up to a billion.
	nanos int64
}

const billion = 1_000_000_000

func (s *sum) add(n int64) { s.addSum(sum{hi: n >> 63, lo: uint64(n)}) }

// addLine adds a line's SUM.
func (s *sum) addLine(f *logline.Figures) {
	s.addSum(sum{hi: f.Sum >> 63, lo: uint64(f.Sum), nanos: f.Nanos})
}

func (s *sum) addSum(t sum) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, t.lo, 0)
	s.hi += t.hi + int64(carry)
	if s.nanos += t.nanos; s.nanos >= billion {
		s.nanos -= billion
		s.add(1)
	} else if s.nanos < 0 {
		s.nanos += billion
		s.add(-1)
	}
}

func (s sum) minus(t sum) sum {
	s.addSum(sum{hi: ^t.hi, lo: ^t.lo, nanos: -t.nanos}) // ^n is -n-1.
	s.add(1)
	return s
}

func (s sum) compare(t sum) int {
	return cmp.Or(cmp.Compare(s.hi, t.hi), cmp.Compare(s.lo, t.lo), cmp.Compare(s.nanos, t.nanos))
}

func (s sum) fitsInt64() bool { return s.hi == int64(s.lo)>>63 }

func (s sum) float() float64 {
	if s.fitsInt64() {
		return float64(int64(s.lo)) + float64(s.nanos)/billion
	}
	return float64(s.hi)*(1<<64) + float64(s.lo)
}

func (s sum) cell() render.Cell {
	if s.fitsInt64() && s.nanos == 0 {
		return render.Int(int64(s.lo))
	}
	n := new(big.Int).Lsh(big.NewInt(s.hi), 64)
	exact := new(big.Rat).SetInt(n.Add(n, new(big.Int).SetUint64(s.lo)))
	digits := exact.Add(exact, big.NewRat(s.nanos, billion)).FloatString(9)
	return render.Digits(strings.TrimSuffix(strings.TrimRight(digits, "0"), "."))
}

// scaled returns a cell of a rate or an average of s, which is finer if s has a fraction.
func (s sum) scaled(v float64) render.Cell {
	if s.nanos != 0 {
		return render.Fine(v)
	}
	return render.Float(v)
}

// perSecond is NaN, which prints as missing, where no time is covered.
func (s sum) perSecond(seconds int64) float64 {
	if seconds <= 0 {
		return math.NaN()
	}
	return s.float() / float64(seconds)
}

// minuteSums adds records up by clock minute. It keeps open the few minutes
// within which records may be out of order.
type minuteSums [4]struct {
	end int64
	sum sum
	any bool
}

// add calls done for a minute that can get no more.
func (m *minuteSums) add(r *logindex.Record, done func(end int64, total sum)) {
	end := r.Minute()
	slot := &m[end/60&3]
	if slot.any && slot.end != end {
		done(slot.end, slot.sum)
		slot.sum = sum{}
	}
	slot.end, slot.any = end, true
	slot.sum.addLine(&r.Figures)
}

func (m *minuteSums) flush(done func(end int64, total sum)) {
	for _, slot := range m {
		if slot.any {
			done(slot.end, slot.sum)
		}
	}
}

// busiest finds the first minute with the largest sum.
type busiest struct {
	open  minuteSums
	end   int64
	sum   sum
	found bool
}

func (b *busiest) add(r *logindex.Record) { b.open.add(r, b.consider) }
func (b *busiest) finish()                { b.open.flush(b.consider) }

func (b *busiest) consider(end int64, total sum) {
	if c := total.compare(b.sum); !b.found || c > 0 || c == 0 && end < b.end {
		b.end, b.sum, b.found = end, total, true
	}
}

// sumCell returns a line's SUM, if it has one.
func sumCell(f *logline.Figures) render.Cell {
	if f.Has&logline.HasSum == 0 {
		return render.Cell{}
	}
	var s sum
	s.addLine(f)
	return s.cell()
}

// rates is the mean of each source's rates, summed over the sources.
type rates map[*logindex.Source]*mean

func (m *rates) add(r *logindex.Record) {
	if r.Has&logline.HasTPS == 0 {
		return
	}
	if *m == nil {
		*m = make(rates)
	}
	if (*m)[r.Source] == nil {
		(*m)[r.Source] = new(mean)
	}
	(*m)[r.Source].total += r.TPS
	(*m)[r.Source].times.add(1)
}

// value adds in the order of sources, so that its last digit does not vary.
func (m rates) value(sources []*logindex.Source) float64 {
	var all mean
	for _, source := range sources {
		if m[source] != nil {
			all.total, all.times = all.total+m[source].value(), sum{lo: 1}
		}
	}
	return all.value()
}
