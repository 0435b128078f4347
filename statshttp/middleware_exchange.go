package statshttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// statusClientLeft is nginx's status for a client that did not wait for one.
const statusClientLeft = 499

// exchange is what the middleware sees of one request and its response.
type exchange struct {
	ctx         context.Context
	head, http2 bool
	body        countedBody
	deadline    atomic.Pointer[time.Time] // for writes, as far as it is known

	written  int  // the status, or 0 until there is one
	early    bool // the client left before it
	sent     int64
	timedOut bool // a write failed at the deadline
	hijacked bool
}

func newExchange(r *http.Request) *exchange {
	x := &exchange{ctx: r.Context(), head: r.Method == http.MethodHead, http2: r.ProtoMajor == 2}
	if server, ok := x.ctx.Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// The server's clock started a little before the middleware was called.
		deadline := time.Now().Add(server.WriteTimeout - server.WriteTimeout/50)
		x.deadline.Store(&deadline)
	}
	return x
}

type countedBody struct {
	io.ReadCloser
	// A handler that has timed out may still be reading.
	read     atomic.Int64
	timedOut atomic.Bool
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read.Add(int64(n))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		b.timedOut.Store(true)
	}
	return n, err
}

// countBody returns the request to pass on. The server goes by the type of its
// own request's body to leave a large one unread, so a copy gets the counter.
func (x *exchange) countBody(r *http.Request) *http.Request {
	if r.Body == nil || r.Body == http.NoBody {
		return r
	}
	inner := *r
	x.body.ReadCloser, inner.Body = r.Body, &x.body
	return &inner
}

// handBack gives r what the handler put in countBody's copy: outer handlers read the
// pattern, its values and the form, and the server removes the form's files. The values
// are in fields of net/http's own, so it takes the whole request.
func handBack(inner, r *http.Request) {
	if inner != r {
		changed := *inner
		changed.Body, changed.Trailer = r.Body, r.Trailer
		*r = changed
	}
}

// pastDeadline reports whether writes are likely to fail by now.
func (x *exchange) pastDeadline() bool {
	deadline := x.deadline.Load()
	return deadline != nil && !deadline.IsZero() && time.Now().After(*deadline)
}

// clientLeft reports whether the client has closed its connection or its stream. The server
// ends the context in the same way when a read times out, or in HTTP/2 a write.
func (x *exchange) clientLeft() bool {
	return context.Cause(x.ctx) == context.Canceled && //nolint:errorlint // a host's own cause may wrap it
		!x.timedOut && !x.body.timedOut.Load() && (!x.http2 || !x.pastDeadline())
}

// finish returns the status to record, once the handler has returned or broken off.
func (x *exchange) finish(w http.ResponseWriter, returned bool) int {
	left := x.clientLeft()
	if returned && !left && !x.hijacked && x.pastDeadline() {
		// The end of a response waits in a buffer, and would fail unseen after the handler. An
		// outer handler may have moved the deadline, so only a flush can tell.
		x.noteError(http.NewResponseController(w).Flush())
	}
	switch {
	case x.hijacked:
		return x.written
	case x.early || left && x.written == 0:
		return statusClientLeft
	case x.timedOut || !returned && !left: // a reverse proxy also aborts when its client leaves
		return http.StatusInternalServerError
	}
	return cmp.Or(x.written, http.StatusOK)
}

func (x *exchange) noteError(err error) {
	// In HTTP/2 the deadline resets the stream, and a write says only that it is closed.
	if err != nil && (errors.Is(err, os.ErrDeadlineExceeded) || x.http2 && x.pastDeadline() && !errors.Is(err, http.ErrNotSupported)) {
		x.timedOut = true
	}
}

// setStatus keeps the first final status, as the server does. It must come before the
// write, after which a client that has all it wants may leave.
func (x *exchange) setStatus(code int) {
	if x.written == 0 && (code >= http.StatusOK || code == http.StatusSwitchingProtocols) {
		x.written, x.early = code, x.clientLeft()
	}
}
