package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
)

func statName(s *logindex.Stat) string { return s.Name }

// selected returns the stats that were asked for, or an error if there is none.
func (s *session) selected() ([]*logindex.Stat, error) {
	if s.idle != nil {
		return []*logindex.Stat{s.idle}, nil
	}
	stats := slices.DeleteFunc(s.Stats(), func(stat *logindex.Stat) bool { return !stat.Selected })
	if len(stats) == 0 {
		return nil, s.noStat(s.stats...)
	}
	return stats, nil
}

// oneStat returns the only selected stat, whose keys have the labels of --by.
func (s *session) oneStat() (*logindex.Stat, error) {
	stats, err := s.selected()
	if err != nil {
		return nil, err
	}
	if len(stats) > 1 {
		return nil, withHints(fmt.Errorf("different stats cannot be added up, and --stat selects %d", len(stats)),
			"Choose one of "+some(names(stats, statName), 20)+".")
	}
	return stats[0], s.checkLabels(stats[0])
}

// countedStat is oneStat for a question that only a count can answer. timingHint
// says what to do with a timing.
func (s *session) countedStat(timingHint ...string) (*logindex.Stat, error) {
	stat, err := s.oneStat()
	if err != nil {
		return nil, err
	}
	if s.calls || stat.Kind() == logline.Counter {
		return stat, s.checkTimes(stat)
	}
	if !meaning.IsTiming(stat) {
		timingHint = nil
	}
	return nil, withHints(fmt.Errorf("%s is a %s, not a count", stat.Name, kindName(stat)), append(timingHint, `"top" and "plot" take every kind of stat.`)...)
}

// warnOfAbsentStats names each --stat that selects nothing while another does.
func (s *session) warnOfAbsentStats() {
	present := names(s.Stats(), statName)
	absent := slices.DeleteFunc(slices.Clone(s.statsGiven), func(typed string) bool {
		return slices.ContainsFunc(present, logindex.NewPatterns(typed).Match)
	})
	if len(absent) > 0 && len(absent) < len(s.statsGiven) {
		s.warn(fmt.Sprintf("no %s lines", alternatives(absent)))
	}
}

// sourceWords are what people call a source.
var sourceWords = []string{"pod", "container", "host", "hostname", "node", "instance", "server", "broker"}

func (s *session) checkLabels(stat *logindex.Stat) error {
	for _, by := range s.by {
		if by == byKey || by == bySource || slices.Contains(stat.LabelNames(), by) {
			continue
		}
		hint := layoutHint(stat)
		if slices.Contains(sourceWords, strings.ToLower(by)) {
			hint = fmt.Sprintf("Did you mean --by source? The sources are %s.", sourceNames(s.Sources))
		}
		return withHints(fmt.Errorf("--by %s: the keys of %s have no such part", by, stat.Name), hint)
	}
	return nil
}

func layout(stat *logindex.Stat) string {
	return strings.Join(names(stat.Layouts, func(l []string) string { return strings.Join(l, "@") }), " or ")
}

func layoutHint(stat *logindex.Stat) string {
	if open := stat.LabelNames(); len(stat.Layouts) == 0 && len(open) > 0 {
		return fmt.Sprintf("The keys of %s have %s.", stat.Name, some(open, 20))
	} else if len(open) == 0 && stat.Declared {
		return fmt.Sprintf("%s has no labels.", stat.Name)
	} else if len(open) == 0 {
		return fmt.Sprintf("The log has no declaration of %s, which would name the parts of a key. %s Or use --by key or --by source.", stat.Name, declarationCure)
	}
	return fmt.Sprintf("A key of %s is %s.", stat.Name, layout(stat))
}

// badPath drops the name of the system call, since "stat" means something else here.
func (o *options) badPath(err error) error {
	var bad *fs.PathError
	if !errors.As(err, &bad) {
		return err
	}
	err = fmt.Errorf("%s: %w", bad.Path, bad.Err)
	if name := bad.Path; o.noStatGiven && name == filepath.Base(name) && name != strings.ToLower(name) {
		return withHints(err, "If that is a stat, write --stat "+name+".")
	}
	return err
}

