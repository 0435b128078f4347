package statshttp

import (
	"encoding/json"
	"net/http"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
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

// history answers with all that is known of one key, or of all keys together.
func (h *handler) history(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "key", "window", "minutes")
	table, q := p.table(h.m), p.query()
	if p.err != nil {
		return nil, p.err
	}
	q.Stats = []string{table.Name()}
	key, oneKey := p.Get("key"), p.Has("key")
	var past keyHistory
	report := h.readAround(q, func() {
		if oneKey {
			past = historyOfKey(table, q, key)
		} else {
			past = historyOfAll(table, q)
		}
	})
	stat, err := statOf(report, table)
	if err != nil {
		return nil, err
	}

	reply := historyReply{statReply: newStatReply(table, report), windowReply: newWindowReply(report), History: map[string][]json.RawMessage{}}
	switch {
	case !oneKey:
		past.figures = stat.Total
		reply.Row = totalObject(table, stat.Total)
	case !past.found:
		return nil, refuse(http.StatusNotFound, "stat %q has no key %q", table.Name(), key)
	case stat.Kind == statsset.KindGauge && q.Minutes > 0 && len(past.points[statsitem.Minutes]) == 0:
		// The key had no level in those minutes, which is not a level of 0.
		reply.Row = append(rowjson.AppendKey([]byte{'{'}, stat.Options.Labels, key), '}')
	default:
		reply.Row = rowObject(stat.Kind, stat.Options.Labels, statsset.Row{Key: key, Summary: past.figures})
	}
	reply.addSpread(past.figures, stat.Options.Buckets)
	for w, points := range past.points {
		objects := make([]json.RawMessage, len(points))
		for i, point := range points {
			objects[i] = pointObject(stat.Kind, point)
		}
		reply.History[w.String()] = objects
	}
	return reply, nil
}

var trailingWindows = []statsitem.Window{statsitem.TrailingMinute, statsitem.TrailingHour, statsitem.TrailingDay}

type keyHistory struct {
	figures statsitem.Summary
	found   bool
	points  map[statsitem.Window][]statsset.Point
}

func historyOfKey(table *statsset.Table, q manager.Query, key string) keyHistory {
	past := keyHistory{points: map[statsitem.Window][]statsset.Point{}}
	past.figures, past.found = table.ReadKey(q.Window, key)
	for _, w := range trailingWindows {
		past.points[w] = table.History(w, key)
	}
	if q.Minutes > 0 {
		// ReadMinutes takes labels, which the overflow row lacks. The minutes outlast an evicted key.
		minutes := table.MinuteHistory(q.Minutes, key)
		past.points[statsitem.Minutes], past.figures, past.found = minutes, statsitem.Summary{}, past.found || len(minutes) > 0
		for _, minute := range minutes {
			past.figures = past.figures.Append(minute.Summary)
		}
	}
	return past
}

func historyOfAll(table *statsset.Table, q manager.Query) keyHistory {
	past := keyHistory{points: map[statsitem.Window][]statsset.Point{}}
	for _, w := range trailingWindows {
		past.points[w] = table.TotalHistory(w)
	}
	if q.Minutes > 0 {
		past.points[statsitem.Minutes] = table.TotalMinuteHistory(q.Minutes)
	}
	return past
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
