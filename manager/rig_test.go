package manager_test

import (
	"bytes"
	"context"
	"log/slog"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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

// handClock moves only by hand, and its timers never fire: Sync drives the
// manager. Its wall reading can be stepped apart from its monotonic one.
type handClock struct {
	mu   sync.Mutex
	wall time.Time
	mono time.Duration
}

func (c *handClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wall
}

func (c *handClock) monotonic() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mono
}

func (c *handClock) After(time.Duration) <-chan time.Time { return nil }

func (c *handClock) move(wall, mono time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall, c.mono = c.wall.Add(wall), c.mono+mono
}

// buffer is a log that is safe for concurrent use.
type buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

// lines returns the lines that contain all of the parts.
func (b *buffer) lines(parts ...string) (found []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
next:
	for line := range strings.Lines(b.buf.String()) {
		for _, part := range parts {
			if !strings.Contains(line, part) {
				continue next
			}
		}
		found = append(found, strings.TrimSuffix(line, "\n"))
	}
	return found
}

var firstFigure = regexp.MustCompile(`, (?:SUM|TIMES): (-?\d+) `)

// sum adds up SUM, or TIMES, over the lines that contain all of the parts.
func (b *buffer) sum(t testing.TB, parts ...string) (total int64) {
	t.Helper()
	for _, line := range b.lines(parts...) {
		n, err := strconv.ParseInt(firstFigure.FindStringSubmatch(line)[1], 10, 64)
		require.NoError(t, err)
		total += n
	}
	return total
}

// requireAddsUp checks that a stat's minute, hour and day lines each give want.
func (b *buffer) requireAddsUp(t testing.TB, stat string, want int64) {
	t.Helper()
	for _, window := range []string{"One Minute", "One Hour", "One Day"} {
		require.Equal(t, want, b.sum(t, " - ["+stat+"] ", window), "%s, %s", stat, window)
	}
}

// rig is a manager on a hand clock, with its log and its warnings.
type rig struct {
	*manager.Manager
	t             testing.TB
	clock         *handClock
	log, warnings *buffer
}

// newRig returns a rig that has not been started. Its zone is that of at.
func newRig(t testing.TB, at time.Time, opts manager.Options, log *buffer) *rig {
	t.Helper()
	r := &rig{t: t, clock: &handClock{wall: at}, log: log, warnings: new(buffer)}
	opts.Location, opts.Clock, opts.Logger = at.Location(), r.clock, slog.New(slog.NewTextHandler(r.warnings, nil))
	var err error
	r.Manager, err = manager.New(manager.WithMonotonic(opts, r.clock.monotonic))
	require.NoError(t, err)
	if log != nil {
		require.NoError(t, r.Subscribe("log", statslog.Consumer(log, statslog.Options{}), manager.SubscribeOptions{}))
	}
	t.Cleanup(func() { _ = r.Close(context.Background()) })
	return r
}

func start(t testing.TB, at time.Time) *rig {
	t.Helper()
	r := newRig(t, at, manager.Options{}, new(buffer))
	r.Start()
	return r
}

// run lets time pass, with every tick on time.
func (r *rig) run(d time.Duration) { r.runBy(d, 10*time.Second) }

// runBy lets time pass, waking the sampler at each multiple of step.
func (r *rig) runBy(d, step time.Duration) {
	for d > 0 {
		now := r.clock.Now()
		next := min(d, now.Truncate(step).Add(step).Sub(now))
		r.pause(next)
		d -= next
	}
}

// pause lets time pass without a tick, and then wakes the sampler.
func (r *rig) pause(d time.Duration) {
	r.clock.move(d, d)
	require.NoError(r.t, r.Sync(context.Background()))
}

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
