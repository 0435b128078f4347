package statsotel

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsset"
)

// A round calls every callback once. A callback may report what happened since it was last
// called, so a manager with an export has one round for each, and no other. The provider's
// poll runs it just before the export's window ends, so that the window's lines have its
// observations too. An export that finds no such round runs one itself.

const (
	// callbackTimeout is the deadline of a call, as in the SDK's periodic reader.
	callbackTimeout = 30 * time.Second
	// maxRoundWait is how long a round waits for its calls. A later one has the slower ones.
	maxRoundWait = 4 * time.Second
)

type rounds struct {
	maxObservations int

	turn           chan struct{} // a lock that a context can give up on; it guards these:
	latest, before round
}

type round struct {
	due      time.Time
	last     bool                 // it is Close's
	polled   bool                 // and not run by an export
	readings map[string][]reading // by the instrument's id
}

// isFor reports whether the round came after the export before r's. That export's own is due at r's start.
func (d round) isFor(r *statsset.Report) bool {
	return d.due.After(r.Start) || d.polled && d.due.Equal(r.Start)
}

func (p *MeterProvider) pollPeriod() time.Duration {
	return cmp.Or(p.opts.CallbackPeriod, defaultCallbackPeriod)
}

func (p *MeterProvider) takeTurn(ctx context.Context) bool {
	select {
	case p.rounds.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *MeterProvider) endTurn() { <-p.rounds.turn }

func (p *MeterProvider) closing() bool { return bridge.Closing(p.m).Err() != nil }

// poll writes to the sets and not to the batch, which takes only levels.
func (p *MeterProvider) poll(ctx context.Context, b *manager.Batch) error {
	if !p.closing() && !p.isDue(b.Time()) || !p.takeTurn(ctx) {
		return nil
	}
	defer p.endTurn()
	if p.closing() || !p.rounds.latest.due.Equal(b.Time()) {
		p.runRound(ctx, round{due: b.Time(), polled: true, last: p.closing()}, p.pollPeriod())
	}
	return nil
}

// isDue reports whether the poll that is due at t runs a round.
func (p *MeterProvider) isDue(t time.Time) bool {
	periods := p.hub.exportPeriods(p.m)
	return len(periods) == 0 || p.opts.CallbackPeriod > 0 || slices.ContainsFunc(periods, func(period time.Duration) bool {
		return period > defaultCallbackPeriod && bridge.PeriodEnd(period, t).Sub(t) <= defaultCallbackPeriod
	})
}

// roundsFor returns the round for an export of r. If a flush or Close has come between a
// round and the export that it was for, it also returns that one.
func (p *MeterProvider) roundsFor(ctx context.Context, r *statsset.Report, flush bool) (latest, passedOver round) {
	if !p.takeTurn(ctx) {
		return latest, passedOver
	}
	defer p.endTurn()
	due, forExports := p.rounds.latest.due, p.opts.CallbackPeriod == 0
	recent := due.After(r.End.Add(-p.pollPeriod()))
	if forExports {
		recent = p.rounds.latest.isFor(r) && !due.Before(r.End.Add(-defaultCallbackPeriod))
	}
	if p.rounds.latest.last || recent && !flush && !r.Last {
		p.gather(false)
	} else {
		p.runRound(ctx, round{due: r.End, last: r.Last}, cmp.Or(r.Length, time.Minute))
	}
	if before := p.rounds.before; forExports && (flush || r.Last) && before.isFor(r) {
		passedOver = before
	}
	return p.rounds.latest, passedOver
}

// runRound starts the calls one after another, as the SDK makes them. Once that has taken a
// quarter of its time, it starts the rest together, so that a call that hangs keeps no other back.
func (p *MeterProvider) runRound(ctx context.Context, next round, period time.Duration) {
	wait := min(maxRoundWait, period*4/5)
	all, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	inOrder, cancelOrder := context.WithTimeout(all, wait/4)
	defer cancelOrder()

	// Close ends the calls in progress, and those of its own round end with that round.
	stop := bridge.Closing(p.m)
	if next.last {
		stop = all
	}
	var calls []*call
	for _, r := range p.allRegistrations() {
		if c := r.start(ctx, stop, next.last); c != nil {
			calls = append(calls, c)
			c.wait(inOrder)
		}
	}
	for _, c := range calls {
		c.wait(all)
	}
	p.rounds.before, p.rounds.latest = p.rounds.latest, next
	p.gather(true)
}

func (p *MeterProvider) allRegistrations() []*registration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.registrations
}

