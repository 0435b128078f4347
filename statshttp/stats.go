package statshttp

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

type statsReply struct {
	Title   string          `json:"title"`
	Source  json.RawMessage `json:"source"`
	Started time.Time       `json:"started"`
	Now     time.Time       `json:"now"`
	Routes  []string        `json:"routes"`
	windowReply
	Stats []statTotal `json:"stats"`
}

type statTotal struct {
	statReply
	Total json.RawMessage `json:"total"`
}

// stats lists the sets, each with the figures of all its keys together.
func (h *handler) stats(r *http.Request) (any, error) {
	p := parseParams(r, "window")
	window := p.window()
	if p.err != nil {
		return nil, p.err
	}
	report := h.m.Read(manager.Query{Window: window, NoRows: true})
	run := h.bounds(statsitem.SinceStart)
	reply := statsReply{
		Title: cmp.Or(h.opts.Title, "statroll"), Source: rowjson.AppendMap(nil, report.Source),
		Started: run.Start, Now: run.End, Routes: h.routeNames(), windowReply: newWindowReply(report),
	}
	for _, stat := range report.Stats {
		if table, found := h.m.Lookup(stat.Name); found {
			reply.Stats = append(reply.Stats, statTotal{newStatReply(table), totalObject(table, stat.Total)})
		}
	}
	return reply, nil
}

// bounds returns a report of no sets, since none has an empty name.
func (h *handler) bounds(w statsitem.Window) *statsset.Report {
	return h.m.Read(manager.Query{Window: w, Stats: []string{""}})
}
