// Package logindex turns log files into records that can simply be added up: in
// order of time, with repeats dropped, and from one length of window for any
// stretch of time.
//
// Load reads the input once. It splits each file into stretches, in which stamps do
// not go back, and keeps the selected rows in a spool that spills to disk.
// Log.Each merges the stretches, so memory holds only the rows of one stamp.
//
// The engine's headers and declarations say which run wrote a row, its window and zone,
// and what its stat is: see reports.go and runs.go. Lines that have none get those facts
// from an adapter: rocketmq.go, storm.go, or earlier.go with earlier_periods.go. What the adapters
// share is in conflicts.go, split.go, jumps.go and loss.go.
package logindex

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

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
	// OneSource takes all folders for copies of one server's logs.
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

	query       Query
	reports     []*report
	stats, idle map[string]*Stat
	series      []*Series
	stretches   []*stretch
	spool       spool
	err         error
	// conflicts holds the stretches of one source that differ about some minute, and
	// agreements those that have an equal row.
	conflicts, agreements map[[2]*stretch]bool
}

// Err returns the error that cut any pass over the records short. Check it before showing a result.
func (l *Log) Err() error { return l.err }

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

// Source is one server: a folder, or a writer in it that is known by
// a wrapper, by its JSON Lines or by the names of its files.
type Source struct {
	Name string
	// ID is its index in Log.AllSources.
	ID int
	// Selected says whether the query asks for the source.
	Selected bool
	// Engine is true if a header or the heartbeat shows that this engine wrote the lines.
	Engine bool

	// declared says that the log names its runs.
	declared bool
	// starts and endings are where its runs began and ended.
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
		return span.Has(covers.To)
	}
	return span.Holds(covers)
}

func floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }
