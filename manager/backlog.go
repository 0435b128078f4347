package manager

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// maxRestored is how many reports from the history file may wait beside a queue's own.
// They come all at once, however quick the consumer is.
const maxRestored = 2 * maxReplays

// backlog is the reports that a subscription has yet to consume.
type backlog struct {
	// turns has an item for each call that is to be made. One that finds no report does nothing.
	turns      queue.Queue[struct{}]
	size       int // reports, with one for each worker
	dropOldest bool

	mu         sync.Mutex  // guards these:
	deliveries []*delivery // oldest first
	failure    error       // of the latest try that asked for another
	paused     bool
	resumeAt   time.Duration // on the monotonic clock
	ending     bool          // each report's next try is its last
	abandoned  int
}

// delivery is one subscription's part of a report.
type delivery struct {
	report   *statsset.Report
	stored   *statsset.Report // what the history file keeps: the report that all share, or the rest of this one
	restored bool

	state  deliveryState
	resume func(context.Context) error
	saved  bool // the history file has it
}

type deliveryState int

const (
	queued    deliveryState = iota // the consumer has not seen it, so it can be merged
	consuming                      // by a worker
	postponed                      // until the pause ends
	abandoned                      // by this run, but not by the history file
)

// push adds a report. A full queue merges two, or drops one.
func (s *subscription) push(d *delivery) {
	s.mu.Lock()
	s.deliveries = append(s.deliveries, d)
	shortened, paused := s.shorten(d.restored), s.paused
	s.mu.Unlock()
	switch {
	case shortened && s.dropOldest:
		s.lost("dropped")
	case shortened:
		s.m.countDelay(s.name, "merged")
		s.own.warnOnce("a consumer is falling behind", s.what, s.name, "merged")
	case !paused:
		s.turns.Push(struct{}{})
	}
}

// shorten keeps the restored reports, or the others, within their bound. The caller holds b.mu.
func (b *backlog) shorten(restored bool) bool {
	size, count := b.size, 0
	if restored {
		size = maxRestored
	}
	for _, d := range b.deliveries {
		if d.restored == restored && d.state != abandoned {
			count++
		}
	}
	if count <= size {
		return false
	}
	i, j, found := b.pair(restored)
	if !found {
		return false
	}
	earlier, later := b.deliveries[i], b.deliveries[j]
	if b.dropOldest {
		later.report = withFaultsOf(earlier.report, later.report)
	} else {
		later.report = appendReport(earlier.report, later.report)
	}
	later.stored, later.saved = later.report, later.saved || earlier.saved
	b.deliveries = slices.Delete(b.deliveries, i, i+1)
	return true
}

// pair picks two queued reports that follow one another in the finest window that has
// two. They are the oldest whose merging keeps the end of an hour or a day in place, if any are.
func (b *backlog) pair(restored bool) (first, second int, found bool) {
	latest, least := map[statsitem.Window]int{}, 0
	for j, d := range b.deliveries {
		if d.state != queued || d.restored != restored {
			continue
		}
		if i, ok := latest[d.report.Window]; ok {
			cost := 2 * int(d.report.Window)
			if !b.dropOldest && endsCoarserWindow(b.deliveries[i].report) {
				cost++
			}
			if !found || cost < least {
				first, second, least, found = i, j, cost, true
			}
		}
		latest[d.report.Window] = j
	}
	return first, second, found
}

func endsCoarserWindow(r *statsset.Report) bool {
	hour, minute, second := r.End.Clock()
	return minute == 0 && second == 0 && (hour == 0 || r.Window != statsitem.LastHour)
}

// takeTurn gives the consumer the oldest report.
func (s *subscription) takeTurn(struct{}) {
	for again := true; again; {
		again = s.try()
	}
}

// try reports whether the next try is due at once, as the subscription began to end during this one.
func (s *subscription) try() (again bool) {
	s.mu.Lock()
	i := slices.IndexFunc(s.deliveries, func(d *delivery) bool { return d.state == queued || d.state == postponed })
	if i < 0 || s.paused {
		s.mu.Unlock()
		return false
	}
	d, last := s.deliveries[i], s.ending
	d.state = consuming
	s.mu.Unlock()

	var retry *RetryError
	var err error
	defer func() { again = s.settle(d, err, retry, last) }() // even after runtime.Goexit
	_ = s.call(func(ctx context.Context) error {
		if d.resume != nil {
			err = d.resume(ctx)
		} else {
			err = s.consume(ctx, d.report)
		}
		last = last || ctx.Err() != nil
		if retry = retryOf(err); retry != nil && !last {
			return fmt.Errorf("%w; %w", err, errPostponed)
		}
		return err
	})
	return false
}

// settle notes how a try ended.
func (s *subscription) settle(d *delivery, err error, retry *RetryError, last bool) (again bool) {
	if retry != nil && !last {
		s.m.countDelay(s.name, "retried")
	}
	now := s.m.now().Mono
	s.mu.Lock()
	defer s.mu.Unlock()
	s.m.progressed.Store(time.Now())
	if retry != nil && retry.Rest != nil {
		d.stored = retry.Rest
	}
	switch {
	case err != nil && s.ctx.Err() != nil:
		d.state = abandoned // whoever ended the context has said so
	case retry != nil && last:
		d.state, s.failure = abandoned, err
		s.abandoned++
	case retry != nil:
		d.state, d.resume, s.failure = postponed, retry.Resume, err
		s.paused, s.resumeAt = !s.ending, now+min(max(retry.After, time.Second), time.Hour)
		return s.ending
	default:
		s.deliveries = slices.DeleteFunc(s.deliveries, func(other *delivery) bool { return other == d })
		if d.saved {
			s.m.history.saveSoon() // or a crash within the minute would repeat it
		}
	}
	return false
}

// resumeIfDue ends a pause that has lasted until now.
func (b *backlog) resumeIfDue(now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paused && now >= b.resumeAt {
		b.paused = false
		for range b.deliveries {
			b.turns.Push(struct{}{})
		}
	}
}

// forever is a time by which every pause is over.
const forever = time.Duration(1<<63 - 1)

// end gives each report one more try.
func (b *backlog) end() {
	b.mu.Lock()
	b.ending = true
	b.mu.Unlock()
	b.resumeIfDue(forever)
}

// abandon counts the reports that are still waiting as dropped.
func (s *subscription) abandon() {
	s.mu.Lock()
	dropped := 0
	for _, d := range s.deliveries {
		if d.state == queued || d.state == postponed {
			d.state = abandoned
			dropped++
		}
	}
	s.turns.Discard()
	s.mu.Unlock()
	for range dropped {
		s.lost("dropped")
	}
}

// err says why reports are waiting for another try, or failed at their last.
func (s *subscription) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.paused && s.abandoned == 0 {
		return nil
	}
	return fmt.Errorf("statroll: subscription %q has not taken %d of its reports: %w", s.name, len(s.deliveries), s.failure)
}

// toSave returns the hours and days that are not yet consumed or lost.
func (b *backlog) toSave() (reports []*statsset.Report) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, d := range b.deliveries {
		if d.saved = hourOrDay(d.report.Window); d.saved {
			reports = append(reports, d.stored)
		}
	}
	return reports
}

// countDelay counts what has held a report up without losing it. Most hosts never need the set.
func (m *Manager) countDelay(consumer, cause string) {
	m.Counter(ownPrefix+"CONSUMER_DELAYS", statsset.Options{
		Labels: []string{"consumer", "cause"}, Help: "Reports that were merged in a full queue, or put off for another try.",
	}).Inc(consumer, cause)
}
