package manager

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"go.uber.org/atomic"

	"github.com/statroll/statroll/statsset"
)

// caller runs one consumer's or poll's code, and accounts for its faults.
type caller struct {
	own        *ownStats
	faults     *statsset.Counter
	what, name string
	ctx        context.Context // identifies the caller to Close
	cancel     context.CancelFunc
	failing    atomic.Bool  // the latest call failed
	losses     atomic.Int64 // calls that failed or never happened
}

// callerKey is the context key under which a manager finds its caller.
type callerKey struct{ m *Manager }

func (m *Manager) newCaller(what, name string, faults *statsset.Counter) *caller {
	c := &caller{own: &m.own, faults: faults, what: what, name: name}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(m.callbacks, callerKey{m}, c))
	return c
}

// callerOf returns the caller whose context ctx is or derives from, or nil.
func (m *Manager) callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{m}).(*caller)
	return c
}

// call runs f. It counts every fault, and logs the first of each run of them.
func (c *caller) call(f func(context.Context) error) (err error) {
	cause := "panic"
	defer func() {
		if cause == "panic" {
			err = fmt.Errorf("panic: %v\n%s", recover(), debug.Stack())
		}
		if errors.Is(err, errAbandoned) {
			return
		}
		wasFailing := c.failing.Swap(err != nil)
		if err == nil {
			return
		}
		if !errors.Is(err, errPostponed) {
			c.count(cause)
		}
		if !wasFailing {
			c.own.warn("a "+c.what+" failed", c.what, c.name, "error", err)
		}
	}()
	err = f(c.ctx)
	cause = "error"
	return err
}

// errAbandoned ends a call that is neither a success nor a fault.
var errAbandoned = errors.New("abandoned")

// errPostponed marks a failure that has lost nothing.
var errPostponed = errors.New("it will be tried again")

// lost counts work that never reached the host's code.
func (c *caller) lost(cause string) {
	c.count(cause)
	c.own.warnOnce("a "+c.what+" is falling behind", c.what, c.name, cause)
}

func (c *caller) count(cause string) {
	c.losses.Inc()
	c.faults.Inc(c.name, cause)
}
