// Package logindex turns log files into records that can simply be added up: in
// order of time, with repeats dropped, and from one length of window for any
// stretch of time.
//
// Load reads the input once. It splits each file into stretches, in which stamps do
// not go back, and keeps the selected rows in a spool that spills to disk.
// Log.Each merges the stretches, so memory holds only the rows of one stamp.
package logindex

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Query says what to keep of the input, and how to take it.
type Query struct {
	Filter Filter
	// MaxKeys bounds the selected keys, over all stats.
	MaxKeys int
	// Window, if set, is the only one used.
	Window *logline.Window
	// LogZone is the zone of stamps that name none, and Zone that of the answer.
	// With neither, stamps are taken as written.
	LogZone, Zone *time.Location
	// OneSource takes all folders for copies of one broker's logs.
	OneSource bool
	// Sources selects sources by name.
	Sources Patterns
	// KeepRepeats counts every line.
	KeepRepeats bool

	Stdin io.Reader
	// Warn and Note get what is wrong with the input, and what was assumed.
	Warn, Note func(message string)
	// Progress gets the number of bytes read so far, as they are on disk.
	Progress func(read int64)
}

// TooManyKeysError is returned when the input has more than Query.MaxKeys.
type TooManyKeysError struct{ Limit int }

func (e TooManyKeysError) Error() string {
	return fmt.Sprintf("the input has more than %d keys", e.Limit)
}

// Log is the input, read.
type Log struct {
	// Sources are the selected writers of the lines, and AllSources all of them,
	// sorted by name.
	Sources, AllSources []*Source
	// Span reaches over all dated lines. It is empty if there are none.
	Span when.Range
	// Zone is the one in which to show times. Its offsets mean something only
	// if ZoneKnown.
	Zone      *time.Location
	ZoneKnown bool

	// zoneNamed says that Zone is the one that the stamps name.
	zoneNamed bool

	query     Query
	reports   []*report
	stats     map[string]*Stat
	series    []*Series
	stretches []*stretch
	spool     spool
	// conflicts holds the stretches of one source that differ about some minute, and
	// agreements those that have an equal row.
	conflicts, agreements map[[2]*stretch]bool
}

// Close removes the spool.
func (l *Log) Close() { l.spool.close() }

// Stat returns the stat of that printed name, or nil if no line has it.
func (l *Log) Stat(name string) *Stat { return l.stats[name] }

// Stats returns every stat in the input, selected or not, sorted by name.
func (l *Log) Stats() []*Stat {
	return slices.SortedFunc(maps.Values(l.stats), func(a, b *Stat) int { return strings.Compare(a.Name, b.Name) })
}

// Time returns an instant in the zone of the answer.
func (l *Log) Time(instant int64) time.Time { return time.Unix(instant, 0).In(l.Zone) }

// ZoneName names the zone in which times are shown, or is empty if that is unknown.
func (l *Log) ZoneName() string {
	if !l.ZoneKnown && !l.zoneNamed {
		return ""
	}
	return l.Zone.String()
}

// Source is one broker or client: a folder, or a writer in it that is known by
// a wrapper, by its JSON Lines or by the names of its files.
type Source struct {
	Name string
	// Selected says whether the query asks for the source.
	Selected bool
	// Engine is true if a header or the heartbeat shows that this engine wrote the lines.
	Engine bool

	index int
	// declared says that the log names its stretches.
	declared bool
	// starts and endings are where its stretches began and ended.
	starts  []int64
	endings []ending
	// ownName is false if Name is only that of the one folder that there is.
	ownName bool
	writers []*writer
	// capped is true if the engine says that writes found no room for their key.
	capped bool
	// lossy is set by the pass that finds it to lose lines.
	lossy     bool
	stretches []*stretch
	zone      *time.Location
	// coverage holds the time that each family's lines cover, by level.
	coverage [families]map[level]Ranges
	// inferred is like coverage, for the whole windows that have no header.
	inferred [families]map[level]Ranges
	// short are the reports that lack rows.
	short []*report
	// standIns has the hours before the days.
	standIns []standIn
	// paused are the minutes that are far too long, as after a pause.
	paused []when.Range
	// ran is the time that each family's minutes and periods cover.
	ran [families]Ranges
	// divided has the periods that finer ones stand in for.
	divided map[periodID]bool
	// undated holds the finest level of each stat's lines that have no stamp.
	undated map[*Stat]level
}

// Stat is what the input holds under one name.
type Stat struct {
	Name string
	catalog.Stat
	// Lines counts the lines by window, repeats included.
	Lines [logline.Day + 1]int64
	// Selected says whether the query asks for the stat.
	Selected bool

	kinds  [logline.Rate + 1]bool
	series map[string]*Series
	// sumLine says that a counter of time is a sum, and no timing.
	sumLine bool
	// redeclared says that a warning has told of declarations that differ.
	redeclared bool
	// stormBucket is the seconds that each of Storm's counts covers, unless that is a minute.
	stormBucket int64
}

// Read takes what a single line says of the stat.
func (s *Stat) Read(line *logline.Line) {
	if line.Declaration != nil {
		s.declare(line.Unit, line.Labels, line.Declaration)
	} else {
		s.learn(line.Unit, line.Labels)
	}
}

