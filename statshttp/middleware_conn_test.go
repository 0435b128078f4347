package statshttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/manager"
	"github.com/statroll/statroll/statshttp"
)

// wire is a loopback server with the middleware around one route, for one request.
type wire struct {
	*httptest.Server
	m    *manager.Manager
	done chan struct{}
}

// overBothProtocols runs a test with a way to start servers of HTTP/1.1, and again of HTTP/2.
func overBothProtocols(t *testing.T, test func(t *testing.T, start func(http.Handler, time.Duration) *wire)) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(h http.Handler, writeTimeout time.Duration) *wire {
				w, mux := &wire{m: unstarted(t), done: make(chan struct{})}, http.NewServeMux()
				mux.Handle("/", h)
				recorded := statshttp.Middleware(w.m, mux, statshttp.MiddlewareOptions{})
				w.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
					defer close(w.done)
					assert.Equal(t, http2, r.ProtoMajor == 2)
					if r.URL.Path == "/patient" {
						assert.NoError(t, http.NewResponseController(rw).SetWriteDeadline(time.Time{}))
					}
					if r.URL.Path == "/wrapped" {
						rw = struct{ http.ResponseWriter }{rw}
					}
					recorded.ServeHTTP(rw, r)
				}))
				var protocols http.Protocols
				protocols.SetHTTP1(!http2)
				protocols.SetUnencryptedHTTP2(http2)
				w.Config.Protocols, w.Config.WriteTimeout = &protocols, writeTimeout
				w.Start()
				w.Client().Transport.(*http.Transport).Protocols = &protocols
				t.Cleanup(w.Close)
				return w
			})
		})
	}
}

// get reads a whole reply. It calls onHeader, if given, once the header has arrived.
func (w *wire) get(ctx context.Context, path string, onHeader func()) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL+path, nil)
	if err != nil {
		return err
	}
	response, err := w.Client().Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if onHeader != nil {
		onHeader()
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (w *wire) recorded(t *testing.T, status string, errors float64) {
	t.Helper()
	<-w.done
	assert.Equal(t, sums{"/@" + status: 1}, sumsOf(w.m, "HTTP_REQUESTS"))
	assert.Equal(t, sums{"/": errors}, sumsOf(w.m, "HTTP_ERRORS"))
	assert.Equal(t, sums{"/": 0}, sumsOf(w.m, "HTTP_PANICS"))
}

// proxyTo returns a reverse proxy for a loopback server with this handler.
func proxyTo(t *testing.T, upstream http.HandlerFunc) http.Handler {
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = server.Client().Transport, log.New(io.Discard, "", 0)
	return proxy
}

func TestAClientThatLeavesIsNoServerError(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		for name, wrap := range map[string]func(http.HandlerFunc) http.Handler{
			"nothing is written":         func(h http.HandlerFunc) http.Handler { return h },
			"a proxy writes 502":         func(h http.HandlerFunc) http.Handler { return proxyTo(t, h) },
			"TimeoutHandler writes 503":  func(h http.HandlerFunc) http.Handler { return http.TimeoutHandler(h, time.Hour, "") },
			"the handler answers anyway": func(h http.HandlerFunc) http.Handler { return then(h, "late") },
		} {
			t.Run(name, func(t *testing.T) {
				ctx, leave := context.WithCancel(t.Context())
				w := start(wrap(func(_ http.ResponseWriter, r *http.Request) { leave(); <-r.Context().Done() }), time.Hour)
				require.ErrorIs(t, w.get(ctx, "/", nil), context.Canceled)
				w.recorded(t, "499", 0)
			})
		}
		t.Run("a proxy aborts in mid-body", func(t *testing.T) {
			ctx, leave := context.WithCancel(t.Context())
			w := start(proxyTo(t, func(w http.ResponseWriter, r *http.Request) { flush(w); <-r.Context().Done() }), 0)
			require.ErrorIs(t, w.get(ctx, "/", leave), context.Canceled)
			w.recorded(t, "200", 0)
		})
	})
}

func flush(w http.ResponseWriter) {
	fmt.Fprint(w, "some")
	_ = http.NewResponseController(w).Flush()
}

func then(h http.HandlerFunc, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { h(w, r); fmt.Fprint(w, body) }
}

