package statshttp

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

const (
	// labelPrefix starts the name of a parameter that filters by a label.
	labelPrefix = "label."
	anyLabel    = labelPrefix + "NAME"
	maxMinutes  = 24 * 60
	maxBy       = 32
)

// params reads a request's parameters, and keeps the first fault among them.
type params struct {
	url.Values
	err error
}

// parseParams refuses a parameter that is repeated or not among the known ones,
// since a misspelt filter that is passed over gives a wrong answer.
func parseParams(r *http.Request, known ...string) *params {
	values, err := url.ParseQuery(r.URL.RawQuery)
	p := &params{Values: values}
	if err != nil {
		p.bad("the query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		general := name
		if strings.HasPrefix(name, labelPrefix) {
			general = anyLabel
		}
		if !slices.Contains(known, general) {
			p.bad("unknown parameter %q: this route takes %s", name, listed(known))
		} else if len(values[name]) > 1 {
			p.bad("parameter %q is given more than once", name)
		}
	}
	return p
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (p *params) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *params) bad(format string, args ...any) {
	p.fail(refuse(http.StatusBadRequest, format, args...))
}

// required returns a parameter that must be there, though it may be empty.
func (p *params) required(name string) string {
	if !p.Has(name) {
		p.bad("parameter %q is required", name)
	}
	return p.Get(name)
}

// table returns the set that "stat" names, or nil after a fault.
func (p *params) table(m *manager.Manager) *statsset.Table {
	name := p.required("stat")
	table, found := m.Lookup(keytext.Unescape(name))
	if !found {
		p.fail(refuse(http.StatusNotFound, "unknown stat %q", name))
	}
	if p.err != nil {
		return nil
	}
	return table
}

// choice returns one of the allowed words, or the fallback.
func (p *params) choice(name, fallback string, allowed []string) string {
	if !p.Has(name) {
		return fallback
	}
	if !slices.Contains(allowed, p.Get(name)) {
		p.bad("%s %q is not one of %s", name, p.Get(name), listed(allowed))
		return fallback
	}
	return p.Get(name)
}

// flag reads a parameter that is "true" or, by default, "false".
func (p *params) flag(name string) bool {
	return p.choice(name, "false", []string{"true", "false"}) == "true"
}

// number returns a whole number from least to most, or the fallback.
func (p *params) number(name string, least, most, fallback int) int {
	if !p.Has(name) {
		return fallback
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < least || n > most {
		p.bad("%s %q is not a whole number from %d to %d", name, p.Get(name), least, most)
		return fallback
	}
	return n
}

// query reads the window, which is either a named one or some minutes.
func (p *params) query() manager.Query {
	if p.Has("window") && p.Has("minutes") {
		p.bad("give window or minutes, not both")
	}
	return manager.Query{Window: p.window(), Minutes: p.number("minutes", 1, maxMinutes, 0)}
}

// label returns the name of a label that the set can have.
func (p *params) label(name string, opts statsset.Options) string {
	label := keytext.Unescape(name)
	if !opts.OpenLabels && !slices.Contains(opts.Labels, label) {
		p.bad("unknown label %q: this stat has %s", name, listed(opts.Labels))
	}
	return label
}

// selection reads the window, and the parameters that choose and group a set's keys by label.
func (p *params) selection(opts statsset.Options) manager.Query {
	q := p.query()
	q.Match, q.By = map[string]string{}, p.by(opts)
	var folded []string
	for _, param := range slices.Sorted(maps.Keys(p.Values)) {
		if name, isLabel := strings.CutPrefix(param, labelPrefix); !isLabel {
			continue
		} else if value := p.Get(param); value == statsset.OverflowKey { // a real value is written \x28other)
			folded = append(folded, p.label(name, opts))
		} else {
			q.Match[p.label(name, opts)] = keytext.Unescape(value)
		}
	}
	if len(folded) > 0 {
		q.Where = func(key string) bool { return hasFolded(key, opts.Labels, folded) }
	}
	return q
}

// hasFolded reports whether all the wanted labels of a key are folded.
func hasFolded(key string, names, wanted []string) bool {
	if key == statsset.OverflowKey || !strings.Contains(key, statsset.OverflowKey) {
		return key == statsset.OverflowKey
	}
	pairs, _ := keytext.Labels(key, names)
	return !slices.ContainsFunc(wanted, func(name string) bool {
		return !slices.Contains(pairs, keytext.Pair{Name: name, Value: keytext.Overflow, Type: keytext.Folded})
	})
}

// by reads the labels to group by.
func (p *params) by(opts statsset.Options) (labels []string) {
	if !p.Has("by") {
		return nil
	}
	// Grouping costs each row as much again for each label.
	names := strings.SplitN(p.Get("by"), ",", maxBy+1)
	if len(names) > maxBy {
		p.bad("by takes at most %d labels", maxBy)
	}
	for _, name := range names {
		label := p.label(name, opts)
		if slices.Contains(labels, label) {
			p.bad("by has label %q twice", name)
		}
		labels = append(labels, label)
	}
	return labels
}

// window also takes the names that JSON Lines give the finished windows.
func (p *params) window() statsitem.Window {
	windows := map[string]statsitem.Window{
		"minute": statsitem.LastMinute, "hour": statsitem.LastHour, "day": statsitem.LastDay, "recent": recent,
	}
	for w := statsitem.SinceStart; w <= statsitem.LastDay; w++ {
		windows[w.String()] = w
	}
	return windows[p.choice("window", statsitem.SinceStart.String(), slices.Sorted(maps.Keys(windows)))]
}
