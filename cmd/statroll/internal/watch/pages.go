package watch

import (
	"cmp"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strings"
)

// listen takes a port without a host as one on loopback. For "off" it returns nil.
func listen(address string) (net.Listener, error) {
	if address == "off" {
		return nil, nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil {
		return nil, fmt.Errorf("the page cannot be served: %w; give --listen another address, or off", err)
	}
	return listener, nil
}

var index = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="refresh" content="5">
<title>statroll watch</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { width: 100%; border-collapse: collapse }
th, td { padding: .5rem 1rem .5rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; overflow-wrap: anywhere }
.down { color: light-dark(#b3261e, #f2b8b5) }
</style>
<h1>statroll watch</h1>
<table>
<tr><th>Target<th>State<th>Busiest stats
{{range .}}<tr><td><a href="./{{.Name}}/">{{.Name}}</a><td{{if .Down}} class="down"{{end}}>{{.State}}<td>{{range .Busiest}}{{.}}<br>{{end}}
{{end}}</table>
`))

// pages serves each target's page under its name. At the root is the only one's, or a list.
func pages(targets []*target, loopback bool) http.Handler {
	named := map[string]*target{}
	for _, t := range targets {
		named[t.name] = t
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch t := named[name]; {
		case loopback && !isLocal(r.Host):
			http.Error(w, "the page is on loopback: ask for it as localhost or by number", http.StatusForbidden)
		case t != nil && !slash:
			http.Redirect(w, r, r.URL.EscapedPath()+"/", http.StatusTemporaryRedirect)
		case t != nil:
			t.servePage(w, r)
		case len(targets) == 1:
			targets[0].servePage(w, r)
		case r.URL.Path == "/":
			serveIndex(w, targets)
		default:
			http.NotFound(w, r)
		}
	})
}

// isLocal keeps out a web site that has pointed its own name at loopback.
func isLocal(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host) != nil
}

func (t *target) servePage(w http.ResponseWriter, r *http.Request) {
	if s := t.current(); s.page != nil {
		s.page.ServeHTTP(w, r)
	} else {
		w.Header().Set("Refresh", "1")
		http.Error(w, t.name+" is "+s.describe(), http.StatusServiceUnavailable)
	}
}

func serveIndex(w http.ResponseWriter, targets []*target) {
	type row struct {
		Name, State string
		Down        bool
		Busiest     []string
	}
	var rows []row
	for _, t := range targets {
		s := t.current()
		r := row{Name: t.name, State: s.describe(), Down: s.fault != nil}
		for _, stat := range s.busiest(busiestShown) {
			r.Busiest = append(r.Busiest, fmt.Sprintf("%s, %.2f a second", stat.Name, stat.Total.TPS()))
		}
		rows = append(rows, r)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'")
	_ = index.Execute(w, rows) // the client has gone
}
