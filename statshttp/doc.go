// Package statshttp puts stats on HTTP. [Handler] serves a live page and the
// JSON behind it, [Forward] posts each finished report to a receiver, and
// [Middleware] records a server's own requests.
//
// The handler only reads, and has no authentication of its own. Keys name a
// server's topics, routes and clients, so mount it behind the host's.
package statshttp
