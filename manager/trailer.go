package manager

import (
	"slices"
	"time"

	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
)

// trailer is what follows the engine in the history file: who has yet to get
// what. docs/history-file.md gives the format.
type trailer struct {
	unacked    []unacked
	engineSize int // the bytes before the trailer
	roster     []subscriber
	replays    []*replay
}

// unacked is the engine's last hour or day, which a subscription had not consumed
// when the file was saved. Without it, a crash after that save would lose the line.
type unacked struct {
	subscription string
	window       statsitem.Window
}

// trailer returns the present state, in a form that needs no lock.
func (m *Manager) trailer(engineSize int) trailer {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := trailer{engineSize: engineSize, roster: m.roster()}
	for name, d := range m.inFlight() {
		if u := (unacked{name, d.report.Window}); d.replay == nil && !slices.Contains(t.unacked, u) {
			t.unacked = append(t.unacked, u)
		}
	}
	for _, r := range m.replays {
		saved := *r
		if saved.waiting = m.owed(r); len(saved.waiting) > 0 {
			t.replays = append(t.replays, &saved)
		}
	}
	return t
}

func (t *trailer) unackedBy(window statsitem.Window) (subscriptions []string) {
	for _, u := range t.unacked {
		if u.window == window {
			subscriptions = append(subscriptions, u.subscription)
		}
	}
	return subscriptions
}

func (t *trailer) encode(w *wire.Writer) {
	w.Len(len(t.unacked))
	for _, u := range t.unacked {
		w.String(u.subscription)
		w.Bool(u.window == statsitem.LastDay)
	}
	w.Uint(uint64(t.engineSize))
	w.Len(len(t.roster))
	for _, s := range t.roster {
		w.String(s.name)
		w.Int(int64(s.waited))
	}
	w.Len(len(t.replays))
	for i, r := range t.replays {
		fresh := i == 0 || r.source != t.replays[i-1].source
		if w.Bool(fresh); fresh {
			w.Uint(uint64(r.source.version))
			w.String(string(r.source.data))
		}
		w.Bool(r.window == statsitem.LastDay)
		w.Bool(r.open)
		w.Int(int64(r.waited))
		w.Len(len(r.waiting))
		for _, name := range r.waiting {
			w.String(name)
		}
	}
}

func decodeTrailer(r *wire.Reader, version uint32, payloadSize int) (t trailer) {
	window := func() statsitem.Window {
		if r.Bool() {
			return statsitem.LastDay
		}
		return statsitem.LastHour
	}
	for range r.Len() {
		t.unacked = append(t.unacked, unacked{r.String(), window()})
	}
	if version == 1 {
		t.engineSize, t.roster = payloadSize, []subscriber{{name: anyone}}
		return t
	}
	if size := r.Uint(); r.Check(size <= uint64(payloadSize), "the engine runs past the end") {
		t.engineSize = int(size)
	}
	for range r.Len() {
		t.roster = append(t.roster, subscriber{r.String(), time.Duration(r.Int())})
	}
	var source *savedEngine
	for range r.Len() {
		if r.Bool() {
			source = &savedEngine{uint32(r.Uint()), []byte(r.String())}
		}
		if !r.Check(source != nil, "a replay has no engine") {
			break
		}
		next := &replay{source: source, window: window(), open: r.Bool(), waited: time.Duration(r.Int())}
		for range r.Len() {
			next.waiting = append(next.waiting, r.String())
		}
		t.replays = append(t.replays, next)
	}
	return t
}
