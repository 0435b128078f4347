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

// places bounds the replies under way, each of which holds a whole scrape. A
// stalled reply gives its place to a scrape that waits, so that stalled readers
// cannot lock Prometheus out.
type places struct {
	taken   chan struct{}
	waiting chan struct{} // unbuffered: a send that completes has got a stalled reply's place
}

func newPlaces() places {
	return places{taken: make(chan struct{}, maxReplies), waiting: make(chan struct{})}
}

// take returns nil if ctx ends first.
func (p places) take(ctx context.Context) *place {
	select {
	case p.taken <- struct{}{}:
	case p.waiting <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	return &place{places: p}
}

// place is one reply's right to be under way.
//
// Not every ResponseWriter takes a deadline, so a write may block for good. The
// body therefore runs in a goroutine of its own, which can end and free the scrape
// regardless. It passes chunks to the handler's goroutine, which holds nothing else.
type place struct {
	places
	left sync.Once

	chunks   chan []byte
	written  chan error // one for each chunk
	deadline <-chan time.Time
	// The body's goroutine owns these until it closes chunks.
	chunk     []byte
	err       error
	brokenOff bool
}

func (p *place) leave() { p.left.Do(func() { <-p.taken }) }

// send writes the reply, and gives up the place as soon as the body has ended.
func (p *place) send(w http.ResponseWriter, write body) error {
	p.chunks, p.written, p.deadline = make(chan []byte), make(chan error, 1), time.After(replyDeadline)
	go func() {
		defer close(p.chunks)
		defer p.leave()
		buffered := bufio.NewWriterSize(p, chunkSize) // gzip writes a few hundred bytes at a time
		if p.err = write(buffered); p.err == nil {
			p.err = buffered.Flush()
		}
		if p.brokenOff {
			// Where this is not supported, the write ends with the connection.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(-time.Second))
		}
	}()
	defer func() {
		// If w has panicked, the body must end before the handler does.
		close(p.written)
		for range p.chunks {
		}
	}()
	for chunk := range p.chunks {
		_, err := w.Write(chunk)
		p.written <- err
	}
	return p.err
}

// Write is for the body's goroutine.
func (p *place) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		p.chunk = append(p.chunk[:0], chunk...) // a blocked write must not keep data alive
		p.chunks <- p.chunk
		if err := p.awaitWrite(); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (p *place) awaitWrite() error {
	var waiting chan struct{} // nil until the reader has stalled
	for stalled := time.After(stallTime); ; {
		select {
		case err, open := <-p.written:
			if !open {
				return http.ErrAbortHandler
			}
			return err
		case <-stalled:
			waiting = p.waiting
			continue
		case <-waiting:
			p.left.Do(func() {}) // the place is the other scrape's
		case <-p.deadline:
		}
		p.brokenOff = true
		return errBrokenOff
	}
}
