package manager

import (
	"cmp"
	"log/slog"
	"strings"
	"sync"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/statsset"
)

// ownStats counts and logs what the engine does and what it loses.
type ownStats struct {
	engine *core.Engine

	ticks, overflow, evicted  *statsset.Counter
	consumers, polls, history *statsset.Counter

	// A loss that is being moved is in neither its set nor the counters, so a read or a
	// tick must wait for whoever is moving it.
	collecting sync.Mutex

	// The logger is the host's code and may block, so warnings wait in a queue.
	log    queue.Queue[warning]
	warned *xsync.MapOf[[3]string, struct{}]

	floods floods
}

type warning struct {
	message string
	args    []any
}

const (
	ownPrefix       = "STATROLL_"
	waitingWarnings = 64
)

func isOwn(s *core.Set) bool { return strings.HasPrefix(s.Spec().Name, ownPrefix) }

func (o *ownStats) declare(m *Manager) {
	o.engine, o.warned = m.engine, xsync.NewMapOf[[3]string, struct{}]()
	o.floods = floods{m: m, sets: map[*core.Set]*flood{}}
	o.log.Size, o.log.Workers = waitingWarnings, 1
	o.log.Handle = func(w warning) {
		defer func() { _ = recover() }() // there is nowhere left to report it
		cmp.Or(m.opts.Logger, slog.Default()).Warn("statroll: "+w.message, w.args...)
	}
	counter := func(name, help string, labels ...string) *statsset.Counter {
		return m.Counter(ownPrefix+name, statsset.Options{Labels: labels, Help: help})
	}
	o.history = counter("HISTORY_FAULTS", "Times that the history file could not be read, used as it was, or saved.", "cause")
	o.ticks = counter("TICKS", "Ticks of the sampler.", "part")
	o.overflow = counter("OVERFLOW", "Writes that went to a folded row or were dropped.", "stat", "cause")
	o.evicted = counter("EVICTED", "Keys evicted as idle, or to make room for others.", "stat")
	o.consumers = counter("CONSUMER_FAULTS", "Reports that a consumer lost.", "consumer", "cause")
	o.polls = counter("POLL_FAULTS", "Polls that failed, or were skipped behind a slow one.", "poll", "cause")
}

// changed notes that a set's restored history did not fit its declaration.
func (o *ownStats) changed(stat, change string) {
	if o.history != nil { // it is nil while HISTORY_FAULTS itself is being declared
		o.history.Inc("changed")
	}
	o.warn("a stat differs from its history: "+change, "stat", stat)
}

func (o *ownStats) tick() { o.ticks.Inc("sampler") }

// collect moves the sets' losses into the counters.
func (o *ownStats) collect() {
	o.collecting.Lock()
	defer o.collecting.Unlock()
	for _, set := range o.engine.Sets() {
		name, l := set.Spec().Name, set.TakeLosses()
		if o.floods.measure(set); l.Evicted > 0 {
			o.evicted.AddN(l.Evicted, l.Evicted, name)
		}
		for cause, n := range l.Refused {
			if n > 0 {
				cause := core.Cause(cause).String()
				o.overflow.AddN(n, n, name, cause)
				o.warnOnce(lossMessage(cause), "stat", name, cause)
			}
		}
	}
}

const missedKey = "writes did not reach their key"

func lossMessage(cause string) string {
	if cause == core.Forgotten.String() {
		return "a gauge forgot the increments of deleted keys, and their decrements may take it below zero"
	}
	return missedKey
}

func (o *ownStats) warn(message string, args ...any) { o.log.Push(warning{message, args}) }

// warnOnce logs the first time that something named meets a cause.
func (o *ownStats) warnOnce(message, what, name, cause string) {
	if _, before := o.warned.LoadOrStore([3]string{what, name, cause}, struct{}{}); !before {
		o.warn(message, what, name, "cause", cause)
	}
}
