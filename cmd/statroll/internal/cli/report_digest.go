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
	stats map[*logindex.Stat]*statDigest
	last  *statDigest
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
	tallied
}

type keyDigest struct {
	series *logindex.Series
	tallied
}

// tallied is what the lines of a stat or of a key come to.
type tallied struct {
	// amount is the sum of a count, or the calls of a timing.
	amount sum
	// spread is nil for a count.
	*spread
}

func (t *tallied) add(f *logline.Figures, timing bool) {
	if !timing {
		t.amount.addLine(f)
		return
	}
	if t.spread == nil {
		t.spread = new(spread)
	}
	t.spread.add(f)
	t.amount = t.mean.times
}

func newDigest(s *session) *digest {
	return &digest{session: s, stats: make(map[*logindex.Stat]*statDigest)}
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
		key = &keyDigest{series: r.Series}
		d.bySeries[r.Series.ID], s.keys = key, append(s.keys, key)
	}
	s.undated = s.undated || !r.Dated
	s.add(&r.Figures, s.timing)
	if key.add(&r.Figures, s.timing); s.timing {
		s.quantiles.add(&r.Figures)
	}
}

// finish leaves each stat with the keys that were not idle, the busiest first.
func (d *digest) finish() error {
	for _, s := range d.stats {
		s.keys = slices.DeleteFunc(s.keys, func(k *keyDigest) bool { return k.amount == sum{} })
		slices.SortFunc(s.keys, func(a, b *keyDigest) int {
			return cmp.Or(b.amount.compare(a.amount), strings.Compare(a.series.Key, b.series.Key))
		})
	}
	return d.findSlowest()
}

// ranked returns the stats that fit and were not idle, those that people ask about
// first and then the largest. It has none of the engine's own.
func (d *digest) ranked(fits func(*statDigest) bool) (stats []*statDigest) {
	prominence := make(map[*statDigest]int)
	for _, s := range d.stats {
		if s.amount != (sum{}) && !meaning.IsOwn(s.stat) && fits(s) {
			stats, prominence[s] = append(stats, s), d.prominence(s.stat)
		}
	}
	slices.SortFunc(stats, func(a, b *statDigest) int {
		return cmp.Or(prominence[b]-prominence[a], b.amount.compare(a.amount), strings.Compare(a.stat.Name, b.stat.Name))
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
		ans.add(render.Text(s.stat.Name), s.amount.cell(), render.Text(s.stat.Unit), s.amount.scaled(s.amount.perSecond(seconds)))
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
			share := k.amount.float() / s.amount.float()
			ans.add(render.Text(name), render.Key(k.series.Key), k.amount.cell(), render.Percent(share), render.Bar(share, 20))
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

// failuresTable has the calls whose labels say that they failed.
func (d *digest) failuresTable() *answer {
	ans := &answer{heading: "Failures", columns: []render.Column{{Title: "FAILURES, BY KEY"}, numberColumn("", "FAILED"), numberColumn("", "OF ALL")}}
	shown := 0
	for _, s := range d.ranked(func(s *statDigest) bool { return !meaning.IsSize(s.stat) }) {
		failing := slices.DeleteFunc(slices.Clone(s.keys), func(k *keyDigest) bool { return !s.stat.IsFailure(k.series.Key) })
		if len(failing) == 0 {
			continue
		}
		if shown++; shown > digestKeyed {
			ans.omitted++
			continue
		}
		var failed sum
		for _, k := range failing {
			failed.addSum(k.amount)
		}
		ans.add(render.Text(s.stat.Name), failed.cell(), render.Percent(failed.float()/s.amount.float()))
		for _, k := range first(failing, digestKeys) {
			ans.add(under(k), k.amount.cell(), render.Percent(k.amount.float()/s.amount.float()))
		}
	}
	return ans
}

// faults has a sentence for each kind of fault that the engine counted.
func (d *digest) faults() (sentences []string) {
	for _, name := range catalog.Faults() {
		if s := d.stats[d.Stat(name)]; s != nil && len(s.keys) > 0 {
			each := names(s.keys, func(k *keyDigest) string { return fmt.Sprintf("%s for %s", k.amount.cell(), render.Key(k.series.Key)) })
			sentences = append(sentences, fmt.Sprintf("Faults: %s has %s. %s", name, some(each, digestKeys), s.stat.Means))
		}
	}
	return sentences
}

func moreStats(n int) string { return fmt.Sprintf(`(%d more; "statroll list" names them)`, n) }
