// Package statsitem is one key of a stat: the handles that write it, the windows
// that it keeps, and the [Summary] of a window.
//
// A handle comes from a set's Item method and skips the lookup of the key. It is
// safe for concurrent use, and it always counts: a write after its key was
// evicted or deleted brings the key back, or goes to its folded row while the
// set is full. Writes never fail or wait for a report, and after the manager's
// Close they are harmless and printed nowhere. A nil handle ignores writes.
package statsitem

import (
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
)

// Counter is a handle on one key of a counter set.
type Counter core.CounterHandle

// Inc records a value of 1, once.
func (c *Counter) Inc() { (*core.CounterHandle)(c).AddOnce(1, (*core.CounterHandle).AddRest) }

// Add records a value of n, once.
func (c *Counter) Add(n int64) { (*core.CounterHandle)(c).AddOnce(n, (*core.CounterHandle).AddRest) }

// AddN records a value of n in all, made in the given number of times. Either
// may be zero or negative.
func (c *Counter) AddN(n, times int64) { (*core.CounterHandle)(c).Add(n, times) }

// AddFloat records a value of v, once. It is rounded up or down to the set's Decimals, and
// what that leaves is carried to later amounts, so small ones add up, in their key and in
// the total. NaN and infinities are dropped and counted.
func (c *Counter) AddFloat(v float64) { (*core.CounterHandle)(c).AddFloat(v) }

// AddDuration records a duration, once, in the set's unit, or in milliseconds if that is
// not a time. It is rounded as by AddFloat, so a thousand times 0.4 ms are 400 ms. A
// negative duration counts as 0.
func (c *Counter) AddDuration(d time.Duration) { (*core.CounterHandle)(c).AddDuration(d) }

// Read returns the key's figures for a window, or zeros while the set does not
// hold the key. It does not wait for a whole tick or a save.
func (c *Counter) Read(w Window) Summary {
	if c == nil {
		return Summary{}
	}
	return Summary((*core.CounterHandle)(c).Read(timeline.Window(w)))
}

// Distribution is a handle on one key of a distribution set.
type Distribution core.DistributionHandle

// Observe records one value, in the set's unit. NaN and infinities are dropped
// and counted.
func (d *Distribution) Observe(v float64) { (*core.DistributionHandle)(d).Observe(v) }

// ObserveDuration records a duration in the set's unit, fractions included. If
// that unit is not a time, it records milliseconds. A negative duration counts as 0.
func (d *Distribution) ObserveDuration(v time.Duration) {
	(*core.DistributionHandle)(d).ObserveDuration(v)
}

// Read returns the key's figures for a window, or zeros while the set does not
// hold the key. It does not wait for a whole tick or a save.
func (d *Distribution) Read(w Window) Summary {
	if d == nil {
		return Summary{}
	}
	return Summary((*core.DistributionHandle)(d).Read(timeline.Window(w)))
}

// Gauge is a handle on one key of a gauge set. While the key has no place, an Add
// goes to its folded row, and a Set is dropped and counted.
type Gauge core.GaugeHandle

// Set makes the level a whole number.
func (g *Gauge) Set(v int64) { (*core.GaugeHandle)(g).Set(v) }

// SetFloat makes the level a float. NaN and infinities are dropped and counted.
func (g *Gauge) SetFloat(v float64) {
	(*core.GaugeHandle)(g).SetLevel(cell.Level{Float: v, Fraction: true})
}

// Add moves the level by n, atomically.
func (g *Gauge) Add(n int64) { core.Inline((*core.GaugeHandle)(g).Adder(), n) }

// AddFloat is Add for a float. NaN and infinities are dropped and counted.
func (g *Gauge) AddFloat(v float64) {
	(*core.GaugeHandle)(g).AddLevel(cell.Level{Float: v, Fraction: true})
}

// Read returns the key's level, its age and its range since start, or zeros while the
// set does not hold the key. It does not wait for a whole tick or a save.
func (g *Gauge) Read() Summary {
	if g == nil {
		return Summary{}
	}
	return Summary((*core.GaugeHandle)(g).Read(timeline.SinceStart))
}
