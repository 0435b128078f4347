package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll"
)

// start runs the example. Its stop returns the log.
func start(t *testing.T) (server string, stop func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	dir, served := t.TempDir(), make(chan error, 1)
	go func() { served <- serve(ctx, listener, dir) }()
	return "http://" + listener.Addr().String(), func() string {
		client.CloseIdleConnections()
		cancel()
		require.NoError(t, <-served)
		lines, err := os.ReadFile(filepath.Join(dir, "stats.log"))
		require.NoError(t, err)
		return string(lines)
	}
}

func mustGet(t require.TestingT, url string) string {
	body, err := get(context.Background(), url)
	require.NoError(t, err)
	return body
}

func TestARequestReachesEveryOutput(t *testing.T) {
	server, stop := start(t)
	assert.Contains(t, mustGet(t, server+"/hello"), "hello")
	assert.Contains(t, mustGet(t, server+"/stats/api/rows?stat=HTTP_LATENCY&window=since_start"), `"times":1,`)
	assert.Contains(t, mustGet(t, server+"/metrics"), `http_requests_total{route="/hello",status="200"} 1`)
	assert.Contains(t, stop(), "[HTTP_REQUESTS] [/hello@200] Stats In One Minute, SUM: 1 ")
}

func TestFailingAndPanickingRoutes(t *testing.T) {
	log.SetOutput(io.Discard) // the server prints the panic
	defer log.SetOutput(os.Stderr)
	server, stop := start(t)
	_, err := get(t.Context(), server+"/panic")
	require.Error(t, err)
	for range 40 {
		mustGet(t, server+"/fail")
	}
	failures := mustGet(t, server+"/stats/api/failures?stat=HTTP_REQUESTS&by=route")
	assert.Contains(t, failures, `{"route":"GET /fail"},"failed":32,"calls":40,"share":0.8}`)
	assert.Contains(t, failures, `{"route":"GET /panic"},"failed":1,"calls":1,"share":1}`)
	assert.Contains(t, mustGet(t, server+"/metrics"), `http_panics_total{route="GET /panic"} 1`)
	assert.Contains(t, stop(), `[HTTP_PANICS] [GET\x20/panic] Stats In One Minute, SUM: 1 `)
}

type figures struct {
	Key   string
	Times int
	P50   float64
}

func TestItMakesItsOwnTraffic(t *testing.T) {
	server, stop := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	var visitor sync.WaitGroup
	visitor.Go(func() { visit(ctx, server) })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var reply struct{ Rows []figures }
		require.NoError(c, json.Unmarshal([]byte(mustGet(c, server+"/stats/api/rows?stat=HTTP_LATENCY&sort=key")), &reply))
		require.Len(c, reply.Rows, 3)
		assert.Equal(c, []string{`GET\x20/fail`, `GET\x20/slow`, `GET\x20/users/{id}`}, []string{reply.Rows[0].Key, reply.Rows[1].Key, reply.Rows[2].Key})
	}, time.Minute, 50*time.Millisecond)
	cancel()
	visitor.Wait()
	stop()
}

func TestTheLastMinutesShowWhenTheSlowRouteWasCalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := statroll.Open(t.TempDir(), statroll.Options{})
		require.NoError(t, err)
		handler := routes(m)
		call := func(path string) []byte {
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
			return w.Body.Bytes()
		}
		for _, path := range []string{"/slow", "/hello", "/hello", "/hello", "/slow", "/slow"} {
			call(path)
			time.Sleep(time.Minute + time.Second)
		}
		var reply struct {
			Row     figures
			History struct{ Minutes []figures }
		}
		require.NoError(t, json.Unmarshal(call(`/stats/api/history?stat=HTTP_LATENCY&minutes=5&label.route=GET+/slow`), &reply))
		assert.Equal(t, 2, reply.Row.Times)
		require.Len(t, reply.History.Minutes, 5)
		for i, minute := range reply.History.Minutes {
			assert.Equal(t, i >= 3, minute.P50 >= 195, "minute %d", i)
		}
		require.NoError(t, m.Close(t.Context()))
	})
}