// declare takes what a declaration says. It returns false if that cannot be reconciled
// with an earlier one.
func (s *Stat) declare(unit string, labels []string, d *logline.Declaration) (agrees bool) {
	known := slices.IndexFunc(s.Layouts, func(l []string) bool { return len(l) == len(labels) })
	fits := known >= 0 && slices.Equal(s.Layouts[known], labels)
	agrees = !s.Declared || s.Unit == unit && (known < 0 || fits)
	// A host may use one of RocketMQ's names for a stat of its own.
	if !s.Declared && !fits {
		s.Stat = catalog.Stat{}
	}
	s.sumLine = d.SumLine && !(catalog.IsBrokers(s.Name) && fits)
	s.Declared, s.Unit, s.Means = true, unit, cmp.Or(d.Help, s.Means)
	s.Distribution, s.Open, s.NoTotal = d.Kind == logline.Timing, d.OpenLabels, d.NoTotal
	s.learn("", labels)
	return agrees
}

// learn takes the unit and the labels from a row, where it has them.
func (s *Stat) learn(unit string, labels []string) {
	if unit != "" && !s.Declared {
		s.Unit = unit
	}
	if len(labels) > 0 && (len(s.Layouts) == 0 || !slices.Equal(s.Layouts[0], labels)) {
		others := slices.DeleteFunc(slices.Clone(s.Layouts), func(l []string) bool { return len(l) == len(labels) })
		s.Layouts = append([][]string{labels}, others...)
	}
}

// Kind says how to sum the stat up. A counter of time is a timing, whichever
// way it was printed, unless it is declared to be a sum.
func (s *Stat) Kind() logline.Kind {
	switch {
	case s.kinds[logline.Timing], s.kinds[logline.Counter] && s.IsTime() && !s.sumLine:
		return logline.Timing
	case s.kinds[logline.Counter]:
		return logline.Counter
	case s.kinds[logline.Gauge]:
		return logline.Gauge
	}
	return logline.Rate
}

// Keys returns the keys of a selected stat, sorted, those that the filter
// turned down included.
func (s *Stat) Keys() []string { return slices.Sorted(maps.Keys(s.series)) }

// Series returns the series of a key, or nil if no line has it.
func (s *Stat) Series(key string) *Series { return s.series[key] }

// Family returns the stats with which this one goes missing.
func (s *Stat) Family() Family { return FamilyOf(s.Name, s.Kind()) }

// LabelNames returns the names that the parts of the stat's keys have, sorted.
func (s *Stat) LabelNames() []string {
	names := make(map[string]bool)
	for _, name := range slices.Concat(s.Layouts...) {
		names[name] = true
	}
	if len(names) == 0 {
		for key := range s.series {
			for _, label := range s.Labels(key) {
				names[label.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Series is one key of one stat.
type Series struct {
	Stat *Stat
	// Key is as printed in the log.
	Key string
	// ID numbers the series from 0.
	ID int

	use use
	// overflow marks the (other) row, and folded any row with such a label.
	overflow, folded bool
	// next is the series that followed this one last time. Keys come in the same
	// order every minute, so it saves most lookups.
	next *Series
}

// IsOverflow reports whether the series is the (other) row.
func (s *Series) IsOverflow() bool { return s.overflow }

// IsFolded reports whether any of the key's labels is (other).
func (s *Series) IsFolded() bool { return s.folded }

// use says what becomes of a series' rows.
type use uint8

const (
	selected use = iota
	// Two logs are told from a copy by the rows in which they differ, and a filter
	// could hide those. So some unselected series are kept as references.
	reference
	// check marks the series of Filter.Checks.
	check
	ignored
)

// Record is a row that counts.
type Record struct {
	Series *Series
	Source *Source
	logline.Figures
	// Dated is false for a line with no stamp, whose times are all 0.
	Dated bool
	// Selected is false for a record outside the selected time or sources.
	Selected bool
	// lossy is what was known of the source by this record.
	lossy bool
	// Stamp is the instant on the line.
	Stamp int64
	// Covers is the window, with RocketMQ's late stamps put back on the minute.
	Covers when.Range
}

// Minute returns the end of the clock minute in which the record ends. Minutes
// come in order only to within two minutes, since stamps are off the minute.
func (r *Record) Minute() int64 { return minuteOf(r.Covers) }

func minuteOf(covers when.Range) int64 { return floor(covers.To+59, 60) }

// LongestMinute is the most seconds that a record may cover and be one minute.
// A longer one spans a pause, and would pass for a spike.
const LongestMinute = 90

// IsOneMinute reports whether the record lies within one known minute.
func (r *Record) IsOneMinute() bool { return r.Dated && r.Covers.Seconds() <= LongestMinute }

// within counts a minute where it ends, and a longer window only if all of it is
// inside.
func within(window logline.Window, covers, span when.Range) bool {
	if window == logline.Minute {
		return span.From < covers.To && covers.To <= span.To
	}
	return span.Holds(covers)
}

func floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }
