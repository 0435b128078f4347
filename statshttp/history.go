package statshttp

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

type historyReply struct {
	statReply
	rowjson.Window
	Row       json.RawMessage `json:"row"`
	Quantiles []quantileReply `json:"quantiles,omitempty"`
	Histogram []binReply      `json:"histogram,omitempty"`
	Buckets   []bucketReply   `json:"buckets,omitempty"`
	// History has the slots of each trailing window, and the minutes if they were asked for.
	History map[string][]json.RawMessage `json:"history"`
}

type quantileReply struct {
	Quantile float64 `json:"quantile"`
	Value    float64 `json:"value"`
}

type binReply struct {
	Value float64 `json:"value"`
	Times int64   `json:"times"`
}

type bucketReply struct {
	UpTo  *float64 `json:"up_to,omitempty"` // the last bucket has no edge
	Times int64    `json:"times"`
}

// history answers with all that is known of one key, of the keys that have some labels, or of all.
func (h *handler) history(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "key", anyLabel, "window", "minutes")
	table := p.table(h.m)
	if table == nil {
		return nil, p.err
	}
	asked := p.selection(table.Options())
	key, oneKey := p.Get("key"), p.Has("key")
	if asked.NoRows = !oneKey; oneKey && narrowed(asked) {
		p.bad("give key or labels, not both")
	} else if oneKey {
		asked.Keys = []string{key}
	}
	if p.err != nil {
		return nil, p.err
	}

	q := keptOf(table, asked)
	q.History = q.Minutes > 0
	queries := []manager.Query{q}
	for _, w := range trailingWindows {
		slots := q
		slots.Window, slots.Minutes, slots.History = w, 0, true
		slots.Starts = oneKey && table.Kind() == statsset.KindGauge
		queries = append(queries, slots)
	}
	answers, err := h.read(queries...)
	if err != nil {
		return nil, err
	}
	stat := answers[0]
	reply := historyReply{statReply: newStatReply(table, stat.Stat, q), Window: windowFor(asked, stat.window), History: map[string][]json.RawMessage{}}
	figures := stat.Total
	switch {
	case !oneKey:
		if reply.Row = totalObject(table, figures); reply.Row == nil {
			return nil, refuse(http.StatusBadRequest, "the keys of stat %q are unlike things, and have no total: give a key", table.Name())
		}
	case len(stat.Rows) > 0:
		figures, reply.Row = stat.Rows[0].Summary, rowObject(stat.Kind, stat.Options.Labels, stat.Rows[0])
	case !slices.ContainsFunc(answers, func(a answer) bool { return len(a.Rows) > 0 }):
		return nil, refuse(http.StatusNotFound, "stat %q has no key %q", table.Name(), key)
	case stat.Kind == statsset.KindGauge:
		// The key had no level in the window, which is not a level of 0.
		reply.Row = append(rowjson.AppendKey([]byte{'{'}, stat.Options.Labels, key), '}')
	default:
		reply.Row = rowObject(stat.Kind, stat.Options.Labels, statsset.Row{Key: key, Summary: figures})
	}
	reply.addSpread(figures, stat.Options.Buckets)
	for i, a := range answers {
		// A slot outlasts a gauge's key, whose level is known only from when it was made.
		if len(a.Starts) > 0 && len(a.History) > 0 {
			if first, made := &a.History[0], a.Starts[0]; made.After(first.Start) && made.Before(first.End) {
				first.Start = made.In(first.Start.Location())
			}
		}
		if queries[i].History {
			reply.History[a.window.Name] = pointObjects(stat.Kind, a.History)
		}
	}
	return reply, nil
}

func (reply *historyReply) addSpread(s statsitem.Summary, edges []float64) {
	if !s.HasSpread() {
		return
	}
	for _, q := range []float64{0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999} {
		reply.Quantiles = append(reply.Quantiles, quantileReply{q, s.Quantile(q)})
	}
	for value, times := range s.Histogram() {
		reply.Histogram = append(reply.Histogram, binReply{value, times})
	}
	for i, times := range s.Buckets() {
		bucket := bucketReply{Times: times}
		if i < len(edges) {
			bucket.UpTo = &edges[i]
		}
		reply.Buckets = append(reply.Buckets, bucket)
	}
}
