package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/keytext"
)

// where names an episode's sources, unless the input has only one.
func (r *report) where(e *episode.Episode) string {
	if len(r.AllSources) == 1 {
		return ""
	}
	return some(sortedNames(e.Sources), 3)
}

// causes has a word for each way in which a run is known to have ended.
var causes = map[logindex.Cause]string{logindex.Crashed: "crash", logindex.Stopped: "stop"}

// subject names whom an episode is about, with its stat unless that goes without saying.
func subject(e *episode.Episode) string {
	switch {
	case e.WatchCause != "":
		return watchGapWords(e.WatchCause)
	case e.Stat == nil:
		return map[logindex.Cause]string{logindex.Crashed: "crash", logindex.Stopped: "clean stop"}[e.Cause]
	case e.IsOfStore():
		return "puts"
	case e.Kind != episode.Overflow && (e.IsOfGroup() || e.Stat.Default):
		return whom(e)
	}
	return strings.TrimSpace(e.Stat.Name + " " + whom(e))
}

// whom names an episode's key, or else its culprit, or else counts its keys.
func whom(e *episode.Episode) string {
	switch {
	case e.Key != "":
		return render.Key(e.Key).String()
	case len(e.Culprit.Labels) > 0:
		return culpritText(e.Culprit)
	case len(e.Series) > 1 && e.Kind != episode.Overflow && !e.HasShare():
		return count(int64(len(e.Series)), "key")
	}
	return ""
}

func labelText(l catalog.Label) string { return l.Name + "=" + l.Value }

// culpritText reads "tenant=acme or globex, command=put".
func culpritText(c episode.Culprit) string {
	var text strings.Builder
	for i, l := range c.Labels {
		switch {
		case i > 0 && c.Labels[i-1].Name == l.Name:
			text.WriteString(" or ")
		case i > 0:
			text.WriteString(", ")
			fallthrough
		default:
			text.WriteString(l.Name + "=")
		}
		text.WriteString(keyCell(l.Value).String())
	}
	return text.String()
}

