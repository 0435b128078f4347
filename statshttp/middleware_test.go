package statshttp_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
	"github.com/statroll/statroll/statslog"
)

// sums maps a stat's keys to their sums or levels.
type sums = map[string]float64

func sumsOf(m *manager.Manager, stat string) sums {
	all := sums{}
	for _, row := range m.Read(manager.Query{}).Stat(stat).Rows {
		all[row.Key] = row.Value()
	}
	return all
}

// unstarted returns a manager on the system's clock, with no goroutine to stop.
func unstarted(t testing.TB) *manager.Manager {
	m, err := manager.New(manager.Options{})
	require.NoError(t, err)
	return m
}

// serveOnce serves a handler on loopback, and returns a wait for its one request.
func serveOnce(t *testing.T, h http.Handler, errorLog io.Writer) (server *httptest.Server, wait func()) {
	done := make(chan struct{})
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(done)
		h.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(errorLog, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server, func() { <-done }
}

func TestMiddlewareRecordsWhatTheClientGot(t *testing.T) {
	type writer = http.ResponseWriter
	for name, c := range map[string]struct {
		method         string
		serve          func(writer, *http.Request)
		status         int
		received, sent float64
	}{
		"nothing":   {"GET", func(writer, *http.Request) {}, 200, 0, 0},
		"an error":  {"GET", func(w writer, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) }, 403, 0, 3},
		"a failure": {"GET", func(w writer, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }, 500, 0, 0},
		"a string": {"GET", func(w writer, _ *http.Request) {
			_, _ = io.WriteString(w, "four")
			w.WriteHeader(http.StatusInternalServerError)
		}, 200, 0, 4},
		"head": {"HEAD", func(w writer, _ *http.Request) { fmt.Fprint(w, "four") }, 200, 0, 0},
		"hints": {"GET", func(w writer, _ *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusCreated)
			w.WriteHeader(http.StatusInternalServerError)
		}, 201, 0, 0},
		"a flush": {"GET", func(w writer, _ *http.Request) {
			_ = http.NewResponseController(w).Flush()
			w.WriteHeader(http.StatusInternalServerError)
		}, 200, 0, 0},
		"no bytes": {"GET", func(w writer, _ *http.Request) { _, _ = w.Write(nil); w.WriteHeader(http.StatusInternalServerError) }, 200, 0, 0},
		"bad source": {"GET", func(w writer, _ *http.Request) {
			_, _ = io.Copy(w, iotest.ErrReader(io.ErrClosedPipe))
			w.WriteHeader(http.StatusBadGateway)
		}, 502, 0, 0},
		"an echo":   {"POST", func(w writer, r *http.Request) { _, _ = io.Copy(w, r.Body) }, 200, 7, 7},
		"half read": {"POST", func(_ writer, r *http.Request) { _, _ = io.CopyN(io.Discard, r.Body, 3) }, 200, 3, 0},
	} {
		test := func(t *testing.T, wrap func(writer) writer) {
			m, mux := unstarted(t), http.NewServeMux()
			mux.HandleFunc("/a/{id}", c.serve)
			recorded := statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{})
			server, wait := serveOnce(t, http.HandlerFunc(func(w writer, r *http.Request) { recorded.ServeHTTP(wrap(w), r) }), io.Discard)
			request, err := http.NewRequest(c.method, server.URL+"/a/1", nil)
			require.NoError(t, err)
			if c.method == http.MethodPost {
				request.Body = io.NopCloser(strings.NewReader("chunked"))
			}
			response, err := server.Client().Do(request)
			require.NoError(t, err)
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			wait()

			assert.Equal(t, c.status, response.StatusCode)
			assert.Len(t, body, int(c.sent))
			assert.Equal(t, sums{fmt.Sprint("/a/{id}@", c.status): 1}, sumsOf(m, "HTTP_REQUESTS"))
			assert.Equal(t, sums{"/a/{id}": c.received}, sumsOf(m, "HTTP_REQUEST_BYTES"))
			assert.Equal(t, sums{"/a/{id}": c.sent}, sumsOf(m, "HTTP_RESPONSE_BYTES"))
			assert.Equal(t, sums{"/a/{id}": 0}, sumsOf(m, "HTTP_PANICS"))
			assert.Equal(t, c.status >= 500, sumsOf(m, "HTTP_ERRORS")["/a/{id}"] == 1)
		}
		t.Run(name, func(t *testing.T) { test(t, func(w writer) writer { return w }) })
		t.Run(name+", wrapped", func(t *testing.T) { test(t, func(w writer) writer { return onlyUnwrap{w} }) })
	}
}

