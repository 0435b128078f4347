package main

import (
	"context"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// pollCluster publishes every cluster gauge from one summary, while this master
// leads.
func pollCluster(m *manager.Manager, load func() summary, leads func() bool) error {
	return m.Poll("cluster", func(_ context.Context, b *manager.Batch) error {
		c, all := load(), gauges{m: m, batch: b}
		clusterPoints(all, c)
		supervisorPoints(all, c)
		summaryGauges(all, c)
		summarySpreads(all, c)
		return nil
	}, manager.PollOptions{Period: 5 * time.Second, Leader: leads})
}

// gauges writes one entity's gauges into a batch. Declaring a name again returns
// the same set, so each is declared where it is filled.
type gauges struct {
	m      *manager.Manager
	batch  *manager.Batch
	prefix string
	// bare leaves the prefix out of Storm's lines.
	bare           bool
	labels, values []string
}

func (g gauges) of(prefix, label, value string) gauges {
	g.prefix, g.labels, g.values = prefix, []string{label}, []string{value}
	return g
}

func (g gauges) set(name, help string) *statsset.Gauge {
	opts := statsset.Options{Labels: g.labels, Help: help, Cluster: true}
	if g.bare {
		opts.DisplayName = name
	}
	return g.m.Gauge(g.prefix+name, opts)
}

func (g gauges) whole(name string, v int64, help string) {
	g.batch.Set(g.set(name, help), v, g.values...)
}

func (g gauges) double(name string, v float64, help string) {
	g.batch.SetFloat(g.set(name, help), v, g.values...)
}

func slots(c summary) (total, used int64) {
	return sum(c.supervisors, func(s supervisor) int64 { return s.slots }),
		sum(c.supervisors, func(s supervisor) int64 { return s.usedSlots })
}

// clusterPoints is the 7 points of Storm's cluster lines.
func clusterPoints(g gauges, c summary) {
	total, used := slots(c)
	g.whole("supervisors", int64(len(c.supervisors)), "Supervisors in the cluster.")
	g.whole("topologies", int64(len(c.topologies)), "Topologies that are running.")
	g.whole("slotsTotal", total, "Worker slots in the cluster.")
	g.whole("slotsUsed", used, "Worker slots in use.")
	g.whole("slotsFree", total-used, "Worker slots that are free.")
	g.whole("executorsTotal", sum(c.topologies, func(t topology) int64 { return t.executors }), "Executors of all topologies.")
	g.whole("tasksTotal", sum(c.topologies, func(t topology) int64 { return t.tasks }), "Tasks of all topologies.")
}

// supervisorPoints is the 6 points of Storm's supervisor lines. Two of them have
// a cluster point's name, so the sets have a prefix and print without it.
func supervisorPoints(g gauges, c summary) {
	g.prefix, g.bare, g.labels = "supervisor.", true, []string{"host", "supervisor"}
	for _, s := range c.supervisors {
		g.values = []string{s.host, s.id}
		g.whole("slotsTotal", s.slots, "A supervisor's worker slots.")
		g.whole("slotsUsed", s.usedSlots, "A supervisor's worker slots in use.")
		g.double("totalMem", s.mem, "A supervisor's memory, in MB.")
		g.double("totalCpu", s.cpu, "A supervisor's CPU, at 100 for each core.")
		g.double("usedMem", s.usedMem, "A supervisor's memory in use, in MB.")
		g.double("usedCpu", s.usedCPU, "A supervisor's CPU in use, at 100 for each core.")
	}
}

// summaryGauges is the 8 gauges among Storm's 27 summary metrics.
func summaryGauges(g gauges, c summary) {
	g.prefix = "cluster:"
	var leaders int64
	for _, n := range c.nimbuses {
		if n.leader {
			leaders++
		}
	}
	total, used := slots(c)
	g.whole("num-nimbus-leaders", leaders, "Masters that lead.")
	g.whole("num-nimbuses", int64(len(c.nimbuses)), "Masters in the cluster.")
	g.whole("num-supervisors", int64(len(c.supervisors)), "Supervisors in the cluster.")
	g.whole("num-topologies", int64(len(c.topologies)), "Topologies that are running.")
	g.whole("num-total-workers", total, "Worker slots in the cluster.")
	g.whole("num-total-used-workers", used, "Worker slots in use.")
	g.double("total-fragmented-memory-non-negative",
		sum(c.supervisors, func(s supervisor) float64 { return max(s.fragMem, 0) }), "Free memory that is fragmented, in MB.")
	g.double("total-fragmented-cpu-non-negative",
		sum(c.supervisors, func(s supervisor) float64 { return max(s.fragCPU, 0) }), "Free CPU that is fragmented.")
}

// summarySpreads is the other 19, Storm's histograms across entities. Each is a
// gauge with a key for each entity, and the set's total is their spread.
func summarySpreads(all gauges, c summary) {
	for _, n := range c.nimbuses {
		all.of("nimbuses:", "nimbus", n.host).whole("uptime-secs", n.uptime, "A master's uptime, in seconds.")
	}
	for _, s := range c.supervisors {
		g := all.of("supervisors:", "host", s.host)
		g.whole("uptime-secs", s.uptime, "A supervisor's uptime, in seconds.")
		g.whole("num-workers", s.slots, "A supervisor's worker slots.")
		g.whole("num-used-workers", s.usedSlots, "A supervisor's worker slots in use.")
		g.double("used-mem", s.usedMem, "A supervisor's memory in use, in MB.")
		g.double("used-cpu", s.usedCPU, "A supervisor's CPU in use.")
		g.double("fragmented-mem", s.fragMem, "A supervisor's fragmented memory, in MB.")
		g.double("fragmented-cpu", s.fragCPU, "A supervisor's fragmented CPU.")
	}
	for _, t := range c.topologies {
		g := all.of("topologies:", "topology", t.name)
		g.whole("num-tasks", t.tasks, "A topology's tasks.")
		g.whole("num-executors", t.executors, "A topology's executors.")
		g.whole("num-workers", t.workers, "A topology's workers.")
		g.whole("uptime-secs", t.uptime, "A topology's uptime, in seconds.")
		g.whole("replication-count", t.replicas, "Copies of a topology's code.")
		for form, r := range map[string]resources{"requested": t.requested, "assigned": t.assigned} {
			g.double(form+"-mem-on-heap", r.onHeap, "A topology's "+form+" heap memory, in MB.")
			g.double(form+"-mem-off-heap", r.offHeap, "A topology's "+form+" memory off the heap, in MB.")
			g.double(form+"-cpu", r.cpu, "A topology's "+form+" CPU.")
		}
	}
}
