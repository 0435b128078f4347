package core

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
)

// The life of a key. Only this file changes a key's state or the lists of keys.
//
//	awake     its cell is open, and ticks sample it
//	asleep    its cell is closed, and ticks skip it
//	retiring  its cell is closed and its place on offer, but ticks still sample it
//	retired   the same, and ticks skip it
//
//	from              to        by            when
//	                  awake     create        a write finds no key, and there is room or a hot place
//	awake             asleep    sleepIdle     a minute has passed without a write
//	retiring          retired   sleepIdle
//	awake             retiring  retire        the host says so
//	asleep            retired   retire
//	any of the four   awake     wake          a write finds the cell closed
//	any of the four   evicted   remove        sweep finds it idle for IdleAfter; displace needs its place,
//	                                          and it is retired or an hour idle; or hotkeys.go finds that
//	                                          it has a hot place, and is quiet or weaker than a rival
//	any of the four   deleted   remove        the host says so
//	evicted, deleted  released  mergePending  its figures have been moved or discarded
//
// A write to a closed cell counts nothing. That writer comes to write, which wakes
// the key or creates a successor to a removed one, and writes again. So a write that races
// an eviction is in a new cell, or else in the old one. In that case a key that was
// evicted for being idle stays after all, and any other takes the write to the overflow row.
//
// A change of state is made with the state locked. Removing a key takes it out of the
// table at once, but its figures belong to the history lock, which writers never
// take. So it waits on a list, still sampled and reported, for mergePending.
const (
	awake = iota
	retiring
	asleep
	retired
	evicted
	deleted
	released

	// Above its state, a key's state word has the lock, and how often the key has been retired.
	stateMask   = 7
	stateLocked = 8
	retiredOnce = 16
)

// staleAfter is how long, in seconds, a key must be idle before a full set gives it up.
const staleAfter = 3600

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

// The lists of retirements, by whether the key's last minute with a write has been printed.
const (
	printed = iota
	printing
	unprinted
)

// retirement stands until the key is woken or removed, or retired again.
type retirement[B any] struct {
	e     *entry[B]
	count uint32
}

func (r retirement[B]) stands() bool {
	word := r.e.state.Load()
	return word/retiredOnce == r.count && isRetired(word&stateMask)
}

func isRetired(state uint32) bool { return state == retiring || state == retired }

// lockState waits for the right to change the state, and returns the state.
func (e *entry[B]) lockState() uint32 {
	for {
		if word := e.state.Load(); word&stateLocked == 0 && e.state.CompareAndSwap(word, word|stateLocked) {
			return word & stateMask
		}
		runtime.Gosched()
	}
}

func (e *entry[B]) unlockState(state uint32) {
	e.state.Store(e.state.Load()&^(stateMask|stateLocked) | state)
}

func (e *entry[B]) is(state uint32) bool { return e.state.Load()&stateMask == state }

func (e *entry[B]) living() bool { return e.state.Load()&stateMask < evicted }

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

// create inserts a key, unless another writer was first or there is no room. With
// a claim, the key may take a hot place.
func (k *keySet[B]) create(labels []string, claim *claim) *entry[B] {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	if first := k.find(labels); first != nil {
		return first
	}
	defer k.noteRoom()
	for k.atCap() && k.displace() { //nolint:revive // a displaced key may have had a hot place, which makes no room
	}
	var place *hotPlace
	if k.atCap() {
		if place = k.admit(claim); place == nil {
			return nil
		}
	}
	e := new(entry[B])
	k.table.Fill(&e.Key, labels)
	k.push(e)
	k.link(e, place)
	return e
}

// link puts a key in the table, with its hot place if it has one. The caller holds tableMu.
func (k *keySet[B]) link(e *entry[B], place *hotPlace) {
	k.ops.linking(e)
	k.table.Insert(&e.Key)
	k.count++
	if place != nil {
		if k.hot == nil {
			k.hot = map[*entry[B]]*hotPlace{}
		}
		k.hot[e], place.key = place, &e.Key
	}
	for _, index := range k.indexes {
		index.add(e)
	}
}

// initAsleep makes an entry that no writer has seen a sleeping one.
func (k *keySet[B]) initAsleep(e *entry[B]) {
	k.ops.close(e, true)
	e.state.Store(asleep)
}

// addRestored adds a key from the history file, which sorts after all the others.
func (k *keySet[B]) addRestored(e *entry[B], lastActive uint32, place *hotPlace, wasRetired bool) {
	k.initAsleep(e)
	e.born, e.lastActive = k.now, lastActive
	k.link(e, place)
	k.order = append(k.order, e)
	if wasRetired {
		k.retire(e)
	}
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

// wake reopens a sleeping or retired entry. It returns false for a removed one.
func (k *keySet[B]) wake(e *entry[B]) bool {
	if e.state.Load()&(stateMask|stateLocked) == awake {
		return true
	}
	state := e.lockState()
	if state == asleep || state == retired {
		// Other writers can finish a write as soon as the cell is open, and the next
		// sample must find that write. So the entry goes on the stack first.
		k.push(e)
	}
	if state != awake && state < evicted {
		k.ops.open(e)
		state = awake
	}
	e.unlockState(state)
	return state == awake
}

func (k *keySet[B]) push(e *entry[B]) {
	for {
		e.next = k.woken.Load()
		if k.woken.CompareAndSwap(e.next, e) {
			return
		}
	}
}

// sleepIdle closes the cell of each sampled key that idle picks. Ticks skip the
// key until its next write. The caller holds the history lock.
func (k *keySet[B]) sleepIdle(idle func(*entry[B]) bool) {
	before := len(k.sampled)
	k.sampled = slices.DeleteFunc(k.sampled, func(e *entry[B]) bool {
		if e == k.overflow || !idle(e) {
			return false
		}
		state := e.lockState()
		sleeps := state < asleep && k.ops.close(e, false)
		if sleeps && state == awake {
			state = asleep
		} else if sleeps {
			state = retired
		}
		e.unlockState(state)
		return sleeps
	})
	if len(k.sampled) < before/2 {
		k.sampled = slices.Clone(k.sampled)
	}
}

// retire offers a key's place to the next new key that finds the set full. Closing
// the cell is what lets a write take that back. The caller holds tableMu.
func (k *keySet[B]) retire(e *entry[B]) bool {
	state, list := e.lockState(), printed
	switch state {
	case awake:
		k.ops.close(e, true)
		if state = retiring; !k.figures.quietThisMinute(e) {
			list = unprinted
		}
	case asleep:
		state = retired
	default:
		e.unlockState(state)
		return state < evicted
	}
	count := e.state.Add(retiredOnce) / retiredOnce
	e.unlockState(state)
	if k.spec.MaxKeys > 0 {
		k.retirements[list] = append(k.retirements[list], retirement[B]{e, count})
		k.pruneRetirements()
		k.noteRoom()
	}
	return true
}

func (k *keySet[B]) retirementCount() int {
	return len(k.retirements[printed]) + len(k.retirements[printing]) + len(k.retirements[unprinted])
}

// pruneRetirements drops those that no longer stand, once they must be the most.
func (k *keySet[B]) pruneRetirements() {
	if k.retirementCount() > 2*k.count+16 {
		for i, list := range k.retirements {
			k.retirements[i] = slices.Clone(slices.DeleteFunc(list, func(r retirement[B]) bool { return !r.stands() }))
		}
	}
}

// advanceRetirements moves a list of retirements on to the one before it: unprinted as a
// minute's sample begins, and printing once its report is made.
func (k *keySet[B]) advanceRetirements(list int) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	k.retirements[list-1], k.retirements[list] = append(k.retirements[list-1], k.retirements[list]...), nil
	k.pruneRetirements()
	k.noteRoom()
}

// remove makes a key evicted or deleted. If ok is not nil, it must agree with the key's
// state, and the cell must have no new writes. The caller holds tableMu.
func (k *keySet[B]) remove(e *entry[B], to uint32, ok func(state uint32) bool) bool {
	state := e.lockState()
	if state >= evicted || ok != nil && !ok(state) || state < asleep && !k.ops.close(e, ok == nil || state == retiring) {
		e.unlockState(state)
		return false
	}
	k.ops.unlinked(e)
	e.unlockState(to)
	k.table.Remove(&e.Key)
	k.count--
	delete(k.hot, e)
	for _, index := range k.indexes {
		index.remove(e)
	}
	k.removed = append(k.removed, e)
	k.noteRoom()
	return true
}

// evictIdle evicts a key, unless it is pinned or was written since the last sample.
func (k *keySet[B]) evictIdle(e *entry[B]) bool {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.remove(e, evicted, func(uint32) bool { return !k.ops.pinned(e) })
}

// displace evicts a key to make room: a retired one whose minute has been printed, else
// a stale one, else any retired one. The caller holds tableMu.
func (k *keySet[B]) displace() bool {
	return k.displaceRetired(printed) || k.displaceStale() || k.displaceRetired(printing) || k.displaceRetired(unprinted)
}

func (k *keySet[B]) displaceRetired(list int) bool {
	for queue := &k.retirements[list]; len(*queue) > 0; {
		r := (*queue)[0]
		(*queue)[0], *queue = retirement[B]{}, (*queue)[1:]
		if k.remove(r.e, evicted, func(uint32) bool { return r.stands() }) {
			return true
		}
	}
	return false
}

func (k *keySet[B]) displaceStale() bool {
	for len(k.stale) > 0 {
		last := len(k.stale) - 1
		e := k.stale[last]
		k.stale[last], k.stale = nil, k.stale[:last]
		if k.remove(e, evicted, func(state uint32) bool {
			return state >= asleep && e.lastActive <= k.staleBefore && !k.ops.pinned(e)
		}) {
			return true
		}
	}
	return false
}

// end deletes or retires a key, and reports whether it was in the table. The caller holds tableMu.
func (k *keySet[B]) end(e *entry[B], how Ending) bool {
	// A level has nothing to add up, so nothing is gained by keeping a gauge's key.
	if how == Retire && k.figures != nil {
		return k.retire(e)
	}
	return k.remove(e, deleted, nil)
}

// size returns the number of keys, and of removed ones that wait to be released.
func (k *keySet[B]) size() (keys, removed int) {
	k.tableMu.Lock()
	defer k.tableMu.Unlock()
	return k.count, len(k.removed)
}

// mergePending releases the removed keys, and adds the new and woken ones to the
// sorted lists. The caller holds the history lock.
//
// Releasing an evicted key moves only its open windows to the overflow row. So this
// must not run between the end of a window and its report, or that window would lose
// the key's counts. Set.step does both under one hold of the lock.
func (k *keySet[B]) mergePending() {
	var woken, created []*entry[B]
	var anyReleased bool
	// Releasing can bring the overflow row into use, which a second round collects.
	for again := true; again; {
		// Both are taken at one instant, so a key and its successor are never both listed.
		k.tableMu.Lock()
		removed, stack := k.removed, k.woken.Swap(nil)
		k.removed = nil
		k.tableMu.Unlock()
		for e := stack; e != nil; e, e.next = e.next, nil {
			woken = append(woken, e)
		}
		again = false
		if len(removed) > 0 {
			unused := k.overflow != nil && k.overflow.born == 0 && !slices.Contains(woken, k.overflow)
			k.ops.release(removed)
			anyReleased, again = true, unused && !k.overflow.is(asleep)
		}
		for _, e := range removed {
			if e.lockState() == evicted {
				k.evictions.Add(1)
			}
			e.unlockState(released)
			k.releasedBorn = max(k.releasedBorn, e.born)
		}
	}
	if anyReleased {
		gone := func(e *entry[B]) bool { return e.is(released) }
		k.order, k.sampled, woken = without(k.order, gone), without(k.sampled, gone), slices.DeleteFunc(woken, gone)
	}
	slices.SortFunc(woken, compareEntries)
	// A new key was made after the last merge. It may succeed one that was born in that
	// same second, and must then seem younger.
	born := max(k.mergedAt, min(k.releasedBorn+1, k.now))
	k.mergedAt = k.now
	for _, e := range woken {
		if e.born == 0 {
			e.born, e.lastActive = born, k.age()
			created = append(created, e)
		}
	}
	k.order, k.sampled = merged(k.order, created), merged(k.sampled, woken)
}

// sweep evicts the keys that have been idle too long, and lists the stale ones.
// It looks at the keys only when one of them can be due or the set is full, and
// for long idle times only once a minute. The caller holds the history lock.
func (k *keySet[B]) sweep(minute bool) {
	spec, age := k.spec, k.age()
	if age < k.nextSweep && !k.full.Load() || !minute && (spec.IdleAfter < 0 || spec.IdleAfter >= 10*time.Minute) {
		return
	}
	const never = 1 << 31
	evictAt, staleAt := uint32(never), uint32(never)
	if spec.IdleAfter > 0 {
		evictAt = max(seconds(spec.IdleAfter), 1)
	}
	if spec.MaxKeys > 0 {
		staleAt = staleAfter
	}
	wait := min(evictAt, staleAt)
	var stale []*entry[B]
	for _, e := range k.order {
		idle := age - min(age, e.lastActive)
		switch {
		case e == k.overflow:
			continue
		case idle >= evictAt:
			k.evictIdle(e)
			continue
		case idle >= staleAt:
			stale = append(stale, e)
		default:
			wait = min(wait, staleAt-idle)
		}
		wait = min(wait, evictAt-idle)
	}
	k.nextSweep = age + wait

	k.tableMu.Lock()
	k.stale, k.staleBefore = slices.Clone(stale), age-min(age, staleAt)
	k.noteRoom()
	k.tableMu.Unlock()
	k.mergePending()
}

// adopt gives restored keys, which no writer has seen, a new declaration. It evicts the
// idlest beyond keep, not counting those that keep a hot place, and returns how many.
// The caller holds the history lock.
func (k *keySet[B]) adopt(spec *Spec, keep int) (evictions int) {
	k.tableMu.Lock()
	for _, e := range k.order {
		if keep == 0 || len(k.hot) > spec.HotKeys {
			delete(k.hot, e)
		}
	}
	if k.count-len(k.hot) > keep {
		idlest := slices.Clone(k.order)
		slices.SortStableFunc(idlest, func(a, b *entry[B]) int { return cmp.Compare(a.lastActive, b.lastActive) })
		for _, e := range idlest {
			if k.count-len(k.hot) > keep && e != k.overflow && k.hot[e] == nil && k.remove(e, evicted, nil) {
				evictions++
			}
		}
	}
	k.spec, k.nextSweep, k.indexes = spec, 0, nil
	// Lookups read these without a lock, so they are written only if they change.
	if k.table.Arity != spec.arity() || k.table.Verbatim != spec.OpenLabels {
		k.table.Arity, k.table.Verbatim = spec.arity(), spec.OpenLabels
	}
	for _, e := range k.order {
		if e.is(retired) && spec.MaxKeys > 0 {
			k.retirements[printed] = append(k.retirements[printed], retirement[B]{e, e.state.Load() / retiredOnce})
		}
	}
	k.tableMu.Unlock()
	k.mergePending()
	k.sweep(true) // or keys that went stale in the downtime would lock out the first new ones
	return evictions
}
