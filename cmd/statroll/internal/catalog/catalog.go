// Package catalog knows what the stats of RocketMQ, of the engine itself and of
// its HTTP middleware mean: the parts of their keys, their units, and how they
// are misread.
package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/statroll/statroll/internal/keytext"
)

// Stat describes one stat. The zero value is an unknown one.
type Stat struct {
	// Layouts name the parts of a key. Their lengths differ.
	Layouts [][]string
	Unit    string
	// Per is what the average is taken over; empty where it means nothing.
	Per string
	// Means says what the stat measures.
	Means string
	// Caveat warns of the usual misreading.
	Caveat string

	// Declared says that the log gave the labels, the unit and what follows.
	Declared bool
	// Distribution tells a distribution from a counter of time.
	Distribution bool
	// Open says that each key names its own labels.
	Open bool
	// NoTotal says that the keys are unlike things, which do not add up.
	NoTotal bool

	Traits
}

// Traits are what no declaration says of a stat. They go with its name.
type Traits struct {
	// Rank is above 0 for a stat that people ask about before all others. The one that
	// is the Default goes without saying.
	Rank    int
	Default bool
	// Derived says that it counts again, in bytes or by other keys, what another stat counts.
	Derived bool
	// ByKey says that its keys are judged one by one, and never together by a label. Its
	// timings are in whole milliseconds, and other stats count their calls.
	ByKey bool
	// Waits says that a timing grows when there is nothing to do.
	Waits bool
	// Expires says that this engine drops a gauge's reading once nothing sets it.
	Expires bool
	// Retries says that it counts work that failed.
	Retries bool
}

// Lookup returns what is known of a stat of RocketMQ or of the engine.
func Lookup(name string) (Stat, bool) {
	s, ok := brokerStats[name]
	if ok {
		s.Traits = brokerTraits(name, s.Unit)
	} else {
		s, ok = engineStats[name]
	}
	return s, ok
}

// Names returns the known stats, sorted.
func Names() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(brokerStats)), maps.Keys(engineStats))
	for role := range middleware {
		all = append(all, defaultPrefix+string(role))
	}
	slices.Sort(all)
	return all
}

// Label is one named part of a key, as printed.
type Label struct{ Name, Value string }

// Folded reports whether the label stands for many values, which a full set did not keep.
func (l Label) Folded() bool { return l.Value == keytext.Overflow }

// openLabels splits a key such as code=200,route=/a, and returns nil for any other.
func openLabels(key string) (labels []Label) {
	for pair := range strings.SplitSeq(key, ",") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" || strings.ContainsAny(name, "@?") {
			return nil
		}
		// Quotes only tell a string such as "503" from the number. Any other quote is escaped.
		labels = append(labels, Label{name, strings.Trim(value, `"`)})
	}
	return labels
}

// Labels splits a key, or returns nil if it fits no layout. The keys of a stat
// with no layout may name their own parts.
func (s Stat) Labels(key string) []Label {
	switch {
	case key == keytext.Overflow, len(s.Layouts) == 0 && s.Declared && !s.Open:
		return nil
	case len(s.Layouts) == 0:
		return openLabels(key)
	}
	parts := strings.Split(key, string(keytext.Separator))
	at := slices.IndexFunc(s.Layouts, func(names []string) bool { return len(names) == len(parts) })
	if at < 0 {
		// The only label of a key may have the separator in it.
		parts, at = []string{key}, slices.IndexFunc(s.Layouts, func(names []string) bool { return len(names) == 1 })
	}
	if at < 0 {
		return nil
	}
	labels := make([]Label, len(parts))
	for i, name := range s.Layouts[at] {
		labels[i] = Label{name, parts[i]}
	}
	return labels
}

// Label returns the part of a key that has this name.
func (s Stat) Label(key, name string) (string, bool) {
	for _, label := range s.Labels(key) {
		if label.Name == name {
			return label.Value, true
		}
	}
	return "", false
}

// IsTime reports whether the unit is one of time, so that a rate of it means
// nothing.
func (s Stat) IsTime() bool {
	return slices.Contains([]string{"ns", "us", "µs", "ms", "s", "seconds", "milliseconds", "microseconds", "nanoseconds"}, s.Unit)
}

// Nearest returns the name that typed most likely stands for, or "".
func Nearest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	// A name that shares no letter with a short one is not near it.
	best, least := "", min(max(2, len(typed)/3)+1, len(typed))
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := least
		if diff := len(lower) - len(typed); diff < least && -diff < least {
			distance = levenshtein.ComputeDistance(typed, lower)
		}
		if len(typed) >= 3 && strings.Contains(lower, typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	return best
}

func stat(layouts, unit, per, means, caveat string) Stat {
	s := Stat{Unit: unit, Per: per, Means: means, Caveat: caveat}
	for layout := range strings.FieldsSeq(layouts) {
		s.Layouts = append(s.Layouts, strings.Split(layout, "@"))
	}
	return s
}
