package statshttp

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

type historyReply struct {
	statReply
	windowReply
	Row       json.RawMessage `json:"row"`
	Quantiles []quantileReply `json:"quantiles,omitempty"`
	Histogram []binReply      `json:"histogram,omitempty"`
	Buckets   []bucketReply   `json:"buckets,omitempty"`
	// History has the slots of each trailing window.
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

// history answers with all that is known of one key, or of all keys together.
func (h *handler) history(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "key", "window")
	table, window := p.table(h.m), p.window()
	if p.err != nil {
		return nil, p.err
	}
	key, oneKey := p.Get("key"), p.Has("key")
	read, slots := table.Total, table.TotalHistory
	found := true
	if oneKey {
		read = func(w statsitem.Window) (s statsitem.Summary) {
			s, found = table.ReadKey(w, key)
			return s
		}
		slots = func(w statsitem.Window) []statsset.Point { return table.History(w, key) }
	}
	bounds, figures := h.readWithBounds(window, read)
	if !found {
		return nil, refuse(http.StatusNotFound, "stat %q has no key %q", table.Name(), key)
	}

	reply := historyReply{statReply: newStatReply(table), windowReply: newWindowReply(bounds), History: map[string][]json.RawMessage{}}
	opts := table.Options()
	if oneKey {
		reply.Row = rowObject(table.Kind(), opts.Labels, statsset.Row{Key: key, Summary: figures})
	} else {
		reply.Row = totalObject(table, figures)
	}
	reply.addSpread(figures, opts.Buckets)
	for _, w := range []statsitem.Window{statsitem.TrailingMinute, statsitem.TrailingHour, statsitem.TrailingDay} {
		points := []json.RawMessage{}
		for _, point := range slots(w) {
			points = append(points, pointObject(point))
		}
		reply.History[w.String()] = points
	}
	return reply, nil
}

// readWithBounds reads again if a tick moved the window between the two reads,
// so that one minute's figures do not go out under another's stamp.
func (h *handler) readWithBounds(w statsitem.Window, read func(statsitem.Window) statsitem.Summary) (*statsset.Report, statsitem.Summary) {
	const tries = 3
	before := h.bounds(w)
	for try := 1; ; try++ {
		figures := read(w)
		after := h.bounds(w)
		if after.Start.Equal(before.Start) || try == tries {
			return after, figures
		}
		before = after
	}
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

func pointObject(p statsset.Point) json.RawMessage {
	object := p.Start.AppendFormat([]byte(`{"start":"`), time.RFC3339Nano)
	object = p.End.AppendFormat(append(object, `","time":"`...), time.RFC3339Nano)
	object = rowjson.AppendFloat(append(object, `","seconds":`...), p.Elapsed().Seconds())
	return append(rowjson.AppendFigures(append(object, ','), p.Summary), '}')
}
