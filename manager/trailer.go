package manager

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/summary"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// trailer is what follows the engine in the history file: who has yet to get
// what. docs/history-file.md gives the format.
type trailer struct {
	roster  []subscriber
	replays []*replay // oldest first
}

// trailer returns the present state, in a form that needs no lock. The caller holds m.mu.
func (m *Manager) trailer() trailer {
	t := trailer{roster: m.roster()}
	for _, r := range m.replays {
		t.replays = append(t.replays, &replay{r.report, slices.Clone(r.waiting), r.waited})
	}
	for _, s := range m.subs {
		if s.caller == m.closer {
			continue // it is inside Close, and consumes the rest once that has returned
		}
		for _, report := range s.toSave() {
			i := slices.IndexFunc(t.replays, func(r *replay) bool { return r.report == report })
			if i < 0 {
				i, t.replays = len(t.replays), append(t.replays, &replay{report: report})
			}
			t.replays[i].waiting = append(t.replays[i].waiting, s.name)
		}
	}
	slices.SortStableFunc(t.replays, func(a, b *replay) int {
		return cmp.Or(a.report.End.Compare(b.report.End), cmp.Compare(a.report.Window, b.report.Window))
	})
	return t
}

func (t *trailer) reports() (reports []*statsset.Report) {
	for _, r := range t.replays {
		reports = append(reports, r.report)
	}
	return reports
}

// encode gives only its number for a report that is among those of the trailer before.
func (t *trailer) encode(w *wire.Writer, before []*statsset.Report) {
	w.Len(len(t.roster))
	for _, s := range t.roster {
		w.String(s.name)
		w.Int(int64(s.waited))
	}
	w.Len(len(t.replays))
	for _, r := range t.replays {
		w.Int(int64(r.waited))
		w.Len(len(r.waiting))
		for _, name := range r.waiting {
			w.String(name)
		}
		number := slices.Index(before, r.report) + 1
		if w.Len(number); number == 0 {
			encodeReport(w, r.report)
		}
	}
}

func (m *Manager) decodeTrailer(r *wire.Reader, before []*statsset.Report) trailer {
	t := trailer{roster: decodeRoster(r)}
	for range r.Len() {
		next := decodeWait(r)
		if number := r.Uint(); number == 0 {
			next.report = m.decodeReport(r)
		} else if r.Check(number <= uint64(len(before)), "a waiting report is unknown") {
			next.report = before[number-1]
		}
		if r.Err() != nil {
			break
		}
		t.replays = append(t.replays, next)
	}
	return t
}

func decodeRoster(r *wire.Reader) (roster []subscriber) {
	for range r.Len() {
		roster = append(roster, subscriber{r.String(), time.Duration(r.Int())})
	}
	return roster
}

// decodeWait returns a replay without its report.
func decodeWait(r *wire.Reader) *replay {
	next := &replay{waited: time.Duration(r.Int())}
	for range r.Len() {
		next.waiting = append(next.waiting, r.String())
	}
	return next
}

func decodeWindow(r *wire.Reader) statsitem.Window {
	if r.Bool() {
		return statsitem.LastDay
	}
	return statsitem.LastHour
}

// encodeReport writes an hour or a day, which has no gauges.
func encodeReport(w *wire.Writer, r *statsset.Report) {
	w.Bool(r.Window == statsitem.LastDay)
	w.Time(r.Start)
	w.Time(r.End)
	w.Int(int64(r.Elapsed))
	w.Int(int64(r.Length))
	w.String(r.Origin)
	w.Len(len(r.Stats))
	for _, stat := range r.Stats {
		options, _ := json.Marshal(stat.Options) // a declaration has only finite numbers
		w.String(stat.Name)
		w.Uint(uint64(stat.Kind))
		w.String(string(options))
		summary.Summary(stat.Total).Encode(w)
		for row := range stat.AllRows() {
			w.Bool(true)
			w.String(row.Key)
			summary.Summary(row.Summary).Encode(w)
			w.Rotate()
		}
		w.Bool(false)
	}
}

func (m *Manager) decodeReport(r *wire.Reader) *statsset.Report {
	report := m.startReport(timeline.View{
		Window: timeline.Window(decodeWindow(r)), Start: r.Time().In(m.opts.Location), End: r.Time().In(m.opts.Location),
		Elapsed: time.Duration(r.Int()), Nominal: time.Duration(r.Int()),
	})
	report.Origin = r.String()
	for range r.Len() {
		stat := statsset.Stat{Name: r.String(), Kind: statsset.Kind(r.Uint())}
		err := json.Unmarshal([]byte(r.String()), &stat.Options)
		spec := core.NewSpec(stat.Name, summary.Kind(stat.Kind), core.Options(stat.Options))
		if !r.Check(err == nil && spec.Kind != summary.Gauge && spec.Check() == nil, "a report's set is wrong") {
			break
		}
		figures := func() statsitem.Summary {
			return statsitem.Summary(summary.Decode(r, spec.Kind, spec.Decimals, len(spec.Buckets), report.Elapsed))
		}
		stat.Total = figures()
		var keys []string
		for r.Bool() {
			row := statsset.Row{Key: r.String(), Summary: figures()}
			if keys = append(keys, row.Key); row.Summary != (statsitem.Summary{}) {
				stat.Rows = append(stat.Rows, row)
			}
		}
		// A consumer may have given the rest of its report in any order.
		slices.SortFunc(stat.Rows, byKey)
		slices.Sort(keys)
		stat.Keys = slices.Values(keys)
		report.Stats = append(report.Stats, stat)
	}
	slices.SortFunc(report.Stats, byName)
	return report
}
