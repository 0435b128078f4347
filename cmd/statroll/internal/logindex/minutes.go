package logindex

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Minutes sums the records of counters and timings up by clock minute, and says
// of each key that has no line in one whether it was idle or is unknown.
type Minutes struct {
	// End is the end of the minute in hand.
	End int64
	// Sources has an entry for each of Log.AllSources.
	Sources []*SourceMinute

	wary    bool
	visit   func(*Minutes)
	covered Ranges
	tracks  int
}

// SourceMinute is one source in the minute in hand.
type SourceMinute struct {
	*Source
	// Seconds says how much of the minute each family's lines cover.
	Seconds [families]int64
	// Recent holds the tracks that have had a line within IdleMinutes.
	Recent []*Track

	fine     [families]Ranges
	bySeries []*Track
	// losing follows Source.lossy.
	losing bool
	// restarted is the last minute that was cut short, or not covered.
	restarted int64
	// cut holds the open minutes that have a line with SPAN.
	cut [openMinutes]int64
	// folded holds the last minute in which a folded row of each stat took writes.
	folded map[*Stat]int64
	// short is the time whose reports lack rows.
	short Ranges
}

// IdleMinutes is how long a track with no lines stays in SourceMinute.Recent.
const IdleMinutes = 120

// Track is one series on one source.
type Track struct {
	Series *Series
	From   *SourceMinute
	// ID numbers the tracks from 0.
	ID int
	// Keep holds the track in SourceMinute.Recent although it has no lines.
	Keep bool

	// last is its latest minute with a line, and open those that may get more.
	last   Totals
	open   [openMinutes]Totals
	family Family
	recent bool
	// active is its latest minute that was not zero.
	active int64
}

// Records come in order only to within two minutes, so that many stay open
// besides the newest.
const openMinutes = 4

// Totals is what a track's lines of one minute come to. A timing's Sum is the
// time that its calls took.
type Totals struct {
	Sum, Times float64
	// LogP99 is the sum of the logarithms of the lines' P99, each weighted by its calls,
	// and P99Calls the sum of those calls.
	LogP99, P99Calls float64
	// Seconds is the time that they cover.
	Seconds int64
	end     int64
}

// Add adds a line's figures, but not its time.
func (t *Totals) Add(f *logline.Figures) {
	t.Times += f.Calls()
	if f.Has&logline.HasSum != 0 {
		t.Sum += f.Total()
	} else {
		t.Sum += f.Avg * float64(f.Times)
	}
	if f.P99 > 0 && f.Times > 0 {
		t.LogP99, t.P99Calls = t.LogP99+float64(f.Times)*math.Log(f.P99), t.P99Calls+float64(f.Times)
	}
}

// Merge adds the figures of other lines, but not their time.
func (t *Totals) Merge(more *Totals) {
	t.Sum, t.Times, t.LogP99, t.P99Calls = t.Sum+more.Sum, t.Times+more.Times, t.LogP99+more.LogP99, t.P99Calls+more.P99Calls
}

// NewMinutes returns Minutes that call visit for each minute that any source
// covers, in order. With wary, a key that ends with no line of zeros is unknown
// even if nothing else shows that its source loses lines.
func (l *Log) NewMinutes(wary bool, visit func(*Minutes)) *Minutes {
	m := &Minutes{wary: wary, visit: visit, End: math.MinInt64}
	for _, s := range l.AllSources {
		from := &SourceMinute{Source: s, folded: make(map[*Stat]int64), restarted: math.MinInt64, losing: s.lossy}
		// No line says what happened in each minute of a longer window.
		coarse := slices.Clone(s.paused)
		for _, in := range s.standIns {
			coarse = append(coarse, in.Range)
		}
		for _, r := range s.short {
			if r.shape.window <= logline.Period && l.takes(r, nil) {
				from.short = append(from.short, r.covers())
			}
		}
		from.fine[Keyed], from.fine[Store], from.short = s.Fine(Keyed).without(Union(coarse)), s.Fine(Store), Union(from.short)
		m.Sources, m.covered = append(m.Sources, from), slices.Concat(m.covered, from.fine[Keyed], from.fine[Store])
	}
	m.covered = Union(m.covered)
	return m
}

