package manager

import (
	"time"
	_ "time/tzdata" // the tests name zones that a machine may lack
)

// WithMonotonic gives the options a monotonic clock apart from their Clock.
func WithMonotonic(o Options, monotonic func() time.Duration) Options {
	o.monotonic = monotonic
	return o
}
