package core

import (
	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/timeline"
)

type counterBody struct {
	cell cell.Counter
	book *counterBook // nil until a tick finds something
}

// Add records to a counter set.
func (s *Set) Add(sum, times int64, labels []string) {
	k := s.counters
	for e := k.table.find(labels); e == nil || !e.body.cell.Add(sum, times); {
		e = k.obtain(labels)
	}
}

// CounterHandle is a statsitem.Counter.
type CounterHandle struct{ key handle[counterBody] }

// CounterHandle returns a handle on a key of a counter set.
func (s *Set) CounterHandle(labels []string) *CounterHandle {
	h := new(CounterHandle)
	h.key.bind(s.counters, labels)
	return h
}

// Add records to the handle's key.
func (h *CounterHandle) Add(sum, times int64) {
	for e := h.key.entry.Load(); e == nil || !e.body.cell.Add(sum, times); {
		e = h.key.obtain()
	}
}

// Read returns a window of the handle's key.
func (h *CounterHandle) Read(w timeline.Window) Summary { return h.key.read(w) }

// counterBook is a counter key's history. It holds no pointer, so the garbage
// collector never looks inside, and it fills a size class exactly.
type counterBook struct {
	tick       int64 // the one that last wrote it
	sum, times int64 // since start
	// A slot packs a signed 40-bit sum over 24 bits of times. Figures that do
	// not fit are in the entry's wide slots.
	slots [timeline.Slots]int64
}

type wideSlot struct {
	slot       int
	sum, times int64
}

const (
	slotTimesBits = 24
	slotTimesMask = 1<<slotTimesBits - 1
	isWide        = -1 << 63
	slotTopBits   = -1<<62 | 1<<(slotTimesBits-1)
)

// pack returns a slot for the figures, or isWide.
func pack(sum, times int64) int64 {
	if sum<<slotTimesBits>>slotTimesBits != sum || times&^slotTimesMask != 0 {
		return isWide
	}
	return sum<<slotTimesBits | times
}

func (x *extra) wideSlot(slot int) *wideSlot {
	for i := range x.wide {
		if x.wide[i].slot == slot {
			return &x.wide[i]
		}
	}
	x.wide = append(x.wide, wideSlot{slot: slot})
	return &x.wide[len(x.wide)-1]
}

func slotOf(e *entry[counterBody], i int) (sum, times int64) {
	packed := e.body.book.slots[i]
	if packed == isWide {
		wide := e.extra.wideSlot(i)
		return wide.sum, wide.times
	}
	return packed >> slotTimesBits, packed & slotTimesMask
}

func setSlot(e *entry[counterBody], i int, sum, times int64) {
	packed := pack(sum, times)
	if e.body.book.slots[i] = packed; packed == isWide {
		*e.more().wideSlot(i) = wideSlot{i, sum, times}
	}
}

type counterKind struct{}

func (counterKind) take(e *entry[counterBody], _ bool) cell.Amount { return e.body.cell.Take() }
func (counterKind) peek(e *entry[counterBody], _ bool) cell.Amount { return e.body.cell.Peek() }
func (counterKind) close(e *entry[counterBody], force bool) bool   { return e.body.cell.Close(force) }
func (counterKind) open(e *entry[counterBody])                     { e.body.cell.Open() }
func (counterKind) forget(e *entry[counterBody])                   { e.body.book = nil }

func (counterKind) warm(run []*entry[counterBody], t *timeline.Timeline) int64 {
	n, hour := warmEntries(run), t.Heads().Last()
	for _, e := range run {
		if b := e.body.book; b != nil {
			n += b.tick + b.slots[7] + b.slots[15] + b.slots[hour]
		}
	}
	return n
}

func (counterKind) post(e *entry[counterBody], t *timeline.Timeline, slots timeline.Mask, a cell.Amount) {
	b := e.body.book
	if b == nil {
		b = &counterBook{tick: t.Tick()}
		e.body.book = b
	}
	for reused := t.Reused(timeline.AllSlots, b.tick); reused != 0; reused &= reused - 1 {
		b.slots[reused.First()] = 0
	}
	b.tick = t.Tick()
	if slots&timeline.Total != 0 {
		b.sum += a.Sum
		b.times += a.Times
	}
	packed := pack(a.Sum, a.Times)
	for slots &= timeline.AllSlots; slots != 0; slots &= slots - 1 {
		i := slots.First()
		// With the top bit of each field clear in both, one addition does for the two.
		if old := b.slots[i]; (old|packed)&slotTopBits == 0 {
			b.slots[i] = old + packed
			continue
		}
		sum, times := slotOf(e, i)
		setSlot(e, i, sum+a.Sum, times+a.Times)
	}
}

func (counterKind) sum(e *entry[counterBody], t *timeline.Timeline, slots timeline.Mask) (a cell.Amount) {
	b := e.body.book
	if b == nil {
		return a
	}
	if slots == timeline.Total {
		return cell.Amount{Sum: b.sum, Times: b.times}
	}
	for slots &^= t.Reused(slots, b.tick); slots != 0; slots &= slots - 1 {
		sum, times := slotOf(e, slots.First())
		a.Sum += sum
		a.Times += times
	}
	return a
}

func (counterKind) dump(e *entry[counterBody], t *timeline.Timeline, slots *ringSlots) (used timeline.Mask) {
	b := e.body.book
	if b == nil {
		return 0
	}
	for i := range (timeline.AllSlots &^ t.Reused(timeline.AllSlots, b.tick)).Each() {
		if b.slots[i] != 0 {
			slots[i].Sum, slots[i].Times = slotOf(e, i)
			used |= 1 << i
		}
	}
	return used
}

func (counterKind) fill(e *entry[counterBody], t *timeline.Timeline, mask timeline.Mask, slots *ringSlots) {
	e.body.book = &counterBook{tick: t.Tick()}
	for i := range mask.Each() {
		setSlot(e, i, slots[i].Sum, slots[i].Times)
	}
}
