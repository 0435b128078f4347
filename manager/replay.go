package manager

import (
	"iter"
	"slices"
	"time"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The callers of everything in this file hold m.mu.

const (
	// maxWait is how much running time, over any number of runs, a replay or the
	// roster waits for a subscription.
	maxWait = 24 * time.Hour
	// maxSources is how many saved engines the waiting replays may keep.
	maxSources = 4
	// anyone stands in the roster for the first subscriptions to come, while none
	// is known: the history file is new, or of version 1.
	anyone = "(any)"
)

// replay is a finished hour or day with figures of an earlier run, kept for the
// subscriptions that have yet to get it.
type replay struct {
	// The engine's rings move on, and a report has no encoding. So the file keeps
	// the engine as it was, and a later run builds the report from that.
	source *savedEngine
	window statsitem.Window
	open   bool             // the window is the one in progress in source, and not the last
	report *statsset.Report // nil until it is needed

	waiting []string // the names of the subscriptions; replaced, never changed in place
	waited  time.Duration
}

// savedEngine is an encoded engine, in the format of a version of the file.
type savedEngine struct {
	version uint32
	data    []byte
}

// subscriber is an entry of the roster: a subscription to the minute, hour and
// day, of this run or an earlier one.
type subscriber struct {
	name   string
	waited time.Duration // since it was last present
}

// roster returns the subscriptions that a window with this run's figures is owed to.
func (m *Manager) roster() []subscriber {
	roster := slices.Clone(m.absent)
	for _, s := range m.subscribers(core.NoPeriod) {
		roster = append(roster, subscriber{name: s.name})
	}
	return roster
}

func names(roster []subscriber) (names []string) {
	for _, s := range roster {
		names = append(names, s.name)
	}
	return names
}

// arrive takes a new subscription off the absent list. Subscriptions may share a
// name, and each stands for one entry.
func (m *Manager) arrive(s *subscription) {
	if i := slices.IndexFunc(m.absent, func(a subscriber) bool { return a.name == s.name || a.name == anyone }); i >= 0 {
		m.absent = slices.Delete(m.absent, i, i+1)
	}
	if m.phase == running {
		m.claim(s)
	}
}

// claim sends subscriptions the replays that wait for them, oldest first.
func (m *Manager) claim(subs ...*subscription) {
	for _, r := range m.replays {
		owed := r.waiting
		for _, s := range subs {
			isOwed := func(name string) bool { return name == s.name || name == anyone }
			if !slices.ContainsFunc(owed, isOwed) {
				continue
			}
			if i := slices.IndexFunc(r.waiting, isOwed); i >= 0 {
				r.waiting = slices.Concat(r.waiting[:i], r.waiting[i+1:])
			}
			if r.report == nil {
				r.report = m.rebuild(r)
			}
			if r.report == nil {
				m.own.history.Inc("corrupt")
				m.own.warn("a report in the history cannot be read", "consumer", s.name)
				continue
			}
			s.send(r.report, r)
		}
	}
}

// rebuild returns a replay's report, or nil if its source is corrupt.
func (m *Manager) rebuild(r *replay) *statsset.Report {
	reader := wire.NewReader(r.source.data)
	engine := m.decodeEngine(r.source.version, reader)
	var windows []finishedWindow
	switch {
	case reader.Err() != nil:
	case r.open:
		// No saved window ends as late as this, so all that are open finish.
		windows = m.reports(engine.Begin(timeline.Instant{Wall: time.Date(2200, 1, 2, 0, 0, 0, 0, time.UTC)}))
	default:
		windows = m.reports(engine.Replay(timeline.Window(r.window)))
	}
	for _, w := range windows {
		if w.report.Window == r.window {
			return w.report
		}
	}
	return nil
}

// holdForAbsent makes replays of the windows just finished that began in an
// earlier run, if some of that run's subscriptions are still absent.
func (m *Manager) holdForAbsent(windows []finishedWindow) {
	var source *savedEngine
	for _, w := range windows {
		if len(m.absent) == 0 || !hourOrDay(w.report.Window) || !w.report.Start.Before(m.resumed.Wall) {
			continue
		}
		if source == nil {
			var encoded wire.Writer
			m.engine.Save(&encoded)
			source = &savedEngine{checkpoint.Version, encoded.Buf}
		}
		m.replays = append(m.replays, &replay{source: source, window: w.report.Window, waiting: names(m.absent)})
	}
}

// ageWaits adds the running time up to now to every wait, and ends those that
// have reached maxWait.
func (m *Manager) ageWaits(now timeline.Instant) {
	elapsed := now.Since(m.aged)
	m.aged = now
	for i := range m.absent {
		m.absent[i].waited += elapsed
	}
	m.absent = slices.DeleteFunc(m.absent, func(a subscriber) bool { return a.waited >= maxWait })
	for _, r := range m.replays {
		if r.waited += elapsed; r.waited >= maxWait {
			m.giveUpOn(r)
		}
	}
}

// boundReplays keeps to maxSources, and forgets the replays that all have consumed.
func (m *Manager) boundReplays() {
	var sources []*savedEngine // oldest first
	hasDay := map[*savedEngine]bool{}
	for _, r := range m.replays {
		if len(r.waiting) > 0 {
			sources = append(sources, r.source)
			hasDay[r.source] = hasDay[r.source] || r.window == statsitem.LastDay
		}
	}
	for sources = slices.Compact(sources); len(sources) > maxSources; {
		// As in a full queue, an hour goes before a day. The newest stays, since its
		// subscriptions have had no time to come.
		victim := max(slices.IndexFunc(sources[:len(sources)-1], func(s *savedEngine) bool { return !hasDay[s] }), 0)
		for _, r := range m.replays {
			if r.source == sources[victim] {
				m.giveUpOn(r)
			}
		}
		sources = slices.Delete(sources, victim, victim+1)
	}
	m.replays = slices.DeleteFunc(m.replays, func(r *replay) bool { return len(m.owed(r)) == 0 })
}

func (m *Manager) giveUpOn(r *replay) {
	for _, name := range r.waiting {
		m.own.consumers.Inc(name, "unclaimed")
		if name != anyone { // a host need not subscribe at all
			m.own.warnOnce("gave up waiting for a subscription of an earlier run", "consumer", name, "unclaimed")
		}
	}
	r.waiting = nil
}

// forget stops waiting for the subscriptions with a name.
func (m *Manager) forget(name string) {
	m.absent = slices.DeleteFunc(m.absent, func(a subscriber) bool { return a.name == name })
	for _, r := range m.replays {
		r.waiting = slices.DeleteFunc(slices.Clone(r.waiting), func(waiting string) bool { return waiting == name })
	}
}

// owed returns the names of the subscriptions that have yet to consume a replay.
func (m *Manager) owed(r *replay) []string {
	owed := slices.Clone(r.waiting)
	for name, d := range m.inFlight() {
		if d.replay == r {
			owed = append(owed, name)
		}
	}
	return owed
}

func (m *Manager) noteUnacked() {
	unacked := false
	for range m.inFlight() {
		unacked = true
	}
	m.engine.SetUnacked(unacked)
}

// inFlight yields each hour and day that is queued or being consumed, with the
// name of its subscription.
func (m *Manager) inFlight() iter.Seq2[string, *delivery] {
	return func(yield func(string, *delivery) bool) {
		for _, s := range m.subs {
			if s.caller == m.closer {
				continue // it is inside Close, and consumes the rest once that has returned
			}
			for _, d := range s.unacked() {
				if !yield(s.name, d) {
					return
				}
			}
		}
	}
}
