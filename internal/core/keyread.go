package core

import (
	"sync"

	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
)

// keyReads lets a read of one key do without the history lock, which ticks, saves and reads of
// all keys hold for long. Whoever changes a living key's figures, the timeline or the kept
// minutes holds mu as well, and only for a short run of keys at a time.
type keyReads struct {
	mu sync.RWMutex
	// While a tick samples, the keys from unsampled on are still as of the timeline before.
	before    *timeline.Timeline
	unsampled string
}

// exclusively calls change while no read of one key is under way.
func (r *keyReads) exclusively(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// changeInRuns has change work on a sorted list, a run at a time. Read, unless it is nil,
// follows it on each run while that is in the cache, beside the reads of one key.
func (k *keySet[B]) changeInRuns(list []*entry[B], change, read func(run []*entry[B])) {
	for len(list) > 0 {
		run := list[:min(prefetchRun, len(list))]
		k.keyReads.mu.Lock()
		if change(run); len(run) == len(list) {
			k.keyReads.before = nil
		} else {
			k.keyReads.unsampled = list[len(run)].Text()
		}
		k.keyReads.mu.Unlock()
		if list = list[len(run):]; read != nil {
			read(run)
		}
	}
}

// advance gives the set a new timeline. If it is to be sampled, changeInRuns must follow. The caller
// holds the history lock.
func (k *keySet[B]) advance(t *timeline.Timeline, sample bool) {
	k.keyReads.exclusively(func() {
		if sample && len(k.sampled) > 0 {
			k.keyReads.before, k.keyReads.unsampled = k.timeline, ""
		}
		k.timeline = t
	})
}

// readKey returns a window of the key with these labels. With asKept, it reads LastMinute as a kept
// minute has it: there is none unless the engine ran in it, nor for a gauge that had no level then.
func (s *Set) readKey(w timeline.Window, asKept bool, labels []string) (summary.Summary, bool) {
	switch { // through s.keys, the caller's labels would have to be on the heap
	case s.counters != nil:
		return s.counters.readKey(w, asKept, labels)
	case s.distributions != nil:
		return s.distributions.readKey(w, asKept, labels)
	}
	return s.gauges.readKey(w, asKept, labels)
}

func (k *keySet[B]) readKey(w timeline.Window, asKept bool, labels []string) (s summary.Summary, found bool) {
	now := k.clock()
	k.keyReads.mu.RLock()
	defer k.keyReads.mu.RUnlock()
	e, t := k.lookup(labels), k.timeline
	if e == nil {
		return s, false
	}
	if k.keyReads.before != nil && e.Text() >= k.keyReads.unsampled {
		t = k.keyReads.before
	}
	v := t.View(w, now)
	if v.Point = asKept; asKept && (v.Elapsed == 0 || k.wasDown()) {
		return s, false
	}
	if s, found = k.ops.summary(t, e, &v); !found {
		return summary.Summary{}, false
	}
	return s, true
}
