package statshttp_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statsset"
)

var topicLabel = statsset.Options{Labels: []string{"topic"}}

// stillClock moves only by hand, from noon. Its timers never fire: Sync drives the manager.
type stillClock struct{ passed atomic.Int64 }

func (c *stillClock) Now() time.Time {
	return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(c.passed.Load()))
}

func (*stillClock) After(time.Duration) <-chan time.Time { return nil }

// rig is a started manager with its handler.
type rig struct {
	*manager.Manager
	t     testing.TB
	clock *stillClock
	page  http.Handler
}

func newRig(t testing.TB, opts statshttp.Options) *rig {
	clock := new(stillClock)
	m, err := manager.New(manager.Options{
		Clock: clock, Location: time.UTC, Source: map[string]string{"host": "broker-a"}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close(context.Background())) })
	m.Start()
	return &rig{m, t, clock, statshttp.Handler(m, opts)}
}

// run lets time pass, through every tick.
func (r *rig) run(d time.Duration) {
	const tick = 10 * time.Second
	for d > 0 {
		step := min(d, tick-time.Duration(r.clock.passed.Load())%tick)
		r.clock.passed.Add(int64(step))
		require.NoError(r.t, r.Sync(context.Background()))
		d -= step
	}
}

// object is a JSON object whose numbers keep their digits.
type object = map[string]any

// reply is the part of the routes' replies that tests look into.
type reply struct {
	Time    string
	Matched int
	Total   object
	Row     object
	Rows    []object
	Stats   []reply
	Stat    string
	History map[string][]object
}

func (r *rig) get(route string) (got reply) {
	r.t.Helper()
	w := fetch(r.page, "/api/"+route)
	require.Equal(r.t, http.StatusOK, w.Code, "%s: %s", route, w.Body)
	decoder := json.NewDecoder(w.Body)
	decoder.UseNumber()
	require.NoError(r.t, decoder.Decode(&got))
	return got
}

func (r reply) keys() []string {
	keys := []string{}
	for _, row := range r.Rows {
		keys = append(keys, row["key"].(string))
	}
	return keys
}
