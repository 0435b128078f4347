package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/internal/failure"
	"github.com/statroll/statroll/internal/keytext"
)

// failedCalls is so many failures among so many calls. Those whose outcome was folded
// away are neither.
type failedCalls struct{ failed, calls, unknown totals.Sum }

func (f *failedCalls) add(side meaning.Side, r *logindex.Record) {
	var t totals.Totals
	t.Add(&r.Figures)
	f.addSum(side, t.Count(meaning.IsTiming(r.Series.Stat)))
}

func (f *failedCalls) addSum(side meaning.Side, n totals.Sum) {
	if side.Calls {
		f.calls.Add(n)
	}
	if side.Failed {
		f.failed.Add(n)
	} else if !side.Calls {
		f.unknown.Add(n)
	}
}

// share is not finite if there were no calls.
func (f *failedCalls) share() float64 { return f.failed.Float() / f.calls.Float() }

// shareCell is render.Percent that does not round a few failures to none.
func shareCell(share float64) render.Cell {
	if 0 < share && share < 0.001 {
		return render.Float(share).As(shareText(share))
	}
	return render.Percent(share)
}

// rankedFailures puts first the accounts that have a share, of the stats that people ask about.
func (s *session) rankedFailures(accounts []*meaning.Failures) []*meaning.Failures {
	rank := func(f *meaning.Failures) (prominence int, lines int64) {
		if f.Calls == nil {
			return math.MinInt, 0
		}
		return s.prominence(f.Calls), total(f.Calls.Lines)
	}
	return slices.SortedStableFunc(slices.Values(accounts), func(a, b *meaning.Failures) int {
		aProminence, aLines := rank(a)
		bProminence, bLines := rank(b)
		return cmp.Or(cmp.Compare(bProminence, aProminence), cmp.Compare(bLines, aLines))
	})
}

// chooseFailures returns the account of --stat or, with none, the foremost that has the labels asked for.
func (s *session) chooseFailures(labels []string) (*meaning.Failures, error) {
	all := slices.DeleteFunc(s.rankedFailures(meaning.FindFailures(s.Log)), func(f *meaning.Failures) bool { return f.Calls == nil })
	given := logindex.NewPatterns(s.statsGiven...)
	fitting := slices.DeleteFunc(slices.Clone(all), func(f *meaning.Failures) bool {
		return !slices.ContainsFunc(names(f.Stats(), statName), given.Match)
	})
	if len(fitting) == 0 {
		const rule = "A stat tells of failures by a label such as status, code, result or error.type, or by an errors stat beside it, which has no lines until a call fails."
		switch present := names(s.Stats(), statName); {
		case !slices.ContainsFunc(present, given.Match):
			return nil, s.noStat(s.statsGiven...)
		case len(all) == 0:
			return nil, withHints(errors.New("no stat tells which calls failed"), rule, "The input has "+some(present, 30)+".")
		}
		return nil, withHints(fmt.Errorf("%s does not tell which calls failed", alternatives(s.statsGiven)), rule,
			"These do: "+some(names(all, func(f *meaning.Failures) string { return f.Stat().Name }), 20)+".")
	}
	lacks := func(f *meaning.Failures) error {
		for _, stat := range f.Stats() {
			if i := slices.IndexFunc(labels, func(name string) bool { return !slices.Contains(stat.LabelNames(), name) }); i >= 0 {
				return withHints(fmt.Errorf("the keys of %s have no label %s", stat.Name, labels[i]), layoutHint(stat))
			}
		}
		return nil
	}
	chosen := fitting[max(0, slices.IndexFunc(fitting, func(f *meaning.Failures) bool { return lacks(f) == nil }))]
	return chosen, lacks(chosen)
}

func (s *session) topFailures(order string, byGiven bool) error {
	if !slices.Contains([]string{"auto", "sum", "times", "share", "name"}, order) {
		return fmt.Errorf("--sort %s cannot apply: failures sort by sum, times, share or name", order)
	}
	if len(s.keys) > 0 || byGiven && slices.Contains(s.by, byKey) {
		return withHints(errors.New("--failures cannot go by key, since a call's key may depend on whether it failed"), "Use labels, as in --by tenant or --label tenant=acme.")
	}
	by := slices.DeleteFunc(slices.Clone(s.by), func(name string) bool { return name == byKey })
	account, err := s.chooseFailures(slices.DeleteFunc(slices.AppendSeq(slices.Clone(by), maps.Keys(s.labels)), func(name string) bool { return name == bySource }))
	if err != nil {
		return err
	}
	if !byGiven {
		if by = account.Calls.LabelNames(); len(account.Calls.Layouts) == 1 {
			by = slices.Clone(account.Calls.Layouts[0])
		}
		by = slices.DeleteFunc(by, func(name string) bool { return failure.IsLabel(name) || !account.Divides(name) })
	}

	groups := newGrouper[failedCalls](by...)
	groups.acrossStats = true
	var all failedCalls
	err = s.each(func(r *logindex.Record) {
		if account.Has(r.Series.Stat) && r.Kind <= logline.Timing {
			side := account.Side(r.Series)
			groups.of(r).value.add(side, r)
			all.add(side, r)
		}
	})
	if err != nil {
		return err
	}
	if len(groups.all) == 0 {
		return s.noKey(account.Stats())
	}

	ans := &answer{
		heading: s.heading("Failures in "+strings.Join(names(account.Stats(), statName), " and "), logindex.Keyed), caveats: s.gapCaveats(logindex.Keyed),
		remarks: []string{fmt.Sprintf("In all, %s of %s calls failed: %s.", exact(all.failed), exact(all.calls), shareCell(all.share()))},
	}
	unknown := render.Column{Name: "unknown", Number: true}
	if !all.unknown.IsZero() {
		unknown.Title = "UNKNOWN"
		ans.caveats = append(ans.caveats, fmt.Sprintf("%s calls lost their outcome to %s, and are in no share.", exact(all.unknown), keytext.Overflow))
	}
	ans.columns = groups.columns(numberColumn("calls", "CALLS"), numberColumn("failed", "FAILED"), numberColumn("share", "SHARE"), unknown, render.Column{Title: " "})
	sorted := groups.sorted(func(a, b *failedCalls) int {
		switch order {
		case "name":
			return 0
		case "times":
			return b.calls.Compare(a.calls)
		case "share":
			return cmp.Compare(b.share(), a.share())
		}
		return b.failed.Compare(a.failed)
	})
	for _, g := range limited(s.options, ans, sorted) {
		f := &g.value
		ans.add(g.cells(exact(f.calls), exact(f.failed), shareCell(f.share()), exact(f.unknown), render.Bar(f.share(), 20))...)
	}
	return s.print(ans)
}
