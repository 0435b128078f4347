package statsprom_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/statstest"
	"github.com/statroll/statroll/statsprom"
	"github.com/statroll/statroll/statsset"
)

const encodingErrors = `promhttp_metric_handler_errors_total{cause="encoding"}`

// manyHistograms returns a handler whose scrapes are large.
func manyHistograms(t *testing.T, keys int) http.Handler {
	m := newManager(t)
	rt := m.Distribution("RT", statsset.Options{Labels: byTopic, Unit: "ms"})
	for i := range keys {
		for v := range 20 {
			rt.Observe(float64((i%97+1)*(v+1)), "topic-"+strconv.Itoa(i))
		}
	}
	m.Start()
	require.NoError(t, m.Close(t.Context())) // so that no tick changes the heap
	return statsprom.Handler(statsprom.NewCollector(m, statsprom.Options{}))
}

// slowReader is a ResponseWriter each of whose writes takes a while. Like many
// a middleware's, it takes no deadline.
type slowReader struct {
	*httptest.ResponseRecorder
	delay time.Duration
	gone  chan struct{}
}

func newSlowReader(delay time.Duration) *slowReader {
	return &slowReader{httptest.NewRecorder(), delay, make(chan struct{})}
}

func (r *slowReader) Write(p []byte) (int, error) {
	select {
	case <-time.After(r.delay):
		return r.ResponseRecorder.Write(p)
	case <-r.gone:
		return 0, os.ErrDeadlineExceeded
	}
}

type slowReaderWithDeadline struct{ *slowReader }

func (r slowReaderWithDeadline) SetWriteDeadline(at time.Time) error {
	time.AfterFunc(time.Until(at), func() { close(r.gone) })
	return nil
}

// serve reports whether the reply was broken off.
func serve(h http.Handler, w http.ResponseWriter, accept string) (aborted bool) {
	defer func() {
		if cause := recover(); cause != nil {
			if aborted = cause == any(http.ErrAbortHandler); !aborted {
				panic(cause)
			}
		}
	}()
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header.Set("Accept", accept)
	h.ServeHTTP(w, request)
	return false
}

func TestAReplyHasAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := manyHistograms(t, 1000)
		_, whole := ask(t, h, "/", "", "")

		patient := newSlowReader(50 * time.Second / time.Duration(len(whole)>>15+50))
		require.False(t, serve(h, slowReaderWithDeadline{patient}, ""))
		assert.Equal(t, whole, patient.Body.String())

		for _, delay := range []time.Duration{900 * time.Millisecond, time.Hour} {
			start := time.Now()
			assert.True(t, serve(h, slowReaderWithDeadline{newSlowReader(delay)}, ""), delay)
			assert.Equal(t, time.Minute, time.Since(start), delay)
		}
		_, text := ask(t, h, "/", "", "")
		parse(t, text).has(t, samples{encodingErrors: 2})
	})
}

func TestAPausedReaderIsLeftAloneWhileNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := manyHistograms(t, 10)
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() { assert.False(t, serve(h, newSlowReader(10*time.Second), "")) })
		}
		readers.Wait()
	})
}

func TestReadersThatKeepUpAllGetTheirReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := manyHistograms(t, 50)
		_, whole := ask(t, h, "/", "", "")
		var readers sync.WaitGroup
		for range 10 {
			readers.Go(func() {
				reader := newSlowReader(900 * time.Millisecond)
				assert.False(t, serve(h, reader, ""))
				assert.Equal(t, whole, reader.Body.String())
			})
		}
		readers.Wait()
	})
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Twenty stalled readers may hold 100 MB at 10,000 keys. This is a tenth of that.
func TestStalledReadersHoldLittleAndLockNobodyOut(t *testing.T) {
	keys := statstest.Size(1000, 100)
	for _, accept := range []string{"", protobuf} {
		synctest.Test(t, func(t *testing.T) {
			h := manyHistograms(t, keys)
			before := liveHeap()
			var (
				readers sync.WaitGroup
				aborted atomic.Int32
			)
			stalled := newSlowReader(time.Hour)
			for range 20 {
				readers.Go(func() {
					if serve(h, &slowReader{httptest.NewRecorder(), time.Hour, stalled.gone}, accept) {
						aborted.Add(1)
					}
				})
			}
			synctest.Wait()
			start := time.Now()
			_, text := ask(t, h, "/", "", "")
			assert.LessOrEqual(t, time.Since(start), 5*time.Second)
			parse(t, text).has(t, samples{"rt_seconds_all_count": float64(20 * keys)})

			synctest.Wait()
			held := liveHeap() - before
			t.Logf("%q: %d bytes held", accept, held)
			assert.Less(t, held, int64(10e6))
			pass(time.Minute)
			assert.Less(t, liveHeap()-before, int64(1.2e6), "only a chunk each, after the deadline")

			close(stalled.gone)
			readers.Wait()
			assert.EqualValues(t, 20, aborted.Load())
			runtime.KeepAlive(h)
		})
	}
}

type panickyWriter struct{ http.ResponseWriter }

func (panickyWriter) Write([]byte) (int, error) { panic(http.ErrAbortHandler) }

func TestFailedRepliesGiveTheirPlacesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, start := manyHistograms(t, 50), time.Now()
		gone := newSlowReader(time.Hour)
		close(gone.gone)
		for range 5 {
			assert.True(t, serve(h, panickyWriter{httptest.NewRecorder()}, ""))
			assert.False(t, serve(h, gone, ""))
		}
		_, text := ask(t, h, "/", "", "")
		parse(t, text).has(t, samples{encodingErrors: 5})
		assert.Zero(t, time.Since(start))
	})
}

// pipeListener accepts connections that have no buffers, and that fake time can see.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestARealServerDropsAStalledConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, server := make(pipeListener), &http.Server{Handler: manyHistograms(t, 50)}
		go func() { assert.ErrorIs(t, server.Serve(listener), http.ErrServerClosed) }()
		client, accepted := net.Pipe()
		listener <- accepted
		_, err := fmt.Fprint(client, "GET / HTTP/1.1\r\nHost: broker\r\n\r\n")
		require.NoError(t, err)
		pass(time.Minute + time.Second)
		rest, err := io.ReadAll(client)
		require.NoError(t, err)
		assert.Empty(t, rest)
		require.NoError(t, server.Close())
	})
}
