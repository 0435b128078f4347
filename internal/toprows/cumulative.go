package toprows

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

const (
	// halfLife is how quickly what a key has gained stops making it busy.
	halfLife = time.Minute
	// lead is how many times as busy as a leader a key must be to take its place.
	lead = 1.5
)

// Cumulative bounds an export of totals since start. It gives series to each stat's n
// busiest keys, and to folded rows for the others.
//
// A series has what its rows gained while they counted towards it, so it never falls. A reader
// sees only how a series grows. So a new one is at 0 until every reader has seen it, and one
// that is no longer used stays until every reader has seen its last figures. Meanwhile a key
// counts towards its folded row, and what has no series that is ready is held back. Only the
// first read, which is every reader's baseline, has all its figures at once.
//
// At most 2n keys of a stat have series at a time. It is not safe for concurrent use.
type Cumulative struct {
	n        int
	interval time.Duration
	stats    map[string]*boundedStat // nil before the first read

	end time.Time     // of the latest read
	now time.Duration // since the first, which a clock that is set back does not undo
}

// NewCumulative takes the longest time between two reads of one reader, or 0 if every
// read is for the same reader. If n is not positive, nothing is bounded.
func NewCumulative(n int, interval time.Duration) *Cumulative {
	return &Cumulative{n: n, interval: interval}
}

// reading is what the stats of one read share.
type reading struct {
	*Cumulative
	report *statsset.Report
	first  bool
	decay  float64 // of what was gained before
}

// Bound replaces the rows and starts of a report that was read since start, with Starts. It
// takes the reports in the order of their reads, and forgets a stat that one of them lacks.
// One that is marked Last holds nothing back.
func (c *Cumulative) Bound(r *statsset.Report) {
	if c.n <= 0 {
		return
	}
	read := reading{Cumulative: c, report: r, first: c.stats == nil}
	if passed := max(r.End.Sub(c.end), 0); !read.first {
		c.now, read.decay = c.now+passed, math.Exp2(-float64(passed)/float64(halfLife))
	}
	before := c.stats
	c.stats, c.end = map[string]*boundedStat{}, r.End
	for i := range r.Stats {
		stat := &r.Stats[i]
		if !limits(stat, c.n) {
			continue
		}
		b := before[stat.Name]
		if b == nil || b.last.Kind != stat.Kind || !slices.Equal(b.last.Options.Labels, stat.Options.Labels) {
			b = &boundedStat{named: map[string]*series{}, folded: map[string]*series{}, resting: map[string]time.Duration{}}
		}
		if c.stats[stat.Name] = b; stat.Kind == statsset.KindGauge {
			b.boundLevels(stat, read)
		} else {
			b.boundTotals(stat, read)
		}
		stat.Keys = nil
	}
}

// boundedStat is what is remembered of a stat between reads.
type boundedStat struct {
	last         statsset.Stat // as it was read
	scores       []float64     // for each of its rows, what it has gained lately
	leaders      map[string]bool
	foldedLabels []string

	named, folded map[string]*series
	// resting has the keys whose series have ended, and until when another must not appear. A
	// reader that missed the gap would see the series fall.
	resting map[string]time.Duration
}

type series struct {
	shown, held statsitem.Summary
	start       time.Time
	born, used  time.Duration // when it appeared or may appear, and when a row last counted towards it
	appeared    bool
	ready       bool // every reader has seen it
}

func (s *series) add(gain statsitem.Summary) {
	switch {
	case gain == statsitem.Summary{}:
	case s.ready:
		s.shown = s.shown.Merge(gain)
	default:
		s.held = s.held.Merge(gain)
	}
}

// boundLevels needs no series, since a level means the same whenever it is seen.
func (b *boundedStat) boundLevels(stat *statsset.Stat, read reading) {
	levels := make([]float64, len(stat.Rows))
	for i, row := range stat.Rows {
		if levels[i] = row.Value(); b.leaders[row.Key] {
			levels[i] = math.Nextafter(max(levels[i]*lead, levels[i]/lead), math.Inf(1))
		}
	}
	kept := largest(stat, read.n, func(i, j int) int { return cmp.Compare(levels[i], levels[j]) })
	b.last, b.leaders = statsset.Stat{Kind: stat.Kind, Options: stat.Options}, map[string]bool{}
	for _, i := range kept {
		b.leaders[stat.Rows[i].Key] = true
	}
	stat.Rows, b.foldedLabels = foldOthers(stat, kept, b.foldedLabels)
	stat.Starts = slices.Repeat([]time.Time{read.report.Start}, len(stat.Rows))
}

func (b *boundedStat) boundTotals(stat *statsset.Stat, read reading) {
	gains := b.gains(stat, read)
	maps.DeleteFunc(b.resting, func(_ string, until time.Duration) bool { return until <= read.now })
	b.release(read, false)
	leaders := b.chooseLeaders(stat, read)
	b.dropUnused(b.named, read)
	own := b.name(stat, leaders, read)
	b.count(stat, gains, own, read)
	b.dropUnused(b.folded, read)
	if read.report.Last {
		b.release(read, true)
	}

	all := maps.Clone(b.named)
	maps.Copy(all, b.folded)
	stat.Rows, stat.Starts = make([]statsset.Row, 0, len(all)), make([]time.Time, 0, len(all))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		s := all[key]
		if !s.appeared && s.born <= read.now {
			s.appeared, s.born = true, read.now
		}
		if s.appeared || s.ready {
			stat.Rows, stat.Starts = append(stat.Rows, statsset.Row{Key: key, Summary: s.shown}), append(stat.Starts, s.start)
		}
	}
}

