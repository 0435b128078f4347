package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

func (a *app) peak() *cobra.Command {
	o := new(options)
	cmd := command("peak", "Find the busiest minutes",
		`Find the busiest minutes of a count, over all selected keys and sources, and the
key that had the most in each. With --by, find the busiest minute of each row.`,
		`  statroll peak logs/
  statroll peak --stat GROUP_GET_SIZE --by group --day yesterday logs/`)
	o.oneStatFlag(cmd)
	o.keyFlags(cmd)
	o.byFlag(cmd, "the peak of each")
	o.limitFlag(cmd, 5, "rows")

	return a.question(cmd, o, func(s *session) error {
		stat, err := s.countedStat()
		if err != nil {
			return err
		}
		ans := &answer{
			heading: s.heading("Peak minutes of "+stat.Name, stat.Family()),
			columns: []render.Column{minuteColumn(), numberColumn("sum", withUnit("SUM", stat.Unit)), numberColumn("tps", "PER SECOND")},
			caveats: s.gapCaveats(stat.Family()),
		}
		if len(s.by) > 0 {
			err = s.peakOfEach(stat, ans)
		} else {
			err = s.peakMinutes(stat, ans)
		}
		if err != nil {
			return err
		}
		return s.print(ans)
	})
}

func minuteColumn() render.Column { return render.Column{Name: "time", Title: "MINUTE ENDING"} }

// minuteCells gives the rate over the part of the minute that is covered, as the
// line of a start or a close does.
func (s *session) minuteCells(stat *logindex.Stat, covered logindex.Ranges, end int64, total totals.Sum) []render.Cell {
	seconds := covered.Seconds(when.Range{From: end - 60, To: end})
	return []render.Cell{s.timeCell(end), exact(total).In(stat.Unit), render.Float(total.PerSecond(seconds)).In(stat.Unit)}
}

// eachMinute is each for the records that are one known minute.
func (s *session) eachMinute(use func(*logindex.Record)) error {
	var used, other int64
	err := s.each(func(r *logindex.Record) {
		if !r.IsOneMinute() {
			other++
			return
		}
		used++
		use(r)
	})
	switch {
	case err != nil:
		return err
	case used == 0:
		return withHints(errors.New("no line is of one known minute"), `Hour lines, day lines and lines with no stamp have no peak; "top" sums them.`)
	case other > 0:
		s.note(fmt.Sprintf("left out %s with no stamp or of more than a minute", count(other, "line")))
	}
	return nil
}

func (s *session) peakOfEach(stat *logindex.Stat, ans *answer) error {
	groups := newGrouper[busiest](s.by...)
	if err := s.eachMinute(func(r *logindex.Record) { groups.of(r).value.add(r) }); err != nil {
		return err
	}
	for _, g := range groups.all {
		g.value.finish()
	}
	ans.columns = groups.columns(ans.columns...)
	covered := s.coverage(stat.Family(), s.span)
	for _, g := range limited(s.options, ans, groups.sorted(func(a, b *busiest) int { return b.sum.Compare(a.sum) })) {
		ans.add(g.cells(s.minuteCells(stat, covered[g.source], g.value.end, g.value.sum)...)...)
	}
	return nil
}

func (s *session) peakMinutes(stat *logindex.Stat, ans *answer) error {
	type minute struct {
		end         int64
		sum, keySum totals.Sum
		key         string
		hasKey      bool
	}
	minutes := make(map[int64]*minute)
	into := func(key string) func(int64, totals.Sum) {
		return func(end int64, total totals.Sum) {
			m := minutes[end]
			if m == nil {
				m = &minute{end: end}
				minutes[end] = m
			}
			m.sum.Add(total)
			if c := total.Compare(m.keySum); !m.hasKey || c > 0 || c == 0 && key < m.key {
				m.key, m.keySum, m.hasKey = key, total, true
			}
		}
	}
	keys := newGrouper[minuteSums](byKey)
	if err := s.eachMinute(func(r *logindex.Record) { keys.of(r).value.add(r, into(r.Series.Key)) }); err != nil {
		return err
	}
	for _, g := range keys.all {
		g.value.flush(into(g.names[0]))
	}

	sorted := slices.SortedFunc(maps.Values(minutes), func(a, b *minute) int {
		return cmp.Or(b.sum.Compare(a.sum), cmp.Compare(a.end, b.end))
	})
	ans.columns = append(ans.columns, textColumn("largest_key"), numberColumn("largest_sum", "ITS SUM"))
	covered := s.CoveredByAny(stat.Family())
	for _, m := range limited(s.options, ans, sorted) {
		ans.add(append(s.minuteCells(stat, covered, m.end, m.sum), keyCell(m.key), exact(m.keySum).In(stat.Unit))...)
	}
	ans.omitted = 0 // That other minutes were less busy goes without saying.
	return nil
}
