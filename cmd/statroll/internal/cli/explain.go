package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/input"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/keytext"
)

const lineHelp = "One looks like: [TOPIC_PUT_NUMS] [orders] Stats In One Minute, SUM: 600 TPS: 10.00 AVGPT: 1.00"

// maxExplained is how many lines of standard input are explained.
const maxExplained = 20

func (a *app) explain() *cobra.Command {
	o := new(options)
	cmd := command("explain [flags] [LINE | NAME]", "Say what a line, a stat or a figure means",
		fmt.Sprintf(`Say what each part of a line means, and how it is often misread. Give the line,
or the name of a stat or a figure, or pipe in up to %d lines.`, maxExplained),
		`  statroll explain '[TOPIC_PUT_SIZE] [orders] Stats In One Minute, SUM: 574 TPS: 9.57 AVGPT: 574.00'
  statroll explain get_miss_tps
  tail -n 2 store.log | statroll explain`)
	o.formatFlag(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions(explainable(), cobra.ShellCompDirectiveNoFileComp)

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		e := explanation{answer: answer{columns: []render.Column{
			{Name: "line"}, textColumn("part"), textColumn("value"), {Name: "meaning", Title: "MEANING", Prose: true},
		}}, spaced: o.format == render.Table, declared: make(map[string]*logindex.Stat)}

		typed := strings.TrimSpace(strings.Join(args, " "))
		var err error
		switch {
		case typed == input.Stdin || typed == "" && !a.stdinIsTerminal():
			err = a.explainLines(&e, a.Stdin)
		case typed == "":
			err = errors.New("give a line or a name to explain")
		case strings.ContainsAny(typed, " {"):
			err = a.explainLines(&e, strings.NewReader(typed+"\n"))
		default:
			err = e.name(typed)
		}
		if err != nil {
			return err
		}
		return a.write(o.format, &e.answer)
	}
	return cmd
}

func (a *app) explainLines(e *explanation, r io.Reader) error {
	decoded, err := input.Decode(r)
	if err != nil {
		return err
	}
	var parser logline.Parser
	var problem error
	var chunk []byte
	chunks := input.NewChunker(decoded)
	for number, explained := 0, 0; err == nil; {
		if chunk, err = chunks.Next(chunk); err != nil {
			chunk = append(chunk, chunks.Rest()...)
		}
		for text := range bytes.Lines(chunk) {
			number++
			text, ended := bytes.CutSuffix(text, []byte("\n"))
			for line, err := range parser.Lines(text, ended) {
				if skipped(err) {
					a.warn(fmt.Sprintf("line %d: skipped: %v", number, err))
					problem = errors.New("no line could be read")
				}
				if line == nil {
					continue
				}
				if explained++; explained > maxExplained {
					a.note(fmt.Sprintf("only the first %d lines are explained", maxExplained))
					return nil
				}
				e.line(number, line)
			}
		}
	}
	if len(e.rows) == 0 {
		return withHints(cmp.Or(problem, errors.New("that is not a stat line")), lineHelp)
	}
	return nil
}

// figures says what the words of a keyed line mean, whatever the stat.
var figures = map[string]string{
	"SUM":   "The total in the window. It starts from 0 in the next.",
	"TPS":   "SUM divided by the window's seconds. It is in the unit of SUM, which is not always transactions.",
	"AVGPT": "The average per time: SUM divided by the number of calls that added to it.",
	"TIMES": "The number of calls that were timed in the window.",
	"AVGRT": "The mean time of one call in the window.",
	"P50":   "Half of the calls took at most this long.",
	"P99":   "99% of the calls took at most this long. Quantiles of several lines cannot be averaged.",
	"P999":  "99.9% of the calls took at most this long.",
	"MIN":   "The shortest call in the window, or a gauge's lowest level.",
	"MAX":   "The longest call in the window, or a gauge's highest level.",
	"VALUE": "A level: the last one that was set. Levels of different times are never added up.",
	"SPAN":  "The window was not of its usual length, after a start, a close or a pause. The process ran for this long in it.",
}

func explainable() []string {
	all := slices.AppendSeq(append(catalog.Names(), catalog.Rates()...), maps.Keys(figures))
	slices.Sort(all)
	return all
}

// explanation is a table of the parts of lines.
type explanation struct {
	answer
	// declared has the stats whose declarations have been read.
	declared map[string]*logindex.Stat
	// spaced puts an empty row between lines.
	spaced bool
	number int
}

func (e *explanation) say(part, value, meaning string) {
	e.add(render.Int(int64(max(1, e.number))), render.Text(part), render.Text(value), render.Text(strings.TrimSpace(meaning)))
}

func (e *explanation) name(typed string) error {
	name := strings.Trim(typed, "[]:,")
	upper := strings.ToUpper(name)
	if rate, ok := catalog.Rate(strings.ToLower(name)); ok {
		e.say("rate", name, rate.Means+" "+rate.Caveat)
	} else if meaning, ok := figures[upper]; ok {
		e.say("figure", upper, meaning)
	} else if known, ok := catalog.Named(upper); ok {
		stat := &logindex.Stat{Name: upper, Stat: known}
		e.say("stat", upper, stat.Means)
		if stat.Unit != "" {
			e.say("unit", stat.Unit, "")
		}
		if len(stat.Layouts) > 0 {
			e.say("key", layout(stat), "")
		}
		e.caveat(stat)
	} else {
		hint := "A whole line can be explained whatever its stat."
		if near := catalog.Nearest(name, explainable()); near != "" {
			hint = fmt.Sprintf("Did you mean %s?", near)
		}
		return withHints(fmt.Errorf("%s is not a stat or a figure that statroll knows", name), hint)
	}
	return nil
}

