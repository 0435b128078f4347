package manager

import (
	"slices"
	"unsafe"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Query says what to read. The zero value is every set, since start.
type Query struct {
	Window statsitem.Window
	// Stats names the sets to read, or all declared ones if it is empty. Unknown
	// names are passed over. A set that only the history file knows must be named.
	Stats []string
	// NoRows leaves out the rows, which is much cheaper for large sets.
	NoRows bool
}

// Read returns one window of the sets, all as of the same tick, with a row for
// every key. It resets nothing, creates no key and reaches no subscription.
func (m *Manager) Read(q Query) (r *statsset.Report) {
	m.own.collect()
	named := make(map[string]bool, len(q.Stats))
	for _, name := range q.Stats {
		named[name] = true
	}
	sets := slices.DeleteFunc(slices.Clone(m.engine.Sets()), func(s *core.Set) bool {
		if len(q.Stats) > 0 {
			return !named[s.Spec().Name]
		}
		_, declared := m.declared.Load(s.Spec().Name)
		return !declared
	})
	m.engine.Read(timeline.Window(q.Window), sets, func(s *core.Snapshot) {
		r = m.newReport(s)
		for _, set := range s.Sets {
			stat := newStat(s, set)
			if !q.NoRows {
				stat.Rows = publicRows(s.Rows(set, true))
			}
			r.Stats = append(r.Stats, stat)
		}
	})
	return r
}

// finished returns the report of a window that has just ended, for the sets
// that are wanted.
func (m *Manager) finished(s *core.Snapshot, wanted func(name string) bool) *statsset.Report {
	r := m.newReport(s)
	for _, set := range s.Sets {
		if spec := set.Spec(); hourOrDay(r.Window) && spec.Kind == core.Gauge || !wanted(spec.Name) {
			continue
		}
		stat := newStat(s, set)
		stat.Rows = publicRows(s.Rows(set, false))
		r.Stats = append(r.Stats, stat)
	}
	return r
}

func hourOrDay(w statsitem.Window) bool { return w == statsitem.LastHour || w == statsitem.LastDay }

func (m *Manager) newReport(s *core.Snapshot) *statsset.Report {
	return &statsset.Report{
		Window: statsitem.Window(s.Window), Start: s.Start, End: s.End,
		Elapsed: s.Elapsed, Length: s.Nominal, Partial: s.Partial(), Source: m.opts.Source,
	}
}

func newStat(s *core.Snapshot, set *core.Set) statsset.Stat {
	spec := set.Spec()
	return statsset.Stat{
		Name: spec.Name, Kind: statsset.Kind(spec.Kind), Options: statsset.Options(spec.Clone()),
		Total: statsitem.Summary(s.Total(set)), Keys: s.Keys(set),
	}
}

// publicRows converts without copying. TestRowsHaveOneLayout guards it.
func publicRows(rows []core.Row) []statsset.Row {
	return unsafe.Slice((*statsset.Row)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows))
}
