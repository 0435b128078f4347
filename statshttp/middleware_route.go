package statshttp

import (
	"cmp"
	"net/http"
	"path"
)

const (
	unmatchedRoute = "(unmatched)"
	unknownRoute   = "(unknown)"

	hiddenRouteWarning = "statshttp.Middleware cannot see which route a request matched, and records it as " + unknownRoute +
		". Mount it directly around the ServeMux, inside any wrapper such as StripPrefix; or pass the mux as MiddlewareOptions.Mux." +
		" With chi, mount it last, through Use. With gorilla/mux or another router, pass MiddlewareOptions.Route"
)

// routeClues is what a request says of its route before the handler, which may change it.
type routeClues struct {
	path    string
	outer   string // the pattern of a mux around the middleware
	pattern string // the route, unless the handler sets another
}

func (mw *middleware) routeClues(r *http.Request) routeClues {
	clues := routeClues{path: r.URL.Path, outer: r.Pattern, pattern: r.Pattern}
	if mw.opts.Mux != nil {
		_, clues.pattern = mw.opts.Mux.Handler(r)
	}
	return clues
}

// route names the route of a request that was answered with a status.
func (mw *middleware) route(r *http.Request, clues routeClues, status int) string {
	if mw.opts.Route != nil {
		return cmp.Or(mw.opts.Route(r), unmatchedRoute)
	}
	pattern := clues.pattern
	if r.Pattern != clues.outer {
		pattern = r.Pattern
	}
	redirected := status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect
	// When the mux redirects to add a slash it can give the client's path as the pattern.
	if redirected && pattern == path.Clean(clues.path)+"/" {
		return unmatchedRoute
	}
	if pattern != "" {
		if !mw.seenRoute.Load() {
			mw.seenRoute.Store(true)
		}
		return pattern
	}
	if _, direct := mw.next.(*http.ServeMux); direct {
		return unmatchedRoute
	}
	// These are a router's answers when nothing matches. A handler can give them too, so
	// they tell nothing once the routes have proved to be hidden.
	refused := redirected || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	seen := mw.seenRoute.Load()
	if refused && (seen || !mw.missedRoute.Load()) {
		return unmatchedRoute
	}
	// Where routes can be seen, a wrapper that turns a request away before the router is no mistake.
	if status < http.StatusBadRequest || !seen && mw.opts.Mux == nil {
		mw.missedRoute.Store(true)
		mw.m.WarnOnce(hiddenRouteWarning)
	}
	return unknownRoute
}
