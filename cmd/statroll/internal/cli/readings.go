package cli

import (
	"math"
	"strconv"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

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
	// The kit's lag expires once nothing sets it, so one that still prints is current.
	case r.Source.Engine && catalog.Expires(r.Series.Stat.Name):
		g.set = r.Stamp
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
		return render.Fine(f.Value)
	}
	return render.Cell{}
}

// peakCell is levelCell for the highest level that a line knows of.
func peakCell(f *logline.Figures) render.Cell {
	peak := f.Peak()
	switch {
	case peak == f.Value:
		return levelCell(f)
	case f.Has&logline.HasWhole != 0 && peak == math.Trunc(peak):
		return render.Digits(strconv.FormatFloat(peak, 'f', 0, 64))
	}
	return render.Fine(peak)
}

// age returns how old the reading is at the end of the selected time.
func (s *session) age(g *reading) render.Cell {
	if !g.dated {
		return render.Cell{}
	}
	return render.Seconds(max(0, min(s.span.To, s.Span.To)-g.set))
}
