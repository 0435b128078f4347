package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) compare() *cobra.Command {
	o := new(options)
	cmd := command("compare", "Find the keys that jumped against their own baseline",
		`Rank keys by how far they rose above their own baseline. Retry and system topics
are keys like any other. With --times, a timing counts as its calls.

With a time, the rate in it is compared with the rate before it, or after it if
the log has nothing earlier. With none, each key's busiest minute is compared
with its median minute. For the ranking, 1 a second is added to both rates, so
that a few messages on an idle key do not come first.`,
		`  statroll compare logs/
  statroll compare --since 03:05 --until 03:10 logs/
  statroll compare --stat SNDBCK_PUT_NUMS --by group --since 15m --baseline 2h logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one row for each", byKey)
	o.timesFlag(cmd)
	reach := lengthFlag(cmd, "baseline", "", "how much time before the selected one to compare with (default all)")
	o.limitFlag(cmd, 10, "rows")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		if reach.Duration > 0 && !o.times.IsSet() {
			return errors.New("--baseline needs a time to come before, such as --since 15m")
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		stat, err := s.countedStat("--times compares the number of its calls.")
		if err != nil {
			return err
		}
		ans := &answer{heading: s.heading("Jumps in "+stat.Name, stat.Family()), caveats: s.gapCaveats(stat.Family())}
		groups := newGrouper[jump](s.by...)
		peakColumn := render.Column{Name: "peak_time"}
		if s.times.IsSet() {
			err = s.jumpsInSpan(stat, groups, reach.seconds(), ans)
		} else {
			peakColumn.Title = "MINUTE ENDING"
			ans.remarks = []string{"Each key's busiest minute, against its median minute."}
			err = s.jumpsInPeaks(stat, groups)
		}
		if err != nil {
			return err
		}

		unit := s.unitOf(stat)
		rate := unit + "/s"
		if unit == "" || unit == "bytes" {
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
			ans.add(g.cells(render.Float(j.rate).In(unit), render.Float(j.baseline).In(unit), ratio, at)...)
		}
		return s.print(ans)
	})
}

type jump struct {
	inside, outside sum
	peak            busiest
	minutes         histogram
	rate, baseline  float64
	// The seconds for which all its lines are lost, in the selected time and in the baseline.
	lostInside, lostOutside int64
}

func (j *jump) score() float64 { return (j.rate + 1) / (math.Abs(j.baseline) + 1) }

var errNoBaseline = errors.New("the log has no other time to compare with")

func (s *session) jumpsInSpan(stat *logindex.Stat, groups *grouper[jump], reach int64, ans *answer) error {
	covered := s.coverage(stat.Family())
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

	err := s.eachOrQuiet(stat, s.counting(func(r *logindex.Record) { groups.of(r).value.inside.addLine(&r.Figures) }), func(*logindex.Record) {})
	if err != nil {
		return err
	}
	if base.Empty() {
		return withHints(errNoBaseline, s.coversHint())
	}
	if _, err := s.Each(base, s.counting(func(r *logindex.Record) { groups.of(r).value.outside.addLine(&r.Figures) })); err != nil {
		return err
	}
	err = unknownMinutes(s, groups, func(g *group[jump], lost when.Range) {
		g.value.lostInside += lost.Clip(span).Seconds()
		g.value.lostOutside += lost.Clip(base).Seconds()
	})
	if err != nil {
		return err
	}
	for _, g := range groups.all {
		j := &g.value
		j.rate = j.inside.perSecond(covered[g.source].Seconds(span) - j.lostInside)
		j.baseline = j.outside.perSecond(covered[g.source].Seconds(base) - j.lostOutside)
	}
	ans.remarks = []string{"The baseline is " + s.period(base) + "."}
	return nil
}

func (s *session) jumpsInPeaks(stat *logindex.Stat, groups *grouper[jump]) error {
	covered := make(map[*logindex.Source]logindex.Ranges)
	for _, source := range s.Sources {
		covered[source] = source.Fine(stat.Family())
		covered[nil] = append(covered[nil], covered[source]...)
	}
	covered[nil] = logindex.Union(covered[nil])
	addMinute := func(g *group[jump]) func(int64, sum) {
		return func(end int64, total sum) {
			g.value.peak.consider(end, total)
			// The part of a minute at a start or a close would pass for a quiet one.
			if covered[g.source].Seconds(when.Range{From: end - 60, To: end}) == 60 {
				g.value.minutes.add(total.float())
			}
		}
	}
	err := s.eachMinute(s.counting(func(r *logindex.Record) {
		g := groups.of(r)
		g.value.peak.open.add(r, addMinute(g))
	}))
	if err != nil {
		return err
	}
	if err := unknownMinutes(s, groups, func(g *group[jump], lost when.Range) { g.value.lostOutside += lost.Seconds() }); err != nil {
		return err
	}
	if covered[nil].Seconds(when.Always()) < 2*60 {
		return withHints(errNoBaseline, s.coversHint())
	}
	for _, g := range groups.all {
		j := &g.value
		j.peak.open.flush(addMinute(g))
		j.rate, j.baseline = j.peak.sum.perSecond(60), j.minutes.median(wholeMinutes(covered[g.source])-j.lostOutside/60)/60
	}
	return nil
}

func wholeMinutes(covered logindex.Ranges) (n int64) {
	for _, r := range covered {
		n += max(0, r.To/60-(r.From+59)/60)
	}
	return n
}
