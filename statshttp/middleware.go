package statshttp

import (
	"cmp"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// MiddlewareOptions sets up [Middleware]. The zero value suits a handler that is
// an [http.ServeMux], or any router that sets the request's Pattern.
type MiddlewareOptions struct {
	// Prefix starts each stat's name. The default is "HTTP_".
	Prefix string
	// KeepMinutes is [statsset.Options.KeepMinutes] for the stats by route. The
	// default is 60.
	KeepMinutes int
	// Mux is the mux behind the handler. Give it when something between the two
	// passes on a copy of the request, as [http.TimeoutHandler] and any caller of
	// WithContext do, since the mux then sets Pattern on the copy alone. It is of
	// no use if the path changes on the way, as under [http.StripPrefix].
	Mux *http.ServeMux
	// Route names the route for another router, and replaces Mux and Pattern. It
	// is called after the handler, and returns "" if nothing matched. It must not
	// return the path, which clients choose.
	Route func(*http.Request) string
}

type middleware struct {
	m    *manager.Manager
	next http.Handler
	opts MiddlewareOptions

	// Whether a route has ever been seen, and whether one has been hidden.
	seenRoute, missedRoute atomic.Bool

	requests, errors, panics, received, sent *statsset.Counter
	latency                                  *statsset.Distribution
	inFlight                                 *statsitem.Gauge
}

// Middleware returns a handler that calls next and records each request:
//
//	HTTP_REQUESTS        route, status  requests that have ended
//	HTTP_ERRORS          route          those with a status of 500 or more
//	HTTP_LATENCY         route          the handler's time, in ms
//	HTTP_REQUEST_BYTES   route          body bytes that the handler read
//	HTTP_RESPONSE_BYTES  route          body bytes that it wrote
//	HTTP_PANICS          route          panics
//	HTTP_IN_FLIGHT                      requests in progress
//
// The route is the pattern that matched, such as "GET /users/{id}", or "(unmatched)"
// if none did. Where next hides the pattern it is "(unknown)", and the manager's
// Logger is told once. Requests that a [Handler] answers are not recorded.
//
// The status is 499 if the client left before one was written. It is 500, whatever
// was written, if the server broke the response off: by a panic, which goes on to
// the server, by [http.ErrAbortHandler], which counts as no panic, or at the write
// deadline. A hijacked connection has status 101 unless another was written, and no
// latency, and what passes over it is not counted.
//
// Move the write deadline in next, not in a handler outside this one. In HTTP/1 the last
// chunk is written after every handler has returned, so a stream that ends idle is judged
// by the deadline that the middleware knows of.
//
// Handlers with one prefix share their stats. Middleware panics if KeepMinutes is
// out of range, or the manager has one of these names with other options.
func Middleware(m *manager.Manager, next http.Handler, opts MiddlewareOptions) http.Handler {
	prefix := cmp.Or(opts.Prefix, "HTTP_")
	byRoute := func(unit, help string, more ...string) statsset.Options {
		return statsset.Options{Labels: append([]string{"route"}, more...), Unit: unit, Help: help, KeepMinutes: cmp.Or(opts.KeepMinutes, 60)}
	}
	return &middleware{
		m: m, next: next, opts: opts,
		requests: m.Counter(prefix+"REQUESTS", byRoute("", "Requests that have ended.", "status")),
		errors:   m.Counter(prefix+"ERRORS", byRoute("", "Requests that ended with a status of 500 or more.")),
		latency:  m.Distribution(prefix+"LATENCY", byRoute("ms", "Time in the handler.")),
		received: m.Counter(prefix+"REQUEST_BYTES", byRoute("bytes", "Request bodies, as far as they were read.")),
		sent:     m.Counter(prefix+"RESPONSE_BYTES", byRoute("bytes", "Response bodies.")),
		panics:   m.Counter(prefix+"PANICS", byRoute("", "Handlers that panicked.")),
		inFlight: m.Gauge(prefix+"IN_FLIGHT", statsset.Options{Help: "Requests in progress."}).Item(),
	}
}

// pageHeader tells the page's traffic from the host's. The page's script sends it, so that
// its requests are never in flight. Since any client could, only the handler's word keeps
// a request out of the other stats: it gives the response this header with no value, which
// passes through wrappers and is not sent.
const pageHeader = "Statroll-Page"

func (mw *middleware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header[pageHeader] == nil {
		mw.inFlight.Add(1)
		defer mw.inFlight.Add(-1)
	}
	start, clues := mw.m.Now(), mw.routeClues(r)
	x, inner := newExchange(w, r)
	returned := false
	defer func() {
		handBack(inner, r)
		cause := recover()
		if cause != nil {
			defer panic(cause)
		}
		if value, marked := w.Header()[pageHeader]; marked && value == nil {
			return
		}
		took := mw.m.Now().Sub(start)
		panicked := cause != nil && cause != http.ErrAbortHandler //nolint:errorlint // as the server compares it
		status := http.StatusInternalServerError
		if !panicked {
			status = x.finish(r, returned)
		}
		route := mw.route(r, clues, cmp.Or(x.written, status))

		mw.requests.Inc(route, strconv.Itoa(status))
		countIf(mw.errors, status >= http.StatusInternalServerError, route)
		countIf(mw.panics, panicked, route)
		if !x.hijacked {
			mw.latency.ObserveDuration(took, route)
		}
		mw.received.Add(x.body.read.Load(), route)
		mw.sent.Add(x.sent, route)
	}()
	mw.next.ServeHTTP(x.wrap(), inner)
	returned = true
}

// countIf makes the route's key even when there is nothing to count. Prometheus sees no
// increase in a series that is born at 1.
func countIf(c *statsset.Counter, happened bool, route string) {
	if happened {
		c.Inc(route)
	} else {
		c.AddN(0, 0, route)
	}
}
