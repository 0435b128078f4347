package core

import (
	"hash/maphash"
	"math"
	"slices"
	"sync/atomic"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytable"
)

// A gauge's increment and the decrement that balances it can meet the key in different places:
// folded at first and with a place later, or the other way round. The total is their sum
// either way. To keep the rows right too, an evicted key's count moves to its folded row, and a
// decrement that would end below zero takes the increments back from there.

// foldedKeys is a Bloom filter of the keys whose increments have gone to folded rows. Without
// it, a level that is meant to be negative would be raised with other keys' increments.
type foldedKeys [4096]atomic.Uint64

func (f *foldedKeys) bits(hash uint32) (*atomic.Uint64, uint64) {
	return &f[hash%uint32(len(f))], 1<<(hash>>20&63) | 1<<(hash>>26)
}

// noteFolded must come before the increment can be taken back.
func (g *gauges) noteFolded(hash uint32) {
	if g.folded.Load() == nil {
		g.folded.CompareAndSwap(nil, new(foldedKeys))
	}
	if word, bits := g.folded.Load().bits(hash); word.Load()&bits != bits {
		word.Or(bits)
	}
}

func (g *gauges) wasFolded(labels []string) bool {
	f := g.folded.Load()
	if f == nil {
		return false
	}
	word, bits := f.bits(g.table.Hash(g.orEmptyKey(labels)))
	return word.Load()&bits == bits
}

// holderOfAdds returns a folded row, other than except, that may hold increments of a key, or nil.
func (g *gauges) holderOfAdds(labels []string, except *gaugeEntry) *gaugeEntry {
	o := g.overflow.Load()
	if labels = g.orEmptyKey(labels); o == nil || len(labels) != g.table.Arity || !g.wasFolded(labels) {
		return nil
	}
	v, _ := o.labels.valuesOf(labels)
	lost := tooLong(&v)
	// One of the key's values may have been named since, or another label folded in place of its row's.
	own, _, _ := o.findRow(&v, lost)
	unnamed, _, _ := o.findRow(&v, lost|o.labels.foldedMask())
	for _, row := range [...]*foldedRow[gaugeBody]{own, unnamed, g.other} {
		if row != nil && &row.entry != except && row.living() && row.body.cell.Level().Value() > 0 {
			return &row.entry
		}
	}
	return nil
}

// heldAdds returns a folded row that can raise e's level v from below zero, and by how much, or nil.
func (g *gauges) heldAdds(e *gaugeEntry, v cell.Level, labels []string) (row *gaugeEntry, n cell.Level) {
	if row = g.holderOfAdds(labels, e); row == nil || v.Value() >= 0 {
		return nil, n
	}
	if n = row.body.cell.Level(); n.Value() > -v.Value() {
		n = v.Negated()
	}
	return row, n
}

// reclaimAdds raises a level from below zero with the increments that folded rows hold for
// its key. It returns the level, which was v.
func (g *gauges) reclaimAdds(e *gaugeEntry, v cell.Level, labels []string) cell.Level {
	g.tableMu.Lock()
	defer g.tableMu.Unlock()
	for g.wake(e) {
		v = e.body.cell.Level()
		row, n := g.heldAdds(e, v, labels)
		if row == nil {
			break
		}
		// A tick may have put the key to sleep again. The row never sleeps.
		if _, open := e.body.cell.Add(n); open {
			g.addToRow(row, n.Negated())
		}
	}
	return v
}

// addToRow needs tableMu, which keeps the row from being evicted.
func (g *gauges) addToRow(row *gaugeEntry, n cell.Level) {
	g.wake(row)
	v, _ := row.body.cell.Add(n)
	row.body.cell.Finish(v)
}

func (g *gauges) evicted(e *gaugeEntry) {
	if level := e.body.cell.Drain(); level.Value() != 0 && e.body.cell.Counting() {
		g.noteFolded(e.Hash())
		g.addToRow(&g.rowOfEvicted(e).entry, level)
	}
}

func (g *gauges) atRest(e *gaugeEntry) bool {
	return !e.body.cell.Counting() || e.body.cell.Level().Value() == 0
}

// spare picks the keys at rest at 0. One that was written in this tick is likely to be in use,
// unless it is new, and so is one that has a handle and is awake.
func (g *gauges) spare(e *gaugeEntry) bool {
	b := &e.body
	return !e.folded() && b.cell.Level().Value() == 0 && b.cell.Written() != b.sampled.Load() && (!b.hasHandle.Load() || e.is(asleep))
}

func (g *gauges) stakes() func(*gaugeEntry) stake {
	return func(e *gaugeEntry) stake { return stake{size: math.Abs(e.body.cell.Level().Value())} }
}

// filled offers the places of the spare keys at once, since the next sweep may be a minute away.
func (g *gauges) filled() {
	var list []idleKey[gaugeBody]
	g.table.Each(func(key *keytable.Key) {
		if e := entryOf[gaugeBody](key); g.spare(e) {
			list = append(list, idleKey[gaugeBody]{e: e})
		}
	})
	slices.SortFunc(list, func(a, b idleKey[gaugeBody]) int { return compareEntries(a.e, b.e) }) // the table's order differs from run to run
	g.idle.set(append(g.idle.list, list...))
}

func (g *gauges) linking(e *gaugeEntry) {
	e.body.late = g.overflow.Load() != nil
	if g.uncounted.any() && g.uncounted.has(hashText(e.Text())) {
		e.body.cell.Divert(true)
	}
}

// deleting remembers a level that adds have left, whose decrements may be still to come. One
// below zero may be a decrement whose writer has yet to reclaim its increment, and now cannot.
func (g *gauges) deleting(e *gaugeEntry) {
	switch level := e.body.cell.Drain(); {
	case !e.body.cell.Counting():
	case level.Value() > 0:
		g.refused[Forgotten].Add(int64(g.uncounted.remember(hashText(e.Text()), level.Value())))
	case level.Value() < 0 && e.body.late:
		labels, _ := g.spec.Split(e.Text())
		for row, n := g.heldAdds(e, level, labels); row != nil; row, n = g.heldAdds(e, level, labels) {
			g.addToRow(row, n.Negated())
			level = level.Plus(n)
		}
	}
}

func (g *gauges) keyHash(labels []string) uint64 {
	var scratch [256]byte
	return maphash.Bytes(textSeed, g.table.AppendText(scratch[:0], labels))
}
