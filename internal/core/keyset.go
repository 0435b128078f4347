package core

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
)

// keyOps is what the life of a key needs from its kind of set.
type keyOps[B any] interface {
	open(e *entry[B])
	// close closes the cell if nothing was written since the last sample, or
	// regardless with force, and reports whether either holds.
	close(e *entry[B], force bool) bool
	// pinned reports whether a key must not be evicted.
	pinned(e *entry[B]) bool
	// linking is called just before a key enters the table, and unlinked as it leaves,
	// before a successor can enter.
	linking(e *entry[B])
	unlinked(e *entry[B])
	// release moves or discards removed keys' figures and frees them, since handles
	// may keep the entries. The history lock is held.
	release(removed []*entry[B])
}

// figureReader is what retiring and hot places need besides, from a set whose figures add up.
type figureReader[B any] interface {
	// quietThisMinute reports whether a key surely has nothing in the minute in progress. It must not wait.
	quietThisMinute(e *entry[B]) bool
	// untaken returns the sum in a counter's cell.
	untaken(e *entry[B]) int64
}

// keySet is the keys of one set.
type keySet[B any] struct {
	table   keytable.Table
	ops     keyOps[B]
	figures figureReader[B] // nil for gauges
	// overflow takes the writes that no key can. It is nil for gauges. It is never in
	// the table, and sleeps only until its first use.
	overflow *entry[B]
	full     atomic.Bool // no key can be created; lets writers skip tableMu
	// candidates is made before full is first set, if the set has hot places.
	candidates *candidates

	_ [128]byte // what follows is written often, and must not slow lookups
	base
	woken atomic.Pointer[entry[B]] // a stack of new and woken keys, not yet in sampled

	tableMu     sync.Mutex // guards changes to the table, and these:
	count       int
	stale       []*entry[B] // last active at or before staleBefore, when listed
	staleBefore uint32
	removed     []*entry[B]                    // evicted or deleted, and not yet released
	retirements [unprinted + 1][]retirement[B] // oldest first
	hot         map[*entry[B]]*hotPlace
	indexes     map[string]*labelIndex[B] // by label

	// The history lock guards the rest.
	order     []*entry[B] // every key, sorted; replaced, never changed in place
	sampled   []*entry[B] // the keys that are not asleep, sorted
	nextSweep uint32
}

func (k *keySet[B]) init(spec *Spec, ops keyOps[B]) {
	k.table.Init(spec.arity())
	k.spec, k.ops, k.table.Verbatim, k.lookups = spec, ops, spec.OpenLabels, &k.table
}

func (k *keySet[B]) find(labels []string) *entry[B] { return entryOf[B](k.table.Find(labels)) }

// write is every writer's retry loop. It offers the entry for labels to try until one
// accepts, and returns that entry: the key's own, or else the overflow row, which is counted.
// For a gauge that does not fit it returns nil. A positive amount counts towards a hot place.
func (k *keySet[B]) write(labels []string, amount int64, try func(*entry[B]) bool) *entry[B] {
	for {
		e, cause := k.getOrCreate(labels, amount)
		if e != nil && !try(e) {
			continue
		}
		if e != nil || k.discards {
			return e
		}
		k.refuse(cause)
		for k.overflow != nil && k.wake(k.overflow) && !try(k.overflow) { //nolint:revive // it refuses only as it sheds its stripes
		}
		return k.overflow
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
	var claim *claim
	if full {
		if k.candidates == nil || amount <= 0 {
			return nil, Full
		}
		c, ok := k.candidates.vote(hash, amount)
		if claim = &c; !ok {
			return nil, Full
		}
	}
	if k.table.Verbatim && !keytext.IsPairs(strings.Clone(labels[0])) { // the clone lets labels stay on the stack
		return nil, WrongLabels
	}
	return k.create(labels, claim), Full
}

func (k *keySet[B]) atCap() bool { return k.spec.MaxKeys > 0 && k.count-len(k.hot) >= k.spec.MaxKeys }

// noteRoom brings up to date what writers read without tableMu, which the caller holds.
func (k *keySet[B]) noteRoom() {
	full := k.atCap() && len(k.stale)+k.retirementCount() == 0
	if full && k.candidates == nil && k.spec.HotKeys > 0 {
		k.candidates = newCandidates(&k.refused[Full])
	}
	if k.candidates != nil {
		storeIfChanged(&k.candidates.placeFree, len(k.hot) < k.spec.HotKeys)
	}
	storeIfChanged(&k.full, full)
}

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
