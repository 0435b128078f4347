package statshttp

import (
	"net/http"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// readAround calls read, and returns the bounds and the total of q's window. If a
// tick moved the window meanwhile it does both again, so that one minute's figures
// do not go out under another's stamp.
func (h *handler) readAround(q manager.Query, read func()) *statsset.Report {
	const tries = 3
	q = manager.Query{Window: q.Window, Minutes: q.Minutes, Stats: q.Stats, NoRows: true}
	before := h.m.Read(q)
	for try := 1; ; try++ {
		read()
		after := h.m.Read(q)
		endsNow := after.Window <= statsitem.ThisDay
		if after.Start.Equal(before.Start) && (endsNow || after.End.Equal(before.End)) || try == tries {
			return after
		}
		before = after
	}
}

// statOf returns a set's part of a report. Declaring a set that only the history
// file knew replaces it, possibly with one of another kind.
func statOf(report *statsset.Report, table *statsset.Table) (*statsset.Stat, error) {
	stat := report.Stat(table.Name())
	if stat == nil || stat.Kind != table.Kind() {
		return nil, refuse(http.StatusNotFound, "stat %q has just been declared anew", table.Name())
	}
	return stat, nil
}
