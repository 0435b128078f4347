package cell

import (
	"math"
	"sync/atomic"
)

// The bits of a gauge's state.
const (
	gaugeWritten  = 1 << iota // since the last Take
	gaugeFraction             // the level is the float, not the whole number
	gaugeCounting             // the last write was an Add
	gaugeClosed
)

// Level is a gauge's value: Whole, or Float if Fraction is set.
type Level struct {
	Whole    int64
	Float    float64
	Fraction bool
}

// Value returns the level as a float64.
func (l Level) Value() float64 {
	if l.Fraction {
		return l.Float
	}
	return float64(l.Whole)
}

// Gauge is a level. Its zero value is open and reads 0. No method locks.
type Gauge struct {
	whole atomic.Int64
	float atomic.Uint64
	state atomic.Uint32
}

// Set replaces the level, unless the cell is closed.
func (g *Gauge) Set(l Level) bool {
	mode := uint32(0)
	if l.Fraction {
		g.float.Store(math.Float64bits(l.Float))
		mode = gaugeFraction
	} else {
		g.whole.Store(l.Whole)
	}
	_, open := g.touch(0, mode)
	return open
}

// Add moves the level by n, unless the cell is closed.
func (g *Gauge) Add(n int64) bool {
	// Touching comes first because an add, unlike a set, cannot be repeated.
	state, open := g.touch(gaugeFraction, gaugeCounting)
	switch {
	case !open:
		return false
	case state&gaugeFraction == 0:
		g.whole.Add(n)
		return true
	}
	for {
		old := g.float.Load()
		if g.float.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+float64(n))) {
			return true
		}
	}
}

// touch marks an open cell as written, keeping the bits in keep and adding set.
func (g *Gauge) touch(keep, set uint32) (state uint32, open bool) {
	for {
		old := g.state.Load()
		if old&gaugeClosed != 0 {
			return old, false
		}
		if next := old&keep | set | gaugeWritten; next == old || g.state.CompareAndSwap(old, next) {
			return next, true
		}
	}
}

// Level returns the level.
func (g *Gauge) Level() Level {
	if g.state.Load()&gaugeFraction != 0 {
		return Level{Float: math.Float64frombits(g.float.Load()), Fraction: true}
	}
	return Level{Whole: g.whole.Load()}
}

// Counting reports whether the level is a running count that is not zero, and
// so could not be rebuilt by the next write.
func (g *Gauge) Counting() bool {
	return g.state.Load()&gaugeCounting != 0 && g.Level().Value() != 0
}

// Written reports whether the gauge was written since the last Take.
func (g *Gauge) Written() bool { return g.state.Load()&gaugeWritten != 0 }

// Take is Written, and starts a new stretch.
func (g *Gauge) Take() bool { return g.state.And(^uint32(gaugeWritten))&gaugeWritten != 0 }

// Close closes an open cell if it was not written since the last Take, or
// regardless with force.
func (g *Gauge) Close(force bool) bool {
	if force {
		g.state.Or(gaugeClosed)
		return true
	}
	old := g.state.Load()
	return old&gaugeWritten == 0 && g.state.CompareAndSwap(old, old|gaugeClosed)
}

// Open reopens a closed cell.
func (g *Gauge) Open() { g.state.And(^uint32(gaugeClosed)) }
