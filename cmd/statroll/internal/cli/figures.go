package cli

import (
	"math"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

// distribution is the totals of some lines, with their quantiles where those are shown.
type distribution struct {
	totals.Totals
	quantiles totals.Quantiles
}

// add estimates the histogram of a line that has none, if asked to.
func (s *distribution) add(f *logline.Figures, estimate bool) {
	if s.Add(f); estimate {
		s.quantiles.AddOrEstimate(f)
	} else {
		s.quantiles.Add(f)
	}
}

// p99 returns the best that is known: the true one, an estimate, or the worst of one line.
func (s *distribution) p99() float64 {
	if estimate := s.quantiles.Estimate(99); !math.IsNaN(estimate) {
		return estimate
	}
	return s.WorstP99.Value()
}

func exact(s totals.Sum) render.Cell { return render.Digits(s.String()) }

// scaled returns a cell of a rate or an average of s, which is finer if s has a fraction.
func scaled(s totals.Sum, v float64) render.Cell {
	if s.IsWhole() {
		return render.Float(v)
	}
	return render.Fine(v)
}

func totalCell(t *totals.Totals) render.Cell {
	if t.Implied != 0 {
		return render.Fine(t.Total())
	}
	return exact(t.Sum)
}

// sumCell returns a line's SUM, if it has one.
func sumCell(f *logline.Figures) render.Cell {
	if f.Has&logline.HasSum == 0 {
		return render.Cell{}
	}
	var s totals.Sum
	s.AddLine(f)
	return exact(s)
}

func worstTimesCell(t *totals.Totals) render.Cell {
	if !t.WorstP99.Seen {
		return render.Cell{}
	}
	return render.Int(t.WorstTimes)
}

const bucketRemark = "An imported histogram's quantiles are only as fine as its source's buckets."

const estimateRemark = "~ marks an estimate from each line's mean and quantiles, which is rough where lines have few calls. JSON Lines with histograms give the true figure."

// p99Cell returns the P99, and marks it in a table if it is an estimate.
func (s *distribution) p99Cell(unit string) render.Cell {
	p99 := s.quantiles.Estimate(99)
	if !s.quantiles.Incomplete() {
		return render.Fine(p99).In(unit)
	}
	return render.Float(p99).As("~" + strings.TrimSuffix(render.Fine(render.Rounded(p99, 2)).In(unit).String(), ".00"))
}

func worstRemark(line string) string {
	return "WORST P99 is that of " + line + ", with the calls in it. The P99 of all calls needs JSON Lines with histograms."
}

// rates is the mean of each source's rates, summed over the sources.
type rates struct {
	bySource logindex.ByID[struct{ sum, lines float64 }]
}

func (m *rates) add(r *logindex.Record) {
	if r.Has&logline.HasTPS != 0 {
		own := m.bySource.At(r.Source.ID)
		own.sum, own.lines = own.sum+r.TPS, own.lines+1
	}
}

func (m *rates) value() (all float64) {
	if len(m.bySource) == 0 {
		return math.NaN()
	}
	for _, own := range m.bySource {
		all += own.sum / max(1, own.lines)
	}
	return all
}

func shareText(share float64) string { return render.Fine(100*share).String() + "%" }
