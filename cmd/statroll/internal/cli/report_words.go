package cli

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

func isOfStore(e *episode.Episode) bool { return e.Stat != nil && e.Stat.Name == logline.PutLatency }

func isOfGroup(e *episode.Episode) bool {
	return e.Kind == episode.Stall || e.Kind == episode.FallingBehind
}

// isOfCalls reports whether an episode is in the rate of a timing's calls.
func isOfCalls(e *episode.Episode) bool {
	return (e.Kind == episode.Spike || e.Kind == episode.Drop) && meaning.IsTiming(e.Stat)
}

// where names an episode's sources, unless the input has only one.
func (r *report) where(e *episode.Episode) string {
	if len(r.AllSources) == 1 {
		return ""
	}
	return some(sortedNames(e.Sources), 3)
}

// subject names an episode's key, with its stat unless that goes without saying.
func subject(e *episode.Episode) string {
	switch {
	case e.Stat == nil || e.Kind == episode.Overflow:
		return ""
	case isOfStore(e):
		return "puts"
	}
	key := render.Key(e.Key).String()
	if e.Key == "" && len(e.Series) > 1 {
		key = count(int64(len(e.Series)), "key")
	}
	if isOfGroup(e) || e.Stat.Name == catalog.Puts {
		return key
	}
	return strings.TrimSpace(e.Stat.Name + " " + key)
}

// sizeUnit says what an episode's Size counts.
func sizeUnit(e *episode.Episode) string {
	switch {
	case e.Stat == nil:
		return "seconds"
	case e.Kind == episode.Overflow:
		return "writes"
	case isOfStore(e):
		return "puts"
	case meaning.IsTiming(e.Stat):
		return "calls"
	}
	return e.Stat.Unit
}

// roundSize drops the digits that a moving baseline makes up.
func roundSize(size float64) float64 {
	if size >= 10 {
		return math.Round(size)
	}
	return size
}

func sizeText(e *episode.Episode) string {
	size := render.Fine(e.Size)
	if rounded := roundSize(e.Size); rounded == math.Trunc(rounded) && rounded < 1<<62 {
		size = render.Int(int64(rounded))
	}
	return strings.TrimSpace(size.String() + " " + sizeUnit(e))
}

// summary puts an episode into a few sentences.
func (r *report) summary(e *episode.Episode) string {
	level, baseline, length := render.Fine(e.Level).String(), render.Fine(e.Baseline).String(), render.Duration(e.Seconds())
	var text string
	switch e.Kind {
	case episode.Spike:
		text = fmt.Sprintf("%s/s against a usual %s/s: %s more in %s.", level, baseline, sizeText(e), length)
	case episode.Drop:
		text = fmt.Sprintf("%s/s against a usual %s/s: %s fewer in %s.", level, baseline, sizeText(e), length)
	case episode.Stall:
		text = fmt.Sprintf("Read nothing for %s while %s/s were written: %s behind at worst.", length, baseline, sizeText(e))
	case episode.FallingBehind:
		text = fmt.Sprintf("Read %s of what was written for %s: %s behind at worst.", render.Percent(e.Level/e.Baseline), length, sizeText(e))
	case episode.Slow:
		unit := strings.TrimRight(" "+e.Stat.Unit, " ")
		if text = fmt.Sprintf("A mean of %s%s against a usual %s%[2]s, over %[4]s.", level, unit, baseline, sizeText(e)); isOfStore(e) {
			text = fmt.Sprintf("%s took %s or more: %s against a usual %s. %s", sizeText(e), episode.SlowPut, shareText(e.Level), shareText(e.Baseline), r.verdict(e))
		}
	case episode.Overflow:
		text = fmt.Sprintf("%s went to %s in %s.", sizeText(e), keytext.Overflow, length)
	case episode.Restart:
		text = fmt.Sprintf("Stopped, and was back within %s.", render.Duration(max(1, e.Seconds())))
	case episode.Gap:
		text = fmt.Sprintf("No lines for %s.", length)
	}
	switch {
	case e.Ongoing:
		text += " It had not ended where the log does."
	case e.Settled:
		text += " That then counts as usual."
	}
	return text + effects(e)
}

// effects names what an episode accounts for.
func effects(e *episode.Episode) (text string) {
	var behind, others []string
	for _, effect := range e.Effects {
		if isOfGroup(effect) {
			behind = append(behind, subject(effect))
		} else {
			others = append(others, effect.Stat.Name)
		}
	}
	slices.Sort(behind)
	slices.Sort(others)
	if len(behind) > 0 {
		text = " " + some(slices.Compact(behind), 3) + " fell behind meanwhile."
	}
	if len(others) > 0 {
		text += " It also shows in " + some(slices.Compact(others), 3) + "."
	}
	return text
}

// verdict judges slow puts on the worst affected source.
func (r *report) verdict(e *episode.Episode) string {
	var slow, others []*putMinute
	for _, m := range r.puts.everywhere {
		switch {
		case m.source != e.Sources[0] || !m.dated:
		case e.From < m.end && m.end <= e.To:
			slow = append(slow, m)
		case !r.puts.isSlow(m):
			others = append(others, m)
		}
	}
	return r.puts.judge(slow, others).brief
}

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
	case isOfStore(e):
		name = "latency"
	case e.Kind == episode.Overflow:
		name, span = "top", e.Range
		flag("stat", pattern(e.Stat.Name))
	case isOfGroup(e):
		if name, span = "backlog", e.Range; e.Key != "" {
			flag("key", pattern(e.Key))
		}
	default:
		if e.Stat.Name != catalog.Puts {
			flag("stat", pattern(e.Stat.Name))
		}
		if e.Key != "" {
			flag("key", pattern(e.Key))
		} else if len(e.Series) > 1 {
			flag("by", byKey)
		}
		if isOfCalls(e) {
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
