// Package subscriberstats times a subscriber's heartbeats and topic updates,
// under the names of Impala's statestore subscriber.
//
// The host tells a [Subscriber] what happened, and the kit records it in these
// sets, whose names start with "statestore-subscriber." by default:
//
//	connected                   gauge, 0 or 1
//	num-connection-failures     counter
//	num-re-register-attempt     counter
//	num-skipped-updates         counter
//	last-recovery-duration      gauge, seconds
//	heartbeat-interval-time     distribution, seconds
//	topic-update-interval-time  distribution by topic, seconds
//	topic.processing-time-s     distribution by topic, seconds
//	topic-update-duration       distribution, seconds
//
// They are ordinary sets, with all of the engine's windows and outputs.
// [Subscriber.Snapshot] reads them as Impala does, with the text properties.
package subscriberstats

import (
	"cmp"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// Options sets up a [Subscriber]. The zero value gives Impala's names.
type Options struct {
	// Prefix starts every name. The default is "statestore-subscriber.". Two
	// subscribers on one manager need different prefixes.
	Prefix string
}

const (
	heartbeatName = "heartbeat-interval-time"
	intervalName  = "topic-update-interval-time"
	durationName  = "topic-update-duration"
)

// Subscriber records what one subscriber does, on its manager's clock. It only
// observes: it never refuses, delays or skips the host's work. All its methods
// are safe for concurrent use, and still work after the manager's Close. A nil
// Subscriber ignores writes, and its updates still call their callbacks.
type Subscriber struct {
	now    func() time.Time
	prefix string

	connected, recoveryTook   *statsitem.Gauge
	failures, attempts, skips *statsitem.Counter
	heartbeats, durations     *statsitem.Distribution
	intervals, processing     *statsset.Distribution

	mu                           sync.Mutex // guards these, and each topic's stopwatch:
	state                        state
	registrationID, statestoreID string
	lastHeartbeat                time.Time
	lostAt, recoveredAt          time.Time
	topics                       map[string]*topic
	lastInterval                 time.Duration
}

type state int

const (
	unregistered state = iota
	connected
	recovering
)

// New declares the kit's sets in m, and returns a subscriber that is not
// connected and has no topics.
func New(m *manager.Manager, opts Options) *Subscriber {
	prefix := cmp.Or(opts.Prefix, "statestore-subscriber.")
	// No key expires, since Impala's figures cover everything since the start.
	counter := func(name, help string) *statsitem.Counter {
		return m.Counter(prefix+name, statsset.Options{Help: help, IdleAfter: -1}).Item()
	}
	gauge := func(name, unit, help string) *statsitem.Gauge {
		return m.Gauge(prefix+name, statsset.Options{Unit: unit, Help: help}).Item()
	}
	timer := func(name, help string, labels ...string) *statsset.Distribution {
		return m.Distribution(prefix+name, statsset.Options{Labels: labels, Unit: "s", Help: help, IdleAfter: -1})
	}
	return &Subscriber{
		now: m.Now, prefix: prefix, topics: map[string]*topic{},

		connected:    gauge("connected", "", "1 while the subscriber is registered, otherwise 0."),
		recoveryTook: gauge("last-recovery-duration", "s", "How long the latest recovery took, or has taken so far."),
		failures:     counter("num-connection-failures", "Times that the subscriber lost its connection."),
		attempts:     counter("num-re-register-attempt", "Attempts to register again after a lost connection."),
		skips:        counter("num-skipped-updates", "Updates that the subscriber turned away as busy or in recovery."),
		heartbeats:   timer(heartbeatName, "Time between heartbeats.").Item(),
		durations:    timer(durationName, "Time spent on one update, with all its topics.").Item(),
		intervals: timer(intervalName,
			"Idle time between a topic's updates. A topic's row is Impala's topic-$0.update-interval.", "topic"),
		processing: timer("topic.processing-time-s",
			"Time spent in a topic's callbacks. A topic's row is Impala's topic-$0.processing-time-s.", "topic"),
	}
}

// Registered records a registration that succeeded, and starts the first
// heartbeat interval. After ConnectionLost it also counts as an attempt, and
// ends the recovery.
func (s *Subscriber) Registered(registrationID, statestoreID string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	if s.state == recovering {
		s.attempted(now)
		s.recoveredAt = now
	}
	s.state, s.lastHeartbeat = connected, now
	s.registrationID, s.statestoreID = registrationID, statestoreID
	s.connected.Set(1)
}

// RegistrationFailed records an attempt in recovery that failed. At any other
// time it does nothing.
func (s *Subscriber) RegistrationFailed() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == recovering {
		s.attempted(s.now())
	}
}

func (s *Subscriber) attempted(now time.Time) {
	s.attempts.Inc()
	s.recoveryTook.SetFloat(between(s.lostAt, now).Seconds())
}

// ConnectionLost counts a failure and begins a recovery, which Registered ends.
// During a recovery it does nothing.
func (s *Subscriber) ConnectionLost() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == recovering {
		return
	}
	s.state, s.lostAt = recovering, s.now()
	s.connected.Set(0)
	s.failures.Inc()
}

// Heartbeat records the time since the last heartbeat, or since Registered for
// the first. It ignores a heartbeat that bears another id than the latest
// registration's.
func (s *Subscriber) Heartbeat(registrationID string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastHeartbeat.IsZero() || registrationID != s.registrationID {
		return
	}
	now := s.now()
	s.heartbeats.ObserveDuration(between(s.lastHeartbeat, now))
	s.lastHeartbeat = now
}

// between is never negative, even on a clock that has no monotonic reading and
// is set back.
func between(from, to time.Time) time.Duration { return max(to.Sub(from), 0) }
