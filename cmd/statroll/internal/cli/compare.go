package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) compare() *cobra.Command {
	o := new(options)
	cmd := command("compare", "Set rates or timings against an earlier time",
		`Rank keys by how far they rose above their own baseline: a count by its rate, and
a timing by its mean, with its P99 beside it. With --times, a timing counts as
its calls.

--against compares with the same hours of an earlier day; with no time given,
today's. Otherwise a time is compared with the time before it, or after it if the
log has nothing earlier. With neither, each key's busiest minute is compared with
its median minute. For the ranking, 1 a second is added to both rates, and 10
usual calls to a timing, so that a key that was nearly idle does not come first.`,
		`  statroll compare --stat JOB_TIME --by tenant --since 2h --against yesterday queue/
  statroll compare --since 03:05 --until 03:10 logs/
  statroll compare --stat SNDBCK_PUT_NUMS --by group --since 15m --baseline 2h logs/
  statroll compare logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one row for each", byKey)
	o.timesFlag(cmd)
	var base baseline
	cmd.Flags().Func("against", "compare with the same hours on an earlier `day`: yesterday, or a length such as 7d", base.setDays)
	complete(cmd, "against", "yesterday", "7d")
	base.reach = lengthFlag(cmd, "baseline", "", "how much time before the selected one to compare with (default all)")
	o.limitFlag(cmd, 10, "rows")

	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case base.reach.Duration > 0 && base.days > 0:
			return errors.New("--baseline cannot apply: --against says what to compare with")
		case base.reach.Duration > 0 && !o.times.IsSet():
			return errors.New("--baseline needs a time to come before, such as --since 15m")
		case base.days > 0 && !o.times.IsSet():
			o.times.Since = "today"
		}
		return nil
	}
	return a.question(cmd, o, func(s *session) error {
		stat, err := s.oneStat()
		if err != nil {
			return err
		}
		timing := s.kindOf(stat) == logline.Timing && s.times.IsSet()
		if !timing {
			if _, err := s.countedStat("Give a time, such as --since 1h, to compare its mean. --times compares the number of its calls."); err != nil {
				return err
			}
		}
		ans := &answer{heading: s.heading("Jumps in "+stat.Name, stat.Family()), caveats: s.gapCaveats(stat.Family())}
		groups := newGrouper[jump](s.by...)
		if s.times.IsSet() {
			err = s.jumpsInSpan(stat, groups, base, ans)
		} else {
			ans.remarks = []string{"Each key's busiest minute, against its median minute."}
			err = s.jumpsInPeaks(stat, groups)
		}
		if err != nil {
			return err
		}
		if timing {
			s.timingJumps(stat, groups, ans)
		} else {
			s.rateJumps(stat, groups, ans)
		}
		return s.print(ans)
	})
}

func changeCell(now, before float64) render.Cell {
	if (before == 0 || math.IsNaN(before)) && now > 0 {
		return render.Missing("new")
	}
	return render.Float(now / before).As(fmt.Sprintf("%.1fx", now/before))
}

func (s *session) rateJumps(stat *logindex.Stat, groups *grouper[jump], ans *answer) {
	unit := s.unitOf(stat)
	rate := unit + "/s"
	if unit == "" || unit == "bytes" {
		rate = "per second"
	}
	peakColumn := render.Column{Name: "peak_time"}
	if !s.times.IsSet() {
		peakColumn.Title = "MINUTE ENDING"
	}
	ans.columns = groups.columns(numberColumn("tps", withUnit("RATE", rate)), numberColumn("baseline_tps", "BASELINE"),
		numberColumn("ratio", "CHANGE"), peakColumn)
	score := func(j *jump) float64 { return (j.rate + 1) / (math.Abs(j.baseline) + 1) }
	for _, g := range limited(s.options, ans, groups.sorted(func(a, b *jump) int { return cmp.Compare(score(b), score(a)) })) {
		j, at := &g.value, render.Cell{}
		if j.peak.found {
			at = s.timeCell(j.peak.end)
		}
		ans.add(g.cells(render.Float(j.rate).In(unit), render.Float(j.baseline).In(unit), changeCell(j.rate, j.baseline), at)...)
	}
}

func (s *session) timingJumps(stat *logindex.Stat, groups *grouper[jump], ans *answer) {
	const usualCalls = 10
	score := func(j *jump) float64 {
		return (j.inside.Timed/j.outside.Mean() + usualCalls) / (j.inside.Times.Float() + usualCalls)
	}
	var p99, before string
	for _, g := range limited(s.options, ans, groups.sorted(func(a, b *jump) int { return cmp.Compare(score(b), score(a)) })) {
		now, then := &g.value.inside, &g.value.outside
		estimated := false
		for _, q := range []*totals.Quantiles{&now.quantiles, &then.quantiles} {
			if !math.IsNaN(q.Estimate(99)) {
				p99, before, estimated = "P99", "BASELINE", estimated || q.Incomplete()
			}
		}
		if estimated && !slices.Contains(ans.remarks, estimateRemark) {
			ans.remarks = append(ans.remarks, estimateRemark)
		}
		ans.add(g.cells(exact(now.Times), exact(then.Times), render.Fine(now.Mean()).In(stat.Unit), render.Fine(then.Mean()).In(stat.Unit),
			changeCell(now.Mean(), then.Mean()), now.p99Cell(stat.Unit), then.p99Cell(stat.Unit),
			render.Bool(estimated, ""), render.Text(stat.Unit))...)
	}
	ans.columns = groups.columns(numberColumn("times", "TIMES"), render.Column{Name: "baseline_times"},
		numberColumn("avg", withUnit("MEAN", stat.Unit)), numberColumn("baseline_avg", "BASELINE"), numberColumn("ratio", "CHANGE"),
		numberColumn("p99", p99), numberColumn("baseline_p99", before), render.Column{Name: "p99_estimated"}, render.Column{Name: "unit"})
}

// baseline says with what a time is compared.
type baseline struct {
	days  int
	reach *lengthValue
}

func (b *baseline) setDays(v string) error {
	const day = 24 * time.Hour
	if strings.EqualFold(v, "yesterday") {
		v = "1d"
	}
	length, err := when.Duration(v)
	if b.days = int(length / day); err != nil || length <= 0 || length%day != 0 {
		return errors.New("use yesterday, or whole days such as 7d")
	}
	return nil
}

// of returns the time to compare a span with.
func (b baseline) of(s *session, span when.Range, covered logindex.Ranges) when.Range {
	bounds, reach := covered.Bounds(), b.reach.seconds()
	if b.days > 0 {
		// The same hours on the clock, whatever it did in between.
		earlier := func(at int64) int64 { return s.Time(at).AddDate(0, 0, -b.days).Unix() }
		return when.Range{From: earlier(max(span.From, bounds.From)), To: earlier(min(span.To, bounds.To))}
	}
	base := when.Range{From: bounds.From, To: span.From}
	if reach > 0 {
		base.From = max(base.From, base.To-reach)
	}
	if !covered.Overlaps(base) || base.Empty() {
		if base = (when.Range{From: span.To, To: bounds.To}); reach > 0 {
			base.To = min(base.To, base.From+reach)
		}
	}
	return base
}

type jump struct {
	inside, outside distribution
	peak            busiest
	minutes         histogram
	rate, baseline  float64
	// The seconds for which all its lines are lost, in the selected time and in the baseline.
	lostInside, lostOutside int64
}

var errNoBaseline = errors.New("the log has no other time to compare with")

func (s *session) jumpsInSpan(stat *logindex.Stat, groups *grouper[jump], against baseline, ans *answer) error {
	covered := s.CoveredByAny(stat.Family())
	base := against.of(s, s.bounded(covered.Bounds()), covered)
	into := func(side func(*jump) *distribution) func(*logindex.Record) {
		return s.counting(func(r *logindex.Record) {
			side(&groups.of(r).value).add(&r.Figures, true)
		})
	}
	if err := s.eachOrQuiet(stat, into(func(j *jump) *distribution { return &j.inside }), func(*logindex.Record) {}); err != nil {
		return err
	}
	if against.days > 0 && !covered.Overlaps(base) {
		return withHints(fmt.Errorf("no lines from %s to compare with", s.period(base)), s.coversHint())
	} else if base.Empty() {
		return withHints(errNoBaseline, s.coversHint())
	}
	if tally := s.Each(base, into(func(j *jump) *distribution { return &j.outside })); tally.Straddling > 0 {
		ans.caveats = append(ans.caveats, fmt.Sprintf("The baseline leaves out %s whose window lies only partly in it. Select whole hours.", count(tally.Straddling, "line")))
	}
	if has := covered.Seconds(base); against.days > 0 && has < base.Seconds()-logindex.LongestMinute {
		ans.caveats = append(ans.caveats, "The log has only "+render.Duration(has)+" of the baseline.")
	}
	unknownMinutes(s, groups, s.span, func(g *group[jump], lost when.Range) { g.value.lostInside += lost.Seconds() })
	unknownMinutes(s, groups, base, func(g *group[jump], lost when.Range) { g.value.lostOutside += lost.Seconds() })
	inside, outside := s.seconds(stat.Family(), s.span), s.seconds(stat.Family(), base)
	for _, g := range groups.all {
		j := &g.value
		j.rate = j.inside.Sum.PerSecond(inside[g.source] - j.lostInside)
		j.baseline = j.outside.Sum.PerSecond(outside[g.source] - j.lostOutside)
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
	addMinute := func(g *group[jump]) func(int64, totals.Sum) {
		return func(end int64, total totals.Sum) {
			g.value.peak.consider(end, total)
			// The part of a minute at a start or a close would pass for a quiet one.
			if covered[g.source].Seconds(when.Range{From: end - 60, To: end}) == 60 {
				g.value.minutes.add(total.Float())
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
	unknownMinutes(s, groups, s.span, func(g *group[jump], lost when.Range) { g.value.lostOutside += lost.Seconds() })
	if covered[nil].Seconds(when.Always()) < 2*60 {
		return withHints(errNoBaseline, s.coversHint())
	}
	for _, g := range groups.all {
		j := &g.value
		j.peak.open.flush(addMinute(g))
		j.rate, j.baseline = j.peak.sum.PerSecond(60), j.minutes.median(wholeMinutes(covered[g.source])-j.lostOutside/60)/60
	}
	return nil
}

func wholeMinutes(covered logindex.Ranges) (n int64) {
	for _, r := range covered {
		n += max(0, r.To/60-(r.From+59)/60)
	}
	return n
}
