package core

import (
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// keyOps is what the life of a key needs from its kind of set.
type keyOps[B any] interface {
	open(e *entry[B])
	// close closes the cell if nothing was written since the last sample, or
	// regardless with force, and reports whether either holds.
	close(e *entry[B], force bool) bool
	// atRest reports whether a key may be evicted for being idle, and spare whether it has
	// nothing to lose even before that.
	atRest(e *entry[B]) bool
	spare(e *entry[B]) bool
	// quietThisMinute reports whether a key surely has nothing in the minute in progress. It must not wait.
	quietThisMinute(e *entry[B]) bool
	// stakes returns a reader of what keys have at stake. Unless the set is a gauge, both
	// need the history lock, for reading.
	stakes() func(e *entry[B]) stake
	// summary returns a key's figures in a view of t. It needs that lock, or that of keyReads.
	summary(t *timeline.Timeline, e *entry[B], v *timeline.View) (summary.Summary, bool)

	// The caller of these holds tableMu. Linking is called just before a key enters the table,
	// and deleting as the host removes it, before a successor can enter. Evicted follows an
	// eviction, and filled the first key to find the set full.
	linking(e *entry[B])
	deleting(e *entry[B])
	retiring(e *entry[B]) // a gauge's key, just before it is deleted
	evicted(e *entry[B])
	filled()

	// release moves or discards removed keys' figures and frees them, since handles
	// may keep the entries. The history lock is held.
	// It returns the folded rows that it has moved figures to.
	release(removed []*entry[B]) (heirs []*entry[B])
}

// keySet is the keys of one set.
type keySet[B any] struct {
	table   keytable.Table
	ops     keyOps[B]
	isGauge bool
	// other is the overflow row, in which every label is folded. It sleeps until its first use.
	other    *foldedRow[B]
	full     atomic.Bool // only a claim can create a key; lets writers skip tableMu
	overflow atomic.Pointer[overflow[B]]

	_ [128]byte // what follows is written often, and must not slow lookups
	base
	woken atomic.Pointer[entry[B]] // a stack of new and woken keys, not yet in sampled

	tableMu     sync.Mutex // guards changes to the table, and these:
	count       int
	idle        idleKeys[B]
	removed     []*entry[B]                    // evicted or deleted, and not yet released
	retirements [unprinted + 1][]retirement[B] // oldest first
	places      map[*entry[B]]place
	extraPlaces int                       // how many of those are among the HotKeys
	relabelled  bool                      // the keys that are being evicted had other labels
	indexes     map[string]*labelIndex[B] // by label

	// The history lock guards the rest.
	order     []*entry[B] // every key, sorted; replaced, never changed in place
	sampled   []*entry[B] // the keys that are not asleep, sorted
	nextSweep uint32
}

func (k *keySet[B]) init(spec *Spec, ops keyOps[B]) {
	k.table.Init(spec.arity())
	k.spec, k.ops, k.isGauge = spec, ops, spec.Kind == summary.Gauge
	k.table.Verbatim, k.lookups = spec.OpenLabels, &k.table
	k.other = new(foldedRow[B])
	k.other.initFolded(keytext.Overflow, 0)
	k.initAsleep(&k.other.entry)
}

func (k *keySet[B]) find(labels []string) *entry[B] { return entryOf[B](k.table.Find(labels)) }

func (k *keySet[B]) lookup(labels []string) *entry[B] { return k.find(k.orEmptyKey(labels)) }

// write is every writer's retry loop. It offers the entry for labels to try until one accepts,
// and returns that entry: the key's own, or else its folded row, which is counted. The amount
// is what the key brings to a claim for a place, and if negative it claims none.
func (k *keySet[B]) write(labels []string, amount int64, try func(*entry[B]) bool) *entry[B] {
	if o := k.overflow.Load(); o != nil && k.full.Load() {
		if e := o.writeToFull(labels, amount, try); e != nil {
			return e
		}
	}
	e, cause := k.writeOwn(labels, amount, try)
	if e != nil || k.discards {
		return e
	}
	return k.writeFolded(labels, cause, amount, try)
}

func (k *keySet[B]) writeFolded(labels []string, cause Cause, amount int64, try func(*entry[B]) bool) *entry[B] {
	if cause == Full {
		k.turnedAway.Add(max(amount, 0), 1)
	} else {
		k.refuse(cause)
	}
	for {
		if e := k.foldedRow(labels, cause, amount); k.wake(e) && try(e) {
			return e
		}
	}
}

// writeOwn is write to the key's own entry alone. If it has none, it says why.
func (k *keySet[B]) writeOwn(labels []string, amount int64, try func(*entry[B]) bool) (*entry[B], Cause) {
	for {
		if e, cause := k.getOrCreate(labels, amount); e == nil || try(e) {
			return e, cause
		}
	}
}

// getOrCreate returns the key's entry, which it wakes or creates, or else why not.
func (k *keySet[B]) getOrCreate(labels []string, amount int64) (*entry[B], Cause) {
	labels = k.orEmptyKey(labels)
	if len(labels) != k.table.Arity || k.discards {
		return nil, WrongLabels
	}
	if !keytable.Fits(labels) {
		return nil, LongKey
	}
	// The writer that fills the set may be creating this very key. It inserts the key
	// before it sets full, so full must be read before the table.
	full, hash := k.full.Load(), k.table.Hash(labels)
	if e := entryOf[B](k.table.FindHashed(hash, labels)); e != nil && k.wake(e) {
		return e, 0
	}
	c := claim{hash: hash, amount: amount, size: float64(amount)}
	if o := k.overflow.Load(); full && o != nil && o.ready.Load() && !o.claimPlaceFor(&c, labels) {
		return nil, Full
	}
	if k.table.Verbatim && !isKey(labels[0]) {
		return nil, WrongLabels
	}
	return k.create(labels, c), Full
}

func (k *keySet[B]) atCap() bool {
	return k.spec.MaxKeys > 0 && k.count-k.extraPlaces >= k.spec.MaxKeys
}

// noteRoom brings up to date what writers read without tableMu, which the caller holds.
func (k *keySet[B]) noteRoom() { storeIfChanged(&k.full, k.atCap() && k.retirementCount() == 0) }

// storeIfChanged leaves alone a cache line that other processors are reading, if it can.
func storeIfChanged(flag *atomic.Bool, value bool) {
	if flag.Load() != value {
		flag.Store(value)
	}
}

// size returns the number of keys, and of removed ones that wait to be released.
func (k *keySet[B]) size() (keys, removed int) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.count, len(k.removed)
}
