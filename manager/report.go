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

	// Minutes, if positive, replaces Window with that many of the latest finished minutes.
	// Only keys that were active in them have rows. [statsset.Stat.Minutes] says how many
	// each set could cover, and the report's times are those of the set that covers least.
	Minutes int
	// Match keeps the keys whose labels have these values, and the total then covers
	// only those. The overflow row matches nothing.
	Match map[string]string
	// By merges the rows that agree on these labels, which become the stat's Labels.
	// The overflow row stays as it is. A set that lacks a label of Match or By has no
	// rows. Open labels are compared as text, and By takes a missing one as empty.
	By []string
	// Top, if positive, keeps that many rows, still sorted by key: those with the largest
	// sum, or a distribution's count, or a gauge's level. The total covers the others too.
	Top int
	// Starts fills in [statsset.Stat.Starts], unless By is set.
	Starts bool
}

// Read returns one window of the sets, all as of the same tick, with a row for
// every key. It resets nothing, creates no key and reaches no subscription.
func (m *Manager) Read(q Query) *statsset.Report {
	if q.Minutes > 0 {
		q.Window = statsitem.Minutes
	}
	if m == nil {
		return &statsset.Report{Window: q.Window}
	}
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
	r := m.newReport(m.engine.Read(core.Query{
		Window: timeline.Window(q.Window), Minutes: min(max(q.Minutes, 0), maxMinutes), NoRows: q.NoRows,
		Match: q.Match, By: q.By, Top: q.Top, Starts: q.Starts,
	}, sets))
	for i := 0; len(q.By) > 0 && i < len(r.Stats); i++ {
		r.Stats[i].Options.Labels, r.Stats[i].Options.OpenLabels = slices.Clone(q.By), false
	}
	return r
}

// maxMinutes is far more than any set keeps, and still fits a Duration.
const maxMinutes = 1 << 24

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
			Starts: stat.Starts, Minutes: stat.Minutes,
		})
	}
	return r
}

// publicRows converts without copying. TestRowsHaveOneLayout guards it.
func publicRows(rows []core.Row) []statsset.Row {
	return unsafe.Slice((*statsset.Row)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows))
}
