package statshttp

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/felixge/httpsnoop"
)

// exchange is what the middleware sees of one request and its response.
type exchange struct {
	start        time.Time
	head         bool
	path         string
	outerPattern string // the request's, on the way in
	pattern      string // the route, unless the handler sets another
	body         countedBody

	status   int // 0 until one is written
	sent     int64
	hijacked bool
}

type countedBody struct {
	io.ReadCloser
	read atomic.Int64 // a handler that has timed out may still be reading
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read.Add(int64(n))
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

// setStatus keeps the first final status, as the server does.
func (x *exchange) setStatus(code int) {
	if code >= http.StatusOK || code == http.StatusSwitchingProtocols {
		x.status = cmp.Or(x.status, code)
	}
}

// watch returns a writer with the same optional methods as w. It has hooks of
// its own because httpsnoop.CaptureMetrics misses a flush, a 101 and a hijack.
func (x *exchange) watch(w http.ResponseWriter) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(code int) { next(code); x.setStatus(code) }
		},
		Write:       func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc { return counted(x, next) },
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc { return counted(x, next) },
		ReadFrom:    func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc { return counted(x, next) },
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { next(); x.setStatus(http.StatusOK) }
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffers, err := next()
				if err == nil {
					x.hijacked = true
					x.setStatus(http.StatusSwitchingProtocols)
				}
				return conn, buffers, err
			}
		},
	})
}

func counted[Data any, N int | int64](x *exchange, write func(Data) (N, error)) func(Data) (N, error) {
	return func(data Data) (N, error) {
		n, err := write(data)
		// A Write of nothing sends the header, but a ReadFrom of nothing does not.
		if _, isReader := any(&data).(*io.Reader); n > 0 || !isReader {
			x.setStatus(http.StatusOK)
		}
		x.sent += int64(n)
		return n, err
	}
}
