package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/episode"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

func TestLevelsOfAGroup(t *testing.T) {
	a, b := new(logindex.Source), new(logindex.Source)
	follow := func(unit string) (seen []float64, highest float64) {
		stat := &logindex.Stat{Name: "LAG", Stat: catalog.Stat{Unit: unit}}
		stays, goes := &logindex.Series{Stat: stat}, &logindex.Series{Stat: stat}
		var group levels
		each := func(level *reading) { seen = append(seen, level.value()) }
		for _, line := range []struct {
			stamp  int64
			source *logindex.Source
			series *logindex.Series
			level  float64
		}{{300, a, stays, 1}, {300, a, goes, 20}, {301, b, stays, 30}, {600, a, stays, 4}, {600, b, stays, 5}, {900, a, stays, 6}} {
			group.add(&logindex.Record{Source: line.source, Series: line.series, Dated: true, Stamp: line.stamp, Figures: logline.Figures{Has: logline.HasValue, Value: line.level}}, each)
		}
		group.settle(each)
		return seen, group.max.Peak()
	}
	seen, highest := follow("jobs")
	assert.Equal(t, []float64{51, 9, 6, 51}, append(seen, highest), "a key or a source that has gone adds nothing")
	seen, highest = follow("ms")
	assert.Equal(t, []float64{30, 5, 6, 30}, append(seen, highest))
}

func TestWords(t *testing.T) {
	labels := []catalog.Label{{Name: "tenant", Value: "acme"}, {Name: "tenant", Value: `b\x20\x5b1\x5d`}, {Name: "queue"}}
	assert.Equal(t, "tenant=acme or b [1], queue=(empty)", culpritText(episode.Culprit{Labels: labels}))
	assert.Equal(t, []string{"0.0%", "0.004%", "12.0%"}, names([]float64{0, 0.00004, 0.12}, func(share float64) string { return shareCell(share).String() }))
}
