package cli

import (
	"cmp"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/grouping"
)

func (s *session) topLevels(stat *logindex.Stat, order string, ans *answer) error {
	groups := newGrouper[levels](s.by...)
	if err := s.each(func(r *logindex.Record) { groups.of(r).value.add(r, nil) }); err != nil {
		return err
	}
	for _, g := range groups.all {
		if g.value.settle(nil); len(g.value.byMember) > 1 && ans.remarks == nil {
			ans.remarks = []string{"A row of several keys or sources has " + combined(stat) + "."}
		}
	}

	ans.columns = groups.columns(numberColumn("value", withUnit("LAST", stat.Unit)), numberColumn("max", withUnit("MAX", stat.Unit)),
		numberColumn("age_seconds", "AGE"), render.Column{Name: "unit"})
	sorted := groups.sorted(func(a, b *levels) int {
		switch order {
		case "max":
			return cmp.Compare(b.max.Peak(), a.max.Peak())
		case "name":
			return 0
		}
		return cmp.Compare(b.last.value(), a.last.value())
	})
	for _, g := range limited(s.options, ans, sorted) {
		ans.add(g.cells(levelCell(&g.value.last.figures).In(stat.Unit), peakCell(&g.value.max).In(stat.Unit), s.age(&g.value.last), render.Text(stat.Unit))...)
	}
	return nil
}

// combined says how the levels of a gauge's keys make that of a group.
func combined(stat *logindex.Stat) string {
	if meaning.RuleOf(stat) == grouping.Sum {
		return "the sum of their levels"
	}
	return "the highest of their levels"
}

func (s *session) topRates(order string, ans *answer) error {
	groups := newGrouper[rates](apartByKey(s.by)...)
	if err := s.each(func(r *logindex.Record) { groups.of(r).value.add(r) }); err != nil {
		return err
	}
	ans.columns = groups.columns(numberColumn("tps", "MEAN PER SECOND"))
	sorted := groups.sorted(func(a, b *rates) int {
		if order == "name" {
			return 0
		}
		return cmp.Compare(b.value(), a.value())
	})
	for _, g := range limited(s.options, ans, sorted) {
		ans.add(g.cells(render.Float(g.value.value()))...)
	}
	return nil
}
