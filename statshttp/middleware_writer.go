package statshttp

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/felixge/httpsnoop"
)

// watch returns a writer that tells x what passes through it, with the same optional methods
// as w. httpsnoop.CaptureMetrics would miss a flush, a 101, a hijack and a deadline.
func (x *exchange) watch(w http.ResponseWriter) http.ResponseWriter {
	if hidesHijack(w) {
		w = x.watchBeneath(w)
	}
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(code int) { x.setStatus(code); next(code) }
		},
		Write:       func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc { return counted(x, next) },
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc { return counted(x, next) },
		ReadFrom:    func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc { return counted(x, next) },
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { x.setStatus(http.StatusOK); next() }
		},
		FlushError: func(next httpsnoop.FlushErrorFunc) httpsnoop.FlushErrorFunc {
			return func() error {
				x.setStatus(http.StatusOK)
				err := next()
				x.noteError(err)
				return err
			}
		},
		SetWriteDeadline: func(next httpsnoop.SetWriteDeadlineFunc) httpsnoop.SetWriteDeadlineFunc {
			return func(deadline time.Time) error {
				// In HTTP/2 a deadline that has passed has reset the stream, and cannot be put off.
				if !x.http2 || !x.pastDeadline() {
					x.deadline.Store(&deadline)
				}
				return next(deadline)
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffers, err := next()
				if err == nil {
					x.hijacked, x.written = true, cmp.Or(x.written, http.StatusSwitchingProtocols)
				}
				return conn, buffers, err
			}
		},
	})
}

func counted[Data any, N int | int64](x *exchange, write func(Data) (N, error)) func(Data) (N, error) {
	return func(data Data) (N, error) {
		before := x.written
		x.setStatus(http.StatusOK)
		n, err := write(data)
		if _, isReader := any(&data).(*io.Reader); !isReader {
			x.noteError(err)
		} else if n == 0 && before == 0 {
			// A Write of nothing sends the header, but a ReadFrom of nothing does not.
			x.written, x.early = 0, false
		} else if x.pastDeadline() { // or else the error may be the reader's
			x.noteError(err)
		}
		if !x.head { // the server discards the body
			x.sent += int64(n)
		}
		return n, err
	}
}

type unwrapper interface{ Unwrap() http.ResponseWriter }

// hidesHijack reports whether an [http.ResponseController] would have to unwrap w to hijack.
func hidesHijack(w http.ResponseWriter) bool {
	for depth := 0; ; depth++ {
		if _, ok := w.(http.Hijacker); ok {
			return depth > 0
		}
		wrapper, ok := w.(unwrapper)
		if !ok {
			return false
		}
		w = wrapper.Unwrap()
	}
}

// watchBeneath returns w with an Unwrap that leads to a watched writer.
func (x *exchange) watchBeneath(w http.ResponseWriter) http.ResponseWriter {
	switch w.(type) {
	case http.Flusher, interface{ FlushError() error }:
		return flushingWrapper{wrapper{w, x}}
	}
	return wrapper{w, x}
}

type wrapper struct {
	http.ResponseWriter
	x *exchange
}

func (w wrapper) Unwrap() http.ResponseWriter {
	return w.x.watch(w.ResponseWriter.(unwrapper).Unwrap())
}

type flushingWrapper struct{ wrapper }

func (w flushingWrapper) Flush() { _ = w.FlushError() }

func (w flushingWrapper) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}
