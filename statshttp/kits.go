package statshttp

import (
	"maps"
	"net/http"

	"github.com/statroll/statroll/internal/keytext"
	"github.com/statroll/statroll/subscriberstats"
)

// brokerStats answers as RocketMQ does to ViewBrokerStatsData, its remark included.
func (h *handler) brokerStats(r *http.Request) (any, error) {
	p := parseParams(r, "stat", "key")
	stat, key := p.required("stat"), p.required("key")
	if p.err != nil {
		return nil, p.err
	}
	view, found := h.opts.Broker.View(keytext.Unescape(stat), key)
	if !found {
		return nil, refuse(http.StatusNotFound, "The stats <%s> <%s> not exist", stat, key)
	}
	return view, nil
}

type subscribersReply struct {
	Timers     map[string]subscriberstats.StatsMetric `json:"timers"`
	Properties map[string]string                      `json:"properties"`
}

// subscribers answers with every subscriber's metrics under Impala's names.
func (h *handler) subscribers(r *http.Request) (any, error) {
	reply := subscribersReply{map[string]subscriberstats.StatsMetric{}, map[string]string{}}
	for _, s := range h.opts.Subscribers {
		snapshot := s.Snapshot()
		maps.Copy(reply.Properties, snapshot.Properties())
		for name, timer := range snapshot.Timers() {
			reply.Timers[keytext.ValidUTF8(name)] = timer
		}
	}
	return reply, parseParams(r).err
}
