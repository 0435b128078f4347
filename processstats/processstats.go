// Package processstats is a ready poll of this process's own figures, in the
// shape of the ones that Storm gives each worker:
//
//	uptimeSecs      gauge, seconds since the program started
//	startTimeSecs   gauge, that start in Unix seconds
//	goroutineCount  gauge
//	threadCount     gauge, the runtime's threads
//	newWorkerEvent  counter, 1 in the first window of each run
//	memory/heap     gauge by figure: usedBytes, unusedBytes, committedBytes,
//	                and with a memory limit maxBytes and virtualFreeBytes
//	memory/nonHeap  gauge by figure: usedBytes, unusedBytes, committedBytes
//	GC/Go           counter by figure: count, and timeMs of pauses
package processstats

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/statroll/statroll/internal/uptime"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// Poll declares the sets in m, and fills them in a poll named "process" until
// m's Close. Call it once for a manager. It fails as [manager.Manager.Poll] does,
// and if one of the sets is already declared differently. The times are the
// system's, whatever the manager's clock.
func Poll(m *manager.Manager, opts manager.PollOptions) (err error) {
	defer func() {
		if refusal := recover(); refusal != nil { // the manager refuses a declaration by panicking
			err = fmt.Errorf("processstats: %v", refusal)
		}
	}()
	byFigure := []string{"figure"}
	p := &process{
		uptime:     m.Gauge("uptimeSecs", statsset.Options{Unit: "s", Help: "Time since the process started."}),
		start:      m.Gauge("startTimeSecs", statsset.Options{Help: "When the process started, in Unix seconds."}),
		goroutines: m.Gauge("goroutineCount", statsset.Options{Help: "Goroutines that exist."}),
		threads:    m.Gauge("threadCount", statsset.Options{Help: "Threads that the Go runtime owns."}),
		heap:       m.Gauge("memory/heap", statsset.Options{Labels: byFigure, NoTotal: true, Unit: "bytes", Help: "Memory for objects."}),
		nonHeap: m.Gauge("memory/nonHeap", statsset.Options{
			Labels: byFigure, NoTotal: true, Unit: "bytes", Help: "Memory for stacks and for the Go runtime itself.",
		}),
		gc: m.Counter("GC/Go", statsset.Options{
			Labels: byFigure, NoTotal: true, Help: "Garbage collections, and their pauses in milliseconds.",
		}),
	}
	starts := m.Counter("newWorkerEvent", statsset.Options{IdleAfter: -1, Help: "Starts of the process."})
	if err := m.Poll("process", p.fill, opts); err != nil {
		return err
	}
	starts.Inc()
	return nil
}

type process struct {
	uptime, start, goroutines, threads, heap, nonHeap *statsset.Gauge
	gc                                                *statsset.Counter

	// What gc has been given. A poll's calls never overlap.
	collections, pausedMs int64
}

func (p *process) fill(_ context.Context, b *manager.Batch) error {
	b.SetFloat(p.uptime, float64(uptime.At(time.Now()).Milliseconds())/1000)
	b.SetFloat(p.start, float64(uptime.Started().UnixMilli())/1000)
	b.Set(p.goroutines, int64(runtime.NumGoroutine()))
	threads, _ := runtime.ThreadCreateProfile(nil)
	b.Set(p.threads, int64(threads))
	p.fillMemory(b)

	var gc debug.GCStats
	debug.ReadGCStats(&gc)
	collections, pausedMs := gc.NumGC-p.collections, gc.PauseTotal.Milliseconds()-p.pausedMs
	p.gc.AddN(collections, collections, "count")
	p.gc.AddN(pausedMs, collections, "timeMs")
	p.collections, p.pausedMs = gc.NumGC, gc.PauseTotal.Milliseconds()
	return nil
}

// fillMemory does not stop the world, as runtime.ReadMemStats would.
func (p *process) fillMemory(b *manager.Batch) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/metadata/mcache/free:bytes"},
		{Name: "/memory/classes/metadata/mspan/free:bytes"},
		{Name: "/gc/gomemlimit:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	committed, heapUsed, heapUnused := size(0)-size(1), size(2), size(3)+size(4)
	otherUnused, limit := size(5)+size(6), size(7)

	area := func(g *statsset.Gauge, used, unused int64) {
		b.Set(g, used, "usedBytes")
		b.Set(g, unused, "unusedBytes")
		b.Set(g, used+unused, "committedBytes")
	}
	area(p.heap, heapUsed, heapUnused)
	area(p.nonHeap, committed-heapUsed-heapUnused-otherUnused, otherUnused)
	if limit != math.MaxInt64 {
		b.Set(p.heap, limit, "maxBytes")
		// The limit covers all that the runtime has mapped and not released.
		b.Set(p.heap, limit-committed, "virtualFreeBytes")
	}
}
