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
