package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/statroll/statroll/internal/keytable"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/wire"
)

// Restore reads what Save wrote, in that version of the format, into a new engine that no one else uses yet, and
// which is of no use if the reader then has a fault. Begin must follow. The sets
// stand as they were saved until Declare takes them over.
func (e *Engine) Restore(r *wire.Reader, version uint32) {
	r.Version = version
	e.timeline.Decode(r)
	e.current.Store(e.timeline.Clone())
	for previous := ""; r.Bool(); {
		spec := restoreSpec(r, version)
		if !r.Check(previous < spec.Name && spec.Kind != summary.Gauge && spec.Check() == nil, "a set's declaration is wrong") {
			return
		}
		s := new(Set)
		s.init(spec, e)
		s.base.noteTime(e.clock().Wall)
		s.keys.(storedSet).restore(r, version)
		if version >= 3 {
			s.restoreMinutes(r)
		}
		e.register(s)
		previous = spec.Name
	}
}

// maxStoredLabels is the most labels that a key can have, since each but one takes a
// separator. A set with more is refused at once.
const maxStoredLabels = keytable.MaxBytes + 1

func restoreSpec(r *wire.Reader, version uint32) Spec {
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
	if version >= 2 {
		o.Decimals, o.OpenLabels = int(min(r.Uint(), math.MaxInt32)), r.Bool()
	}
	if version >= 3 {
		o.KeepMinutes = int(min(r.Uint(), math.MaxInt32))
	}
	return NewSpec(name, kind, o)
}

// restore reads the set's rings. Its keys start out asleep.
func (w *windowed[B]) restore(r *wire.Reader, version uint32) {
	decode := func(e *entry[B]) bool { return w.rings(e).Decode(r, w.timeline, len(w.spec.Buckets)) }
	decode(w.all)
	if decode(w.overflow) {
		w.wake(w.overflow)
	}
	age := w.age()
	for e := new(entry[B]); decode(e); e = new(entry[B]) {
		text, idle := r.String(), r.Uint()
		var flags uint64
		if version >= 2 {
			flags = r.Uint()
		}
		labels, ok := w.spec.Split(text)
		ok = ok && (!w.spec.OpenLabels || keytext.IsPairs(text))
		if !r.Check(ok && keytable.Fits(labels), "a key does not fit its set") {
			return
		}
		w.table.Fill(&e.Key, labels)
		if !r.Check(e.Text() == text && (len(w.order) == 0 || w.order[len(w.order)-1].Text() < text), "a key is out of order") {
			return
		}
		var place *hotPlace
		if flags&storedHot != 0 {
			place = new(hotPlace)
		}
		w.addRestored(e, age-uint32(min(idle, uint64(age))), place, flags&storedRetired != 0)
	}
	w.mergePending()
}

// renamedSuffix ends the name of a restored set whose own now has another kind, unit
// or number of decimals.
const renamedSuffix = "_BEFORE_RESTART"

// takeOver gives a newly declared set the keys of the restored one with its
// name. It says what it had to change, if anything.
func (e *Engine) takeOver(s, restored *Set) (change string) {
	unit := restored.spec.Unit
	if s.spec.Kind != restored.spec.Kind || s.spec.Decimals != restored.spec.Decimals || s.spec.Unit != unit && s.spec.Unit != "" && unit != "" {
		renamed := *restored
		for e.Lookup(renamed.spec.Name) != nil {
			renamed.spec.Name += renamedSuffix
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
	old := w.spec
	had, _ := w.size()
	if !slices.Equal(old.Labels, spec.Labels) || old.OpenLabels != spec.OpenLabels {
		w.adopt(spec, 0)
		if old.OpenLabels {
			return "its labels were open, so the restored figures went to the overflow row"
		}
		return fmt.Sprintf("its labels were %q, so the restored figures went to the overflow row", old.Labels)
	}
	keep := had
	if spec.MaxKeys > 0 {
		keep = spec.MaxKeys
	}
	if w.adopt(spec, keep) > 0 {
		return fmt.Sprintf("it had %d keys, so the idlest went to the overflow row", had)
	}
	return ""
}
