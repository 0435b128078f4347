package rings

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/statroll/statroll/internal/timeline"
)

// packedSlots is a counter's usual form: this head, and then the slots, each ring's only as
// wide as that key's figures need. It holds no pointer, so the garbage collector never
// looks inside. The history file has the slots' bytes as they are.
//
// A slot is a little-endian number with the times in its low bits. The others, which are signed,
// have the excess: what the sum is above times × unit. So a key whose records are all
// alike, such as a plain count, needs no room for its sums.
//
// Adding to such a slot takes longer than to a plain number. So the ticks of a minute gather in
// pending, which the rings beyond the finest get when the next minute begins.
type packedSlots struct {
	tick         int64 // the one that last wrote it
	total        figures
	pending      uint64        // a sum above pendingTimesBits of times
	pendingSlots timeline.Mask // those whose figures are their own plus pending
	unit         uint32        // about the mean amount
	layout
}

// layout has the rings in the order of their slots.
type layout [timeline.Rings]ringLayout

type ringLayout struct {
	start     uint8 // in bytes, from the first ring's
	width     uint8 // of a slot, in bytes
	timesBits uint8
}

const (
	// headSize leaves out the padding at the struct's end.
	headSize = int(unsafe.Offsetof(packedSlots{}.layout) + unsafe.Sizeof(layout{}))

	// Within these bounds no packed sum can wrap.
	maxUnit      = 1<<31 - 1
	minTimesBits = 2
	maxTimesBits = 31

	pendingTimesBits = 24
	pendingSumBits   = 64 - pendingTimesBits
	// pendingFull has the top bit of each part. While both are clear, more can be added as one number.
	pendingFull = 1<<63 | 1<<(pendingTimesBits-1)
)

var (
	ringStarts = timeline.RingStarts()
	slotPlaces = placeSlots()
	slotFields = describeFields()
)

// slotPlace is a slot's ring, and which of that ring's it is, from 1.
type slotPlace struct{ ring, ordinal uint8 }

func placeSlots() (places [64]slotPlace) {
	for ring := range timeline.Rings {
		for i := ringStarts[ring]; i < ringStarts[ring+1]; i++ {
			places[i] = slotPlace{uint8(ring), uint8(i - ringStarts[ring] + 1)}
		}
	}
	return places
}

// fields describes the eight bytes that end with a slot. The excess is their top bits,
// the times follow, and the rest are not this slot's. A tick multiplies by oneTime and
// oneExcess, which is quicker than shifting by a variable.
type fields struct {
	oneTime, oneExcess, timesMask uint64
	maxTimes, maxExcess           uint64
	timesShift, excessShift       uint8
}

func (r ringLayout) fieldsIndex() uint8 { return r.width<<5 | r.timesBits }

func (r ringLayout) valid() bool {
	return r.width <= 8 && r.timesBits >= minTimesBits && r.timesBits <= maxTimesBits && r.timesBits < 8*r.width
}

func describeFields() (all [256]fields) {
	for i := range 8 * 32 {
		if r := (ringLayout{width: uint8(i/32 + 1), timesBits: uint8(i % 32)}); r.valid() {
			low := 64 - 8*r.width
			high := low + r.timesBits
			all[r.fieldsIndex()] = fields{1 << low, 1 << high, 1<<high - 1<<low, 1<<r.timesBits - 1, 1<<(63-high) - 1, low, high}
		}
	}
	return all
}

// arrange sets where each ring starts, and returns the size of all slots.
func (l *layout) arrange() (size int) {
	for ring := range l {
		l[ring].start = uint8(size)
		size += int(l[ring].width) * (ringStarts[ring+1] - ringStarts[ring])
	}
	return size
}

func newPacked(tick int64, unit uint32, l layout) *packedSlots {
	p := (*packedSlots)(unsafe.Pointer(unsafe.SliceData(make([]byte, headSize+l.arrange()))))
	p.tick, p.unit, p.layout = tick, unit, l
	return p
}

