// Package episode finds what happened in a log: spikes and drops, groups that
// stalled or fell behind, slow stretches, overflow, restarts and gaps.
//
// A Finder sees each record once, in order of time, and keeps a fixed amount for
// each key on each source. What it finds there is then merged, so that one cause
// is one episode.
package episode

import (
	"time"

	"github.com/statroll/statroll/cmd/statroll/internal/logindex"
	"github.com/statroll/statroll/cmd/statroll/internal/when"
)

// Kind is what happened. Scripts rely on these names.
type Kind string

// The kinds.
const (
	Spike         Kind = "spike"
	Drop          Kind = "drop"
	Stall         Kind = "stall"
	FallingBehind Kind = "falling_behind"
	Slow          Kind = "slow"
	Overflow      Kind = "overflow"
	Restart       Kind = "restart"
	Gap           Kind = "gap"
)

// SlowPut is the time from which a put counts as slow.
const SlowPut = 100 * time.Millisecond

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
	Key    string
	Series []*logindex.Series

	// Level and Baseline are the means in and before it: a rate a second, the
	// share of slow puts, or a timing. For a group they are its reads and the writes.
	Level, Baseline float64
	// Size is the amount above or below the baseline, the messages behind at
	// worst, the slow puts or calls, the writes to (other), or the seconds down.
	Size float64
	// Effects are the episodes of other stats that it accounts for.
	Effects []*Episode
}

func newEpisode(kind Kind, t *logindex.Track, span when.Range) *Episode {
	return &Episode{
		Kind: kind, Range: span, Sources: []*logindex.Source{t.From.Source},
		Stat: t.Series.Stat, Key: t.Series.Key, Series: []*logindex.Series{t.Series},
	}
}
