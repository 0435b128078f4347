package core

import (
	"maps"
	"math"
	"slices"

	"github.com/statroll/statroll/internal/rings"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// The history file has the whole engine, and after it what each minute has changed. A set's
// keys are written as edits to the sorted list that the file had so far, and a whole
// set as edits to an empty one. Either list begins with the total of all keys and the overflow row.
// docs/history-file.md gives the format.

// storedSet is a set whose figures the history file keeps.
type storedSet interface {
	// savedAs returns the declaration under which the latest save has the set, or nil.
	savedAs() *Spec
	// save writes the set's changes in a minute, or all of it for nil. It reports whether
	// the file needs the set: one that is written whole may have no figures.
	save(w *wire.Writer, spec *Spec, minute *timeline.Gain) bool
	newLoader() setLoader
	redeclare(*Spec) (change string)
}

// savedKeys is what the history file has of a set. Only saves use it, which follow one another.
type savedKeys[B any] struct {
	spec *Spec
	keys []*entry[B]
	age  uint32
}

// What comes next in a list of sets.
const (
	noMoreSets = iota
	wholeSet
	changedSet
)

// The edits of a list of keys. Each is stored with the key's flags, and with how many
// keys before it stay as they are and have no flags.
const (
	noMoreEdits = iota
	insertKey
	dropKey
	addToKey
	replaceKey

	editBits = 3
	flagBits = 3
)

// The bits of a stored key's flags.
const (
	storedExtra = 1 << iota
	storedRetired
	storedBusy
)

// Save writes the timeline and the rings of every counter and distribution, as of the latest tick.
func (e *Engine) Save(w *wire.Writer) {
	e.stepMu.RLock()
	defer e.stepMu.RUnlock()
	e.save(w, nil)
}

// SaveChanges writes what Restore needs besides the last Save and the changes since, none of which
// may have been lost. That is nothing until a minute ends. If more has happened than one
// minute, it writes nothing and returns false.
func (e *Engine) SaveChanges(w *wire.Writer) bool {
	e.stepMu.RLock()
	defer e.stepMu.RUnlock()
	if !e.timeline.EndedSince(e.savedTick) {
		w.Bool(false)
		return true
	}
	minute, ok := e.timeline.GainSince(e.savedTick)
	if ok {
		w.Bool(true)
		e.save(w, &minute)
	}
	return ok
}

func (e *Engine) save(w *wire.Writer, minute *timeline.Gain) {
	e.savedTick = e.timeline.Tick()
	e.timeline.Encode(w)
	for _, s := range e.Sets() {
		stored, ok := s.keys.(storedSet)
		if !ok || len(s.spec.Labels) > maxStoredLabels {
			continue
		}
		// A declaration or a new name gives the set another Spec.
		if minute != nil && stored.savedAs() == s.Spec() {
			w.Uint(changedSet)
			w.String(s.Spec().Name)
			stored.save(w, s.Spec(), minute)
			s.saveMinutes(w, 1)
			continue
		}
		mark := len(w.Buf)
		w.Uint(wholeSet)
		saveSpec(w, s.Spec())
		if stored.save(w, s.Spec(), nil) {
			s.saveMinutes(w, math.MaxInt)
		} else {
			w.Buf = w.Buf[:mark] // without a key, w has not been rotated
		}
	}
	w.Uint(noMoreSets)
}

// saveSpec writes what is needed to print a set that the next run never declares.
func saveSpec(w *wire.Writer, s *Spec) {
	w.String(s.Name)
	w.Uint(uint64(s.Kind))
	w.Len(len(s.Labels))
	for _, label := range s.Labels {
		w.String(label)
	}
	w.String(s.Unit)
	w.Len(len(s.Buckets))
	for _, edge := range s.Buckets {
		w.Float(edge)
	}
	w.Bool(s.SumLine)
	w.Bool(s.NoLines)
	w.Bool(s.Cluster)
	w.String(s.DisplayName)
	w.Uint(uint64(s.Decimals))
	w.Bool(s.OpenLabels)
	w.Len(s.KeepMinutes)
}

func (w *windowed[B]) savedAs() *Spec { return w.saved.spec }

func (w *windowed[B]) save(out *wire.Writer, spec *Spec, minute *timeline.Gain) bool {
	// A read that began now would queue for the lock to merge, and hold up reads of single keys.
	w.scanMu.Lock()
	defer w.scanMu.Unlock()
	w.historyMu.RLock()
	defer w.historyMu.RUnlock()
	s := setSaver[B]{windowed: w, out: out, minute: minute, ageNow: w.age()}
	w.tableMu.Lock()
	s.placed = maps.Clone(w.places)
	w.saveFoldedLabels(out)
	w.tableMu.Unlock()
	var before []*entry[B]
	used := minute != nil
	if used {
		before = w.saved.keys
	}
	for _, e := range []*entry[B]{w.all, &w.other.entry} {
		if minute != nil {
			s.update(e, 0)
		} else if s.replace(e, 0) {
			used = true
		}
	}
	if w.saved = (savedKeys[B]{spec, s.editKeys(before), s.ageNow}); !used && len(w.saved.keys) == 0 {
		w.saved.spec = nil
	}
	return w.saved.spec != nil
}

// setSaver writes one set's edits.
type setSaver[B any] struct {
	*windowed[B]
	out       *wire.Writer
	minute    *timeline.Gain
	ageNow    uint32
	placed    map[*entry[B]]place
	unchanged uint64 // keys since the last edit
	inserted  string // the last key that was
}

// editKeys turns the file's list of keys into the set's, and returns the new list.
func (s *setSaver[B]) editKeys(before []*entry[B]) (after []*entry[B]) {
	// Usually the file has every key, and the set's own list can stand for the file's.
	after, shared := s.order[:0], true
	for i, e := range s.order {
		s.prefetchAt(s.order, i)
		for ; len(before) > 0 && before[0] != e && before[0].Text() <= e.Text(); before = before[1:] {
			s.edit(dropKey, 0)
		}
		known := len(before) > 0 && before[0] == e
		if known {
			before = before[1:]
		}
		switch stays := s.editKey(e, known); {
		case stays && shared:
			after = after[:i+1]
		case stays:
			after = append(after, e)
		case shared:
			after, shared = slices.Clip(after), false
		}
	}
	for range before {
		s.edit(dropKey, 0)
	}
	s.edit(noMoreEdits, 0)
	return after
}

// editKey reports whether the file has the key afterwards.
func (s *setSaver[B]) editKey(e *entry[B], known bool) bool {
	gone := e == &s.other.entry || e.is(deleted)
	switch {
	case gone && known:
		s.edit(dropKey, 0)
	case gone:
	case known:
		s.update(e, s.flags(e))
	default:
		gone = !s.insert(e)
	}
	if !gone {
		s.out.Rotate()
	}
	return !gone
}

func (s *setSaver[B]) flags(e *entry[B]) (flags uint64) {
	p := s.placed[e]
	if p.extra {
		flags = storedExtra
	}
	if p.busy {
		flags |= storedBusy
	}
	if isRetired(e.state.Load() & stateMask) {
		flags |= storedRetired
	}
	return flags
}

// edit begins an edit, and returns what undo needs.
func (s *setSaver[B]) edit(kind, flags uint64) (mark editMark) {
	mark = editMark{len(s.out.Buf), s.unchanged}
	s.out.Uint((s.unchanged<<flagBits|flags)<<editBits | kind)
	s.unchanged = 0
	return mark
}

type editMark struct {
	length    int
	unchanged uint64
}

func (s *setSaver[B]) undo(mark editMark) {
	s.out.Buf, s.unchanged = s.out.Buf[:mark.length], mark.unchanged
}

func (s *setSaver[B]) writeIdle(e *entry[B]) {
	s.out.Uint(uint64(s.ageNow - min(s.ageNow, e.lastActive)))
}

// insert leaves out a key that has no figures, and then returns false.
func (s *setSaver[B]) insert(e *entry[B]) bool {
	mark := s.edit(insertKey, s.flags(e))
	if !s.rings(e).Encode(s.out, s.timeline) {
		s.undo(mark)
		return false
	}
	s.writeIdle(e)
	s.out.Sorted(e.Text(), s.inserted)
	s.inserted = e.Text()
	return true
}

// update writes the minute of a key that the file has.
func (s *setSaver[B]) update(e *entry[B], flags uint64) {
	mark := s.edit(addToKey, flags)
	result := s.rings(e).EncodeGain(s.out, s.timeline, s.minute)
	switch {
	// A folded row also inherits the older slots of evicted keys, which counts as being active.
	case result == rings.NeedsWhole, e.folded() && e.lastActive >= s.saved.age:
		s.undo(mark)
		s.replace(e, flags)
	case result == rings.NoGain && flags == 0 && e.lastActive <= s.saved.age:
		s.undo(mark)
		s.unchanged++
	default:
		s.writeIdle(e)
	}
}

// replace reports whether the key has any figures.
func (s *setSaver[B]) replace(e *entry[B], flags uint64) bool {
	s.edit(replaceKey, flags)
	used := s.rings(e).Encode(s.out, s.timeline)
	s.writeIdle(e)
	return used
}
