package manager

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/statroll/statroll/internal/checkpoint"
	"github.com/statroll/statroll/internal/queue"
	"github.com/statroll/statroll/internal/wire"
	"github.com/statroll/statroll/statsset"
)

// history is the manager's side of the history file.
type history struct {
	file  *checkpoint.File // nil without a history
	state atomic.Int32
	saves queue.Queue[struct{}]

	// Saves follow one another, and each leaves these for the next.
	lastSave saveResult
	reports  []*statsset.Report // those in the file's last trailer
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
			_ = m.save(h.file.CanAppend()) // save has counted it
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

// loadHistory locks the file and passes its payloads to use, unless another process has it.
func (m *Manager) loadHistory(use func(version uint32, payloads [][]byte) error) (fault historyFault, err error) {
	h := &m.history
	locked, err := h.file.TryLock()
	if !locked && err == nil {
		return fault, nil
	}
	var version uint32
	var payloads [][]byte
	if locked {
		version, payloads, err = h.file.Load()
	}
	if payloads != nil {
		err = use(version, payloads)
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

// save writes the file anew or, if it may and can, appends the changes since the last save.
func (m *Manager) save(mayAppend bool) error {
	h := &m.history
	w, write := new(wire.Writer), h.file.Append
	// An hour that ended between the two would be in both.
	m.mu.Lock()
	if !mayAppend || !m.engine.SaveChanges(w) {
		m.engine.Save(w)
		write, h.reports = h.file.Save, nil
	}
	t := m.trailer()
	m.mu.Unlock()
	t.encode(w, h.reports)
	h.reports = t.reports()

	err := write(w.Parts()...)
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
		err = m.save(false)
	}
	return m.historyError(errors.Join(err, h.file.Close()))
}

func (m *Manager) historyError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("statroll: option HistoryFile %q: %w", m.opts.HistoryFile, err)
}
