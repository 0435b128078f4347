package modeltest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
)

// poll is the model of the run's one poll, and the host's side of it.
type poll struct {
	cadence
	set *set
	// failingFor is the running time since the first call that has failed, if none has worked since.
	failingFor time.Duration
	failing    bool

	mu    sync.Mutex // guards these:
	plan  pollPlan
	calls int
}

// pollPlan is what the host does if it is polled.
type pollPlan struct {
	follows, fails bool
	levels         []polledLevel
}

type polledLevel struct {
	labels   []string
	level    float64
	fraction bool
}

func (r *run) addPoll() {
	p := &r.poll
	p.cadence = cadence{size: pick(r, 5*time.Second, 20*time.Second, 2*time.Minute)}
	p.set = r.sets[slices.IndexFunc(r.sets, func(s *set) bool { return s.use == polled })]
	p.aim(r.now)
	p.failing = false
	r.planPoll()
	gauge := p.set.gauge
	fill := func(_ context.Context, b *manager.Batch) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.calls++
		for _, l := range p.plan.levels {
			if l.fraction {
				b.SetFloat(gauge, l.level, l.labels...)
			} else {
				b.Set(gauge, int64(l.level), l.labels...)
			}
		}
		if p.plan.fails {
			return errors.New("the store is down")
		}
		return nil
	}
	leader := func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return !p.plan.follows
	}
	r.must(r.m.Poll("poll", fill, manager.PollOptions{Period: p.size, Leader: leader}))
}

// planPoll draws a batch that just fits its set, so that it needs the places of
// the keys that it leaves out.
func (r *run) planPoll() {
	plan := pollPlan{follows: r.oneIn(10), fails: r.oneIn(4)}
	for range r.rand.IntN(r.poll.set.MaxKeys + 1) {
		level, fraction := r.level()
		plan.levels = append(plan.levels, polledLevel{r.labels(r.poll.set), level, fraction})
	}
	r.poll.mu.Lock()
	defer r.poll.mu.Unlock()
	r.poll.plan = plan
}

// expirePoll removes the levels of a poll that has been failing for too long.
func (r *run) expirePoll(ran time.Duration) {
	p := &r.poll
	if p.failingFor += ran; p.failing && p.failingFor >= max(p.size, time.Minute) {
		p.failing = false
		for text := range p.set.keys {
			r.keepRange(p.set, text)
			r.remove(p.set, text)
			r.saw["a failing poll's levels expire"]++
		}
	}
}

// followPoll checks that the poll was called if it was due, and applies its batch.
func (r *run) followPoll(due bool) {
	p := &r.poll
	p.mu.Lock()
	plan, calls := p.plan, p.calls
	p.calls = 0
	p.mu.Unlock()
	if called := due && !plan.follows; calls > 1 || called != (calls == 1) {
		r.failf("the poll was called %d times; due: %v, follower: %v", calls, due, plan.follows)
	}
	if !due {
		return
	}
	if !p.failing {
		p.failingFor = 0
	}
	if p.failing = plan.fails && !plan.follows; p.failing {
		return
	}
	if plan.follows {
		plan.levels = nil
	}
	for text := range p.set.keys {
		if !slices.ContainsFunc(plan.levels, func(l polledLevel) bool { return printed(l.labels) == text }) {
			r.keepRange(p.set, text)
			r.remove(p.set, text)
		}
	}
	for i, l := range plan.levels {
		// Of a batch's levels for one key, only the last ever takes effect.
		if !slices.ContainsFunc(plan.levels[i+1:], func(later polledLevel) bool { return slices.Equal(later.labels, l.labels) }) {
			r.setLevel(p.set, r.write(p.set, l.labels, 0), l.level, l.fraction, false)
		}
	}
}
