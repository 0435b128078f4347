package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

func (a *app) top() *cobra.Command {
	o := new(options)
	cmd := command("top", "Rank the keys of a stat: how many, how slow, how high",
		`Rank the keys of one stat over the selected time.

A count is summed, with its rate over the time that the log covers. A timing has
its mean, weighted by the number of calls, and the worst P99 and maximum of any
one line: quantiles cannot be averaged. A gauge has its last value; a row of
several keys has the highest of theirs.`,
		`  statroll top --stat TOPIC_PUT_NUMS --day yesterday logs/
  statroll top --stat SNDBCK_PUT_NUMS --by group logs/
  statroll top --stat GROUP_GET_LATENCY --by topic,source --since 2h logs/
  statroll top --stat TOPIC_PUT_NUMS --limit 0 --format json logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "one row for each", byKey)
	var order string
	choice(cmd, &order, "sort", "auto", "the order of counts and timings", "auto", "sum", "times", "avg", "p99", "max", "name")
	o.limitFlag(cmd, 20, "rows")

	return a.question(cmd, o, func(s *session) error {
		stat, err := s.oneStat()
		if err != nil {
			return err
		}
		ans := &answer{heading: s.heading(stat.Name, family(stat)), caveats: s.gapCaveats(family(stat))}
		switch stat.Kind() {
		case logline.Gauge:
			err = s.topLevels(stat, ans)
		case logline.Rate:
			err = s.topRates(ans)
		default:
			err = s.topTotals(stat, order, ans)
		}
		if err != nil {
			return err
		}
		return s.print(ans)
	})
}

// totals is what the lines of a counter or a timing come to.
type totals struct {
	sum sum
	// implied is the sum of the lines that give only a count and an average.
	implied  float64
	mean     mean
	p99, max highest
}

func (t *totals) add(f *logline.Figures) {
	if f.Has&logline.HasSum != 0 {
		t.sum.add(f.Sum)
	} else {
		t.implied += f.Avg * float64(f.Times)
	}
	t.mean.add(f)
	t.p99.add(f.P99, f.Has&logline.HasP99 != 0 && f.Times > 0)
	t.max.add(f.Max, f.Has&logline.HasMax != 0 && f.Times > 0)
}

func (t *totals) sumCell() render.Cell {
	if t.implied != 0 {
		return render.Float(t.sum.float() + t.implied)
	}
	return t.sum.cell()
}

// compareTotals puts the largest first, and missing figures last.
func compareTotals(order string) func(a, b *totals) int {
	return func(a, b *totals) int {
		switch order {
		case "sum":
			return cmp.Or(cmp.Compare(b.sum.float()+b.implied, a.sum.float()+a.implied), b.sum.compare(a.sum))
		case "times":
			return b.mean.times.compare(a.mean.times)
		case "avg":
			return cmp.Compare(b.mean.value(), a.mean.value())
		case "p99":
			return cmp.Compare(b.p99.value(), a.p99.value())
		case "max":
			return cmp.Compare(b.max.value(), a.max.value())
		}
		return 0
	}
}

func (s *session) topTotals(stat *logindex.Stat, order string, ans *answer) error {
	groups := newGrouper[totals](s.by...)
	var all sum
	var levels int64
	undated, estimated := false, false
	err := s.eachOrQuiet(stat, func(r *logindex.Record) {
		if r.Kind == logline.Gauge {
			levels++
			return
		}
		groups.of(r).value.add(&r.Figures)
		all.add(r.Sum)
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
	sorted := limited(s.options, ans, groups.sorted(compareTotals(order)))
	if timing {
		timingRows(ans, groups, sorted, stat.Unit)
		if estimated {
			ans.caveats = append(ans.caveats, "TIMES is an estimate: these lines have only SUM and a rounded AVGPT.")
		}
		return nil
	}

	perCall := "AVG"
	if stat.Per != "" {
		perCall = "PER " + strings.ToUpper(stat.Per)
	}
	if !slices.ContainsFunc(sorted, func(g *group[totals]) bool { return g.value.mean.times != sum{} }) {
		perCall = ""
	}
	ans.columns = groups.columns(numberColumn("sum", withUnit("SUM", stat.Unit)), numberColumn("share", "SHARE"),
		numberColumn("tps", "PER SECOND"), numberColumn("avg", perCall), render.Column{Name: "unit"}, render.Column{Title: " "})
	seconds := make(map[*logindex.Source]int64)
	for source, covered := range s.coverage(family(stat)) {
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
				render.Float(t.sum.perSecond(seconds[g.source])).In(stat.Unit), render.Float(t.mean.value()).In(stat.Unit),
				render.Text(stat.Unit), render.Bar(t.sum.float()/largest.max, 20))
		})
	}
	return nil
}

func timingRows(ans *answer, groups *grouper[totals], sorted []*group[totals], unit string) {
	p99, highest := withUnit("WORST P99", unit), withUnit("MAX", unit)
	if !slices.ContainsFunc(sorted, func(g *group[totals]) bool { return g.value.max.seen }) {
		p99, highest = "", ""
	}
	ans.columns = groups.columns(numberColumn("times", "TIMES"), numberColumn("avg", withUnit("MEAN", unit)),
		numberColumn("worst_p99", p99), numberColumn("max", highest), numberColumn("sum", withUnit("SUM", unit)), render.Column{Name: "unit"})
	for _, g := range sorted {
		t := &g.value
		ans.add(g.cells(t.mean.times.cell(), render.Float(t.mean.value()).In(unit), render.Float(t.p99.value()).In(unit),
			render.Float(t.max.value()).In(unit), t.sumCell().In(unit), render.Text(unit))...)
	}
}

func (s *session) topLevels(stat *logindex.Stat, ans *answer) error {
	type levels struct {
		// last is the highest of its keys' last readings.
		last *reading
		max  logline.Figures
	}
	type member struct {
		reading
		of *levels
	}
	groups, members := newGrouper[levels](s.by...), newGrouper[member](byKey, bySource)
	err := s.each(func(r *logindex.Record) {
		g, m := &groups.of(r).value, &members.of(r).value
		m.add(r)
		if m.of = g; g.max.Has == 0 || r.Value > g.max.Value {
			g.max = r.Figures
		}
	})
	if err != nil {
		return err
	}
	for _, m := range members.all {
		if g := m.value.of; g.last == nil || m.value.value() > g.last.value() {
			g.last = &m.value.reading
		}
	}

	ans.columns = groups.columns(numberColumn("value", withUnit("LAST", stat.Unit)), numberColumn("max", withUnit("MAX", stat.Unit)),
		numberColumn("age_seconds", "AGE"), render.Column{Name: "unit"})
	sorted := groups.sorted(func(a, b *levels) int { return cmp.Compare(b.last.value(), a.last.value()) })
	for _, g := range limited(s.options, ans, sorted) {
		ans.add(g.cells(levelCell(&g.value.last.figures).In(stat.Unit), levelCell(&g.value.max).In(stat.Unit), s.age(g.value.last), render.Text(stat.Unit))...)
	}
	return nil
}

// rates is the mean of each source's rates, summed over the sources.
type rates map[*logindex.Source]*mean

func (m *rates) add(r *logindex.Record) {
	if r.Has&logline.HasTPS == 0 {
		return
	}
	if *m == nil {
		*m = make(rates)
	}
	if (*m)[r.Source] == nil {
		(*m)[r.Source] = new(mean)
	}
	(*m)[r.Source].total += r.TPS
	(*m)[r.Source].times.add(1)
}

// value adds in the order of sources, so that its last digit does not vary.
func (m rates) value(sources []*logindex.Source) float64 {
	var all mean
	for _, source := range sources {
		if m[source] != nil {
			all.total, all.times = all.total+m[source].value(), sum{lo: 1}
		}
	}
	return all.value()
}

// apartByKey keeps the store's four rates, which measure different things, from
// being added together.
func apartByKey(by []string) []string {
	if slices.Contains(by, byKey) {
		return by
	}
	return append([]string{byKey}, by...)
}

func (s *session) topRates(ans *answer) error {
	groups := newGrouper[rates](apartByKey(s.by)...)
	if err := s.each(func(r *logindex.Record) { groups.of(r).value.add(r) }); err != nil {
		return err
	}
	ans.columns = groups.columns(numberColumn("tps", "MEAN PER SECOND"))
	sorted := groups.sorted(func(a, b *rates) int { return cmp.Compare(b.value(s.Sources), a.value(s.Sources)) })
	for _, g := range limited(s.options, ans, sorted) {
		ans.add(g.cells(render.Float(g.value.value(s.Sources)))...)
	}
	return nil
}
