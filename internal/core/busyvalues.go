package core

import (
	"maps"
	"sync/atomic"

	"github.com/statroll/statroll/internal/heavyhitter"
)

// While several labels are folded, a value that makes 1% of the overflow is kept all the same,
// so that a tenant who invents queue names shows as mallory@(other).
const (
	valueVoteSlots = 2048
	// A value is named at this weight, if that is 1/busyValueShare of the overflow.
	busyValueWeight = 8
	busyValueShare  = 200
)

type busyValues struct {
	votes  lazyVotes
	named  atomic.Pointer[map[uint64]*busyValue] // by hash; replaced, never changed in place
	paused atomic.Bool                           // none is named until the next tick
}

// busyValue has the weight of a named value's writes, halved at each tick.
type busyValue struct{ weight atomic.Int64 }

func (b *busyValues) find(hash uint64) *busyValue {
	if named := b.named.Load(); named != nil {
		return (*named)[hash]
	}
	return nil
}

// change replaces the named values with an edited copy.
func (b *busyValues) change(edit func(named map[uint64]*busyValue)) {
	named := map[uint64]*busyValue{}
	if old := b.named.Load(); old != nil {
		maps.Copy(named, *old)
	}
	edit(named)
	b.named.Store(&named)
}

func (b *busyValues) name(hash uint64, weight int64) {
	b.change(func(named map[uint64]*busyValue) {
		named[hash] = new(busyValue)
		named[hash].weight.Store(weight)
	})
}

func (o *overflow[B]) maxNamedRows() int { return o.keys.maxFoldedRows() / 4 }

// voteForValues counts a write, which votes with this weight, for the values of its folded labels.
func (o *overflow[B]) voteForValues(hashes []uint64, present labelMask, amount int64, weight uint32) {
	folded, votes := o.labels.foldedMask()&present, o.busy.votes.Load()
	if o.labels.open {
		folded &^= 1 // otherLabels has no value to name
	}
	if !folded.several() || weight == 0 {
		return
	}
	for m := folded; m != 0; m &= m - 1 {
		hash := hashes[m.first()]
		if named := o.busy.find(hash); named != nil {
			named.weight.Add(int64(weight))
		} else if count := int64(votes.Vote(uint32(hash>>16), weight*heavyhitter.Sure) / heavyhitter.Sure); o.isBusy(count) {
			o.nameValue(hash, count, amount)
		}
	}
}

func (o *overflow[B]) isBusy(count int64) bool {
	return count >= busyValueWeight && count*busyValueShare >= o.rate.recentWrites() && !o.busy.paused.Load()
}

func (o *overflow[B]) nameValue(hash uint64, count, amount int64) {
	o.keys.tableMu.Lock()
	defer o.keys.tableMu.Unlock()
	sound := o.rate.confirm(amount, max(busyValueWeight, float64(o.rate.recentWrites())/busyValueShare))
	if sound && !o.isBusy(count) {
		return
	}
	if o.busy.votes.Load().Forget(uint32(hash >> 16)); sound && o.busy.find(hash) == nil {
		if o.busy.name(hash, count); len(*o.busy.named.Load()) > o.maxNamedRows() {
			o.dropWeakestValue()
		}
	}
}

// dropWeakestValue makes room for other names, and sends that value's rows to coarser ones.
func (o *overflow[B]) dropWeakestValue() {
	o.busy.paused.Store(true) // or values could take turns without end
	o.busy.change(func(named map[uint64]*busyValue) {
		var weakest uint64
		for hash, value := range named {
			if other := named[weakest]; other == nil || value.weight.Load() < other.weight.Load() {
				weakest = hash
			}
		}
		delete(named, weakest)
	})
	o.refold()
}

// reviewBusyValues keeps room for the next tick's busy values, and lets old votes fade.
func (o *overflow[B]) reviewBusyValues() {
	votes := o.busy.votes.Load()
	if votes == nil {
		return
	}
	votes.Halve()
	for o.busy.named.Load() != nil && max(o.rows.named, len(*o.busy.named.Load())) > o.maxNamedRows()*7/8 {
		o.dropWeakestValue()
	}
	if named := o.busy.named.Load(); named != nil {
		for _, value := range *named {
			value.weight.Add(-value.weight.Load() / 2)
		}
	}
	o.busy.paused.Store(false)
}
