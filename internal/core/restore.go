package core

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Restore reads what Save and then each SaveChanges wrote, from the start of a reader for each, into a
// new engine that no one else uses yet. That is of no use if any reader then has a fault. Begin must
// follow. The sets stand as they were saved until Declare takes them over.
func (e *Engine) Restore(saves ...*wire.Reader) {
	var sets []loadingSet
	for i, r := range saves {
		if i > 0 && !r.Bool() {
			continue
		}
		before := e.timeline.Tick()
		if e.timeline.Decode(r); r.Err() != nil {
			return
		}
		e.current.Store(e.timeline.Clone())
		minute, ok := e.timeline.GainSince(before)
		r.Check(i == 0 || ok, "a minute does not follow the one before")
		if sets = e.loadSets(r, sets, &minute); r.Err() != nil {
			return
		}
	}
	for _, s := range sets {
		if s.finish(saves[0], len(saves) > 1) {
			e.register(s.Set)
		}
	}
}

// loadingSet is a set that further saves may still change.
type loadingSet struct {
	*Set
	setLoader
	minuteKeys map[string]string
}

// loadSets returns the sets of one save, given those of the save before.
func (e *Engine) loadSets(r *wire.Reader, before []loadingSet, minute *timeline.Gain) (sets []loadingSet) {
	previous := ""
	for form := r.Uint(); form != noMoreSets; form = r.Uint() {
		var s loadingSet
		if form == changedSet {
			i, found := slices.BinarySearchFunc(before, r.String(), func(s loadingSet, name string) int { return strings.Compare(s.spec.Name, name) })
			if !r.Check(found, "a changed set is unknown") {
				return nil
			}
			s = before[i]
		} else {
			spec := restoreSpec(r)
			if !r.Check(form == wholeSet && spec.Kind != summary.Gauge && spec.Check() == nil, "a set's declaration is wrong") {
				return nil
			}
			s = loadingSet{Set: new(Set), minuteKeys: map[string]string{keytext.Overflow: keytext.Overflow}}
			s.init(spec, e)
			s.base.noteTime(e.clock().Wall)
			s.setLoader = s.keys.(storedSet).newLoader()
		}
		r.Check(previous < s.spec.Name, "a set is out of order")
		s.base.timeline = e.current.Load()
		if r.Before3() {
			s.loadBefore3(r)
		} else {
			s.load(r, minute, form == changedSet)
			s.restoreMinutes(r, s.minuteKeys)
		}
		if form == changedSet {
			s.setMinutes(s.base.minutes)
		}
		sets, previous = append(sets, s), s.spec.Name
	}
	return sets
}

// maxStoredLabels is the most labels that a key can have, since each but one takes a
// separator. A set with more is refused at once.
const maxStoredLabels = keytable.MaxBytes + 1

func restoreSpec(r *wire.Reader) Spec {
	name, kind := r.String(), summary.Kind(r.Uint())
	o := Options{MaxKeys: -1}
	labels := r.Len()
	if !r.Check(labels <= maxStoredLabels, fmt.Sprintf("a set has %d labels, and the limit is %d", labels, maxStoredLabels)) {
		return Spec{}
	}
	for range labels {
		o.Labels = append(o.Labels, r.String())
	}
	o.Unit = r.String()
	for range r.Len() {
		o.Buckets = append(o.Buckets, r.Float())
	}
	o.SumLine, o.NoLines, o.Cluster, o.DisplayName = r.Bool(), r.Bool(), r.Bool(), r.String()
	if r.Version >= 2 {
		o.Decimals, o.OpenLabels = int(min(r.Uint(), math.MaxInt32)), r.Bool()
	}
	if r.Version >= 3 {
		o.KeepMinutes = int(min(r.Uint(), math.MaxInt32))
	}
	return NewSpec(name, kind, o)
}

// RenamedSuffix ends the name of a restored set whose own now has another kind, unit
// or number of decimals.
const RenamedSuffix = "_BEFORE_RESTART"

