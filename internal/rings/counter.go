package rings

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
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

// packedSlots is the usual form. It holds no pointer, so the garbage collector
// never looks inside, and it fills a size class exactly.
type packedSlots struct {
	tick  int64 // the one that last wrote it
	total figures
	slots [timeline.Slots]int64 // a signed 40-bit sum above 24 bits of times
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

const (
	timesBits = 24
	timesMask = 1<<timesBits - 1
	// Two packed slots that both have these bits clear can be added as one number.
	topBits = -1<<62 | 1<<(timesBits-1)
)

func (f figures) pack() (packed int64, fits bool) {
	return f.sum<<timesBits | f.times, f.sum<<timesBits>>timesBits == f.sum && f.times&^timesMask == 0
}

func unpack(packed int64) figures { return figures{packed >> timesBits, packed & timesMask} }

func (c *Counter) list() *counterSample { return (*counterSample)(c.tagged) }
func (c *Counter) packed() *packedSlots { return (*packedSlots)(unsafe.Add(c.tagged, -packedForm)) }
func (c *Counter) wide() *wideSlots     { return (*wideSlots)(unsafe.Add(c.tagged, -wideForm)) }

func (c *Counter) makePacked(t *timeline.Timeline) {
	c.tagged = unsafe.Add(unsafe.Pointer(&packedSlots{tick: t.Tick()}), packedForm)
}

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
	if c.form() == listForm {
		if c.addSample(t, slots, f) {
			return 0
		}
		list := c.list()
		c.makePacked(t)
		for s := list; s != nil; s = s.older {
			c.add(t, s.current(t), s.figures)
		}
	}
	if c.form() == packedForm {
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
		c.tagged = unsafe.Add(unsafe.Pointer(p.widen()), wideForm)
	}
	w := c.wide()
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

// add returns the slots that it has not added to, from the first that would not fit.
func (p *packedSlots) add(t *timeline.Timeline, slots timeline.Mask, f figures) timeline.Mask {
	for reused := t.Reused(timeline.AllSlots, p.tick); reused != 0; reused &= reused - 1 {
		p.slots[reused.First()] = 0
	}
	p.tick = t.Tick()
	packed, fits := f.pack()
	for ; slots != 0; slots &= slots - 1 {
		slot := &p.slots[slots.First()]
		if fits && (*slot|packed)&topBits == 0 {
			*slot += packed
		} else if sum, fits := unpack(*slot).plus(f).pack(); fits {
			*slot = sum
		} else {
			break
		}
	}
	return slots
}

func (p *packedSlots) widen() *wideSlots {
	w := &wideSlots{tick: p.tick}
	for i, packed := range p.slots {
		w.slots[i] = unpack(packed)
	}
	w.slots[timeline.Slots] = p.total
	return w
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

func (p *packedSlots) slot(i int) figures {
	if i == timeline.Slots {
		return p.total
	}
	return unpack(p.slots[i])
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

// Prefetch loads the cache lines that a tick writes, given the present hour's slot. Its
// result only keeps the loads from being optimised away.
func (c *Counter) Prefetch(hour int) int64 {
	if c.form() != packedForm {
		return 0
	}
	p := c.packed()
	return p.tick + p.slots[7] + p.slots[15] + p.slots[hour]
}

// storedHigh, in a stored mask, says that each slot also has its sum beyond 64 bits.
const storedHigh = timeline.Total

// Encode implements [Rings].
func (c *Counter) Encode(w *wire.Writer, t *timeline.Timeline) bool {
	var used timeline.Mask
	var slots [timeline.Slots]figures
	c.low().each(t, timeline.AllSlots, func(i int, f figures) {
		if slots[i] = slots[i].plus(f); f != (figures{}) {
			used |= 1 << i
		}
	})
	for i := 0; c.form() == extendedForm && i < timeline.Slots; i++ {
		if c.high(t, 1<<i) != 0 {
			used |= 1<<i | storedHigh
		}
	}
	w.Uint(uint64(used))
	for i := range (used & timeline.AllSlots).Each() {
		w.Int(slots[i].times)
		w.Int(slots[i].sum - slots[i].times) // one byte where every record is a 1
		if used&storedHigh != 0 {
			w.Float(c.high(t, 1<<i))
		}
	}
	return used != 0
}

// Decode implements [Rings].
func (c *Counter) Decode(r *wire.Reader, t *timeline.Timeline, _ int) bool {
	used := decodeMask(r, timeline.AllSlots|storedHigh)
	if bits.OnesCount64(uint64(used)) > 3*maxSamples {
		c.makePacked(t) // spares making a list first
	}
	for i := range (used & timeline.AllSlots).Each() {
		d := cell.Delta{Times: r.Int()}
		if d.Sum = d.Times + r.Int(); used&storedHigh != 0 {
			d.Float = r.Float()
		}
		c.Add(t, 1<<i, d)
	}
	return used != 0
}