// gather merges the observations of the calls that have ended into the latest round, and
// writes the levels to their sets. Unless the round is new, that takes a call that has ended since.
func (p *MeterProvider) gather(isNew bool) {
	observed, awaited := map[*observable][]*observations{}, map[*observable]bool{}
	for _, r := range p.allRegistrations() {
		r.mu.Lock()
		if r.finished != nil {
			for o, list := range r.finished.observed {
				observed[o] = append(observed[o], list)
			}
			isNew, r.gathered = isNew || !r.gathered, true
		} else if r.running != nil && r.running.ctx.Err() == nil {
			for o := range r.observables {
				awaited[o] = true
			}
		}
		r.mu.Unlock()
	}
	if !isNew {
		return
	}
	p.mu.Lock()
	observables := p.observables
	p.mu.Unlock()
	readings := map[string][]reading{}
	for _, o := range observables {
		if readings[o.id] = o.merge(observed[o]); o.gauge != nil {
			o.show(readings[o.id], awaited[o])
		}
	}
	p.rounds.latest.readings = readings
}

// start begins a call, or returns nil if the one before still runs. The last call of all
// waits for that one instead, unless it is past its deadline.
func (r *registration) start(ctx, stop context.Context, last bool) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gathered {
		r.finished = nil
	}
	before := r.running
	if before != nil && (!last || before.ctx.Err() == context.DeadlineExceeded) {
		r.p.pollFaults.Inc(ownName, "slow")
		return nil
	}
	c := &call{from: r, observed: map[*observable]*observations{}, done: make(chan struct{})}
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), callbackTimeout)
	release := context.AfterFunc(stop, cancel)
	r.running = c
	go func() {
		defer close(c.done)
		defer cancel()
		defer release()
		if before != nil {
			<-before.done
		}
		r.run(c)
	}()
	return c
}

func (c *call) wait(ctx context.Context) {
	select {
	case <-c.done:
	case <-ctx.Done():
	}
}

// run makes a call. What a callback has observed before it fails counts, as in the SDK.
func (r *registration) run(c *call) {
	var err error
	cause := "panic"
	defer func() {
		if cause == "panic" {
			err = fmt.Errorf("panic: %v\n%s", recover(), debug.Stack())
		}
		c.end()
		for o, list := range c.observed {
			if o.counter != nil {
				r.totalsOf(o).count(list, err == nil)
			}
		}
		if err != nil && c.ctx.Err() != context.Canceled { // which is Close's doing
			if r.p.pollFaults.Inc(ownName, cause); !r.failing {
				r.p.warn("a callback failed", "instruments", r.names(), "error", err)
			}
		}
		r.failing = err != nil

		r.mu.Lock()
		defer r.mu.Unlock()
		if c.ctx.Err() != context.DeadlineExceeded { // or its observations may be of any age
			r.finished, r.gathered = c, false
		}
		if r.running == c {
			r.running = nil
		}
	}()
	if !r.removed.Load() && c.ctx.Err() == nil {
		err = r.callback(c.ctx, c)
	}
	cause = "error"
}

func (r *registration) names() (names []string) {
	for o := range r.observables {
		names = append(names, o.table.Name())
	}
	return names
}

func (r *registration) totalsOf(o *observable) *totals {
	if r.totals[o] == nil {
		r.totals[o] = &totals{observable: o, marks: map[attribute.Distinct]mark{}}
	}
	return r.totals[o]
}
