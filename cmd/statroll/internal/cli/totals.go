package cli

import (
	"math"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// totals is what some lines of counters or timings come to.
type totals struct {
	sum sum
	// implied is the sum of the lines that give only a count and an average.
	implied float64
	mean    mean
	max     highest
	worst   worstP99
	// quantiles takes kilobytes, so it gets the lines only where it is shown.
	quantiles quantiles
}

func (t *totals) add(f *logline.Figures) {
	if f.Has&logline.HasSum != 0 {
		t.sum.addLine(f)
	} else {
		t.implied += f.Avg * float64(f.Times)
	}
	t.mean.add(f)
	if f.Times > 0 {
		t.max.add(f.Max, f.Has&logline.HasMax != 0)
		t.worst.add(f)
	}
}

// byBucket reports whether the lines are those of an imported histogram, which has no maximum.
func (t *totals) byBucket() bool { return t.worst.seen && !t.max.seen }

const bucketRemark = "An imported histogram's quantiles are only as fine as its source's buckets."

// calls returns a timing's calls, or a count's sum.
func (t *totals) calls(timing bool) sum {
	if timing {
		return t.mean.times
	}
	return t.sum
}

func (t *totals) sumCell() render.Cell {
	if t.implied != 0 {
		return render.Fine(t.sum.float() + t.implied)
	}
	return t.sum.cell()
}

// p99 returns the best that is known: the true one, an estimate, or the worst of one line.
func (t *totals) p99() float64 {
	if estimate := t.quantiles.estimate(99); !math.IsNaN(estimate) {
		return estimate
	}
	return t.worst.value()
}

// mean is an average of lines, each weighted by its count.
type mean struct {
	total float64
	times sum
}

func (m *mean) add(f *logline.Figures) {
	switch {
	case f.Has&logline.HasTimes != 0 && f.Has&logline.HasSum != 0:
		m.total += f.Total()
		m.times.add(f.Times)
	case f.Has&logline.HasTimes != 0 && f.Has&logline.HasAvg != 0:
		m.total += f.Avg * float64(f.Times)
		m.times.add(f.Times)
	case f.Avg != 0:
		// A SUM line has no count, but its average implies one.
		if times := f.Calls(); math.Abs(times) < 1<<62 {
			m.total += f.Total()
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
