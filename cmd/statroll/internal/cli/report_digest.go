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
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

// How many stats a digest has of each kind, how many of the counts have their
// busiest keys named, and how many keys.
const digestStats, digestKeyed, digestKeys = 6, 3, 3

// digest is the totals above a report's episodes.
type digest struct {
	*session
	failures []*meaning.Failures
	stats    map[*logindex.Stat]*statDigest
	keys     logindex.ByID[*keyDigest]
}

type statDigest struct {
	stat    *logindex.Stat
	timing  bool
	undated bool
	keys    []*keyDigest
	// slowest is the keys that are shown of a timing.
	slowest []*keyDigest
	distribution
}

type keyDigest struct {
	series *logindex.Series
	of     *statDigest
	distribution
}

func (s *statDigest) amount() totals.Sum { return s.Count(s.timing) }
func (k *keyDigest) amount() totals.Sum  { return k.Count(k.of.timing) }

func newDigest(s *session) *digest {
	return &digest{session: s, failures: meaning.FindFailures(s.Log), stats: make(map[*logindex.Stat]*statDigest)}
}

func (d *digest) key(series *logindex.Series) *keyDigest {
	key := d.keys.At(series.ID)
	if stat := series.Stat; *key == nil {
		if d.stats[stat] == nil {
			d.stats[stat] = &statDigest{stat: stat, timing: meaning.IsTiming(stat)}
		}
		*key = &keyDigest{series: series, of: d.stats[stat]}
		d.stats[stat].keys = append(d.stats[stat].keys, *key)
	}
	return *key
}

func (d *digest) add(r *logindex.Record) {
	if r.Kind > logline.Timing {
		return
	}
	key := d.key(r.Series)
	if key.of.undated = key.of.undated || !r.Dated; !key.of.timing {
		key.Sum.AddLine(&r.Figures)
		return
	}
	f := r.Figures
	if f.Times < p99Calls {
		f.Has &^= logline.HasP99
	}
	key.Add(&f)
	key.of.quantiles.Add(&f)
}

// finish leaves each stat with its totals and the keys that were not idle, the busiest first.
func (d *digest) finish() {
	for _, s := range d.stats {
		for _, k := range s.keys {
			s.Merge(&k.Totals)
		}
		s.keys = slices.DeleteFunc(s.keys, func(k *keyDigest) bool { return k.amount().IsZero() })
		slices.SortFunc(s.keys, func(a, b *keyDigest) int {
			return cmp.Or(b.amount().Compare(a.amount()), strings.Compare(a.series.Key, b.series.Key))
		})
	}
	d.findSlowest()
}

// largest returns the counts or the timings that a digest shows: those that people ask about
// first, and then by size. It has none that were idle, and none of the engine's own.
func (d *digest) largest(timings bool) (stats []*statDigest, omitted int) {
	prominence := make(map[*statDigest]int)
	for _, s := range d.stats {
		if !s.amount().IsZero() && !meaning.IsOwn(s.stat) && s.timing == timings {
			stats, prominence[s] = append(stats, s), d.prominence(s.stat)
		}
	}
	slices.SortFunc(stats, func(a, b *statDigest) int {
		return cmp.Or(prominence[b]-prominence[a], b.amount().Compare(a.amount()), strings.Compare(a.stat.Name, b.stat.Name))
	})
	return first(stats, digestStats), max(0, len(stats)-digestStats)
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// tables returns those that have rows, with their headings.
func (d *digest) tables() []*answer {
	all := append([]*answer{d.totalsTable(), d.keysTable(), d.failuresTable()}, d.distributionTables()...)
	return slices.DeleteFunc(all, func(ans *answer) bool { return len(ans.rows) == 0 })
}

func (d *digest) totalsTable() *answer {
	ans := &answer{heading: "Totals", columns: []render.Column{textColumn("stat"), numberColumn("", "TOTAL"), textColumn("unit"), numberColumn("", "PER SECOND")}}
	counts, omitted := d.largest(false)
	for _, s := range counts {
		var seconds int64
		if !s.undated {
			seconds = d.seconds(s.stat.Family(), d.span)[nil]
		}
		ans.add(render.Text(s.stat.Name), exact(s.amount()), render.Text(s.stat.Unit), scaled(s.amount(), s.amount().PerSecond(seconds)))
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
			share := k.amount().Float() / s.amount().Float()
			ans.add(render.Text(name), render.Key(k.series.Key), exact(k.amount()), render.Percent(share), render.Bar(share, 20))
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
		ans.add(render.Text(account.Stat().Name), exact(all.failed), shareCell(all.share()))
		for _, k := range first(named(failing), digestKeys) {
			ans.add(under(k), exact(k.amount()), shareCell(k.amount().Float()/all.calls.Float()))
		}
	}
	return ans
}

// faults has a sentence for each kind of fault that the engine counted.
func (d *digest) faults() (sentences []string) {
	for _, name := range catalog.Faults() {
		if s := d.stats[d.Stat(name)]; s != nil && len(s.keys) > 0 {
			each := names(s.keys, func(k *keyDigest) string {
				return fmt.Sprintf("%s for %s", exact(k.amount()), render.Key(k.series.Key))
			})
			sentences = append(sentences, fmt.Sprintf("Faults: %s has %s. %s", name, some(each, digestKeys), s.stat.Means))
		}
	}
	return sentences
}

func moreStats(n int) string { return fmt.Sprintf(`(%d more; "statroll list" names them)`, n) }