// sizeUnit says what an episode's Size counts.
func sizeUnit(e *episode.Episode) string {
	switch {
	case e.Stat == nil:
		return "seconds"
	case e.Kind == episode.Overflow:
		return "writes"
	case e.IsOfStore():
		return "puts"
	case e.Kind == episode.Slow, e.HasShare(), e.IsOfCalls():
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

// amount puts a figure into words, with its unit.
func amount(v float64, unit string) string {
	cell := render.Fine(v)
	if whole := roundSize(v); unit == "bytes" {
		return render.Bytes(v)
	} else if whole == math.Trunc(whole) && math.Abs(whole) < 1<<62 {
		cell = render.Int(int64(whole))
	}
	return strings.TrimSpace(cell.String() + " " + unit)
}

// summary puts an episode into a few sentences.
func (r *report) summary(e *episode.Episode) string {
	text := figuresOf(e)
	if e.IsOfStore() {
		text += " " + r.broker.verdict(e)
	}
	text += blame(e)
	switch {
	case e.Ongoing && e.Kind == episode.Climb:
		text += " It had not come back where the log ends."
	case e.Ongoing:
		text += " It had not ended where the log does."
	case e.Settled:
		text += " That then counts as usual."
	case e.Kind == episode.Climb:
		text += " It stayed up until the server went down."
	}
	return text + effects(e)
}

// figuresOf says how large an episode was.
func figuresOf(e *episode.Episode) string {
	level, baseline, length := render.Fine(e.Level).String(), render.Fine(e.Baseline).String(), render.Duration(e.Seconds())
	size := amount(e.Size, sizeUnit(e))
	switch {
	case e.Stat == nil:
		return outage(e)
	case e.IsOfStore() || e.IsOfGroup():
		return brokerFigures(e, size, length)
	case e.HasShare():
		return fmt.Sprintf("%s of %s failed against a usual %s: %s more in %s.",
			shareCell(e.Level), amount(e.Calls, "calls"), shareCell(e.Baseline), amount(e.Size, ""), length)
	}
	switch e.Kind {
	case episode.Spike, episode.Failure:
		return fmt.Sprintf("%s/s against a usual %s/s: %s more in %s.", level, baseline, size, length)
	case episode.Drop:
		return fmt.Sprintf("%s/s against a usual %s/s: %s fewer in %s.", level, baseline, size, length)
	case episode.Slow:
		figure, unit := "A mean", strings.TrimRight(" "+e.Stat.Unit, " ")
		if e.Tail {
			figure = "The slowest calls got slower: a typical P99"
		}
		return fmt.Sprintf("%s of %s%s against a usual %s%[3]s, over %[5]s.", figure, level, unit, baseline, size)
	case episode.Climb:
		return fmt.Sprintf("Climbed from %s to %s in %s.", amount(e.Baseline, e.Stat.Unit), amount(e.Level, e.Stat.Unit), length)
	}
	return overflow(e)
}

func outage(e *episode.Episode) string {
	how := map[logindex.Cause]string{logindex.Crashed: "Crashed or was killed: its run has no closing line.", logindex.Stopped: "Stopped cleanly."}[e.Cause]
	if e.WatchCause != "" {
		how = ""
	}
	if e.Kind == episode.Restart && e.WatchCause != "" {
		return fmt.Sprintf("It was scraped again within %s.", render.Duration(max(1, e.Seconds())))
	} else if e.Kind == episode.Restart {
		return fmt.Sprintf("%s It was back within %s.", cmp.Or(how, "Stopped."), render.Duration(max(1, e.Seconds())))
	}
	return strings.TrimSpace(fmt.Sprintf("%s No lines for %s.", how, render.Duration(e.Seconds())))
}

func overflow(e *episode.Episode) string {
	writes, length := amount(e.Size, "writes"), render.Duration(e.Seconds())
	text := fmt.Sprintf("%s went to %s in %s.", writes, keytext.Overflow, length)
	if e.Dropped >= e.Size {
		text = fmt.Sprintf("%s were dropped in %s, since their keys had no place in the gauge.", writes, length)
	} else if e.Dropped > 0 {
		text = fmt.Sprintf("%s found no key in %s: %s went to %s, and %s were dropped.", writes, length, amount(e.Size-e.Dropped, ""), keytext.Overflow, amount(e.Dropped, ""))
	}
	for _, label := range first(e.Exploded, 3) {
		if text += " The label " + label.Label + " exploded"; label.Values > 0 {
			text += ", with about " + amount(render.Rounded(label.Values, 2), "values")
		}
		text += "."
	}
	return text
}

// blame says whose the change is, where the episode's key does not.
func blame(e *episode.Episode) (text string) {
	what := map[episode.Kind]string{
		episode.Failure: "the new failures are", episode.Slow: "the added time is", episode.Climb: "the climb is",
		episode.Spike: "the rise is", episode.Drop: "the fall is", episode.Overflow: "those writes are",
	}[e.Kind]
	if len(e.Culprit.Labels) > 0 && (e.Key == "" || e.HasShare() || e.Kind == episode.Climb || e.Kind == episode.Slow && !e.Stat.ByKey) {
		if text = fmt.Sprintf(" %.0f%% of %s %s", 100*e.Culprit.Share, what, culpritText(e.Culprit)); e.HasShare() {
			text += fmt.Sprintf(", where %s of calls failed", shareCell(e.Culprit.Level))
		}
		text += "."
	}
	if e.Kind == episode.Failure && e.Key == "" && len(e.Series) > 1 {
		text += " The keys, worst first: " + some(names(e.Series, func(s *logindex.Series) string { return keyCell(s.Key).String() }), 3) + "."
	}
	return text
}

// effects names what an episode accounts for.
func effects(e *episode.Episode) (text string) {
	var behind, others []string
	writes := make(map[string]float64)
	told := map[episode.Kind]bool{e.Kind: true}
	for _, effect := range e.Effects {
		switch {
		case effect.IsOfGroup():
			behind = append(behind, subject(effect))
		case effect.Kind == episode.Overflow:
			writes[effect.Stat.Name] += effect.Size
		// That failed calls are missing from the successes goes without saying.
		case e.Kind == episode.Failure && effect.Kind == episode.Drop && e.Failures.Has(effect.Stat):
		case !told[effect.Kind] && (effect.Kind != episode.Drop || e.Kind != episode.Failure):
			told[effect.Kind] = true
			text += fmt.Sprintf(" With it, %s in %s: %s", effectNames[effect.Kind], subject(effect), lowered(figuresOf(effect)))
		// Another stat may have a label that says who is behind it.
		case effect.Stat != e.Stat && slices.ContainsFunc(effect.Culprit.Labels, func(l catalog.Label) bool { return !strings.Contains(whom(e), l.Value) }):
			others = append(others, effect.Stat.Name+" "+culpritText(effect.Culprit))
		case effect.Stat != e.Stat:
			others = append(others, effect.Stat.Name)
		}
	}
	slices.Sort(behind)
	slices.Sort(others)
	if len(behind) > 0 {
		text += " " + some(slices.Compact(behind), 3) + " fell behind meanwhile."
	}
	if len(others) > 0 {
		text += " It also shows in " + some(slices.Compact(others), 3) + "."
	}
	if len(writes) > 0 {
		each := names(slices.Sorted(maps.Keys(writes)), func(stat string) string { return stat + " (" + amount(writes[stat], "writes") + ")" })
		text += " Also full: " + some(each, 10) + "."
	}
	return text
}

var effectNames = map[episode.Kind]string{episode.Slow: "slowness", episode.Climb: "a climb", episode.Spike: "a spike", episode.Drop: "a drop"}

func lowered(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }
