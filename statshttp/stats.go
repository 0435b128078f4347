package statshttp

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/internal/rowjson"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

type statsReply struct {
	Title   string          `json:"title"`
	Source  json.RawMessage `json:"source"`
	Started time.Time       `json:"started"`
	Now     time.Time       `json:"now"`
	Routes  []string        `json:"routes"`
	Down    *string         `json:"down,omitempty"`
	rowjson.Window
	Stats []statTotal `json:"stats"`
}

type statTotal struct {
	statReply
	SeenLabels    []string        `json:"seen_labels,omitempty"`
	OutcomeLabels []string        `json:"outcome_labels,omitempty"`
	Total         json.RawMessage `json:"total,omitempty"`
}

// stats lists the sets, each with the figures of all its keys together.
func (h *handler) stats(r *http.Request) (any, error) {
	p := parseParams(r, "window", "minutes")
	q := p.query()
	if q.NoRows = true; q.Window == recent {
		p.bad("the window recent is for one stat")
	}
	if p.err != nil {
		return nil, p.err
	}
	report := h.totals(q)
	run := h.m.Read(manager.Query{Stats: []string{""}}) // only the bounds, since no set has an empty name
	reply := statsReply{
		Title: cmp.Or(h.opts.Title, "statroll"), Source: rowjson.AppendMap(nil, report.Source),
		Started: run.Start, Now: run.End, Routes: h.routeNames(), Window: windowFor(q, windowOf(report)),
	}
	reply.Down = bridge.Shared[bridge.Outage](h.m).Cause.Load()
	for i := range report.Stats {
		stat := &report.Stats[i]
		table, found := h.m.Lookup(stat.Name)
		if !found {
			continue
		}
		names := labelNames(stat)
		entry := statTotal{statReply: newStatReply(table, stat, q), OutcomeLabels: validNames(outcomeLabels(stat, names)), Total: totalObject(table, stat.Total)}
		if stat.Options.OpenLabels {
			entry.SeenLabels = validNames(names)
		}
		reply.Stats = append(reply.Stats, entry)
	}
	return reply, nil
}

// totals reads every set's total. Past the minutes that all of them keep, each gives what
// it has, and the window is that of the one which has least.
func (h *handler) totals(q manager.Query) *statsset.Report {
	shared := q
	shared.Minutes = min(q.Minutes, totalMinutes)
	report := h.m.Read(shared)
	if q.Minutes <= totalMinutes {
		return report
	}
	var queries []manager.Query
	for _, stat := range report.Stats {
		table, _ := h.m.Lookup(stat.Name)
		queries = append(queries, keptOf(table, q))
	}
	var stats []statsset.Stat
	for i, own := range h.m.ReadAll(queries...) {
		if stats = append(stats, own.Stats...); i == 0 || own.Elapsed < report.Elapsed {
			report = own
		}
	}
	report.Stats = stats
	return report
}

// mostSeenLabels bounds the names of a set whose clients invent those too.
const mostSeenLabels = 64

// labelNames returns the labels that a set declares or, if they are open, that its keys have.
func labelNames(stat *statsset.Stat) (names []string) {
	if !stat.Options.OpenLabels {
		return stat.Options.Labels
	}
	seen := map[string]bool{}
	for key := range stat.Keys {
		// A comma or an equals sign within a name or a value is escaped.
		for pair := range strings.SplitSeq(key, ",") {
			if name, _, isPair := strings.Cut(pair, "="); isPair && !seen[name] && len(seen) < mostSeenLabels {
				seen[name], names = true, append(names, keytext.Unescape(name))
			}
		}
	}
	slices.Sort(names)
	return names
}
