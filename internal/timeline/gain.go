package timeline

// Gain says where the ticks of one minute went. Each added to one of the Fine slots,
// and to all of the Coarse ones.
type Gain struct {
	Fine   []int // oldest first; they hold nothing from before the minute
	Minute Mask  // likewise
	Coarse Mask  // the minute, ten minutes, hour and day
}

// GainSince returns false unless the ticks after the given one are one finished minute, all of
// which is in the finest ring and in one slot of each other.
func (t *Timeline) GainSince(tick int64) (g Gain, ok bool) {
	minute := t.rings[Minute]
	if minute.open || t.slots[minute.head].opened != tick+1 {
		return g, false
	}
	g.Minute = 1 << minute.head
	for _, r := range t.rings[Minute:] {
		if g.Coarse |= 1 << r.head; t.slots[r.head].opened > tick+1 {
			return g, false
		}
	}
	for n := rings[Fine].size - 1; n >= 0; n-- {
		if i := t.back(Fine, n); t.slots[i].opened > tick {
			g.Fine = append(g.Fine, i)
		}
	}
	return g, len(g.Fine) > 0 && t.slots[g.Fine[0]].opened == tick+1
}

// EndedSince reports whether a tick after the given one has ended a minute, or any longer window.
func (t *Timeline) EndedSince(tick int64) bool {
	for _, r := range t.rings[Minute:] {
		if t.tick > tick && (!r.open || t.slots[r.head].opened > tick+1) {
			return true
		}
	}
	return false
}