func brokenHandler(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusOK)
	panic("out of range")
}

func TestMiddlewareOnPanics(t *testing.T) {
	for name, c := range map[string]struct {
		serve   http.HandlerFunc
		timeout bool
		status  string
		panics  sums
		logged  string
	}{
		"a panic":            {brokenHandler, false, "500", sums{"/a": 1}, "(?s)out of range.*brokenHandler"},
		"behind the timeout": {brokenHandler, true, "500", sums{"/a": 1}, "out of range"},
		"an abort":           {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, false, "500", sums{"/a": 0}, "^$"},
		"a late abort": {func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusPartialContent)
			panic(http.ErrAbortHandler)
		}, false, "500", sums{"/a": 0}, "^$"},
		"an exit": {func(http.ResponseWriter, *http.Request) { runtime.Goexit() }, false, "500", sums{"/a": 0}, "^$"},
	} {
		t.Run(name, func(t *testing.T) {
			m, mux := unstarted(t), http.NewServeMux()
			mux.Handle("/a", c.serve)
			next := http.Handler(mux)
			if c.timeout {
				next = http.TimeoutHandler(mux, time.Hour, "")
			}
			var logged bytes.Buffer
			server, _ := serveOnce(t, statshttp.Middleware(m, next, statshttp.MiddlewareOptions{Mux: mux}), &logged)
			_, err := server.Client().Get(server.URL + "/a") //nolint:bodyclose // there is no response
			require.Error(t, err, "the server still cuts the connection")
			server.Close()

			assert.Regexp(t, c.logged, logged.String())
			assert.Equal(t, sums{"/a@" + c.status: 1}, sumsOf(m, "HTTP_REQUESTS"))
			assert.Equal(t, sums{"/a": 1}, sumsOf(m, "HTTP_ERRORS"))
			assert.Equal(t, c.panics, sumsOf(m, "HTTP_PANICS"))
			assert.Equal(t, sums{"": 0}, sumsOf(m, "HTTP_IN_FLIGHT"))
		})
	}
}

func TestMiddlewareBehindATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, mux := unstarted(t), http.NewServeMux()
		mux.HandleFunc("/sleep/{time}", func(_ http.ResponseWriter, r *http.Request) {
			d, _ := time.ParseDuration(r.PathValue("time"))
			time.Sleep(d)
		})
		handler := statshttp.Middleware(m, http.TimeoutHandler(mux, time.Second, "late"), statshttp.MiddlewareOptions{Mux: mux})
		go fetch(handler, "/sleep/250us")
		go fetch(handler, "/sleep/2s")
		synctest.Wait()
		assert.Equal(t, sums{"": 2}, sumsOf(m, "HTTP_IN_FLIGHT"))
		time.Sleep(3 * time.Second)

		assert.Equal(t, sums{"": 0}, sumsOf(m, "HTTP_IN_FLIGHT"))
		assert.Equal(t, sums{"/sleep/{time}@200": 1, "/sleep/{time}@503": 1}, sumsOf(m, "HTTP_REQUESTS"))
		assert.Equal(t, sums{"/sleep/{time}": 1000.25}, sumsOf(m, "HTTP_LATENCY"))
	})
}

