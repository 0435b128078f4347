package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/totals"
	"github.com/statroll/statroll/internal/putbucket"
)

// puts is what store.log says of the writes.
type puts struct {
	*session
	firstSlow int
	over      int64

	// minutes and buckets are of the selection, and everywhere of all the input.
	minutes, everywhere []*putMinute
	buckets             putBuckets

	byID    map[putMinuteID]*putMinute
	undated int64
}

type putMinuteID struct {
	source *logindex.Source
	end    int64
}

type putMinute struct {
	putMinuteID
	stamp                  int64
	dated, timed, selected bool
	all, slow              totals.Sum
	tps                    totals.Highest
}

func newPuts(s *session, firstSlow int, over int64) *puts {
	return &puts{session: s, firstSlow: firstSlow, over: over, byID: make(map[putMinuteID]*putMinute)}
}

func (p *puts) isSlow(m *putMinute) bool { return m.slow.Float() > float64(p.over) }

func (p *puts) add(r *logindex.Record) {
	bucket := bucketOf(r.Series.Key)
	if bucket < 0 && (r.Series.Key != logline.RateKeys[0] || !r.Dated) {
		return
	}
	at := putMinuteID{r.Source, r.Minute()}
	if !r.Dated {
		// Each pasted line is a minute of its own, and begins with bucket 0.
		if bucket == 0 {
			p.undated++
		}
		at.end = math.MinInt64 + p.undated
	}
	// The engine's closing lines hold the part of a minute after the last whole one.
	if m := p.byID[at]; m != nil && r.Stamp > max(m.stamp, at.end)+1 {
		at.end += 60
	}
	m := p.byID[at]
	if m == nil {
		m = &putMinute{putMinuteID: at, stamp: r.Stamp, dated: r.Dated}
		p.byID[at] = m
	}
	if bucket < 0 {
		m.tps.Add(r.TPS, r.Has&logline.HasTPS != 0)
		return
	}
	m.timed, m.selected = true, m.selected || r.Selected
	m.all.AddLine(&r.Figures)
	if r.Selected {
		p.buckets.add(r)
	}
	if bucket >= p.firstSlow {
		m.slow.AddLine(&r.Figures)
	}
}

func (p *puts) finish() {
	p.everywhere = slices.DeleteFunc(slices.SortedFunc(maps.Values(p.byID), inOrder), func(m *putMinute) bool { return !m.timed })
	p.minutes = slices.DeleteFunc(slices.Clone(p.everywhere), func(m *putMinute) bool { return !m.selected })
}

func inOrder(a, b *putMinute) int {
	return cmp.Or(strings.Compare(a.source.Name, b.source.Name), cmp.Compare(a.end, b.end))
}

// putBuckets counts puts by the buckets of store.log.
type putBuckets [len(putbucket.All)]totals.Sum

func bucketOf(key string) int {
	return slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.Key == key })
}

func bucketFrom(edge time.Duration) int {
	return slices.IndexFunc(putbucket.All[:], func(b putbucket.Bucket) bool { return b.From == edge })
}

// add takes any record, and counts those of a bucket.
func (b *putBuckets) add(r *logindex.Record) {
	if r.Series.Stat.Name == logline.PutLatency && bucketOf(r.Series.Key) >= 0 {
		b[bucketOf(r.Series.Key)].AddLine(&r.Figures)
	}
}

// from returns the puts of a bucket and the slower ones.
func (b *putBuckets) from(first int) (all totals.Sum) {
	for _, n := range b[first:] {
		all.Add(n)
	}
	return all
}

// at names the range in which a percentile lies, which is all that buckets tell.
func (b *putBuckets) at(percent int64) string {
	counts := make([]float64, len(b))
	for i, n := range b {
		counts[i] = n.Float()
	}
	switch i := totals.NearestRank(counts, percent); i {
	case 0:
		return fmt.Sprint("under ", putbucket.All[1].From)
	case len(b) - 1:
		return fmt.Sprint(putbucket.All[i].From, " or more")
	default:
		return fmt.Sprint(putbucket.All[i].From, " to ", putbucket.All[i+1].From)
	}
}

// remarks gives the percentiles, if there were any puts.
func (b *putBuckets) remarks() []string {
	if b.from(0).IsZero() {
		return nil
	}
	return []string{fmt.Sprintf("Of %s puts, the p50 is %s and the p99 is %s.", exact(b.from(0)), b.at(50), b.at(99))}
}
