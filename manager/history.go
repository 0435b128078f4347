package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/internal/timeline"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// history is the manager's side of the history file. With none, file is nil.
type history struct {
	file      *checkpoint.File
	readOnly  bool // the file is a newer version's
	untouched bool // closed before anything was started or recorded
	saves     queue.Queue[struct{}]

	// Saves follow one another, and each leaves these for the next.
	size    int
	failing bool
	owing   bool
}

// debt is an hour or day that a subscription had not consumed when the file was
// saved. Without it, a crash just after that save would lose the whole line.
type debt struct {
	subscription string
	window       statsitem.Window
}

// overdue is a restored report that waits for Start.
type overdue struct {
	report *statsset.Report
	only   *string // the name of the one subscription that gets it, if not all do
}

// historyFault is what New found wrong with the file, kept until it can be counted.
type historyFault struct {
	cause, message string
	err            error
}

// openHistory locks the history file and restores the engine from it.
func (m *Manager) openHistory() (fault historyFault, err error) {
	h := &m.history
	if h.file, err = checkpoint.Open(m.opts.HistoryFile); err != nil {
		return fault, err
	}
	h.saves.Size, h.saves.Workers = 1, 1
	h.saves.Handle = func(struct{}) { _ = m.save() } // save has counted it

	payload, err := h.file.Load()
	if payload != nil {
		err = m.restore(payload)
	}
	switch {
	case errors.Is(err, checkpoint.ErrNewer):
		h.readOnly = true
		return historyFault{"newer", "running without history, and leaving its file alone", err}, nil
	case errors.Is(err, checkpoint.ErrCorrupt):
		fault = historyFault{cause: "corrupt", err: err}
		var aside string
		aside, err = h.file.SetAside()
		fault.message = "starting without history, whose file is now " + aside
	}
	if err != nil {
		return fault, errors.Join(err, h.file.Close())
	}
	return fault, nil
}

// restore replaces the new engine, unless the payload is corrupt.
func (m *Manager) restore(payload []byte) error {
	r := wire.NewReader(payload)
	engine := core.New(m.opts.Tick, m.opts.Location, m.now)
	engine.Restore(r)
	debts := make([]debt, r.Len())
	for i := range debts {
		debts[i] = debt{r.String(), statsitem.LastHour}
		if r.Bool() {
			debts[i].window = statsitem.LastDay
		}
	}
	if err := r.Done(); err != nil {
		return fmt.Errorf("%w: %w", checkpoint.ErrCorrupt, err)
	}

	m.engine = engine
	everything := func(string) bool { return true }
	for _, window := range []statsitem.Window{statsitem.LastHour, statsitem.LastDay} {
		owed := slices.DeleteFunc(slices.Clone(debts), func(d debt) bool { return d.window != window })
		if len(owed) > 0 {
			engine.Republish(timeline.Window(window), func(s *core.Snapshot) {
				report := m.finished(s, everything)
				for _, d := range owed {
					m.overdue = append(m.overdue, overdue{report, &d.subscription})
				}
			})
		}
	}
	engine.Begin(m.now(), func(s *core.Snapshot) {
		m.overdue = append(m.overdue, overdue{report: m.finished(s, everything)})
	})
	return nil
}

// deliverOverdue hands out the restored reports. The caller holds m.mu.
func (m *Manager) deliverOverdue() {
	for _, o := range m.overdue {
		m.deliver(o.report, slices.DeleteFunc(m.subscribers(noPeriod), func(s *subscription) bool {
			return o.only != nil && *o.only != s.name
		}))
	}
	m.overdue = nil
}

func (h *history) writable() bool { return h.file != nil && !h.readOnly }

// saveSoon asks for a save. Requests that pile up behind a slow disk are one.
func (h *history) saveSoon() {
	if h.writable() {
		h.saves.Push(struct{}{})
	}
}

func (m *Manager) save() error {
	h := &m.history
	w := &wire.Writer{Buf: make([]byte, 0, h.size+h.size/8)}
	m.engine.Save(w)
	debts := m.debts()
	w.Len(len(debts))
	for _, d := range debts {
		w.String(d.subscription)
		w.Bool(d.window == statsitem.LastDay)
	}
	h.size, h.owing = len(w.Buf), len(debts) > 0

	err := h.file.Save(w.Buf)
	if err != nil {
		m.own.history.Inc("save")
		if !h.failing {
			m.own.warn("the history could not be saved", "file", m.opts.HistoryFile, "error", err)
		}
	}
	h.failing = err != nil
	return err
}

func (m *Manager) debts() (debts []debt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.subs {
		if s.caller == m.closer {
			continue // it consumes the rest once Close has returned
		}
		for window, owed := range s.owed {
			if d := (debt{s.name, window}); owed.Load() > 0 && !slices.Contains(debts, d) {
				debts = append(debts, d)
			}
		}
	}
	return debts
}

// handOver leaves the hour and day in progress to the next run, and reports
// whether it has. It does not heed Close's context: a cancelled one is no reason
// to lose the day.
func (m *Manager) handOver() (done bool, err error) {
	h := &m.history
	if !h.writable() || h.untouched {
		return h.untouched, nil
	}
	h.saves.Discard()
	_ = h.saves.Wait(context.Background()) // it cannot fail
	if err = m.save(); err == nil {
		return true, nil
	}
	// The partial lines may print only if no older file will print them again.
	return !h.file.Remove(), m.historyError(err)
}

// closeHistory follows the consumers' last reports.
func (m *Manager) closeHistory() (err error) {
	h := &m.history
	if h.file == nil {
		return nil
	}
	if h.owing && !h.failing {
		err = m.save()
	}
	return m.historyError(errors.Join(err, h.file.Close()))
}

func (m *Manager) historyError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("statroll: option HistoryFile %q: %w", m.opts.HistoryFile, err)
}
