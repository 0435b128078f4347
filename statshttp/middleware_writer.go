package statshttp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// wrapper is the writer that the handler gets. Handlers act on whether theirs is a Flusher or a
// Hijacker, so it is one only if the server's is. Its other optional methods work on any writer.
// Each type is one pointer, and costs no allocation, where httpsnoop takes a dozen.
type (
	wrapper       struct{ x *exchange }
	flusher       struct{ wrapper }
	hijacker      struct{ wrapper }
	flushHijacker struct{ hijacker }
)

func (x *exchange) wrap() http.ResponseWriter {
	_, flushes := x.w.(http.Flusher)
	switch _, hijacks := x.w.(http.Hijacker); {
	case flushes && hijacks:
		return flushHijacker{hijacker{wrapper{x}}}
	case flushes:
		return flusher{wrapper{x}}
	case hijacks:
		return hijacker{wrapper{x}}
	}
	return wrapper{x}
}

func (w wrapper) Header() http.Header { return w.x.w.Header() }

func (w wrapper) WriteHeader(code int) {
	w.x.setStatus(code)
	w.x.w.WriteHeader(code)
}

func (w wrapper) Write(p []byte) (int, error) {
	w.x.setStatus(http.StatusOK)
	return w.x.wrote(w.x.w.Write(p))
}

func (w wrapper) WriteString(s string) (int, error) {
	w.x.setStatus(http.StatusOK)
	return w.x.wrote(io.WriteString(w.x.w, s))
}

func (w wrapper) ReadFrom(r io.Reader) (int64, error) {
	x, before := w.x, w.x.written
	next, ok := x.w.(io.ReaderFrom)
	if !ok {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	x.setStatus(http.StatusOK)
	n, err := next.ReadFrom(r)
	if n == 0 && before == 0 {
		// A Write of nothing sends the header, but a ReadFrom of nothing does not.
		x.written, x.early = 0, false
	} else if x.pastDeadline() { // or else the error may be the reader's
		x.noteError(err)
	}
	x.noteSent(n)
	return n, err
}

func (w flusher) Flush()       { _ = w.FlushError() }
func (w flushHijacker) Flush() { _ = w.FlushError() }

func (w wrapper) FlushError() error {
	x, before := w.x, w.x.written
	x.setStatus(http.StatusOK)
	err := http.NewResponseController(x.w).Flush()
	if before == 0 && errors.Is(err, http.ErrNotSupported) {
		x.written, x.early = 0, false
	}
	x.noteError(err)
	x.drained = x.drained || err == nil && (x.http2 || !x.overdue())
	return err
}

func (w wrapper) SetWriteDeadline(deadline time.Time) error {
	// In HTTP/2 a deadline that has passed has reset the stream, and cannot be put off.
	final := w.x.http2 && w.x.pastDeadline()
	err := http.NewResponseController(w.x.w).SetWriteDeadline(deadline)
	if err == nil && !final {
		w.x.setDeadline(deadline)
	}
	return err
}

func (w hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.x.w).Hijack()
	if err == nil {
		w.x.hijacked, w.x.written = true, cmp.Or(w.x.written, http.StatusSwitchingProtocols)
	}
	return conn, buffers, err
}

// Unwrap leads an [http.ResponseController] to a hijacker first, since the server's writer may
// have one beneath it.
func (w wrapper) Unwrap() http.ResponseWriter {
	for next := w.x.w; ; {
		if _, ok := next.(http.Hijacker); ok {
			return hijacker{w}
		}
		outer, ok := next.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return w.x.w
		}
		next = outer.Unwrap()
	}
}

func (w hijacker) Unwrap() http.ResponseWriter { return w.x.w }

func (w wrapper) Push(target string, opts *http.PushOptions) error {
	if next, ok := w.x.w.(http.Pusher); ok {
		return next.Push(target, opts)
	}
	return http.ErrNotSupported
}

// CloseNotify is for the frameworks that still take it for granted, as gin does.
func (w wrapper) CloseNotify() <-chan bool {
	if next, ok := w.x.w.(interface{ CloseNotify() <-chan bool }); ok {
		return next.CloseNotify()
	}
	closed := make(chan bool, 1)
	context.AfterFunc(w.x.ctx, func() { closed <- true })
	return closed
}

// Some libraries assert these two directly, and do not unwrap.

func (w wrapper) SetReadDeadline(deadline time.Time) error {
	return http.NewResponseController(w.x.w).SetReadDeadline(deadline)
}

func (w wrapper) EnableFullDuplex() error {
	return http.NewResponseController(w.x.w).EnableFullDuplex()
}
