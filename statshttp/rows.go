package statshttp

import (
	"container/heap"
	"encoding/json"
	"math"
	"net/http"
	"slices"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

const (
	defaultRows = 100
	maxRows     = 1000
)

type rowsReply struct {
	statReply
	windowReply
	Total   json.RawMessage   `json:"total"`
	Sort    string            `json:"sort"`
	Order   string            `json:"order"`
	Matched int               `json:"matched"`
	Offset  int               `json:"offset"`
	Rows    []json.RawMessage `json:"rows"`
}

// rows answers with one page of a set's rows, filtered and sorted.
func (h *handler) rows(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "window", labelPrefix+"NAME", "search", "sort", "order", "offset", "limit")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	window, labels := p.window(), table.Options().Labels
	wanted, by := parseFilter(p, labels), parseRanking(p, table.Kind())
	offset, limit := p.number("offset", 0, math.MaxInt32), p.number("limit", defaultRows, maxRows)
	if p.err != nil {
		return nil, p.err
	}

	report := h.m.Read(manager.Query{Window: window, Stats: []string{table.Name()}})
	stat := report.Stat(table.Name())
	if stat == nil || stat.Kind != table.Kind() {
		return nil, refuse(http.StatusNotFound, "stat %q has just been declared anew", table.Name())
	}
	page, matched := selectRows(stat.Rows, wanted, by, offset, limit)
	reply := rowsReply{
		statReply: newStatReply(table), windowReply: newWindowReply(report), Total: totalObject(table, stat.Total),
		Sort: by.field, Order: by.order, Matched: matched, Offset: offset, Rows: make([]json.RawMessage, len(page)),
	}
	for i, row := range page {
		reply.Rows[i] = rowObject(stat.Kind, labels, row)
	}
	return reply, nil
}

// selectRows returns a page of the rows that pass the filter, and how many pass.
// The rows come sorted by key.
func selectRows(rows []statsset.Row, wanted *filter, by ranking, offset, limit int) (page []statsset.Row, matched int) {
	offset = min(offset, len(rows))
	best := make(shortlist, 0, min(offset+limit, len(rows)))
	for i := range rows {
		if wanted.matches(rows[i].Key) {
			best.offer(by.rank(&rows[i], i))
			matched++
		}
	}
	page = make([]statsset.Row, max(len(best)-offset, 0))
	for i := range slices.Backward(page) {
		page[i] = rows[heap.Pop(&best).(rank).row]
	}
	return page, matched
}
