package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/statroll/statroll/cmd/statroll/internal/logline"
	"github.com/statroll/statroll/internal/keytext"
)

// Role is what a stat of statshttp.Middleware counts: its name less the prefix.
type Role string

// The roles that commands ask for.
const (
	Requests Role = "REQUESTS"
	Errors   Role = "ERRORS"
	Latency  Role = "LATENCY"
)

const defaultPrefix = "HTTP_"

var middleware = map[Role]struct {
	kind logline.Kind
	Stat
}{
	Requests:         {logline.Counter, stat("route@status", "", "", "HTTP requests that have ended.", "")},
	Errors:           {logline.Counter, stat("route", "", "", "HTTP requests that ended with a status of 500 or more.", "")},
	Latency:          {logline.Timing, stat("route", "ms", "", "Time in the HTTP handler.", "")},
	"REQUEST_BYTES":  {logline.Counter, stat("route", "bytes", "", "Bytes of request bodies that the handler read.", caveatBytes)},
	"RESPONSE_BYTES": {logline.Counter, stat("route", "bytes", "", "Bytes of response bodies that the handler wrote.", caveatBytes)},
	"PANICS":         {logline.Counter, stat("route", "", "", "HTTP handlers that panicked.", "Each is also a request with status 500.")},
	"IN_FLIGHT":      {logline.Gauge, stat("", "", "", "HTTP requests in progress.", "")},
}

// MiddlewareRole returns the role of a stat, or "". A name with another prefix than
// the default has one only if the log has the counts that every request adds to.
func MiddlewareRole(name string, has func(name string) bool) Role {
	for role := range middleware {
		prefix, ok := strings.CutSuffix(name, string(role))
		if ok && (prefix == defaultPrefix || has(prefix+"REQUESTS") && has(prefix+"REQUEST_BYTES") && has(prefix+"RESPONSE_BYTES")) {
			return role
		}
	}
	return ""
}

var routeAndStatus = regexp.MustCompile(`^[^@]+@(\d{3}|\(other\))$`)

// Describe returns what the middleware's stat in this role means. A host may have
// a stat of its own with such a name, so ok is false unless its lines fit.
func (r Role) Describe(kind logline.Kind, keys []string) (s Stat, ok bool) {
	known, ok := middleware[r]
	misfit := func(key string) bool {
		switch {
		case key == keytext.Overflow:
			return false
		case kind == logline.Gauge:
			return key != ""
		case r == Requests:
			return !routeAndStatus.MatchString(key)
		}
		return key == "" || strings.ContainsRune(key, keytext.Separator) || openLabels(key) != nil
	}
	return known.Stat, ok && kind == known.kind && !slices.ContainsFunc(keys, misfit)
}

// Named returns what a name usually stands for, where there are no lines to go by.
func Named(name string) (Stat, bool) {
	if role, ok := strings.CutPrefix(name, defaultPrefix); ok {
		known, ok := middleware[Role(role)]
		return known.Stat, ok
	}
	return Lookup(name)
}
