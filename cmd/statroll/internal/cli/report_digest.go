package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
)

// How many stats a digest has of each kind, how many of the counts have their
// busiest keys named, and how many keys.
const digestStats, digestKeyed, digestKeys = 6, 3, 3

// digest is the totals above a report's episodes.
type digest struct {
	*session
	stats map[*logindex.Stat]*statDigest
	keys  *grouper[sum]
	last  *statDigest
}

type statDigest struct {
	stat    *logindex.Stat
	timing  bool
	undated bool
	totals
}

func newDigest(s *session) *digest {
	return &digest{session: s, stats: make(map[*logindex.Stat]*statDigest), keys: newGrouper[sum](byKey)}
}

func (d *digest) add(r *logindex.Record) {
	if r.Kind > logline.Timing {
		return
	}
	if stat := r.Series.Stat; d.last == nil || d.last.stat != stat {
		if d.stats[stat] == nil {
			d.stats[stat] = &statDigest{stat: stat, timing: isTiming(stat)}
		}
		d.last = d.stats[stat]
	}
	if d.last.undated = d.last.undated || !r.Dated; d.last.timing {
		d.last.add(&r.Figures)
	} else {
		d.last.sum.addLine(&r.Figures)
		d.keys.of(r).value.addLine(&r.Figures)
	}
}

// largest returns the counts or the timings that a digest shows. RocketMQ's
// writes and reads come first, and the engine's own stats not at all.
func (d *digest) largest(timings bool) (stats []*statDigest, omitted int) {
	size := func(s *statDigest) sum {
		if s.timing {
			return s.mean.times
		}
		return s.sum
	}
	for _, s := range d.stats {
		if s.timing == timings && size(s) != (sum{}) && !strings.HasPrefix(s.stat.Name, "STATROLL_") {
			stats = append(stats, s)
		}
	}
	first := []string{catalog.Gets, catalog.Puts}
	slices.SortFunc(stats, func(a, b *statDigest) int {
		return cmp.Or(slices.Index(first, b.stat.Name)-slices.Index(first, a.stat.Name), size(b).compare(size(a)), strings.Compare(a.stat.Name, b.stat.Name))
	})
	return stats[:min(len(stats), digestStats)], max(0, len(stats)-digestStats)
}

// tables returns those that have rows, with their headings.
func (d *digest) tables() []*answer {
	return slices.DeleteFunc([]*answer{d.totalsTable(), d.keysTable(), d.latencyTable()}, func(ans *answer) bool { return len(ans.rows) == 0 })
}

func (d *digest) totalsTable() *answer {
	ans := &answer{heading: "Totals", columns: []render.Column{textColumn("stat"), numberColumn("", "TOTAL"), textColumn("unit"), numberColumn("", "PER SECOND")}}
	counts, omitted := d.largest(false)
	for _, s := range counts {
		var seconds int64
		if !s.undated {
			seconds = d.CoveredByAny(s.stat.Family()).Seconds(d.span)
		}
		ans.add(render.Text(s.stat.Name), s.sum.cell(), render.Text(s.stat.Unit), s.sum.scaled(s.sum.perSecond(seconds)))
	}
	if ans.omitted = omitted; !slices.ContainsFunc(counts, func(s *statDigest) bool { return s.stat.Unit != "" }) {
		ans.columns[2].Title = ""
	}
	return ans
}

func (d *digest) keysTable() *answer {
	ans := &answer{heading: "Busiest keys", columns: []render.Column{textColumn("stat"), textColumn("busiest_keys"), numberColumn("", "SUM"), numberColumn("", "SHARE"), {Title: " "}}}
	counts, _ := d.largest(false)
	sorted := d.keys.sorted(func(a, b *sum) int { return b.compare(*a) })
	for _, s := range counts[:min(len(counts), digestKeyed)] {
		name, shown := s.stat.Name, 0
		for _, g := range sorted {
			if g.stat == s.stat && g.names[0] != "" && g.value != (sum{}) && shown < digestKeys {
				share := g.value.float() / s.sum.float()
				ans.add(render.Text(name), render.Key(g.names[0]), g.value.cell(), render.Percent(share), render.Bar(share, 20))
				name, shown = "", shown+1
			}
		}
	}
	return ans
}

func (d *digest) latencyTable() *answer {
	ans := &answer{heading: "Latency"}
	timings, omitted := d.largest(true)
	var p50, p99, worst, calls string
	for _, s := range timings {
		var worstP99, worstTimes render.Cell
		if s.quantiles.known() {
			p50, p99 = "P50", "P99"
		} else if s.worst.seen {
			worst, calls, worstP99, worstTimes = "WORST P99", "OF CALLS", render.Fine(s.worst.max), render.Int(s.worstTimes)
		}
		ans.add(render.Text(withUnit(s.stat.Name, s.stat.Unit)), s.mean.times.cell(), render.Fine(s.mean.value()).In(s.stat.Unit),
			render.Fine(s.quantiles.at(50)).In(s.stat.Unit), render.Fine(s.quantiles.at(99)).In(s.stat.Unit), worstP99.In(s.stat.Unit), worstTimes)
	}
	ans.omitted, ans.columns = omitted, []render.Column{
		textColumn("timing"), numberColumn("", "TIMES"), numberColumn("", "MEAN"),
		numberColumn("", p50), numberColumn("", p99), numberColumn("", worst), numberColumn("", calls),
	}
	return ans
}

func moreStats(n int) string { return fmt.Sprintf(`(%d more; "statroll list" names them)`, n) }