func TestMiddlewareRoutes(t *testing.T) {
	ok := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	mux, inner := http.NewServeMux(), http.NewServeMux()
	inner.Handle("/api/v1/{name}", ok)
	mux.Handle("/api/v1/", inner)
	mux.Handle("GET /api/users/{id}", ok)
	mux.Handle("/api/dirs/{name}/", ok)
	timed := http.TimeoutHandler(mux, time.Hour, "")
	header := func(r *http.Request) string { return r.Header.Get("Route") }
	router := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { r.Header.Set("Route", "own") })
	type options = statshttp.MiddlewareOptions
	for _, c := range []struct {
		next               http.Handler
		opts               options
		method, path, want string
	}{
		{mux, options{}, "GET", "/api/users/7", `GET\x20/api/users/{id}@200`},
		{mux, options{}, "PUT", "/api/users/7", "(unmatched)@405"},
		{mux, options{}, "GET", "/api/absent", "(unmatched)@404"},
		{mux, options{}, "CONNECT", "/api/dirs/chosen", "(unmatched)@30"},
		{mux, options{Mux: mux}, "GET", "/api/v1/x", "/api/v1/{name}@200"},
		{timed, options{Mux: mux}, "GET", "/api/users/7", `GET\x20/api/users/{id}@200`},
		{timed, options{Mux: mux}, "GET", "/api/absent", "(unmatched)@404"},
		{router, options{Route: header}, "GET", "/api/x", "own@200"},
		{mux, options{Route: header}, "GET", "/api/v1/x", "(unmatched)@200"},
	} {
		for _, mounted := range []bool{false, true} {
			m := unstarted(t)
			c.opts.Prefix = "API_"
			handler := statshttp.Middleware(m, c.next, c.opts)
			if mounted {
				outer := http.NewServeMux()
				outer.Handle("/api/", handler)
				handler = outer
			}
			request := httptest.NewRequest(http.MethodGet, c.path, nil)
			request.Method = c.method
			handler.ServeHTTP(httptest.NewRecorder(), request)
			rows := m.Read(manager.Query{}).Stat("API_REQUESTS").Rows
			require.Len(t, rows, 1)
			assert.Contains(t, rows[0].Key, c.want, "%s %s, mounted: %v", c.method, c.path, mounted)
		}
	}
}

// statusLine sends a raw request and returns the first line of the reply.
func statusLine(t *testing.T, server *httptest.Server, request string) string {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	fmt.Fprint(conn, request)
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

func TestMiddlewareLetsAServerRefuseABodyUnread(t *testing.T) {
	server, _ := serveOnce(t, statshttp.Middleware(unstarted(t), http.NotFoundHandler(), statshttp.MiddlewareOptions{}), io.Discard)
	const headOnly = "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999\r\n\r\n"
	assert.Equal(t, "HTTP/1.1 404 Not Found", statusLine(t, server, headOnly))
}

func TestMiddlewareHandsBackThePatternItsValuesAndTheForm(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("a", "b"))
	require.NoError(t, form.Close())
	request := httptest.NewRequest(http.MethodPost, "/upload/7", &body)
	request.Header.Set("Content-Type", form.FormDataContentType())
	mux := http.NewServeMux()
	mux.HandleFunc("/upload/{id}", func(_ http.ResponseWriter, r *http.Request) { assert.Equal(t, "b", r.FormValue("a")) })

	statshttp.Middleware(unstarted(t), mux, statshttp.MiddlewareOptions{}).ServeHTTP(httptest.NewRecorder(), request)
	assert.Equal(t, "/upload/{id}", request.Pattern)
	assert.Equal(t, "7", request.PathValue("id"))
	assert.Equal(t, "b", request.Form.Get("a"))
	assert.NotNil(t, request.MultipartForm, "the server removes an upload's files through it")
}

