package statsprom

import (
	"time"

	"github.com/statroll/statroll/statsset"
)

// unit is how a set's values are exported.
type unit struct {
	word      string   // the base unit that ends the name, if there is one
	perBase   float64  // how many of the set's unit make one of that
	spellings []string // last words of a name that only repeat the unit
}

const (
	seconds     = "seconds"
	sizeInBytes = "bytes"
)

func unitOf(opts statsset.Options) unit {
	switch opts.TimeUnit() {
	case time.Nanosecond:
		return unit{seconds, 1e9, []string{seconds, "ns", "nanos", "nanoseconds"}}
	case time.Microsecond:
		return unit{seconds, 1e6, []string{seconds, "us", "micros", "microseconds"}}
	case time.Millisecond:
		return unit{seconds, 1e3, []string{seconds, "ms", "millis", "mills", "milliseconds"}}
	case time.Second:
		return unit{seconds, 1, []string{seconds, "s", "sec", "secs"}}
	}
	if opts.Unit == sizeInBytes {
		return unit{word: sizeInBytes, perBase: 1, spellings: []string{sizeInBytes}}
	}
	return unit{perBase: 1}
}

// toBase divides, since multiplying by 0.001 would turn 9 ms into 0.009000000000000001 s.
func (u unit) toBase(v float64) float64 { return v / u.perBase }
