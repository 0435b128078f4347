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
func (m *Manager) Read(q Query) *statsset.Report {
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
	return m.newReport(m.engine.Read(core.Query{Window: timeline.Window(q.Window), NoRows: q.NoRows}, sets))
}

func hourOrDay(w statsitem.Window) bool { return w == statsitem.LastHour || w == statsitem.LastDay }

func (m *Manager) newReport(w core.Window) *statsset.Report {
	r := &statsset.Report{
		Window: statsitem.Window(w.Window), Start: w.Start, End: w.End,
		Elapsed: w.Elapsed, Length: w.Nominal, Partial: w.Partial(), Source: m.opts.Source,
	}
	for _, stat := range w.Stats {
		spec := stat.Set.Spec()
		r.Stats = append(r.Stats, statsset.Stat{
			Name: spec.Name, Kind: statsset.Kind(spec.Kind), Options: statsset.Options(spec.Clone()),
			Total: statsitem.Summary(stat.Total), Rows: publicRows(stat.Rows), Keys: stat.Keys,
		})
	}
	return r
}

// publicRows converts without copying. TestRowsHaveOneLayout guards it.
func publicRows(rows []core.Row) []statsset.Row {
	return unsafe.Slice((*statsset.Row)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows))
}
