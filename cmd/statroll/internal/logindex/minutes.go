package logindex

import (
	"math"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Minutes sums the records of counters and timings up by clock minute, and says
// of each key that has no line in one whether it was idle or is unknown.
type Minutes struct {
	// End is the end of the minute in hand.
	End int64
	// Sources has an entry for each of Log.AllSources.
	Sources []*SourceMinute

	strict  bool
	visit   func(*Minutes)
	covered Ranges
	tracks  int
	idle    totals.Totals
}

// SourceMinute is one source in the minute in hand.
type SourceMinute struct {
	*Source
	// Seconds says how much of the minute each family's lines cover.
	Seconds [families]int64
	// Recent holds the tracks that have had a line within idleMinutes.
	Recent []*Track

	fine     [families]Ranges
	bySeries ByID[*Track]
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

// idleMinutes is how long a track with no lines stays in SourceMinute.Recent.
const idleMinutes = 120

// Track is one series on one source.
type Track struct {
	Series *Series
	From   *SourceMinute
	// ID numbers the tracks from 0.
	ID int
	// Keep holds the track in SourceMinute.Recent although it has no lines.
	Keep bool

	family Family
	recent bool
	// last is its latest minute with a line, and active the latest that was not zero.
	last, active int64
	// open has the minutes that may get more lines, and the one in hand.
	open [openMinutes]trackMinute
}

// Records come in order only to within two minutes, so that many stay open
// besides the newest.
const openMinutes = 4

// trackMinute is a track's lines of the minute that has an end, and the seconds that they cover.
type trackMinute struct {
	end, seconds int64
	totals.Totals
}

// slot returns the place of the minute that has an end among the open ones.
func slot(end int64) int64 { return end / 60 & (openMinutes - 1) }

// NewMinutes returns Minutes that call visit for each minute that any source
// covers, in order. With strict, a key that ends with no line of zeros is unknown
// even if nothing else shows that its source loses lines.
func (l *Log) NewMinutes(strict bool, visit func(*Minutes)) *Minutes {
	m := &Minutes{strict: strict, visit: visit, End: math.MinInt64}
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
		for _, family := range Logs {
			if from.fine[family] = s.Fine(family); family == Keyed {
				from.fine[family] = from.fine[family].without(Union(coarse))
			}
			m.covered = append(m.covered, from.fine[family]...)
		}
		m.Sources, from.short = append(m.Sources, from), Union(from.short)
	}
	m.covered = Union(m.covered)
	return m
}

// Track returns the track of a series on a source, whether or not it has lines.
func (m *Minutes) Track(source *Source, series *Series) *Track {
	from := m.Sources[source.ID]
	t := from.bySeries.At(series.ID)
	if *t == nil {
		*t = &Track{Series: series, From: from, ID: m.tracks, family: familyOf(series.Stat.Name, logline.Counter), last: math.MinInt64, active: math.MinInt64}
		m.tracks++
	}
	return *t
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
		t.From.cut[slot(end)] = end
	}
	open := &t.open[slot(end)]
	if open.end != end {
		*open = trackMinute{end: end}
	}
	open.seconds += r.Covers.Seconds()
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
	if s.Seconds[Keyed] < 60 || s.cut[slot(end)] == end {
		s.restarted = end
	} else if afterGap {
		s.restarted = end - 60
	}
	kept := s.Recent[:0]
	for _, t := range s.Recent {
		if open := &t.open[slot(end)]; open.end == end {
			if t.last = end; !open.IsZero() {
				if t.active = end; t.Series.folded {
					s.folded[t.Series.Stat] = end
				}
			}
		}
		if t.recent = t.Keep || t.last > end-idleMinutes*60 || t.hasOpen(end); t.recent {
			kept = append(kept, t)
		}
	}
	s.Recent = kept
}

func (t *Track) hasOpen(after int64) bool {
	return slices.ContainsFunc(t.open[:], func(open trackMinute) bool { return open.seconds > 0 && open.end > after })
}

// Printed reports whether the track has had a line by the minute in hand.
func (t *Track) Printed() bool { return t.last != math.MinInt64 }

// Read returns a track's totals in the minute in hand, and the seconds that they cover. They
// are zero for an idle key, and not known where its line may be lost, or be part of (other).
func (m *Minutes) Read(t *Track) (lines *totals.Totals, seconds int64, known bool) {
	from := t.From
	if seconds = from.Seconds[t.family]; t.last == m.End {
		open := &t.open[slot(m.End)]
		return &open.Totals, max(open.seconds, seconds), true
	}

	wentIdle := t.Printed() && t.active != t.last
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
	case wentIdle, t.last <= max(from.restarted, folded):
		known = true
	default:
		known = !m.strict && !from.losing
	}
	return &m.idle, seconds, known
}
