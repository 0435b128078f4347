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
	w    http.ResponseWriter
	ctx  context.Context
	body countedBody
	// Writes begin to fail between these two times after epoch, unless an outer handler has
	// moved the deadline. Zero is never.
	earliest, latest atomic.Int64

	sent        int64
	written     int // the status, or 0 until there is one
	head, http2 bool
	early       bool // the client left before the status
	drained     bool // all that was sent was flushed, and in HTTP/1 before the deadline
	timedOut    bool // a write failed at the deadline
	hijacked    bool
}

// epoch spares a deadline the wall clock, which costs as much again as the monotonic one.
var epoch = time.Now()

// newExchange also returns the request to pass on. The server goes by the type of its
// own request's body to leave a large one unread, so a copy gets the counter.
func newExchange(w http.ResponseWriter, r *http.Request) (x *exchange, inner *http.Request) {
	if r.Body == nil || r.Body == http.NoBody {
		x, inner = new(exchange), r
	} else {
		both := &struct {
			exchange
			http.Request
		}{Request: *r}
		x, inner = &both.exchange, &both.Request
		x.body.ReadCloser, inner.Body = r.Body, &x.body
	}
	x.w, x.ctx, x.head, x.http2 = w, r.Context(), r.Method == http.MethodHead, r.ProtoMajor == 2
	if server, ok := x.ctx.Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// The server's clock started a little before the middleware was called.
		if since := time.Since(epoch); since+server.WriteTimeout > since {
			x.earliest.Store(int64(since + server.WriteTimeout - server.WriteTimeout/50))
			x.latest.Store(int64(since + server.WriteTimeout))
		}
	}
	return x, inner
}

func (x *exchange) setDeadline(deadline time.Time) {
	var at int64
	if !deadline.IsZero() {
		at = int64(deadline.Sub(epoch))
	}
	x.earliest.Store(at)
	x.latest.Store(at)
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

// handBack gives r what the handler put in newExchange's copy: outer handlers read the
// pattern, its values and the form, and the server removes the form's files. The values
// are in fields of net/http's own, so it takes the whole request.
func handBack(inner, r *http.Request) {
	if inner != r {
		changed := *inner
		changed.Body, changed.Trailer = r.Body, r.Trailer
		*r = changed
	}
}

// pastDeadline reports whether writes are likely to fail by now, and overdue whether they are sure to.
func (x *exchange) pastDeadline() bool { return hasPassed(x.earliest.Load()) }
func (x *exchange) overdue() bool      { return hasPassed(x.latest.Load()) }

func hasPassed(at int64) bool { return at != 0 && int64(time.Since(epoch)) > at }

// clientLeft reports whether the client has closed its connection or its stream. The server
// ends the context in the same way when a read times out, or in HTTP/2 a write.
func (x *exchange) clientLeft() bool {
	return context.Cause(x.ctx) == context.Canceled && //nolint:errorlint // a host's own cause may wrap it
		!x.timedOut && !x.body.timedOut.Load() && (!x.http2 || !x.pastDeadline())
}

// finish returns the status to record, once the handler has returned or broken off.
func (x *exchange) finish(r *http.Request, returned bool) int {
	if x.http2 && x.drained && x.ctx.Err() != nil {
		x.checkClosed()
	}
	left := x.clientLeft()
	if returned && !left && !x.hijacked && x.pastDeadline() {
		x.checkEnd(r)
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

// checkClosed finds out why an HTTP/2 stream was closed, which a flush with nothing to send says.
// The time alone cannot tell, since an outer handler may have moved the deadline.
func (x *exchange) checkClosed() {
	if err := http.NewResponseController(x.w).Flush(); errors.Is(err, os.ErrDeadlineExceeded) {
		x.timedOut = true
	} else if err != nil {
		x.setDeadline(time.Time{})
	}
}

// checkEnd finds out whether the end of a late response will fail, which it would unseen after
// the handler. An outer handler may have moved the deadline, so a flush is the best proof. Where
// none can be made, or only the last chunk is left, which no flush sends, the time decides.
func (x *exchange) checkEnd(r *http.Request) {
	header, err := x.w.Header(), http.NewResponseController(x.w).Flush()
	x.noteError(err)
	chunked := r.ProtoMajor == 1 && r.ProtoMinor > 0 && !x.head && x.written != http.StatusNoContent && x.written != http.StatusNotModified &&
		header.Get("Content-Length") == "" && header.Get("Transfer-Encoding") != "identity"
	if (x.drained && chunked || errors.Is(err, http.ErrNotSupported)) && x.overdue() {
		x.timedOut = true
	}
}

func (x *exchange) wrote(n int, err error) (int, error) {
	x.noteError(err)
	x.noteSent(int64(n))
	return n, err
}

func (x *exchange) noteSent(n int64) {
	if n > 0 && !x.head { // the server discards the body
		x.sent, x.drained = x.sent+n, false
	}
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
