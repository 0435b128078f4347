package cli

import (
	"cmp"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

func (s *session) topLevels(stat *logindex.Stat, order string, ans *answer) error {
	type levels struct {
		// last is the highest of its keys' last readings.
		last *reading
		max  logline.Figures
	}
	type gauge struct {
		reading
		of *levels
	}
	groups, members := newGrouper[levels](s.by...), newGrouper[gauge](byKey, bySource)
	err := s.each(func(r *logindex.Record) {
		g, m := &groups.of(r).value, &members.of(r).value
		m.add(r)
		if m.of = g; g.max.Has == 0 || r.Peak() > g.max.Peak() {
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
		ans.add(g.cells(levelCell(&g.value.last.figures).In(stat.Unit), peakCell(&g.value.max).In(stat.Unit), s.age(g.value.last), render.Text(stat.Unit))...)
	}
	return nil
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
		return cmp.Compare(b.value(s.Sources), a.value(s.Sources))
	})
	for _, g := range limited(s.options, ans, sorted) {
		ans.add(g.cells(render.Float(g.value.value(s.Sources)))...)
	}
	return nil
}
