package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
)

const (
	// p99Calls is how many calls a line needs for its P99 to be more than its MAX.
	p99Calls = 100
	// A key matters from so many calls and so much of its stat's time, or from half of that time.
	leastCalls, leastShare = 10, 0.01
)

// findSlowest chooses the keys to show of each timing, and reads their quantiles.
func (d *digest) findSlowest() {
	timings, _ := d.largest(true)
	wanted := make(map[*logindex.Series]*keyDigest)
	for _, s := range timings {
		s.slowest = s.slowestKeys()
		for _, k := range s.slowest {
			if s.quantiles.HasBins() {
				wanted[k.series] = k
			}
		}
	}
	if len(wanted) == 0 {
		return
	}
	d.Each(d.span, func(r *logindex.Record) {
		if k := wanted[r.Series]; k != nil && r.Kind <= logline.Timing {
			k.quantiles.Add(&r.Figures)
		}
	})
}

// slowestKeys ranks the keys that matter by their mean, and then the rest by their total.
func (s *statDigest) slowestKeys() []*keyDigest {
	rankingMean := func(k *keyDigest) float64 {
		if share := k.Timed / s.Timed; share < leastShare || k.amount().Float() < leastCalls && share < 0.5 {
			return 0
		}
		return k.Mean()
	}
	keys := named(s.keys)
	slices.SortStableFunc(keys, func(a, b *keyDigest) int {
		return cmp.Or(cmp.Compare(rankingMean(b), rankingMean(a)), cmp.Compare(b.Timed, a.Timed))
	})
	return first(keys, digestKeys)
}

// distributionTables returns one table of timings and one of other distributions.
func (d *digest) distributionTables() []*answer {
	stats, omitted := d.largest(true)
	timings := slices.DeleteFunc(slices.Clone(stats), func(s *statDigest) bool { return !meaning.MeasuresTime(s.stat) })
	others := slices.DeleteFunc(stats, func(s *statDigest) bool { return meaning.MeasuresTime(s.stat) })
	tables := []*answer{distributionTable("Latency", "TIMING, SLOWEST KEYS", timings), distributionTable("Distributions", "DISTRIBUTION, HIGHEST KEYS", others)}
	last := tables[min(1, len(others))]
	last.omitted = omitted
	if slices.ContainsFunc(slices.Concat(timings, others), func(s *statDigest) bool { return s.WorstP99.Seen && !s.quantiles.Known() }) {
		last.remarks = []string{worstRemark(fmt.Sprintf("one line of %d calls or more", p99Calls))}
	}
	if slices.ContainsFunc(slices.Concat(timings, others), (*statDigest).ByBucket) {
		last.remarks = append(last.remarks, bucketRemark)
	}
	return tables
}

func distributionTable(heading, title string, stats []*statDigest) *answer {
	ans := &answer{heading: heading}
	var p50, p99, worst, calls, peak string
	add := func(name render.Cell, s *distribution, unit string) {
		var line totals.Totals
		if s.quantiles.Known() {
			p50, p99 = "P50", "P99"
		} else if s.WorstP99.Seen {
			worst, calls, line = "WORST P99", "OF CALLS", s.Totals
		}
		if s.Max.Seen {
			peak = "MAX"
		}
		figure := func(v float64) render.Cell { return render.Fine(v).In(unit) }
		ans.add(name, exact(s.Times), figure(s.Mean()), figure(s.quantiles.At(50)), figure(s.quantiles.At(99)),
			figure(line.WorstP99.Value()), worstTimesCell(&line), figure(s.Max.Value()))
	}
	for _, s := range stats {
		add(render.Text(withUnit(s.stat.Name, s.stat.Unit)), &s.distribution, s.stat.Unit)
		for _, k := range s.slowest {
			add(under(k), &k.distribution, s.stat.Unit)
		}
	}
	ans.columns = []render.Column{
		{Title: title}, numberColumn("", "TIMES"), numberColumn("", "MEAN"), numberColumn("", p50), numberColumn("", p99),
		numberColumn("", worst), numberColumn("", calls), numberColumn("", peak),
	}
	return ans
}
