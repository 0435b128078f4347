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

// IsSet reports whether there is any pattern.
func (p Patterns) IsSet() bool { return p.match != nil }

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
	// Except are stats that are left out although Stats matches them.
	Except []string
	// Checks are stats that are not selected, and are kept for Log.EachCheck.
	Checks []string
}

func (f Filter) selectsStat(name string) bool {
	return f.Stats.Match(name) && !slices.Contains(f.Except, name)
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
		if !matchLabel(p, name, stat, key) {
			return false
		}
	}
	return f.Keys.Match(key)
}

func matchLabel(p Patterns, name string, stat *Stat, key string) bool {
	if !p.IsSet() {
		return true
	}
	if !stat.Declared && len(stat.Layouts) == 0 && stat.Labels(key) == nil {
		return slices.ContainsFunc(strings.Split(key, string(keytext.Separator)), p.Match)
	}
	value, ok := stat.Label(key, name)
	return ok && p.Match(value)
}
