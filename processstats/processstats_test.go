package processstats_test

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/processstats"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

func TestFiguresFollowTheProcess(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	mock := clock.NewMock()
	m, err := manager.New(manager.Options{Clock: mock})
	require.NoError(t, err)
	defer func() { require.NoError(t, m.Close(context.Background())) }()
	require.NoError(t, processstats.Poll(m, manager.PollOptions{}))
	read := func(name string, labels ...string) float64 {
		t.Helper()
		set, found := m.Lookup(name)
		require.True(t, found, name)
		s, found := set.Read(statsitem.SinceStart, labels...)
		require.True(t, found, "%s %s", name, labels)
		return s.Value()
	}
	runtime.GC()
	m.Start()
	require.NoError(t, m.Sync(t.Context()))
	heap, goroutines, collections := read("memory/heap", "usedBytes"), read("goroutineCount"), read("GC/Go", "count")
	set, _ := m.Lookup("memory/heap")
	assert.Equal(t, 3, set.Len(), "no maxBytes without a limit")
	assert.True(t, set.Options().NoTotal)

	const size, limit = 32 << 20, 1 << 30
	ballast := make([]byte, size)
	for range 100 {
		go func() { <-t.Context().Done() }()
	}
	runtime.GC()
	runtime.GC()
	debug.SetMemoryLimit(limit)
	before := time.Now()
	mock.Add(5 * time.Second)
	require.NoError(t, m.Sync(t.Context()))
	after := time.Now()
	runtime.KeepAlive(ballast)

	assert.InDelta(t, heap+size, read("memory/heap", "usedBytes"), size/8)
	assert.InDelta(t, limit, read("memory/heap", "maxBytes"), 0)
	committed := read("memory/heap", "committedBytes") + read("memory/nonHeap", "committedBytes")
	assert.InDelta(t, limit-committed, read("memory/heap", "virtualFreeBytes"), 0, "the limit counts all that is not released")
	assert.GreaterOrEqual(t, read("memory/heap", "committedBytes"), read("memory/heap", "usedBytes"))
	assert.Greater(t, read("memory/nonHeap", "usedBytes"), 100*1024.0, "the stacks at least")
	assert.Less(t, read("memory/nonHeap", "committedBytes"), float64(size))
	assert.InDelta(t, goroutines+100, read("goroutineCount"), 10)
	assert.Positive(t, read("threadCount"))
	assert.InDelta(t, collections+2, read("GC/Go", "count"), 0)
	var gc debug.GCStats
	debug.ReadGCStats(&gc)
	assert.InDelta(t, gc.PauseTotal.Milliseconds(), read("GC/Go", "timeMs"), 0)
	assert.InDelta(t, 1, read("newWorkerEvent"), 0)
	polled := time.UnixMilli(int64(1000 * (read("startTimeSecs") + read("uptimeSecs"))))
	assert.WithinRange(t, polled, before.Add(-10*time.Millisecond), after.Add(10*time.Millisecond))
}

func TestBadPeriod(t *testing.T) {
	m, err := manager.New(manager.Options{})
	require.NoError(t, err)
	require.ErrorContains(t, processstats.Poll(m, manager.PollOptions{Period: time.Millisecond}), "Period")
	starts, _ := m.Lookup("newWorkerEvent")
	assert.Zero(t, starts.Len())
}

func TestAConflictIsAnError(t *testing.T) {
	for _, name := range []string{"threadCount", "newWorkerEvent"} {
		m, err := manager.New(manager.Options{})
		require.NoError(t, err)
		m.Distribution(name, statsset.Options{})
		require.ErrorContains(t, processstats.Poll(m, manager.PollOptions{}), `processstats: statroll: "`+name+`" is declared as a distribution`)
		require.NoError(t, m.Close(t.Context()))
	}
}

func TestANilManagerIsNeverPolled(t *testing.T) {
	require.NoError(t, processstats.Poll(nil, manager.PollOptions{}))
}
