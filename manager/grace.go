package manager

import (
	"context"
	"time"
)

// A host often closes with the context that its signal handler has cancelled. That says to
// stop, and not to lose the last lines.
const (
	// grace is how long consumers are waited for once a context has ended, from the last
	// report that any of them finished.
	grace = 2 * time.Second
	// maxGrace bounds the whole of that wait.
	maxGrace = 10 * time.Second
)

// dropPastDeadline turns a context whose deadline has passed into one that has only ended.
func dropPastDeadline(ctx context.Context) context.Context {
	if deadline, ok := ctx.Deadline(); !ok || time.Now().Before(deadline) {
		return ctx
	}
	ended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	cancel(context.DeadlineExceeded)
	return ended
}

// withGrace returns a context that outlasts ctx by the grace, but not its deadline.
func (m *Manager) withGrace(ctx context.Context) (_ context.Context, release func()) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	cancelDeadline := func() {}
	if deadline, ok := ctx.Deadline(); ok {
		graced, cancelDeadline = context.WithDeadline(graced, deadline)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-ctx.Done():
		case <-graced.Done():
			return
		}
		for end, left := time.Now().Add(maxGrace), grace; left > 0; {
			select {
			case <-time.After(left):
				left = min(time.Until(m.progressed.Load().Add(grace)), time.Until(end))
			case <-graced.Done():
				return
			}
		}
		cancel(context.Cause(ctx))
	}()
	return graced, func() { cancelDeadline(); cancel(nil); <-done }
}
