package statshttp

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/storestats"
	"github.com/statroll/statroll/subscriberstats"
)

// Options sets up a [Handler]. The zero value serves every stat of the manager.
//
// The callbacks are called for requests, one call of each at a time, and must
// not change a map that they have returned. If one panics or takes over two
// seconds, its own route fails and no other.
type Options struct {
	// Title names the server on the page. The default is "statroll".
	Title string
	// Properties gives text to show, such as a version or an address. It turns on
	// api/properties.
	Properties func() map[string]string

	// Broker turns on api/broker-stats, which is RocketMQ's ViewBrokerStatsData.
	Broker *storestats.Broker
	// Runtime gives the broker's runtime map, as [storestats.Runtime.Map] makes
	// it. It turns on api/runtime and its view.
	Runtime func() map[string]string
	// Subscribers turns on api/subscribers and its view, which have Impala's names.
	Subscribers []*subscriberstats.Subscriber
}

type handler struct {
	m      *manager.Manager
	opts   Options
	routes map[string]route
	reads  map[string]route // those of the routes that only read the engine

	pageReading sync.Mutex
}

// route answers one JSON request with a value to encode.
type route func(*http.Request) (any, error)

// Handler returns the live page and its JSON, which the manual describes. It
// works under any prefix that ends in a slash, stripped or not:
//
//	mux.Handle("GET /stats/", statshttp.Handler(m, statshttp.Options{}))
//
// It takes GET and HEAD, resets nothing and creates no key. It is safe for
// concurrent use, and goes on answering after the manager's Close.
func Handler(m *manager.Manager, opts Options) http.Handler {
	opts.Subscribers = slices.Clone(opts.Subscribers)
	h := &handler{m: m, opts: opts}
	h.reads = map[string]route{"stats": h.stats, "rows": h.rows, "history": h.history, "failures": h.failures, "changes": h.changes}
	h.routes = maps.Clone(h.reads)
	if opts.Properties != nil {
		h.routes["properties"] = (&textSource{name: "Properties", fill: opts.Properties}).serve
	}
	if opts.Broker != nil {
		h.routes["broker-stats"] = h.brokerStats
	}
	if opts.Runtime != nil {
		h.routes["runtime"] = (&textSource{name: "Runtime", fill: opts.Runtime}).serve
	}
	if len(opts.Subscribers) > 0 {
		h.routes["subscribers"] = h.subscribers
	}
	return h
}

func (h *handler) routeNames() []string { return slices.Sorted(maps.Keys(h.routes)) }

// The page needs its own scripts, styles and JSON and nothing else. Trusted
// types make the browser refuse any attempt to parse text as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"

// ServeHTTP routes by the end of the path, since the prefix is unknown.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()[pageHeader] = nil
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		writeError(w, r, refuse(http.StatusMethodNotAllowed, "the stats are read-only: use GET or HEAD"))
		return
	}

	dir, name := path.Split(r.URL.Path)
	folder := path.Base(dir)
	if name == "" {
		servePage(w, r)
	} else if serve, ok := h.routes[name]; ok && folder == "api" {
		if r.Header[pageHeader] != nil && h.reads[name] != nil {
			serve = h.timed(w.Header(), serve)
		}
		serveJSON(w, r, serve)
	} else if folder != "assets" || !serveAsset(w, r, name) {
		writeError(w, r, refuse(http.StatusNotFound,
			"no such route: the page's address ends in a slash, and under api/ this host serves %s", listed(h.routeNames())))
	}
}

// timed runs the page's reads one at a time, so that open pages never take more than a
// core, and says how long each took, by which the page paces itself.
func (h *handler) timed(header http.Header, read route) route {
	return func(r *http.Request) (any, error) {
		h.pageReading.Lock()
		defer h.pageReading.Unlock()
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		defer func(began time.Time) {
			header.Set("Server-Timing", fmt.Sprintf("read;dur=%.2f", time.Since(began).Seconds()*1000))
		}(time.Now())
		return read(r)
	}
}
