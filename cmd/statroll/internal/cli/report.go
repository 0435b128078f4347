package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) report() *cobra.Command {
	o := new(options)
	cmd := command("report", "Say what happened, when and on which source",
		`Print the totals, the busiest keys, the failures and the latency, and then a
timeline of episodes: failure, slow, climb, spike, drop, overflow, restart and
gap, and for a broker's groups stall and falling_behind. Each names the label
values that account for most of it, and has the command that shows more.

A call has failed if a label such as status, code, result or error.type says so,
or if an errors stat counts it. A timing's keys are ranked by their mean, but
those with few calls or little of its time come last. The engine's own faults,
such as failed exports, come at the end.

One cause is one episode, however many stats, keys and sources show it. The daily
rhythm is none, nor is a spike that comes at the same time every day. Baselines
are taken from all the input, whatever time and sources are selected. JSON and
CSV have the episodes alone, and all of them unless --limit is given.`,
		`  statroll report logs/
  statroll report --day yesterday --source broker-a --output report.html logs/
  statroll report --format json logs/`)
	o.statFlag(cmd, "the stats, by `name` or pattern (default all but a broker's by bytes, queue and broker)")
	o.limitFlag(cmd, 20, "episodes, the gravest")
	file := cmd.Flags().String("output", "", "also write the report, with charts, to an HTML `file`")
	_ = cmd.MarkFlagFilename("output", "html")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.noDerived = len(o.stats) == 0; o.window == "hour" || o.window == "day" {
			return fmt.Errorf("--window %s cannot apply: episodes are found in minutes", o.window)
		}
		return checkOutput(*file, ".html", ".htm")
	}
	return a.question(cmd, o, func(s *session) error {
		r := &report{session: s}
		if err := r.read(); err != nil {
			return err
		}
		if *file != "" {
			if err := r.writeHTML(*file); err != nil {
				return err
			}
			r.caveats = append(r.caveats, "Wrote "+*file+".")
		}
		if s.format != render.Table {
			return s.print(r.rows(cmd.Flags().Changed("limit")))
		}
		return r.writeText()
	})
}

// report is the digest of a log and its episodes.
type report struct {
	*session
	digest   *digest
	broker   *brokerDigest
	episodes []*episode.Episode
	caveats  []string
}

func (r *report) read() error {
	if !slices.ContainsFunc(r.Stats(), func(stat *logindex.Stat) bool { return stat.Selected }) {
		if len(r.stats) > 0 {
			return r.noStat(r.stats...)
		}
		return withHints(errors.New("the input has only stats that a report leaves out"), "Choose some with --stat: "+some(names(r.Stats(), statName), 30)+".")
	}
	r.digest, r.broker = newDigest(r.session), newBrokerDigest(r.session)
	finder := episode.NewFinder(r.Log, r.digest.failures)
	watched := watchGaps{}
	find, wait := logindex.Pipeline(finder.Add)
	err := r.eachOf(r.EachEverywhere, func(record *logindex.Record) {
		watched.add(record)
		if find(record); !r.broker.takes(record) && record.Selected {
			r.digest.add(record)
		}
	})
	if wait(); err != nil {
		return err
	}
	r.digest.finish()
	r.episodes = finder.Finish()
	for _, e := range r.episodes {
		for i := 0; e.Stat == nil && e.WatchCause == "" && i < len(e.Sources); i++ {
			e.WatchCause = watched.at(e.Sources[i], e.From)
		}
	}
	r.episodes = slices.DeleteFunc(r.episodes, func(e *episode.Episode) bool {
		inside := e.From < r.span.To && e.To > r.span.From
		return !inside || !slices.ContainsFunc(e.Sources, func(s *logindex.Source) bool { return s.Selected })
	})

	r.caveats = r.broker.finish()
	if !slices.ContainsFunc(r.Sources, func(s *logindex.Source) bool {
		return slices.ContainsFunc(logindex.Logs, func(f logindex.Family) bool { return len(s.Fine(f)) > 0 })
	}) {
		r.caveats = append(r.caveats, "The log has no stamped minutes of counts or timings, so no episode can be found.")
	}
	r.caveats = slices.Concat(r.digest.faults(), r.caveats, r.endedCaveats())
	return r.Err()
}

// severity has the kinds of episode, those that cost the users most first.
var severity = []episode.Kind{
	episode.Gap, episode.Failure, episode.Stall, episode.Slow, episode.FallingBehind, episode.Climb,
	episode.Restart, episode.Overflow, episode.Spike, episode.Drop,
}

