package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// How many stats a digest has of each kind, how many of the counts have their
// busiest keys named, and how many keys.
const digestStats, digestKeyed, digestKeys = 6, 3, 3

// digest is the totals above a report's episodes.
type digest struct {
	*session
	failures []*meaning.Failures
	stats    map[*logindex.Stat]*statDigest
	last     *statDigest
	// bySeries has an entry for each series with a record, by its ID.
	bySeries []*keyDigest
}

type statDigest struct {
	stat    *logindex.Stat
	timing  bool
	undated bool
	keys    []*keyDigest
	// slowest is the keys that are shown of a timing.
	slowest []*keyDigest
	totals
}

type keyDigest struct {
	series *logindex.Series
	timing bool
	totals
}

func (s *statDigest) amount() sum { return s.calls(s.timing) }
func (k *keyDigest) amount() sum  { return k.calls(k.timing) }

func newDigest(s *session) *digest {
	return &digest{session: s, failures: meaning.FindFailures(s.Log), stats: make(map[*logindex.Stat]*statDigest)}
}

func (d *digest) add(r *logindex.Record) {
	if r.Kind > logline.Timing {
		return
	}
	if stat := r.Series.Stat; d.last == nil || d.last.stat != stat {
		if d.stats[stat] == nil {
			d.stats[stat] = &statDigest{stat: stat, timing: meaning.IsTiming(stat)}
		}
		d.last = d.stats[stat]
	}
	if missing := r.Series.ID + 1 - len(d.bySeries); missing > 0 {
		d.bySeries = append(d.bySeries, make([]*keyDigest, missing)...)
	}
	s, key := d.last, d.bySeries[r.Series.ID]
	if key == nil {
		key = &keyDigest{series: r.Series, timing: s.timing}
		d.bySeries[r.Series.ID], s.keys = key, append(s.keys, key)
	}
	s.undated = s.undated || !r.Dated
	if !s.timing {
		s.sum.addLine(&r.Figures)
		key.sum.addLine(&r.Figures)
		return
	}
	f := r.Figures
	if f.Times < p99Calls {
		f.Has &^= logline.HasP99
	}
	s.add(&f)
	key.add(&f)
	s.quantiles.add(&f)
}

// finish leaves each stat with the keys that were not idle, the busiest first.
func (d *digest) finish() error {
	for _, s := range d.stats {
		s.keys = slices.DeleteFunc(s.keys, func(k *keyDigest) bool { return k.amount() == sum{} })
		slices.SortFunc(s.keys, func(a, b *keyDigest) int {
			return cmp.Or(b.amount().compare(a.amount()), strings.Compare(a.series.Key, b.series.Key))
		})
	}
	return d.findSlowest()
}

// ranked returns the stats that fit and were not idle, those that people ask about
// first and then the largest. It has none of the engine's own.
func (d *digest) ranked(fits func(*statDigest) bool) (stats []*statDigest) {
	prominence := make(map[*statDigest]int)
	for _, s := range d.stats {
		if s.amount() != (sum{}) && !meaning.IsOwn(s.stat) && fits(s) {
			stats, prominence[s] = append(stats, s), d.prominence(s.stat)
		}
	}
	slices.SortFunc(stats, func(a, b *statDigest) int {
		return cmp.Or(prominence[b]-prominence[a], b.amount().compare(a.amount()), strings.Compare(a.stat.Name, b.stat.Name))
	})
	return stats
}

