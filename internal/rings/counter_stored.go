package rings

import (
	"math/bits"
	"slices"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

const (
	// storedPacked stands in place of twice a mask, before packed slots.
	storedPacked = 1
	// storedHigh, in a stored mask, says that each slot also has its sum beyond 64 bits.
	storedHigh = timeline.Total
	// storedExcess, in a gain's mask, says that each slot also has its excess.
	storedExcess = 1 << 6
)

func (c *Counter) hasHigh() bool { return c.form() == extendedForm && c.extended().high != nil }

// Encode implements [Rings].
func (c *Counter) Encode(w *wire.Writer, t *timeline.Timeline) bool {
	if c.low().form() == packedForm && !c.hasHigh() {
		return c.low().packed().encode(w, t)
	}
	var used timeline.Mask
	var slots [timeline.Slots]figures
	c.low().each(t, timeline.AllSlots, func(i int, f figures) {
		if slots[i] = slots[i].plus(f); slots[i] != (figures{}) {
			used |= 1 << i
		} else {
			used &^= 1 << i
		}
	})
	for i := 0; c.hasHigh() && i < timeline.Slots; i++ {
		if c.high(t, 1<<i) != 0 {
			used |= 1<<i | storedHigh
		}
	}
	w.Uint(uint64(used) << 1)
	for i := range (used & timeline.AllSlots).Each() {
		w.Int(slots[i].times)
		w.Int(slots[i].excess(1)) // one byte where every record is a 1
		if used&storedHigh != 0 {
			w.Float(c.high(t, 1<<i))
		}
	}
	return used != 0
}

func (p *packedSlots) encode(w *wire.Writer, t *timeline.Timeline) bool {
	mark := len(w.Buf)
	w.Uint(storedPacked)
	w.Uint(uint64(p.unit))
	for _, r := range p.layout {
		w.Buf = append(w.Buf, r.width, r.timesBits)
	}
	reused := t.Reused(timeline.AllSlots, p.tick)
	var pending figures
	if p.pendingSlots&^reused != 0 {
		pending = p.pendingFigures()
	}
	w.Uint(uint64(p.pendingSlots &^ reused >> timeline.FineSlots))
	w.Int(pending.times)
	w.Int(pending.excess(p.unit))
	start := len(w.Buf)
	w.Buf = append(w.Buf, p.bytes()...)
	slots := w.Buf[start:]
	for i := range reused.Each() {
		end, r := p.end(i)
		clear(slots[end-int(r.width) : end])
	}
	if pending != (figures{}) || slices.ContainsFunc(slots, func(b byte) bool { return b != 0 }) {
		return true
	}
	w.Buf = append(w.Buf[:mark], 0)
	return false
}

// Decode implements [Rings].
func (c *Counter) Decode(r *wire.Reader, t *timeline.Timeline, _ int) bool {
	mask := r.Uint()
	if !r.Before3() {
		if mask == storedPacked {
			return c.decodePacked(r, t)
		}
		mask = bits.RotateLeft64(mask, -1)
	}
	used := checkMask(r, mask, timeline.AllSlots|storedHigh)
	if used&storedHigh == 0 && bits.OnesCount64(uint64(used)) > 3*maxSamples { // spares making a list first
		w := wideSlots{tick: t.Tick()}
		for i := range used.Each() {
			times := r.Int()
			w.slots[i] = figures{times + r.Int(), times}
		}
		c.store(t, &w)
		return true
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

func (c *Counter) decodePacked(r *wire.Reader, t *timeline.Timeline) bool {
	var l layout
	unit, widths := r.Uint(), r.Bytes(2*len(l))
	valid := unit <= maxUnit
	for ring := range len(widths) / 2 {
		l[ring] = ringLayout{width: widths[2*ring], timesBits: widths[2*ring+1]}
		valid = valid && l[ring].valid()
	}
	if !r.Check(valid, "a counter's layout is out of range") {
		return false
	}
	p := newPacked(t.Tick(), uint32(unit), l)
	p.pendingSlots = checkMask(r, r.Uint(), timeline.AllSlots>>timeline.FineSlots) << timeline.FineSlots
	times := r.Int()
	p.pending = uint64((times*int64(unit)+r.Int())<<pendingTimesBits | times)
	slots := p.bytes()
	copy(slots, r.Bytes(len(slots)))
	c.setPacked(p)
	return true
}

// EncodeGain implements [Rings].
func (c *Counter) EncodeGain(w *wire.Writer, t *timeline.Timeline, g *timeline.Gain) GainResult {
	if c.hasHigh() {
		return NeedsWhole
	}
	var slots [timeline.FineSlots]figures
	unit := uint32(1)
	if c = c.low(); c.form() == packedForm { // spares a call for each slot
		p := c.packed()
		unit = p.unit
		for i := range (timeline.AllFine &^ t.Reused(timeline.AllFine, p.tick)).Each() {
			at, f := p.fineWord(i)
			slots[i] = f.get(at.load(), unit)
		}
	} else {
		c.each(t, timeline.AllFine, func(i int, f figures) { slots[i] = slots[i].plus(f) })
	}
	var mask uint64
	for n, i := range g.Fine {
		if slots[i] != (figures{}) {
			mask |= 1 << n
		}
		if slots[i].excess(unit) != 0 {
			mask |= storedExcess
		}
	}
	if w.Uint(mask); mask == 0 {
		return NoGain
	}
	w.Uint(uint64(unit))
	for n := range timeline.Mask(mask &^ storedExcess).Each() {
		f := slots[g.Fine[n]]
		if w.Int(f.times); mask&storedExcess != 0 {
			w.Int(f.excess(unit))
		}
	}
	return Gained
}

// DecodeGain implements [Rings].
func (c *Counter) DecodeGain(r *wire.Reader, t *timeline.Timeline, g *timeline.Gain, _ int) {
	mask := checkMask(r, r.Uint(), 1<<len(g.Fine)-1|storedExcess)
	if mask == 0 {
		return
	}
	unit := int64(r.Uint())
	var slots [timeline.FineSlots]figures
	for n := range (mask &^ storedExcess).Each() {
		times := r.Int()
		if slots[n] = (figures{times * unit, times}); mask&storedExcess != 0 {
			slots[n].sum += r.Int()
		}
	}
	if minute, ok := c.setFine(t, g, &slots); ok {
		c.Add(t, g.Coarse, cell.Delta{Sum: minute.sum, Times: minute.times})
		return
	}
	for n := range (mask &^ storedExcess).Each() {
		c.Add(t, 1<<g.Fine[n]|g.Coarse, cell.Delta{Sum: slots[n].sum, Times: slots[n].times})
	}
}

// setFine is the quick way to a minute's fine slots, for packed rings that have room. It returns their sum.
func (c *Counter) setFine(t *timeline.Timeline, g *timeline.Gain, slots *[timeline.FineSlots]figures) (sum figures, ok bool) {
	if c.form() != packedForm {
		return sum, false
	}
	// The slots were begun after the rings' tick, so they count as empty until that moves.
	p, set := c.packed(), timeline.Mask(0)
	for n, i := range g.Fine {
		if slots[n].sum<<4>>4 != slots[n].sum || !p.setFine(i, slots[n]) {
			return sum, false
		}
		sum, set = sum.plus(slots[n]), set|1<<i
	}
	p.clear(t.Reused(timeline.AllSlots&^set, p.tick))
	p.tick = t.Tick()
	return sum, true
}
