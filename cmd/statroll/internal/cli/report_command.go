package cli

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// around widens an episode to show what was usual.
func (r *report) around(e *episode.Episode) when.Range {
	margin := max(10*60, e.Seconds()/2) / 60 * 60
	return when.Range{From: (e.From - margin) / 60 * 60, To: (e.To + margin + 59) / 60 * 60}.Clip(r.Span)
}

// command returns the words of one that shows more of an episode, each flag with
// its value.
func (r *report) command(e *episode.Episode) []string {
	var words []string
	flag := func(name, value string) { words = append(words, "--"+name+" "+shellQuote(value)) }
	span, name := r.around(e), "plot"
	switch {
	case e.Stat == nil:
		// A restart within a second leaves no gap, only the lines on either side.
		if name = "gaps"; e.Empty() {
			name, span = "export", when.Range{From: e.From - 120, To: e.To + 120}
			if r.Stat(catalog.Heartbeat) != nil {
				flag("stat", catalog.Heartbeat)
			}
		}
	case e.IsOfStore():
		name = "latency"
	case e.IsOfGroup():
		if name, span = "backlog", e.Range; e.Key != "" {
			flag("key", pattern(e.Key))
		}
	case e.Kind == episode.Overflow:
		name, span = "top", e.Range
		if e.Dropped < e.Size && len(e.Series) > 0 {
			flag("stat", pattern(e.Stat.Name))
		} else {
			flag("stat", catalog.Overflow)
		}
	case e.HasShare() || e.Tail:
		name, span = "top", e.Range
		if flag("stat", pattern(e.Stat.Name)); e.Tail {
			flag("sort", "p99")
		} else {
			words = append(words, "--failures")
		}
		if labels := slices.Compact(names(e.Culprit.Labels, func(l catalog.Label) string { return l.Name })); len(labels) > 0 && !slices.Contains(labels, bySource) {
			flag("by", strings.Join(labels, ","))
		}
	default:
		if !e.Stat.Default {
			flag("stat", pattern(e.Stat.Name))
		}
		switch {
		case e.Key != "":
			flag("key", pattern(e.Key))
		case len(e.Culprit.Labels) > 0:
			for _, l := range e.Culprit.Labels {
				flag("label", pattern(labelText(l)))
			}
		case len(e.Series) > 1:
			flag("by", byKey)
		}
		if e.IsOfCalls() {
			words = append(words, "--times")
		}
	}
	// A source whose log ended early has the gap only beside the others.
	if len(e.Sources) == 1 && len(r.AllSources) > 1 && (e.Kind != episode.Gap || !e.Ongoing) {
		flag("source", pattern(e.Sources[0].Name))
	}
	flag("since", r.typedTime(span.From))
	flag("until", r.typedTime(span.To))
	for _, given := range [][2]string{{"zone", r.zone}, {"log-zone", r.logZone}} {
		if given[1] != "" {
			flag(given[0], given[1])
		}
	}
	if r.oneSource {
		words = append(words, "--one-source")
	}
	return slices.Concat([]string{"statroll", name}, words, names(r.paths, shellQuote))
}

func (r *report) typedTime(instant int64) string {
	return strings.Replace(render.Clock(r.Time(instant)), " ", "T", 1)
}

// pattern matches a printed name. What a terminal cannot show becomes a wildcard.
func pattern(name string) string {
	return strings.Map(func(c rune) rune {
		if c == utf8.RuneError || render.Safe(string(c)) != string(c) {
			return '?'
		}
		return c
	}, name)
}

var shellSafe = regexp.MustCompile(`^[\w%+,./:@-][\w%+,./:=@-]*$`)

func shellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
