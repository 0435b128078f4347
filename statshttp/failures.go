package statshttp

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/internal/topk"
	"github.com/statroll/statroll/manager"
)

type failuresReply struct {
	statReply
	rowjson.Window
	CallsStat     string            `json:"calls_stat,omitempty"`
	OutcomeLabels []string          `json:"outcome_labels,omitempty"`
	Total         json.RawMessage   `json:"total"`
	By            []string          `json:"by,omitempty"`
	Matched       int               `json:"matched"`
	Rows          []json.RawMessage `json:"rows"`
	History       []json.RawMessage `json:"history,omitzero"`
}

// failures answers with the share of a set's calls that failed, or without a set with that of each.
func (h *handler) failures(r *http.Request) (any, error) {
	if !r.URL.Query().Has("stat") {
		return h.allFailures(parseParams(r, "stat", "window", "minutes"))
	}
	p := parseParams(r, "stat", "window", "minutes", anyLabel, "by", "history", "limit")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	sources := h.failureSources(table.Name())
	if len(sources) == 0 {
		return nil, refuse(http.StatusBadRequest, "stat %q tells of no failures: it has no label such as status or result, and counts no errors", table.Name())
	}
	source := sources[0]
	if source.calls != nil {
		p.selection(source.calls.Options()) // which must have the labels too
	}
	q, limit := p.selection(table.Options()), p.number("limit", 0, maxRows, defaultRows)
	if q.History = p.flag("history") && hasPoints(q); p.err != nil {
		return nil, p.err
	}
	t, err := h.tally(source, q)
	if err != nil {
		return nil, err
	}
	return newFailuresReply(source, q, t, limit), nil
}

func (h *handler) allFailures(p *params) (any, error) {
	q := p.query()
	if p.err != nil {
		return nil, p.err
	}
	replies := []failuresReply{}
	told := map[string]bool{}
	// The sets with labels come first, and their word on their own calls stands.
	for _, source := range h.failureSources("") {
		if source.calls != nil && told[source.calls.Name()] {
			continue
		}
		t, err := h.tally(source, q)
		if err != nil {
			return nil, err
		}
		if t.told {
			told[source.table.Name()], replies = true, append(replies, newFailuresReply(source, q, t, 0))
		}
	}
	return map[string]any{"stats": replies}, nil
}

func newFailuresReply(source failureSource, q manager.Query, t *tallies, limit int) failuresReply {
	object := func(head []byte, n tally) json.RawMessage {
		return append(n.appendJSON(head, source.calls != nil), '}')
	}
	reply := failuresReply{
		statReply: newStatReply(source.table, t.Stat, q), Window: windowFor(q, t.window), OutcomeLabels: validNames(source.labels),
		Total: object([]byte{'{'}, t.total), By: validNames(q.By), Matched: len(t.groups), Rows: []json.RawMessage{},
	}
	if source.calls != nil {
		reply.CallsStat = keytext.ValidUTF8(source.calls.Name())
	}

	keys := slices.Sorted(maps.Keys(t.groups))
	worst := topk.New(min(limit, len(keys)), earlier)
	for i, key := range keys {
		worst.Offer(rank{figure: -t.groups[key].failed, whole: -int64(t.groups[key].calls), row: int32(i)})
	}
	for _, i := range inOrder(worst) {
		reply.Rows = append(reply.Rows, object(append(rowjson.AppendKey([]byte{'{'}, q.By, keys[i]), ','), *t.groups[keys[i]]))
	}

	if q.History {
		reply.History = make([]json.RawMessage, len(t.slots))
	}
	for i, slot := range t.slots {
		head := rowjson.AppendFloat(append(openPoint(slot), `,"seconds":`...), slot.Elapsed().Seconds())
		reply.History[i] = object(append(head, ','), t.points[i])
	}
	return reply
}

// appendJSON appends a tally's members. There is a share only of calls that were counted.
func (t tally) appendJSON(dst []byte, hasCalls bool) []byte {
	dst = rowjson.AppendFloat(append(dst, `"failed":`...), t.failed)
	if hasCalls {
		dst = rowjson.AppendFloat(append(dst, `,"calls":`...), t.calls)
	}
	if hasCalls && t.calls > 0 {
		// An error may be counted a tick before its call.
		dst = rowjson.AppendFloat(append(dst, `,"share":`...), min(t.failed/t.calls, 1))
	}
	if t.unknown > 0 {
		dst = rowjson.AppendFloat(append(dst, `,"unknown":`...), t.unknown)
	}
	return dst
}
