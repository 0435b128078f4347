package statshttp

import (
	"container/heap"
	"encoding/json"
	"math"
	"net/http"
	"slices"

	"github.com/statroll/statroll/statsset"
)

const (
	defaultRows = 100
	maxRows     = 1000
)

type rowsReply struct {
	statReply
	windowReply
	Total        json.RawMessage   `json:"total"`
	MatchedTotal json.RawMessage   `json:"matched_total,omitempty"`
	By           []string          `json:"by,omitempty"`
	Sort         string            `json:"sort"`
	Order        string            `json:"order"`
	Matched      int               `json:"matched"`
	Offset       int               `json:"offset"`
	Rows         []json.RawMessage `json:"rows"`
}

// rows answers with one page of a set's rows, filtered and sorted.
func (h *handler) rows(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "window", "minutes", labelPrefix+"NAME", "by", "top", "hot", "search", "sort", "order", "offset", "limit")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	q, opts := p.query(), table.Options()
	q.Stats, q.Match, q.By, q.Top = []string{table.Name()}, p.match(opts), p.by(opts), p.number("top", 1, math.MaxInt32, 0)
	wanted, order := parseFilter(p, table), parseRanking(p, table.Kind())
	offset, limit := p.number("offset", 0, math.MaxInt32, 0), p.number("limit", 0, maxRows, defaultRows)
	if p.err != nil {
		return nil, p.err
	}

	var report, whole *statsset.Report
	if len(q.Match) == 0 {
		report = h.m.Read(q)
		whole = report
	} else {
		// Match narrows the total, and the reply's is of all keys.
		whole = h.readAround(q, func() { report = h.m.Read(q) })
	}
	stat, err := statOf(report, table)
	if err != nil {
		return nil, err
	}
	all, err := statOf(whole, table)
	if err != nil {
		return nil, err
	}
	page, matched := selectRows(stat.Rows, wanted, order, offset, limit)
	reply := rowsReply{
		statReply: newStatReply(table, report), windowReply: newWindowReply(report), Total: totalObject(table, all.Total),
		By: validNames(q.By), Sort: order.field, Order: order.order, Matched: matched, Offset: offset, Rows: make([]json.RawMessage, len(page)),
	}
	if len(q.Match) > 0 {
		reply.MatchedTotal = totalObject(table, stat.Total)
	}
	for i, row := range page {
		reply.Rows[i] = rowObject(stat.Kind, stat.Options.Labels, row)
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
