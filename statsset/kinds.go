package statsset

import (
	"time"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/statsitem"
)

// Counter keeps an exact sum and a number of times for each key. Use it for
// messages, bytes and anything else that adds up.
type Counter struct{ Table }

// Inc records a value of 1, once.
func (c *Counter) Inc(labels ...string) { c.set().Add(1, 1, labels) }

// Add records a value of n, once.
func (c *Counter) Add(n int64, labels ...string) { c.set().Add(n, 1, labels) }

// AddN records a value of n in all, made in the given number of times. Either
// may be zero or negative.
func (c *Counter) AddN(n, times int64, labels ...string) { c.set().Add(n, times, labels) }

// AddFloat records a value of v, once. It is rounded up or down to the set's Decimals, and
// what that leaves is carried to later amounts, so small ones add up, in their key and in
// the total. NaN and infinities are dropped and counted.
func (c *Counter) AddFloat(v float64, labels ...string) { c.set().AddFloat(v, labels) }

// AddDuration records a duration, once, in the set's unit, or in milliseconds if that is
// not a time. It is rounded as by AddFloat, so a thousand times 0.4 ms are 400 ms. A
// negative duration counts as 0.
func (c *Counter) AddDuration(d time.Duration, labels ...string) { c.set().AddDuration(d, labels) }

// Item creates the key if there is room, and returns a new handle on it. Keep
// the handle: making one allocates.
func (c *Counter) Item(labels ...string) *statsitem.Counter {
	return (*statsitem.Counter)(c.set().CounterHandle(labels))
}

// Distribution keeps count, sum, extremes, deviation and quantiles for each
// key. Use it for latencies, and for sizes whose spread matters.
type Distribution struct{ Table }

// Observe records one value, in the set's unit. NaN and infinities are dropped
// and counted.
func (d *Distribution) Observe(v float64, labels ...string) { d.set().Observe(v, labels) }

// ObserveDuration records a duration in the set's unit, fractions included. If
// that unit is not a time, it records milliseconds. A negative duration counts as 0.
func (d *Distribution) ObserveDuration(v time.Duration, labels ...string) {
	d.set().ObserveDuration(v, labels)
}

// Item creates the key if there is room, and returns a new handle on it. Keep
// the handle: making one allocates.
func (d *Distribution) Item(labels ...string) *statsitem.Distribution {
	return (*statsitem.Distribution)(d.set().DistributionHandle(labels))
}

// Gauge keeps a level for each key. Use it for lag, connections and requests in
// flight. In a full set, an Add to a key without a place goes to its folded row, and
// a Set is dropped and counted.
type Gauge struct{ Table }

// Set makes the level a whole number.
func (g *Gauge) Set(v int64, labels ...string) { g.set().SetWhole(v, labels) }

// SetFloat makes the level a float. NaN and infinities are dropped and counted.
func (g *Gauge) SetFloat(v float64, labels ...string) {
	g.set().SetLevel(cell.Level{Float: v, Fraction: true}, labels)
}

// Add moves the level by n, atomically. A new key starts from 0. A level that adds have
// left at other than zero does not expire. If an increment was folded, or its key has been
// deleted, the decrement that balances it does not take the level below zero.
func (g *Gauge) Add(n int64, labels ...string) { g.set().AddWhole(n, labels) }

// AddFloat is Add for a float. NaN and infinities are dropped and counted.
func (g *Gauge) AddFloat(v float64, labels ...string) {
	g.set().AddLevel(cell.Level{Float: v, Fraction: true}, labels)
}

// Item creates the key at level 0 if it is new and there is room, and returns a
// new handle on it. Keep the handle: making one allocates.
func (g *Gauge) Item(labels ...string) *statsitem.Gauge {
	return (*statsitem.Gauge)(g.set().GaugeHandle(labels))
}

// Retire is [Table.Retire], on a nil set too.
func (c *Counter) Retire(labels ...string) bool { return c.set().EndKey(labels, core.Retire) }

// Delete is [Table.Delete], on a nil set too.
func (c *Counter) Delete(labels ...string) bool { return c.set().EndKey(labels, core.Delete) }

// Retire is [Table.Retire], on a nil set too.
func (d *Distribution) Retire(labels ...string) bool { return d.set().EndKey(labels, core.Retire) }

// Delete is [Table.Delete], on a nil set too.
func (d *Distribution) Delete(labels ...string) bool { return d.set().EndKey(labels, core.Delete) }

// Retire is [Table.Retire], on a nil set too.
func (g *Gauge) Retire(labels ...string) bool { return g.set().EndKey(labels, core.Retire) }

// Delete is [Table.Delete], on a nil set too.
func (g *Gauge) Delete(labels ...string) bool { return g.set().EndKey(labels, core.Delete) }

// Taking the address of the embedded Table would panic for a nil set. These keep it nil.

func (c *Counter) set() *core.Set      { return (*core.Set)(unsafe.Pointer(c)) }
func (d *Distribution) set() *core.Set { return (*core.Set)(unsafe.Pointer(d)) }
func (g *Gauge) set() *core.Set        { return (*core.Set)(unsafe.Pointer(g)) }

// inlineHandles is never called. A host often uses handles without importing statsitem, and the
// compiler can then inline only those of their methods that this package has inlined.
func inlineHandles(c *statsitem.Counter, d *statsitem.Distribution, g *statsitem.Gauge) { //nolint:unused // see above
	c.Inc()
	c.Add(0)
	c.AddN(0, 0)
	c.AddFloat(0)
	c.AddDuration(0)
	d.Observe(0)
	d.ObserveDuration(0)
	g.Set(0)
	g.Add(0)
}