// Track returns the track of a series on a source, whether or not it has lines.
func (m *Minutes) Track(source *Source, series *Series) *Track {
	from := m.Sources[source.index]
	if series.ID >= len(from.bySeries) {
		from.bySeries = append(from.bySeries, make([]*Track, series.ID+1-len(from.bySeries))...)
	}
	t := from.bySeries[series.ID]
	if t == nil {
		t = &Track{Series: series, From: from, ID: m.tracks, family: FamilyOf(series.Stat.Name, logline.Counter), active: math.MinInt64}
		t.last.end = math.MinInt64
		from.bySeries[series.ID], m.tracks = t, m.tracks+1
	}
	return t
}

// Add takes the records of one pass, in their order.
func (m *Minutes) Add(r *Record) {
	if r.Kind > logline.Timing || !r.IsOneMinute() {
		return
	}
	end := r.Minute()
	if done := end - (openMinutes-1)*60; done > m.End {
		m.advance(done)
	}
	t := m.Track(r.Source, r.Series)
	if t.From.losing = r.lossy; r.Has&logline.HasSpan != 0 {
		t.From.cut[end/60&(openMinutes-1)] = end
	}
	open := &t.open[end/60&(openMinutes-1)]
	if open.end != end {
		*open = Totals{end: end}
	}
	open.Seconds += r.Covers.Seconds()
	open.Add(&r.Figures)
	if !t.recent {
		t.recent, t.From.Recent = true, append(t.From.Recent, t)
	}
}

// Finish visits the minutes that are left.
func (m *Minutes) Finish() { m.advance(minuteOf(m.covered.Bounds())) }

// advance visits the covered minutes up to one that ends at last.
func (m *Minutes) advance(last int64) {
	for _, covered := range m.covered.near(when.Range{From: m.End, To: last}) {
		for end := max(m.End, floor(covered.From, 60)) + 60; end <= min(last, minuteOf(covered)); end += 60 {
			for _, from := range m.Sources {
				from.close(end, m.End != end-60)
			}
			m.End = end
			m.visit(m)
		}
	}
	if last > m.End {
		for _, from := range m.Sources {
			from.restarted = last
		}
		m.End = last
	}
}

func (s *SourceMinute) close(end int64, afterGap bool) {
	for family, fine := range s.fine {
		s.Seconds[family] = fine.Seconds(when.Range{From: end - 60, To: end})
	}
	if s.Seconds[Keyed] < 60 || s.cut[end/60&(openMinutes-1)] == end {
		s.restarted = end
	} else if afterGap {
		s.restarted = end - 60
	}
	kept := s.Recent[:0]
	for _, t := range s.Recent {
		if open := &t.open[end/60&(openMinutes-1)]; open.end == end {
			if t.last = *open; open.Sum != 0 || open.Times != 0 {
				if t.active = end; t.Series.folded {
					s.folded[t.Series.Stat] = end
				}
			}
		}
		if t.recent = t.Keep || t.last.end > end-IdleMinutes*60 || t.hasOpen(end); t.recent {
			kept = append(kept, t)
		}
	}
	s.Recent = kept
}

func (t *Track) hasOpen(after int64) bool {
	return slices.ContainsFunc(t.open[:], func(open Totals) bool { return open.Seconds > 0 && open.end > after })
}

// Printed reports whether the track has had a line by the minute in hand.
func (t *Track) Printed() bool { return t.last.end != math.MinInt64 }

// Read returns a track's totals in the minute in hand. They are zero for an idle
// key, and not known where its line may be lost, or be part of (other).
func (m *Minutes) Read(t *Track) (totals Totals, known bool) {
	from := t.From
	seconds := from.Seconds[t.family]
	if t.last.end == m.End {
		totals = t.last
		totals.Seconds = max(totals.Seconds, seconds)
		return totals, true
	}

	wentIdle := t.Printed() && t.active != t.last.end
	folded, ok := from.folded[t.Series.Stat]
	if !ok {
		folded = math.MinInt64
	}
	switch {
	case seconds == 0, from.losing && !from.Engine, from.short.Overlaps(when.Range{From: m.End - 60, To: m.End}):
	case folded == m.End:
		// A full set keeps the keys that it has, but a log that prints only the
		// top keys may fold any.
		known = wentIdle && from.capped
	case wentIdle, t.last.end <= max(from.restarted, folded):
		known = true
	default:
		known = !m.wary && !from.losing
	}
	return Totals{Seconds: seconds}, known
}