// shown returns the episodes within --limit, in order of time. It takes the
// largest of each kind first, so that no kind crowds the others out.
func (r *report) shown() []*episode.Episode {
	if r.limit == 0 || len(r.episodes) <= r.limit {
		return r.episodes
	}
	ranked := slices.Clone(r.episodes)
	slices.SortStableFunc(ranked, func(a, b *episode.Episode) int { return cmp.Compare(b.Size, a.Size) })
	rank, seen := make(map[*episode.Episode]int), make(map[episode.Kind]int)
	for _, e := range ranked {
		rank[e] = seen[e.Kind]*len(severity) + slices.Index(severity, e.Kind)
		seen[e.Kind]++
	}
	slices.SortFunc(ranked, func(a, b *episode.Episode) int { return rank[a] - rank[b] })
	return slices.DeleteFunc(slices.Clone(r.episodes), func(e *episode.Episode) bool { return rank[e] > rank[ranked[r.limit-1]] })
}

// rows is the answer for scripts.
func (r *report) rows(limited bool) *answer {
	ans := &answer{caveats: r.caveats}
	for name := range strings.SplitSeq(columnsHelp["report"][0], ", ") {
		ans.columns = append(ans.columns, render.Column{Name: name})
	}
	episodes := r.episodes
	if limited {
		episodes = r.shown()
	}
	ans.omitted = len(r.episodes) - len(episodes)
	for _, e := range episodes {
		var source, stat string
		if len(e.Sources) == 1 {
			source = e.Sources[0].Name
		}
		var culpritShare, level, baseline render.Cell
		if e.Stat != nil {
			stat = e.Stat.Name
		}
		if len(e.Culprit.Labels) > 0 {
			culpritShare = render.Float(e.Culprit.Share)
		}
		if e.Stat != nil && e.Kind != episode.Overflow {
			level, baseline = render.Float(e.Level), render.Float(e.Baseline)
		}
		ans.add(render.Text(string(e.Kind)), render.Text(source), render.Text(e.Key), r.timeCell(e.From), r.timeCell(e.To), render.Bool(e.Ongoing, ""),
			render.Text(stat), render.Text(strings.Join(sortedNames(e.Sources), " ")), render.Float(roundSize(e.Size)), render.Text(sizeUnit(e)),
			render.Text(r.summary(e)), render.Text(strings.Join(r.command(e), " ")),
			render.Text(strings.Join(names(e.Culprit.Labels, labelText), ",")), culpritShare, level, baseline, render.Text(cmp.Or(e.WatchCause, causes[e.Cause])))
	}
	return ans
}

func sortedNames(sources []*logindex.Source) []string {
	return slices.Sorted(slices.Values(names(sources, sourceName)))
}

// bounds is the time of the keyed lines, since a daily total reaches back a day.
func (r *report) bounds() when.Range {
	if covered := r.CoveredByAny(logindex.Keyed); len(covered) > 0 {
		return covered.Bounds()
	}
	return r.Span
}

func (r *report) episodesTitle() string {
	if len(r.episodes) == 0 {
		return "No episodes"
	}
	return count(int64(len(r.episodes)), "episode")
}

func (r *report) writeText() error {
	out := bufio.NewWriter(r.Stdout)
	r.screen.Paragraph(out, render.Strong, r.headingOver("Report", r.bounds(), r.Sources))
	for _, table := range r.digest.tables() {
		fmt.Fprintln(out)
		if err := writeRows(out, render.Table, r.screen, table); err != nil {
			return err
		}
		if table.omitted > 0 {
			r.screen.Paragraph(out, render.Faint, moreStats(table.omitted))
		}
		r.paragraphs(out, table.remarks)
	}
	r.paragraphs(out, r.broker.buckets.remarks())

	fmt.Fprintln(out)
	r.screen.Paragraph(out, render.Strong, r.episodesTitle())
	shown := r.shown()
	for _, e := range shown {
		fmt.Fprintln(out)
		r.screen.Spaced(out, render.Strong, r.period(e.Range), string(e.Kind), r.where(e), subject(e))
		r.screen.Indented(out, r.summary(e))
		r.screen.Command(out, r.command(e))
	}
	if omitted := len(r.episodes) - len(shown); omitted > 0 {
		r.paragraphs(out, []string{omission(omitted)})
	}
	r.paragraphs(out, r.caveats)
	return out.Flush()
}
