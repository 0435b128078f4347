package watch

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/statroll/statroll/cmd/statroll/internal/catalog"
	"github.com/statroll/statroll/internal/bridge"
	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
)

const (
	// Counts from two scrapes further apart than longestSpan cannot be put in their minutes, so
	// the time between is a gap. After a crash, the last reading on disk is a minute older.
	longestSpan      = time.Minute
	longestFirstSpan = 2 * time.Minute

	lastScrapeTimeout = 3 * time.Second
)

// target scrapes one server into one folder. One goroutine runs it.
type target struct {
	scraper
	opts    *Options
	say     func(string)
	journal *journal

	importer bridge.Import
	latest   reply
	// read is the time of the last reading, and refused that of the last scrape that found nothing listening.
	read, refused time.Time
	scraped       bool // since the watch began

	mu     sync.Mutex // guards status
	status status
}

// status is what the table and the page show of a target.
type status struct {
	fault *fault // nil if the target is up
	since time.Time
	// These are nil until the first scrape has ended.
	stats *manager.Manager
	page  http.Handler
}

func (t *target) current() status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status
}

// Drive implements [bridge.Scraper].
func (t *target) Drive(importer bridge.Import) { t.importer = importer }

var errMayBeCut = errors.New("the reply may lack its end")

// Gather gives the importer the latest reply. Were a first one cut unseen, the totals that it
// lacks would pass for new in the second, and count whole.
func (t *target) Gather() ([]*dto.MetricFamily, error) {
	if !t.latest.framed && !t.scraped {
		return t.latest.families, errMayBeCut
	}
	return t.latest.families, nil
}

// run scrapes at once, at each multiple of the interval, and when ctx ends.
func (t *target) run(ctx context.Context) error {
	for due := time.Now(); ctx.Err() == nil; {
		if r, f := t.scrape(ctx, t.opts.Timeout); f == nil || ctx.Err() == nil {
			t.take(due, r, f)
		}
		now := time.Now()
		wait := now.Truncate(t.opts.Interval).Add(t.opts.Interval).Sub(now)
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
		// A machine that has slept, or a process that was stopped, wakes late.
		now = time.Now()
		due = now.Add(now.Truncate(t.opts.Interval).Sub(now))
	}
	at := time.Now()
	r, f := t.scrape(context.WithoutCancel(ctx), min(t.opts.Timeout, lastScrapeTimeout))
	if t.take(at, r, f); f != nil {
		return t.journal.breakOff(t.read, f.cause)
	}
	return t.journal.close(t.read)
}

// take enters the result of the scrape that was due at a time.
func (t *target) take(at time.Time, r reply, f *fault) {
	if at.Before(t.read) { // a timer fired early by the wall clock
		at = t.read
	}
	var err error
	if f == nil {
		err = t.record(at, r)
	} else {
		err = t.recordFault(at, f)
	}
	if err != nil {
		f = &fault{"log", err.Error()}
	}
	t.show(at, f)
}

// spans reports whether counts from one time can be told apart from those up to another.
func (t *target) spans(from, to time.Time) bool {
	limit := max(longestSpan, t.opts.Interval*3/2)
	if !t.scraped {
		limit = longestFirstSpan
	}
	// The monotonic clock stands still while a machine sleeps.
	span := to.Round(0).Sub(from)
	return !from.IsZero() && span.Abs() <= limit
}

func (t *target) record(at time.Time, r reply) (err error) {
	t.latest = r
	defer func() { t.latest = reply{} }()
	since, from := bridge.SinceReading, t.read
	if !t.spans(from, at) {
		since, from = bridge.SinceNow, at
	}
	start, restarted := t.importer.Restarted()
	if restarted {
		// The new process has served only since it started, and since it began to listen.
		if begun := at.Add(-max(min(at.Sub(start), at.Sub(t.refused), at.Sub(t.read)), 0)); t.spans(begun, at) {
			since, from = min(since, bridge.SinceRestart), begun
		}
	}
	switch failed := t.current().fault; {
	case restarted:
		err = t.journal.breakOff(t.read, catalog.TargetRestarted)
	case since == bridge.SinceReading:
	case failed != nil:
		err = t.journal.breakOff(t.read, failed.cause)
	default:
		err = t.journal.breakOff(t.read, catalog.WatchPaused)
	}
	if failed := t.journal.open(from); failed != nil {
		return failed
	}
	_ = t.importer.Read(at, since) // the only error is errMayBeCut
	t.read, t.scraped = at, true
	return errors.Join(err, t.journal.advance(at))
}

func (t *target) recordFault(at time.Time, f *fault) error {
	if f.cause == causeRefused {
		t.refused = at
	}
	from, gap := t.read, !t.spans(t.read, at)
	if gap {
		from = at
	}
	// The log of a target that is down from the start must say so too.
	if t.journal.stats == nil {
		if err := t.journal.open(from); err != nil {
			return err
		}
	}
	if t.journal.countFault(f.cause); gap {
		return t.journal.breakOff(t.read, f.cause)
	}
	return nil
}

// show brings the status up to date, and tells of a change.
func (t *target) show(at time.Time, f *fault) {
	old := t.current()
	s := status{f, old.since, t.journal.stats, old.page}
	changed := old.since.IsZero() || (f == nil) != (old.fault == nil)
	if changed {
		s.since = at
	}
	if changed = changed || f != nil && f.cause != old.fault.cause; changed {
		t.say(t.name + " is " + s.describe())
	}
	if s.stats != nil && (changed || s.stats != old.stats) {
		title, down := t.name, (*string)(nil)
		if f != nil {
			cause := f.Error()
			title, down = title+" (down: "+f.cause+")", &cause
		}
		bridge.Shared[bridge.Outage](s.stats).Cause.Store(down)
		s.page = statshttp.Handler(s.stats, statshttp.Options{Title: title, Properties: func() map[string]string {
			return map[string]string{"target": t.origin(), "state": s.describe(), "since": s.since.Format(time.DateTime)}
		}})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status = s
}

func (s status) describe() string {
	switch {
	case s.since.IsZero():
		return "not scraped yet"
	case s.fault != nil:
		return "down (" + s.fault.Error() + ")"
	}
	return "up"
}