func (s *session) noStat(wanted ...string) error {
	present := names(s.Stats(), statName)
	var hints []string
	for _, name := range wanted {
		_, known := catalog.Named(name)
		if where := s.rocketMQHints(name); where != nil {
			hints = append(hints, where...)
		} else if near := catalog.Nearest(name, present); near != "" && (!known || len(wanted) == 1) {
			hints = append(hints, fmt.Sprintf("Did you mean %s?", near))
		}
	}
	hints = append(hints, "The input has "+some(present, 30)+".")
	if s.noStatGiven {
		hints = append(hints, "Choose one with --stat.")
		if stat := s.foremost(s.suits); stat != nil {
			try := "statroll " + s.command + " --stat " + shellQuote(stat.Name)
			if s.calls {
				try += " --times"
			}
			hints = append(hints, fmt.Sprintf(`Try "%s", or "statroll report" for all of them.`, try))
		}
	}
	return withHints(fmt.Errorf("no %s lines", alternatives(wanted)), hints...)
}

// suits reports whether the command has an answer for a stat.
func (s *session) suits(stat *logindex.Stat) bool {
	if s.calls {
		return meaning.IsTiming(stat)
	}
	return stat.Kind() == logline.Counter || meaning.MeasuresTime(stat) && (s.command == "top" || s.command == "plot")
}

func (s *session) coversHint() string { return "The log covers " + s.period(s.Span) + "." }

// noRecords explains why no record was found.
func (s *session) noRecords(tally logindex.Tally) error {
	stats, err := s.selected()
	if err != nil {
		return err
	}
	subject := some(names(stats, statName), 3)
	for w, n := range tally.Unused {
		if window := logline.Window(w); n > 0 {
			why := "they cover time for which the log has finer lines of other keys"
			if s.window != "auto" {
				why = "--window " + s.window + " leaves them out"
			}
			return withHints(fmt.Errorf("the selection has only %s lines, and %s", window, why), fmt.Sprintf("--window %s uses them.", window))
		}
	}
	if tally.Outside+tally.Straddling+tally.Undated > 0 {
		return withHints(fmt.Errorf("no %s lines from %s", subject, s.period(s.bounded(s.Span))), s.coversHint())
	}
	if len(s.sources) == 0 || !slices.ContainsFunc(stats, s.hasSelectedKey) {
		return s.noKey(stats)
	}
	return fmt.Errorf("no such %s lines from %s", subject, sourceNames(s.Sources))
}

func (s *session) hasSelectedKey(stat *logindex.Stat) bool {
	filter := s.filter()
	return slices.ContainsFunc(stat.Keys(), func(key string) bool { return filter.Selects(stat, key) })
}

func (s *session) noKey(stats []*logindex.Stat) error {
	stats = slices.DeleteFunc(stats, func(stat *logindex.Stat) bool { return stat.Name == s.whole })
	var asked, hints []string
	for i, name := range append([]string{byKey}, slices.Sorted(maps.Keys(s.labels))...) {
		patterns := s.labels[name]
		if i == 0 {
			patterns = s.keys
		}
		if len(patterns) == 0 {
			continue
		}
		present := valuesOf(stats, name)
		for _, typed := range patterns {
			asked = append(asked, selecting(name, typed))
			if near := catalog.Nearest(typed, present); near != "" && near != typed {
				hints = append(hints, fmt.Sprintf("Did you mean %s?", selecting(name, near)))
			}
		}
		switch {
		case len(present) == 0:
			hints = append(hints, layoutHint(stats[0]))
		case i == 0 || slices.Contains(labelsWithFlags, name):
			hints = append(hints, fmt.Sprintf("The %ss are %s.", name, some(present, 10)))
		default:
			hints = append(hints, fmt.Sprintf("The values of %s are %s.", name, some(present, 10)))
		}
	}
	return withHints(fmt.Errorf("no key of %s matches %s", some(names(stats, statName), 3), strings.Join(asked, " ")), hints...)
}

// valuesOf returns the keys of stats, or the values of one of their labels.
func valuesOf(stats []*logindex.Stat, label string) (values []string) {
	for _, stat := range stats {
		for _, key := range stat.Keys() {
			if label == byKey || len(stat.Layouts) == 0 && stat.Labels(key) == nil {
				values = append(values, key)
			} else if value, ok := stat.Label(key, label); ok {
				values = append(values, value)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (s *session) noSource() error {
	present := names(s.AllSources, sourceName)
	var hints []string
	for _, typed := range s.sources {
		if near := catalog.Nearest(typed, present); near != "" {
			hints = append(hints, fmt.Sprintf("Did you mean --source %s?", near))
		}
	}
	return withHints(fmt.Errorf("no source matches --source %s", strings.Join(s.sources, " --source ")),
		append(hints, "The sources are "+some(present, 20)+".")...)
}

// onlyGauges reports whether stats are selected, and all are gauges.
func (s *session) onlyGauges() bool {
	stats, _ := s.selected()
	return len(stats) > 0 && !slices.ContainsFunc(stats, func(stat *logindex.Stat) bool { return stat.Kind() != logline.Gauge })
}
