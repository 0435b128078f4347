package statstest

import (
	"cmp"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// NewManager returns a manager that has not been started, and that must close
// without an error when the test ends. By default it is in UTC and logs nothing.
func NewManager(t testing.TB, opts manager.Options) *manager.Manager {
	t.Helper()
	return newRig(t, opts).Manager
}

// Rig is a manager on a [Clock].
type Rig struct {
	*manager.Manager
	Clock *Clock
	// CloseMayFail lets the Close at the end of the test return an error.
	CloseMayFail bool

	t    testing.TB
	tick time.Duration
}

// New is like [NewManager], in the zone of the clock's time.
// Unless opts has a Clock, such as Monotonic{clock}, the manager reads clock itself.
func New(t testing.TB, clock *Clock, opts manager.Options) *Rig {
	t.Helper()
	opts.Location, opts.Clock = clock.Now().Location(), cmp.Or[manager.Clock](opts.Clock, clock)
	r := newRig(t, opts)
	r.Clock = clock
	return r
}

func newRig(t testing.TB, opts manager.Options) *Rig {
	t.Helper()
	opts.Location, opts.Logger = cmp.Or(opts.Location, time.UTC), cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	m, err := manager.New(opts)
	require.NoError(t, err)
	r := &Rig{Manager: m, t: t, tick: cmp.Or(opts.Tick, 10*time.Second)}
	t.Cleanup(func() {
		if err := m.Close(context.Background()); !r.CloseMayFail {
			assert.NoError(t, err)
		}
	})
	return r
}

// Run lets time pass, with every tick on time.
func (r *Rig) Run(d time.Duration) { r.RunBy(d, r.tick) }

// RunBy lets time pass, waking the sampler at each multiple of step.
func (r *Rig) RunBy(d, step time.Duration) {
	for d > 0 {
		now := r.Clock.Now()
		next := min(d, now.Truncate(step).Add(step).Sub(now))
		r.Pause(next)
		d -= next
	}
}

// Pause lets time pass without a tick, and then wakes the sampler.
func (r *Rig) Pause(d time.Duration) {
	r.Clock.Move(d, d)
	require.NoError(r.t, r.Sync(context.Background()))
}

// Key returns a printed key's figures in a window, and whether it has a row.
func Key(m *manager.Manager, stat string, w statsitem.Window, key string) (statsitem.Summary, bool) {
	for _, row := range m.Read(manager.Query{Window: w, Stats: []string{stat}, Keys: []string{key}}).Stats[0].Rows {
		return row.Summary, true
	}
	return statsitem.Summary{}, false
}

// History returns the points of a query's window: of the printed keys, or else of the total.
func History(m *manager.Manager, stat string, q manager.Query, keys ...string) []statsset.Point {
	q.Stats, q.Keys, q.History, q.NoRows = []string{stat}, keys, true, true
	return m.Read(q).Stats[0].History
}
