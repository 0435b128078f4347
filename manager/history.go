package manager

import (
	"errors"
	"fmt"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/internal/wire"
)

// history is the manager's side of the history file.
type history struct {
	file  *checkpoint.File // holds the lock; nil without a history
	state historyState     // set by New
	saves queue.Queue[struct{}]

	// Saves follow one another, and each leaves these for the next.
	size     int
	lastSave saveResult
}

type historyState int

const (
	historyOff historyState = iota // there is no file, or one that is not ours to write
	historyOn
)

type saveResult int

const (
	savedAllAcked saveResult = iota
	savedUnacked             // the file has the next run send some reports again
	saveFailed
)

// historyFault is what New found wrong with the file, kept until it can be counted.
type historyFault struct {
	cause, message string
	err            error
}

// openHistory locks the history file and restores the engine from it.
func (m *Manager) openHistory() (fault historyFault, err error) {
	h := &m.history
	const leftAlone = "running without history, and leaving its file alone"
	if h.file, err = checkpoint.Open(m.opts.HistoryFile); errors.Is(err, checkpoint.ErrForeign) {
		return historyFault{"foreign", leftAlone, err}, nil
	} else if err != nil {
		return fault, err
	}
	h.saves.Size, h.saves.Workers = 1, 1
	h.saves.Handle = func(struct{}) { _ = m.save() } // save has counted it

	version, payload, err := h.file.Load()
	if payload != nil {
		err = m.restore(version, payload)
	}
	switch {
	case errors.Is(err, checkpoint.ErrNewer):
		return historyFault{"newer", leftAlone, err}, nil
	case errors.Is(err, checkpoint.ErrCorrupt):
		fault = historyFault{cause: "corrupt", err: err}
		var aside string
		aside, err = h.file.SetAside()
		fault.message = "starting without history, whose file is now " + aside
	}
	if err != nil {
		return fault, errors.Join(err, h.file.Close())
	}
	if payload == nil || fault.err != nil {
		m.absent = []subscriber{{name: anyone}}
	}
	h.state = historyOn
	return fault, nil
}

// saveSoon asks for a save. Requests that pile up behind a slow disk are one.
func (h *history) saveSoon() {
	if h.state == historyOn {
		h.saves.Push(struct{}{})
	}
}

func (m *Manager) save() error {
	h := &m.history
	w := &wire.Writer{Buf: make([]byte, 0, h.size+h.size/8)}
	// An hour that ended between the two would be in both.
	m.mu.Lock()
	m.engine.Save(w)
	t := m.trailer()
	m.mu.Unlock()
	t.encode(w)
	h.size = len(w.Buf)

	err := h.file.Save(w.Buf)
	switch {
	case err != nil:
		m.own.history.Inc("save")
		if h.lastSave != saveFailed {
			m.own.warn("the history could not be saved", "file", m.opts.HistoryFile, "error", err)
		}
		h.lastSave = saveFailed
	case len(t.replays) > 0:
		h.lastSave = savedUnacked
	default:
		h.lastSave = savedAllAcked
	}
	return err
}

// closeHistory gives up the file. Close saves before the consumers have finished,
// so that file may list reports that they have consumed since: it is saved again.
func (m *Manager) closeHistory() (err error) {
	h := &m.history
	if h.file == nil {
		return nil
	}
	if h.lastSave == savedUnacked {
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
