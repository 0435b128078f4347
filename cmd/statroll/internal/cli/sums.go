package cli

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// sum is exact in 128 bits, since each line may use all of 64.
type sum struct {
	hi int64
	lo uint64
}

func (s *sum) add(n int64) { s.addSum(sum{n >> 63, uint64(n)}) }

func (s *sum) addSum(t sum) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, t.lo, 0)
	s.hi += t.hi + int64(carry)
}

func (s sum) minus(t sum) sum {
	lo, borrow := bits.Sub64(s.lo, t.lo, 0)
	return sum{s.hi - t.hi - int64(borrow), lo}
}

func (s sum) compare(t sum) int { return cmp.Or(cmp.Compare(s.hi, t.hi), cmp.Compare(s.lo, t.lo)) }

func (s sum) fitsInt64() bool { return s.hi == int64(s.lo)>>63 }

func (s sum) float() float64 {
	if s.fitsInt64() {
		return float64(int64(s.lo))
	}
	return float64(s.hi)*(1<<64) + float64(s.lo)
}

func (s sum) cell() render.Cell {
	if s.fitsInt64() {
		return render.Int(int64(s.lo))
	}
	n := new(big.Int).Lsh(big.NewInt(s.hi), 64)
	return render.Digits(n.Add(n, new(big.Int).SetUint64(s.lo)).String())
}

// perSecond is NaN, which prints as missing, where no time is covered.
func (s sum) perSecond(seconds int64) float64 {
	if seconds <= 0 {
		return math.NaN()
	}
	return s.float() / float64(seconds)
}

// mean is an average of lines, each weighted by its count.
type mean struct {
	total float64
	times sum
}

func (m *mean) add(f *logline.Figures) {
	switch {
	case f.Has&logline.HasTimes != 0 && f.Has&logline.HasSum != 0:
		m.total += float64(f.Sum)
		m.times.add(f.Times)
	case f.Has&logline.HasTimes != 0 && f.Has&logline.HasAvg != 0:
		m.total += f.Avg * float64(f.Times)
		m.times.add(f.Times)
	case f.Avg != 0:
		// A SUM line has no count, but its average implies one.
		if times := math.Round(float64(f.Sum) / f.Avg); math.Abs(times) < 1<<62 {
			m.total += float64(f.Sum)
			m.times.add(int64(times))
		}
	}
}

func (m *mean) value() float64 {
	if m.times.compare(sum{}) <= 0 {
		return math.NaN()
	}
	return m.total / m.times.float()
}

// highest is the largest of some figures, which is all that quantiles allow.
type highest struct {
	max  float64
	seen bool
}

func (h *highest) add(v float64, present bool) {
	if present && (!h.seen || v > h.max) {
		h.max, h.seen = v, true
	}
}

func (h highest) value() float64 {
	if !h.seen {
		return math.NaN()
	}
	return h.max
}

// longestMinute is the most seconds that a record may cover and be one minute.
// A longer one spans a pause, and would pass for a spike.
const longestMinute = 90

func isOneMinute(r *logindex.Record) bool { return r.Dated && r.Covers.Seconds() <= longestMinute }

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
	slot.sum.add(r.Sum)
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

// reading is the latest value of a gauge.
type reading struct {
	figures logline.Figures
	seen    bool
	dated   bool
	// printed is the stamp of the last line. set is when the value was set or,
	// where lines do not say, first printed.
	printed, set int64
}

func (g *reading) add(r *logindex.Record) {
	switch {
	case r.Has&logline.HasAge != 0:
		g.set = r.Stamp - int64(min(max(r.Age, 0), 1e10))
	case !g.dated || r.Sum != g.figures.Sum || r.Value != g.figures.Value:
		g.set = r.Stamp
	}
	g.figures, g.seen, g.dated, g.printed = r.Figures, true, r.Dated, r.Stamp
}

func (g *reading) value() float64 {
	if !g.seen {
		return math.NaN()
	}
	return g.figures.Value
}

func levelCell(f *logline.Figures) render.Cell {
	switch {
	case f.Has&logline.HasWhole != 0:
		return render.Int(f.Sum)
	case f.Has&logline.HasValue != 0:
		return render.Float(f.Value)
	}
	return render.Cell{}
}

// age returns how old the reading is at the end of the selected time.
func (s *session) age(g *reading) render.Cell {
	if !g.dated {
		return render.Cell{}
	}
	return render.Seconds(max(0, min(s.span.To, s.Span.To)-g.set))
}
