package statshttp

import (
	"encoding/json"
	"math"
	"net/http"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/internal/topk"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

const (
	defaultRows = 100
	maxRows     = 1000
	maxCharted  = 100
)

type rowsReply struct {
	statReply
	rowjson.Window
	Total        json.RawMessage   `json:"total,omitempty"`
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
	p := parseParams(r, "stat", "window", "minutes", anyLabel, "by", "top", "history", "hot", "search", "sort", "order", "offset", "limit")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	asked := p.selection(table.Options())
	asked.Top, asked.History = p.number("top", 1, math.MaxInt32, 0), p.flag("history")
	wanted, order := parseFilter(p, table), parseRanking(p, table.Kind())
	offset, limit := p.number("offset", 0, math.MaxInt32, 0), p.number("limit", 0, maxRows, defaultRows)
	if asked.History && (asked.Top == 0 || asked.Top > maxCharted) {
		p.bad("history needs top, of at most %d", maxCharted)
	} else if asked.Top > 0 && asked.Window == recent {
		p.bad("top cannot go with the window recent: use limit")
	}
	if p.err != nil {
		return nil, p.err
	}

	q := keptOf(table, asked)
	q.History = q.History && hasPoints(q)
	queries := []manager.Query{q}
	if narrowed(q) {
		queries = append(queries, manager.Query{Stats: q.Stats, Window: q.Window, Minutes: q.Minutes, NoRows: true})
	}
	answers, err := h.read(queries...)
	if err != nil {
		return nil, err
	}
	stat, all := answers[0], answers[len(answers)-1]
	page, matched := selectRows(stat.Rows, wanted, order, offset, limit)
	reply := rowsReply{
		statReply: newStatReply(table, stat.Stat, q), Window: windowFor(asked, stat.window), Total: totalObject(table, all.Total),
		By: validNames(q.By), Sort: order.field, Order: order.order, Matched: matched, Offset: offset, Rows: make([]json.RawMessage, len(page)),
	}
	if narrowed(q) {
		reply.MatchedTotal = totalObject(table, stat.Total)
	}
	for i, at := range page {
		if reply.Rows[i] = rowObject(stat.Kind, stat.Options.Labels, stat.Rows[at]); q.History {
			reply.Rows[i] = withHistory(reply.Rows[i], stat.Kind, stat.Histories[at])
		}
	}
	return reply, nil
}

// selectRows returns the indexes of a page of the rows that pass the filter, and how many
// pass. The rows come sorted by key.
func selectRows(rows []statsset.Row, wanted *filter, by ranking, offset, limit int) (page []int, matched int) {
	offset = min(offset, len(rows))
	best := topk.New(min(offset+limit, len(rows)), earlier)
	for i := range rows {
		if wanted.matches(rows[i].Key) {
			best.Offer(by.rank(&rows[i], i))
			matched++
		}
	}
	return inOrder(best)[min(offset, matched):], matched
}