func TestAResponseThatIsCutOffIsAnError(t *testing.T) {
	const timeout = 100 * time.Millisecond
	overrun := func(http.ResponseWriter, *http.Request) { time.Sleep(2 * timeout) }
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		for name, c := range map[string]struct {
			serve   http.Handler
			timeout time.Duration
		}{
			"the upstream dies":          {proxyTo(t, func(w http.ResponseWriter, _ *http.Request) { flush(w); panic(http.ErrAbortHandler) }), 0},
			"a late reply in the buffer": {then(overrun, "short"), timeout},
			"a late reply beyond it":     {then(overrun, string(make([]byte, 1<<20))), timeout},
			"a late reply with no body":  {http.HandlerFunc(overrun), timeout},
			"only the end is late":       {http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { flush(w); overrun(w, r) }), timeout},
			"a proxy's stream is idle":   {proxyTo(t, func(w http.ResponseWriter, r *http.Request) { flush(w); overrun(w, r) }), timeout},
			"the handler's own deadline": {then(func(w http.ResponseWriter, r *http.Request) {
				assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout)))
				overrun(w, r)
			}, "short"), 0},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w := start(c.serve, c.timeout)
				require.Error(t, w.get(t.Context(), "/", nil))
				w.recorded(t, "500", 1)
			})
		}
		t.Run("behind a writer that cannot flush", func(t *testing.T) {
			w := start(then(overrun, "short"), timeout)
			require.Error(t, w.get(t.Context(), "/wrapped", nil))
			w.recorded(t, "500", 1)
		})
	})
}

func TestAWholeReplyPastTheDeadlineIsNoError(t *testing.T) {
	const timeout = time.Second // the outer handler must get to lift it, however slow the machine
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		var requests sync.WaitGroup
		defer requests.Wait()
		succeeds := func(path string, serve http.HandlerFunc) {
			w := start(serve, timeout)
			requests.Go(func() {
				assert.NoError(t, w.get(t.Context(), path, nil))
				w.recorded(t, "200", 0)
			})
		}
		succeeds("/patient", then(func(http.ResponseWriter, *http.Request) { time.Sleep(timeout) }, "short"))
		succeeds("/patient", func(w http.ResponseWriter, _ *http.Request) { flush(w); time.Sleep(timeout); flush(w) })
		if strings.HasSuffix(t.Name(), "HTTP1") { // in HTTP/2 a stream has an end of its own
			succeeds("/", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "4")
				flush(w)
				time.Sleep(timeout)
			})
		}
	})
}

func TestAClientThatLeavesAStreamPastALiftedDeadlineIsNoError(t *testing.T) {
	const timeout = time.Second // as above
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		var requests sync.WaitGroup
		defer requests.Wait()
		for _, wrap := range []func(http.HandlerFunc) http.Handler{
			func(h http.HandlerFunc) http.Handler { return h },
			func(h http.HandlerFunc) http.Handler { return proxyTo(t, h) },
		} {
			ctx, leave := context.WithCancel(t.Context())
			w := start(wrap(func(w http.ResponseWriter, r *http.Request) { flush(w); <-r.Context().Done() }), timeout)
			requests.Go(func() {
				assert.ErrorIs(t, w.get(ctx, "/patient", func() { time.Sleep(timeout); leave() }), context.Canceled)
				w.recorded(t, "200", 0)
			})
		}
	})
}

func TestTheServersWriterKeepsItsMethods(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		w := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			server := reflect.TypeOf(w.(interface{ Unwrap() http.ResponseWriter }).Unwrap())
			for i := range server.NumMethod() {
				assert.True(t, reflect.ValueOf(w).MethodByName(server.Method(i).Name).IsValid(), server.Method(i).Name)
			}
			_, hijacks := w.(http.Hijacker)
			assert.Equal(t, r.ProtoMajor == 1, hijacks)
			controller := http.NewResponseController(w)
			assert.NoError(t, errors.Join(controller.EnableFullDuplex(), controller.SetReadDeadline(time.Time{})))
			assert.ErrorIs(t, w.(http.Pusher).Push("/a", nil), http.ErrNotSupported)
		}), 0)
		require.NoError(t, w.get(t.Context(), "/", nil))
		w.recorded(t, "200", 0)
	})
}

func TestAFlusherSendsWhatItHas(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		arrived := make(chan struct{})
		w := start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			select {
			case <-arrived:
			case <-time.After(10 * time.Second):
				t.Error("the header has not arrived")
			}
		}), 0)
		require.NoError(t, w.get(t.Context(), "/", func() { close(arrived) }))
		w.recorded(t, "200", 0)
	})
}

func TestADeadlineThatIsLiftedTooLateStillCutsAStreamOff(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		const timeout = 100 * time.Millisecond
		w := start(then(func(w http.ResponseWriter, r *http.Request) {
			if time.Sleep(2 * timeout); r.ProtoMajor == 2 {
				<-r.Context().Done()
			}
			assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
		}, "short"), timeout)
		if err := w.get(t.Context(), "/", nil); strings.HasSuffix(t.Name(), "HTTP1") { // where only a write can time out
			require.NoError(t, err)
			w.recorded(t, "200", 0)
		} else {
			require.Error(t, err)
			w.recorded(t, "500", 1)
		}
	})
}

// With a length, the copy goes straight to the connection, and leaves no error for a later flush.
func TestACopyThatIsCutOffIsAnError(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.Handler, time.Duration) *wire) {
		const size = 1 << 20
		w := start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			flush(w)
			assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Now()))
			time.Sleep(100 * time.Millisecond)
			_, err := io.CopyN(w, strings.NewReader(strings.Repeat("a", size)), size-int64(len("some")))
			assert.Error(t, err)
			assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
		}), 0)
		require.Error(t, w.get(t.Context(), "/", nil))
		w.recorded(t, "500", 1)
	})
}

