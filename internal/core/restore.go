package core

import (
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/wire"
)

// Restore reads what Save wrote into a new engine that no one else uses yet, and
// which is of no use if the reader then has a fault. Begin must follow. The sets
// stand as they were saved until Declare takes them over.
func (e *Engine) Restore(r *wire.Reader) {
	e.timeline.Decode(r)
	e.current.Store(e.timeline.Clone())
	for previous := ""; r.Bool(); {
		spec := restoreSpec(r)
		if !r.Check(previous < spec.Name && spec.Kind != summary.Gauge && spec.Check() == nil, "a set's declaration is wrong") {
			return
		}
		s := new(Set)
		s.init(spec, e)
		s.keys.(storedSet).restore(r)
		e.register(s)
		previous = spec.Name
	}
}

func restoreSpec(r *wire.Reader) Spec {
	name, kind := r.String(), summary.Kind(r.Uint())
	o := Options{MaxKeys: -1}
	for range r.Len() {
		o.Labels = append(o.Labels, r.String())
	}
	o.Unit = r.String()
	for range r.Len() {
		o.Buckets = append(o.Buckets, r.Float())
	}
	o.SumLine, o.NoLines, o.Cluster, o.DisplayName = r.Bool(), r.Bool(), r.Bool(), r.String()
	return NewSpec(name, kind, o)
}

// restore reads the set's rings. Its keys start out asleep.
func (w *windowed[B]) restore(r *wire.Reader) {
	decode := func(e *entry[B]) bool { return w.rings(e).Decode(r, w.timeline, len(w.spec.Buckets)) }
	decode(w.all)
	if decode(w.overflow) {
		w.wake(w.overflow)
	}
	age := w.age()
	for e := new(entry[B]); decode(e); e = new(entry[B]) {
		text, idle := r.String(), r.Uint()
		labels, ok := keytext.Split(text, w.table.Arity)
		if !r.Check(ok && keytable.Fits(labels), "a key does not fit its set") {
			return
		}
		w.table.Fill(&e.Key, labels)
		if !r.Check(e.Text() == text && (len(w.order) == 0 || w.order[len(w.order)-1].Text() < text), "a key is out of order") {
			return
		}
		w.addRestored(e, age-uint32(min(idle, uint64(age))))
	}
	w.mergePending()
}

// renamedSuffix ends the name of a restored set whose own now has another kind
// or unit.
const renamedSuffix = "_BEFORE_RESTART"

// takeOver gives a newly declared set the keys of the restored one with its
// name. It says what it had to change, if anything.
func (e *Engine) takeOver(s, restored *Set) (change string) {
	unit := restored.spec.Unit
	if s.spec.Kind != restored.spec.Kind || s.spec.Unit != unit && s.spec.Unit != "" && unit != "" {
		renamed := *restored
		for e.Lookup(renamed.spec.Name) != nil {
			renamed.spec.Name += renamedSuffix
		}
		e.register(&renamed)
		return fmt.Sprintf("it was a %v with the unit %q, whose figures now print as %s", restored.spec.Kind, unit, renamed.spec.Name)
	}
	s.counters, s.distributions, s.keys, s.base = restored.counters, restored.distributions, restored.keys, restored.base
	s.base.historyMu.Lock()
	defer s.base.historyMu.Unlock()
	s.keys.mergePending()
	if d := s.distributions; !slices.Equal(restored.spec.Buckets, s.spec.Buckets) {
		change = "its buckets changed, so the restored counts per bucket are estimates"
		d.windowedOps = distributionOps{s.spec.Buckets}
		for _, e := range append([]*distributionEntry{d.all}, d.order...) {
			e.body.rings.Rebucket(s.spec.Buckets)
		}
	}
	if lost := s.keys.(storedSet).redeclare(&s.spec); lost != "" {
		change = lost
	}
	return change
}

// redeclare fits the restored keys to the labels and the cap of a new declaration.
func (w *windowed[B]) redeclare(spec *Spec) (change string) {
	keep, _ := w.size()
	if !slices.Equal(w.spec.Labels, spec.Labels) {
		keep, change = 0, fmt.Sprintf("its labels were %q, so the restored figures went to the overflow row", w.spec.Labels)
	} else if spec.MaxKeys > 0 && spec.MaxKeys < keep {
		keep, change = spec.MaxKeys, fmt.Sprintf("it had %d keys, so the idlest went to the overflow row", keep)
	}
	w.adopt(spec, keep)
	return change
}
