package manager_test

import (
	"context"
	"log/slog"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/statsset"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	byTopic = statsset.Options{Labels: []string{"topic"}}
	discard = slog.New(slog.DiscardHandler)
)

type handClock struct{ *statstest.Clock }

func (c handClock) move(wall, mono time.Duration) { c.Move(wall, mono) }

type buffer struct{ statstest.Log }

func (b *buffer) lines(parts ...string) []string { return b.Lines(parts...) }

var firstFigure = regexp.MustCompile(`, (?:SUM|TIMES): (-?\d+) `)

// sum adds up SUM, or TIMES, over the lines that contain all of the parts.
func (b *buffer) sum(t testing.TB, parts ...string) int64 {
	t.Helper()
	return b.Sum(t, firstFigure, parts...)
}

// requireAddsUp checks that a stat's minute, hour and day lines each give want.
func (b *buffer) requireAddsUp(t testing.TB, stat string, want int64) {
	t.Helper()
	for _, window := range []string{"One Minute", "One Hour", "One Day"} {
		require.Equal(t, want, b.sum(t, " - ["+stat+"] ", window), "%s, %s", stat, window)
	}
}

// rig is a manager whose wall clock can be stepped, with its log.
type rig struct {
	*statstest.Rig
	t        testing.TB
	clock    handClock
	log      *buffer
	warnings *buffer
}

// newRig returns a rig that has not been started. Its zone is that of at.
func newRig(t testing.TB, at time.Time, opts manager.Options, log *buffer) *rig {
	t.Helper()
	clock, warnings := statstest.NewClock(at), new(buffer)
	opts.Clock, opts.Logger = statstest.Monotonic{Clock: clock}, warnings.Logger()
	r := &rig{statstest.New(t, clock, opts), t, handClock{clock}, log, warnings}
	r.CloseMayFail = true
	if log != nil {
		require.NoError(t, r.Subscribe("log", statslog.Consumer(log, statslog.Options{RowsOnly: true}), manager.SubscribeOptions{}))
	}
	return r
}

func start(t testing.TB, at time.Time) *rig {
	t.Helper()
	r := newRig(t, at, manager.Options{}, new(buffer))
	r.Start()
	return r
}

// Now returns the wall time in the rig's zone, which a monotonic reading cannot carry.
func (r *rig) Now() time.Time { return r.Clock.Now() }

func (r *rig) run(d time.Duration)         { r.RunBy(d, 10*time.Second) }
func (r *rig) runBy(d, step time.Duration) { r.RunBy(d, step) }
func (r *rig) pause(d time.Duration)       { r.Pause(d) }

func (r *rig) close() { require.NoError(r.t, r.Close(context.Background())) }

// own returns one of the engine's own counts since start.
func own(m *manager.Manager, stat, key string) int64 {
	for _, row := range m.Read(manager.Query{Stats: []string{stat}}).Stats[0].Rows {
		if row.Key == key {
			return row.Sum()
		}
	}
	return 0
}

func read(t testing.TB, set *statsset.Table, w statsitem.Window, labels ...string) statsitem.Summary {
	t.Helper()
	s, found := set.Read(w, labels...)
	require.True(t, found, "key %q", labels)
	return s
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

// heap returns the bytes that are live after a collection.
func heap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// engineGoroutines counts those that the engine started, where the runtime's own
// count would include its finalizers and other tests.
func engineGoroutines() int {
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	return len(regexp.MustCompile(`created by github.com/statroll/statroll/(manager\.|internal/)`).FindAll(stacks, -1))
}
