package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/sketch"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
)

// Restore reads what Save wrote into a new engine, which is of no use if the
// reader then has a fault. Begin must follow. The sets stand as they were saved
// until Declare takes them over.
func (e *Engine) Restore(r *wire.Reader) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.line.Decode(r)
	for r.Bool() {
		spec := restoreSpec(r)
		ordered := len(e.sets) == 0 || e.sets[len(e.sets)-1].spec.Name < spec.Name
		if !r.Check(ordered && spec.Kind != Gauge && spec.Check() == nil, "a set's declaration is wrong") {
			return
		}
		s := new(Set)
		s.init(e, spec)
		s.keys.restore(r)
		e.sets = append(e.sets, s)
	}
}

func restoreSpec(r *wire.Reader) Spec {
	name, kind := r.String(), Kind(r.Uint())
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
func (k *keyed[B]) restore(r *wire.Reader) {
	var slots ringSlots
	line, age := k.engine.line, k.age()
	k.kind.fill(k.all, line, k.restoreSlots(r, &slots), &slots)
	if mask := k.restoreSlots(r, &slots); mask != 0 {
		k.kind.fill(k.overflow, line, mask, &slots)
		k.wake(k.overflow)
	}
	for mask := k.restoreSlots(r, &slots); mask != 0; mask = k.restoreSlots(r, &slots) {
		text, idle := r.String(), r.Uint()
		labels, ok := keytext.Split(text, k.table.arity)
		if !r.Check(ok && keySize(labels) <= maxKeyBytes, "a key does not fit its set") {
			return
		}
		e := newEntry[B](labels, k.table.hasher.sum(labels))
		if !r.Check(e.text() == text && (len(k.order) == 0 || k.order[len(k.order)-1].text() < text), "a key is out of order") {
			return
		}
		e.listing, e.lastActive = listed, age-uint32(min(idle, uint64(age)))
		k.kind.close(e, true)
		e.state.Store(asleep)
		k.kind.fill(e, line, mask, &slots)
		k.table.insert(e)
		k.order = append(k.order, e)
	}
	k.count, k.order = len(k.order), slices.Clone(k.order)
	k.settle()
}

func (k *keyed[B]) restoreSlots(r *wire.Reader, slots *ringSlots) timeline.Mask {
	mask := timeline.Mask(r.Uint())
	r.Check(mask&^timeline.AllSlots == 0, "a slot is outside the rings")
	for i := range (mask & timeline.AllSlots).Each() {
		a := cell.Amount{Times: r.Int()}
		if k.spec.Kind == Counter {
			a.Sum = a.Times + r.Int()
		} else {
			a.Float, a.Spread = r.Float(), sketch.Decode(r, len(k.spec.Buckets))
		}
		slots[i] = a
	}
	if r.Err() != nil {
		return 0
	}
	return mask
}

// Republish publishes the last finished hour or day again.
func (e *Engine) Republish(w timeline.Window, publish Publish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v := e.line.View(w, e.line.Last()); v.Slots != 0 {
		e.publish(publish, v)
	}
}

// renamedSuffix ends the name of a restored set whose own now has another kind
// or unit.
const renamedSuffix = "_BEFORE_RESTART"

// takeOver gives a newly declared set the history of the restored one with its
// name. It says what it had to change, if anything.
func (e *Engine) takeOver(s, restored *Set) (change string) {
	unit := restored.spec.Unit
	if s.spec.Kind == restored.spec.Kind && (s.spec.Unit == unit || s.spec.Unit == "" || unit == "") {
		if s.distributions != nil {
			restored.distributions.kind = s.distributions.kind // it has the new edges
		}
		s.counters, s.distributions, s.keys = restored.counters, restored.distributions, restored.keys
		return s.keys.redeclare(&s.spec)
	}
	renamed := *restored
	for taken := true; taken; _, taken = e.search(renamed.spec.Name) {
		renamed.spec.Name += renamedSuffix
	}
	e.list(&renamed)
	return fmt.Sprintf("it was a %v with the unit %q, whose figures now print as %s", restored.spec.Kind, unit, renamed.spec.Name)
}

// redeclare fits restored keys, which no writer has seen, to a new declaration.
func (k *keyed[B]) redeclare(spec *Spec) (change string) {
	old := k.spec
	k.settle()
	if !slices.Equal(old.Buckets, spec.Buckets) {
		change = "its buckets changed, so the restored counts per bucket are estimates"
		k.rebucket(spec.Buckets)
	}
	keep := k.count
	if !slices.Equal(old.Labels, spec.Labels) {
		keep, change = 0, fmt.Sprintf("its labels were %q, so the restored figures went to the overflow row", old.Labels)
	} else if spec.MaxKeys > 0 && spec.MaxKeys < keep {
		keep, change = spec.MaxKeys, fmt.Sprintf("it had %d keys, so the idlest went to the overflow row", keep)
	}
	if keep < k.count {
		idlest := slices.Clone(k.order)
		slices.SortStableFunc(idlest, func(a, b *entry[B]) int { return cmp.Compare(a.lastActive, b.lastActive) })
		for _, e := range idlest {
			if k.count > keep && e != k.overflow && k.remove(e, true) {
				k.bequeath(e)
			}
		}
		k.settle()
	}
	k.mu.Lock()
	k.spec, k.table.arity, k.nextSweep = spec, len(spec.Labels), 0
	k.mu.Unlock()
	k.sweep(true) // or restored keys that are long dead would lock out the first new ones
	return change
}

func (k *keyed[B]) rebucket(edges []float64) {
	var slots ringSlots
	for _, e := range append([]*entry[B]{k.all}, k.order...) {
		mask := k.kind.dump(e, k.engine.line, &slots)
		for i := range mask.Each() {
			if slots[i].Spread != nil {
				slots[i].Spread = slots[i].Spread.Rebucket(edges)
			}
		}
		k.kind.fill(e, k.engine.line, mask, &slots)
	}
}
