// Package totals adds lines up. Every answer and every episode gets its figures from it,
// whether the lines are those of a key, a group, a minute or a whole stat.
package totals

import (
	"math"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// Totals is what some lines of counters or timings come to. Its zero value has none.
type Totals struct {
	// Sum is that of the lines that have one. Times is the calls of all, by TimesOf.
	Sum, Times Sum
	// Implied is the sum of the lines that give only their calls and their average.
	Implied float64
	// Timed is what the calls in Times came to.
	Timed float64

	// WorstP99 is the highest of any line, and WorstTimes the calls of that line.
	Max, WorstP99 Highest
	WorstTimes    int64
	// P99Times is the calls of the lines with a P99, which weigh its logarithm in logP99.
	P99Times, logP99 float64
}

// Add adds a line.
func (t *Totals) Add(f *logline.Figures) {
	amount := f.Total()
	if f.Has&logline.HasSum != 0 {
		t.Sum.AddLine(f)
	} else {
		amount = f.Avg * float64(f.Times)
		t.Implied += amount
	}
	if times, ok := TimesOf(f); ok && f.Has&(logline.HasSum|logline.HasAvg) != 0 {
		t.Times.AddInt(times)
		t.Timed += amount
	}
	if f.Has&(logline.HasMax|logline.HasP99) == 0 || f.Times <= 0 {
		return
	}
	t.Max.Add(f.Max, f.Has&logline.HasMax != 0)
	if t.addP99(Highest{f.P99, f.Has&logline.HasP99 != 0}, f.Times); f.P99 > 0 {
		t.P99Times, t.logP99 = t.P99Times+float64(f.Times), t.logP99+float64(f.Times)*math.Log(f.P99)
	}
}

// TimesOf returns a line's calls. A SUM line has none, but its average may imply them.
func TimesOf(f *logline.Figures) (times int64, ok bool) {
	if f.Has&logline.HasTimes != 0 {
		return f.Times, true
	}
	if implied := math.Round(f.Total() / f.Avg); math.Abs(implied) < 1<<62 {
		return int64(implied), true
	}
	return 0, false
}

func (t *Totals) addP99(p99 Highest, times int64) {
	if p99.Seen && (!t.WorstP99.Seen || p99.Max > t.WorstP99.Max || p99 == t.WorstP99 && times > t.WorstTimes) {
		t.WorstP99, t.WorstTimes = p99, times
	}
}

// Merge adds the lines of other totals.
func (t *Totals) Merge(more *Totals) {
	t.Sum.Add(more.Sum)
	t.Times.Add(more.Times)
	t.Implied, t.Timed = t.Implied+more.Implied, t.Timed+more.Timed
	t.Max.Add(more.Max.Max, more.Max.Seen)
	t.addP99(more.WorstP99, more.WorstTimes)
	t.P99Times, t.logP99 = t.P99Times+more.P99Times, t.logP99+more.logP99
}

// IsZero reports whether the lines recorded nothing.
func (t *Totals) IsZero() bool { return t.Sum.IsZero() && t.Times.IsZero() }

// Total returns the sum of all the lines, the implied part included.
func (t *Totals) Total() float64 { return t.Sum.Float() + t.Implied }

// Count returns a timing's calls, or a count's sum.
func (t *Totals) Count(timing bool) Sum {
	if timing {
		return t.Times
	}
	return t.Sum
}

// Mean weighs each line by its calls. It is NaN if there were none.
func (t *Totals) Mean() float64 {
	if times := t.Times.Float(); times > 0 {
		return t.Timed / times
	}
	return math.NaN()
}

// TypicalP99 is the geometric mean of the lines' P99s, by their calls. It is no
// quantile of all the calls, but it moves with one, and every log has it.
func (t *Totals) TypicalP99() float64 { return math.Exp(t.logP99 / t.P99Times) }

// ByBucket reports whether the lines are those of an imported histogram, which has no maximum.
func (t *Totals) ByBucket() bool { return t.WorstP99.Seen && !t.Max.Seen }

// Highest is the largest of some figures, if any was Seen.
type Highest struct {
	Max  float64
	Seen bool
}

// Add takes a figure, if it is present.
func (h *Highest) Add(v float64, present bool) {
	if present && (!h.Seen || v > h.Max) {
		h.Max, h.Seen = v, true
	}
}

// Value is NaN if there is no figure.
func (h Highest) Value() float64 {
	if !h.Seen {
		return math.NaN()
	}
	return h.Max
}
