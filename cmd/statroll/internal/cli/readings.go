package cli

import (
	"math"
	"slices"
	"strconv"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/grouping"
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
	case r.Source.Engine && r.Series.Stat.Expires:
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

// levels follows the level of some keys of a gauge together.
type levels struct {
	rule     grouping.Rule
	byMember map[member]*memberReading
	// current has the members that still print.
	current []*memberReading
	// stamp is that of the latest line, which last does not have until it is settled.
	stamp int64
	last  reading
	max   logline.Figures
}

type memberReading struct {
	reading
	source  *logindex.Source
	current bool
}

const (
	// The lines of one reading are at most readingSeconds apart, and readings at most gaugeSeconds.
	readingSeconds, gaugeSeconds = 1, 5 * 60
)

// add takes records in order of time. It calls each, if not nil, with each level that is complete.
func (l *levels) add(r *logindex.Record, each func(*reading)) {
	if l.byMember == nil {
		l.rule, l.byMember = meaning.RuleOf(r.Series.Stat), make(map[member]*memberReading)
	}
	m := l.byMember[member{r.Source, r.Series}]
	if m == nil {
		m = &memberReading{source: r.Source}
		l.byMember[member{r.Source, r.Series}] = m
	}
	if r.Stamp > l.stamp+readingSeconds || m.current && m.printed == l.stamp && r.Stamp > l.stamp {
		l.settle(each)
	}
	if m.add(r); !m.current {
		m.current, l.current = true, append(l.current, m)
	}
	l.stamp = r.Stamp
	l.raise(&r.Figures)
}

func (l *levels) raise(f *logline.Figures) {
	if l.max.Has == 0 || f.Peak() > l.max.Peak() {
		l.max = *f
	}
}

// settle combines the members' levels at the latest stamp. A key that its source no longer
// prints has gone, and so have those of a source that closed or fell silent.
func (l *levels) settle(each func(*reading)) {
	if len(l.current) > 1 {
		latest := make(map[*logindex.Source]int64)
		for _, m := range l.current {
			latest[m.source] = max(latest[m.source], m.printed)
		}
		l.current = slices.DeleteFunc(l.current, func(m *memberReading) bool {
			behind := l.stamp - m.printed
			m.current = behind <= readingSeconds || m.printed >= latest[m.source]-readingSeconds && behind < gaugeSeconds && !m.source.ClosesAt(m.printed)
			return !m.current
		})
	}
	for i, m := range l.current {
		switch {
		case i == 0 || l.rule == grouping.Max && m.value() > l.last.value():
			l.last = m.reading
		case l.rule == grouping.Sum:
			l.last.figures, l.last.set = sumOfLevels(&l.last.figures, &m.figures), max(l.last.set, m.set)
		}
	}
	if len(l.current) == 0 {
		return
	}
	l.last.printed = l.stamp
	if l.raise(&l.last.figures); each != nil {
		each(&l.last)
	}
}

// sumOfLevels is exact as long as whole numbers fit 64 bits.
func sumOfLevels(a, b *logline.Figures) logline.Figures {
	f := logline.Figures{Kind: logline.Gauge, Has: logline.HasValue | a.Has&b.Has&logline.HasWhole, Sum: a.Sum + b.Sum, Value: a.Value + b.Value}
	if (f.Sum > a.Sum) != (b.Sum > 0) {
		f.Has = logline.HasValue
	}
	return f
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
