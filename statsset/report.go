package statsset

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/grouping"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
)

// OverflowKey is the key of a set's overflow row, in which every label is folded, and the
// text of a folded label. No real key or value prints like it.
const OverflowKey = keytext.Overflow

// Report is one window of many sets. Consumers share it and may keep it, so
// nothing that it refers to may be changed.
type Report struct {
	// Window is LastMinute, LastHour, LastDay or Period for a subscription, and
	// the window asked for in a read.
	Window statsitem.Window
	// Start and End bound the window, in the manager's zone. End is its stamp.
	Start, End time.Time
	// Elapsed is how long the engine ran within the window.
	Elapsed time.Duration
	// Length is the nominal length of a finished window, such as 23 hours for the
	// day on which clocks go forward. It is 0 for any other window.
	Length time.Duration
	// Partial says that Elapsed is more than a second off Length, after a start,
	// a Close, missed ticks or a step of the clock.
	Partial bool
	// Source is the manager's Source.
	Source map[string]string
	// Run tells this run of the manager from every other, and RunStart is when it was made.
	// They and the next three are set only in a subscription's reports.
	Run      string
	RunStart time.Time
	// Origin is the run that made the report: Run, unless the history file kept it.
	Origin string
	// Subscription is the name of the subscription.
	Subscription string
	// Last marks the minute or the period that Close ended.
	Last bool
	// Stats is sorted by name. A subscription's hour and day reports leave
	// gauges out.
	Stats []Stat
	// Err says why a read has left out a stat that it was asked for: there is none of that
	// name, it lacks a label of the query, or it keeps too few minutes.
	Err error
}

// Stat returns the named set's part of the report, or nil.
func (r *Report) Stat(name string) *Stat {
	i, found := slices.BinarySearchFunc(r.Stats, name, func(s Stat, name string) int { return strings.Compare(s.Name, name) })
	if !found {
		return nil
	}
	return &r.Stats[i]
}

// Stat is one set's part of a report.
type Stat struct {
	Name    string
	Kind    Kind
	Options Options
	// Total covers all keys, with the folded rows and the keys that were
	// evicted or deleted. For a gauge it is the spread of the levels across its
	// keys, with their number in Times.
	Total statsitem.Summary
	// Rows is sorted by key, the folded rows among them. A read has a row for
	// every key. In a subscription's report a counter or distribution key that
	// goes quiet has one row of zeros, and then none.
	Rows []Row
	// Retired has, in a subscription's minute or period, a gauge's keys that were retired or left
	// out by a poll during it, with their last level and their range: at most the 1,000 highest.
	Retired []Row
	// Keys yields every key of the set in order, with or without a row.
	Keys iter.Seq[string]
	// Starts has, if the query asked for it, a time for each row at which the key's
	// figures since start were zero. A key that is removed and returns gets a later one.
	Starts []time.Time
	// Minutes is how many finished minutes the figures cover, in a read of the last
	// minutes. It is less than was asked for while the set is young, and can be more
	// after missed ticks, whose one long window counts whole.
	Minutes int
	// History has, if the query asked for it, the slots or the minutes of Total, oldest
	// first. A gauge's point has the level of its keys as one group, and there is none where
	// they had no level. Nor is there one for a minute in which the engine did not run.
	History []Point
	// Histories has the same for each row, if the query also has Keys, By or Top.
	Histories [][]Point
}

// Point is one slot of a trailing window, or one minute. A gauge has the level at its end.
type Point struct {
	Start, End time.Time
	statsitem.Summary
}

// Row is one key's figures.
type Row struct {
	// Key is the printed form: the labels joined with @, and with white space,
	// control characters, brackets, backslashes, invalid UTF-8 and an @ inside
	// one of several labels written as \xNN. [Stat.Labels] undoes that.
	Key string
	statsitem.Summary
}

// Labels returns the label values of a printed key of this stat, as a write gives
// them. It returns false if any of them is folded: see [Stat.Pairs].
func (s *Stat) Labels(key string) ([]string, bool) { return core.Options(s.Options).Split(key) }

// Merge returns the figures of two of this stat's keys together, as a query's By does. It is
// [statsitem.Summary.Merge], except that a gauge of times, ages or ratios gives the larger level.
func (s *Stat) Merge(a, b statsitem.Summary) statsitem.Summary {
	rule := grouping.Sum
	if s.Kind == KindGauge {
		rule = grouping.Of(s.Name, s.Options.Unit)
	}
	return statsitem.Summary(summary.Group(rule, summary.Summary(a), summary.Summary(b)))
}

// AllRows yields Rows with a row of zeros for every idle key, in order.
func (s *Stat) AllRows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rows := s.Rows
		if s.Keys != nil {
			for key := range s.Keys {
				row := Row{Key: key}
				if len(rows) > 0 && rows[0].Key == key {
					row, rows = rows[0], rows[1:]
				}
				if !yield(row) {
					return
				}
			}
		}
		slices.Values(rows)(yield)
	}
}