// end returns how many bytes the slots take up to and including slot i.
func (p *packedSlots) end(i int) (int, *ringLayout) {
	place := slotPlaces[i&63]
	r := &p.layout[place.ring]
	return int(r.start) + int(place.ordinal)*int(r.width), r
}

// bytes returns the slots.
func (p *packedSlots) bytes() []byte {
	size, _ := p.end(timeline.Slots - 1)
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(p), headSize)), size)
}

type word [8]byte

func (w *word) load() uint64   { return binary.LittleEndian.Uint64(w[:]) }
func (w *word) store(v uint64) { binary.LittleEndian.PutUint64(w[:], v) }

// word returns the eight bytes that end with slot i.
func (p *packedSlots) word(i int) (*word, *fields) {
	end, r := p.end(i)
	return (*word)(unsafe.Add(unsafe.Pointer(p), headSize-8+end)), &slotFields[r.fieldsIndex()]
}

func (p *packedSlots) slot(i int) figures {
	if i == timeline.Slots {
		return p.total
	}
	at, f := p.word(i)
	own := f.get(at.load(), p.unit)
	if p.pendingSlots&(1<<(i&63)) != 0 {
		return own.plus(p.pendingFigures())
	}
	return own
}

func (f *fields) get(word uint64, unit uint32) figures {
	times := int64(word & f.timesMask >> (f.timesShift & 63))
	return figures{int64(word)>>(f.excessShift&63) + times*int64(unit), times}
}

func (p *packedSlots) pendingFigures() figures {
	return figures{int64(p.pending >> pendingTimesBits), int64(p.pending % (1 << pendingTimesBits))}
}

// asPending returns false for figures that are negative, or would fill pending.
func (f figures) asPending() (uint64, bool) {
	return uint64(f.sum<<pendingTimesBits | f.times), f.sum>>(pendingSumBits-1)|f.times>>(pendingTimesBits-1) == 0
}

func (f figures) excess(unit uint32) int64 { return f.sum - f.times*int64(unit) }

// magnitude has as many bits as a signed number needs besides its sign.
func magnitude(n int64) uint64 { return uint64(n ^ n>>63) }

// add returns the slots that it has not added to, for want of room.
func (p *packedSlots) add(t *timeline.Timeline, slots timeline.Mask, d figures) timeline.Mask {
	reused := t.Reused(timeline.AllSlots, p.tick)
	p.tick = t.Tick()
	// As a rule a tick begins one fine slot, and adds to it.
	if fine := slots & timeline.AllFine; fine != 0 && fine&(fine-1) == 0 && reused&fine != 0 && p.setFine(fine.First(), d) {
		slots, reused = slots&^fine, reused&^fine
	}
	if reused != 0 {
		p.clear(reused)
	}
	if more, fits := d.asPending(); fits && slots > timeline.AllFine {
		if coarse := slots &^ timeline.AllFine; coarse != p.pendingSlots || p.pending&pendingFull != 0 {
			if p.pendingSlots = p.addToOwn(p.pendingSlots, p.pendingFigures()); p.pendingSlots != 0 {
				return slots
			}
			p.pending, p.pendingSlots = 0, coarse
		}
		p.pending, slots = p.pending+more, slots&timeline.AllFine
	}
	if slots == 0 {
		return 0
	}
	return p.addToOwn(slots, d)
}

func (p *packedSlots) clear(slots timeline.Mask) {
	for p.pendingSlots &^= slots; slots != 0; slots &= slots - 1 {
		at, f := p.word(slots.First())
		at.store(at.load() & (f.oneTime - 1))
	}
}

// fineWord is word for a slot of the first ring.
func (p *packedSlots) fineWord(i int) (*word, *fields) {
	r := &p.layout[0]
	return (*word)(unsafe.Add(unsafe.Pointer(p), headSize-8+(i+1)*int(r.width))), &slotFields[r.fieldsIndex()]
}

