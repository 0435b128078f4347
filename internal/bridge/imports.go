package bridge

import (
	"encoding"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/sketch"
)

// ImportedAs is the name, in a set's Metadata, of the type that its Prometheus family has.
const ImportedAs = "prometheus.type"

// Set is a statsset.Table, with the writes that an import needs.
type Set core.Set

// Bucket is how many values lay between two edges.
type Bucket = sketch.Bucket

// AddGain records to a counter the difference of two finite readings of a total.
func (s *Set) AddGain(earlier, later float64, times int64, labels []string) {
	(*core.Set)(s).AddGain(earlier, later, times, labels)
}

// ObserveBuckets records to a distribution the values of ascending buckets, none of them empty.
func (s *Set) ObserveBuckets(buckets []Bucket, sum float64, labels []string) {
	(*core.Set)(s).ObserveBuckets(buckets, sum, labels)
}

// Scraper is a gatherer that decides itself when it is read. Given one, statsprom.Import starts
// no poll, and hands over the import.
type Scraper interface{ Drive(Import) }

// Outage is [Shared] by a scraper with the page. While its target is down, Cause says why.
type Outage struct{ Cause atomic.Pointer[string] }

// Import turns a gatherer's readings into stats. It outlives a manager, and as bytes a process.
type Import interface {
	// Attach sends later readings to m.
	Attach(m Manager)
	// Restarted reports whether the gatherer now speaks for another process than it did at
	// the last Read, and when that one started.
	Restarted() (start time.Time, restarted bool)
	// Read records the gatherer's levels, and what it has gained. It returns the gatherer's
	// error, which says that families may be missing.
	Read(now time.Time, since Since) error

	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Since says which gains a reading counts.
type Since uint8

const (
	// SinceReading counts all since the reading before.
	SinceReading Since = iota
	// SinceRestart counts only the series that have begun again.
	SinceRestart
	// SinceNow counts none.
	SinceNow
)
