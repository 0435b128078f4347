package statshttp

import (
	"maps"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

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
