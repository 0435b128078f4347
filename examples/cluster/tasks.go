package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// task is a spout or a bolt, with a handle on each of Storm's built-in metrics.
type task struct {
	emit, transfer, ack, fail *statsitem.Counter
	execute                   *statsitem.Counter // nil for a spout
	latencies                 []*statsitem.Distribution

	cost    time.Duration // of one tuple
	fanOut  int64
	emitted int64
}

func newTasks(m *manager.Manager) []*task {
	return []*task{
		newTask(m, []string{"10.0.0.5", "6700", "1", "sentences"}, "", 20*time.Millisecond, 1),
		newTask(m, []string{"10.0.0.5", "6700", "2", "split"}, "sentences", 15*time.Millisecond, 7),
		newTask(m, []string{"10.0.0.5", "6701", "3", "count"}, "split", 3*time.Millisecond, 1),
		newTask(m, []string{"10.0.0.6", "6700", "1", "events"}, "", 100*time.Millisecond, 1),
		newTask(m, []string{"10.0.0.6", "6700", "2", "archive"}, "events", 80*time.Millisecond, 0),
	}
}

// newTask makes a bolt that reads from a component, or a spout if that is empty.
// The reserved labels in where fill the header of its lines.
func newTask(m *manager.Manager, where []string, from string, cost time.Duration, fanOut int64) *task {
	labels := []string{"host", "port", "task", "component", "stream"}
	counter := func(name, help, stream string) *statsitem.Counter {
		return m.Counter(name, statsset.Options{Labels: labels, Help: help}).Item(slices.Concat(where, []string{stream})...)
	}
	input := "default"
	if from != "" {
		input = from + ":default"
	}
	latency := func(name, help string) *statsitem.Distribution {
		set := m.Distribution(name, statsset.Options{Labels: labels, Unit: "ms", Help: help})
		return set.Item(slices.Concat(where, []string{input})...)
	}
	t := &task{
		cost: cost, fanOut: fanOut,
		emit:     counter("__emit-count", "Tuples emitted.", "default"),
		transfer: counter("__transfer-count", "Tuples sent to other tasks.", "default"),
		ack:      counter("__ack-count", "Tuples acknowledged.", input),
		fail:     counter("__fail-count", "Tuples that failed.", input),
	}
	if from == "" {
		t.latencies = append(t.latencies, latency("__complete-latency", "Time until a spout's tuple was fully processed."))
		return t
	}
	t.execute = counter("__execute-count", "Tuples that a bolt executed.", input)
	t.latencies = append(t.latencies,
		latency("__execute-latency", "Time in a bolt's execute call."),
		latency("__process-latency", "Time until a bolt acknowledged a tuple."))
	return t
}

// run pretends to process tuples until ctx ends.
func (t *task) run(ctx context.Context) {
	for began := time.Now(); sleep(ctx, about(t.cost)); began = time.Now() {
		for _, latency := range t.latencies {
			latency.ObserveDuration(time.Since(began))
		}
		if t.execute != nil {
			t.execute.Inc()
		}
		if rand.N(100) == 0 {
			t.fail.Inc()
			continue
		}
		t.ack.Inc()
		t.emit.AddN(t.fanOut, t.fanOut)
		t.transfer.AddN(t.fanOut, t.fanOut)
		t.emitted += t.fanOut
	}
}
