package statsset

import (
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
)

// Kind is what a set records. A name never changes its kind.
type Kind int

// The kinds of set.
const (
	KindCounter      = Kind(summary.Counter)
	KindDistribution = Kind(summary.Distribution)
	KindGauge        = Kind(summary.Gauge)
)

// String returns "counter", "distribution" or "gauge".
func (k Kind) String() string { return summary.Kind(k).String() }

// Options declares a set. The zero value is a set with a single key.
type Options struct {
	// Labels names the parts of a key, in the order in which writes give them.
	Labels []string
	// Unit is the unit of the values. "ns", "us", "ms" and "s" are times and
	// "bytes" is a size; any other text is shown as it is.
	Unit string
	// Help is a sentence for the page and for Prometheus.
	Help string

	// MaxKeys caps the keys: by default 100,000, or 10,000 for a distribution.
	// A full set first gives up keys that are retired or have been idle for an hour.
	// Then it sends new keys' writes to its overflow row. Negative means no cap.
	MaxKeys int
	// IdleAfter is how long a key may go without a write before it is evicted,
	// which can take a minute more. Its unprinted figures move to the overflow
	// row. The default is 25 hours and a minute, or never for a gauge. Negative
	// means never.
	IdleAfter time.Duration

	// Buckets gives a distribution exact counts between these edges: at most
	// 256, ascending, each bucket including its upper edge.
	Buckets []float64

	// SumLine makes a counter whose unit is a time print SUM, TPS and AVGPT like
	// any other, not TIMES and AVGRT.
	SumLine bool
	// NoLines keeps the set out of the log. Reports and reads still have it.
	NoLines bool
	// DisplayName replaces the name in Storm's lines, where two sets may share one.
	DisplayName string
	// Cluster marks a set that describes the whole cluster and not this process.
	// Storm's cluster consumers get these sets, and its task consumers the others.
	Cluster bool

	// HotKeys is how many places a full counter or distribution set has beyond MaxKeys,
	// for keys with at least 0.1% of the overflow's writes or 1% of a counter's overflow
	// sum. A key gives its place back after a quiet minute, or to a clearly busier one.
	// The default is 256 if MaxKeys is left at its default, and otherwise none, as is a
	// negative number. Of two declarations, one may leave it out; the first decides.
	HotKeys int
	// KeepMinutes is how many finished minutes are kept, up to 1,440, for the keys that
	// were active in them, which for a gauge is all. See [Table.ReadMinutes]. The total
	// keeps at least 60. A history file carries them over a restart, but for a gauge's.
	KeepMinutes int
	// Decimals, up to 9, makes a counter's sums exact to that many decimal places. A sum of
	// more than 2^63 such units goes on as a float: with 6, from 9.2 million million.
	Decimals int
	// OpenLabels lets each key have labels of its own, in place of Labels. Every call
	// then takes a single string, from [Key].
	OpenLabels bool
	// NoTotal says that the keys are unlike things, such as the parts of the heap and
	// its limit, so that the page shows no sum of them.
	NoTotal bool
	// Metadata is passed on to consumers as it is, such as what a bridge from another API
	// knows of the instrument. The history file does not keep it.
	Metadata map[string]string
}

// TimeUnit returns the length of Unit, or 0 if it is not a time.
func (o Options) TimeUnit() time.Duration { return core.Options(o).TimeUnit() }
