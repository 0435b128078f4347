package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) gaps() *cobra.Command {
	o := noRows()
	o.stats = append(o.stats, catalog.ScrapeGaps)
	cmd := command("gaps", "List the times for which a log has no lines",
		`List the times for which a source has no minute line of any stat: the process
was down, or that part of the log is lost. A key with no line outside a gap was
quiet. stats.log and store.log are judged apart.`,
		`  statroll gaps logs/
  statroll gaps --day yesterday --min 5m logs/`)
	shortest := lengthFlag(cmd, "min", "", "leave out shorter gaps")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.keepRepeats {
			return errors.New("--keep-repeats cannot apply: gaps counts no lines")
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		main := slices.IndexFunc(logindex.Logs, func(f logindex.Family) bool { return len(s.CoveredByAny(f)) > 0 })
		if main < 0 {
			return withHints(errors.New("no stamped minute, hour or day lines to judge by"), "The input has "+some(names(s.Stats(), statName), 30)+".")
		}
		ans := &answer{
			heading: s.heading("Gaps", logindex.Logs[main]),
			columns: []render.Column{
				s.sourceColumn(), textColumn("log"), textColumn("from"), textColumn("to"),
				numberColumn("seconds", "LENGTH"), {Name: "filled_seconds"}, {Name: "where"}, {Name: "cause"}, {Title: " "},
			},
		}
		watched := watchGaps{}
		if s.Stat(catalog.ScrapeGaps) != nil {
			s.Each(when.Always(), watched.add)
		}
		for _, f := range logindex.Logs {
			for _, g := range s.findGaps(f, func(source *logindex.Source) logindex.Ranges { return source.Running(f) }) {
				if g.Seconds() < shortest.seconds() {
					continue
				}
				filled, remark := s.Covered(g.source, f).Seconds(g.Range), g.remark()
				if filled > 0 {
					remark = "longer lines fill in " + render.Duration(filled)
				}
				cause := watched.at(g.source, g.From)
				if cause != "" {
					remark = watchGapWords(cause)
				}
				ans.add(render.Text(g.source.Name), render.Text(f.Log()), s.timeCell(g.From), s.timeCell(g.To),
					render.Seconds(g.Seconds()), render.Int(filled), render.Text(g.where), render.Text(cause), render.Text(remark))
			}
		}
		if len(ans.rows) == 0 {
			ans.remarks = []string{"None."}
		}
		return s.print(ans)
	})
}

// gap is a time that a source does not cover.
type gap struct {
	when.Range
	source *logindex.Source
	// where is "before", "inside" or "after" the source's lines.
	where string
	// notRunning says that the source's lines show its start, or its close, at that edge.
	notRunning bool
}

func (g gap) remark() string {
	if g.notRunning {
		return map[string]string{"before": "before it started", "after": "after it stopped"}[g.where]
	}
	return map[string]string{"before": "before the log begins", "after": "after the log ends"}[g.where]
}

// findGaps returns the holes that covered leaves in the selected time or, at an
// open end, up to where any source reaches.
func (s *session) findGaps(f logindex.Family, covered func(*logindex.Source) logindex.Ranges) (gaps []gap) {
	span := s.bounded(s.CoveredByAny(f).Bounds())
	for _, source := range s.Sources {
		if !source.Has(f) {
			continue
		}
		ranges := covered(source)
		for _, hole := range ranges.Holes(span) {
			g := gap{Range: hole, source: source, where: "inside"}
			switch bounds := ranges.Bounds(); {
			case len(ranges) == 0 || hole.To <= bounds.From:
				g.where, g.notRunning = "before", f == logindex.Keyed && len(ranges) > 0 && source.StartsAt(bounds.From)
			case hole.From >= bounds.To:
				g.where, g.notRunning = "after", f == logindex.Keyed && source.ClosesAt(bounds.To)
			}
			// Logs that are copied one after another never end together.
			if g.where == "inside" || hole.Seconds() > logindex.LongestMinute {
				gaps = append(gaps, g)
			}
		}
	}
	return gaps
}

// gapCaveats warns of the longest gaps, which every sum silently lacks.
func (s *session) gapCaveats(f logindex.Family) (caveats []string) {
	if !f.HasMinutes() {
		return nil
	}
	// A gap that several sources share is told once.
	var gaps []gap
	sharing := make(map[gap][]*logindex.Source)
	// Sources that come and go while others run, as pods do, lose nothing.
	turnover, byAny := make(map[string][]*logindex.Source), s.CoveredByAny(f)
	for _, g := range s.findGaps(f, func(source *logindex.Source) logindex.Ranges { return s.Covered(source, f) }) {
		rest := g.Clip(byAny.Bounds())
		if g.notRunning && !rest.Empty() && rest.Seconds()-byAny.Seconds(rest) <= logindex.LongestMinute {
			turnover[g.where] = append(turnover[g.where], g.source)
			continue
		}
		shared := gap{Range: g.Range, where: g.where}
		if sharing[shared] == nil {
			gaps = append(gaps, shared)
		}
		sharing[shared] = append(sharing[shared], g.source)
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(b.Seconds(), a.Seconds()) })

	const shown = 3
	for _, g := range gaps[:min(shown, len(gaps))] {
		caveat := "Gap: no lines"
		if len(sharing[g]) < len(s.sourcesOf(f)) {
			caveat += " of " + sourceNames(sharing[g])
		}
		caveat += fmt.Sprintf(" from %s (%s)", s.period(g.Range), render.Duration(g.Seconds()))
		if g.remark() != "" {
			caveat += ", " + g.remark()
		}
		caveats = append(caveats, caveat+".")
	}
	if more := len(gaps) - shown; more > 0 {
		caveats = append(caveats, fmt.Sprintf(`"statroll gaps" lists these and %d more.`, more))
	}
	if started := turnover["before"]; len(started) > 0 {
		caveats = append(caveats, "Started later than others: "+sourceNames(started)+".")
	}
	if stopped := turnover["after"]; len(stopped) > 0 {
		caveats = append(caveats, "Stopped earlier than others: "+sourceNames(stopped)+".")
	}
	return caveats
}
