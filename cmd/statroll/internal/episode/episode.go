// Package episode finds what happened in a log: failures, slow stretches, spikes
// and drops, gauges that climb, overflow, restarts and gaps, and in a broker's log
// the groups that stalled or fell behind.
//
// A Finder sees each record once, in order of time, and keeps a bounded amount for
// each key and label value on each source. Findings that coincide are joined, a
// second pass says which label values account for them, and what another episode
// explains is told with that one.
package episode

import (
	"slices"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/meaning"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Kind is what happened. Scripts rely on these names.
type Kind string

// The kinds.
const (
	Failure       Kind = "failure"
	Slow          Kind = "slow"
	Climb         Kind = "climb"
	Spike         Kind = "spike"
	Drop          Kind = "drop"
	Stall         Kind = "stall"
	FallingBehind Kind = "falling_behind"
	Overflow      Kind = "overflow"
	Restart       Kind = "restart"
	Gap           Kind = "gap"
)

// Episode is one thing that happened.
type Episode struct {
	Kind Kind
	when.Range
	// Ongoing says that it had not ended where the lines do, and Settled that it
	// lasted so long that its level became the baseline.
	Ongoing, Settled bool

	// Sources has the worst affected first.
	Sources []*logindex.Source
	// Stat is nil for a restart or a gap.
	Stat *logindex.Stat
	// Key is empty if none applies, or if many keys were affected. It is *@group
	// for a group on many topics. Series has each of them.
	Key     string
	Series  []*logindex.Series
	Culprit Culprit

	// Level and Baseline are the figure in it and the usual one: a rate a second, a
	// share of Calls, a timing or a gauge's level. For a group they are its reads
	// and the writes.
	Level, Baseline, Calls float64
	// Size is the amount above or below the baseline, the messages behind at
	// worst, the slow puts or calls, the writes that found no key, or the seconds down.
	Size float64
	// Effects are the episodes that it accounts for.
	Effects []*Episode

	// Tail says that a slow episode's figures are typical P99s of lines, and not means.
	Tail bool
	// Failures is the account of a failure.
	Failures *meaning.Failures
	// Dropped is the part of an overflow's Size that is in no row, and Exploded the
	// labels that had too many values.
	Dropped  float64
	Exploded []Exploded
	// Cause says how the run before a restart or a gap ended.
	Cause logindex.Cause
	// WatchCause is set by the caller, if it was statroll watch that ended that run, and says why.
	WatchCause string

	// strength says how clearly it showed, which decides whose times a joined episode has.
	strength float64
	// unconfirmed marks what only a sum of keys showed, which their mix may have caused.
	unconfirmed bool
	// changes has the part that each series had in it.
	changes map[*logindex.Series]float64
}

// Culprit is the label values that account for most of an episode. It has none if
// the change is spread as the traffic is.
type Culprit struct {
	// Labels with one name are alternatives.
	Labels []catalog.Label
	// Share is its part of the change, and Level the share of its own calls that failed.
	Share, Level float64
}

// Exploded is a label that was folded. Values is 0 if the log does not say how many it had.
type Exploded struct {
	Label  string
	Values float64
}

func newEpisode(kind Kind, source *logindex.Source, series []*logindex.Series, span when.Range) *Episode {
	e := &Episode{Kind: kind, Range: span, Sources: []*logindex.Source{source}, Stat: series[0].Stat, Series: series}
	if len(series) == 1 {
		e.Key = series[0].Key
	}
	return e
}

func newTrackEpisode(kind Kind, t *logindex.Track, span when.Range) *Episode {
	return newEpisode(kind, t.From.Source, []*logindex.Series{t.Series}, span)
}

// Matches reports whether labels have one of the culprit's values for each of its names.
func (c Culprit) Matches(labels []catalog.Label) bool {
	return !slices.ContainsFunc(c.Labels, func(own catalog.Label) bool {
		return !slices.ContainsFunc(labels, func(l catalog.Label) bool { return l.Name == own.Name && slices.Contains(c.Labels, l) })
	})
}
