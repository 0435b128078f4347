package statshttp

import (
	"cmp"
	"net/http"
	"path"
	"strconv"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statsitem"
	"github.com/statroll/statroll/statsset"
)

// MiddlewareOptions sets up [Middleware]. The zero value suits a handler that is
// an [http.ServeMux], or any router that sets the request's Pattern.
type MiddlewareOptions struct {
	// Prefix starts each stat's name. The default is "HTTP_".
	Prefix string
	// KeepMinutes is [statsset.Options.KeepMinutes] for the stats by route, as for
	// an error ratio or a p99 over the last five minutes.
	KeepMinutes int
	// Mux is the mux behind the handler. Give it when something between the two
	// passes on a copy of the request, as [http.TimeoutHandler] and any caller of
	// WithContext do, since the mux then sets Pattern on the copy alone.
	Mux *http.ServeMux
	// Route names the route for another router, and replaces Mux and Pattern. It
	// is called after the handler, and returns "" if nothing matched. It must not
	// return the path, which clients choose.
	Route func(*http.Request) string
}

const unmatchedRoute = "(unmatched)"

type middleware struct {
	m    *manager.Manager
	next http.Handler
	opts MiddlewareOptions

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
// The route is the pattern that matched, such as "GET /users/{id}", or else
// "(unmatched)". A panic counts as status 500 and goes on to the server.
// [http.ErrAbortHandler] counts as no panic, and keeps a status that was already
// written. A hijacked connection has status 101 unless another was written, and
// no latency, and what passes over it is not counted.
//
// Handlers with one prefix share their stats. Middleware panics if KeepMinutes is
// out of range, or the manager has one of these names with other options.
func Middleware(m *manager.Manager, next http.Handler, opts MiddlewareOptions) http.Handler {
	prefix := cmp.Or(opts.Prefix, "HTTP_")
	byRoute := func(unit, help string, more ...string) statsset.Options {
		return statsset.Options{Labels: append([]string{"route"}, more...), Unit: unit, Help: help, KeepMinutes: opts.KeepMinutes}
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

func (mw *middleware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{start: mw.m.Now(), head: r.Method == http.MethodHead, path: r.URL.Path, outerPattern: r.Pattern, pattern: r.Pattern}
	if mw.opts.Mux != nil {
		// A handler that has timed out still runs, and may change the URL, so ask first.
		_, x.pattern = mw.opts.Mux.Handler(r)
	}
	inner := x.countBody(r)
	mw.inFlight.Add(1)
	returned := false
	defer func() {
		mw.inFlight.Add(-1)
		if inner != r {
			// Outer handlers read the pattern, and the server removes the form's files.
			r.Pattern, r.MultipartForm = inner.Pattern, inner.MultipartForm
		}
		cause := recover()
		if cause != nil {
			defer panic(cause)
		}
		route := mw.route(x, inner)
		if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // as the server compares it
			mw.panics.Inc(route)
			x.status = http.StatusInternalServerError
		} else if !returned {
			x.setStatus(http.StatusInternalServerError)
		}
		mw.record(x, route)
	}()
	mw.next.ServeHTTP(x.watch(w), inner)
	returned = true
}

func (mw *middleware) route(x *exchange, r *http.Request) string {
	if mw.opts.Route != nil {
		return cmp.Or(mw.opts.Route(r), unmatchedRoute)
	}
	pattern := x.pattern
	if r.Pattern != x.outerPattern {
		pattern = r.Pattern
	}
	// When the mux redirects to add a slash it can give the client's path as the pattern.
	redirected := x.status == http.StatusMovedPermanently || x.status == http.StatusTemporaryRedirect
	if pattern == "" || redirected && pattern == path.Clean(x.path)+"/" {
		return unmatchedRoute
	}
	return pattern
}

func (mw *middleware) record(x *exchange, route string) {
	mw.requests.Inc(route, strconv.Itoa(cmp.Or(x.status, http.StatusOK)))
	if x.status >= http.StatusInternalServerError {
		mw.errors.Inc(route)
	}
	if !x.hijacked {
		mw.latency.ObserveDuration(mw.m.Now().Sub(x.start), route)
	}
	if x.head {
		x.sent = 0 // the server discards the body
	}
	mw.received.Add(x.body.read.Load(), route)
	mw.sent.Add(x.sent, route)
}
