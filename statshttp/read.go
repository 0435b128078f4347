package statshttp

import (
	"net/http"
	"slices"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// recent is a window of the page's own: the last finished minute and the one in progress.
// It is the shortest that has quantiles and is never blind to what has just happened.
const recent statsitem.Window = -1

// totalMinutes is how many minutes the total of any set keeps.
const totalMinutes = 60

// answer is one set's part of a read.
type answer struct {
	*statsset.Stat
	window rowjson.Window
}

// read answers queries for one set each, all as of one tick.
func (h *handler) read(queries ...manager.Query) ([]answer, error) {
	var asked []manager.Query
	for _, q := range queries {
		if q.Window == recent {
			q.Window = statsitem.LastMinute
			asked = append(asked, q)
			q.Window = statsitem.ThisMinute
		}
		asked = append(asked, q)
	}
	reports := h.m.ReadAll(asked...)
	for _, report := range reports {
		if report.Err != nil || len(report.Stats) == 0 {
			// Declaring a set that only the history file knew replaces it.
			return nil, refuse(http.StatusNotFound, "stat %q has just been declared anew", queries[0].Stats[0])
		}
	}
	answers := make([]answer, len(queries))
	for i, q := range queries {
		answers[i], reports = answer{&reports[0].Stats[0], windowOf(reports[0])}, reports[1:]
		if q.Window == recent {
			answers[i].extend(reports[0])
			reports = reports[1:]
		}
	}
	return answers, nil
}

// extend adds the minute in progress to the last finished one.
func (a *answer) extend(report *statsset.Report) {
	earlier, later := *a.Stat, &report.Stats[0]
	a.Stat = later
	a.window = rowjson.Window{Name: "recent", Start: a.window.Start, Time: report.End, Seconds: a.window.Seconds + report.Elapsed.Seconds()}
	if later.Kind != statsset.KindGauge { // whose total is of the present levels
		later.Total = earlier.Total.Append(later.Total)
	}
	rows := make([]statsset.Row, 0, len(later.Rows))
	joinRows(earlier.Rows, later.Rows, func(key string, first, second statsitem.Summary) {
		rows = append(rows, statsset.Row{Key: key, Summary: first.Append(second)})
	})
	later.Rows = rows
}

// joinRows visits each key of two sorted lists, with no figures for a list that lacks it.
func joinRows(a, b []statsset.Row, visit func(key string, inA, inB statsitem.Summary)) {
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].Key < b[0].Key:
			visit(a[0].Key, a[0].Summary, statsitem.Summary{})
			a = a[1:]
		case len(a) == 0 || b[0].Key < a[0].Key:
			visit(b[0].Key, statsitem.Summary{}, b[0].Summary)
			b = b[1:]
		default:
			visit(a[0].Key, a[0].Summary, b[0].Summary)
			a, b = a[1:], b[1:]
		}
	}
}

// narrowed reports whether a query's total is of some keys only.
func narrowed(q manager.Query) bool { return len(q.Match) > 0 || q.Where != nil || q.Keys != nil }

// keptOf cuts a query's minutes to those that a set keeps of what it asks for.
func keptOf(table *statsset.Table, q manager.Query) manager.Query {
	kept := max(table.Options().KeepMinutes, 1)
	if q.NoRows && !narrowed(q) {
		kept = max(kept, totalMinutes)
	}
	q.Stats, q.Minutes = []string{table.Name()}, min(q.Minutes, kept)
	return q
}

// hasPoints reports whether a query's window is made of slots or minutes.
func hasPoints(q manager.Query) bool {
	return q.Minutes > 0 || slices.Contains(trailingWindows, q.Window)
}

var trailingWindows = []statsitem.Window{statsitem.TrailingMinute, statsitem.TrailingHour, statsitem.TrailingDay}
