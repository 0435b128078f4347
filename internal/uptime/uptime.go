// Package uptime knows when the program started.
package uptime

import "time"

// Go has no portable way to ask the system. Packages are initialised within
// moments of the start, and this never changes afterwards.
var started = time.Now()

// Started returns when the program started, with a monotonic reading.
func Started() time.Time { return started }

// At returns how long the program had run at t. It is never negative.
func At(t time.Time) time.Duration { return max(t.Sub(started), 0) }
