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
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// ranked is one row of top.
type ranked struct {
	totals
	p99 float64
	// unknown is the seconds for which all of its lines are lost.
	unknown int64
}

// compareTotals puts the largest first, and missing figures last.
func compareTotals(order string) func(a, b *ranked) int {
	return func(a, b *ranked) int {
		switch order {
		case "sum":
			return cmp.Or(cmp.Compare(b.sum.float()+b.implied, a.sum.float()+a.implied), b.sum.compare(a.sum))
		case "times":
			return b.mean.times.compare(a.mean.times)
		case "avg":
			return cmp.Compare(b.mean.value(), a.mean.value())
		case "p99":
			return cmp.Compare(b.p99, a.p99)
		case "max":
			return cmp.Compare(b.max.value(), a.max.value())
		}
		return 0
	}
}

func (s *session) topTotals(stat *logindex.Stat, order string, ans *answer) error {
	groups := newGrouper[ranked](s.by...)
	var all sum
	var levels int64
	var buckets putBuckets
	var bySource sourceTotals
	undated, estimated := false, false
	err := s.eachOrQuiet(stat, func(r *logindex.Record) {
		if r.Kind == logline.Gauge {
			levels++
			return
		}
		t := &groups.of(r).value
		if t.add(&r.Figures); order == "p99" {
			t.quantiles.addOrEstimate(&r.Figures)
		} else {
			t.quantiles.add(&r.Figures)
		}
		all.addLine(&r.Figures)
		bySource.add(r)
		buckets.add(r)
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
		g.value.p99 = g.value.totals.p99()
	}
	has := map[string]func(*group[ranked]) bool{
		"p99": func(g *group[ranked]) bool { return !math.IsNaN(g.value.p99) },
		"max": func(g *group[ranked]) bool { return g.value.max.seen },
	}[order]
	if has != nil && !slices.ContainsFunc(groups.all, has) {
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
	if checks := s.crossChecks(stat.Name); checks != nil && !undated {
		if err := s.EachCheck(s.span, func(r *logindex.Record) { checks[r.Source].add(r) }); err != nil {
			return err
		}
		ans.caveats = append(ans.caveats, s.crossCheckCaveats(checks, bySource.all())...)
	}
	if err := unknownMinutes(s, groups, func(g *group[ranked], lost when.Range) { g.value.unknown += lost.Clip(s.span).Seconds() }); err != nil {
		return err
	}

	s.countRows(ans, groups, sorted, stat, all, undated)
	return nil
}

// countRows gives each group's share of all, and its rate unless some lines are undated.
func (s *session) countRows(ans *answer, groups *grouper[ranked], sorted []*group[ranked], stat *logindex.Stat, all sum, undated bool) {
	perCall := "AVG"
	if stat.Per != "" {
		perCall = "PER " + strings.ToUpper(stat.Per)
	}
	if !slices.ContainsFunc(sorted, func(g *group[ranked]) bool { return g.value.mean.times != sum{} }) {
		perCall = ""
	}
	ans.columns = groups.columns(numberColumn("sum", withUnit("SUM", stat.Unit)), numberColumn("share", "SHARE"),
		numberColumn("tps", "PER SECOND"), numberColumn("avg", perCall), render.Column{Name: "unit"}, render.Column{Title: " "})
	seconds := make(map[*logindex.Source]int64)
	for source, covered := range s.coverage(stat.Family()) {
		// Lines with no stamp add to the sum and not to the time.
		if !undated {
			seconds[source] = covered.Seconds(s.span)
		}
	}
	var largest highest
	for _, g := range sorted {
		largest.add(g.value.sum.float(), true)
	}
	for _, g := range sorted {
		t := &g.value
		ans.addLater(func() []render.Cell {
			return g.cells(t.sum.cell().In(stat.Unit), render.Percent(t.sum.float()/all.float()),
				t.sum.scaled(t.sum.perSecond(seconds[g.source]-t.unknown)).In(stat.Unit), t.sum.scaled(t.mean.value()).In(stat.Unit),
				render.Text(stat.Unit), render.Bar(t.sum.float()/largest.max, 20))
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
	merged := func(t *ranked) bool { return t.quantiles.known() }
	onlyWorst := func(t *ranked) bool { return t.worst.seen && !t.quantiles.known() }
	estimated := func(t *ranked) bool { return t.quantiles.incomplete && !t.quantiles.lacking }
	spare := func(c render.Column) render.Column {
		c.Spare = c.Name != order
		return c
	}
	// Scripts may rely on the order of the fields, so the newer ones come last for them.
	ans.columns = groups.columns(numberColumn("times", "TIMES"), numberColumn("avg", withUnit("MEAN", unit)),
		numberColumn("", title("P50", merged)), numberColumn("", cmp.Or(title("P99", merged), title("P99", estimated))),
		numberColumn("worst_p99", title("WORST P99", onlyWorst)), numberColumn("", title("OF CALLS", onlyWorst)),
		spare(numberColumn("max", title("MAX", func(t *ranked) bool { return t.max.seen }))), spare(numberColumn("sum", withUnit("SUM", unit))), render.Column{Name: "unit"},
		render.Column{Name: "worst_p99_times"}, render.Column{Name: "p50"}, render.Column{Name: "p99"}, render.Column{Name: "p99_estimate"})
	for _, g := range sorted {
		t := &g.value
		p50, p99 := render.Fine(t.quantiles.at(50)).In(unit), render.Fine(t.quantiles.at(99)).In(unit)
		calls, estimate := t.worst.callsCell(), render.Cell{}
		if estimated(t) {
			estimate = t.quantiles.p99Cell(unit)
		}
		ans.add(g.cells(t.mean.times.cell(), render.Fine(t.mean.value()).In(unit), p50, t.quantiles.p99Cell(unit), render.Fine(t.worst.value()).In(unit), calls,
			render.Fine(t.max.value()).In(unit), t.sumCell().In(unit), render.Text(unit), calls, p50, p99, estimate)...)
	}
	if title("P99", estimated) != "" {
		ans.remarks = append(ans.remarks, estimateRemark)
	} else if title("P99", onlyWorst) != "" {
		ans.remarks = append(ans.remarks, worstRemark("one line")+" --sort p99 estimates it.")
	}
	if title("P99", (*ranked).byBucket) != "" {
		ans.remarks = append(ans.remarks, bucketRemark)
	}
}
