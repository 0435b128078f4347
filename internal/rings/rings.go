// Package rings holds one key's history: a figure for each slot of the timeline.
//
// No tick has to visit an idle key. Rings note the tick that last wrote them,
// and a slot that the timeline has begun again since then reads as empty.
//
// Most keys in a flood are written in only a tick or two. So rings begin as a list of
// those samples, each with the slots that it belongs to, and get room for every slot
// only after maxSamples. Nothing here is safe for concurrent use, except for reading.
package rings

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Rings is the history of a counter's or a distribution's key.
type Rings interface {
	// Add adds a delta to each of the slots. Only the total since start keeps its Fall.
	Add(t *timeline.Timeline, slots timeline.Mask, d cell.Delta)
	// Sum adds up slots of one ring, or gives the total since start.
	Sum(t *timeline.Timeline, slots timeline.Mask) cell.Delta
	// Clear frees the history.
	Clear()
	// Encode writes the "figures" of docs/history-file.md, and reports whether there are any.
	Encode(w *wire.Writer, t *timeline.Timeline) bool
	// Decode reads them into empty rings. Edges is the number of the set's exact buckets.
	Decode(r *wire.Reader, t *timeline.Timeline, edges int) bool
	// EncodeGain writes the "gain" of docs/history-file.md, for rings that only ticks have added to.
	EncodeGain(w *wire.Writer, t *timeline.Timeline, g *timeline.Gain) GainResult
	// DecodeGain adds it to the rings as they were before that minute.
	DecodeGain(r *wire.Reader, t *timeline.Timeline, g *timeline.Gain, edges int)
}

// GainResult is what EncodeGain found.
type GainResult int

// The results.
const (
	NoGain     GainResult = iota // the gain that it wrote is empty
	Gained                       // it is not
	NeedsWhole                   // it wrote nothing, since only Encode can store these figures
)

const maxSamples = 4

func checkMask(r *wire.Reader, mask uint64, allowed timeline.Mask) timeline.Mask {
	r.Check(timeline.Mask(mask)&^allowed == 0, "a slot is outside the rings")
	return timeline.Mask(mask) & allowed
}
