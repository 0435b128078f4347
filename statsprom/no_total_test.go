package statsprom_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
	"github.com/statroll/statroll/statsprom"
)

func TestUnlikeThingsHaveNoTotal(t *testing.T) {
	running(t, func(t *testing.T, m *manager.Manager, _ *statsprom.Collector) {
		require.NoError(t, processstats.Poll(m, manager.PollOptions{}))
		pass(time.Minute)
		for _, opts := range []statsprom.Options{{}, {TotalsOnly: regexp.MustCompile(".")}} {
			got := scrape(t, statsprom.NewCollector(m, opts))
			assert.Len(t, got.family("gc_go_total"), 2, "collections, and milliseconds")
			assert.Contains(t, got, `memory_heap_bytes{figure="usedBytes"}`)
			for series := range got {
				assert.NotRegexp(t, `^(gc|memory)_\w*_all`, series)
			}
		}
	})
}
