package manager

import (
	"fmt"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/statsset"
)

// declaration is a set, as its kind and as what the kinds share.
type declaration struct {
	counter      *statsset.Counter
	distribution *statsset.Distribution
	gauge        *statsset.Gauge
	table        *statsset.Table
}

// Counter declares a counter set, or returns the one that has this name. It
// panics if the options are bad, or differ from that set's in more than Help,
// NoTotal and a HotKeys that one leaves out.
func (m *Manager) Counter(name string, opts statsset.Options) *statsset.Counter {
	return m.declare(name, summary.Counter, opts).counter
}

// Distribution is like [Manager.Counter], for a distribution set.
func (m *Manager) Distribution(name string, opts statsset.Options) *statsset.Distribution {
	return m.declare(name, summary.Distribution, opts).distribution
}

// Gauge is like [Manager.Counter], for a gauge set.
func (m *Manager) Gauge(name string, opts statsset.Options) *statsset.Gauge {
	return m.declare(name, summary.Gauge, opts).gauge
}

func (m *Manager) declare(name string, kind summary.Kind, opts statsset.Options) declaration {
	spec := core.NewSpec(name, kind, core.Options(opts))
	if m == nil {
		d := newDeclaration(spec)
		(*core.Set)(d.table).InitDiscarding(spec)
		return d
	}
	d, known := m.declared.Load(name)
	if !known || displaces(spec, d) {
		d = m.create(spec)
	}
	if first := (*core.Set)(d.table).Spec(); !first.Agrees(spec) {
		panic(fmt.Sprintf("statroll: %q is declared as a %v with %+v, and again as a %v with %+v",
			name, first.Kind, first.Options, spec.Kind, spec.Options))
	}
	return d
}

func newDeclaration(spec core.Spec) (d declaration) {
	if err := spec.Check(); err != nil {
		panic(fmt.Sprintf("statroll: %v %q: %v", spec.Kind, spec.Name, err))
	}
	switch spec.Kind {
	case summary.Counter:
		d.counter = new(statsset.Counter)
		d.table = &d.counter.Table
	case summary.Distribution:
		d.distribution = new(statsset.Distribution)
		d.table = &d.distribution.Table
	case summary.Gauge:
		d.gauge = new(statsset.Gauge)
		d.table = &d.gauge.Table
	}
	return d
}

func (m *Manager) create(spec core.Spec) declaration {
	d := newDeclaration(spec)
	m.declaring.Lock()
	defer m.declaring.Unlock()
	if first, known := m.declared.Load(spec.Name); known && !displaces(spec, first) {
		return first
	} else if known {
		suffix := "_" + (*core.Set)(first.table).Spec().Metadata[bridge.ImportedAs]
		for to := spec.Name + suffix; !m.renameLocked(spec.Name, to); {
			to += suffix
		}
	}
	(*core.Set)(d.table).WarnBy(m.warnOfRead)
	if change := m.engine.Declare((*core.Set)(d.table), spec); change != "" {
		m.own.changed(spec.Name, change)
	}
	m.declared.Store(spec.Name, d)
	return d
}

// displaces reports whether a host declares the name of an imported set. The host did not
// choose that one's name, so the imported set gives way, and nothing panics.
func displaces(spec core.Spec, d declaration) bool {
	return (*core.Set)(d.table).Spec().Metadata[bridge.ImportedAs] != "" && spec.Metadata[bridge.ImportedAs] == ""
}

func (m *Manager) rename(from, to string) bool {
	m.declaring.Lock()
	defer m.declaring.Unlock()
	return m.renameLocked(from, to)
}

func (m *Manager) renameLocked(from, to string) bool {
	d, known := m.declared.Load(from)
	if !known || m.engine.Lookup(to) != nil {
		return false
	}
	m.declared.Store(to, d) // first, or a read would take the set for one that is only restored
	m.engine.Rename((*core.Set)(d.table), to)
	m.declared.Delete(from)
	return true
}

// Lookup returns the named set for reading, without declaring it. It also finds
// a set that the history file restored; declaring that name replaces the set, so
// look it up anew each time.
func (m *Manager) Lookup(name string) (*statsset.Table, bool) {
	if m == nil {
		return nil, false
	}
	if d, known := m.declared.Load(name); known {
		return d.table, true
	}
	set := m.engine.Lookup(name)
	return (*statsset.Table)(set), set != nil
}

// Delete removes, from every set that has the label, the keys in which it has
// this value, and returns how many. Their unprinted figures are discarded; each
// set's total keeps them. It leaves the engine's own stats alone.
func (m *Manager) Delete(label, value string) (deleted int) { return m.end(label, value, core.Delete) }

// Retire is like Delete, but does as [statsset.Table.Retire], so that no count is lost.
// It is cheap enough for every disconnect: in a set with several labels, the first call
// for a label builds an index, which the set then keeps.
func (m *Manager) Retire(label, value string) (retired int) { return m.end(label, value, core.Retire) }

func (m *Manager) end(label, value string, how core.Ending) (keys int) {
	if m == nil {
		return 0
	}
	for _, set := range m.engine.Sets() {
		if !isOwn(set) {
			keys += set.EndLabel(label, value, how)
		}
	}
	return keys
}
