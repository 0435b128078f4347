package storestats_test

import (
	"bytes"
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statslog"
	"github.com/statroll/statroll/storestats"
)

var (
	midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	noon     = midnight.Add(12 * time.Hour)
	billing  = storestats.TopicGroup{Topic: "orders", Group: "billing"}
)

const (
	ms   = time.Millisecond
	tick = 10 * time.Second
)

// handClock moves only by hand, and its timers never fire: Sync drives the
// manager. It has no monotonic reading.
type handClock struct {
	mu  sync.Mutex
	now time.Time
}

func (c *handClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *handClock) After(time.Duration) <-chan time.Time { return nil }

func (c *handClock) set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = now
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
	for line := range strings.Lines(b.buf.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			found = append(found, strings.TrimSuffix(line, "\n"))
		}
	}
	return found
}

// sum adds up the number after a word, over the lines that contain the parts.
func (b *buffer) sum(t testing.TB, word string, parts ...string) (total int64) {
	t.Helper()
	figure := regexp.MustCompile(regexp.QuoteMeta(word) + ` ?(-?\d+)`)
	for _, line := range b.lines(append(parts, word)...) {
		n, err := strconv.ParseInt(figure.FindStringSubmatch(line)[1], 10, 64)
		require.NoError(t, err)
		total += n
	}
	return total
}

// engine is a manager on a hand clock.
type engine struct {
	m        *manager.Manager
	t        testing.TB
	clock    *handClock
	warnings *buffer
}

// newEngine returns an engine that has not been started. Its zone is that of at.
func newEngine(t testing.TB, at time.Time, history string) *engine {
	t.Helper()
	e := &engine{t: t, clock: &handClock{now: at}, warnings: new(buffer)}
	var err error
	e.m, err = manager.New(manager.Options{
		Location: at.Location(), Clock: e.clock, HistoryFile: history, Logger: slog.New(slog.NewTextHandler(e.warnings, nil)),
	})
	require.NoError(t, err)
	t.Cleanup(e.close)
	return e
}

func (e *engine) start() {
	e.m.Start()
	e.pause(0)
}

// run lets time pass, with every tick on time.
func (e *engine) run(d time.Duration) { e.runBy(d, tick) }

// runBy lets time pass, waking the sampler at each multiple of step.
func (e *engine) runBy(d, step time.Duration) {
	for d > 0 {
		now := e.clock.Now()
		next := min(d, now.Truncate(step).Add(step).Sub(now))
		e.pause(next)
		d -= next
	}
}

// pause moves the clock at a stroke, and then wakes the sampler.
func (e *engine) pause(d time.Duration) {
	e.clock.set(e.clock.Now().Add(d))
	require.NoError(e.t, e.m.Sync(context.Background()))
}

func (e *engine) close() { require.NoError(e.t, e.m.Close(context.Background())) }

// keys returns every key that the manager holds, as "STAT key".
func (e *engine) keys() (keys []string) {
	for _, stat := range e.m.Read(manager.Query{}).Stats {
		for _, row := range stat.Rows {
			keys = append(keys, stat.Name+" "+row.Key)
		}
	}
	return keys
}

// rig is a running kit and client, with all their lines in one log.
type rig struct {
	*engine
	*storestats.Kit
	client *storestats.Client
	log    *buffer
}

func start(t testing.TB, at time.Time, opts storestats.Options) *rig {
	t.Helper()
	return startOn(newEngine(t, at, ""), opts, new(buffer))
}

func startOn(e *engine, opts storestats.Options, log *buffer) *rig {
	e.t.Helper()
	kit, err := storestats.New(e.m, opts)
	require.NoError(e.t, err)
	subscribeAll(e, log, statslog.Options{}, kit.Store, kit.Daily)
	r := &rig{engine: e, Kit: kit, client: storestats.NewClient(e.m, opts), log: log}
	e.start()
	return r
}

func subscribeAll(e *engine, log *buffer, opts statslog.Options, store *storestats.Store, daily *storestats.Daily) {
	require.NoError(e.t, e.m.Subscribe("stats", statslog.Consumer(log, opts), manager.SubscribeOptions{}))
	require.NoError(e.t, e.m.Subscribe("store", store.Consumer(log), manager.SubscribeOptions{}))
	require.NoError(e.t, e.m.Subscribe("daily", daily.Consumer(log), manager.SubscribeOptions{}))
}

// put records one request with n messages of 100 bytes.
func (r *rig) put(topic string, n int) {
	r.Put(storestats.Put{Topic: topic, Messages: n, Bytes: 100 * n})
}

// get is like put, for the group "billing".
func (r *rig) get(topic string, n int) {
	r.Get(storestats.Get{Topic: topic, Group: "billing", Messages: n, Bytes: 100 * n})
}

// putEachSecond puts n messages a second to "orders" for a while.
func (r *rig) putEachSecond(n int, d time.Duration) {
	for range d / time.Second {
		r.put("orders", n)
		r.pause(time.Second)
	}
}

// observePuts records n writes that each took so long.
func (r *rig) observePuts(n int, took time.Duration) {
	for range n {
		r.Store.ObservePut(took)
	}
}

func (r *rig) runtimeMap() map[string]string { return r.Runtime().Map(nil) }

// messages strips lines of their stamp, level and thread.
func messages(lines []string) (out []string) {
	for _, line := range lines {
		_, message, _ := strings.Cut(line, " - ")
		out = append(out, message)
	}
	return out
}
