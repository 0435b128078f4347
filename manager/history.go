package manager

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/internal/wire"
)

// history is the manager's side of the history file.
type history struct {
	file  *checkpoint.File // nil without a history
	state atomic.Int32
	saves queue.Queue[struct{}]

	// Saves follow one another, and each leaves these for the next.
	size     int
	lastSave saveResult
}

// The states of the history.
const (
	historyOff     = iota // there is no file, or one that is not ours to write
	historyAwaited        // another process has it
	historyOn
)

func (h *history) is(state int32) bool { return h.state.Load() == state }

type saveResult int

const (
	savedAllAcked saveResult = iota
	savedUnacked             // the file has the next run send some reports again
	saveFailed
)

// historyFault is what was wrong with the file, kept until it can be counted.
type historyFault struct {
	cause, message string
	err            error
}

const leftAlone = "running without history, and leaving its file alone"

func (m *Manager) count(fault historyFault) {
	if fault.err != nil {
		m.own.history.Inc(fault.cause)
		m.own.warn(fault.message, "file", m.opts.HistoryFile, "error", fault.err)
	}
}

// openHistory restores the engine from the history file, or prepares to take that over.
func (m *Manager) openHistory() (fault historyFault, err error) {
	h := &m.history
	if h.file, err = checkpoint.Open(m.opts.HistoryFile); errors.Is(err, checkpoint.ErrForeign) {
		return historyFault{"foreign", leftAlone, err}, nil
	} else if err != nil {
		return fault, err
	}
	h.saves.Size, h.saves.Workers = 1, 1
	h.saves.Handle = func(struct{}) {
		if m.takeOver(); h.is(historyOn) {
			_ = m.save() // save has counted it
		}
	}
	h.state.Store(historyAwaited)
	m.absent = []subscriber{{name: anyone}}
	if fault, err = m.loadHistory(m.restore); !h.is(historyOn) {
		m.absent = nil
	}
	if h.is(historyAwaited) {
		m.engine.ExpectPredecessor()
	}
	return fault, err
}

// loadHistory locks the file and passes its payload to use, unless another process has it.
func (m *Manager) loadHistory(use func(version uint32, payload []byte) error) (fault historyFault, err error) {
	h := &m.history
	locked, err := h.file.TryLock()
	if !locked && err == nil {
		return fault, nil
	}
	var version uint32
	var payload []byte
	if locked {
		version, payload, err = h.file.Load()
	}
	if payload != nil {
		err = use(version, payload)
	}
	if errors.Is(err, checkpoint.ErrCorrupt) {
		fault = historyFault{cause: "corrupt", err: err}
		var aside string
		aside, err = h.file.SetAside()
		fault.message = "starting without history, whose file is now " + aside
	}
	if err == nil {
		h.state.Store(historyOn)
		return fault, nil
	}
	h.state.Store(historyOff)
	if errors.Is(err, checkpoint.ErrNewer) {
		return historyFault{"newer", leftAlone, err}, h.file.Close()
	}
	return fault, errors.Join(err, h.file.Close())
}

// saveSoon asks for a save. Requests that pile up behind a slow disk are one.
func (h *history) saveSoon() {
	if !h.is(historyOff) {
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
