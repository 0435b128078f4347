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
