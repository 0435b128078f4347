package core

import (
	"sync/atomic"

	"github.com/statroll/statroll/internal/heavyhitter"
	"github.com/statroll/statroll/internal/keytable"
)

// overflow owns all that a set needs once keys have no place of their own, so that other sets
// pay nothing for it. It is made for the first such key, and dropped a day after the last.
//
//	labelcounts.go  how many values each label has, and so which labels are folded
//	fold.go         the folded rows, which take the writes of keys without a place
//	busyvalues.go   the values of folded labels that are busy enough to be named
//	places.go       which keys get a place after all, and at whose cost
//
// Writers use its atomic fields without a lock. The set's tableMu guards the others.
type overflow[B any] struct {
	keys   *keySet[B]
	labels labelCounts
	rows   foldedRows[B]
	busy   busyValues
	claims claims
	rate   overflowRate

	ready   atomic.Bool // a key has asked the full set for a place, so claims is in use
	dropped atomic.Bool // a gauge has dropped a Set since the last tick
	counted bool        // labels has counted the keys of the table
	// The timeline's age at the last tick that followed a write to the full set, and at the
	// last one that followed any use.
	lastFull, lastUsed uint32
	wasFull, used      bool
}

// ensureOverflow returns the set's overflow, which it makes if need be. The caller holds tableMu.
func (k *keySet[B]) ensureOverflow() *overflow[B] {
	o := k.overflow.Load()
	if o == nil {
		o = &overflow[B]{keys: k}
		o.labels.init(k.spec, &k.table)
		o.rows.table.Init(0)
		o.rate.init(&k.base)
		k.overflow.Store(o)
	}
	o.used = true
	return o
}

// countedOverflow is ensureOverflow, and the first call counts the labels of every key in the table.
func (k *keySet[B]) countedOverflow() *overflow[B] {
	o := k.ensureOverflow()
	if !o.counted {
		o.countTable()
		o.reviewLabels(false)
	}
	return o
}

// overflowFor is countedOverflow for a key without a place, whose labels count too.
func (k *keySet[B]) overflowFor(labels []string) (*overflow[B], keyValues) {
	o := k.ensureOverflow()
	if !o.counted {
		o.countTable()
	}
	v := o.labels.learn(labels)
	o.labels.countValues(&v)
	if long := tooLong(&v); long != 0 && o.labels.foldedMask() == 0 { // no other label need fold yet
		o.setFolded(long & -long)
	}
	o.reviewLabels(false)
	return o, v
}

func (o *overflow[B]) countTable() {
	o.counted = true
	o.keys.table.Each(func(key *keytable.Key) { o.labels.countPlace(key, 1) })
}

// noteDropped counts the values of a gauge's Set that the full set has dropped.
func (k *keySet[B]) noteDropped(labels []string) {
	k.refuse(Dropped)
	if o := k.overflow.Load(); o != nil {
		v, _ := o.labels.valuesOf(k.orEmptyKey(labels))
		o.labels.countValues(&v)
		storeIfChanged(&o.dropped, true)
	}
}

// reviewOverflow follows each tick. The caller holds the history lock.
func (k *keySet[B]) reviewOverflow(hourEnded bool) {
	if hourEnded {
		k.nextSweep = 0 // if the day has ended too, idle keys have nothing at stake any more
	}
	o := k.overflow.Load()
	if o == nil {
		return
	}
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	age := k.age()
	if dropped := o.dropped.Swap(false); o.rate.endTick() > 0 || dropped {
		o.lastFull, o.wasFull, o.used = age, true, true
	}
	o.wasFull = o.wasFull && age-o.lastFull < staleAfter
	if o.used {
		o.lastUsed, o.used = age, false
	} else if age-o.lastUsed >= seconds(defaultIdleAfter) && len(o.rows.byText) == 0 && k.ops.atRest(&k.other.entry) {
		k.overflow.Store(nil)
		return
	}
	o.labels.recountMost()
	o.reviewLabels(false)
	o.reviewBusyValues()
	o.reviewClaims(hourEnded)
}

// FoldedLabel has the layout of a statsset.FoldedLabel.
type FoldedLabel struct {
	Name   string
	Values int
}

func (k *keySet[B]) foldedLabels() []FoldedLabel {
	if k.overflow.Load() == nil {
		return nil
	}
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	if o := k.overflow.Load(); o != nil && (o.wasFull || o.dropped.Load() || o.rate.refresh() > 0) {
		return o.labels.foldedLabels()
	}
	return nil
}

// FoldedLabels returns the labels that a full set has folded in the last hour, those with
// the most values first.
func (s *Set) FoldedLabels() []FoldedLabel { return s.keys.foldedLabels() }

// lazyVotes is a table of votes that is made when it is first needed.
type lazyVotes struct {
	atomic.Pointer[heavyhitter.Table]
}

func (v *lazyVotes) ensure(slots int) {
	if v.Load() == nil {
		v.Store(heavyhitter.New(slots))
	}
}
