package rings

import (
	"unsafe"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Counter is a counter key's rings. A key has room for one pointer, so the block
// that it points to starts with a header that says which form the block has.
type Counter struct{ block *header }

// header is the tick that last wrote a block, above the block's form.
type header int64

const (
	packedForm = iota
	wideForm
	formBits = 2
)

func newHeader(tick, form int64) header { return header(tick<<formBits | form) }

func (h *header) tick() int64 { return int64(*h) >> formBits }
func (h *header) form() int64 { return int64(*h) & (1<<formBits - 1) }

// packedSlots is the usual form. It holds no pointer, so the garbage collector
// never looks inside, and it fills a size class exactly.
type packedSlots struct {
	header
	total figures
	slots [timeline.Slots]int64 // a signed 40-bit sum above 24 bits of times
}

// wideSlots is the form for figures that cannot be packed. The last slot is the total.
type wideSlots struct {
	header
	slots [timeline.Slots + 1]figures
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

func (c *Counter) packed() *packedSlots { return (*packedSlots)(unsafe.Pointer(c.block)) }
func (c *Counter) wide() *wideSlots     { return (*wideSlots)(unsafe.Pointer(c.block)) }

// Add implements [Rings].
func (c *Counter) Add(t *timeline.Timeline, slots timeline.Mask, d cell.Delta) {
	f := figures{d.Sum, d.Times}
	if c.block == nil {
		c.block = &(&packedSlots{header: newHeader(t.Tick(), packedForm)}).header
	}
	if c.block.form() == packedForm {
		if slots = c.packed().add(t, slots, f); slots == 0 {
			return
		}
		c.block = &c.packed().widen().header
	}
	w := c.wide()
	for i := range t.Reused(timeline.AllSlots, w.tick()).Each() {
		w.slots[i] = figures{}
	}
	w.header = newHeader(t.Tick(), wideForm)
	for i := range slots.Each() {
		w.slots[i] = w.slots[i].plus(f)
	}
}

// add returns the slots that it has not added to, from the first that would not fit.
func (p *packedSlots) add(t *timeline.Timeline, slots timeline.Mask, f figures) timeline.Mask {
	for reused := t.Reused(timeline.AllSlots, p.tick()); reused != 0; reused &= reused - 1 {
		p.slots[reused.First()] = 0
	}
	p.header = newHeader(t.Tick(), packedForm)
	if slots&timeline.Total != 0 {
		p.total = p.total.plus(f)
	}
	packed, fits := f.pack()
	for slots &= timeline.AllSlots; slots != 0; slots &= slots - 1 {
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
	w := &wideSlots{header: newHeader(p.tick(), wideForm)}
	for i, packed := range p.slots {
		w.slots[i] = unpack(packed)
	}
	w.slots[timeline.Slots] = p.total
	return w
}

// current returns those of the slots that the key may hold something for.
func (c *Counter) current(t *timeline.Timeline, slots timeline.Mask) timeline.Mask {
	if c.block == nil {
		return 0
	}
	return slots &^ t.Reused(slots, c.block.tick())
}

func (c *Counter) slot(i int) figures {
	switch {
	case c.block.form() == wideForm:
		return c.wide().slots[i]
	case i == timeline.Slots:
		return c.packed().total
	}
	return unpack(c.packed().slots[i])
}

// Sum implements [Rings].
func (c *Counter) Sum(t *timeline.Timeline, slots timeline.Mask) cell.Delta {
	var f figures
	for slots = c.current(t, slots); slots != 0; slots &= slots - 1 {
		f = f.plus(c.slot(slots.First()))
	}
	return cell.Delta{Sum: f.sum, Times: f.times}
}

// Clear implements [Rings].
func (c *Counter) Clear() { c.block = nil }

// Prefetch loads the cache lines that a tick writes, given the present hour's
// slot. Its result only keeps the loads from being optimised away.
func (c *Counter) Prefetch(hour int) int64 {
	if c.block == nil {
		return 0
	}
	p := c.packed() // the wide form is larger, so these are within it too
	return int64(p.header) + p.slots[7] + p.slots[15] + p.slots[hour]
}

// Encode implements [Rings].
func (c *Counter) Encode(w *wire.Writer, t *timeline.Timeline) bool {
	var used timeline.Mask
	for i := range c.current(t, timeline.AllSlots).Each() {
		if c.slot(i) != (figures{}) {
			used |= 1 << i
		}
	}
	w.Uint(uint64(used))
	for i := range used.Each() {
		f := c.slot(i)
		w.Int(f.times)
		w.Int(f.sum - f.times) // one byte where every record is a 1
	}
	return used != 0
}

// Decode implements [Rings].
func (c *Counter) Decode(r *wire.Reader, t *timeline.Timeline, _ int) bool {
	used := decodeMask(r)
	for i := range used.Each() {
		times := r.Int()
		c.Add(t, 1<<i, cell.Delta{Sum: times + r.Int(), Times: times})
	}
	return used != 0
}
