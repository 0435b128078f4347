package statshttp

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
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
	p := parseParams(r, "window", "minutes")
	q := p.query()
	q.NoRows = true
	if p.err != nil {
		return nil, p.err
	}
	report := h.m.Read(q)
	run := h.m.Read(manager.Query{Stats: []string{""}}) // only the bounds, since no set has an empty name
	reply := statsReply{
		Title: cmp.Or(h.opts.Title, "statroll"), Source: rowjson.AppendMap(nil, report.Source),
		Started: run.Start, Now: run.End, Routes: h.routeNames(), windowReply: newWindowReply(report),
	}
	for _, stat := range report.Stats {
		if table, found := h.m.Lookup(stat.Name); found {
			reply.Stats = append(reply.Stats, statTotal{newStatReply(table, report), totalObject(table, stat.Total)})
		}
	}
	return reply, nil
}
