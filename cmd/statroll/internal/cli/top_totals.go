package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// ranked is one row of top.
type ranked struct {
	distribution
	// rank is its P99, if it is sorted by that.
	rank float64
	// unknown is the seconds for which all of its lines are lost.
	unknown int64
}

// compareTotals puts the largest first, and missing figures last.
func compareTotals(order string) func(a, b *ranked) int {
	return func(a, b *ranked) int {
		switch order {
		case "sum":
			return cmp.Or(cmp.Compare(b.Total(), a.Total()), b.Sum.Compare(a.Sum))
		case "times":
			return b.Times.Compare(a.Times)
		case "avg":
			return cmp.Compare(b.Mean(), a.Mean())
		case "p99":
			return cmp.Compare(b.rank, a.rank)
		case "max":
			return cmp.Compare(b.Max.Value(), a.Max.Value())
		}
		return 0
	}
}

func (s *session) topTotals(stat *logindex.Stat, order string, ans *answer) error {
	groups := newGrouper[ranked](s.by...)
	var all totals.Sum
	var levels int64
	var buckets putBuckets
	checks := s.crossChecks(stat)
	undated, estimated := false, false
	err := s.eachOrQuiet(stat, func(r *logindex.Record) {
		if r.Kind == logline.Gauge {
			levels++
			return
		}
		groups.of(r).value.add(&r.Figures, order == "p99")
		all.AddLine(&r.Figures)
		buckets.add(r)
		checks.add(r)
		undated = undated || !r.Dated
		estimated = estimated || r.Has&logline.HasTimes == 0
	}, func(r *logindex.Record) { groups.of(r) })
	if err != nil {
		return err
	}
	if levels > 0 {
		s.note(fmt.Sprintf("left out %s of %s, which cannot be added to its counts", count(levels, "gauge line"), stat.Name))
	}

	timing := stat.Kind() == logline.Timing
	if order == "auto" {
		if order = "sum"; timing {
			order = "avg"
		}
	}
	for _, g := range groups.all {
		g.value.rank = g.value.p99()
	}
	has := map[string]func(*group[ranked]) bool{
		"p99": func(g *group[ranked]) bool { return !math.IsNaN(g.value.rank) },
		"max": func(g *group[ranked]) bool { return g.value.Max.Seen },
	}[order]
	if has != nil && s.idle == nil && !slices.ContainsFunc(groups.all, has) {
		return fmt.Errorf("--sort %s cannot apply: the lines of %s have no %s", order, stat.Name, strings.ToUpper(order))
	}
	sorted := limited(s.options, ans, groups.sorted(compareTotals(order)))
	if timing {
		timingRows(ans, groups, sorted, stat.Unit, order)
		if estimated {
			ans.caveats = append(ans.caveats, "TIMES is an estimate: these lines have only SUM and a rounded AVGPT.")
		}
		return nil
	}

	if len(s.keys) == 0 {
		ans.remarks = buckets.remarks()
	}
	if checks.bySource != nil {
		s.EachCheck(s.span, checks.add)
		ans.caveats = append(ans.caveats, checks.caveats()...)
	}
	unknownMinutes(s, groups, s.span, func(g *group[ranked], lost when.Range) { g.value.unknown += lost.Seconds() })
	s.countRows(ans, groups, sorted, stat, all, undated)
	return nil
}

// countRows gives each group's share of all, and its rate unless some lines are undated.
func (s *session) countRows(ans *answer, groups *grouper[ranked], sorted []*group[ranked], stat *logindex.Stat, all totals.Sum, undated bool) {
	perCall := "AVG"
	if stat.Per != "" {
		perCall = "PER " + strings.ToUpper(stat.Per)
	}
	if !slices.ContainsFunc(sorted, func(g *group[ranked]) bool { return !g.value.Times.IsZero() }) {
		perCall = ""
	}
	ans.columns = groups.columns(numberColumn("sum", withUnit("SUM", stat.Unit)), numberColumn("share", "SHARE"),
		numberColumn("tps", "PER SECOND"), numberColumn("avg", perCall), render.Column{Name: "unit"}, render.Column{Title: " "})
	seconds := s.seconds(stat.Family(), s.span)
	if undated {
		clear(seconds) // Lines with no stamp add to the sum and not to the time.
	}
	var largest totals.Highest
	for _, g := range sorted {
		largest.Add(g.value.Sum.Float(), true)
	}
	for _, g := range sorted {
		t := &g.value
		ans.addLater(func() []render.Cell {
			return g.cells(exact(t.Sum).In(stat.Unit), render.Percent(t.Sum.Float()/all.Float()),
				scaled(t.Sum, t.Sum.PerSecond(seconds[g.source]-t.unknown)).In(stat.Unit), scaled(t.Sum, t.Mean()).In(stat.Unit),
				render.Text(stat.Unit), render.Bar(t.Sum.Float()/largest.Max, 20))
		})
	}
}

func timingRows(ans *answer, groups *grouper[ranked], sorted []*group[ranked], unit, order string) {
	title := func(name string, shown func(*ranked) bool) string {
		if !slices.ContainsFunc(sorted, func(g *group[ranked]) bool { return shown(&g.value) }) {
			return ""
		}
		return name
	}
	merged := func(t *ranked) bool { return t.quantiles.Known() }
	onlyWorst := func(t *ranked) bool { return t.WorstP99.Seen && !t.quantiles.Known() }
	estimated := func(t *ranked) bool { return t.quantiles.Estimated() }
	spare := func(c render.Column) render.Column {
		c.Spare = c.Name != order
		return c
	}
	// Scripts may rely on the order of the fields, so the newer ones come last for them.
	ans.columns = groups.columns(numberColumn("times", "TIMES"), numberColumn("avg", withUnit("MEAN", unit)),
		numberColumn("", title("P50", merged)), numberColumn("", cmp.Or(title("P99", merged), title("P99", estimated))),
		numberColumn("worst_p99", title("WORST P99", onlyWorst)), numberColumn("", title("OF CALLS", onlyWorst)),
		spare(numberColumn("max", title("MAX", func(t *ranked) bool { return t.Max.Seen }))), spare(numberColumn("sum", withUnit("SUM", unit))), render.Column{Name: "unit"},
		render.Column{Name: "worst_p99_times"}, render.Column{Name: "p50"}, render.Column{Name: "p99"}, render.Column{Name: "p99_estimate"})
	for _, g := range sorted {
		t := &g.value
		p50, p99 := render.Fine(t.quantiles.At(50)).In(unit), render.Fine(t.quantiles.At(99)).In(unit)
		calls, estimate := worstTimesCell(&t.Totals), render.Cell{}
		if estimated(t) {
			estimate = t.p99Cell(unit)
		}
		ans.add(g.cells(exact(t.Times), render.Fine(t.Mean()).In(unit), p50, t.p99Cell(unit), render.Fine(t.WorstP99.Value()).In(unit), calls,
			render.Fine(t.Max.Value()).In(unit), totalCell(&t.Totals).In(unit), render.Text(unit), calls, p50, p99, estimate)...)
	}
	if title("P99", estimated) != "" {
		ans.remarks = append(ans.remarks, estimateRemark)
	} else if title("P99", onlyWorst) != "" {
		ans.remarks = append(ans.remarks, worstRemark("one line")+" --sort p99 estimates it.")
	}
	if title("P99", (*ranked).ByBucket) != "" {
		ans.remarks = append(ans.remarks, bucketRemark)
	}
}
