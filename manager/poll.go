package manager

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/cell"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsset"
)

// PollOptions sets up a poll. The zero value polls every 5 seconds.
type PollOptions struct {
	// Period is the whole number of seconds between calls, aligned to the wall
	// clock. Reads and reports in between see the last batch.
	Period time.Duration
	// Leader, if set, is asked before each call. While it returns false the poll
	// is not called and has no rows.
	Leader func() bool
	// AtClose has Close call the poll once more, so that the last report has fresh
	// levels. Close waits up to 5 seconds for that, or half the time that its
	// context has left. Leave it unset if the host closes while it holds a lock
	// that the poll takes.
	AtClose bool
}

const (
	defaultPollPeriod = 5 * time.Second
	lastCallTimeout   = 5 * time.Second
)

// Batch collects the gauge levels of one call of a poll. It is valid only during
// that call, and is not safe for concurrent use.
type Batch struct {
	m      *Manager
	time   time.Time
	levels core.Batch
}

// Time returns when the call was due, in the manager's zone: a boundary of the
// period, except for the first call and the one at Close.
func (b *Batch) Time() time.Time { return b.time }

// Set gives a key of g a whole number. It panics, which fails the poll, if g
// belongs to another manager.
func (b *Batch) Set(g *statsset.Gauge, v int64, labels ...string) {
	b.set(g, cell.Level{Whole: v}, labels)
}

// SetFloat is Set for a float.
func (b *Batch) SetFloat(g *statsset.Gauge, v float64, labels ...string) {
	b.set(g, cell.Level{Float: v, Fraction: true}, labels)
}

func (b *Batch) set(g *statsset.Gauge, level cell.Level, labels []string) {
	if d, _ := b.m.declared.Load(g.Name()); d.gauge != g {
		panic(fmt.Sprintf("statroll: gauge %q belongs to another manager", g.Name()))
	}
	b.levels.Set((*core.Set)(&g.Table), level, labels)
}

type poll struct {
	*caller
	m       *Manager
	opts    PollOptions
	fill    func(context.Context, *Batch) error
	cadence timeline.Cadence // m.mu guards it
	last    *caller          // makes the call at Close, when the poll's own context has ended

	// A follower must have no rows even while fill hangs, so Leader is asked from a
	// queue of its own.
	checks, fills queue.Queue[time.Time]

	mu      sync.Mutex // guards these:
	follows bool
	removed bool
	shown   *core.Batch
	// While a batch is overdue, the one shown expires at expiresAt, on the monotonic clock.
	overdue   bool
	expiresAt time.Duration
}

// Poll calls fill at Start, or at once if that has passed, and then once a
// period until Close or [Manager.RemovePoll], which ends its context. Each batch
// replaces the one before in one step, so a key that it leaves out has no row. While
// a call runs, later ones are skipped. If calls fail or hang, the old rows stay for
// a minute, or a period if that is longer, and are then removed. No tick or read waits
// for a poll, and its faults are counted under name in STATROLL_POLL_FAULTS.
//
// It fails for a bad option, and then calls nothing.
func (m *Manager) Poll(name string, fill func(context.Context, *Batch) error, opts PollOptions) error {
	if m == nil {
		return nil
	}
	opts.Period = cmp.Or(opts.Period, defaultPollPeriod)
	switch {
	case fill == nil:
		return fmt.Errorf("statroll: poll %q: the function is nil", name)
	case opts.Period < 0 || opts.Period%time.Second != 0:
		return fmt.Errorf("statroll: poll %q: option Period is %v, but must be a whole number of seconds", name, opts.Period)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closing {
		return ErrClosed
	}
	p := &poll{caller: m.newCaller("poll", name, m.own.polls), m: m, opts: opts, fill: fill, shown: new(core.Batch)}
	p.checks.Workers, p.checks.Handle = 1, p.check
	p.fills.Workers, p.fills.Handle = 1, func(due time.Time) { p.load(p.caller, due) }
	m.polls = append(m.polls, p)
	if m.phase == running {
		p.begin(m.now().Wall)
		m.sampler.replan()
	}
	return nil
}

func (p *poll) begin(wall time.Time) {
	p.cadence = timeline.NewCadence(p.opts.Period, p.m.opts.Location, wall)
	p.trigger(wall.In(p.m.opts.Location))
}

func (p *poll) step(wall time.Time) {
	if p.cadence.Reached(wall) {
		p.trigger(p.cadence.Pass(wall))
	}
}

// expire removes levels that would pass for fresh ones.
func (p *poll) expire(now time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.overdue && now >= p.expiresAt {
		p.replace(new(core.Batch))
	}
}

func (p *poll) trigger(due time.Time) {
	expiresAt := p.m.now().Mono + max(p.opts.Period, time.Minute)
	p.mu.Lock()
	if !p.overdue {
		p.overdue, p.expiresAt = true, expiresAt
	}
	p.mu.Unlock()
	if p.opts.Leader == nil {
		p.offer(&p.fills, due)
	} else {
		p.offer(&p.checks, due)
	}
}

func (p *poll) offer(q *queue.Queue[time.Time], due time.Time) {
	if q.Push(due) && !q.Closed() {
		p.lost("slow")
	}
}

func (p *poll) check(due time.Time) {
	if p.leads() {
		p.offer(&p.fills, due)
	}
}

// leads asks Leader, and removes a follower's rows.
func (p *poll) leads() (leads bool) {
	// A Leader that panics is counted, and taken as a no.
	_ = p.call(func(context.Context) error { leads = p.opts.Leader(); return errAbandoned })
	p.mu.Lock()
	p.follows = !leads
	p.mu.Unlock()
	if !leads {
		p.show(new(core.Batch))
	}
	return leads
}

func (p *poll) load(c *caller, due time.Time) {
	batch := &Batch{m: p.m, time: due}
	err := c.call(func(ctx context.Context) error {
		if err := p.fill(ctx, batch); err == nil || ctx.Err() == nil {
			return err
		}
		return errAbandoned // Close or RemovePoll cut it short
	})
	if err == nil {
		p.show(&batch.levels)
	}
}

func (p *poll) show(levels *core.Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.follows || p.removed {
		levels = new(core.Batch)
	}
	p.replace(levels)
}

// replace shows a batch. The caller holds p.mu.
func (p *poll) replace(levels *core.Batch) {
	p.m.engine.Replace(p.shown, levels)
	p.shown, p.overdue = levels, false
}

// stop refuses further calls.
func (p *poll) stop() {
	p.checks.Close(nil)
	p.fills.Close(nil)
}

// stopAfterLastCall refuses further calls but one, which follows any in progress.
func (p *poll) stopAfterLastCall(wall time.Time) {
	p.last = p.m.newCaller(p.what, p.name, p.faults)
	p.checks.Close(func() {
		leads := p.opts.Leader == nil || p.leads()
		p.fills.Close(func() {
			if leads && p.last.ctx.Err() == nil {
				p.load(p.last, wall.In(p.m.opts.Location))
			}
		})
	})
}

func (p *poll) remove() {
	p.stop()
	p.cancel()
	p.mu.Lock()
	p.removed = true
	p.mu.Unlock()
	p.show(new(core.Batch))
}

func (p *poll) wait(ctx context.Context) error {
	if err := p.checks.Wait(ctx); err != nil {
		return err
	}
	return p.fills.Wait(ctx)
}
