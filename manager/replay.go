package manager

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// The callers of everything in this file hold m.mu.

const (
	// maxWait is how much running time, over any number of runs, a replay or the
	// roster waits for a subscription.
	maxWait = 24 * time.Hour
	// maxReplays is how many reports may wait for subscriptions that are absent.
	maxReplays = 16
	// anyone stands in the roster for the first subscriptions to come, while none
	// is known: the history file is new, or of version 1.
	anyone = "(any)"
)

// replay is a finished hour or day with figures of an earlier run, kept for the
// subscriptions that have yet to get it.
type replay struct {
	report  *statsset.Report
	waiting []string // the names of the subscriptions; replaced, never changed in place
	waited  time.Duration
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

// arrive takes a subscription off the absent list. Subscriptions may share a name,
// and each stands for one entry.
func (m *Manager) arrive(s *subscription) {
	if i := slices.IndexFunc(m.absent, func(a subscriber) bool { return a.name == s.name || a.name == anyone }); i >= 0 {
		m.absent = slices.Delete(m.absent, i, i+1)
	}
}

// claim sends subscriptions the replays that wait for them, oldest first.
func (m *Manager) claim(subs ...*subscription) {
	for _, r := range m.replays {
		owed := r.waiting
		for _, s := range subs {
			isOwed := func(name string) bool { return name == s.name || name == anyone }
			if i := slices.IndexFunc(r.waiting, isOwed); i >= 0 {
				r.waiting = slices.Concat(r.waiting[:i], r.waiting[i+1:])
			}
			if slices.ContainsFunc(owed, isOwed) {
				s.send(r.report, true)
			}
		}
	}
	m.replays = slices.DeleteFunc(m.replays, func(r *replay) bool { return len(r.waiting) == 0 })
}

// holdForAbsent makes replays of the windows just finished that began in an earlier run, if
// some of that run's subscriptions are still absent. Those may want other sets than the present ones.
func (m *Manager) holdForAbsent(windows []finishedWindow) {
	for _, w := range windows {
		if len(m.absent) > 0 && hourOrDay(w.report.Window) && w.report.Start.Before(m.resumed.Wall) {
			for _, whole := range m.reports(m.engine.Replay(timeline.Window(w.report.Window))) {
				m.replays = append(m.replays, &replay{report: whole.report, waiting: names(m.absent)})
			}
		}
	}
}

// ageWaits adds the running time up to now to every wait, and keeps to maxWait and maxReplays.
func (m *Manager) ageWaits(now timeline.Instant) {
	elapsed := now.Since(m.aged)
	m.aged = now
	for i := range m.absent {
		m.absent[i].waited += elapsed
	}
	m.absent = slices.DeleteFunc(m.absent, func(a subscriber) bool { return a.waited >= maxWait })
	m.replays = slices.DeleteFunc(m.replays, func(r *replay) bool {
		if r.waited += elapsed; r.waited >= maxWait {
			m.giveUpOn(r)
		}
		return len(r.waiting) == 0
	})
	for len(m.replays) > maxReplays {
		// An hour goes before a day. The newest stays, since its subscriptions have had no time to come.
		older := m.replays[:len(m.replays)-1]
		victim := max(slices.IndexFunc(older, func(r *replay) bool { return r.report.Window == statsitem.LastHour }), 0)
		m.giveUpOn(m.replays[victim])
		m.replays = slices.Delete(m.replays, victim, victim+1)
	}
}

// giveUpOn counts a replay as lost, except for those who never asked for it: a host need not
// subscribe to hours and days at all, and a subscription may have been given a period since.
func (m *Manager) giveUpOn(r *replay) {
	for _, name := range r.waiting {
		if name != anyone && !slices.ContainsFunc(m.subs, func(s *subscription) bool { return s.name == name && s.period != core.NoPeriod }) {
			m.own.consumers.Inc(name, "unclaimed")
			m.own.warnOnce("gave up waiting for a subscription of an earlier run", "consumer", name, "unclaimed")
		}
	}
	r.waiting = nil
}

// forget stops waiting for the subscriptions with a name.
func (m *Manager) forget(name string) {
	m.absent = slices.DeleteFunc(m.absent, func(a subscriber) bool { return a.name == name })
	m.replays = slices.DeleteFunc(m.replays, func(r *replay) bool {
		r.waiting = slices.DeleteFunc(slices.Clone(r.waiting), func(waiting string) bool { return waiting == name })
		return len(r.waiting) == 0
	})
}
