package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/internal/putbucket"
)

// A common rule calls a minute slow with more than 20 puts at 100 ms or above.
const (
	defaultSlow = episode.SlowPut
	defaultOver = 20
)

func (a *app) latency() *cobra.Command {
	o := &options{stats: []string{logline.PutLatency, logline.StoreRates}}
	cmd := command("latency", "Say when the broker was slow, and whether it was traffic or the disk",
		`Show the slow puts of each minute beside the put rate, and a histogram of all
puts, from store.log. Each source is judged by itself. Where there are more
minutes than --limit, those with the most slow puts are shown.

Traffic is blamed only if the share of slow puts rose with the rate, and that
rate was not served well at another time or by another source.

For other timings, such as GROUP_GET_LATENCY or CONSUME_RT, use "top" or "plot".`,
		`  statroll latency --around 03:07 logs/
  statroll latency --day yesterday --slow 500ms --over 0 logs/`)
	slow := lengthFlag(cmd, "slow", defaultSlow.String(), "a put is slow from this bucket edge on")
	over := cmd.Flags().Int64("over", defaultOver, "a minute is slow with more slow puts than this")
	complete(cmd, "over")
	o.limitFlag(cmd, 20, "minutes")

	var firstSlow int
	cmd.PreRunE = func(*cobra.Command, []string) error {
		firstSlow = bucketFrom(slow.Duration)
		if *over < 0 {
			return errors.New("--over cannot be negative")
		}
		if firstSlow < 0 {
			edges := names(putbucket.All[1:], func(b putbucket.Bucket) string { return b.From.String() })
			return fmt.Errorf("--slow: the log's buckets begin at %s", alternatives(edges))
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		if s.Stat(logline.PutLatency) == nil {
			return s.noStat(logline.PutLatency)
		}
		p := newPuts(s, firstSlow, *over)
		if err := s.eachOf(s.EachEverywhere, p.add); err != nil {
			return err
		}
		if p.finish(); len(p.minutes) == 0 {
			return s.noRecords(logindex.Tally{Outside: 1})
		}
		return s.print(p.answer())
	})
}

func (p *puts) answer() *answer {
	edge := putbucket.All[p.firstSlow].From.String()
	ans := &answer{
		heading: p.heading("Puts", logindex.StoreLog),
		columns: []render.Column{
			p.sourceColumn(), minuteColumn(), numberColumn("put_tps", "MSGS/S"), {Title: " "}, numberColumn("puts", "PUTS"),
			numberColumn("slow_puts", ">="+edge), {Title: " "}, {Name: "slow", Title: " "},
		},
		picture: p.drawHistogram, caveats: p.gapCaveats(logindex.StoreLog),
	}
	worst := slices.Clone(p.minutes)
	idle := func(m *putMinute) bool { return m.all.IsZero() }
	if p.limit > 0 && len(worst) > p.limit && !p.buckets.from(0).IsZero() {
		worst = slices.DeleteFunc(worst, idle)
	}
	slices.SortStableFunc(worst, func(a, b *putMinute) int { return b.slow.Compare(a.slow) })
	shown := limited(p.options, ans, worst)
	ans.omitted = len(p.minutes) - len(shown)
	slices.SortFunc(shown, inOrder)

	var rate, slow totals.Highest
	for _, m := range shown {
		rate.Add(m.tps.Max, true)
		slow.Add(max(m.slow.Float(), float64(p.over)), true)
	}
	for _, m := range shown {
		var at render.Cell
		if m.dated {
			at = p.timeCell(m.end)
		}
		ans.add(render.Text(m.source.Name), at, render.Float(m.tps.Value()), render.Bar(m.tps.Max/rate.Max, 10),
			exact(m.all), exact(m.slow), render.Bar(m.slow.Float()/slow.Max, 10), render.Bool(p.isSlow(m), "SLOW"))
	}
	ans.remarks = p.buckets.remarks()
	for _, source := range p.Sources {
		for _, verdict := range p.verdicts(source, edge) {
			ans.remarks = append(ans.remarks, p.about(source, verdict))
		}
	}
	return ans
}

func (p *puts) drawHistogram(w io.Writer) {
	all := p.buckets.from(0)
	var largest totals.Highest
	last := 0
	for i, n := range p.buckets {
		largest.Add(n.Float(), true)
		if !n.IsZero() {
			last = i
		}
	}
	ans := &answer{columns: []render.Column{{Title: "TOOK"}, numberColumn("", "PUTS"), numberColumn("", "SHARE"), {Title: " "}}}
	for i, n := range p.buckets[:last+1] {
		ans.add(render.Text(putbucket.All[i].Key), exact(n), render.Percent(n.Float()/all.Float()), render.Bar(n.Float()/largest.Max, 30))
	}
	fmt.Fprintln(w)
	_ = writeRows(w, render.Table, p.screen, ans) // The caller's writer keeps the error.
}
