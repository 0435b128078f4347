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
	// A full set keeps the keys with most at stake, and counts the others in folded rows,
	// where (other) stands for the label that has too many values. Negative means no cap.
	MaxKeys int
	// IdleAfter is how long a key may go without a write before it is evicted,
	// which can take a minute more. Its figures move to its folded row. The default is
	// 25 hours and a minute, and applies only while the set holds over half its cap or
	// 10,000 keys. For a gauge it is never, as is a negative time.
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
	// for keys with at least 0.1% of the folded writes or 1% of a counter's folded sum, and
	// for those whose value of a label has few places. The default is 256, or MaxKeys if
	// that is less. Negative means none, and that no key is admitted for being busy. Of two
	// declarations, one may leave it out; the first decides.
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