// setFine replaces a slot of the first ring, if d fits.
func (p *packedSlots) setFine(i int, d figures) bool {
	at, f := p.fineWord(i)
	excess := d.excess(p.unit)
	if uint64(d.times) > f.maxTimes || magnitude(excess) > f.maxExcess {
		return false
	}
	at.store(at.load()&(f.oneTime-1) + uint64(d.times)*f.oneTime + uint64(excess)*f.oneExcess)
	return true
}

// addToOwn returns the slots that it has not added to, from the first that would not fit.
func (p *packedSlots) addToOwn(slots timeline.Mask, d figures) timeline.Mask {
	excess := d.excess(p.unit)
	for size := magnitude(excess); slots != 0; slots &= slots - 1 {
		at, f := p.word(slots.First())
		old, times, more := at.load(), uint64(d.times)*f.oneTime, uint64(excess)*f.oneExcess
		sum := old + times + more
		if uint64(d.times) > f.maxTimes || size > f.maxExcess || times > f.timesMask&^old || int64((old^sum)&(more^sum)) < 0 {
			break
		}
		at.store(sum)
	}
	return slots
}

// prefetch touches the head and the fine ring, which no block is too short for. Only
// the first tick of a minute goes further.
func (p *packedSlots) prefetch() int64 {
	at := func(offset int) int64 { return int64(*(*byte)(unsafe.Add(unsafe.Pointer(p), offset))) }
	return p.tick + at(headSize) + at(headSize+timeline.Slots-1)
}

// pack returns nil if the figures cannot be packed. No ring gets narrower than in least,
// so that a key is packed anew only a few times in its life.
func pack(t *timeline.Timeline, w *wideSlots, least *layout) *packedSlots {
	unit := w.meanAmount()
	l, fits := w.layoutFor(t, unit, least)
	if !fits {
		unit = 0
		if l, fits = w.layoutFor(t, unit, least); !fits {
			return nil
		}
	}
	p := newPacked(w.tick, unit, l)
	p.total = w.slots[timeline.Slots]
	for i, d := range w.slots[:timeline.Slots] {
		if d != (figures{}) {
			at, f := p.word(i)
			at.store(at.load() + uint64(d.times)*f.oneTime + uint64(d.excess(unit))*f.oneExcess)
		}
	}
	return p
}

// meanAmount returns 0 if the mean cannot be a unit.
func (w *wideSlots) meanAmount() uint32 {
	var all figures
	for _, f := range w.slots[:timeline.Slots] {
		all = all.plus(f)
	}
	if all.times <= 0 || uint64((all.sum+all.times/2)/all.times) > maxUnit {
		return 0
	}
	return uint32((all.sum + all.times/2) / all.times)
}

// layoutFor returns the narrowest layout in which the slots in progress can still double.
func (w *wideSlots) layoutFor(t *timeline.Timeline, unit uint32, least *layout) (l layout, fits bool) {
	for ring := range l {
		var times, excess, headTimes, headExcess uint64
		for i := ringStarts[ring]; i < ringStarts[ring+1]; i++ {
			f := w.slots[i]
			if times, excess = times|uint64(f.times), excess|magnitude(f.excess(unit)); t.Heads()&(1<<i) != 0 {
				headTimes, headExcess = uint64(f.times), magnitude(f.excess(unit))
			}
		}
		timesBits, excessBits := max(bits.Len64(times), minTimesBits), bits.Len64(excess)+1
		if timesBits > maxTimesBits || timesBits+excessBits > 64 {
			return l, false
		}
		wanted := bits.Len64(times|headTimes<<1) + bits.Len64(excess|headExcess<<1) + 1
		width := max(min((max(wanted, timesBits+excessBits)+7)/8, 8), int(least[ring].width))
		spare := 8*width - timesBits - excessBits
		if excess != 0 {
			spare /= 2
		}
		l[ring] = ringLayout{width: uint8(width), timesBits: uint8(min(timesBits+spare, maxTimesBits))}
	}
	return l, true
}