func (e *explanation) caveat(stat *logindex.Stat) {
	if stat.Caveat != "" {
		e.say("mind", "", stat.Caveat)
	}
}

func (e *explanation) line(number int, line *logline.Line) {
	if e.spaced && len(e.rows) > 0 {
		e.say("", "", "")
	}
	e.number = number
	if line.Report != nil {
		e.header(line.Report)
		return
	}
	stat := cmp.Or(e.declared[line.Stat], logindex.Filter{}.NewStat(line.Stat))
	if stat.Read(line); line.Declaration != nil {
		e.declared[line.Stat] = stat
		e.say("declare", stat.Name, "A declaration, which counts nothing. "+stat.Means)
		e.say("labels", layout(stat), "The parts of each key, in order.")
		return
	}
	stat.Guess(line.Rows[0].Kind, []string{string(line.Rows[0].Key)}, func(string) bool { return false })
	e.say("stat", stat.Name, cmp.Or(stat.Means, "A stat of the program that wrote the log."))
	e.time(line)

	if !e.storeRows(line) {
		for i, row := range line.Rows {
			e.key(stat, string(row.Key))
			e.figures(stat, &line.Rows[i].Figures)
		}
	}
	e.caveat(stat)
}

func (e *explanation) header(r *logline.Report) {
	e.say("report", r.Window.String(), fmt.Sprintf("A header, which counts nothing. It opens the window from %s to %s.", r.From.Format(time.RFC3339), r.To.Format(time.RFC3339)))
	e.say("run", r.Run, "The server's run. Each start begins another.")
	e.say("rows", render.Int(r.Rows).String(), "The rows that follow. If there are fewer, some were lost.")
	if r.Closed {
		e.say("closed", "true", "The run closed here. One that crashes has no such header.")
	}
}

func (e *explanation) time(line *logline.Line) {
	f := &line.Rows[0].Figures
	meaning := fmt.Sprintf("The end of the %s that the line covers.", f.Window)
	switch {
	case f.Kind == logline.Gauge:
		meaning = "When the value was printed. It may have been set long before."
	case f.Window != logline.Minute:
		meaning += " The minute lines count the same events: never add the two."
	}
	if !line.Stamp.Dated {
		e.say("time", "unknown", fmt.Sprintf("The line has no stamp. It is of one %s.", f.Window))
		return
	}
	if !line.Stamp.Zoned {
		meaning += " " + brokerZone
	}
	e.say("time", time.Unix(line.Stamp.Wall, 0).UTC().Format(time.DateTime), meaning)
}

func (e *explanation) key(stat *logindex.Stat, key string) {
	labels := stat.Labels(key)
	switch {
	case key == keytext.Overflow:
		e.say("key", key, "All that had no key of its own: writes past the cap on keys, and in hour and day lines the keys that were evicted.")
	case labels == nil:
		e.say("key", key, "")
	}
	for _, label := range labels {
		e.say(label.Name, label.Value, topicMeaning(label.Value))
	}
}

func (e *explanation) figures(stat *logindex.Stat, f *logline.Figures) {
	figure := func(has logline.Field, name string, value render.Cell, unit, meaning string) {
		if f.Has&has != 0 {
			e.say(name, strings.TrimSpace(value.String()+" "+unit), cmp.Or(meaning, figures[name]))
		}
	}
	unit := stat.Unit
	figure(logline.HasSum, "SUM", sumCell(f), unit, "")
	figure(logline.HasTimes, "TIMES", render.Int(f.Times), "", "")
	if f.Kind == logline.Timing {
		figure(logline.HasAvg, "AVGRT", render.Fine(f.Avg), unit, "")
	} else {
		figure(logline.HasTPS, "TPS", render.Float(f.TPS), cmp.Or(unit, "units")+"/s", "SUM divided by the window's seconds.")
		figure(logline.HasAvg, "AVGPT", render.Float(f.Avg), unit, "The average for one "+cmp.Or(stat.Per, "call")+".")
	}
	figure(logline.HasP50, "P50", render.Fine(f.P50), unit, "")
	figure(logline.HasP99, "P99", render.Fine(f.P99), unit, "")
	figure(logline.HasP999, "P999", render.Fine(f.P999), unit, "")
	if f.Has&logline.HasMax == 0 {
		figure(logline.HasP999, "QUANTILES", render.Text("buckets"), "", bucketRemark)
	}
	figure(logline.HasValue, "Value", levelCell(f), unit, figures["VALUE"])
	figure(logline.HasMin, "MIN", render.Fine(f.Min), unit, "")
	figure(logline.HasMax, "MAX", render.Fine(f.Max), unit, "")
	figure(logline.HasAge, "age", render.Float(f.Age), "s", "How long before the stamp the value was set.")
	figure(logline.HasSpan, "SPAN", render.Float(f.Span), "s", "")
}
