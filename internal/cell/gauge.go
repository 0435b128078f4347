package cell

import (
	"math"
	"sync/atomic"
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

// Plus returns the sum, which is whole if both are.
func (l Level) Plus(n Level) Level {
	if l.Fraction || n.Fraction {
		return Level{Float: min(max(l.Value()+n.Value(), -math.MaxFloat64), math.MaxFloat64), Fraction: true}
	}
	return Level{Whole: l.Whole + n.Whole}
}

// Negated returns the level with the other sign.
func (l Level) Negated() Level { return Level{-l.Whole, -l.Float, l.Fraction} }

// Range is the levels that a gauge had over some stretch of time. In its zero value it had none.
type Range struct {
	Min, Max float64
	Last     Level
	Known    bool
}

// Steady returns the range of a level that did not change.
func Steady(l Level) Range { return Range{l.Value(), l.Value(), l, true} }

// Then returns the range of r and of a later stretch.
func (r Range) Then(later Range) Range {
	switch {
	case !later.Known:
		return r
	case r.Known:
		later.Min, later.Max = min(r.Min, later.Min), max(r.Max, later.Max)
	}
	return later
}

// The bits of a gauge's state.
const (
	gaugeWritten  = 1 << iota // since the last Take
	gaugeFraction             // the level is float, and not whole
	gaugeMixed                // floats were added to a whole level, which is now whole plus added
	gaugeCounting             // the last write was an Add
	gaugeDiverted             // see Divert
	gaugeClosed

	readyToSet = gaugeWritten
	readyToAdd = gaugeWritten | gaugeCounting
)

// Gauge is a level, and its extremes since the last Take. Its zero value is open
// and reads 0.
//
// Most writes find the state as the last one left it, and stay within the extremes.
// They take three steps that inline: ReadyToSet, SetWhole and Covers, or the like for
// an add. If the first fails, Set or Add does it all; if the last, Finish does the rest.
type Gauge struct {
	// In a key these two end a cache line, so writes to them do not slow the checks of the rest.
	whole atomic.Int64
	float atomic.Uint64

	state  atomic.Uint32
	mixing spinLock // lets only one add make the level mixed
	// Whole levels have extremes of their own, so that a write need not convert its level.
	wholes, floats extremes
	added          atomic.Uint64
}

// extremes is the highest rank of a level, and the complement of the lowest. Zero means none.
type extremes struct{ high, low atomic.Uint64 }

func (x *extremes) widen(rank uint64) {
	raise(&x.high, rank)
	raise(&x.low, ^rank)
}

func raise(word *atomic.Uint64, to uint64) {
	for old := word.Load(); old < to && !word.CompareAndSwap(old, to); {
		old = word.Load()
	}
}

// addTo widens a range by the extremes, and with take clears them.
func (x *extremes) addTo(r *Range, take bool, level func(rank uint64) float64) {
	high, low := x.high.Load(), x.low.Load()
	if take && high|low != 0 {
		high, low = x.high.Swap(0), x.low.Swap(0)
	}
	if high != 0 {
		r.Max = max(r.Max, level(high))
	}
	if low != 0 {
		r.Min = min(r.Min, level(^low))
	}
}

// A rank is a level as an unsigned number, in the same order.

func rankOfWhole(v int64) uint64      { return uint64(v) ^ 1<<63 }
func wholeOfRank(rank uint64) float64 { return float64(int64(rank ^ 1<<63)) }

func rankOfFloat(v float64) uint64 {
	bits := math.Float64bits(v)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func floatOfRank(rank uint64) float64 {
	return math.Float64frombits(rank ^ (uint64(int64(^rank)>>63) | 1<<63))
}

// ReadyToSet reports whether SetWhole may be called.
func (g *Gauge) ReadyToSet() bool { return g.state.Load() == readyToSet }

// ReadyToAdd reports whether AddWhole may be called.
func (g *Gauge) ReadyToAdd() bool { return g.state.Load() == readyToAdd }

// SetWhole replaces the level. The store may be seen only after Covers has passed, and so after
// a Take. That Take's range then has the level, and the next one finds it in the cell.
func (g *Gauge) SetWhole(v int64) { store(&g.whole, v) }

// AddWhole moves the level, and returns it.
func (g *Gauge) AddWhole(n int64) int64 { return g.whole.Add(n) }

// Covers reports whether a write that left the level at v is complete.
func (g *Gauge) Covers(v int64) bool {
	rank := rankOfWhole(v)
	return rank <= g.wholes.high.Load() && ^rank <= g.wholes.low.Load() && g.state.Load()&(gaugeWritten|gaugeClosed) == gaugeWritten
}

// Finish completes a write that left this level. It returns false if the write is in the
// cell, but the cell has been closed meanwhile.
func (g *Gauge) Finish(l Level) bool {
	if l.Fraction {
		g.floats.widen(rankOfFloat(l.Float))
	} else {
		g.wholes.widen(rankOfWhole(l.Whole))
	}
	_, open := g.touch(^uint32(0), 0)
	return open
}

// Set replaces the level. It returns false if the cell is closed, or closes meanwhile.
func (g *Gauge) Set(l Level) bool {
	if g.state.Load()&gaugeClosed != 0 {
		return false
	}
	mode := uint32(0)
	if l.Fraction {
		g.float.Store(math.Float64bits(l.Float))
		mode = gaugeFraction
	} else {
		g.whole.Store(l.Whole)
	}
	_, open := g.touch(0, mode)
	return open && g.Finish(l)
}

// Add moves the level by n and returns it, unless the cell is closed. Finish must follow.
func (g *Gauge) Add(n Level) (l Level, open bool) {
	state, open := g.touch(gaugeFraction|gaugeMixed|gaugeDiverted, gaugeCounting)
	switch {
	case !open:
		return l, false
	case state&gaugeFraction != 0:
		return addFloat(&g.float, n), true
	case n.Fraction:
		// Whole adds may be under way, so the whole number cannot be turned into a float.
		if state&gaugeMixed == 0 {
			g.mix()
		}
		return addFloat(&g.added, n).Plus(Level{Whole: g.whole.Load()}), true
	}
	if l = (Level{Whole: g.whole.Add(n.Whole)}); state&gaugeMixed != 0 {
		l = l.Plus(floatLevel(g.added.Load()))
	}
	return l, true
}

func (g *Gauge) mix() {
	g.mixing.lock()
	defer g.mixing.unlockAtomically()
	if g.state.Load()&gaugeMixed == 0 {
		g.added.Store(0)
		g.state.Or(gaugeMixed)
	}
}

func addFloat(word *atomic.Uint64, n Level) Level {
	for {
		old := word.Load()
		next := floatLevel(old).Plus(n)
		if n.Fraction {
			next.Float = Snap(next.Float, n.Float)
		}
		if word.CompareAndSwap(old, math.Float64bits(next.Float)) {
			return next
		}
	}
}

// Snap returns the result of adding n to something, or 0 if only rounding keeps it from
// that. Adds that balance would otherwise leave a level that is never zero again.
func Snap(result, n float64) float64 {
	if math.Abs(result) < 1e-9*math.Abs(n) {
		return 0
	}
	return result
}

func floatLevel(bits uint64) Level { return Level{Float: math.Float64frombits(bits), Fraction: true} }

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

// Divert says whether ReadyToSet and ReadyToAdd must fail, so that every write takes
// the caller's slow path. Set ends that.
func (g *Gauge) Divert(on bool) {
	if on {
		g.state.Or(gaugeDiverted)
	} else if g.state.Load()&gaugeDiverted != 0 {
		g.state.And(^uint32(gaugeDiverted))
	}
}

// Diverted reports whether Divert is on.
func (g *Gauge) Diverted() bool { return g.state.Load()&gaugeDiverted != 0 }

// Level returns the level.
func (g *Gauge) Level() Level {
	switch state := g.state.Load(); {
	case state&gaugeFraction != 0:
		return floatLevel(g.float.Load())
	case state&gaugeMixed != 0:
		return floatLevel(g.added.Load()).Plus(Level{Whole: g.whole.Load()})
	}
	return Level{Whole: g.whole.Load()}
}

// Drain returns the level and leaves zero, so that each add to a cell that is
// closed for good is passed on exactly once.
func (g *Gauge) Drain() Level {
	switch state := g.state.Load(); {
	case state&gaugeFraction != 0:
		return floatLevel(g.float.Swap(0))
	case state&gaugeMixed != 0:
		return floatLevel(g.added.Swap(0)).Plus(Level{Whole: g.whole.Swap(0)})
	}
	return Level{Whole: g.whole.Swap(0)}
}

// Counting reports whether the last write was an add, so that the next could not rebuild the level.
func (g *Gauge) Counting() bool { return g.state.Load()&gaugeCounting != 0 }

// Written reports whether the gauge was written since the last Take.
func (g *Gauge) Written() bool { return g.state.Load()&gaugeWritten != 0 }

// Peek returns the levels that writes have left since the last Take, and the present one.
func (g *Gauge) Peek() Range { return g.levels(false) }

// Take is Peek and Written, and starts a new stretch.
func (g *Gauge) Take() (r Range, written bool) {
	if !g.Written() {
		return Steady(g.Level()), false
	}
	g.state.And(^uint32(gaugeWritten))
	return g.levels(true), true
}

func (g *Gauge) levels(take bool) Range {
	r := Range{Min: math.Inf(1), Max: math.Inf(-1), Known: true}
	g.wholes.addTo(&r, take, wholeOfRank)
	g.floats.addTo(&r, take, floatOfRank)
	// The level is read last. One that a racing write has left is then in this range, or in the next.
	return r.Then(Steady(g.Level()))
}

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
