package rings

import (
	"math"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

// Counter is a counter key's rings, in one of four forms. A key has room for one pointer,
// so that points as many bytes into the block as the form's number. A tick can then tell
// which parts of the block to prefetch before it has any of them.
type Counter struct{ tagged unsafe.Pointer }

const (
	listForm = iota
	packedForm
	wideForm
	extendedForm
	formMask = 3
)

func (c *Counter) form() uintptr { return uintptr(c.tagged) & formMask }

// counterSample is the first form: a list, newest first.
type counterSample struct {
	tick  int64 // the one that last wrote it
	slots timeline.Mask
	figures
	older *counterSample
}

// wideSlots is the form for figures that cannot be packed. The last slot is the total.
type wideSlots struct {
	tick  int64 // the one that last wrote it
	slots [timeline.Slots + 1]figures
}

// extended is the form of a key that has had a negative amount, or a sum past 64 bits.
type extended struct {
	low  Counter // in one of the other forms; its sums wrap
	high *highSlots
	fall cell.Delta // since start
}

// highSlots has the Float of each slot's delta.
type highSlots struct {
	tick  int64 // the one that last wrote it
	slots [timeline.Slots + 1]float64
}

type figures struct{ sum, times int64 }

func (f figures) plus(g figures) figures { return figures{f.sum + g.sum, f.times + g.times} }

func (c *Counter) list() *counterSample { return (*counterSample)(c.tagged) }
func (c *Counter) packed() *packedSlots { return (*packedSlots)(unsafe.Add(c.tagged, -packedForm)) }
func (c *Counter) wide() *wideSlots     { return (*wideSlots)(unsafe.Add(c.tagged, -wideForm)) }

func (c *Counter) setPacked(p *packedSlots) { c.tagged = unsafe.Add(unsafe.Pointer(p), packedForm) }

func (c *Counter) extended() *extended { return (*extended)(unsafe.Add(c.tagged, -extendedForm)) }

func (c *Counter) extend() *extended {
	if c.form() != extendedForm {
		c.tagged = unsafe.Add(unsafe.Pointer(&extended{low: *c}), extendedForm)
	}
	return c.extended()
}

// low returns the rings that hold the times, and the lowest 64 bits of the sums.
func (c *Counter) low() *Counter {
	if c.form() == extendedForm {
		return &c.extended().low
	}
	return c
}

// Add implements [Rings].
func (c *Counter) Add(t *timeline.Timeline, slots timeline.Mask, d cell.Delta) {
	if wrapped := c.low().add(t, slots, figures{d.Sum, d.Times}); wrapped != 0 {
		c.extend().addHigh(t, wrapped, math.Copysign(1<<64, float64(d.Sum)))
	}
	if d.Float != 0 {
		c.extend().addHigh(t, slots, d.Float)
	}
	if fall := d.Fall(); fall != nil && slots&timeline.Total != 0 {
		c.extend().fall.Add(*fall)
	}
}

func (x *extended) addHigh(t *timeline.Timeline, slots timeline.Mask, high float64) {
	if x.high == nil {
		x.high = new(highSlots)
	}
	for i := range t.Reused(timeline.AllSlots, x.high.tick).Each() {
		x.high.slots[i] = 0
	}
	x.high.tick = t.Tick()
	for i := range slots.Each() {
		x.high.slots[i] += high
	}
}

// add returns the slots whose sums wrapped.
func (c *Counter) add(t *timeline.Timeline, slots timeline.Mask, f figures) (wrapped timeline.Mask) {
	switch c.form() {
	case listForm:
		if c.addSample(t, slots, f) {
			return 0
		}
	case packedForm:
		p := c.packed()
		if slots&timeline.Total != 0 {
			if cell.Carry(p.total.sum, f.sum) != 0 {
				wrapped = timeline.Total
			}
			p.total = p.total.plus(f)
		}
		if slots = p.add(t, slots&timeline.AllSlots, f); slots == 0 {
			return wrapped
		}
	default:
		return c.wide().add(t, slots, f)
	}
	return wrapped | c.growAndAdd(t, slots, f)
}

// growAndAdd is add for a list or packed slots that have no room for f.
func (c *Counter) growAndAdd(t *timeline.Timeline, slots timeline.Mask, f figures) (wrapped timeline.Mask) {
	w := wideSlots{tick: t.Tick()}
	c.each(t, timeline.AllSlots|timeline.Total, func(i int, f figures) { w.slots[i] = w.slots[i].plus(f) })
	wrapped = w.add(t, slots, f)
	c.store(t, &w)
	return wrapped
}

// store replaces the rings with a copy of w, which is packed if it can be.
func (c *Counter) store(t *timeline.Timeline, w *wideSlots) {
	var least layout
	if c.form() == packedForm {
		least = c.packed().layout
	}
	if p := pack(t, w, &least); p != nil {
		c.setPacked(p)
		return
	}
	kept := *w
	c.tagged = unsafe.Add(unsafe.Pointer(&kept), wideForm)
}

func (w *wideSlots) add(t *timeline.Timeline, slots timeline.Mask, f figures) (wrapped timeline.Mask) {
	for i := range t.Reused(timeline.AllSlots, w.tick).Each() {
		w.slots[i] = figures{}
	}
	w.tick = t.Tick()
	for i := range slots.Each() {
		if cell.Carry(w.slots[i].sum, f.sum) != 0 {
			wrapped |= 1 << i
		}
		w.slots[i] = w.slots[i].plus(f)
	}
	return wrapped
}

func (s *counterSample) current(t *timeline.Timeline) timeline.Mask {
	return s.slots &^ t.Reused(s.slots, s.tick)
}

// addSample adds to the list, unless it is full or its sums could wrap.
func (c *Counter) addSample(t *timeline.Timeline, slots timeline.Mask, f figures) bool {
	samples := 0
	for s := c.list(); s != nil; s = s.older {
		// The history file has slots, and one sample comes back from it as several equal ones.
		if s.tick == t.Tick() && s.figures == f && s.slots&slots == 0 {
			s.slots |= slots
			return true
		}
		samples++
	}
	if samples == maxSamples || f.sum<<4>>4 != f.sum {
		return false
	}
	c.tagged = unsafe.Pointer(&counterSample{t.Tick(), slots, f, c.list()})
	return true
}

// each visits what the key holds for the slots. In a list, a slot may come more than once.
func (c *Counter) each(t *timeline.Timeline, slots timeline.Mask, visit func(slot int, f figures)) {
	if c.form() == listForm {
		for s := c.list(); s != nil; s = s.older {
			for m := s.current(t) & slots; m != 0; m &= m - 1 {
				visit(m.First(), s.figures)
			}
		}
		return
	}
	if c.form() == wideForm {
		for i := range (slots &^ t.Reused(slots, c.wide().tick)).Each() {
			visit(i, c.wide().slots[i])
		}
		return
	}
	for i := range (slots &^ t.Reused(slots, c.packed().tick)).Each() {
		visit(i, c.packed().slot(i))
	}
}

// Sum implements [Rings].
func (c *Counter) Sum(t *timeline.Timeline, slots timeline.Mask) cell.Delta {
	if c.form() == packedForm && slots != 0 && slots&(slots-1) == 0 { // as for each row of a report
		var sum figures
		if p := c.packed(); t.Reused(slots, p.tick) == 0 {
			sum = p.slot(slots.First())
		}
		return cell.Delta{Sum: sum.sum, Times: sum.times}
	}
	var sum figures
	var high float64
	c.low().each(t, slots, func(_ int, f figures) { high, sum = high+cell.Carry(sum.sum, f.sum), sum.plus(f) })
	d := cell.Delta{Sum: sum.sum, Times: sum.times, Float: high + c.high(t, slots)}
	if c.form() == extendedForm && slots == timeline.Total {
		return d.WithFall(c.extended().fall)
	}
	return d
}

// high adds up what the slots' sums have beyond 64 bits.
func (c *Counter) high(t *timeline.Timeline, slots timeline.Mask) (sum float64) {
	if c.form() != extendedForm || c.extended().high == nil {
		return 0
	}
	h := c.extended().high
	for i := range (slots &^ t.Reused(slots, h.tick)).Each() {
		sum += h.slots[i]
	}
	return sum
}

// Clear implements [Rings].
func (c *Counter) Clear() { c.tagged = nil }

// Prefetch loads the cache lines that a tick writes, given the present hour's slot if the tick
// begins a minute, and otherwise 0. Its result only keeps the loads from being optimised away.
func (c *Counter) Prefetch(hour int) int64 {
	if c.form() != packedForm {
		return 0
	}
	p := c.packed()
	if hour == 0 {
		return p.prefetch()
	}
	at, _ := p.word(hour)
	return p.prefetch() + int64(at[7])
}