// takeOver gives a newly declared set the keys of the restored one with its
// name. It says what it had to change, if anything.
func (e *Engine) takeOver(s, restored *Set) (change string) {
	unit := restored.spec.Unit
	if s.spec.Kind != restored.spec.Kind || s.spec.Decimals != restored.spec.Decimals || s.spec.Unit != unit && s.spec.Unit != "" && unit != "" {
		renamed := *restored
		for e.Lookup(renamed.spec.Name) != nil {
			renamed.spec.Name += RenamedSuffix
		}
		e.register(&renamed)
		if s.spec.Kind == restored.spec.Kind && s.spec.Decimals != restored.spec.Decimals {
			return fmt.Sprintf("it had %d decimals, and those figures now print as %s", restored.spec.Decimals, renamed.spec.Name)
		}
		return fmt.Sprintf("it was a %v with the unit %q, whose figures now print as %s", restored.spec.Kind, unit, renamed.spec.Name)
	}
	s.counters, s.distributions, s.keys, s.base = restored.counters, restored.distributions, restored.keys, restored.base
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	s.keys.mergePending()
	s.redeclareMinutes(&restored.spec)
	if d := s.distributions; !slices.Equal(restored.spec.Buckets, s.spec.Buckets) {
		change = "its buckets changed, so the restored counts per bucket are estimates"
		d.keyReads.exclusively(func() {
			d.windowedOps = distributionOps{s.spec.Buckets}
			for _, e := range append([]*distributionEntry{d.all}, d.order...) {
				e.body.rings.Rebucket(s.spec.Buckets)
			}
		})
	}
	if lost := s.keys.(storedSet).redeclare(&s.spec); lost != "" {
		change = lost
	}
	return change
}

// redeclare fits the restored keys to the labels and the cap of a new declaration.
func (w *windowed[B]) redeclare(spec *Spec) (change string) {
	old := w.spec
	had, _ := w.size()
	if !slices.Equal(old.Labels, spec.Labels) || old.OpenLabels != spec.OpenLabels {
		w.adopt(spec, 0, true)
		if old.OpenLabels {
			return "its labels were open, so the restored figures went to the overflow row"
		}
		return fmt.Sprintf("its labels were %q, so the restored figures went to the overflow row", old.Labels)
	}
	keep := had
	if spec.MaxKeys > 0 {
		keep = spec.MaxKeys
	}
	if w.adopt(spec, keep, false) > 0 {
		return fmt.Sprintf("it had %d keys, so the smallest went to folded rows", had)
	}
	return ""
}

// adopt gives restored keys, which no writer has seen, a new declaration. It evicts the
// smallest beyond keep, not counting those in the HotKeys, and returns how many. If the
// labels have changed it evicts the folded rows too. The caller holds the history lock.
func (k *keySet[B]) adopt(spec *Spec, keep int, relabelled bool) (evictions int) {
	k.keyReads.mu.Lock()
	k.tableMu.Lock()
	k.spec, k.nextSweep, k.indexes, k.relabelled = spec, 0, nil, relabelled
	for _, e := range k.order {
		if relabelled || k.extraPlaces > spec.HotKeys {
			k.setPlace(e, place{})
		}
	}
	if relabelled || k.count-k.extraPlaces > keep {
		smallest := k.withStakes()
		slices.SortStableFunc(smallest, compareStakes)
		for _, key := range smallest {
			switch e := key.e; {
			case e.folded() && e != &k.other.entry && relabelled:
				k.evict(e, nil)
			case !e.folded() && k.count-k.extraPlaces > keep && !k.places[e].extra && k.evict(e, nil):
				evictions++
			}
		}
	}
	if relabelled {
		k.overflow.Store(nil)
		k.table.Arity, k.table.Verbatim = spec.arity(), spec.OpenLabels
	}
	for _, e := range k.order {
		if e.is(retired) && spec.MaxKeys > 0 {
			k.retirements[printed] = append(k.retirements[printed], retirement[B]{e, e.state.Load() / retiredOnce})
		}
	}
	k.tableMu.Unlock()
	k.keyReads.mu.Unlock()
	k.mergePending()
	k.relabelled = false
	k.sweep(true) // or keys that went stale in the downtime would lock out the first new ones
	return evictions
}
