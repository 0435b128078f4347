package manager

import (
	"errors"
	"fmt"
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
	// Minutes, if positive, replaces Window with that many of the latest finished minutes.
	// Only keys that were active in them have rows. Every set has 60 of its total, for a
	// query with NoRows, but its keys have only the last one unless it has KeepMinutes.
	Minutes int
	// Stats names the sets to read, or all declared ones if it is empty. A set that only
	// the history file knows must be named.
	Stats []string
	// NoRows leaves out the rows, which is much cheaper for large sets.
	NoRows bool

	// Match keeps the keys whose labels have these values, and the total then covers
	// only those. A folded label matches nothing. Open labels are compared as text.
	Match map[string]string
	// Keys, unless it is nil, is like Match for keys in their printed form.
	Keys []string
	// Where is like Match for the printed keys that it accepts. It is called with no
	// lock held, so a key that is created meanwhile may be left out.
	Where func(key string) bool

	// By merges the rows that agree on these labels, which become the stat's Labels. See
	// [statsset.Stat.Merge]. It takes an open label that a key lacks as empty.
	By []string
	// Top, if positive, keeps that many rows, still sorted by key: those with the largest
	// sum, or a distribution's count, or a gauge's level. The total covers the others too.
	Top int

	// Starts fills in [statsset.Stat.Starts], unless By is set. Since start, it also makes the
	// rows fit to be cumulative series, whose increases add up: an evicted key that such a read
	// has had does not move to a folded row. Unless the query picks keys, it keeps its own row
	// for up to 15 minutes after its last write.
	Starts bool
	// History fills in [statsset.Stat.History], for a trailing window or Minutes.
	History bool
}

// Read returns one window of the sets, all as of the same tick, with a row for
// every key. It resets nothing, creates no key and reaches no subscription.
//
// A set that lacks a label of Match or By, or keeps too few minutes, is left out, and the
// report's Err says why. A nil manager has an empty stat for each name in Stats.
func (m *Manager) Read(q Query) *statsset.Report { return m.ReadAll(q)[0] }

// ReadAll is Read for several queries, all as of the same tick.
func (m *Manager) ReadAll(queries ...Query) []*statsset.Report {
	reports := make([]*statsset.Report, len(queries))
	inner := make([]core.Query, len(queries))
	for i, q := range queries {
		if q.Minutes > 0 {
			q.Window = statsitem.Minutes
		}
		inner[i] = core.Query{
			Window: timeline.Window(q.Window), Minutes: min(max(q.Minutes, 0), maxMinutes), NoRows: q.NoRows,
			Match: q.Match, Keys: q.Keys, Where: q.Where, By: q.By, Top: q.Top, Starts: q.Starts, History: q.History,
		}
		reports[i] = &statsset.Report{Window: q.Window}
		names := slices.Compact(slices.Sorted(slices.Values(q.Stats)))
		if m != nil {
			reports[i].Err = m.addSets(&inner[i], names)
			continue
		}
		for _, name := range names {
			reports[i].Stats = append(reports[i].Stats, statsset.Stat{Name: name, Keys: slices.Values([]string(nil))})
		}
	}
	if m == nil {
		return reports
	}
	for i, w := range m.engine.Read(inner...) {
		r, by := m.newReport(w), queries[i].By
		for i := 0; len(by) > 0 && i < len(r.Stats); i++ {
			r.Stats[i].Options.Labels, r.Stats[i].Options.OpenLabels = slices.Clone(by), false
		}
		r.Err, reports[i] = reports[i].Err, r
	}
	return reports
}

// addSets gives a query the sets that can answer it, and returns why the others cannot.
func (m *Manager) addSets(q *core.Query, names []string) error {
	var faults []error
	add := func(s *core.Set) (err error) {
		if err = q.Check(s); err == nil {
			q.Sets = append(q.Sets, s)
		}
		faults = append(faults, err)
		return err
	}
	m.own.collect()
	for _, name := range names {
		if s := m.engine.Lookup(name); s == nil {
			faults = append(faults, fmt.Errorf("there is no stat %q", name))
		} else if err := add(s); err != nil {
			m.warnOfRead(name, err)
		}
	}
	if len(names) == 0 {
		for _, s := range m.engine.Sets() {
			if _, declared := m.declared.Load(s.Spec().Name); declared {
				_ = add(s)
			}
		}
		if len(q.Sets) > 0 && q.Minutes == 0 {
			return nil // the query is for the sets that have its labels
		}
	}
	return errors.Join(faults...)
}

// warnOfRead logs a read that has no answer, for a host that does not look at Err.
func (m *Manager) warnOfRead(stat string, err error) {
	m.WarnOnce("a read of "+stat+" has no answer", "error", err)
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
			Total: statsitem.Summary(stat.Total), Rows: public[statsset.Row](stat.Rows), Retired: public[statsset.Row](stat.Retired), Keys: stat.Keys,
			Starts: stat.Starts, Minutes: stat.Minutes,
			History: public[statsset.Point](stat.History), Histories: public[[]statsset.Point](stat.Histories),
		})
	}
	return r
}

// public converts rows or points without copying. TestRowsHaveOneLayout guards it.
func public[To, From any](list []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(list))), len(list))
}
