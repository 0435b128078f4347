package statsprom

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	maxReplies    = 4
	chunkSize     = 32 << 10
	replyDeadline = time.Minute
	stallTime     = time.Second // without taking a chunk, after which a reader is stalled
)

var errBrokenOff = errors.New("the reader is too slow")

// slots bounds the replies under way, each of which holds a whole scrape. A
// stalled reply gives its slot to a scrape that waits, so that stalled readers
// cannot lock Prometheus out.
type slots struct {
	taken   chan struct{}
	waiting chan struct{} // unbuffered: a send that completes has got a stalled reply's slot
}

func newSlots() slots {
	return slots{taken: make(chan struct{}, maxReplies), waiting: make(chan struct{})}
}

// take returns nil if ctx ends first.
func (s slots) take(ctx context.Context) *slot {
	select {
	case s.taken <- struct{}{}:
	case s.waiting <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	return &slot{slots: s}
}

// slot is one reply's right to be under way.
//
// Not every ResponseWriter takes a deadline, so a write may block for good. The
// body therefore runs in a goroutine of its own, which can end and free the scrape
// regardless. It passes chunks to the handler's goroutine, which holds nothing else.
type slot struct {
	slots
	left sync.Once

	chunks   chan []byte
	written  chan error // one for each chunk
	deadline <-chan time.Time
	// The body's goroutine owns these until it closes chunks.
	chunk     []byte
	err       error
	brokenOff bool
}

func (s *slot) leave() { s.left.Do(func() { <-s.taken }) }

// send writes the reply, and gives up the slot as soon as the body has ended.
func (s *slot) send(w http.ResponseWriter, write body) error {
	s.chunks, s.written, s.deadline = make(chan []byte), make(chan error, 1), time.After(replyDeadline)
	go func() {
		defer close(s.chunks)
		defer s.leave()
		buffered := bufio.NewWriterSize(s, chunkSize) // gzip writes a few hundred bytes at a time
		if s.err = write(buffered); s.err == nil {
			s.err = buffered.Flush()
		}
		if s.brokenOff {
			// Where this is not supported, the write ends with the connection.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(-time.Second))
		}
	}()
	defer func() {
		// If w has panicked, the body must end before the handler does.
		close(s.written)
		for range s.chunks {
		}
	}()
	for chunk := range s.chunks {
		_, err := w.Write(chunk)
		s.written <- err
	}
	return s.err
}

// Write is for the body's goroutine.
func (s *slot) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		s.chunk = append(s.chunk[:0], chunk...) // a blocked write must not keep data alive
		s.chunks <- s.chunk
		if err := s.awaitWrite(); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (s *slot) awaitWrite() error {
	var waiting chan struct{} // nil until the reader has stalled
	for stalled := time.After(stallTime); ; {
		select {
		case err, open := <-s.written:
			if !open {
				return http.ErrAbortHandler
			}
			return err
		case <-stalled:
			waiting = s.waiting
			continue
		case <-waiting:
			s.left.Do(func() {}) // the slot is the other scrape's
		case <-s.deadline:
		}
		s.brokenOff = true
		return errBrokenOff
	}
}
