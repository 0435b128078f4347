package cli

import (
	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/logline"
)

// watchGaps has the causes for which statroll watch ended runs of its logs, by their last stamps.
// Such a run closes cleanly, whatever happened to its target.
type watchGaps map[runEnd]string

type runEnd struct {
	source *logindex.Source
	stamp  int64
}

func (w watchGaps) add(r *logindex.Record) {
	if r.Series.Stat.Name == catalog.ScrapeGaps && r.Window == logline.Minute && r.Sum > 0 {
		w[runEnd{r.Source, r.Stamp}] = r.Series.Key
	}
}

// at returns the cause of the gap that begins at an instant, or "". Stamps are cut to seconds.
func (w watchGaps) at(source *logindex.Source, from int64) string {
	for _, stamp := range []int64{from, from - 1, from + 1} {
		if cause := w[runEnd{source, stamp}]; cause != "" {
			return cause
		}
	}
	return ""
}

func watchGapWords(cause string) string {
	switch cause {
	case catalog.TargetRestarted:
		return "the target restarted"
	case catalog.WatchPaused:
		return "the watch was paused"
	}
	return "scrapes failed: " + cause
}