// gains returns what each row has gained since the last read, and brings the scores up to date.
func (b *boundedStat) gains(stat *statsset.Stat, read reading) []statsitem.Summary {
	gains, scores := make([]statsitem.Summary, len(stat.Rows)), make([]float64, len(stat.Rows))
	// What was gained over a long time does not all count as recent.
	recent := 1.0
	if read.first && read.report.Elapsed > halfLife {
		recent = float64(halfLife) / float64(read.report.Elapsed)
	}
	old, j := b.last.Rows, 0
	for i, row := range stat.Rows {
		for j < len(old) && old[j].Key < row.Key {
			j++
		}
		var earlier summary.Summary
		if j < len(old) && old[j].Key == row.Key && b.last.Starts[j].Equal(stat.Starts[i]) {
			earlier, scores[i] = summary.Summary(old[j].Summary), b.scores[j]*read.decay
		}
		gains[i] = statsitem.Summary(summary.Gain(earlier, summary.Summary(row.Summary)))
		scores[i] += weight(stat.Kind, gains[i]) * recent
	}
	b.last, b.scores = statsset.Stat{Kind: stat.Kind, Options: stat.Options, Rows: stat.Rows, Starts: stat.Starts}, scores
	return gains
}

// release lets the series that every reader has seen, or all, show what was held back.
func (b *boundedStat) release(read reading, all bool) {
	for _, list := range []map[string]*series{b.named, b.folded} {
		for _, s := range list {
			if !s.ready && (all || s.appeared && read.now-s.born >= read.interval) {
				s.ready, s.used = true, read.now
				s.add(s.held)
				s.held = statsitem.Summary{}
			}
		}
	}
}

// chooseLeaders returns the indexes of the keys that are to count under their own names. A
// flood's keys are written once each. They take only free places, or series would come and
// go for as long as it lasts.
func (b *boundedStat) chooseLeaders(stat *statsset.Stat, read reading) []int {
	scores, claims := slices.Clone(b.scores), make([]int8, len(stat.Rows))
	for i, row := range stat.Rows {
		if b.leaders[row.Key] {
			claims[i], scores[i] = 1, math.Nextafter(scores[i]*lead, math.Inf(1))
		} else if row.Times() > 1 || len(b.leaders) == 0 {
			claims[i] = 1
		}
	}
	leaders := largest(stat, read.n, func(i, j int) int {
		return cmp.Or(cmp.Compare(claims[i], claims[j]), cmp.Compare(scores[i], scores[j]))
	})
	b.leaders = map[string]bool{}
	for _, i := range leaders {
		key := stat.Rows[i].Key
		if b.leaders[key] = true; b.named[key] != nil {
			b.named[key].used = read.now
		}
	}
	return leaders
}

// dropUnused ends the series whose last figures every reader has seen.
func (b *boundedStat) dropUnused(list map[string]*series, read reading) {
	for key, s := range list {
		if s.ready && read.now-s.used > read.interval {
			delete(list, key)
			b.resting[key] = read.now + read.interval
		}
	}
}

func (b *boundedStat) newSeries(stat *statsset.Stat, key string, read reading, start time.Time) *series {
	if !read.first {
		start = read.report.End
	}
	zero := summary.Zero(summary.Kind(stat.Kind), stat.Options.Decimals)
	return &series{shown: statsitem.Summary(zero), start: start, born: max(read.now, b.resting[key]), used: read.now, ready: read.first}
}

// name gives the leaders series, as far as there is room, and returns them by row.
func (b *boundedStat) name(stat *statsset.Stat, leaders []int, read reading) []*series {
	own := make([]*series, len(stat.Rows))
	for _, i := range leaders {
		key := stat.Rows[i].Key
		if b.named[key] == nil && len(b.named)/2 < read.n {
			b.named[key] = b.newSeries(stat, key, read, stat.Starts[i])
		}
		own[i] = b.named[key]
	}
	return own
}

// count adds each row's gain to its own series or to a folded one.
func (b *boundedStat) count(stat *statsset.Stat, gains []statsitem.Summary, own []*series, read reading) {
	weights, leavesKeys := make([]float64, len(own)), false
	for i, row := range stat.Rows {
		if own[i] == nil {
			weights[i], leavesKeys = b.scores[i], leavesKeys || !isFolded(stat, row.Key)
		}
	}
	if !leavesKeys {
		for i, row := range stat.Rows {
			if own[i] == nil {
				own[i] = b.foldedSeries(stat, []byte(row.Key), read)
			}
			own[i].add(gains[i])
		}
		return
	}
	r := newRule(&stat.Options, stat.Rows, weights, b.foldedLabels)
	b.foldedLabels = r.folded
	for i, row := range stat.Rows {
		// A leader has a folded row too, which is then ready when the key loses its place.
		to := b.foldedSeries(stat, r.fold(row.Key, nil), read)
		finer := own[i]
		if finer == nil && len(r.busy) > 0 {
			finer = b.foldedSeries(stat, r.fold(row.Key, r.busy), read)
		}
		if finer != nil && (finer.ready || !to.ready && finer.born <= to.born) {
			to = finer
		}
		to.add(gains[i])
	}
}

// foldedSeries returns the series of a folded row, and notes its use. Those of an earlier rule
// stay for a while, so there may be twice as many as one rule gives.
func (b *boundedStat) foldedSeries(stat *statsset.Stat, key []byte, read reading) *series {
	s := b.folded[string(key)]
	if s == nil {
		if len(b.folded) >= 2*maxFoldedRows(&stat.Options) && string(key) != statsset.OverflowKey {
			return b.foldedSeries(stat, []byte(statsset.OverflowKey), read)
		}
		s = b.newSeries(stat, string(key), read, read.report.Start)
		b.folded[string(key)] = s
	}
	s.used = read.now
	return s
}
