package logindex

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// Stat is what the input holds under one name.
type Stat struct {
	Name string
	catalog.Stat
	// Lines counts the lines by window, repeats included.
	Lines [logline.Day + 1]int64
	// Selected says whether the query asks for the stat.
	Selected bool

	kinds        [logline.Rate + 1]bool
	series       map[string]*Series
	declaredKind logline.Kind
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
		s.Stat = catalog.Stat{Traits: s.Traits}
	}
	s.sumLine = d.SumLine && (!fits || !s.isBrokers())
	s.Declared, s.Unit, s.Means = true, unit, cmp.Or(d.Help, s.Means)
	s.Distribution, s.Open, s.NoTotal = d.Kind == logline.Timing, d.OpenLabels, d.NoTotal
	s.declaredKind = d.Kind
	s.addLayout(labels)
	return agrees
}

// learn takes the unit and the labels from a row, where no declaration has given them.
func (s *Stat) learn(unit string, labels []string) {
	if unit != "" && !s.Declared {
		s.Unit = unit
	}
	if !s.Declared || !slices.ContainsFunc(s.Layouts, func(l []string) bool { return len(l) == len(labels) }) {
		s.addLayout(labels)
	}
}

// addLayout takes the place of one with as many labels.
func (s *Stat) addLayout(labels []string) {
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
func (s *Stat) Family() Family { return familyOf(s.Name, s.Kind()) }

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

// ByID holds a T for each series, source or track.
type ByID[T any] []T

// At returns the place of an ID's T. It is valid until the next call.
func (all *ByID[T]) At(id int) *T {
	if id >= len(*all) {
		*all = append(*all, make([]T, id+1-len(*all))...)
	}
	return &(*all)[id]
}
