package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/ledger"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) compare() *cobra.Command {
	o := new(options)
	cmd := command("compare", "Find the keys that jumped against their own baseline",
		`Rank keys by how far they rose above their own baseline. Retry and system topics
are keys like any other.

With a time, the rate in it is compared with the rate before it, or after it if
the log has nothing earlier. With none, each key's busiest minute is compared
with all its other minutes. For the ranking, 1 a second is added to both rates,
so that a few messages on an idle key do not come first.`,
		`  statroll compare logs/
  statroll compare --since 03:05 --until 03:10 logs/
  statroll compare --stat SNDBCK_PUT_NUMS --by group --since 15m --baseline 2h logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one row for each", byKey)
	reach := lengthFlag(cmd, "baseline", "", "how much time before the selected one to compare with (default all)")
	o.limitFlag(cmd, 10, "rows")

	return a.question(cmd, o, func(s *session) error {
		stat, err := s.countedStat()
		if err != nil {
			return err
		}
		ans := &answer{heading: s.heading("Jumps in "+stat.Name, family(stat)), caveats: s.gapCaveats(family(stat))}
		groups := newGrouper[jump](s.by...)
		peakColumn := render.Column{Name: "peak_time"}
		switch {
		case s.times.IsSet():
			err = s.jumpsInSpan(stat, groups, reach.seconds(), ans)
		case reach.Duration > 0:
			err = errors.New("--baseline needs a time to come before, such as --since 15m")
		default:
			peakColumn.Title = "MINUTE ENDING"
			ans.remarks = []string{"Each key's busiest minute, against all its other minutes."}
			err = s.jumpsInPeaks(stat, groups)
		}
		if err != nil {
			return err
		}

		rate := stat.Unit + "/s"
		if stat.Unit == "" || stat.Unit == "bytes" {
			rate = "per second"
		}
		ans.columns = groups.columns(numberColumn("tps", withUnit("RATE", rate)), numberColumn("baseline_tps", "BASELINE"),
			numberColumn("ratio", "CHANGE"), peakColumn)
		sorted := groups.sorted(func(a, b *jump) int { return cmp.Compare(b.score(), a.score()) })
		for _, g := range limited(s.options, ans, sorted) {
			j := &g.value
			ratio, at := render.Float(j.rate/j.baseline).As(fmt.Sprintf("%.1fx", j.rate/j.baseline)), render.Cell{}
			if j.baseline == 0 && j.rate > 0 {
				ratio = render.Missing("new")
			}
			if j.peak.found {
				at = s.timeCell(j.peak.end)
			}
			ans.add(g.cells(render.Float(j.rate).In(stat.Unit), render.Float(j.baseline).In(stat.Unit), ratio, at)...)
		}
		return s.print(ans)
	})
}

type jump struct {
	inside, outside sum
	peak            busiest
	rate, baseline  float64
}

func (j *jump) score() float64 { return (j.rate + 1) / (math.Abs(j.baseline) + 1) }

var errNoBaseline = errors.New("the log has no other time to compare with")

func (s *session) jumpsInSpan(stat *ledger.Stat, groups *grouper[jump], reach int64, ans *answer) error {
	covered := s.coverage(family(stat))
	bounds := covered[nil].Bounds()
	span := s.bounded(bounds)
	base := when.Range{From: bounds.From, To: span.From}
	if reach > 0 {
		base.From = max(base.From, base.To-reach)
	}
	if !covered[nil].Overlaps(base) || base.Empty() {
		if base = (when.Range{From: span.To, To: bounds.To}); reach > 0 {
			base.To = min(base.To, base.From+reach)
		}
	}

	err := s.eachOrQuiet(stat, func(r *ledger.Record) { groups.of(r).value.inside.add(r.Sum) }, func(*ledger.Record) {})
	if err != nil {
		return err
	}
	if base.Empty() {
		return withHints(errNoBaseline, s.coversHint())
	}
	if _, err := s.Each(base, func(r *ledger.Record) { groups.of(r).value.outside.add(r.Sum) }); err != nil {
		return err
	}
	for _, g := range groups.all {
		g.value.rate = g.value.inside.perSecond(covered[g.source].Seconds(span))
		g.value.baseline = g.value.outside.perSecond(covered[g.source].Seconds(base))
	}
	ans.remarks = []string{"The baseline is " + s.period(base) + "."}
	return nil
}

func (s *session) jumpsInPeaks(stat *ledger.Stat, groups *grouper[jump]) error {
	anyMinute := false
	err := s.each(func(r *ledger.Record) {
		if !r.Dated {
			return
		}
		j := &groups.of(r).value
		if j.outside.add(r.Sum); isOneMinute(r) {
			j.peak.add(r)
			anyMinute = true
		}
	})
	if err != nil {
		return err
	}
	if !anyMinute {
		return withHints(errors.New("no line is of one known minute"), "Give a time to compare, such as --since 1h.")
	}
	seconds := make(map[*ledger.Source]int64)
	for source, covered := range s.coverage(family(stat)) {
		seconds[source] = covered.Seconds(when.Always())
	}
	if seconds[nil] <= 60 {
		return withHints(errNoBaseline, s.coversHint())
	}
	for _, g := range groups.all {
		j := &g.value
		j.peak.finish()
		j.rate, j.baseline = j.peak.sum.perSecond(60), j.outside.minus(j.peak.sum).perSecond(seconds[g.source]-60)
	}
	return nil
}
