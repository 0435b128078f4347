package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
	"github.com/statroll/statroll/internal/keytext"
)

func (a *app) stopped() *cobra.Command {
	o := new(options)
	cmd := command("stopped", "Find the producers and consumers that stopped, and when",
		`List the keys that were active in the selected time and are quiet at its end,
the busiest first. A gap in the log does not count as quiet.

Each source is judged by itself. Reads may only have moved to a replica, so give
its logs too: the last column names the sources where the key is still active.`,
		`  statroll stopped logs/
  statroll stopped --group 'billing*' --quiet 30m logs/`)
	o.statFlag(cmd, "the stats, by `name` or pattern", catalog.Defaults()...)
	o.keyFlags(cmd)
	quiet := lengthFlag(cmd, "quiet", "5m", "how long a key must have been quiet")
	o.limitFlag(cmd, 20, "rows")
	return a.question(cmd, o, func(s *session) error { return s.stopped(max(1, quiet.seconds())) })
}

// activity is when one key was busy on one source.
type activity struct {
	series *logindex.Series
	span   when.Range
	sum    totals.Sum
	// rate is over span, and quiet the covered seconds after it.
	rate  float64
	quiet int64
	// idleFrom is where its first line of zeros after span begins, if idle.
	idle     bool
	idleFrom int64
}

func (s *session) stopped(least int64) error {
	groups := newGrouper[activity](byKey, bySource)
	judged := false
	err := s.each(func(r *logindex.Record) {
		if !r.Dated || r.Kind > logline.Timing || r.Series.Stat.Family() != logindex.Keyed {
			return
		}
		switch judged = true; {
		case r.Series.IsOverflow():
			return
		case r.IsZero():
			if g := groups.find(member{r.Source, r.Series}); g != nil && !g.value.idle {
				g.value.idle, g.value.idleFrom = true, r.Covers.From
			}
			return
		}
		a := &groups.of(r).value
		a.idle = false
		if a.series == nil {
			a.series, a.span = r.Series, r.Covers
		}
		a.span.To = max(a.span.To, r.Covers.To)
		if r.Kind == logline.Timing {
			a.sum.AddInt(r.Times)
		} else {
			a.sum.AddLine(&r.Figures)
		}
	})
	if err != nil {
		return err
	}
	if !judged {
		return errors.New("the selection has no stamped counts or timings by which to tell who stopped")
	}

	covered := s.coverage(logindex.Keyed, when.Always())
	var unknown int64
	activeOn := make(map[*logindex.Series][]*group[activity])
	for _, g := range groups.all {
		a := &g.value
		a.rate = a.sum.PerSecond(covered[g.source].Seconds(a.span))
		quiet := when.Range{From: a.span.To, To: s.span.To}
		// Where lines go missing or into (other), only a line of zeros shows quiet.
		if g.source.Lossy() || slices.Contains(s.tally.Overflowed, g.stat) {
			if quiet.From = max(quiet.From, a.idleFrom); !a.idle {
				if covered[g.source].Seconds(quiet) >= least {
					unknown++
				}
				continue
			}
		}
		if a.quiet = covered[g.source].Seconds(quiet); a.quiet < least {
			activeOn[a.series] = append(activeOn[a.series], g)
		}
	}
	sorted := slices.DeleteFunc(groups.sorted(func(a, b *activity) int { return cmp.Compare(b.rate, a.rate) }),
		func(g *group[activity]) bool { return g.value.quiet < least })

	ans := &answer{heading: s.heading("Keys that stopped", logindex.Keyed), caveats: s.gapCaveats(logindex.Keyed)}
	if ans.caveats = append(ans.caveats, s.endedCaveats()...); unknown > 0 {
		ans.caveats = append(ans.caveats, fmt.Sprintf("Nothing is known of %s whose last lines are missing or under %s.", count(unknown, "key"), keytext.Overflow))
	}
	ans.columns = []render.Column{
		textColumn("stat"), textColumn("key"), s.sourceColumn(), textColumn("last_active"),
		numberColumn("quiet_seconds", "QUIET"), numberColumn("tps", "WAS/S"), textColumn("active_on"),
	}
	if len(s.Sources) == 1 {
		ans.columns[len(ans.columns)-1].Title = ""
	}
	for _, g := range limited(s.options, ans, sorted) {
		a := &g.value
		var elsewhere []string
		for _, other := range activeOn[a.series] {
			if other.value.span.To > a.span.To {
				elsewhere = append(elsewhere, other.source.Name)
			}
		}
		slices.Sort(elsewhere)
		ans.add(render.Text(g.stat.Name), keyCell(a.series.Key), render.Text(g.source.Name), s.timeCell(a.span.To),
			render.Seconds(a.quiet), render.Float(a.rate).In(g.stat.Unit), render.Text(strings.Join(elsewhere, " ")))
	}
	if len(sorted) == 0 {
		ans.remarks = []string{fmt.Sprintf("None: no key that was active has been quiet for the last %s.", render.Duration(least))}
	}
	return s.print(ans)
}