// largest returns the counts or the timings that a digest shows.
func (d *digest) largest(timings bool) (stats []*statDigest, omitted int) {
	stats = d.ranked(func(s *statDigest) bool { return s.timing == timings })
	return first(stats, digestStats), max(0, len(stats)-digestStats)
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// tables returns those that have rows, with their headings.
func (d *digest) tables() []*answer {
	all := append([]*answer{d.totalsTable(), d.keysTable(), d.failuresTable()}, d.spreadTables()...)
	return slices.DeleteFunc(all, func(ans *answer) bool { return len(ans.rows) == 0 })
}

func (d *digest) totalsTable() *answer {
	ans := &answer{heading: "Totals", columns: []render.Column{textColumn("stat"), numberColumn("", "TOTAL"), textColumn("unit"), numberColumn("", "PER SECOND")}}
	counts, omitted := d.largest(false)
	for _, s := range counts {
		var seconds int64
		if !s.undated {
			seconds = d.CoveredByAny(s.stat.Family()).Seconds(d.span)
		}
		ans.add(render.Text(s.stat.Name), s.amount().cell(), render.Text(s.stat.Unit), s.amount().scaled(s.amount().perSecond(seconds)))
	}
	if ans.omitted = omitted; !slices.ContainsFunc(counts, func(s *statDigest) bool { return s.stat.Unit != "" }) {
		ans.columns[2].Title = ""
	}
	return ans
}

func (d *digest) keysTable() *answer {
	ans := &answer{heading: "Busiest keys", columns: []render.Column{textColumn("stat"), textColumn("busiest_keys"), numberColumn("", "SUM"), numberColumn("", "SHARE"), {Title: " "}}}
	counts, _ := d.largest(false)
	for _, s := range first(counts, digestKeyed) {
		name := s.stat.Name
		for _, k := range first(named(s.keys), digestKeys) {
			share := k.amount().float() / s.amount().float()
			ans.add(render.Text(name), render.Key(k.series.Key), k.amount().cell(), render.Percent(share), render.Bar(share, 20))
			name = ""
		}
	}
	return ans
}

// named returns a copy without the key of a stat that has no labels.
func named(keys []*keyDigest) []*keyDigest {
	return slices.DeleteFunc(slices.Clone(keys), func(k *keyDigest) bool { return k.series.Key == "" })
}

// under is the cell of a key in the rows below its stat.
func under(k *keyDigest) render.Cell {
	return render.Text("  " + render.Key(k.series.Key).String())
}

// failuresTable has the calls that failed, and the keys with most of them.
func (d *digest) failuresTable() *answer {
	ans := &answer{heading: "Failures", columns: []render.Column{{Title: "FAILURES, BY KEY"}, numberColumn("", "FAILED"), numberColumn("", "OF ALL")}}
	var told []*logindex.Stat
	for _, account := range d.rankedFailures(d.failures) {
		var all failedCalls
		var failing []*keyDigest
		for _, s := range []*statDigest{d.stats[account.Calls], d.stats[account.Errors]} {
			for i := 0; s != nil && i < len(s.keys); i++ {
				side := account.Side(s.keys[i].series)
				if all.addSum(side, s.keys[i].amount()); side.Failed {
					failing = append(failing, s.keys[i])
				}
			}
		}
		// An errors stat repeats what the labels of its calls have told.
		if len(failing) == 0 || account.Calls != nil && slices.Contains(told, account.Calls) {
			continue
		}
		if told = append(told, account.Calls); len(told) > digestKeyed {
			ans.omitted++
			continue
		}
		ans.add(render.Text(account.Stat().Name), all.failed.cell(), shareCell(all.share()))
		for _, k := range first(named(failing), digestKeys) {
			ans.add(under(k), k.amount().cell(), shareCell(k.amount().float()/all.calls.float()))
		}
	}
	return ans
}

// faults has a sentence for each kind of fault that the engine counted.
func (d *digest) faults() (sentences []string) {
	for _, name := range catalog.Faults() {
		if s := d.stats[d.Stat(name)]; s != nil && len(s.keys) > 0 {
			each := names(s.keys, func(k *keyDigest) string {
				return fmt.Sprintf("%s for %s", k.amount().cell(), render.Key(k.series.Key))
			})
			sentences = append(sentences, fmt.Sprintf("Faults: %s has %s. %s", name, some(each, digestKeys), s.stat.Means))
		}
	}
	return sentences
}

func moreStats(n int) string { return fmt.Sprintf(`(%d more; "statroll list" names them)`, n) }