func TestMiddlewareSaysOnceThatRoutesAreHidden(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/users/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("id") == "gone" {
			http.NotFound(w, r)
		}
	})
	copying := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { mux.ServeHTTP(w, r.WithContext(r.Context())) })
	guard := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/admin" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
	hidden := sums{"(unknown)@200": 2, "(unknown)@404": 2}
	for name, c := range map[string]struct {
		next     http.Handler
		mux      *http.ServeMux
		prefix   string
		want     sums
		warnings int
	}{
		"WithContext":           {copying, nil, "", hidden, 1},
		"TimeoutHandler":        {http.TimeoutHandler(mux, time.Hour, ""), nil, "", hidden, 1},
		"MaxBytesHandler":       {http.MaxBytesHandler(mux, 1), nil, "", hidden, 1},
		"StripPrefix":           {http.StripPrefix("/v1", mux), nil, "/v1", hidden, 1},
		"StripPrefix, with Mux": {http.StripPrefix("/v1", mux), mux, "/v1", hidden, 1},
		"WithContext, with Mux": {copying, mux, "", sums{"/users/{id}@200": 2, "/users/{id}@404": 1, "(unmatched)@404": 1}, 0},
		"a guard":               {guard, nil, "", sums{"/users/{id}@200": 2, "/users/{id}@404": 1, "(unknown)@401": 1}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var logged bytes.Buffer
				m, err := manager.New(manager.Options{Logger: slog.New(slog.NewTextHandler(&logged, nil))})
				require.NoError(t, err)
				handler := statshttp.Middleware(m, c.next, statshttp.MiddlewareOptions{Mux: c.mux})
				for _, path := range []string{"/users/secret", "/users/secret", "/users/gone", "/admin"} {
					fetch(handler, c.prefix+path)
				}
				synctest.Wait()
				assert.Equal(t, c.want, sumsOf(m, "HTTP_REQUESTS"))
				assert.Equal(t, c.warnings, strings.Count(logged.String(), "cannot see which route"))
				assert.NotContains(t, logged.String(), "secret")
			})
		})
	}
}

func TestARoutesErrorsStartAtZeroAndPrintNothing(t *testing.T) {
	r, mux := newRig(t, statshttp.Options{}), http.NewServeMux()
	var lines bytes.Buffer
	require.NoError(t, r.Subscribe("log", statslog.Consumer(&lines, statslog.Options{}), manager.SubscribeOptions{}))
	mux.HandleFunc("/a", func(http.ResponseWriter, *http.Request) {})
	fetch(statshttp.Middleware(r.Manager, mux, statshttp.MiddlewareOptions{}), "/a")
	r.run(2 * time.Minute)
	assert.Equal(t, sums{"/a": 0}, sumsOf(r.Manager, "HTTP_ERRORS"))
	assert.Contains(t, lines.String(), "[HTTP_REQUESTS] [/a@200]")
	assert.NotContains(t, lines.String(), "[HTTP_ERRORS] [/a]")
}

func TestThePageIsNotTheHostsTraffic(t *testing.T) {
	m, mux := unstarted(t), http.NewServeMux()
	mux.Handle("/stats/", statshttp.Handler(m, statshttp.Options{}))
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { maps.Copy(w.Header(), r.Header) })
	server := httptest.NewServer(statshttp.Middleware(m, http.TimeoutHandler(mux, time.Hour, ""), statshttp.MiddlewareOptions{Mux: mux}))
	defer server.Close()
	asPage := func(path string) string {
		request, err := http.NewRequest(http.MethodGet, server.URL+path, nil)
		require.NoError(t, err)
		request.Header.Set("Statroll-Page", "1")
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		return string(body)
	}
	asPage("/stats/")
	asPage("/stats/assets/main.js")
	assert.Contains(t, asPage("/stats/api/rows?stat=HTTP_IN_FLIGHT"), `"value":0,`)
	asPage("/echo")
	server.Close()
	assert.Equal(t, sums{"/echo@200": 1}, sumsOf(m, "HTTP_REQUESTS"), "a client's word hides nothing")
}

func TestMiddlewareWithoutAManager(t *testing.T) {
	handler := statshttp.Middleware(nil, http.NotFoundHandler(), statshttp.MiddlewareOptions{})
	assert.Equal(t, http.StatusNotFound, fetch(handler, "/").Code)
}