func TestAPlainWriterRefusesWhatItCannotDo(t *testing.T) {
	m, mux, reply := unstarted(t), http.NewServeMux(), httptest.NewRecorder()
	ctx, leave := context.WithCancel(t.Context())
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		assert.NotImplements(t, (*http.Flusher)(nil), w)
		controller := http.NewResponseController(w)
		_, _, hijacking := controller.Hijack()
		for _, err := range []error{hijacking, controller.Flush(), controller.SetWriteDeadline(time.Unix(1, 0))} {
			assert.ErrorIs(t, err, http.ErrNotSupported)
		}
		w.WriteHeader(http.StatusCreated)
		_, err := io.CopyN(w, strings.NewReader("a body"), 4)
		assert.NoError(t, err)
		leave()
		<-w.(interface{ CloseNotify() <-chan bool }).CloseNotify()
	})
	statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{}).ServeHTTP(struct{ http.ResponseWriter }{reply}, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	assert.Equal(t, "a bo", reply.Body.String())
	assert.Equal(t, sums{"/@201": 1}, sumsOf(m, "HTTP_REQUESTS"))
	assert.Equal(t, sums{"/": 4}, sumsOf(m, "HTTP_RESPONSE_BYTES"))
}

// They are the exchange and the status as text.
func TestARequestTakesTwoAllocations(t *testing.T) {
	mux, w := http.NewServeMux(), httptest.NewRecorder()
	mux.HandleFunc("/a", func(http.ResponseWriter, *http.Request) {})
	recorded := statshttp.Middleware(unstarted(t), mux, statshttp.MiddlewareOptions{})
	for _, body := range []io.Reader{http.NoBody, strings.NewReader("a body")} {
		r := httptest.NewRequest(http.MethodPut, "/a", body)
		allocations := func(h http.Handler) float64 { return testing.AllocsPerRun(100, func() { h.ServeHTTP(w, r) }) }
		assert.LessOrEqual(t, allocations(recorded)-allocations(mux), 2.0)
	}
}

// onlyUnwrap is a wrapper as net/http advises them, and flushAndUnwrap one that streams too.
type (
	onlyUnwrap     struct{ http.ResponseWriter }
	flushAndUnwrap struct{ onlyUnwrap }
)

func (w onlyUnwrap) Unwrap() http.ResponseWriter { return w.ResponseWriter }
func (w flushAndUnwrap) Flush()                  { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func TestAHijackIsSeenThroughWrappers(t *testing.T) {
	type writer = http.ResponseWriter
	for name, wrap := range map[string]func(writer) writer{
		"none":       func(w writer) writer { return w },
		"Unwrap":     func(w writer) writer { return onlyUnwrap{w} },
		"twice":      func(w writer) writer { return onlyUnwrap{onlyUnwrap{w}} },
		"with Flush": func(w writer) writer { return flushAndUnwrap{onlyUnwrap{w}} },
	} {
		t.Run(name, func(t *testing.T) {
			m, mux := unstarted(t), http.NewServeMux()
			var given writer
			mux.HandleFunc("/", func(w writer, _ *http.Request) {
				methods := func(w writer) [2]bool {
					_, flushes := w.(http.Flusher)
					_, hijacks := w.(http.Hijacker)
					return [2]bool{flushes, hijacks}
				}
				assert.Equal(t, methods(given), methods(w))
				if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
					fmt.Fprint(conn, "raw\n")
					assert.NoError(t, conn.Close())
				}
			})
			recorded := statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{})
			server, wait := serveOnce(t, http.HandlerFunc(func(w writer, r *http.Request) {
				given = wrap(w)
				recorded.ServeHTTP(given, r)
			}), io.Discard)
			assert.Equal(t, "raw", statusLine(t, server, "GET / HTTP/1.1\r\nHost: a\r\n\r\n"))
			wait()
			assert.Equal(t, sums{"/@101": 1}, sumsOf(m, "HTTP_REQUESTS"))
			assert.Empty(t, sumsOf(m, "HTTP_LATENCY"))
		})
	}
}

func TestAClientTooSlowToSendHasNotLeft(t *testing.T) {
	m, mux := unstarted(t), http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, http.NewResponseController(w).SetReadDeadline(time.Now()))
		if _, err := io.ReadAll(r.Body); err != nil {
			w.WriteHeader(http.StatusRequestTimeout)
		}
	})
	server, wait := serveOnce(t, statshttp.Middleware(m, mux, statshttp.MiddlewareOptions{}), io.Discard)
	assert.Equal(t, "HTTP/1.1 408 Request Timeout", statusLine(t, server, "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"))
	wait()
	assert.Equal(t, sums{"/@408": 1}, sumsOf(m, "HTTP_REQUESTS"))
}
