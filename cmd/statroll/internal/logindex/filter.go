package logindex

import (
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/internal/keytext"
)

// Patterns match a printed name against any of several typed ones, in which *
// stands for any text and ? for one character. With none they match everything.
type Patterns struct {
	match *regexp.Regexp
}

// NewPatterns compiles typed patterns.
func NewPatterns(typed ...string) Patterns {
	if len(typed) == 0 {
		return Patterns{}
	}
	var forms []string
	for _, pattern := range typed {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))
		forms = append(forms, strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(quoted))
	}
	return Patterns{match: regexp.MustCompile(`(?s)^(?:` + strings.Join(forms, "|") + `)$`)}
}

// Match reports whether a name matches, as printed or with its escapes undone.
func (p Patterns) Match(printed string) bool {
	return p.match == nil || p.match.MatchString(printed) ||
		strings.Contains(printed, `\x`) && p.match.MatchString(keytext.Unescape(printed))
}

// Filter selects series. Its zero value selects all.
type Filter struct {
	Stats, Keys Patterns
	// Labels selects by the value of each label.
	Labels map[string]Patterns
	// Whole is a stat that is kept with all its keys.
	Whole string
	// NoDerived leaves out the stats that count again what others do.
	NoDerived bool
	// Checks are stats that are not selected, and are kept for Log.EachCheck.
	Checks []string
}

func (f Filter) selectsStat(name string) bool {
	known, _ := catalog.Lookup(name)
	return f.Stats.Match(name) && (!f.NoDerived || !known.Derived)
}

func (f Filter) checks(name string) bool { return slices.Contains(f.Checks, name) }

// NewStat returns the stat of a name, with what the catalog knows of it.
func (f Filter) NewStat(name string) *Stat {
	known, _ := catalog.Lookup(name)
	return &Stat{Name: name, Stat: known, Selected: f.selectsStat(name), series: make(map[string]*Series)}
}

// Selects reports whether a key of a stat that Stats matches is wanted. Where
// the parts of a key are unknown, a label may be any of them.
func (f Filter) Selects(stat *Stat, key string) bool {
	if f.Whole != "" && stat.Name == f.Whole {
		return true
	}
	for name, p := range f.Labels {
		if !slices.ContainsFunc(stat.anyLabels(key), func(l catalog.Label) bool { return (l.Name == name || l.Name == "") && p.Match(l.Value) }) {
			return false
		}
	}
	return f.Keys.Match(key)
}

// mayHold reports whether a folded row that is not selected may have writes to keys that are.
func (f Filter) mayHold(stat *Stat, key string) bool {
	if f.Selects(stat, key) {
		return false
	}
	for _, label := range stat.Labels(key) {
		if !label.Folded() && !f.Labels[label.Name].Match(label.Value) {
			return false
		}
	}
	return true
}

// anyLabels is Labels that gives the parts of a key no names if theirs are unknown.
func (s *Stat) anyLabels(key string) []catalog.Label {
	labels := s.Labels(key)
	if labels == nil && !s.Declared && len(s.Layouts) == 0 {
		for part := range strings.SplitSeq(key, string(keytext.Separator)) {
			labels = append(labels, catalog.Label{Value: part})
		}
	}
	return labels
}
