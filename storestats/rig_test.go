package storestats_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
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

type buffer struct{ statstest.Log }

func (b *buffer) lines(parts ...string) []string { return b.Lines(parts...) }

// sum adds up the number after a word, over the lines that contain the parts.
func (b *buffer) sum(t testing.TB, word string, parts ...string) int64 {
	t.Helper()
	return b.Sum(t, regexp.MustCompile(regexp.QuoteMeta(word)+` ?(-?\d+)`), append(parts, word)...)
}

// engine is a manager on a clock with no monotonic reading.
type engine struct {
	m        *manager.Manager
	t        testing.TB
	clock    *statstest.Clock
	warnings *buffer

	run, pause func(time.Duration)
	runBy      func(d, step time.Duration)
}

// newEngine returns an engine that has not been started. Its zone is that of at.
func newEngine(t testing.TB, at time.Time, history string) *engine {
	t.Helper()
	warnings := new(buffer)
	r := statstest.New(t, statstest.NewClock(at), manager.Options{HistoryFile: history, Logger: warnings.Logger()})
	return &engine{r.Manager, t, r.Clock, warnings, r.Run, r.Pause, r.RunBy}
}

func (e *engine) start() {
	e.m.Start()
	e.pause(0)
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
	opts.RowsOnly = true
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
