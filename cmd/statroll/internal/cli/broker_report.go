package cli

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/cmd/statroll/internal/render"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/putbucket"
)

// brokerDigest is what a report has only of a broker: its store's puts, and whether
// its logs agree on the messages written.
type brokerDigest struct {
	*puts
	checks *crossChecks
}

func newBrokerDigest(s *session) *brokerDigest {
	return &brokerDigest{newPuts(s, bucketFrom(defaultSlow), defaultOver), s.crossChecks(s.Stat(catalog.Puts))}
}

// store returns the stat of the store's puts, or nil.
func (b *brokerDigest) store() *logindex.Stat { return b.Stat(logline.PutLatency) }

// takes looks at every record, and reports whether it has no place among the report's totals.
func (b *brokerDigest) takes(r *logindex.Record) bool {
	switch stat := r.Series.Stat; stat.Name {
	case logline.PutLatency, logline.StoreRates:
		b.add(r)
		fallthrough
	case logline.DailyTotals:
		b.checks.add(r)
		return true
	case catalog.Puts:
		b.checks.add(r)
	}
	return false
}

// finish returns the caveats.
func (b *brokerDigest) finish() []string {
	b.puts.finish()
	return b.checks.caveats()
}

// brokerFigures is figuresOf for an episode of slow puts, or of a group.
func brokerFigures(e *episode.Episode, size, length string) string {
	switch e.Kind {
	case episode.Stall:
		return fmt.Sprintf("Read nothing for %s while %s/s were written: %s behind at worst.", length, render.Fine(e.Baseline), size)
	case episode.FallingBehind:
		return fmt.Sprintf("Read %s of what was written for %s: %s behind at worst.", render.Percent(e.Level/e.Baseline), length, size)
	}
	return fmt.Sprintf("%s took %s or more: %s against a usual %s.", size, episode.SlowPut, shareText(e.Level), shareText(e.Baseline))
}

// verdict judges slow puts on the worst affected source.
func (b *brokerDigest) verdict(e *episode.Episode) string {
	var slow, others []*putMinute
	for _, m := range b.everywhere {
		switch {
		case m.source != e.Sources[0] || !m.dated:
		case e.Has(m.end):
			slow = append(slow, m)
		case !b.isSlow(m):
			others = append(others, m)
		}
	}
	return b.judge(slow, others).brief
}

// brokerDetail adds the panels of an episode of slow puts, or of a group.
func (c *pageCharts) brokerDetail(p *plot, e *episode.Episode) {
	if e.IsOfStore() {
		slow := names(putbucket.All[bucketFrom(episode.SlowPut):], func(b putbucket.Bucket) string { return b.Key })
		c.addPanel(p, e.Stat, ">="+episode.SlowPut.String(), seriesOf(e.Stat, slow), e.Sources)
		c.addPanel(p, e.Stat, "all", nil, e.Sources)
		return
	}
	c.addPanel(p, e.Stat, whom(e), e.Series, e.Sources)
	topics := slices.Compact(slices.Sorted(slices.Values(names(e.Series, func(s *logindex.Series) string {
		topic, _ := s.Stat.Label(s.Key, "topic")
		return keytext.Join(keytext.Unescape(topic))
	}))))
	c.addPanel(p, c.Stat(catalog.Puts), some(topics, 3), seriesOf(c.Stat(catalog.Puts), topics), e.Sources)
}

func seriesOf(stat *logindex.Stat, keys []string) []*logindex.Series {
	series := make([]*logindex.Series, len(keys))
	for i, key := range keys {
		series[i] = stat.Series(key)
	}
	return series
}
